//! The default: shares the budget among the methods by what is paying, and among the goals evenly.
//!
//! This is stride scheduling. Each method is charged for its work divided by its share, and the one with
//! the least charge runs the next episode.

use std::collections::{BTreeMap, BTreeSet};

use evotest_runtime::protocol::{Detail, Ending, HANG_STEP_LIMIT};
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::archive::{Archive, dequeue};
use super::searcher::{SearchResult, Searcher};
use super::settings::Method;
use super::{climb, environment, mutants, operands, splice};
use crate::model::catalog::OpId;
use crate::model::goals::{Criterion, Objective, TargetId};
use crate::model::test_case::{TestCase, Value, has_large_number};

/// An episode, which is one turn of one method, is charged this part of its cost if it meets a goal.
const REWARD: f64 = 0.1;
/// What an episode is charged if it finds nothing to do.
const IDLE_COST: u64 = 4000;

/// The share of the remaining batches that also look for new def-use pairs and paths.
const FOLLOWED_SHARE: f64 = 0.1;
/// The share of turns that branches get while other goals are open too, since those lie beyond them.
const BRANCH_SHARE: f64 = 0.7;
/// Each episode pursues the objective that has had the least work among this many drawn ones.
const TOURNAMENT: usize = 3;

/// How many test cases have their operands fed back in one episode. Each gives up to a few hundred variants.
const OPERAND_CASES: usize = 6;
/// If no test case is waiting to have its operands fed back, this many near the objective are taken.
const NEARBY_CASES: usize = 3;

struct Account {
    method: Method,
    /// The method's share of the work while no method is meeting goals.
    share: f64,
    charged: f64,
}

/// Mutants and splices are slow to pay. They start with a charge, and so wait until the easy goals are gone.
const ACCOUNTS: [Account; 7] = [
    Account::new(Method::Fresh, 15.0, 0.0),
    Account::new(Method::Operands, 20.0, 0.0),
    Account::new(Method::Breed, 30.0, 0.0),
    Account::new(Method::Directed, 35.0, 0.0),
    Account::new(Method::Climb, 10.0, 0.0),
    Account::new(Method::Mutants, 15.0, 2000.0),
    Account::new(Method::Splice, 8.0, 2000.0),
];

impl Account {
    const fn new(method: Method, share: f64, charged: f64) -> Self {
        Self {
            method,
            share,
            charged,
        }
    }
}

/// What one searcher has done for each goal.
#[derive(Default)]
struct Effort {
    /// The work that has gone into the goals at each coverage target.
    work: BTreeMap<TargetId, u64>,
    /// The operations that have been tried again with a higher step limit.
    retried: BTreeSet<OpId>,
    /// The coverage targets that have had their first climb.
    climbed: BTreeSet<TargetId>,
}

pub async fn run(searcher: &mut Searcher<'_, '_>) -> SearchResult<()> {
    let state = searcher.state;
    let mut accounts = Vec::from(ACCOUNTS);
    accounts.retain(|account| Some(account.method) != state.settings.without);
    let mut effort = Effort::default();
    loop {
        let account = accounts
            .iter_mut()
            .min_by(|a, b| a.charged.total_cmp(&b.charged))
            .expect("only one method is left out");
        let objective = effort.least_worked(searcher);
        let objective = objective.as_ref();
        let method = effort.method_for(account.method, objective, searcher);
        searcher.follows_calls = should_follow_calls(searcher, method, objective);

        let spent = searcher.spent;
        let successes = searcher.successes;
        episode(searcher, method, objective).await?;
        let cost = (searcher.spent - spent).max(IDLE_COST);
        let rate = if searcher.successes > successes {
            REWARD
        } else {
            1.0
        };
        account.charged += cost as f64 / account.share * rate;
        if let Some(objective) = objective
            && !matches!(
                method,
                Method::Fresh | Method::Breed | Method::Mutants | Method::Splice
            )
        {
            *effort.work.entry(key(objective)).or_default() += cost;
        }

        let to_isolate = dequeue(&mut state.archive.borrow_mut().to_isolate, usize::MAX);
        if !to_isolate.is_empty() {
            let with_isolation = searcher.build(None, |builder| {
                to_isolate
                    .iter()
                    .flat_map(|it| environment::with_isolation(builder, it))
                    .collect()
            });
            searcher.explore(with_isolation).await?;
        }
        let slow = effort.slow_cases(&state.archive.borrow());
        if !slow.is_empty() {
            searcher.run(&slow, Detail::Novel, HANG_STEP_LIMIT).await?;
        }
    }
}

/// The coverage target that work on `objective` is booked to. All paths of one body share one.
fn key(objective: &Objective) -> TargetId {
    match objective {
        Objective::CoverageTarget(target) => *target,
        Objective::GraphPath(path) => path[0],
    }
}

/// Whether `objective` is a def-use pair or a path, which a worker sees only if it follows calls.
fn is_pair_or_path(searcher: &Searcher<'_, '_>, objective: &Objective) -> bool {
    match objective {
        Objective::CoverageTarget(target) => searcher.state.problem.goals.pair(*target).is_some(),
        Objective::GraphPath(_) => true,
    }
}

fn should_follow_calls(
    searcher: &mut Searcher<'_, '_>,
    method: Method,
    objective: Option<&Objective>,
) -> bool {
    let goals = &searcher.state.problem.goals;
    if goals.has(Criterion::AllPaths) || goals.has(Criterion::Mcdc) {
        return true;
    }
    if method == Method::Directed && objective.is_none_or(|it| is_pair_or_path(searcher, it)) {
        return true;
    }
    searcher.random.random_bool(FOLLOWED_SHARE)
}

impl Effort {
    /// Of a few open goals, the one that has had the least work.
    fn least_worked(&self, searcher: &mut Searcher<'_, '_>) -> Option<Objective> {
        let frontier = searcher.state.frontier();
        let (branches, others) = frontier.objectives.split_at(frontier.branches);
        let takes_branch = others.is_empty()
            || (!branches.is_empty() && searcher.random.random_bool(BRANCH_SHARE));
        let objectives = if takes_branch { branches } else { others };
        (0..TOURNAMENT)
            .filter_map(|_| objectives.choose(&mut searcher.random))
            .min_by_key(|objective| self.work.get(&key(objective)))
            .cloned()
    }

    /// The method that runs on the turn of `scheduled`.
    fn method_for(
        &mut self,
        scheduled: Method,
        objective: Option<&Objective>,
        searcher: &Searcher<'_, '_>,
    ) -> Method {
        let may_try_mutants = searcher.state.settings.without != Some(Method::Mutants);
        match (scheduled, objective) {
            (Method::Directed | Method::Climb, None) if may_try_mutants => Method::Mutants,
            (Method::Directed, Some(objective)) if self.claim_first_climb(searcher, objective) => {
                Method::Solve
            }
            _ => scheduled,
        }
    }

    /// On one call with plain numbers a climb is short and often enough, so each branch gets one ahead of its turn.
    fn claim_first_climb(&mut self, searcher: &Searcher<'_, '_>, objective: &Objective) -> bool {
        if is_pair_or_path(searcher, objective) {
            return false;
        }
        let target = key(objective);
        match &searcher.state.archive.borrow().nearest[target] {
            Some((_, closest)) => is_one_call_on_numbers(closest) && self.climbed.insert(target),
            None => false,
        }
    }

    /// Test cases to retry with a higher step limit: one for each operation that hit the limit on a small input.
    fn slow_cases(&mut self, archive: &Archive<'_>) -> Vec<TestCase> {
        let mut cases = Vec::new();
        for ((op, _), fault) in &archive.stops {
            if fault.ending == Ending::HitStepLimit
                && !self.retried.contains(op)
                && !has_large_number(&fault.entry.case)
            {
                self.retried.insert(*op);
                cases.push(TestCase::clone(&fault.entry.case));
            }
        }
        cases
    }
}

fn is_one_call_on_numbers(case: &TestCase) -> bool {
    matches!(&case.statements[..], [only] if only.args.iter().all(Value::is_number))
}

async fn episode(
    searcher: &mut Searcher<'_, '_>,
    method: Method,
    objective: Option<&Objective>,
) -> SearchResult<()> {
    let size = searcher.state.batch_size();
    let mut cases = match (method, objective) {
        (Method::Climb, Some(objective)) => return climb::climb(searcher, objective).await,
        (Method::Solve, Some(objective)) => return climb::solve(searcher, objective).await,
        (Method::Mutants, _) => return mutants::try_to_kill(searcher).await,
        (Method::Splice, _) => return splice::try_to_succeed(searcher).await,
        (Method::Operands, _) => return feed_back_operands(searcher, objective).await,
        (Method::Directed, Some(objective)) => searcher.offspring(objective, size),
        (Method::Fresh, _) => searcher.generate(size),
        (Method::Breed | Method::FaultSearch, _) | (_, None) => searcher.breed(size),
    };
    if cases.is_empty() {
        cases = searcher.generate(size);
    }
    environment::thin_out(&mut cases);
    searcher.explore(cases).await
}

async fn feed_back_operands(
    searcher: &mut Searcher<'_, '_>,
    objective: Option<&Objective>,
) -> SearchResult<()> {
    let state = searcher.state;
    let count = OPERAND_CASES.min(state.batch_size() / operands::BATCHES_PER_CASE);
    let mut cases = dequeue(&mut state.archive.borrow_mut().operand_queue, count);
    if cases.is_empty()
        && let Some(objective) = objective
    {
        cases = searcher.population(objective, NEARBY_CASES);
    }
    operands::feed_back(searcher, &cases).await
}
