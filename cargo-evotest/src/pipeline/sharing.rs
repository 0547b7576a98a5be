//! Works out from the source which bodies and which of the user's tests share a static.

use std::collections::BTreeSet;

use crate::goals::{BodyId, Goals};
use crate::mirror::Mirror;
use crate::source::definitions::{Definition, Kind, reached};
use crate::suite::{Sharing, Static};

/// The folder of the files that this tool writes, whose tests are known by their programs.
const OUR_FOLDER: &str = "evotest";

pub fn sharing(mirror: &Mirror, goals: &Goals) -> Sharing {
    let all = mirror.all_definitions();
    let bodies: Vec<(BodyId, &Definition)> = BodyId::enumerate(&goals.bodies)
        .filter_map(|(body, _)| Some((body, mirror.definition_of(goals.site(body))?)))
        .collect();
    let bodies_that = |test: &dyn Fn(&Definition) -> bool| -> BTreeSet<BodyId> {
        let chosen = bodies.iter().filter(|(_, it)| test(it));
        chosen.map(|&(body, _)| body).collect()
    };
    let statics = all.iter().filter(|(_, it)| it.kind == Kind::Static);
    let names: BTreeSet<&String> = statics.map(|(_, it)| &it.name).collect();

    // What each of the user's tests may come to.
    let mut tested: Vec<BTreeSet<&String>> = Vec::new();
    for (file, test) in all.iter().filter(|_| !names.is_empty()) {
        let is_ours = file.parent().is_some_and(|it| it.ends_with(OUR_FOLDER));
        if test.kind == Kind::Test && !is_ours {
            let reached = reached(&all, &test.words, |it| it.kind != Kind::Test);
            tested.push(reached.into_iter().map(|(_, it)| &it.name).collect());
        }
    }
    let describe = |name: &String| {
        let naming = all.iter().filter(|(_, it)| it.words.contains(name));
        // A function that is alone with its static keeps a cache or a count there.
        let is_read_elsewhere = naming.count() > 1;
        Static {
            users: bodies_that(&|it| it.words.contains(name)),
            setters: bodies_that(&|it| is_read_elsewhere && it.set.contains(name)),
            own_tests: tested.iter().filter(|it| it.contains(name)).count(),
        }
    };
    let sets_variables = |it: &Definition| {
        it.words.contains("env")
            && (it.words.contains("set_var") || it.words.contains("remove_var"))
    };
    Sharing {
        statics: names.iter().copied().map(describe).collect(),
        setting_variables: bodies_that(&sets_variables),
    }
}
