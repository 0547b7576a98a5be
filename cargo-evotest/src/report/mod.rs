//! `report.json`: what a run did, for each function. It counts only what the written tests cover.

mod anatomy;
mod cause;
pub mod compared;
pub mod difference;
pub mod functions;
pub mod html;
pub mod inventory;
pub mod lcov;
pub mod markdown;
mod paths;
pub mod results;
pub mod sarif;
pub mod tables;
pub mod test_index;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use crate::execute::own_tests::llvm::LineCounts;
use crate::model::finding::{Finding, Rank};
use crate::model::goals::Criterion;
use crate::util::files::write_file;
use crate::util::tally::Tally;
use crate::util::timing::Stages;

const VERSION: u32 = 1;

#[derive(Default, Serialize)]
pub struct RunReport {
    version: u32,
    pub seed: u64,
    pub evaluations: u64,
    pub seconds: Seconds,
    pub tests: Tests,
    pub functions: Vec<FunctionReport>,
    pub diagrams: Vec<tables::DiagramReport>,
    pub findings: Vec<Reproduced>,
    pub warnings: Vec<String>,
    /// From `diff`.
    pub differences: Vec<difference::Difference>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comparison: Option<difference::Comparison>,
    /// From `coverage`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub llvm: Option<LineCounts>,
    #[serde(skip)]
    pub progress: Vec<SearchHistory>,
    #[serde(skip)]
    pub packages: BTreeSet<String>,
}

/// How one search went.
pub struct SearchHistory {
    pub unit: String,
    pub total: usize,
    /// Seconds, and the goals that were met by then.
    pub samples: Vec<(f64, usize)>,
}

#[derive(Default, Serialize)]
pub struct Seconds {
    /// All that is neither `search` nor `write`.
    pub build: f64,
    pub search: f64,
    pub write: f64,
    /// The same time, parted more finely.
    pub stages: Stages,
}

#[derive(Default, Serialize)]
pub struct Tests {
    /// The test functions that are new, or have got more cases.
    pub added: usize,
    /// How many of them were there, and have got more cases.
    #[serde(skip)]
    pub extended: usize,
    /// The new cases: rows of tables, and paragraphs.
    pub cases: usize,
    /// The crate's own that were run and passed.
    pub own: usize,
    /// The crate's own that were run and failed. A test target that ended early stands for its tests.
    pub own_failing: Vec<String>,
    /// Written by an earlier run.
    pub present: usize,
    /// Those of them that could not be read back, and whose coverage is not counted.
    pub unread: Vec<String>,
    /// Why each test that was made could not be written.
    pub dropped: Vec<String>,
    /// Those of earlier runs that fail now, by name, each with what it printed.
    pub failing: BTreeMap<String, String>,
    /// By `update`.
    pub rewritten: usize,
    pub removed: usize,
    /// Each change to the crate that `update` has followed, in words.
    pub followed: Vec<String>,
    /// The functions that had lost cases, and for which `update` has searched.
    pub searched_again: Vec<String>,
    pub files: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FunctionStatus {
    Tested,
    #[default]
    Skipped,
}

#[derive(Default, Serialize)]
pub struct FunctionReport {
    pub name: String,
    pub file: String,
    pub line: u32,
    pub status: FunctionStatus,
    pub reason: Option<String>,
    /// Tests were to call it directly.
    pub selected: bool,
    /// Tests were to reach it through the selected functions.
    #[serde(skip)]
    pub is_callee: bool,
    pub cyclomatic: usize,
    pub goals: Tallies,
    /// With `--fill-gaps`, what the crate's own tests cover.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub before: Tallies,
    pub not_reached: Vec<Missed>,
    /// A basis, with as many covered paths as `goals` counts.
    pub paths: Vec<BasisPath>,
    /// With `mcdc`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<tables::ConditionReport>,
    pub notes: Vec<String>,
    #[serde(skip)]
    pub anatomy: anatomy::Anatomy,
    /// The lines of its source.
    #[serde(skip)]
    pub span: Range<u32>,
}

pub type Tallies = BTreeMap<Criterion, Tally>;

#[derive(Serialize)]
pub struct Missed {
    pub criterion: Criterion,
    pub line: u32,
    pub goal: String,
    #[serde(flatten)]
    pub cause: cause::MissCause,
}

#[derive(Serialize)]
pub struct BasisPath {
    pub lines: Vec<u32>,
    /// A test takes this very path.
    pub covered: bool,
}

#[derive(Serialize)]
pub struct Reproduced {
    #[serde(flatten)]
    pub finding: Finding,
    /// The name of the one that it lies in.
    pub function: Option<String>,
    pub reproducer: String,
    /// It had no reproducer in the tree, and with a diff it did not happen before that.
    #[serde(rename = "new")]
    pub is_new: bool,
    /// The line of source, for the summary.
    #[serde(skip)]
    pub source: String,
}

impl RunReport {
    pub fn new(seed: u64) -> Self {
        Self {
            version: VERSION,
            seed,
            ..Self::default()
        }
    }

    /// The functions that the totals count: those that are selected, that those may call, or that are tested.
    pub fn relevant(&self) -> impl Iterator<Item = &FunctionReport> {
        self.functions.iter().filter(|it| it.is_relevant())
    }

    /// Ends the report, with one finding for each place, the bugs first. `stages` has all of the time.
    pub fn close(&mut self, stages: Stages) {
        let findings = &mut self.findings;
        findings.sort_by_key(|it| (it.finding.rank, it.is_new));
        findings.sort_by(|a, b| a.finding.place().cmp(&b.finding.place()));
        findings.dedup_by(|a, b| a.finding.place() == b.finding.place());
        findings.sort_by_key(|it| it.finding.rank);
        let total: f64 = stages.values().sum();
        self.seconds.build = total - self.seconds.search - self.seconds.write;
        self.seconds.stages = stages;
    }

    pub fn findings_of(&self, rank: Rank) -> impl Iterator<Item = &Reproduced> {
        self.findings
            .iter()
            .filter(move |it| it.finding.rank == rank)
    }

    pub fn totals(&self) -> Tallies {
        self.sum(|function| &function.goals)
    }

    pub fn totals_before(&self) -> Tallies {
        self.sum(|function| &function.before)
    }

    fn sum(&self, tallies: fn(&FunctionReport) -> &Tallies) -> Tallies {
        let mut totals = Tallies::new();
        for (&criterion, &tally) in self.relevant().flat_map(tallies) {
            totals.entry(criterion).or_default().add(tally);
        }
        totals
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        write_file(path, serde_json::to_string_pretty(self)? + "\n")
    }
}

impl FunctionReport {
    fn is_relevant(&self) -> bool {
        self.selected || self.is_callee || self.status == FunctionStatus::Tested
    }

    pub fn holds(&self, finding: &Finding) -> bool {
        self.file == finding.file && self.span.contains(&finding.line)
    }
}
