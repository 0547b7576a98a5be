//! Works out from the source which bodies and which of the user's tests share a static.

use std::collections::BTreeSet;
use std::path::Path;

use crate::build::instrumented::InstrumentedCopy;
use crate::model::goals::{BodyId, Goals};
use crate::project::source::definitions::{Definition, DefinitionKind, reached};
use crate::refine::{Sharing, Static};
use crate::util::regex::regex;

/// The folder of the files that this tool writes, whose tests are replayed and not judged by their source.
const OUR_FOLDER: &str = "evotest";

/// The functions of std that change the whole process, each with its module.
const PROCESS_SETTERS: [(&str, &str); 5] = [
    ("env", "set_var"),
    ("env", "remove_var"),
    ("env", "set_current_dir"),
    ("panic", "set_hook"),
    ("panic", "take_hook"),
];

/// The definitions of a crate, with its tests.
struct Source<'a> {
    all: Vec<(&'a Path, &'a Definition)>,
    bodies: Vec<(BodyId, &'a Definition)>,
    /// For each of the user's tests, its definition and all the definitions that it may reach.
    tests: Vec<Vec<&'a Definition>>,
}

pub fn sharing(instrumented: &InstrumentedCopy, goals: &Goals) -> Sharing {
    let all = instrumented.all_definitions();
    let bodies = BodyId::enumerate(&goals.bodies)
        .filter_map(|(body, _)| Some((body, instrumented.definition_of(goals.site(body))?)))
        .collect();
    let definitions = all.iter().map(|&(_, it)| it);
    let statics: Vec<&Definition> = definitions
        .filter(|it| it.kind == DefinitionKind::Static)
        .collect();

    let mut tests = Vec::new();
    for &(file, test) in all.iter().filter(|_| !statics.is_empty()) {
        let is_ours = file.parent().is_some_and(|it| it.ends_with(OUR_FOLDER));
        if test.kind == DefinitionKind::Test && !is_ours {
            let reached = reached(&all, &test.words, |it| it.kind != DefinitionKind::Test);
            tests.push(
                reached
                    .into_iter()
                    .map(|(_, it)| it)
                    .chain([test])
                    .collect(),
            );
        }
    }
    let source = Source { all, bodies, tests };
    let changes_process = |it: &Definition| {
        let mut setters = PROCESS_SETTERS.iter();
        setters.any(|(module, name)| it.words.contains(*module) && it.words.contains(*name))
    };
    Sharing {
        statics: statics.iter().map(|it| source.describe(it)).collect(),
        changing_process: source.bodies_that(changes_process),
    }
}

/// Whether a definition names a type whose value can change again and again, such as `AtomicU32` or `Mutex`.
fn names_cell(definition: &Definition) -> bool {
    let cell = regex!(r"^(Atomic\w*|\w*(Mutex|RwLock)\w*|UnsafeCell)$");
    definition.words.iter().any(|it| cell.is_match(it))
}

/// Whether a value of a definition's type can change behind a shared reference, if only once.
fn is_mutable(definition: &Definition) -> bool {
    let is_filled_once = definition.words.iter().any(|it| it.starts_with("Once"));
    definition.is_mut || is_filled_once || names_cell(definition)
}

impl Source<'_> {
    fn bodies_that(&self, test: impl Fn(&Definition) -> bool) -> BTreeSet<BodyId> {
        let chosen = self.bodies.iter().filter(|(_, it)| test(it));
        chosen.map(|&(body, _)| body).collect()
    }

    fn describe(&self, shared: &Definition) -> Static {
        let name = &shared.name;
        let uses = |it: &Definition| it.words.contains(name);
        // A function that is alone with its static keeps a cache or a count there.
        let is_read_elsewhere = self.all.iter().filter(|(_, it)| uses(it)).count() > 1;
        let sets = |it: &Definition| is_read_elsewhere && it.set.contains(name);
        let tests: Vec<_> = self
            .tests
            .iter()
            .filter(|it| it.iter().any(|it| uses(it)))
            .collect();
        let tested = || tests.iter().copied().flatten().copied();

        // The probes cannot see what test code does to a static that it uses directly.
        let handles = self.handles(shared);
        let holds = |it: &&Definition| handles.iter().any(|name| it.words.contains(*name));
        let holders: Vec<&Definition> = tested()
            .filter(holds)
            .filter(|it| self.is_test_code(it))
            .collect();
        let may_change = |it: &Definition| handles.iter().any(|name| it.touched.contains(*name));

        let is_changed_by_tests = tested().any(sets) || holders.iter().any(|it| may_change(it));
        let conflicts = |it: &Definition| {
            sets(it) || is_changed_by_tests && uses(it) || !holders.is_empty() && may_change(it)
        };
        Static {
            users: self.bodies_that(uses),
            conflicting: self.bodies_that(conflicts),
            own_tests: tests.len(),
        }
    }

    /// The names by which code reaches a mutable static: its own, and those of the functions that return a reference to it.
    fn handles<'a>(&'a self, shared: &'a Definition) -> Vec<&'a String> {
        let parts = reached(&self.all, &shared.words, |it| {
            matches!(it.kind, DefinitionKind::Struct | DefinitionKind::Inlined)
        });
        if !is_mutable(shared) && !parts.iter().any(|(_, it)| is_mutable(it)) {
            return Vec::new();
        }
        let lends = |it: &&Definition| {
            let has_it = it.words.contains(&shared.name) && it.words.contains("static");
            it.kind == DefinitionKind::Function && has_it && names_cell(it)
        };
        let lenders = self.all.iter().map(|&(_, it)| it).filter(lends);
        lenders.chain([shared]).map(|it| &it.name).collect()
    }

    /// Whether a definition is a test or a helper of tests. Those are the functions without probes.
    fn is_test_code(&self, definition: &Definition) -> bool {
        let has_body = self
            .bodies
            .iter()
            .any(|(_, it)| std::ptr::eq(*it, definition));
        definition.kind == DefinitionKind::Test
            || definition.kind == DefinitionKind::Function && !has_body
    }
}
