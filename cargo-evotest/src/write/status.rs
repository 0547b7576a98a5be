//! What has come of the tests that a run adds or revises.

use std::collections::BTreeMap;

/// What has come of a test of the suite.
#[derive(Clone, Debug, PartialEq)]
pub enum Status {
    Added,
    /// An earlier run wrote it.
    Present,
    /// It is not wanted, for this reason.
    Withheld(&'static str),
    /// It cannot be written, for this reason.
    Dropped(String),
    /// It is a reproducer, and the plain crate has no such fault.
    Refuted,
}

/// The long steps of adding tests, in order.
#[derive(Clone, Copy)]
pub enum AddPhase {
    OtherBuilds,
    Grouping,
    Repair,
}

impl AddPhase {
    pub const COUNT: usize = Self::Repair as usize + 1;

    pub fn describe(self) -> &'static str {
        match self {
            Self::OtherBuilds => "trying a release build and other features",
            Self::Grouping => "grouping and naming",
            Self::Repair => "compiling and running",
        }
    }
}

#[derive(Default)]
pub struct Added {
    /// One for each test of the suite.
    pub statuses: Vec<Status>,
    /// For each that is added, the full name of the function that it is in.
    pub names: BTreeMap<usize, String>,
    pub warnings: Vec<String>,
    /// The tests of earlier runs that fail now, each with what it printed.
    pub failing: Failures,
}

#[derive(Default)]
pub struct Revised {
    /// These count cases.
    pub rewritten: usize,
    pub removed: usize,
    /// Each change to the crate that the tests have followed, in words.
    pub followed: Vec<String>,
    pub warnings: Vec<String>,
}

/// Stored tests that fail and were left as they are, by their full names, each with what it printed.
pub type Failures = BTreeMap<String, String>;
