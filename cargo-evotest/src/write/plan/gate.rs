//! Works out what a test depends on: the features and systems named around or inside the code that it runs.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::path::Path;

use super::case::PlannedCase;
use super::features::{Features, Gate};
use super::planner::Planner;
use super::step::Step;
use super::system;
use crate::model::syntax;
use crate::project::source::SiteId;
use crate::project::source::definitions::{Definition, DefinitionKind, reached};
use crate::project::source::items::{CfgItem, Conditions, Mention};
use crate::refine::Test;

impl Features {
    /// Whether `feature` turns on `other`, or is it.
    fn implies(&self, feature: &str, other: &str) -> bool {
        let mut reached = BTreeSet::from([feature]);
        let mut pending = vec![feature];
        while let Some(next) = pending.pop() {
            let brought = self
                .declared
                .get(next)
                .into_iter()
                .flatten()
                .map(String::as_str);
            pending.extend(brought.filter(|it| reached.insert(it)));
        }
        reached.contains(other)
    }

    /// The features that are on once each of `features` has been turned on or off.
    pub fn flipped(&self, features: &BTreeSet<String>) -> BTreeSet<String> {
        let (off, on): (Vec<&String>, Vec<&String>) =
            features.iter().partition(|it| self.enabled.contains(*it));
        let is_on = |name: &&String| {
            let is_wanted =
                self.enabled.contains(*name) || on.iter().any(|it| self.implies(it, name));
            is_wanted && !off.iter().any(|it| self.implies(name, it))
        };
        self.declared.keys().filter(is_on).cloned().collect()
    }

    /// The features that are off, and would bring no dependency and no feature of one.
    pub fn addable(&self) -> BTreeSet<String> {
        let is_own = |name: &String| self.declared.contains_key(name);
        let needs_more = |name: &String| {
            let mut brought = self
                .declared
                .iter()
                .filter(|(it, _)| self.implies(name, it));
            brought.any(|(it, all)| !self.enabled.contains(it) && !all.iter().all(is_own))
        };
        let off = self
            .declared
            .keys()
            .filter(|it| !self.enabled.contains(*it));
        off.filter(|it| !needs_more(it)).cloned().collect()
    }

    /// Whether a test with this gate is compiled when `features` are on.
    pub fn admits(features: &BTreeSet<String>, gate: &Gate) -> bool {
        gate.on.is_subset(features) && gate.off.is_disjoint(features)
    }

    /// Makes a case's gate ask for each of `features` as it is now.
    pub fn tighten(&self, case: &mut PlannedCase, features: &BTreeSet<String>) {
        case.gate
            .on
            .extend(features.intersection(&self.enabled).cloned());
        case.gate
            .off
            .extend(features.difference(&self.enabled).cloned());
        case.required.extend(features.iter().cloned());
        case.implied.extend(self.take_implied(&mut case.gate));
    }

    /// Takes features out of a case's gate. What they turned on must then be named itself.
    pub fn loosen(&self, case: &mut PlannedCase, needless: &BTreeSet<String>) {
        case.gate.on.extend(case.implied.iter().cloned());
        case.gate.on.retain(|it| !needless.contains(it));
        case.gate.off.retain(|it| !needless.contains(it));
        case.implied = self.take_implied(&mut case.gate);
    }

    /// Takes out the features that others of the gate turn on.
    pub(super) fn take_implied(&self, gate: &mut Gate) -> BTreeSet<String> {
        let is_implied = |name: &&String| {
            gate.on
                .iter()
                .any(|other| self.implies(other, name) && !self.implies(name, other))
        };
        let implied: BTreeSet<String> = gate.on.iter().filter(is_implied).cloned().collect();
        gate.on.retain(|it| !implied.contains(it));
        implied
    }
}

/// With every feature that might make a difference.
pub fn of(planner: &Planner<'_>, test: &Test, steps: &[Step]) -> Gate {
    let ran: BTreeSet<SiteId> = test
        .bodies
        .iter()
        .map(|&it| planner.goals.site(it))
        .collect();
    let values = values_named(planner, &ran);
    let own = ran
        .iter()
        .filter_map(|&it| planner.instrumented.definition_of(it));
    let code = own.chain(values.iter().map(|(_, it)| *it));
    let words: BTreeSet<&str> = code.flat_map(|it| &it.words).map(String::as_str).collect();
    let mentioned = mentions(planner, test, steps, &ran, &values);
    let mut gate = Gate {
        needs_64_bits: system::needs_64_bits(planner.catalog, test, &words),
        system: system::conditions(planner, test, steps, &mentioned.system, &words),
        is_isolated: test.case.is_isolated,
        ..Gate::default()
    };
    let Features {
        declared, enabled, ..
    } = planner.features;
    for (name, is_negated) in mentioned.features {
        if enabled.contains(&name) {
            gate.on.insert(name);
        } else if is_negated && declared.contains_key(&name) {
            gate.off.insert(name);
        }
    }
    gate
}

/// The features without which a function that the test calls is not there, or is another.
pub fn required(planner: &Planner<'_>, test: &Test) -> BTreeSet<String> {
    let mut found = Conditions::default();
    around_callees(planner, test, &mut found);
    found.features.into_iter().map(|(name, _)| name).collect()
}

fn around_callees(planner: &Planner<'_>, test: &Test, found: &mut Conditions) {
    if planner.catalog.run_by(test.case.statements[0].op).is_some() {
        found.features.extend(
            planner
                .features
                .of_target
                .iter()
                .map(|it| (it.clone(), false)),
        );
    }
    let statements = test.case.statements.iter();
    for id in statements.filter_map(|it| planner.catalog[it.op].function) {
        let function = &planner.api.functions[id];
        if function.is_local {
            around(
                planner,
                &function.file,
                &(function.line..=function.line),
                found,
            );
        }
    }
}

fn mentions(
    planner: &Planner<'_>,
    test: &Test,
    steps: &[Step],
    ran: &BTreeSet<SiteId>,
    values: &[(&Path, &Definition)],
) -> Conditions {
    let mut found = Conditions::default();
    for &site in ran {
        let probed = &planner.instrumented.sites[site];
        around(planner, &probed.file, &probed.site.lines, &mut found);
    }
    around_callees(planner, test, &mut found);
    around_values(planner, values, &mut found);
    in_fields(planner, steps, &mut found);
    let words = named(steps);
    for item in planner.instrumented.items.values().flatten() {
        if item.names.iter().any(|name| words.contains(name)) {
            found.add(item);
        }
    }
    found
}

/// The constants, statics, aliases and macros that the sites name, each with its file.
fn values_named<'a>(
    planner: &Planner<'a>,
    sites: &BTreeSet<SiteId>,
) -> Vec<(&'a Path, &'a Definition)> {
    let instrumented = planner.instrumented;
    let mut all = instrumented.all_definitions();
    all.retain(|(file, _)| instrumented.text_of(file).is_some());
    let words = sites
        .iter()
        .filter_map(|&site| instrumented.definition_of(site))
        .flat_map(|it| &it.words);
    reached(&all, words, |it| {
        matches!(it.kind, DefinitionKind::Inlined | DefinitionKind::Static)
    })
}

/// The conditions that choose among such values.
fn around_values(planner: &Planner<'_>, values: &[(&Path, &Definition)], found: &mut Conditions) {
    for (file, definition) in values {
        let mut own = Conditions::default();
        around(planner, file, &definition.lines, &mut own);
        // One that is there only with a feature has a namesake, or else its users are gated too.
        let namesakes = values.iter().filter(|(_, it)| it.name == definition.name);
        let has_namesake = namesakes.count() > 1;
        own.features
            .retain(|(_, is_negated)| *is_negated || has_namesake);
        found.features.extend(own.features);
        found.system.extend(own.system);
    }
}

/// The conditions that add fields to the structs which the steps spell out, or take some away.
fn in_fields(planner: &Planner<'_>, steps: &[Step], found: &mut Conditions) {
    let literals = steps
        .iter()
        .flat_map(Step::parts)
        .filter_map(|part| match &part.head {
            syntax::Head::Struct { path, .. } | syntax::Head::Call(path) => Some(path),
            _ => None,
        });
    for path in literals.filter(|it| it.members.is_empty()) {
        let syntax::Start::Item(item, _) = &path.start else {
            continue;
        };
        for (file, definition) in planner.instrumented.all_definitions() {
            if definition.kind != DefinitionKind::Struct || definition.name != item.name() {
                continue;
            }
            let lines = &definition.lines;
            let items = planner.instrumented.items.get(file).into_iter().flatten();
            let fields = items.filter(|it| {
                lines.contains(it.lines.start()) && !it.names.contains(&definition.name)
            });
            fields.for_each(|field| add_either_way(field, found));
        }
    }
}

/// Adds the conditions of a part whose absence makes a difference too.
fn add_either_way(item: &CfgItem, found: &mut Conditions) {
    let features = item.features.iter().map(|(name, _)| (name.clone(), true));
    found.features.extend(features);
    found.system.extend(item.system.iter().cloned());
}

/// The segments of the crate's own paths in the steps.
fn named(steps: &[Step]) -> BTreeSet<String> {
    let mut words = BTreeSet::new();
    for part in steps.iter().flat_map(Step::parts) {
        for item in syntax::Expr::items(part) {
            if let syntax::Item::Imported(path) = item
                && let Some(own) = path.strip_prefix("crate::")
            {
                words.extend(own.split("::").map(str::to_owned));
            }
        }
        if let syntax::Head::Path(path)
        | syntax::Head::Call(path)
        | syntax::Head::Struct { path, .. } = &part.head
            && let syntax::Start::Item(syntax::Item::Imported(owner), _) = &path.start
            && owner.starts_with("crate::")
        {
            words.extend(path.members.iter().map(|member| member.name.clone()));
        }
    }
    words
}

/// The conditions that decide whether the code on `lines` is there, and what it does.
fn around(planner: &Planner<'_>, file: &Path, lines: &RangeInclusive<u32>, found: &mut Conditions) {
    let items = |file: &Path| planner.instrumented.items.get(file).into_iter().flatten();
    for item in items(file) {
        if item.lines.contains(lines.start()) {
            found.add(item);
        } else if lines.contains(item.lines.start()) && !is_for_gated_variant(planner, item) {
            add_either_way(item, found);
        }
    }
    let modules = &planner.api.modules;
    let Some((own, _)) = modules.iter().find(|(_, module)| module.file == file) else {
        return;
    };
    for length in 0..own.len() {
        let declarations = modules
            .get(&own[..length])
            .into_iter()
            .flat_map(|it| items(&it.file));
        let is_own = |item: &&CfgItem| item.is_module && item.names.contains(&own[length]);
        declarations.filter(is_own).for_each(|it| found.add(it));
    }
}

/// The arm for a variant that comes with the same features changes nothing for the other variants.
fn is_for_gated_variant(planner: &Planner<'_>, arm: &CfgItem) -> bool {
    let is_off =
        |(name, is_negated): &Mention| !is_negated && !planner.features.enabled.contains(name);
    let is_its_variant = |other: &CfgItem| {
        other.pattern.is_empty()
            && other.features == arm.features
            && other.names.iter().any(|name| arm.pattern.contains(name))
    };
    arm.system.is_empty()
        && arm.features.iter().all(is_off)
        && planner
            .instrumented
            .items
            .values()
            .flatten()
            .any(is_its_variant)
}
