//! Tells differences apart by the edits that their runs pass, and by how those runs end.

use std::collections::{BTreeMap, BTreeSet};

use evotest_runtime::protocol::{Ending, Report};

use super::divergence::Divergence;
use super::marks::{self, EditMark, Trigger};
use crate::model::goals::TargetId;
use crate::model::test_case::TestCase;
use crate::project::source::edits::EditId;

/// Links the edits to what a run reports. `sides` has the marks of the old revision and then those of the new.
pub struct Marks {
    pub sides: [Vec<EditMark>; 2],
    /// The full name of the function that each edit is in, if it is in one.
    pub functions: BTreeMap<EditId, String>,
    /// For each edit inside a function, the coverage target at that function's entry in the old revision.
    pub old_entries: Vec<(EditId, TargetId)>,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct DifferenceCause {
    /// The edits that either run passes.
    pub edits: BTreeSet<EditId>,
    /// The passed edits that contain a decision whose outcomes differ between the revisions.
    pub branching: BTreeSet<EditId>,
    /// Where or how the new revision fails, if the old one does not.
    pub failure: Option<String>,
}

impl Marks {
    pub fn cause(
        &self,
        case: &TestCase,
        reports: &[Report; 2],
        divergence: Option<&Divergence>,
    ) -> DifferenceCause {
        let [old, new] = [0, 1].map(|side| outcome_counts(&self.sides[side], case, &reports[side]));
        let branches = |(edit, counts): &(&EditId, &Vec<u32>)| {
            new.get(edit)
                .is_some_and(|other| other.len() == counts.len() && other != *counts)
        };
        let failure = match &reports[1].ending {
            Ending::Panicked(panic) => format!("{}:{}", panic.file, panic.line),
            ending => format!("{ending:?}"),
        };
        let mut cause = DifferenceCause {
            edits: old.keys().chain(new.keys()).copied().collect(),
            branching: old.iter().filter(branches).map(|(edit, _)| *edit).collect(),
            failure: divergence.filter(|it| it.is_new_failure()).map(|_| failure),
        };
        // A worker that died reports no coverage, so suspect every edit in a function that the old run entered.
        if reports[1].hits.is_empty() {
            let hits: BTreeSet<TargetId> = TargetId::hits(&reports[0]).collect();
            let entries = self.old_entries.iter();
            let entered = entries.filter(|(_, entry)| hits.contains(entry));
            cause.edits.extend(entered.map(|(edit, _)| *edit));
        }
        cause
    }

    /// Whether one of the edits of `cause` is in the function with this full name.
    pub fn is_in(&self, cause: &DifferenceCause, function: &String) -> bool {
        cause
            .edits
            .iter()
            .any(|it| self.functions.get(it) == Some(function))
    }
}

/// For each edit that a run has passed, how often each outcome of its decisions was taken.
fn outcome_counts(
    marks: &[EditMark],
    case: &TestCase,
    report: &Report,
) -> BTreeMap<EditId, Vec<u32>> {
    let count = |target: &TargetId| {
        report
            .hits
            .iter()
            .find(|it| it.0 == target.0)
            .map_or(0, |it| it.1)
    };
    let mut counts: BTreeMap<EditId, Vec<u32>> = BTreeMap::new();
    for mark in marks::passed(marks, case, report) {
        let own = counts.entry(mark.edit).or_default();
        if let Trigger::CoverageTarget { outcomes, .. } = &mark.trigger {
            own.extend(outcomes.iter().map(count));
        }
    }
    counts
}

impl DifferenceCause {
    /// Whether `other` shows nothing that a difference with this cause would not account for.
    pub fn accounts_for(&self, other: &Self) -> bool {
        match (&self.failure, &other.failure) {
            (None, None) => self.edits.is_subset(&other.edits) && self.branching == other.branching,
            (own, other) => own == other,
        }
    }

    /// Restricts the cause to `edits`, which are those found to be to blame.
    pub fn narrowed(&self, edits: BTreeSet<EditId>) -> Self {
        Self {
            branching: &self.branching & &edits,
            failure: self.failure.clone(),
            edits,
        }
    }
}
