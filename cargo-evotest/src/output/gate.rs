//! Works out on which features a test depends: those that are named around or inside the code that it runs.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::Path;

use crate::source::SiteId;
use crate::source::items::{Item, Mention};
use crate::subject::Subject;
use crate::suite::Test;

/// The features that decide whether the code on `lines` is there, and what it does.
fn around(
    subject: &Subject<'_>,
    file: &Path,
    lines: &RangeInclusive<u32>,
    found: &mut BTreeSet<Mention>,
) {
    let items = |file: &Path| subject.mirror.items.get(file).into_iter().flatten();
    for item in items(file) {
        if item.lines.contains(lines.start()) {
            found.extend(item.features.iter().cloned());
        } else if lines.contains(item.lines.start()) {
            // Inside a function, a feature that is off makes a difference too.
            found.extend(item.features.iter().map(|(name, _)| (name.clone(), true)));
        }
    }
    let own = subject
        .api
        .modules
        .iter()
        .find(|(_, module)| module.file == file)
        .map_or(&[][..], |(path, _)| path);
    for length in 0..own.len() {
        let declarations = subject
            .api
            .modules
            .get(&own[..length])
            .into_iter()
            .flat_map(|parent| items(&parent.file));
        let is_own = |item: &&Item| item.is_module && item.names.contains(&own[length]);
        found.extend(
            declarations
                .filter(is_own)
                .flat_map(|item| item.features.iter().cloned()),
        );
    }
}

/// The test's `#[cfg(..)]` line, or nothing. `statements` are its code.
pub fn gate(subject: &Subject<'_>, test: &Test, statements: &[String]) -> String {
    let (goals, mut found) = (&subject.problem.goals, BTreeSet::new());
    let declared = &subject.unit.package.features;
    if declared.is_empty() {
        return String::new();
    }
    let ran = test.bodies.iter().map(|&body| goals.site(body));
    let called = test
        .program
        .statements
        .iter()
        .filter_map(|it| subject.problem.catalog[it.op].function);
    for site in ran
        .collect::<BTreeSet<SiteId>>()
        .into_iter()
        .map(|site| &subject.mirror.sites[site])
    {
        around(subject, &site.file, &site.site.lines, &mut found);
    }
    for function in called
        .map(|index| &subject.api.functions[index])
        .filter(|function| function.is_local)
    {
        around(
            subject,
            &function.file,
            &(function.line..=function.line),
            &mut found,
        );
    }
    let words: BTreeSet<&str> = statements
        .iter()
        .flat_map(|statement| statement.split("«crate::").skip(1))
        .flat_map(|rest| {
            rest.split(|it: char| !it.is_alphanumeric() && !"_:»".contains(it))
                .next()
        })
        .flat_map(|path| path.split([':', '»']))
        .collect();
    let named = subject
        .mirror
        .items
        .values()
        .flatten()
        .filter(|item| item.names.iter().any(|name| words.contains(name.as_str())));
    found.extend(named.flat_map(|item| item.features.iter().cloned()));
    condition(&found, &subject.unit.rustc.features().collect(), declared)
}

fn condition(
    found: &BTreeSet<Mention>,
    enabled: &BTreeSet<&str>,
    declared: &BTreeMap<String, Vec<String>>,
) -> String {
    let known = || found.iter().filter(|(name, _)| declared.contains_key(name));
    let on: BTreeSet<&String> = known()
        .map(|(name, _)| name)
        .filter(|name| enabled.contains(name.as_str()))
        .collect();
    let needed = on.iter().filter(|name| {
        !on.iter()
            .any(|other| declared[*other].contains(name) && !declared[**name].contains(other))
    });
    let off = known().filter(|(name, is_negated)| *is_negated && !on.contains(name));
    let parts = needed
        .map(|name| format!("feature = {name:?}"))
        .chain(off.map(|(name, _)| format!("not(feature = {name:?})")));
    match &parts.collect::<Vec<String>>()[..] {
        [] => String::new(),
        [only] => format!("#[cfg({only})]\n"),
        parts => format!("#[cfg(all({}))]\n", parts.join(", ")),
    }
}
