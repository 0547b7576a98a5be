//! Local search on numbers: measures the slope along each gene, and jumps to where the distance should vanish.

use evotest_runtime::record::K;
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::genome::{Genome, Position};
use super::operands;
use super::problem::Problem;
use super::searcher::{SearchResult, Searcher};
use crate::model::catalog::Shape;
use crate::model::goals::{Cost, Objective};
use crate::model::test_case::{TestCase, Value};

/// A climb that has not met its goal after this many rounds is better started from elsewhere.
const ROUNDS: usize = 12;
/// The most pairs of genes that are moved together in one round, since pairs grow with the square.
const PAIR_LIMIT: usize = 6;
/// The most constants of a body that are tried for one argument.
const CONSTANT_LIMIT: usize = 16;
/// How many of the best directions are followed in one round.
const DIRECTIONS: usize = 3;

/// How often a climb starts from a parent's offspring. Where every step breaks an earlier equality,
/// only such a start comes to another of its solutions.
const OFFSPRING_SHARE: f64 = 0.5;

/// A float's short step, as a part of its size: enough to show through rounding.
const FLOAT_STEP: f64 = 1e-6;
/// A long step is this constant plus the value's size divided by it.
const LONG_STEP: f64 = 16.0;
/// The multiples of a step that are tried where there is no slope to go by.
const BLIND_FACTORS: [f64; 4] = [2.0, 4.0, 16.0, 256.0];

/// A position in the genome, with the cost of its run.
struct Sample {
    position: Position,
    cost: Cost,
}

/// Attacks a goal from its closest test case: tries the body's constants as arguments, feeds operands back, and climbs.
pub async fn solve(searcher: &mut Searcher<'_, '_>, objective: &Objective) -> SearchResult<()> {
    let state = searcher.state;
    let Problem { catalog, goals, .. } = state.problem;
    let nearest = state.archive.borrow().nearest[goals.anchor(objective)].clone();
    let Some((_, case)) = nearest else {
        return Ok(());
    };
    let constants = &state.constants[goals.body_of(objective)].integers;
    let mut guesses = Vec::new();
    for (node, (ty, _)) in case.nodes(catalog).into_iter().enumerate() {
        let Shape::Int { min, max, .. } = catalog[ty].shape else {
            continue;
        };
        for &n in constants.sample(&mut searcher.random, CONSTANT_LIMIT) {
            if (min..=max).contains(&n) {
                guesses.push(case.with_node(catalog, node, Value::Int(n)));
            }
        }
    }
    searcher.explore(guesses).await?;
    if !state.has_met(objective) {
        operands::feed_back(searcher, std::slice::from_ref(&*case)).await?;
    }
    if !state.has_met(objective) {
        climb(searcher, objective).await?;
    }
    Ok(())
}

fn start(searcher: &mut Searcher<'_, '_>, objective: &Objective) -> Option<TestCase> {
    if searcher.random.random_bool(OFFSPRING_SHARE)
        && let Some(child) = searcher.offspring(objective, 1).pop()
    {
        return Some(child);
    }
    searcher.parent(objective).as_deref().cloned()
}

pub async fn climb(searcher: &mut Searcher<'_, '_>, objective: &Objective) -> SearchResult<()> {
    let state = searcher.state;
    let Some(mut case) = start(searcher, objective) else {
        return Ok(());
    };
    for _ in 0..ROUNDS {
        let genome = Genome::of(&state.problem.catalog, &case, &mut searcher.random);
        let mut positions = vec![genome.origin()];
        positions.extend(steps(&genome));
        let mut samples = sample(searcher, objective, &genome, positions).await?;
        if state.has_met(objective) {
            break;
        }
        let here = samples[0].cost;
        if samples.iter().all(|sample| sample.cost >= here) {
            let positions = pair_steps(&genome, here, &samples);
            samples.extend(sample(searcher, objective, &genome, positions).await?);
        }
        samples.retain(|sample| sample.cost < here);
        samples.sort_by(|a, b| a.cost.order(b.cost));
        let best_steps = samples.iter().take(DIRECTIONS);
        let positions = best_steps.flat_map(|step| jumps(here, step)).collect();
        samples.extend(sample(searcher, objective, &genome, positions).await?);
        match samples.iter().min_by(|a, b| a.cost.order(b.cost)) {
            Some(best) if !state.has_met(objective) => case = genome.at(&best.position),
            _ => break,
        }
    }
    Ok(())
}

async fn sample(
    searcher: &mut Searcher<'_, '_>,
    objective: &Objective,
    genome: &Genome<'_>,
    positions: Vec<Position>,
) -> SearchResult<Vec<Sample>> {
    if positions.is_empty() {
        return Ok(Vec::new());
    }
    let goals = &searcher.state.problem.goals;
    let cases = genome.at_each(&positions);
    let cost = |trace: &_| goals.cost(objective, trace);
    let costs = searcher.evaluate(&cases, Cost::WORST, cost).await?;
    let samples = positions.into_iter().zip(costs);
    Ok(samples
        .map(|(position, cost)| Sample { position, cost })
        .collect())
}

/// A short step each way along each gene, and a long one, which crosses the plateaus that division makes.
fn steps(genome: &Genome<'_>) -> Vec<Position> {
    let mut positions = Vec::new();
    for (axis, gene) in genome.genes.iter().enumerate() {
        let size = gene.value.abs();
        let short = if gene.is_float() {
            (size * FLOAT_STEP).max(FLOAT_STEP)
        } else {
            1.0
        };
        let long = (size / LONG_STEP).round() + LONG_STEP;
        for step in [short, -short, long, -long] {
            if gene.allows(step) {
                let mut position = genome.origin();
                position[axis] = step;
                positions.push(position);
            }
        }
    }
    positions
}

/// A gene along which a step of one breaks an earlier condition.
#[derive(Clone, Copy)]
struct Constraint {
    axis: usize,
    /// The approach level of the condition that the step broke.
    level: u32,
    /// The branch distance by which the step missed that condition.
    slope: f64,
}

/// Where a step along either of two genes breaks an earlier condition, steps along both that keep it.
fn pair_steps(genome: &Genome<'_>, here: Cost, samples: &[Sample]) -> Vec<Position> {
    let mut constraints = Vec::new();
    for Sample { position, cost } in samples {
        if cost.level > here.level
            && cost.distance.is_finite()
            && let Some(axis) = position.iter().position(|offset| offset.abs() == 1.0)
        {
            constraints.push(Constraint {
                axis,
                level: cost.level,
                slope: (cost.distance - K).round().max(1.0),
            });
        }
    }
    constraints.dedup_by_key(|constraint| constraint.axis);
    let pairs = constraints
        .iter()
        .enumerate()
        .flat_map(|(index, a)| constraints[..index].iter().map(move |b| (a, b)))
        .filter(|(a, b)| a.level == b.level);
    let mut positions = Vec::new();
    for (a, b) in pairs.take(PAIR_LIMIT) {
        let unit = a.slope.min(b.slope);
        for (sign_a, sign_b) in [(1.0, 1.0), (-1.0, -1.0), (1.0, -1.0), (-1.0, 1.0)] {
            let mut position = genome.origin();
            position[a.axis] = sign_a * b.slope / unit;
            position[b.axis] = sign_b * a.slope / unit;
            positions.push(position);
        }
    }
    positions
}

/// Multiples of a step that helped: about the secant's root if there is one, else ever longer.
fn jumps(here: Cost, step: &Sample) -> Vec<Position> {
    let root = (here.distance - K) / (here.distance - step.cost.distance);
    let mut factors = BLIND_FACTORS.to_vec();
    if here.level == step.cost.level && root.is_finite() {
        // Whole numbers beside the root, and then guesses for a distance that is not linear.
        let whole = root.round();
        factors = vec![root, whole, whole + 1.0, whole - 1.0];
        factors.extend([root / 2.0, root * 1.01, root * 2.0, root.sqrt()]);
    }
    let scaled = |factor: f64| step.position.iter().map(|offset| offset * factor).collect();
    factors.into_iter().map(scaled).collect()
}
