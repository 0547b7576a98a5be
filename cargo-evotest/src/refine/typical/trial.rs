//! Holds a test case, and trades it for candidates with other values that do the same job.

use std::collections::BTreeSet;
use std::mem::discriminant;

use anyhow::Result;
use evotest_runtime::protocol::{Detail, Report};

use super::outcome::{branches, dullness, failures};
use super::site::LiteralSite;
use crate::execute::executor::{Batch, STEP_LIMIT};
use crate::model::catalog::{Catalog, Shape};
use crate::model::goals::TargetId;
use crate::model::test_case::{TestCase, Value};
use crate::refine::runner::{BATCH_STEPS, Runner};
use crate::refine::shrink::Job;
use crate::search::breed::text::is_valid;

/// The most cases that are spent on one test case. Most take a tenth of it.
const CASE_LIMIT: usize = 1000;

/// The same in fuel, for a test case whose cases are slow.
const TOTAL_STEP_LIMIT: u64 = 1_500_000;

/// A case that ends its worker counts as this many more: it is slow, though it reports no fuel.
const CASES_PER_CRASH: usize = 200;

/// Candidates are run this many at a time, and the best of the first such batch with any is taken.
const CASES_AT_ONCE: usize = 32;

/// Mutants make a case slow, so they are tried on this many candidates at a time.
const CASES_WITH_MUTANTS: usize = 4;

/// A candidate may use this many times the fuel of the first run, since it is often longer.
const STEP_MARGIN: u64 = 2;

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

pub struct ValueTrial<'a> {
    pub runner: &'a Runner<'a>,
    pub catalog: &'a Catalog,
    job: Job<'a>,
    mutants: &'a [TargetId],
    case: TestCase,
    /// The run of that test case.
    report: Report,
    steps_per_case: u64,
    cases_spent: usize,
    steps_spent: u64,
}

impl<'a> ValueTrial<'a> {
    /// `None` if the test case has no values or cannot be run, and for a command line, which has no prose.
    pub fn start(
        runner: &'a Runner<'a>,
        case: &TestCase,
        mutants: &'a [TargetId],
        job: Job<'a>,
    ) -> Result<Option<Self>> {
        if case.node_count() == 0 || case.is_run(&runner.problem.catalog) {
            return Ok(None);
        }
        Ok(runner.values(case)?.map(|report| Self {
            runner,
            catalog: &runner.problem.catalog,
            job,
            mutants,
            case: case.clone(),
            steps_per_case: STEP_LIMIT.max(report.steps * STEP_MARGIN),
            report,
            cases_spent: 0,
            steps_spent: 0,
        }))
    }

    pub fn case(&self) -> &TestCase {
        &self.case
    }

    pub fn report(&self) -> &Report {
        &self.report
    }

    pub fn sites(&self) -> Vec<LiteralSite> {
        LiteralSite::all(self.catalog, &self.case)
    }

    pub fn branches(&self, report: &Report) -> BTreeSet<TargetId> {
        branches(&self.runner.problem.goals, report)
    }

    /// Takes the first candidate that does the job, and gives its position.
    pub fn adopt_first(
        &mut self,
        candidates: &[TestCase],
        demand: Demand,
    ) -> Result<Option<usize>> {
        self.adopt(candidates, demand, false)
    }

    /// The same, but one whose results tell more goes before those near it.
    pub fn adopt_best(&mut self, candidates: &[TestCase], demand: Demand) -> Result<Option<usize>> {
        self.adopt(candidates, demand, true)
    }

    fn adopt(&mut self, all: &[TestCase], demand: Demand, ranks: bool) -> Result<Option<usize>> {
        let at_once = CASES_AT_ONCE.min(self.case.isolation.cost().max_candidates_at_once);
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
                self.case = candidates[case].clone();
                return Ok(Some(batch * at_once + case));
            }
        }
        Ok(None)
    }

    /// Runs candidates with no mutant, and counts what they cost. Runs none if the budget is spent.
    pub fn run(&mut self, candidates: &[TestCase]) -> Result<Vec<Report>> {
        if candidates.is_empty() || self.is_spent() {
            return Ok(Vec::new());
        }
        let length = BATCH_STEPS.div_ceil(self.report.steps.max(1)) as usize;
        let batch = |part| Batch::new(part, Detail::Values, self.steps_per_case);
        let reports = self.runner.run_in_parts(candidates, length, batch)?.reports;
        self.cases_spent += candidates
            .iter()
            .map(|it| it.isolation.cost().runs)
            .sum::<usize>();
        for report in &reports {
            self.steps_spent += report.steps;
            if report.hits.is_empty() && !report.ending.is_clean() {
                self.cases_spent += CASES_PER_CRASH;
            }
        }
        Ok(reports)
    }

    fn is_spent(&self) -> bool {
        self.cases_spent >= CASE_LIMIT || self.steps_spent >= TOTAL_STEP_LIMIT
    }

    /// A call that failed may come to succeed, but no call may fail in a new way.
    fn ends_alike(&self, candidate: &TestCase, report: &Report) -> bool {
        let known = failures(self.catalog, &self.case, &self.report);
        let own = failures(self.catalog, candidate, report);
        discriminant(&report.ending) == discriminant(&self.report.ending)
            && (self.report.is_timed || !report.is_timed)
            && own.iter().all(|failure| known.contains(failure))
    }

    fn meets(&self, demand: Demand, candidate: &TestCase, report: &Report) -> bool {
        match demand {
            Demand::Nothing => true,
            Demand::TellAsMuch => {
                dullness(self.catalog, candidate, report)
                    <= dullness(self.catalog, &self.case, &self.report)
            }
            Demand::GoAsFar => {
                let known = self.branches(&self.report);
                let lost = known.difference(&self.branches(report)).count();
                lost * BRANCHES_PER_LOSS <= known.len()
            }
        }
    }

    fn does_job_but_for_mutants(&self, candidate: &TestCase, report: &mut Report) -> bool {
        let length = report.hits.len();
        let kills = self.mutants.iter().map(|mutant| (mutant.0, 1));
        report.hits.extend(kills);
        let does_job = (self.job)(candidate, report);
        report.hits.truncate(length);
        does_job
    }

    /// The position of the first of `reports` whose candidate does the job with the mutants too.
    fn first_to_kill(&mut self, all: &[TestCase], reports: &[Report]) -> Result<Option<usize>> {
        if self.mutants.is_empty() {
            return Ok((!reports.is_empty()).then_some(0));
        }
        for (batch, some) in reports.chunks(CASES_WITH_MUTANTS).enumerate() {
            if self.is_spent() {
                break;
            }
            let candidate = |report: &Report| all[report.case as usize].clone();
            let candidates: Vec<TestCase> = some.iter().map(candidate).collect();
            let outcome = self.runner.trace_in_batches(
                &candidates,
                CASES_WITH_MUTANTS,
                self.steps_per_case,
                self.mutants,
            )?;
            self.cases_spent += candidates
                .iter()
                .map(|it| it.isolation.cost().runs)
                .sum::<usize>();
            self.steps_spent += outcome.steps;
            let does_job = |report: &&Report| (self.job)(&candidates[report.case as usize], report);
            if let Some(report) = outcome.reports.iter().find(does_job) {
                return Ok(Some(batch * CASES_WITH_MUTANTS + report.case as usize));
            }
        }
        Ok(None)
    }
}

pub fn text_at(trial: &ValueTrial<'_>, node: usize) -> Vec<u8> {
    match trial.case().nodes(trial.catalog)[node].1 {
        Value::Text(text) => text.clone(),
        _ => Vec::new(),
    }
}

/// Puts the first of `texts` that does the job at all the `nodes`. False if there is none.
pub fn adopt(
    trial: &mut ValueTrial<'_>,
    nodes: &[usize],
    texts: &[Vec<u8>],
    demand: Demand,
) -> Result<bool> {
    let candidates = with_each(trial, nodes, texts);
    Ok(trial.adopt_first(&candidates, demand)?.is_some())
}

/// The test case with `text` at all the `nodes`. `None` if their types cannot hold it.
pub(super) fn with_text(trial: &ValueTrial<'_>, nodes: &[usize], text: &[u8]) -> Option<TestCase> {
    let mut case = trial.case().clone();
    for &node in nodes {
        let (ty, value) = case.node_mut(trial.catalog, node);
        if !is_valid(text, matches!(trial.catalog[ty].shape, Shape::Text)) {
            return None;
        }
        *value = Value::Text(text.to_vec());
    }
    Some(case)
}

pub(super) fn with_each(
    trial: &ValueTrial<'_>,
    nodes: &[usize],
    texts: &[Vec<u8>],
) -> Vec<TestCase> {
    let mut seen = BTreeSet::new();
    let distinct = texts.iter().filter(|text| seen.insert(*text));
    distinct
        .filter_map(|text| with_text(trial, nodes, text))
        .collect()
}
