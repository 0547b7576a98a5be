//! Makes a program as simple as it can be while it still does its job.
//!
//! One program is simpler than another by the first of these in which they differ:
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

use super::runner::{BATCH_FUEL, Runner, case_count, cases_at_once};
use crate::catalog::Catalog;
use crate::executor::FUEL;
use crate::goals::PointId;
use crate::program::Program;
pub use statements::fewer_statements;

/// The most cases that are spent on one program, so that no test holds up the suite.
const CASE_LIMIT: usize = 2500;

/// The same in fuel, for a program whose cases are slow.
const FUEL_LIMIT: u64 = 6_000_000;

/// A case that ends its worker counts as this many more: it is slow, though it reports no fuel.
const CASES_PER_CRASH: usize = 100;

/// Candidates are run this many at a time.
const CASES_AT_ONCE: usize = 12;

/// A candidate may use this many times the fuel of the first run, since simpler can be slower.
const FUEL_MARGIN: u64 = 2;

/// Whether a program, given the report of its run, is still worth keeping.
pub type Job<'a> = &'a dyn Fn(&Program, &Report) -> bool;

/// Holds a program, and trades it for candidates that do the same job.
pub struct Shrinker<'a> {
    runner: &'a Runner<'a>,
    catalog: &'a Catalog,
    job: Job<'a>,
    mutants: &'a [PointId],
    /// The simplest so far.
    program: Program,
    /// Whether a candidate may read the clock, or make a random object.
    may_vary: bool,
    fuel_per_case: u64,
    batch_length: usize,
    cases_spent: usize,
    fuel_spent: u64,
}

/// `mutants` are those that the job asks about. A program that does not do the job is left alone.
pub fn shrink(
    runner: &Runner<'_>,
    program: Program,
    mutants: &[PointId],
    job: Job<'_>,
) -> Result<Program> {
    let Some(mut shrinker) = Shrinker::start(runner, &program, mutants, job)? else {
        return Ok(program);
    };
    if shrinker.may_vary {
        shrinker.may_vary = false;
        shrinker.may_vary = !shrinker.make_steady()?;
    }
    loop {
        let before = shrinker.program.clone();
        shrinker.exhaust(statements::fewer_statements)?;
        shrinker.exhaust(statements::plainer_calls)?;
        shrinker.exhaust(numbers::joint_edits)?;
        shrinker.simplify_each_value()?;
        if shrinker.program == before {
            return Ok(before);
        }
    }
}

impl<'a> Shrinker<'a> {
    /// `None` if the program does not do the job.
    pub fn start(
        runner: &'a Runner<'a>,
        program: &Program,
        mutants: &'a [PointId],
        job: Job<'a>,
    ) -> Result<Option<Self>> {
        let first = runner.trace_one(program, mutants)?;
        let Some(first) = first.filter(|report| job(program, report)) else {
            return Ok(None);
        };
        let fuel_with_mutants = first.fuel.max(1) * (1 + mutants.len() as u64);
        Ok(Some(Self {
            runner,
            catalog: &runner.problem.catalog,
            job,
            mutants,
            program: program.clone(),
            may_vary: runner.may_vary(program, &first),
            fuel_per_case: FUEL.max(first.fuel * FUEL_MARGIN),
            batch_length: BATCH_FUEL.div_ceil(fuel_with_mutants) as usize,
            cases_spent: 0,
            fuel_spent: 0,
        }))
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Tries to do the job with no clock and no random object. False if it cannot.
    fn make_steady(&mut self) -> Result<bool> {
        let program = self.program.clone();
        if self.adopt_first(statements::fewer_statements(self.catalog, &program))? {
            return Ok(true);
        }
        let pool = self.runner.pool;
        self.adopt_first(statements::other_objects(self.catalog, &program, pool))
    }

    /// Repeats a pass until none of its candidates does the job.
    fn exhaust(&mut self, pass: fn(&Catalog, &Program) -> Vec<Program>) -> Result<()> {
        while self.adopt_first(pass(self.catalog, &self.program))? {}
        Ok(())
    }

    /// Goes through the values in order, and stays with each for as long as it gets simpler.
    fn simplify_each_value(&mut self) -> Result<()> {
        let catalog = self.catalog;
        let mut node = 0;
        while let Some(&(ty, value)) = self.program.nodes(catalog).get(node) {
            let edits = values::simpler(catalog, ty, value);
            let base = self.program.clone();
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
    pub fn adopt_first(&mut self, candidates: impl IntoIterator<Item = Program>) -> Result<bool> {
        let catalog = self.catalog;
        let mut candidates = candidates
            .into_iter()
            .filter(|candidate| candidate.calls_target(catalog));
        let at_once = cases_at_once(&self.program, CASES_AT_ONCE);
        while self.cases_spent < CASE_LIMIT && self.fuel_spent < FUEL_LIMIT {
            let mut some: Vec<Program> = candidates.by_ref().take(at_once).collect();
            if some.is_empty() {
                break;
            }
            let reports = self.run(&some)?;
            let found = reports
                .iter()
                .find(|report| self.accepts(&some[report.case as usize], report));
            if let Some(report) = found {
                self.program = some.swap_remove(report.case as usize);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Runs candidates, and counts what they cost.
    fn run(&mut self, candidates: &[Program]) -> Result<Vec<Report>> {
        let outcome = self.runner.trace_in_batches(
            candidates,
            self.batch_length,
            self.fuel_per_case,
            self.mutants,
        )?;
        let crashes = outcome
            .reports
            .iter()
            .filter(|report| report.hits.is_empty() && !report.ending.is_clean())
            .count();
        self.cases_spent += case_count(candidates) + CASES_PER_CRASH * crashes;
        self.fuel_spent += outcome.fuel;
        Ok(outcome.reports)
    }

    fn accepts(&self, candidate: &Program, report: &Report) -> bool {
        let is_steady_enough = self.may_vary || !self.runner.may_vary(candidate, report);
        is_steady_enough && (self.job)(candidate, report)
    }
}
