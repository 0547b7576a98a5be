//! Looks for programs whose results tell a mutant from the code.

use evotest_runtime::protocol::Detail;
use rand::seq::IndexedRandom;

use super::lab::{Lane, Step};
use crate::executor::FUEL;
use crate::goals::PointId;
use crate::goals::aim::Aim;
use crate::program::Program;

/// How many new programs are tried against every mutant at once.
const SWEPT_AT_ONCE: usize = 8;

/// How many mutants of one body are hunted together.
const PACK_LIMIT: usize = 6;

/// One round. It does nothing if no mutant is within reach.
pub async fn hunt(lane: &mut Lane<'_, '_>) -> Step<()> {
    let (lab, goals) = (lane.lab, &lane.lab.problem.goals);
    let unswept: Vec<Program> = std::iter::from_fn(|| lab.archive.borrow_mut().unswept.pop_front())
        .take(SWEPT_AT_ONCE)
        .map(|it| Program::clone(&it))
        .collect();
    let living = lab.frontier().mutants.clone();
    let (programs, mutants, detail) = match living.choose(&mut lane.random) {
        None => return Ok(()),
        Some(_) if !unswept.is_empty() => (unswept, living, Detail::Trace),
        Some(&prey) => {
            let is_beside = |other: &PointId| {
                *other >= prey && goals.point(*other).body == goals.point(prey).body
            };
            let programs = lane.around(&Aim::Point(prey), lane.batch_size() / 2);
            (
                programs,
                living
                    .iter()
                    .copied()
                    .filter(is_beside)
                    .take(PACK_LIMIT)
                    .collect(),
                Detail::Novel,
            )
        }
    };
    let watched: Vec<Program> = lane.build(None, |builder| {
        programs
            .iter()
            .map(|program| builder.watched(program))
            .collect()
    });
    lane.run_against(&watched, detail, FUEL, mutants)
        .await
        .map(drop)
}
