//! Holds a program, and trades it for candidates with other values that do the same job.

use std::collections::BTreeSet;
use std::mem::discriminant;

use anyhow::Result;
use evotest_runtime::protocol::{Detail, Report};

use super::outcome::{branches, dullness, failures};
use super::site::Site;
use crate::catalog::Catalog;
use crate::executor::{Batch, FUEL};
use crate::goals::PointId;
use crate::program::Program;
use crate::suite::runner::{BATCH_FUEL, Runner, case_count, cases_at_once};
use crate::suite::shrink::Job;

/// The most cases that are spent on one program. Most take a tenth of it.
const CASE_LIMIT: usize = 1000;

/// The same in fuel, for a program whose cases are slow.
const FUEL_LIMIT: u64 = 1_500_000;

/// A case that ends its worker counts as this many more: it is slow, though it reports no fuel.
const CASES_PER_CRASH: usize = 200;

/// Candidates are run this many at a time, and the best of the first such batch with any is taken.
const CASES_AT_ONCE: usize = 32;

/// Mutants make a case slow, so they are tried on this many candidates at a time.
const CASES_WITH_MUTANTS: usize = 4;

/// A candidate may use this many times the fuel of the first run, since it is often longer.
const FUEL_MARGIN: u64 = 2;

/// What a candidate must do besides the job.
#[derive(Clone, Copy, PartialEq)]
pub enum Demand {
    Nothing,
    /// Its results are no duller.
    TellAsMuch,
    /// It reaches nearly all the same branches. A lenient parser has no other way to refuse a text.
    GoAsFar,
}

/// With [`Demand::GoAsFar`], one in this many branches may be lost, as those for one character are.
const BRANCHES_PER_LOSS: usize = 6;

pub struct Trial<'a> {
    pub runner: &'a Runner<'a>,
    pub catalog: &'a Catalog,
    job: Job<'a>,
    mutants: &'a [PointId],
    program: Program,
    /// The run of that program.
    report: Report,
    fuel_per_case: u64,
    cases_spent: usize,
    fuel_spent: u64,
}

impl<'a> Trial<'a> {
    /// `None` if the program has no values or cannot be run, and for a command line, which has no prose.
    pub fn start(
        runner: &'a Runner<'a>,
        program: &Program,
        mutants: &'a [PointId],
        job: Job<'a>,
    ) -> Result<Option<Self>> {
        if program.node_count() == 0 || program.is_run(&runner.problem.catalog) {
            return Ok(None);
        }
        Ok(runner.values(program)?.map(|report| Self {
            runner,
            catalog: &runner.problem.catalog,
            job,
            mutants,
            program: program.clone(),
            fuel_per_case: FUEL.max(report.fuel * FUEL_MARGIN),
            report,
            cases_spent: 0,
            fuel_spent: 0,
        }))
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    pub fn report(&self) -> &Report {
        &self.report
    }

    pub fn sites(&self) -> Vec<Site> {
        Site::all(self.catalog, &self.program)
    }

    pub fn branches(&self, report: &Report) -> BTreeSet<PointId> {
        branches(&self.runner.problem.goals, report)
    }

    /// Takes the first candidate that does the job, and gives its position.
    pub fn adopt_first(&mut self, candidates: &[Program], demand: Demand) -> Result<Option<usize>> {
        self.adopt(candidates, demand, false)
    }

    /// The same, but one whose results tell more goes before those near it.
    pub fn adopt_best(&mut self, candidates: &[Program], demand: Demand) -> Result<Option<usize>> {
        self.adopt(candidates, demand, true)
    }

    fn adopt(&mut self, all: &[Program], demand: Demand, ranks: bool) -> Result<Option<usize>> {
        let at_once = cases_at_once(&self.program, CASES_AT_ONCE);
        for (batch, candidates) in all.chunks(at_once).enumerate() {
            let mut reports = self.run(candidates)?;
            reports.retain_mut(|report| {
                let candidate = &candidates[report.case as usize];
                self.ends_alike(candidate, report)
                    && self.meets(demand, candidate, report)
                    && self.does_job_but_for_mutants(candidate, report)
            });
            if ranks {
                reports.sort_by_cached_key(|report| {
                    dullness(self.catalog, &candidates[report.case as usize], report)
                });
            }
            if let Some(found) = self.first_to_kill(candidates, &reports)? {
                self.report = reports.swap_remove(found);
                let case = self.report.case as usize;
                self.program = candidates[case].clone();
                return Ok(Some(batch * at_once + case));
            }
        }
        Ok(None)
    }

    /// Runs candidates with no mutant, and counts what they cost. Runs none if the budget is spent.
    pub fn run(&mut self, candidates: &[Program]) -> Result<Vec<Report>> {
        if candidates.is_empty() || self.is_spent() {
            return Ok(Vec::new());
        }
        let length = BATCH_FUEL.div_ceil(self.report.fuel.max(1)) as usize;
        let batch = |part| Batch::new(part, Detail::Values, self.fuel_per_case);
        let reports = self.runner.run_in_parts(candidates, length, batch)?.reports;
        self.cases_spent += case_count(candidates);
        for report in &reports {
            self.fuel_spent += report.fuel;
            if report.hits.is_empty() && !report.ending.is_clean() {
                self.cases_spent += CASES_PER_CRASH;
            }
        }
        Ok(reports)
    }

    fn is_spent(&self) -> bool {
        self.cases_spent >= CASE_LIMIT || self.fuel_spent >= FUEL_LIMIT
    }

    /// A call that failed may come to succeed, but no call may fail in a new way.
    fn ends_alike(&self, candidate: &Program, report: &Report) -> bool {
        let known = failures(self.catalog, &self.program, &self.report);
        let own = failures(self.catalog, candidate, report);
        discriminant(&report.ending) == discriminant(&self.report.ending)
            && (self.report.is_timed || !report.is_timed)
            && own.iter().all(|failure| known.contains(failure))
    }

    fn meets(&self, demand: Demand, candidate: &Program, report: &Report) -> bool {
        match demand {
            Demand::Nothing => true,
            Demand::TellAsMuch => {
                dullness(self.catalog, candidate, report)
                    <= dullness(self.catalog, &self.program, &self.report)
            }
            Demand::GoAsFar => {
                let known = self.branches(&self.report);
                let lost = known.difference(&self.branches(report)).count();
                lost * BRANCHES_PER_LOSS <= known.len()
            }
        }
    }

    fn does_job_but_for_mutants(&self, candidate: &Program, report: &mut Report) -> bool {
        let length = report.hits.len();
        let kills = self.mutants.iter().map(|mutant| (mutant.0, 1));
        report.hits.extend(kills);
        let does_job = (self.job)(candidate, report);
        report.hits.truncate(length);
        does_job
    }

    /// The position of the first of `reports` whose candidate does the job with the mutants too.
    fn first_to_kill(&mut self, all: &[Program], reports: &[Report]) -> Result<Option<usize>> {
        if self.mutants.is_empty() {
            return Ok((!reports.is_empty()).then_some(0));
        }
        for (batch, some) in reports.chunks(CASES_WITH_MUTANTS).enumerate() {
            if self.is_spent() {
                break;
            }
            let candidate = |report: &Report| all[report.case as usize].clone();
            let candidates: Vec<Program> = some.iter().map(candidate).collect();
            let outcome = self.runner.trace_in_batches(
                &candidates,
                CASES_WITH_MUTANTS,
                self.fuel_per_case,
                self.mutants,
            )?;
            self.cases_spent += case_count(&candidates);
            self.fuel_spent += outcome.fuel;
            let does_job = |report: &&Report| (self.job)(&candidates[report.case as usize], report);
            if let Some(report) = outcome.reports.iter().find(does_job) {
                return Ok(Some(batch * CASES_WITH_MUTANTS + report.case as usize));
            }
        }
        Ok(None)
    }
}
