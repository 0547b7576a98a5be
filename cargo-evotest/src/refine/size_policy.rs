//! Keeps a suite short: the more a test costs its reader, the fewer kinds of goal can earn it a place.
//!
//! A path or a pair that takes an odd input, a long set-up or a process of its own adds nothing that a reviewer would
//! miss, and a pair across methods only adds a getter that has nothing to do with the call. A contrived test is kept
//! only
//! for code that no other test runs. A user who names the criteria is given all their goals.

use std::collections::BTreeSet;

use anyhow::Result;

use super::runner::Runner;
use super::settings::SizePolicy;
use super::test::Test;
use super::{minimize, typical};
use crate::model::catalog::{Catalog, Kind, OpId};
use crate::model::goals::{CoverageSet, Goals, TargetId};
use crate::model::test_case::{Provenance, TestCase, Value};

/// The most tests that are designed only for paths and pairs. On a large crate, those would take most of the time.
const OPTIONAL_DESIGNS: usize = 80;

/// A constructor, two changes and a getter.
const PLAIN_CALLS: usize = 4;

/// A struct literal with more fields buries the one that matters.
const PLAIN_FIELDS: usize = 6;

/// A test case of the search with more statements seldom shrinks to a plain one.
const PROMISING_STATEMENTS: usize = 10;

/// What a test costs its reader.
#[derive(Clone, Copy, PartialEq)]
enum Price {
    /// A few calls on usual values. Any goal justifies such a test, except a def-use pair across methods.
    Plain,
    /// A branch, a boundary or a mutant justifies such a test.
    Fair,
    /// A roundabout set-up, or yet another failing write. Only a branch with code of its own justifies such a test.
    Contrived,
}

impl SizePolicy {
    /// How many tests may be designed for goals that are not `required`.
    pub(super) fn optional_designs(self) -> usize {
        match self {
            Self::Off => usize::MAX,
            Self::On => OPTIONAL_DESIGNS,
        }
    }

    /// Whether `case` is worth designing a test from only for paths and def-use pairs.
    pub(super) fn is_promising(self, case: &TestCase) -> bool {
        self == Self::Off || !case.isolation.has_own_process() && case.len() <= PROMISING_STATEMENTS
    }

    /// For each test, the goals for whose sake it may be kept.
    pub(super) fn credits(self, runner: &Runner<'_>, tests: &[Test]) -> Result<Vec<CoverageSet>> {
        let goals = &runner.problem.goals;
        let repeated = repeated_write_errors(&runner.problem.catalog, tests);
        let mut credits = Vec::new();
        for (number, test) in tests.iter().enumerate() {
            let coverage_set = test.coverage_set.clone();
            credits.push(match self {
                Self::Off => coverage_set,
                Self::On if repeated.contains(&number) => {
                    Price::Contrived.credit(goals, coverage_set)
                }
                Self::On => Price::of(runner, test)?.credit(goals, coverage_set),
            });
        }
        Ok(credits)
    }
}

impl Price {
    fn of(runner: &Runner<'_>, test: &Test) -> Result<Self> {
        let catalog = &runner.problem.catalog;
        let case = &test.case;
        if case.is_run(catalog) {
            return Ok(Self::Fair);
        }
        // A binary's own options are better given on its command line.
        let is_long = |(_, value): (_, &Value)| matches!(value, Value::Form(_, fields) if fields.len() > PLAIN_FIELDS);
        if catalog.binary().is_some() && case.nodes(catalog).into_iter().any(is_long) {
            return Ok(Self::Contrived);
        }
        let provenance = case.provenance(catalog);
        let is_usual = count_work(catalog, test) <= PLAIN_CALLS
            && provenance != Provenance::Extreme
            && typical::has_usual_texts(runner, case)?;
        Ok(match (case.isolation.has_own_process(), is_usual) {
            (false, true) => Self::Plain,
            (false, false) => Self::Fair,
            (true, true) if provenance != Provenance::Stub => Self::Fair,
            (true, _) => Self::Contrived,
        })
    }

    fn credit(self, goals: &Goals, mut coverage_set: CoverageSet) -> CoverageSet {
        let earns = |&target: &TargetId| match self {
            Self::Plain => goals.pair_across_methods(target).is_none(),
            Self::Fair => goals.pair(target).is_none(),
            Self::Contrived => goals.leads_to_code(target),
        };
        coverage_set.targets.retain(earns);
        coverage_set.paths.retain(|_| self == Self::Plain);
        coverage_set
    }
}

/// The goals of `coverage_set` that always get a test: all but its paths and def-use pairs.
pub(super) fn required(goals: &Goals, coverage_set: CoverageSet) -> CoverageSet {
    Price::Fair.credit(goals, coverage_set)
}

/// The indexes of the tests with a failing writer, except each subject's lightest test that returns the error.
fn repeated_write_errors(catalog: &Catalog, tests: &[Test]) -> BTreeSet<usize> {
    let has_failing_writer = |&number: &usize| {
        let nodes = tests[number].case.nodes(catalog);
        nodes.iter().any(|it| catalog[it.0].is_failing_writer())
    };
    let mut numbers = Vec::from_iter((0..tests.len()).filter(has_failing_writer));
    numbers.sort_by_key(|&number| minimize::weight(catalog, &tests[number]));
    let mut shown: BTreeSet<OpId> = BTreeSet::new();
    numbers.retain(|&number| {
        let test = &tests[number];
        test.coverage_set.is_success || !shown.insert(test.subject_op())
    });
    numbers.into_iter().collect()
}

/// How many statements set the test up or are its subject, and so must be read.
fn count_work(catalog: &Catalog, test: &Test) -> usize {
    let is_work = |index: &usize| {
        let op = &catalog[test.case.statements[*index].op];
        match op.kind {
            Kind::Call => *index <= test.subject || op.observer.is_none(),
            Kind::Unwrap | Kind::Enter => false,
            _ => *index < test.subject,
        }
    };
    (0..test.case.len()).filter(is_work).count()
}
