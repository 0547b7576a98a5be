//! The last part of a search, which is after faults and not after coverage.
//!
//! Its quarry is each law, each operation that may panic, each panic that so far has only an unlikely cause, and each
//! parser of numbers.

use std::collections::BTreeMap;

use evotest_runtime::protocol::Detail;
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::searcher::{Searcher, Step};
use super::{climb, laws, limits, world};
use crate::catalog::OpId;
use crate::executor::{BATCHES_IN_FLIGHT, FUEL};
use crate::goals::fitness::Objective;
use crate::goals::{PointId, PointKind};
use crate::program::{Program, Provenance};

/// How many episodes each quarry gets at most, from all searchers together.
const EPISODES_PER_LAW: usize = 100;
const EPISODES_PER_HAZARD: usize = 40;
const EPISODES_PER_EDGE: usize = 12;
const EPISODES_PER_PARSER: usize = 1200;

/// A small budget makes small episodes, so that each quarry has several.
const SMALLEST_EPISODE: u64 = 8;
const LARGEST_EPISODE: u64 = 200;
const LEAST_TURNS: u64 = 6;

/// The first look at the hazards takes at most this part of the budget.
const SURVEY_DIVISOR: u64 = 16;

/// An episode is for the least tried of this many drawn hazards.
const TOURNAMENT: usize = 3;
const CLIMB_SHARE: f64 = 0.15;

pub async fn run(searcher: &mut Searcher<'_, '_>, number: usize) -> Step<()> {
    let state = searcher.state;
    let problem = state.problem;
    searcher.follows_calls = false;
    let known: Vec<Program> = {
        let archive = state.archive.borrow();
        let own = archive
            .entries
            .iter()
            .skip(number)
            .step_by(BATCHES_IN_FLIGHT);
        let limit = usize::try_from(state.allowance() / SURVEY_DIVISOR).unwrap_or(usize::MAX);
        own.take(limit)
            .map(|it| Program::clone(&it.program))
            .collect()
    };
    searcher.explore(known).await?;

    let laws: Vec<OpId> = problem.catalog.laws().map(|(op, _)| op).collect();
    let mut tries: BTreeMap<PointId, usize> = BTreeMap::new();
    let (hazards, edges) = (hazards(searcher).len(), edges(searcher).len());
    let parsers = limits::Model::all(state);
    let turns = LEAST_TURNS * (laws.len() + hazards.min(1) + edges.min(1)).max(1) as u64;
    let size = (state.allowance() / turns).clamp(SMALLEST_EPISODE, LARGEST_EPISODE) as usize;
    let rounds = [
        laws.len() * EPISODES_PER_LAW,
        hazards * EPISODES_PER_HAZARD,
        edges * EPISODES_PER_EDGE,
        parsers.len() * EPISODES_PER_PARSER,
    ];
    for round in (number..rounds.into_iter().max().unwrap_or(0)).step_by(BATCHES_IN_FLIGHT) {
        if round < rounds[0] {
            laws::try_to_break(searcher, laws[round % laws.len()], size).await?;
        }
        if round < rounds[1] {
            approach_hazard(searcher, &mut tries, size).await?;
        }
        if round < rounds[2] {
            find_likelier_cause(searcher, size).await?;
        }
        if round < rounds[3] {
            limits::try_to_carry(searcher, &parsers[round % parsers.len()], size).await?;
        }
    }
    Ok(())
}

/// Those that some run has passed.
fn hazards(searcher: &Searcher<'_, '_>) -> Vec<PointId> {
    let goals = &searcher.state.problem.goals;
    let archive = searcher.state.archive.borrow();
    let is_open = |&id: &PointId| {
        let point = goals.point(id);
        point.kind == PointKind::Hazard
            && goals.bodies[point.body].is_wanted
            && archive.nearest[id].is_some()
    };
    goals.point_ids().filter(is_open).collect()
}

/// For each place that has panicked only for unlikely causes, the likeliest of those.
fn edges(searcher: &Searcher<'_, '_>) -> Vec<(Provenance, usize)> {
    let archive = searcher.state.archive.borrow();
    let causes = archive.likeliest_panics.values().copied();
    causes
        .filter(|(it, _)| *it != Provenance::Ordinary)
        .collect()
}

/// An episode that comes no nearer counts as a try.
async fn approach_hazard(
    searcher: &mut Searcher<'_, '_>,
    tries: &mut BTreeMap<PointId, usize>,
    size: usize,
) -> Step<()> {
    let state = searcher.state;
    let open = hazards(searcher);
    let drawn = open.sample(&mut searcher.random, TOURNAMENT);
    let Some(&point) = drawn.min_by_key(|it| tries.get(it).copied()) else {
        return Ok(());
    };
    let distance = || {
        state.archive.borrow().nearest[point]
            .as_ref()
            .map(|(distance, _)| *distance)
    };
    let before = distance();
    let objective = Objective::Point(point);
    if searcher.random.random_bool(CLIMB_SHARE) {
        climb::climb(searcher, &objective).await?;
    } else {
        let mut programs = searcher.offspring(&objective, size);
        world::thin_out(&mut programs);
        searcher.explore(programs).await?;
    }
    if distance() == before {
        *tries.entry(point).or_default() += 1;
    }
    Ok(())
}

async fn find_likelier_cause(searcher: &mut Searcher<'_, '_>, size: usize) -> Step<()> {
    let state = searcher.state;
    let Some(&(provenance, index)) = edges(searcher).choose(&mut searcher.random) else {
        return Ok(());
    };
    let parent = state.archive.borrow().panics[index].entry.program.clone();
    let mut programs: Vec<Program> = searcher.build(None, |builder| {
        let descendant = |_| {
            let mut program = builder.mutate(&parent, &state.targets)?;
            for _ in 0..builder.supply.few() {
                program = builder.mutate(&program, &state.targets)?;
            }
            Some(program)
        };
        (0..size).filter_map(descendant).collect()
    });
    programs.retain(|it| it.provenance(&state.problem.catalog) < provenance);
    world::thin_out(&mut programs);
    searcher.run(&programs, Detail::Trace, FUEL).await.map(drop)
}
