//! Local search on numbers: feels the slope along each gene, and jumps to where the distance should vanish.

use evotest_runtime::record::K;
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::genome::Genome;
use super::lab::{Lane, Step};
use super::study::study;
use crate::catalog::Shape;
use crate::goals::aim::{Aim, Cost};
use crate::program::{Program, Value};

const ROUNDS: usize = 12;
const PAIR_LIMIT: usize = 6;
const CONSTANT_LIMIT: usize = 16;

/// How many of the best directions are followed in one round.
const FOLLOWED: usize = 3;

/// Offsets of a genome.
type Move = Vec<f64>;

/// On the program that is closest to a point: tries the body's constants as arguments, studies it, and climbs.
pub async fn solve(lane: &mut Lane<'_, '_>, aim: &Aim) -> Step<()> {
    let (problem, body) = (lane.lab.problem, lane.body_of(aim));
    let nearest = lane.lab.archive.borrow().nearest[problem.goals.anchor(aim)].clone();
    let Some((_, program)) = nearest else {
        return Ok(());
    };
    let constants = lane.build(Some(body), |builder| builder.supply.near.integers.clone());
    let mut guesses: Vec<Program> = Vec::new();
    for (node, (ty, _)) in program.nodes(&problem.catalog).into_iter().enumerate() {
        let Shape::Int { min, max, .. } = problem.catalog[ty].shape else {
            continue;
        };
        let fitting = constants
            .sample(&mut lane.random, CONSTANT_LIMIT)
            .filter(|n| (min..=max).contains(n));
        guesses.extend(fitting.map(|&n| program.with_node(&problem.catalog, node, Value::Int(n))));
    }
    lane.explore(guesses).await?;
    if !lane.has_met(aim) {
        study(lane, vec![Program::clone(&program)]).await?;
    }
    if lane.has_met(aim) {
        Ok(())
    } else {
        climb(lane, aim).await
    }
}

pub async fn climb(lane: &mut Lane<'_, '_>, aim: &Aim) -> Step<()> {
    let problem = lane.lab.problem;
    // Where every step breaks an earlier equality, only a start from elsewhere comes to another of its solutions.
    let elsewhere = if lane.random.random_bool(0.5) {
        lane.around(aim, 1).pop()
    } else {
        None
    };
    let Some(mut program) = elsewhere.or_else(|| lane.seed(aim).as_deref().cloned()) else {
        return Ok(());
    };
    for _ in 0..ROUNDS {
        let genome = Genome::of(&problem.catalog, &program, &mut lane.random);
        let mut moves = vec![vec![0.0; genome.genes.len()]];
        moves.extend(steps(&genome));
        let mut felt = feel(lane, aim, &genome, moves).await?;
        let start = felt[0].1;
        if lane.has_met(aim) {
            break;
        }
        if felt.iter().all(|(_, cost)| *cost >= start) {
            let pairs = pair_steps(&felt);
            felt.extend(feel(lane, aim, &genome, pairs).await?);
        }
        felt.retain(|(_, cost)| *cost < start);
        felt.sort_by(|a, b| a.1.order(b.1));
        let jumps = felt
            .iter()
            .take(FOLLOWED)
            .flat_map(|(step, cost)| jumps(step, start, *cost))
            .collect();
        felt.extend(feel(lane, aim, &genome, jumps).await?);
        match felt
            .iter()
            .min_by(|a, b| a.1.order(b.1))
            .filter(|_| !lane.has_met(aim))
        {
            Some((best, _)) => program = genome.at(best),
            None => break,
        }
    }
    Ok(())
}

async fn feel(
    lane: &mut Lane<'_, '_>,
    aim: &Aim,
    genome: &Genome<'_>,
    moves: Vec<Move>,
) -> Step<Vec<(Move, Cost)>> {
    if moves.is_empty() {
        return Ok(Vec::new());
    }
    let (goals, programs) = (
        &lane.lab.problem.goals,
        moves
            .iter()
            .map(|offsets| genome.at(offsets))
            .collect::<Vec<Program>>(),
    );
    Ok(moves
        .into_iter()
        .zip(
            lane.measure(&programs, Cost::WORST, |trace| goals.cost(aim, trace))
                .await?,
        )
        .collect())
}

/// A short step each way along each gene, and a long one, which crosses the flats that division makes.
fn steps(genome: &Genome<'_>) -> Vec<Move> {
    let mut moves = Vec::new();
    for (axis, gene) in genome.genes.iter().enumerate() {
        let short = if gene.is_float() {
            (gene.value.abs() * 1e-6).max(1e-6)
        } else {
            1.0
        };
        let long = (gene.value.abs() / 16.0).round() + 16.0;
        for step in [short, -short, long, -long]
            .into_iter()
            .filter(|step| (gene.bounds.0..=gene.bounds.1).contains(step))
        {
            moves.push(
                (0..genome.genes.len())
                    .map(|other| if other == axis { step } else { 0.0 })
                    .collect(),
            );
        }
    }
    moves
}

/// Where a step along either of two genes breaks an earlier condition, steps along both that keep it.
fn pair_steps(felt: &[(Move, Cost)]) -> Vec<Move> {
    let start = felt[0].1;
    let breaks = felt
        .iter()
        .filter(|(_, cost)| cost.level > start.level && cost.distance.is_finite());
    let mut broken: Vec<(usize, Cost)> = breaks
        .filter_map(|(step, cost)| Some((step.iter().position(|x| x.abs() == 1.0)?, *cost)))
        .collect();
    broken.dedup_by_key(|(axis, _)| *axis);
    let pairs = broken
        .iter()
        .enumerate()
        .flat_map(|(index, a)| broken[..index].iter().map(move |b| (a, b)));
    let mut moves = Vec::new();
    for (a, b) in pairs
        .filter(|(a, b)| a.1.level == b.1.level)
        .take(PAIR_LIMIT)
    {
        let [slope_a, slope_b] = [a, b].map(|(_, cost)| (cost.distance - K).round().max(1.0));
        for (sign_a, sign_b) in [(1.0, 1.0), (-1.0, -1.0), (1.0, -1.0), (-1.0, 1.0)] {
            let mut step = vec![0.0; felt[0].0.len()];
            (step[a.0], step[b.0]) = (
                sign_a * slope_b / slope_a.min(slope_b),
                sign_b * slope_a / slope_a.min(slope_b),
            );
            moves.push(step);
        }
    }
    moves
}

/// Multiples of a step that helped: about the secant's root if there is one, else ever longer.
fn jumps(step: &Move, before: Cost, after: Cost) -> Vec<Move> {
    let root = (before.distance - K) / (before.distance - after.distance);
    let factors = match before.level == after.level && root.is_finite() {
        true => vec![
            root,
            root.round(),
            root.round() + 1.0,
            root.round() - 1.0,
            root / 2.0,
            root * 1.01,
            root * 2.0,
            root.sqrt(),
        ],
        false => vec![2.0, 4.0, 16.0, 256.0],
    };
    factors
        .into_iter()
        .map(|factor| step.iter().map(|offset| offset * factor).collect())
        .collect()
}
