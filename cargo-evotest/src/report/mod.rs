//! `report.json`: what a run did, for each function. It counts only what the written tests cover.

mod blame;
pub mod functions;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use crate::goals::Criterion;
use crate::mirror::write_file;
use crate::suite::fault::Finding;

const VERSION: u32 = 1;

#[derive(Default, Serialize)]
pub struct Report {
    version: u32,
    pub seed: u64,
    pub evaluations: u64,
    pub seconds: Seconds,
    pub tests: Tests,
    pub functions: Vec<Function>,
    pub findings: Vec<Reproduced>,
    pub warnings: Vec<String>,
}

#[derive(Default, Serialize)]
pub struct Seconds {
    pub build: f64,
    pub search: f64,
    pub write: f64,
}

#[derive(Default, Serialize)]
pub struct Tests {
    pub added: usize,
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
    pub files: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Tested,
    #[default]
    Skipped,
}

#[derive(Default, Serialize)]
pub struct Function {
    pub name: String,
    pub file: String,
    pub line: u32,
    pub status: Status,
    pub reason: Option<String>,
    /// Tests were to call it directly.
    pub selected: bool,
    pub cyclomatic: usize,
    pub goals: BTreeMap<Criterion, Tally>,
    pub not_reached: Vec<Missed>,
    /// A basis, in the order in which the search takes it.
    pub paths: Vec<BasisPath>,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Tally {
    pub covered: usize,
    pub total: usize,
    /// There are more goals than are counted.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub capped: bool,
}

#[derive(Serialize)]
pub struct Missed {
    pub criterion: Criterion,
    pub line: u32,
    pub goal: String,
    /// The least branch distance of any run at the decision that stands in the way.
    pub distance: Option<f64>,
}

#[derive(Serialize)]
pub struct BasisPath {
    pub lines: Vec<u32>,
    /// The written tests take it, or paths that add up to it.
    pub covered: bool,
}

#[derive(Serialize)]
pub struct Reproduced {
    #[serde(flatten)]
    pub finding: Finding,
    pub reproducer: String,
    /// The line of source, for the summary.
    #[serde(skip)]
    pub source: String,
}

impl Report {
    pub fn new(seed: u64) -> Self {
        Self { version: VERSION, seed, ..Self::default() }
    }

    /// Each criterion, over the functions that are selected or tested.
    pub fn totals(&self) -> BTreeMap<Criterion, Tally> {
        let mut totals: BTreeMap<Criterion, Tally> = BTreeMap::new();
        for (criterion, tally) in
            self.functions.iter().filter(|it| it.selected || it.status == Status::Tested).flat_map(|it| &it.goals)
        {
            totals.entry(*criterion).or_default().add(*tally);
        }
        totals
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        write_file(path, serde_json::to_string_pretty(self)? + "\n")
    }
}

impl Tally {
    pub fn add(&mut self, other: Tally) {
        *self = Tally {
            covered: self.covered + other.covered,
            total: self.total + other.total,
            capped: self.capped || other.capped,
        };
    }
}
