//! Looks for test cases whose results tell a mutant from the code.

use evotest_runtime::protocol::Detail;
use rand::seq::IndexedRandom;

use super::archive::dequeue;
use super::searcher::{SearchResult, Searcher};
use crate::execute::executor::STEP_LIMIT;
use crate::model::goals::{BodyId, Objective, TargetId};
use crate::model::test_case::TestCase;

/// How many of the archive's new test cases are tried against every live mutant in one batch.
const CASES_AT_ONCE: usize = 8;

/// How many mutants of one body are pursued together. Each costs another run of each test case.
const MUTANTS_AT_ONCE: usize = 6;

/// How many new test cases of a round call the mutants' function itself.
const DIRECT_CALLS: usize = 4;

/// One round of trying to kill mutants. It does nothing if no mutant is within reach.
pub async fn try_to_kill(searcher: &mut Searcher<'_, '_>) -> SearchResult<()> {
    let state = searcher.state;
    let goals = &state.problem.goals;
    let untried = dequeue(&mut state.archive.borrow_mut().mutant_queue, CASES_AT_ONCE);
    let mut live = state.frontier().mutants.clone();
    let Some(&target) = live.choose(&mut searcher.random) else {
        return Ok(());
    };
    if !untried.is_empty() {
        return run(searcher, &untried, Detail::Trace, &live).await;
    }
    let mut cases = searcher.offspring(&Objective::CoverageTarget(target), state.batch_size() / 2);
    let body = goals.target(target).body;
    cases.extend(direct_calls(searcher, body));
    super::environment::thin_out(&mut cases);
    live.retain(|&mutant| mutant >= target && goals.target(mutant).body == body);
    live.truncate(MUTANTS_AT_ONCE);
    run(searcher, &cases, Detail::Novel, &live).await
}

/// New test cases that call `body` directly, since the known ones may all go through a caller that hides its result.
fn direct_calls(searcher: &mut Searcher<'_, '_>, body: BodyId) -> Vec<TestCase> {
    let state = searcher.state;
    let mut ops = state.targets.clone();
    ops.retain(|&op| state.problem.callee(op) == Some(body));
    searcher.build(Some(body), |builder| {
        let call = |_| {
            let op = *ops.choose(builder.supply.random)?;
            builder.case(op)
        };
        (0..DIRECT_CALLS).filter_map(call).collect()
    })
}

/// Adds calls that observe each test case's objects, through which a change of state can show.
async fn run(
    searcher: &mut Searcher<'_, '_>,
    cases: &[TestCase],
    detail: Detail,
    mutants: &[TargetId],
) -> SearchResult<()> {
    let observed: Vec<TestCase> = searcher.build(None, |builder| {
        cases.iter().map(|case| builder.watched(case)).collect()
    });
    searcher
        .run_against(&observed, detail, STEP_LIMIT, mutants)
        .await?;
    Ok(())
}
