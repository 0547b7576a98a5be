//! Looks for programs whose results tell a mutant from the code.

use evotest_runtime::protocol::Detail;
use rand::seq::IndexedRandom;

use super::archive::dequeue;
use super::searcher::{Searcher, Step};
use crate::executor::FUEL;
use crate::goals::fitness::Objective;
use crate::goals::{BodyId, PointId};
use crate::program::Program;

/// How many of the archive's new programs are tried against every live mutant in one batch.
const PROGRAMS_AT_ONCE: usize = 8;

/// How many mutants of one body are pursued together. Each costs another run of each program.
const MUTANTS_AT_ONCE: usize = 6;

/// How many new programs of a round call the mutants' function itself.
const DIRECT_CALLS: usize = 4;

/// One round. It does nothing if no mutant is within reach.
pub async fn try_to_kill(searcher: &mut Searcher<'_, '_>) -> Step<()> {
    let state = searcher.state;
    let goals = &state.problem.goals;
    let untried = dequeue(
        &mut state.archive.borrow_mut().mutant_queue,
        PROGRAMS_AT_ONCE,
    );
    let mut live = state.frontier().mutants.clone();
    let Some(&target) = live.choose(&mut searcher.random) else {
        return Ok(());
    };
    if !untried.is_empty() {
        return run(searcher, &untried, Detail::Trace, &live).await;
    }
    let mut programs = searcher.offspring(&Objective::Point(target), state.batch_size() / 2);
    let body = goals.point(target).body;
    programs.extend(direct_calls(searcher, body));
    super::world::thin_out(&mut programs);
    live.retain(|&mutant| mutant >= target && goals.point(mutant).body == body);
    live.truncate(MUTANTS_AT_ONCE);
    run(searcher, &programs, Detail::Novel, &live).await
}

/// The programs that reach a body may all go through a caller that hides its result.
fn direct_calls(searcher: &mut Searcher<'_, '_>, body: BodyId) -> Vec<Program> {
    let state = searcher.state;
    let mut ops = state.targets.clone();
    ops.retain(|&op| state.problem.callee(op) == Some(body));
    searcher.build(Some(body), |builder| {
        let call = |_| {
            let op = *ops.choose(builder.supply.random)?;
            builder.program(op)
        };
        (0..DIRECT_CALLS).filter_map(call).collect()
    })
}

/// Adds calls that observe each program's objects, through which a change of state can show.
async fn run(
    searcher: &mut Searcher<'_, '_>,
    programs: &[Program],
    detail: Detail,
    mutants: &[PointId],
) -> Step<()> {
    let observed: Vec<Program> = searcher.build(None, |builder| {
        programs
            .iter()
            .map(|program| builder.watched(program))
            .collect()
    });
    searcher
        .run_against(&observed, detail, FUEL, mutants)
        .await?;
    Ok(())
}
