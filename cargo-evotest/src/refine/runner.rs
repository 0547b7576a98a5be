//! Runs the test cases that may become tests.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use evotest_runtime::protocol::{Detail, Ending, HANG_STEP_LIMIT, Omission, Report};

use super::known_inputs::Exemplars;
use super::test::{Seen, Test};
use crate::execute::executor::{Batch, BatchOutcome, Executor, Process, Ticket};
use crate::model::catalog::OpId;
use crate::model::goals::{CoverageSet, TargetId};
use crate::model::test_case::TestCase;
use crate::search::Problem;
use crate::search::breed::generate::Pool;

/// Once this many tests with a process of their own kill a mutant, the minimizer has enough to choose from.
const KILLS_ENOUGH: usize = 4;

pub struct Runner<'a> {
    pub problem: &'a Problem,
    /// The objects that the search has learned to make.
    pub pool: &'a Pool,
    /// The constructors that give another object each time.
    pub nondeterministic: BTreeSet<OpId>,
    /// Valid inputs of the functions that take text.
    pub exemplars: Exemplars,
    /// Whether any run of the search consulted files, variables or another outside resource.
    pub has_needed_isolation: bool,
    /// The observers that have given more items than a test case may hold. Each further try would cost a worker.
    pub endless: RefCell<BTreeSet<OpId>>,
    executor: &'a dyn Executor,
    omits: Cell<Omission>,
    /// All the mutants that are goals.
    mutants: Vec<TargetId>,
    /// The mutants that are known to end a worker.
    crashing: RefCell<Vec<u32>>,
    /// How many tests with a temporary directory have reached each coverage target.
    isolated_kills: RefCell<BTreeMap<TargetId, usize>>,
}

impl<'a> Runner<'a> {
    pub fn new(
        problem: &'a Problem,
        executor: &'a dyn Executor,
        pool: &'a Pool,
        crashing: Vec<u32>,
    ) -> Self {
        Self {
            problem,
            pool,
            nondeterministic: BTreeSet::new(),
            exemplars: Exemplars::default(),
            has_needed_isolation: false,
            endless: RefCell::default(),
            executor,
            omits: Cell::new(Omission::Operands),
            mutants: problem.goals.mutants().collect(),
            crashing: RefCell::new(crashing),
            isolated_kills: RefCell::default(),
        }
    }

    fn submit(&self, mut batch: Batch) -> Ticket {
        batch.header.omits = self.omits.get();
        self.executor.submit(batch)
    }

    /// Runs `work` with reports that have no paths and pairs, unless it `needs_flow`. Those take half the time.
    pub fn with_flow_if<T>(&self, needs_flow: bool, work: impl FnOnce() -> T) -> T {
        let omits = if needs_flow {
            Omission::Operands
        } else {
            Omission::Flow
        };
        let before = self.omits.replace(omits);
        let result = work();
        self.omits.set(before);
        result
    }

    /// Whether the run read the clock, or used an object that differs each time.
    pub fn may_vary(&self, case: &TestCase, report: &Report) -> bool {
        let mut ops = case.statements.iter().map(|statement| statement.op);
        report.is_timed || ops.any(|op| self.nondeterministic.contains(&op))
    }

    /// The reports of each batch. Those of a batch that was cut short are fewer than its cases.
    pub fn run(&self, batches: impl IntoIterator<Item = Batch>) -> Result<Vec<Vec<Report>>> {
        // All are submitted before any is awaited, so that the workers run side by side.
        let tickets: Vec<Ticket> = batches
            .into_iter()
            .map(|batch| self.submit(batch))
            .collect();
        tickets
            .into_iter()
            .map(|ticket| Ok(ticket()?.reports))
            .collect()
    }

    /// Runs a test case once, and reports the result of each statement.
    pub fn values(&self, case: &TestCase) -> Result<Option<Report>> {
        let ticket = self.submit(values_batch([case], 0));
        Ok(ticket()?.reports.pop())
    }

    /// Runs a test case as [`Self::values`] does, but gives `None` unless it runs to its end.
    pub fn returned_values(&self, case: &TestCase) -> Result<Option<Report>> {
        let report = self.values(case)?;
        Ok(report.filter(|report| report.ending == Ending::Returned))
    }

    /// The result of each statement, or nothing unless the test case runs to its end.
    pub fn results(&self, case: &TestCase) -> Result<Vec<Seen>> {
        let report = self.returned_values(case)?;
        Ok(report.as_ref().map(Seen::all_of).unwrap_or_default())
    }

    /// Traces test cases, and tries `mutants` on each.
    pub fn trace(
        &self,
        cases: &[TestCase],
        steps: u64,
        mutants: &[TargetId],
    ) -> Result<Vec<Report>> {
        let outcome = self.trace_in_batches(cases, cases.len().max(1), steps, mutants)?;
        Ok(outcome.reports)
    }

    /// Traces one test case under the highest step limit that a test may have, and tries `mutants` on it.
    pub fn trace_one(&self, case: &TestCase, mutants: &[TargetId]) -> Result<Option<Report>> {
        let mut reports = self.trace(std::slice::from_ref(case), HANG_STEP_LIMIT, mutants)?;
        Ok(reports.pop())
    }

    /// Traces each `length` test cases in a batch of their own, which any worker may take.
    pub fn trace_in_batches(
        &self,
        cases: &[TestCase],
        length: usize,
        steps: u64,
        mutants: &[TargetId],
    ) -> Result<BatchOutcome> {
        self.run_in_parts(cases, length, |part| {
            let mut batch = Batch::new(part, Detail::Trace, steps);
            batch.header.mutants = TargetId::to_wire(mutants);
            batch.header.crashing = self.crashing.borrow().clone();
            batch
        })
    }

    /// Runs each `length` test cases in a batch of their own, and numbers the cases as in one.
    pub fn run_in_parts<'p>(
        &self,
        cases: &'p [TestCase],
        length: usize,
        batch: impl Fn(&'p [TestCase]) -> Batch,
    ) -> Result<BatchOutcome> {
        let submit = |part| self.submit(batch(part));
        let tickets: Vec<Ticket> = cases.chunks(length).map(submit).collect();
        let mut whole = BatchOutcome::default();
        for (first_case, ticket) in (0..).step_by(length).zip(tickets) {
            let part = ticket()?;
            for mut report in part.reports {
                report.case += first_case;
                whole.reports.push(report);
            }
            whole.steps += part.steps;
            self.crashing.borrow_mut().extend(part.crashing);
        }
        Ok(whole)
    }

    /// Adds each mutant that the test kills to its coverage set, and each that it only runs to `approached`. If every
    /// run takes a process, mutants that enough other such tests have killed are skipped.
    pub fn add_kills(&self, test: &mut Test, approached: &mut BTreeSet<TargetId>) -> Result<()> {
        let case = test.as_asserted(&self.problem.catalog);
        let mut mutants = self.mutants.clone();
        let mut kills = self.isolated_kills.borrow_mut();
        let is_slow = case.isolation.has_own_process();
        if is_slow {
            let is_open = |it: &TargetId| kills.get(it).is_none_or(|&count| count < KILLS_ENOUGH);
            mutants.retain(|it| is_open(it) || test.coverage_set.has(*it));
        }
        if let Some(report) = self.trace_one(&case, &mutants)?
            && report.ending.is_clean()
        {
            approached.extend(TargetId::near(&report).map(|(target, _)| target));
            test.coverage_set = CoverageSet::of(&report, &self.problem.goals);
            for &target in test.coverage_set.targets.iter().filter(|_| is_slow) {
                *kills.entry(target).or_default() += 1;
            }
        }
        Ok(())
    }
}

/// A batch that reports the result of each statement. `environment` selects the clock.
pub fn values_batch<'a>(cases: impl IntoIterator<Item = &'a TestCase>, environment: u32) -> Batch {
    let mut batch = Batch::new(cases, Detail::Values, HANG_STEP_LIMIT);
    batch.header.environment = environment;
    batch
}

/// A batch that reports the result of each statement of one test case, in a process that runs nothing else.
pub fn isolated_batch(case: &TestCase, environment: u32) -> Batch {
    Batch {
        process: Process::Own,
        ..values_batch([case], environment)
    }
}

pub fn reaches_all(report: &Report, targets: &[TargetId]) -> bool {
    targets
        .iter()
        .all(|&target| TargetId::hits(report).any(|hit| hit == target))
}
