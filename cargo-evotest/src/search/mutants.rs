//! Looks for programs whose results tell a mutant from the code.

use evotest_runtime::protocol::Detail;
use rand::seq::IndexedRandom;

use super::archive::dequeue;
use super::searcher::{Searcher, Step};
use crate::executor::FUEL;
use crate::goals::PointId;
use crate::goals::fitness::Objective;
use crate::program::Program;

/// How many of the archive's new programs are tried against every live mutant in one batch.
const PROGRAMS_AT_ONCE: usize = 8;

/// How many mutants of one body are pursued together. Each costs another run of each program.
const MUTANTS_AT_ONCE: usize = 6;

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
    super::world::thin_out(&mut programs);
    let body = goals.point(target).body;
    live.retain(|&mutant| mutant >= target && goals.point(mutant).body == body);
    live.truncate(MUTANTS_AT_ONCE);
    run(searcher, &programs, Detail::Novel, &live).await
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
