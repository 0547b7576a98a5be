//! Rebuilds the objects of a shrunk test case as the crate's users would build them.
//!
//! The shrinker finds the least test case, and this the one that reads best, by [`score`]. The score
//! does not depend on the test, so the tests of one function come to have one shape and fold into a
//! table.

mod arguments;
mod calls;
mod constructors;
mod edit;
mod objects;
mod score;
#[cfg(test)]
mod tests;

use anyhow::Result;

use super::candidates::Job;
use super::runner::Runner;
use super::shrink::{Shrinker, fewer_statements};
use super::test::subject_of;
use crate::model::catalog::SHUNNED;
use crate::model::goals::TargetId;
use crate::model::test_case::TestCase;
pub use calls::without_option;
use score::score;

/// The most changes that are made to one test case. It has few objects, and each takes one or two.
const ROUND_LIMIT: usize = 10;

/// The most candidates that are run for one test case.
const CANDIDATE_LIMIT: usize = 240;

/// The most candidates for one change, so that an object that cannot be rebuilt leaves some for the others.
const CANDIDATES_PER_ROUND: usize = 72;

/// `goals` are those that the job asks about. The test case stays a test of the same function.
pub fn rebuild(
    runner: &Runner<'_>,
    case: TestCase,
    goals: &[TargetId],
    job: Job<'_>,
) -> Result<TestCase> {
    let mut tried = Vec::new();
    let mut untried = candidates(runner, &case, goals, &tried)?;
    if untried.is_empty() {
        return Ok(case);
    }
    let Some(mut shrinker) = Shrinker::start(runner, &case, job)? else {
        return Ok(case);
    };
    for _ in 0..ROUND_LIMIT {
        untried.truncate(CANDIDATES_PER_ROUND.min(CANDIDATE_LIMIT - tried.len()));
        if untried.is_empty() {
            break;
        }
        if shrinker.adopt_first(untried.iter().cloned())? {
            let adopted = untried.iter().position(|it| it == shrinker.case());
            untried.truncate(adopted.unwrap_or(0));
        }
        tried.append(&mut untried);
        untried = candidates(runner, shrinker.case(), goals, &tried)?;
    }
    Ok(shrinker.case().clone())
}

/// The test cases that differ by one change and read better, the best first.
fn candidates(
    runner: &Runner<'_>,
    case: &TestCase,
    goals: &[TargetId],
    tried: &[TestCase],
) -> Result<Vec<TestCase>> {
    let problem = runner.problem;
    let catalog = &problem.catalog;
    let subject = subject_of(problem, case, goals);
    let mut all = objects::rebuilt(runner, case, subject)?;
    all.extend(objects::with_twins(catalog, case));
    all.extend(objects::with_roomy_buffers(catalog, case));
    all.extend(calls::replaced(catalog, case, subject));
    all.extend(calls::with_builder_steps(catalog, case));
    all.extend(objects::with_lent_literals(catalog, case));
    all.extend(calls::unchained(catalog, case));
    all.extend(calls::with_first_instances(catalog, case));
    all.extend(calls::with_plain_sinks(catalog, case));
    all.extend(fewer_statements(catalog, case));

    let tested = &catalog[case.statements[subject].op];
    let keeps_subject = |candidate: &TestCase| {
        let statement = candidate
            .statements
            .get(subject_of(problem, candidate, goals));
        statement.is_some_and(|it| catalog[it.op].function == tested.function)
    };
    let to_beat = score(catalog, case);
    all.retain(|candidate| {
        score(catalog, candidate) < to_beat
            && (tested.setup_cost >= SHUNNED || keeps_subject(candidate))
            && !tried.contains(candidate)
    });
    all.sort_by_cached_key(|candidate| score(catalog, candidate));
    all.dedup();
    Ok(all)
}
