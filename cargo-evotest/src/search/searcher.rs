//! One task of the search: it has random numbers of its own, runs test cases, and shows them to the archive.

use std::task::Poll;

use evotest_runtime::protocol::Detail;
use rand::SeedableRng;

use super::state::State;
use crate::execute::executor::{Batch, BatchOutcome, STEP_LIMIT};
use crate::model::goals::{TargetId, Trace};
use crate::model::test_case::TestCase;
use crate::util::random::Random;

/// What a test case and a batch cost, in steps, beside the probes that they pass.
const CASE_COST: u64 = 150;
const BATCH_COST: u64 = 4000;

/// A trace costs more to send and to read than to make.
const TRACE_COST_FACTOR: u64 = 3;

pub enum SearchEnd {
    Done,
    Failed(anyhow::Error),
}

/// The result of anything that runs test cases, and so may end the search.
pub type SearchResult<T> = Result<T, SearchEnd>;

pub struct Searcher<'s, 'p> {
    pub state: &'s State<'p, 's>,
    pub random: Random,
    /// The work that this searcher's batches took, in steps.
    pub spent: u64,
    /// How many of this searcher's test cases met a new goal.
    pub successes: u64,
    /// Whether exploring looks for new pairs and paths too, which takes about twice as long.
    pub follows_calls: bool,
    /// The positions of the test cases that were new in the last batch.
    novel: Vec<usize>,
}

/// Lets the other searchers have their turn.
async fn yield_now() {
    let mut has_yielded = false;
    std::future::poll_fn(|_| {
        if has_yielded {
            return Poll::Ready(());
        }
        has_yielded = true;
        Poll::Pending
    })
    .await;
}

impl<'s, 'p> Searcher<'s, 'p> {
    pub fn new(state: &'s State<'p, 's>, number: usize) -> Self {
        let mut random = Random::seed_from_u64(state.settings.seed);
        for _ in 0..number {
            random.jump();
        }
        Self {
            state,
            random,
            spent: 0,
            successes: 0,
            follows_calls: true,
            novel: Vec::new(),
        }
    }

    /// Runs test cases and shows them to the archive. Gives each report, by its test case's position.
    pub async fn run(
        &mut self,
        cases: &[TestCase],
        detail: Detail,
        steps: u64,
    ) -> SearchResult<Vec<(usize, Trace)>> {
        self.run_against(cases, detail, steps, &[]).await
    }

    /// Runs test cases under the usual step limit, and gives the trace of each with its position.
    pub async fn trace(&mut self, cases: &[TestCase]) -> SearchResult<Vec<(usize, Trace)>> {
        self.run(cases, Detail::Trace, STEP_LIMIT).await
    }

    /// Runs test cases as [`Self::run`] does, and tries `mutants` on each.
    pub async fn run_against(
        &mut self,
        cases: &[TestCase],
        detail: Detail,
        steps: u64,
        mutants: &[TargetId],
    ) -> SearchResult<Vec<(usize, Trace)>> {
        let state = self.state;
        // A higher step limit is given on purpose, to test cases that are known to be slow.
        let is_throttled = steps <= STEP_LIMIT;
        let admitted = self.admit(cases, is_throttled)?;
        let follows_calls = self.follows_calls || detail != Detail::Novel;
        let mut batch = Batch::new(admitted.iter().map(|&index| &cases[index]), detail, steps);
        batch.header.mutants = TargetId::to_wire(mutants);
        batch.header.crashing = state.archive.borrow().crashing.clone();
        batch.header.follows = follows_calls;
        batch.header.seeks_faults = state.seeks_faults.get();
        let ticket = state.executor.submit(batch);
        yield_now().await;
        let outcome = ticket().map_err(SearchEnd::Failed)?;

        let successes = state.archive.borrow().successes;
        self.novel.clear();
        for report in &outcome.reports {
            let index = admitted[report.case as usize];
            if is_throttled {
                state.throttle.borrow_mut().note(&cases[index], report);
            }
            let mut archive = state.archive.borrow_mut();
            let counts = if mutants.is_empty() {
                follows_calls || archive.is_plainly_new(report)
            } else {
                // Beside mutants, a fault may be one that an earlier mutant left behind.
                report.ending.is_clean()
            };
            if counts && archive.learn(&cases[index], report) {
                self.novel.push(index);
            }
        }
        self.note_progress(&outcome, successes);

        let work = outcome.steps + CASE_COST * cases.len() as u64;
        let is_traced = detail != Detail::Novel || !mutants.is_empty();
        let factor = if is_traced { TRACE_COST_FACTOR } else { 1 };
        let extra_steps = admitted
            .iter()
            .map(|&it| cases[it].isolation.cost().extra_steps);
        self.spent += BATCH_COST + factor * work + extra_steps.sum::<u64>();
        if detail == Detail::Novel {
            return Ok(Vec::new());
        }
        let reports = outcome.reports.into_iter();
        Ok(reports
            .map(|report| (admitted[report.case as usize], Trace::new(report)))
            .collect())
    }

    /// The positions of the test cases that may be run, which are charged to the budget.
    fn admit(&self, cases: &[TestCase], is_throttled: bool) -> SearchResult<Vec<usize>> {
        let allowance = self.state.allowance();
        if allowance == 0 {
            return Err(SearchEnd::Done);
        }
        let submitted = self.state.submitted.get();
        let throttle = self.state.throttle.borrow();
        let catalog = &self.state.problem.catalog;
        let admitted: Vec<usize> = (0..cases.len())
            .filter(|&index| !cases[index].endangers_files(catalog))
            .filter(|&index| !is_throttled || throttle.admits(&cases[index], submitted))
            .take(allowance.try_into().unwrap_or(usize::MAX))
            .collect();
        self.state.submitted.set(submitted + admitted.len() as u64);
        Ok(admitted)
    }

    fn note_progress(&mut self, outcome: &BatchOutcome, earlier_successes: u64) {
        let state = self.state;
        let mut archive = state.archive.borrow_mut();
        archive.crashing.extend(&outcome.crashing);
        archive.evaluations += outcome.cases as u64;
        if archive.successes > earlier_successes {
            self.successes += archive.successes - earlier_successes;
            state.idle_batches.set(0);
        } else {
            state.idle_batches.set(state.idle_batches.get() + 1);
        }
        (state.watch)(&archive);
    }

    /// Runs test cases only for the archive's sake.
    pub async fn explore(&mut self, mut cases: Vec<TestCase>) -> SearchResult<()> {
        let filter = self.state.filter.as_ref();
        if let Some(filter) = filter {
            cases.retain(|case| filter.borrow_mut().admits(case));
        }
        self.run(&cases, Detail::Novel, STEP_LIMIT).await?;
        if let Some(filter) = filter {
            for (index, case) in cases.iter().enumerate() {
                let is_repeat = !self.novel.contains(&index);
                filter.borrow_mut().learn(case, is_repeat);
            }
        }
        Ok(())
    }

    /// Gives the `fitness` of each test case's run, or `worst` for one that was not run.
    pub async fn evaluate<T: Clone>(
        &mut self,
        cases: &[TestCase],
        worst: T,
        fitness: impl Fn(&Trace) -> T,
    ) -> SearchResult<Vec<T>> {
        let mut results = vec![worst; cases.len()];
        for (index, trace) in self.trace(cases).await? {
            results[index] = fitness(&trace);
        }
        Ok(results)
    }
}
