//! Runs the programs that may become tests.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use evotest_runtime::protocol::{Detail, Ending, Omission, Report};

use super::Test;
use super::typical::Exemplars;
use crate::catalog::OpId;
use crate::executor::{AMPLE_FUEL, Batch, Executor, Outcome, Process, Ticket};
use crate::goals::PointId;
use crate::goals::coverage::Footprint;
use crate::program::Program;
use crate::program::generate::Pool;
use crate::search::Problem;

/// Cases are spread over the workers in batches of about this much fuel. Less is not worth the hand-over.
pub const BATCH_FUEL: u64 = 4000;

/// So many tests of one mutant leave the minimizer a choice.
const KILLS_ENOUGH: usize = 4;

pub struct Runner<'a> {
    pub problem: &'a Problem,
    /// The objects that the search has learned to make.
    pub pool: &'a Pool,
    /// The constructors that give another object each time.
    pub unsteady: BTreeSet<OpId>,
    /// Valid inputs of the functions that take text.
    pub exemplars: Exemplars,
    /// Whether any case of the search has consulted its world.
    pub has_met_world: bool,
    /// The views that have given more items than a case may hold. Each try would cost a worker.
    pub endless: RefCell<BTreeSet<OpId>>,
    executor: &'a dyn Executor,
    omits: Cell<Omission>,
    /// All the mutants that are goals.
    mutants: Vec<PointId>,
    /// The mutants that are known to end a worker.
    crashing: RefCell<Vec<u32>>,
    /// How many tests with a scratch folder have reached each point.
    kills_in_worlds: RefCell<BTreeMap<PointId, usize>>,
}

impl<'a> Runner<'a> {
    pub fn new(
        problem: &'a Problem,
        executor: &'a dyn Executor,
        pool: &'a Pool,
        crashing: Vec<u32>,
    ) -> Self {
        let mutants = problem
            .goals
            .goal_points()
            .filter(|&point| problem.goals.is_mutant(point))
            .collect();
        Self {
            problem,
            pool,
            unsteady: BTreeSet::new(),
            exemplars: Exemplars::default(),
            has_met_world: false,
            endless: RefCell::default(),
            executor,
            omits: Cell::new(Omission::Operands),
            mutants,
            crashing: RefCell::new(crashing),
            kills_in_worlds: RefCell::default(),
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
    pub fn may_vary(&self, program: &Program, report: &Report) -> bool {
        let mut ops = program.statements.iter().map(|statement| statement.op);
        report.is_timed || ops.any(|op| self.unsteady.contains(&op))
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

    /// One run, with the result of each statement.
    pub fn values(&self, program: &Program) -> Result<Option<Report>> {
        let ticket = self.submit(values_batch([program], 0));
        Ok(ticket()?.reports.pop())
    }

    /// The same, but `None` unless the program runs to its end.
    pub fn returned_values(&self, program: &Program) -> Result<Option<Report>> {
        let report = self.values(program)?;
        Ok(report.filter(|report| report.ending == Ending::Returned))
    }

    /// Traces programs, and tries `mutants` on each.
    pub fn trace(
        &self,
        programs: &[Program],
        fuel: u64,
        mutants: &[PointId],
    ) -> Result<Vec<Report>> {
        let outcome = self.trace_in_batches(programs, programs.len().max(1), fuel, mutants)?;
        Ok(outcome.reports)
    }

    /// The same for one program, with all the fuel that a test may use.
    pub fn trace_one(&self, program: &Program, mutants: &[PointId]) -> Result<Option<Report>> {
        let mut reports = self.trace(std::slice::from_ref(program), AMPLE_FUEL, mutants)?;
        Ok(reports.pop())
    }

    /// Traces each `length` programs in a batch of their own, which any worker may take.
    pub fn trace_in_batches(
        &self,
        programs: &[Program],
        length: usize,
        fuel: u64,
        mutants: &[PointId],
    ) -> Result<Outcome> {
        self.run_in_parts(programs, length, |part| {
            let mut batch = Batch::new(part, Detail::Trace, fuel);
            batch.header.mutants = PointId::to_wire(mutants);
            batch.header.crashing = self.crashing.borrow().clone();
            batch
        })
    }

    /// Runs each `length` programs in a batch of their own, and numbers the cases as in one.
    pub fn run_in_parts<'p>(
        &self,
        programs: &'p [Program],
        length: usize,
        batch: impl Fn(&'p [Program]) -> Batch,
    ) -> Result<Outcome> {
        let submit = |part| self.submit(batch(part));
        let tickets: Vec<Ticket> = programs.chunks(length).map(submit).collect();
        let mut whole = Outcome::default();
        for (first_case, ticket) in (0..).step_by(length).zip(tickets) {
            let part = ticket()?;
            for mut report in part.reports {
                report.case += first_case;
                whole.reports.push(report);
            }
            whole.fuel += part.fuel;
            self.crashing.borrow_mut().extend(part.crashing);
        }
        Ok(whole)
    }

    /// Puts every mutant that the test kills in its footprint. Those that it passes by go into
    /// `approached`. In a scratch folder each takes a process, so those that other such tests have killed are left out.
    pub fn add_kills(&self, test: &mut Test, approached: &mut BTreeSet<PointId>) -> Result<()> {
        let program = test.as_asserted(&self.problem.catalog);
        let mut mutants = self.mutants.clone();
        let mut kills = self.kills_in_worlds.borrow_mut();
        if program.has_world {
            let is_open = |it: &PointId| kills.get(it).is_none_or(|&count| count < KILLS_ENOUGH);
            mutants.retain(|it| is_open(it) || test.footprint.has(*it));
        }
        if let Some(report) = self.trace_one(&program, &mutants)?
            && report.ending.is_clean()
        {
            approached.extend(PointId::near(&report).map(|(point, _)| point));
            test.footprint = Footprint::of(&report, &self.problem.goals);
            for &point in test.footprint.points.iter().filter(|_| program.has_world) {
                *kills.entry(point).or_default() += 1;
            }
        }
        Ok(())
    }
}

/// How many candidates like `program` are run side by side. Those after the first that will do are wasted.
pub fn cases_at_once(program: &Program, usual: usize) -> usize {
    const WORLDS_AT_ONCE: usize = 4;
    if program.has_world {
        WORLDS_AT_ONCE
    } else {
        usual
    }
}

/// What some programs count for in a budget of cases. One in a scratch folder takes a process.
pub fn case_count(programs: &[Program]) -> usize {
    const CASES_PER_WORLD: usize = 10;
    let count = |it: &Program| if it.has_world { CASES_PER_WORLD } else { 1 };
    programs.iter().map(count).sum()
}

/// A batch that reports the result of each statement. `world` selects the clock.
pub fn values_batch<'a>(programs: impl IntoIterator<Item = &'a Program>, world: u32) -> Batch {
    let mut batch = Batch::new(programs, Detail::Values, AMPLE_FUEL);
    batch.header.world = world;
    batch
}

/// The same for one program, in a process that runs nothing else.
pub fn isolated_batch(program: &Program, world: u32) -> Batch {
    Batch {
        process: Process::Own,
        ..values_batch([program], world)
    }
}

pub fn reaches_all(report: &Report, points: &[PointId]) -> bool {
    points
        .iter()
        .all(|&point| PointId::hits(report).any(|hit| hit == point))
}
