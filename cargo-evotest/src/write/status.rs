//! The outcome for the tests that a run adds or revises.

use std::collections::BTreeMap;

/// Whether a generated test was written, and if not, why.
#[derive(Clone, Debug, PartialEq)]
pub enum Status {
    Added,
    /// An earlier run already wrote the test.
    Present,
    /// The test is left out on purpose, for this reason.
    Withheld(&'static str),
    /// The test cannot be written, for this reason.
    Dropped(String),
    /// The test should reproduce a fault, but the crate without probes does not have that fault.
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
    /// The status of each generated test, in the order of the suite.
    pub statuses: Vec<Status>,
    /// The full name of the function that each added test is in, by the test's position in the suite.
    pub names: BTreeMap<usize, String>,
    pub warnings: Vec<String>,
    /// The tests of earlier runs that fail now, each with what it printed.
    pub failing: Failures,
}

#[derive(Default)]
pub struct Revised {
    /// How many stored cases were rewritten. One test function may hold several cases.
    pub rewritten: usize,
    pub removed: usize,
    /// A description of each change to the crate, such as a rename, that the tests were adapted to.
    pub followed: Vec<String>,
    pub warnings: Vec<String>,
}

/// Stored tests that fail and were left as they are, by their full names, each with what it printed.
pub type Failures = BTreeMap<String, String>;
