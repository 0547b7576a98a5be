//! Works out what a test depends on: the features named around or inside the code that it runs,
//! and the width of `usize`.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::Path;

use super::{Case, Planner, Step};
use crate::catalog::{Catalog, Shape, TypeId};
use crate::program::Value;
use crate::source::SiteId;
use crate::source::definitions::{Definition, Kind, reached};
use crate::source::items::{Item, Mention};
use crate::suite::Test;
use crate::syntax;

/// A number this near to an end of its type is written in terms of that end.
const NEAR_END: i128 = 9;

#[derive(Default)]
pub struct Features {
    /// Each of the package's, with those that it turns on.
    pub declared: BTreeMap<String, Vec<String>>,
    pub enabled: BTreeSet<String>,
    /// Those without which cargo does not build the target.
    pub of_target: Vec<String>,
}

/// When a test is compiled.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gate {
    pub on: BTreeSet<String>,
    pub off: BTreeSet<String>,
    pub needs_64_bits: bool,
}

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
    pub fn tighten(&self, case: &mut Case, features: &BTreeSet<String>) {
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
    pub fn loosen(&self, case: &mut Case, needless: &BTreeSet<String>) {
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
    let mut gate = Gate {
        needs_64_bits: needs_64_bits(planner.catalog, test),
        ..Gate::default()
    };
    let Features {
        declared, enabled, ..
    } = planner.features;
    if declared.is_empty() {
        return gate;
    }
    for (name, is_negated) in mentions(planner, test, steps) {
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
    let mut found = BTreeSet::new();
    around_callees(planner, test, &mut found);
    found.into_iter().map(|(name, _)| name).collect()
}

fn around_callees(planner: &Planner<'_>, test: &Test, found: &mut BTreeSet<Mention>) {
    if planner
        .catalog
        .run_by(test.program.statements[0].op)
        .is_some()
    {
        found.extend(
            planner
                .features
                .of_target
                .iter()
                .map(|it| (it.clone(), false)),
        );
    }
    let statements = test.program.statements.iter();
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

fn mentions(planner: &Planner<'_>, test: &Test, steps: &[Step]) -> BTreeSet<Mention> {
    let mut found = BTreeSet::new();
    let ran: BTreeSet<SiteId> = test
        .bodies
        .iter()
        .map(|&it| planner.goals.site(it))
        .collect();
    for &site in &ran {
        let probed = &planner.mirror.sites[site];
        around(planner, &probed.file, &probed.site.lines, &mut found);
    }
    around_callees(planner, test, &mut found);
    around_constants(planner, &ran, &mut found);
    in_fields(planner, steps, &mut found);
    let words = named(steps);
    for item in planner.mirror.items.values().flatten() {
        if item.names.iter().any(|name| words.contains(name)) {
            found.extend(item.features.iter().cloned());
        }
    }
    found
}

/// The features that choose among the constants, statics, aliases and macros which the sites name.
fn around_constants(
    planner: &Planner<'_>,
    sites: &BTreeSet<SiteId>,
    found: &mut BTreeSet<Mention>,
) {
    let mirror = planner.mirror;
    let mut all = mirror.all_definitions();
    all.retain(|(file, _)| mirror.text_of(file).is_some());
    let words = sites
        .iter()
        .filter_map(|&site| mirror.definition_of(site))
        .flat_map(|it| &it.words);
    let is_value = |it: &Definition| matches!(it.kind, Kind::Inlined | Kind::Static);
    for (file, definition) in reached(&all, words, is_value) {
        let mut own = BTreeSet::new();
        around(planner, file, &definition.lines, &mut own);
        // One that is there only with a feature has a namesake, or else its users are gated too.
        let has_namesake = all
            .iter()
            .filter(|(_, it)| it.name == definition.name)
            .count()
            > 1;
        found.extend(
            own.into_iter()
                .filter(|(_, is_negated)| *is_negated || has_namesake),
        );
    }
}

/// The features that add fields to the structs which the steps spell out, or take some away.
fn in_fields(planner: &Planner<'_>, steps: &[Step], found: &mut BTreeSet<Mention>) {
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
        for (file, definition) in planner.mirror.all_definitions() {
            if definition.kind != Kind::Struct || definition.name != item.name() {
                continue;
            }
            let lines = &definition.lines;
            let items = planner.mirror.items.get(file).into_iter().flatten();
            let fields = items.filter(|it| {
                lines.contains(it.lines.start()) && !it.names.contains(&definition.name)
            });
            found.extend(
                fields
                    .flat_map(|it| &it.features)
                    .map(|(name, _)| (name.clone(), true)),
            );
        }
    }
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

/// The features that decide whether the code on `lines` is there, and what it does.
fn around(
    planner: &Planner<'_>,
    file: &Path,
    lines: &RangeInclusive<u32>,
    found: &mut BTreeSet<Mention>,
) {
    let items = |file: &Path| planner.mirror.items.get(file).into_iter().flatten();
    for item in items(file) {
        if item.lines.contains(lines.start()) {
            found.extend(item.features.iter().cloned());
        } else if lines.contains(item.lines.start()) && !is_for_gated_variant(planner, item) {
            // Inside a function, a feature that is off makes a difference too.
            found.extend(item.features.iter().map(|(name, _)| (name.clone(), true)));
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
        let is_own = |item: &&Item| item.is_module && item.names.contains(&own[length]);
        found.extend(
            declarations
                .filter(is_own)
                .flat_map(|it| it.features.iter().cloned()),
        );
    }
}

/// The arm for a variant that comes with the same features changes nothing for the other variants.
fn is_for_gated_variant(planner: &Planner<'_>, arm: &Item) -> bool {
    let is_off =
        |(name, is_negated): &Mention| !is_negated && !planner.features.enabled.contains(name);
    let is_its_variant = |other: &Item| {
        other.pattern.is_empty()
            && other.features == arm.features
            && other.names.iter().any(|name| arm.pattern.contains(name))
    };
    arm.features.iter().all(is_off) && planner.mirror.items.values().flatten().any(is_its_variant)
}

fn needs_64_bits(catalog: &Catalog, test: &Test) -> bool {
    let mut arguments = test.program.nodes(catalog).into_iter();
    let mut asserted = (0..test.results.len()).filter(|&it| test.check(catalog, it).is_some());
    arguments.any(|(ty, value)| is_wide(catalog, ty, value))
        || asserted.any(|index| {
            let ty = catalog[test.program.statements[index].op].result;
            is_wide(catalog, ty, &test.results[index].value)
        })
}

fn is_wide(catalog: &Catalog, ty: TypeId, value: &Value) -> bool {
    let is_near = |n: i128, end: i128| (n - end).abs() <= NEAR_END;
    match (value, &catalog[ty].shape) {
        (&Value::Int(n), Shape::Int { name: "usize", .. }) => {
            u32::try_from(n).is_err() && !is_near(n, u64::MAX.into())
        }
        (&Value::Int(n), Shape::Int { name: "isize", .. }) => {
            i32::try_from(n).is_err()
                && !is_near(n, i64::MAX.into())
                && !is_near(n, i64::MIN.into())
        }
        _ => {
            let mut children = value.children().iter().enumerate();
            children.any(|(index, it)| is_wide(catalog, value.child_type(catalog, ty, index), it))
        }
    }
}
