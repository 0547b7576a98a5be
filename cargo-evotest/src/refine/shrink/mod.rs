//! Makes a test case as simple as it can be while it still does its job.
//!
//! One test case is simpler than another by the first of these in which they differ:
//!
//! 1. It reads no clock, and makes no random object.
//! 2. It has fewer statements, and then plainer calls ([`statements`]).
//! 3. Its literals have fewer parts ([`values`]).
//! 4. Its numbers are smaller or rounder ([`numbers`]), and its texts are shorter and then plainer
//!    ([`texts`]).
//!
//! A pass only proposes candidates, the simplest first. Each goes down in that order, so shrinking
//! ends.

mod numbers;
mod statements;
#[cfg(test)]
mod tests;
mod texts;
mod values;

use anyhow::Result;
use evotest_runtime::protocol::Report;

use super::runner::{BATCH_STEPS, Runner};
use crate::execute::executor::STEP_LIMIT;
use crate::model::catalog::Catalog;
use crate::model::goals::TargetId;
use crate::model::test_case::TestCase;
pub use statements::fewer_statements;

/// The most cases that are spent on one test case, so that no test holds up the suite.
const CASE_LIMIT: usize = 2500;

/// The same in fuel, for a test case whose cases are slow.
const TOTAL_STEP_LIMIT: u64 = 6_000_000;

/// A case that ends its worker counts as this many more: it is slow, though it reports no fuel.
const CASES_PER_CRASH: usize = 100;

/// Candidates are run this many at a time.
const CASES_AT_ONCE: usize = 12;

/// A candidate may use this many times the fuel of the first run, since simpler can be slower.
const STEP_MARGIN: u64 = 2;

/// Whether a test case, given the report of its run, is still worth keeping.
pub type Job<'a> = &'a dyn Fn(&TestCase, &Report) -> bool;

/// Holds a test case, and trades it for candidates that do the same job.
pub struct Shrinker<'a> {
    runner: &'a Runner<'a>,
    catalog: &'a Catalog,
    job: Job<'a>,
    mutants: &'a [TargetId],
    /// The simplest so far.
    case: TestCase,
    /// Whether a candidate may read the clock, or make a random object.
    may_vary: bool,
    steps_per_case: u64,
    batch_length: usize,
    cases_spent: usize,
    steps_spent: u64,
}

/// `mutants` are those that the job asks about. A test case that does not do the job is left alone.
pub fn shrink(
    runner: &Runner<'_>,
    case: TestCase,
    mutants: &[TargetId],
    job: Job<'_>,
) -> Result<TestCase> {
    let Some(mut shrinker) = Shrinker::start(runner, &case, mutants, job)? else {
        return Ok(case);
    };
    if shrinker.may_vary {
        shrinker.may_vary = false;
        shrinker.may_vary = !shrinker.make_deterministic()?;
    }
    loop {
        let before = shrinker.case.clone();
        shrinker.exhaust(statements::fewer_statements)?;
        shrinker.exhaust(statements::plainer_calls)?;
        shrinker.exhaust(numbers::joint_edits)?;
        shrinker.simplify_each_value()?;
        if shrinker.case == before {
            return Ok(before);
        }
    }
}

impl<'a> Shrinker<'a> {
    /// `None` if the test case does not do the job.
    pub fn start(
        runner: &'a Runner<'a>,
        case: &TestCase,
        mutants: &'a [TargetId],
        job: Job<'a>,
    ) -> Result<Option<Self>> {
        let first = runner.trace_one(case, mutants)?;
        let Some(first) = first.filter(|report| job(case, report)) else {
            return Ok(None);
        };
        let steps_with_mutants = first.steps.max(1) * (1 + mutants.len() as u64);
        Ok(Some(Self {
            runner,
            catalog: &runner.problem.catalog,
            job,
            mutants,
            case: case.clone(),
            may_vary: runner.may_vary(case, &first),
            steps_per_case: STEP_LIMIT.max(first.steps * STEP_MARGIN),
            batch_length: BATCH_STEPS.div_ceil(steps_with_mutants) as usize,
            cases_spent: 0,
            steps_spent: 0,
        }))
    }

    pub fn case(&self) -> &TestCase {
        &self.case
    }

    /// Tries to do the job with no clock and no random object. False if it cannot.
    fn make_deterministic(&mut self) -> Result<bool> {
        let case = self.case.clone();
        if self.adopt_first(statements::fewer_statements(self.catalog, &case))? {
            return Ok(true);
        }
        let pool = self.runner.pool;
        self.adopt_first(statements::other_objects(self.catalog, &case, pool))
    }

    /// Repeats a pass until none of its candidates does the job.
    fn exhaust(&mut self, pass: fn(&Catalog, &TestCase) -> Vec<TestCase>) -> Result<()> {
        while self.adopt_first(pass(self.catalog, &self.case))? {}
        Ok(())
    }

    /// Goes through the values in order, and stays with each for as long as it gets simpler.
    fn simplify_each_value(&mut self) -> Result<()> {
        let catalog = self.catalog;
        let mut node = 0;
        while let Some(&(ty, value)) = self.case.nodes(catalog).get(node) {
            let edits = values::simpler(catalog, ty, value);
            let base = self.case.clone();
            let candidates = edits
                .into_iter()
                .filter_map(|edit| base.with_node(catalog, node, edit).rechecked(catalog));
            if !self.adopt_first(candidates)? {
                node += 1;
            }
        }
        Ok(())
    }

    /// Takes the first candidate that does the job. False if there is none.
    pub fn adopt_first(&mut self, candidates: impl IntoIterator<Item = TestCase>) -> Result<bool> {
        let catalog = self.catalog;
        let mut candidates = candidates
            .into_iter()
            .filter(|candidate| candidate.calls_target(catalog));
        let at_once = CASES_AT_ONCE.min(self.case.isolation.cost().max_candidates_at_once);
        while self.cases_spent < CASE_LIMIT && self.steps_spent < TOTAL_STEP_LIMIT {
            let mut some: Vec<TestCase> = candidates.by_ref().take(at_once).collect();
            if some.is_empty() {
                break;
            }
            let reports = self.run(&some)?;
            let found = reports
                .iter()
                .find(|report| self.accepts(&some[report.case as usize], report));
            if let Some(report) = found {
                self.case = some.swap_remove(report.case as usize);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Runs candidates, and counts what they cost.
    fn run(&mut self, candidates: &[TestCase]) -> Result<Vec<Report>> {
        let outcome = self.runner.trace_in_batches(
            candidates,
            self.batch_length,
            self.steps_per_case,
            self.mutants,
        )?;
        let crashes = outcome
            .reports
            .iter()
            .filter(|report| report.hits.is_empty() && !report.ending.is_clean())
            .count();
        self.cases_spent += candidates
            .iter()
            .map(|it| it.isolation.cost().runs)
            .sum::<usize>()
            + CASES_PER_CRASH * crashes;
        self.steps_spent += outcome.steps;
        Ok(outcome.reports)
    }

    fn accepts(&self, candidate: &TestCase, report: &Report) -> bool {
        let is_repeatable = self.may_vary || !self.runner.may_vary(candidate, report);
        is_repeatable && (self.job)(candidate, report)
    }
}
