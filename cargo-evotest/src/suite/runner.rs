//! Runs the programs that may become tests.

use std::cell::RefCell;
use std::collections::BTreeSet;

use anyhow::Result;
use evotest_runtime::protocol::{Detail, Report};

use super::{Seen, Test};
use crate::catalog::OpId;
use crate::executor::{AMPLE_FUEL, Batch, Executor, Outcome, Ticket};
use crate::goals::coverage::Footprint;
use crate::goals::{BodyId, PointId, PointKind};
use crate::program::Program;
use crate::program::draft::Draft;
use crate::program::generate::Pool;
use crate::search::Problem;

pub struct Runner<'a> {
    pub problem: &'a Problem,
    pub executor: &'a dyn Executor,
    /// The objects that the search has learned to make.
    pub pool: &'a Pool,
    /// The constructors that give another object each time.
    pub unsteady: BTreeSet<OpId>,
    /// The mutants that are known to end a worker.
    lethal: RefCell<Vec<u32>>,
    mutants: Vec<PointId>,
}

pub fn results(report: &Report) -> Vec<Seen> {
    report
        .results
        .iter()
        .map(|result| Seen {
            value: result.value.clone().into(),
            needs_drop: result.needs_drop,
        })
        .collect()
}

impl<'a> Runner<'a> {
    pub fn new(
        problem: &'a Problem,
        executor: &'a dyn Executor,
        pool: &'a Pool,
        lethal: Vec<u32>,
    ) -> Self {
        let mutants = problem
            .goals
            .goal_points()
            .filter(|&point| problem.goals.is_mutant(point))
            .collect();
        Self {
            problem,
            executor,
            pool,
            unsteady: BTreeSet::new(),
            lethal: lethal.into(),
            mutants,
        }
    }

    /// The test with every mutant that it kills in its footprint. Those that it passes by go into `approached`.
    pub fn with_kills(&self, test: Test, approached: &mut BTreeSet<PointId>) -> Result<Test> {
        let tried = self
            .against(
                std::slice::from_ref(&test.program),
                AMPLE_FUEL,
                &self.mutants,
            )?
            .reports
            .pop();
        let Some(report) = tried.filter(|report| report.ending.is_clean()) else {
            return Ok(test);
        };
        approached.extend(PointId::near(&report).map(|(point, _)| point));
        Ok(Test {
            footprint: Footprint::of(&report, &self.problem.goals),
            ..test
        })
    }

    /// Whether the run read the clock, or used an object that differs each time.
    pub fn may_vary(&self, program: &Program, report: &Report) -> bool {
        report.is_timed
            || program
                .statements
                .iter()
                .any(|statement| self.unsteady.contains(&statement.op))
    }

    pub fn bodies(&self, report: &Report) -> BTreeSet<BodyId> {
        let points = PointId::hits(report).map(|point| self.problem.goals.point(point));
        points
            .filter(|point| point.kind != PointKind::Unused)
            .map(|point| point.body)
            .collect()
    }

    /// The bodies that `program` runs only through functions that were not selected.
    pub fn incidental(&self, program: &Program) -> Result<BTreeSet<BodyId>> {
        let (catalog, ops) = (
            &self.problem.catalog,
            (0..)
                .zip(&program.statements)
                .map(|(slot, it)| (slot, it.op)),
        );
        let helpers: Vec<(usize, OpId)> = ops.filter(|&(_, op)| !catalog[op].is_target).collect();
        if helpers
            .iter()
            .all(|(_, op)| self.problem.callees[op.0 as usize].is_none())
        {
            return Ok(BTreeSet::new());
        }
        let mut draft = Draft::new(catalog);
        draft.copy_some(program, helpers.iter().map(|(slot, _)| 1 << slot).sum());
        let (Some(whole), Some(part)) = (self.values(program)?, self.values(&draft.finish())?)
        else {
            return Ok(BTreeSet::new());
        };
        let points = part
            .hits
            .iter()
            .filter(|hit| whole.hits.contains(hit))
            .map(|hit| self.problem.goals.point(PointId(hit.0)));
        Ok(points
            .filter(|point| point.kind == PointKind::Entry)
            .map(|point| point.body)
            .collect())
    }

    /// The reports of each batch. Those of a batch that was cut short are fewer than its cases.
    pub fn run(&self, batches: impl IntoIterator<Item = Batch>) -> Result<Vec<Vec<Report>>> {
        let tickets: Vec<_> = batches
            .into_iter()
            .map(|batch| self.executor.submit(batch))
            .collect();
        tickets
            .into_iter()
            .map(|ticket| Ok(ticket()?.reports))
            .collect()
    }

    /// Traces programs, and tries `mutants` on each.
    pub fn against(&self, programs: &[Program], fuel: u64, mutants: &[PointId]) -> Result<Outcome> {
        self.against_in_parts(programs, programs.len().max(1), fuel, mutants)
    }

    /// The same, with each `length` programs in a batch of their own, which any worker may take.
    pub fn against_in_parts(
        &self,
        programs: &[Program],
        length: usize,
        fuel: u64,
        mutants: &[PointId],
    ) -> Result<Outcome> {
        let submit = |part: &[Program]| {
            let mut batch = Batch::new(part, Detail::Trace, fuel);
            (batch.header.mutants, batch.header.lethal) =
                (PointId::to_wire(mutants), self.lethal.borrow().clone());
            self.executor.submit(batch)
        };
        let (tickets, mut whole) = (
            programs.chunks(length).map(submit).collect::<Vec<Ticket>>(),
            Outcome::default(),
        );
        for (first, ticket) in (0..).step_by(length).zip(tickets) {
            let part = ticket()?;
            whole
                .reports
                .extend(part.reports.into_iter().map(|report| Report {
                    case: first + report.case,
                    ..report
                }));
            whole.fuel += part.fuel;
            self.lethal.borrow_mut().extend(part.lethal);
        }
        Ok(whole)
    }

    /// One run, with the result of each statement.
    pub fn values(&self, program: &Program) -> Result<Option<Report>> {
        Ok(self
            .executor
            .submit(Batch::new([program], Detail::Values, AMPLE_FUEL))()?
        .reports
        .pop())
    }
}
