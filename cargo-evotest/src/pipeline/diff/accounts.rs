//! Says of each changed line that it was compared, or why it was not.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::changes::{SourceChanges, inputs, left_out_of};
use super::pair::UnitPair;
use super::record;
use crate::diff::progress::LineProgress;
use crate::diff::{Explorer, marks};
use crate::project::api::Home;
use crate::project::cargo::{Unit, Workspace};
use crate::project::selection::Part;
use crate::project::source::edits::{EditId, SourceEdit};
use crate::project::source::outline::OutlineKind;
use crate::report::{Comparison, NotCompared, why_stopped};

const ELSEWHERE: &str = "no library or binary that was compared compiles this file, as with test code, a module \
                         behind a `cfg`, or another package";
const IN_DEPENDENCY: &str = "it is in a library that was compared only through its callers, if this build compiles it at all";
const NOT_LINKABLE: &str =
    "its library has no `rlib` among its crate types, so no test can call it";
const NOTHING_RAN: &str = "no case ran on both revisions";
const NOT_REACHED: &str = "no case that could be compared reached it";

/// Whether a changed line was compared in one unit. If several units have the line, the variant listed last wins.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Account {
    /// The line is in a dependency, which has no probes.
    InDependency,
    /// The unit's build does not have the line, for this reason.
    Absent(String),
    NotReached(String),
    NotCompared(String),
    Compared,
}

/// An edit and one of its lines in the working tree, or in the revision if it only removes lines.
type Line = (EditId, u32);

pub struct Accounts<'a> {
    changes: &'a SourceChanges,
    lines: BTreeMap<Line, Account>,
}

/// The side whose lines are reported for an edit: the working tree (1), or the old revision (0) for a removal.
fn side_of(edit: &SourceEdit) -> usize {
    usize::from(!edit.places[1].lines.is_empty())
}

impl<'a> Accounts<'a> {
    pub fn new(changes: &'a SourceChanges) -> Self {
        Self {
            changes,
            lines: BTreeMap::new(),
        }
    }

    fn all_lines(&self) -> impl Iterator<Item = (EditId, &'a SourceEdit, u32)> + use<'a> {
        let lines = |(id, edit): (EditId, &'a SourceEdit)| {
            edit.places[side_of(edit)]
                .lines
                .iter()
                .map(move |&line| (id, edit, line))
        };
        EditId::enumerate(&self.changes.edits).flat_map(lines)
    }

    fn note(&mut self, line: Line, account: Account) {
        if self.lines.get(&line).is_none_or(|known| *known < account) {
            self.lines.insert(line, account);
        }
    }

    /// Notes that the changed lines of a new unit have nothing to be compared with.
    pub fn add_unpaired(&mut self, unit: &Unit, revision: &str) -> Result<()> {
        let inputs = inputs(unit)?;
        let reason = format!(
            "`{revision}` has no `{}` in a package `{}` to compare it with",
            unit.title(),
            unit.package.name
        );
        for (id, edit, line) in self.all_lines() {
            if inputs.contains(self.changes.path(1, edit)) || self.changes.configures(edit, unit) {
                self.note((id, line), Account::Absent(reason.clone()));
            }
        }
        Ok(())
    }

    pub fn add(&mut self, pair: &UnitPair<'_>, explorer: &Explorer<'_>) -> Result<()> {
        let targets = [&pair.old, &pair.new];
        let inputs = [inputs(targets[0].unit)?, inputs(targets[1].unit)?];
        let left_out = [left_out_of(targets[0])?, left_out_of(targets[1])?];
        let unit = targets[1].unit;
        for (id, edit, line) in self.all_lines() {
            let side = side_of(edit);
            let file = self.changes.path(side, edit);
            let configures = self.changes.configures(edit, unit);
            if !configures && !inputs[side].contains(file) {
                if self.changes.is_in_dependency(edit, unit) {
                    self.note((id, line), Account::InDependency);
                }
                continue;
            }
            let mut left_out = left_out[side].get(file).into_iter().flatten();
            let is_marked = pair.marks.sides[side]
                .iter()
                .any(|it| it.edit == id && it.lines.contains(&line));
            let account = if differs(pair, explorer, (id, line), side) {
                Account::Compared
            } else if let Some(left_out) = left_out.find(|it| it.lines.contains(&line)) {
                Account::Absent(format!(
                    "it is under `#[{}]`, which this build leaves out",
                    left_out.attribute
                ))
            } else if unit.rlib.is_none() && unit.executable.is_none() {
                Account::Absent(NOT_LINKABLE.to_owned())
            } else if let Some(progress) = explorer.lines.of(side, id, line) {
                account_of(progress, explorer.is_on_way_to_difference(id))
            } else if configures
                || !is_marked && matches!(edit.kind, OutlineKind::Head | OutlineKind::Import)
            {
                // The line affects the whole build, so every test case compares it.
                match explorer.compared {
                    0 => Account::Absent(NOTHING_RAN.to_owned()),
                    _ => Account::Compared,
                }
            } else if is_marked {
                Account::NotReached(why_not_reached(pair, explorer, id))
            } else if edit.kind == OutlineKind::Function {
                Account::NotCompared(
                    "its function has no probes, so it is not known whether a case ran it"
                        .to_owned(),
                )
            } else {
                Account::Absent("no function with probes and no derived method names it".to_owned())
            };
            self.note((id, line), account);
        }
        Ok(())
    }

    pub fn close(mut self, workspace: &Workspace, comparison: &mut Comparison) {
        let mut places = BTreeSet::new();
        let mut reasons = BTreeMap::new();
        let mut not_reached = BTreeSet::new();
        for (id, edit, line) in self.all_lines() {
            let side = side_of(edit);
            let file = workspace.relative(self.changes.path(1, edit));
            let place = (file, if side == 1 { line } else { edit.places[1].line });
            places.insert(place.clone());
            let reason = match self.lines.remove(&(id, line)) {
                Some(Account::Compared) => continue,
                Some(Account::NotReached(reason)) if side == 1 => {
                    let changed = record::changed_line(self.changes, workspace, edit, side, line);
                    not_reached.insert(changed);
                    reason
                }
                Some(
                    Account::Absent(reason)
                    | Account::NotReached(reason)
                    | Account::NotCompared(reason),
                ) => reason,
                Some(Account::InDependency) => IN_DEPENDENCY.to_owned(),
                None => ELSEWHERE.to_owned(),
            };
            let reason = if side == 1 {
                reason
            } else {
                format!("code was removed here, and {reason}")
            };
            reasons.entry(place).or_insert(reason);
        }
        comparison.changed_lines = places.len();
        comparison.not_reached = Vec::from_iter(not_reached);
        let entry = |((file, line), reason)| NotCompared { file, line, reason };
        comparison.not_compared = reasons.into_iter().map(entry).collect();
    }
}

/// Whether a reported difference runs the line. If the probes cannot tell, as after a crash, each line of its edits counts.
fn differs(pair: &UnitPair<'_>, explorer: &Explorer<'_>, (edit, line): Line, side: usize) -> bool {
    let mut blaming = explorer
        .found
        .iter()
        .filter(|it| it.cause.edits.contains(&edit));
    blaming.any(|found| {
        let report = &found.contrast.reports[side];
        let passed = marks::passed(&pair.marks.sides[side], &found.contrast.test.case, report);
        let mut own = passed.iter().filter(|it| it.edit == edit);
        report.hits.is_empty() || own.any(|it| it.lines.is_empty() || it.lines.contains(&line))
    })
}

fn account_of(progress: &LineProgress, is_on_way_to_difference: bool) -> Account {
    let reason = match progress {
        LineProgress::Agreed => return Account::Compared,
        LineProgress::Suspected if is_on_way_to_difference => return Account::Compared,
        LineProgress::Suspected => {
            "the cases that ran it differ, but by chance or in a way that was not confirmed"
                .to_owned()
        }
        LineProgress::Unconfirmed => {
            "a case that ran it differs, but no test on the plain builds could confirm that"
                .to_owned()
        }
        LineProgress::Unreadable(ty) => format!(
            "the cases that ran it give a value of type `{ty}`, which no test can look into"
        ),
        LineProgress::Stopped(ending) => format!(
            "each case that ran it was set aside, since {}",
            why_stopped(ending)
        ),
    };
    Account::NotCompared(reason)
}

fn why_not_reached(pair: &UnitPair<'_>, explorer: &Explorer<'_>, edit: EditId) -> String {
    let target = &pair.new;
    let name = pair.marks.functions.get(&edit);
    let mut functions = target.reading.api.function_ids();
    let function = functions.find(|&it| Some(&target.name_of(it)) == name);
    let Some((function, name)) = function.zip(name) else {
        return NOT_REACHED.to_owned();
    };
    let catalog = target.catalog();
    let choice = &target.reading.choices[function];
    let is_called_directly = choice.home == Home::Public && !matches!(choice.part, Part::Callee(_));
    let obstacle = target
        .inventory()
        .obstacle(function)
        .filter(|_| is_called_directly);
    let stop = explorer
        .stops
        .iter()
        .find(|(op, _)| catalog[**op].function == Some(function));
    if pair.changes.edits[edit].places[0].item.is_none() {
        format!(
            "`{name}` is new, and no case reached this line through a function that both revisions have"
        )
    } else if let Some(obstacle) = obstacle {
        format!("`{name}` cannot be called on both revisions: {obstacle}")
    } else if let Some((_, ending)) = stop {
        format!(
            "{NOT_REACHED}, and a call of `{name}` was set aside, since {}",
            why_stopped(ending)
        )
    } else {
        NOT_REACHED.to_owned()
    }
}
