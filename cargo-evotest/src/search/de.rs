//! Differential evolution with a self-adaptive fitness, after Huang, Liu, Zhuo and Hao.

use rand::RngExt;

use super::genome::{Genome, Position};
use super::restarts::Pursuit;
use super::searcher::{SearchResult, Searcher};
use super::state::State;
use crate::model::goals::{Objective, TargetId, Trace};
use crate::util::random::Random;

/// The usual rate in differential evolution.
const CROSSOVER_RATE: f64 = 0.9;
/// Keeps the inverse of a distance finite.
const EPSILON: f64 = 1e-6;

/// A member of the population. It keeps its trace, since its fitness changes as edges are covered.
struct Individual {
    position: Position,
    trace: Option<Trace>,
}

/// Rewards nearness to every edge that is not covered yet, so the fitness changes as edges are found.
/// A pair or a path has no edge of its own, so nearness to `objective` counts too.
fn fitness(state: &State<'_, '_>, objective: &Objective, trace: Option<&Trace>) -> f64 {
    let goals = &state.problem.goals;
    let Some(trace) = trace.filter(|trace| trace.report().ending.is_clean()) else {
        return f64::MIN;
    };
    if !matches!(objective, Objective::CoverageTarget(target) if goals.pair(*target).is_none()) {
        return goals.dominance(objective, trace);
    }
    let archive = state.archive.borrow();
    let nearness: f64 = TargetId::near(trace.report())
        .filter(|&(target, _)| !archive.is_reached(target))
        .map(|(_, distance)| 1.0 / (distance + EPSILON))
        .sum();
    if nearness > 0.0 {
        return nearness;
    }
    // Runs that come near no open edge would all tie, and drift. They rank last, by their nearness to `objective`.
    goals.dominance(objective, trace) - 1.0
}

pub async fn pursue(searcher: &mut Searcher<'_, '_>, mut pursuit: Pursuit) -> SearchResult<()> {
    let state = searcher.state;
    let objective = &pursuit.objective.clone();
    while let Some((genome, mut trials)) = pursuit.next_population(searcher).await? {
        let unmeasured = |position| Individual {
            position,
            trace: None,
        };
        let mut population: Vec<Individual> = trials.iter().cloned().map(unmeasured).collect();
        let mut best = f64::MIN;
        while pursuit.next_generation(state) {
            let cases = genome.at_each(&trials);
            for (index, trace) in searcher.trace(&cases).await? {
                let score = fitness(state, objective, Some(&trace));
                if score >= fitness(state, objective, population[index].trace.as_ref()) {
                    population[index] = Individual {
                        position: trials[index].clone(),
                        trace: Some(trace),
                    };
                }
                if score > best {
                    best = score;
                    pursuit.stalled = 0;
                }
            }
            for (slot, own) in trials.iter_mut().zip(&population) {
                *slot = trial(&genome, &own.position, &population, &mut searcher.random);
            }
        }
    }
    Ok(())
}

/// A trial vector: `own`, moved along most genes by a part of the difference between two other members.
fn trial(
    genome: &Genome<'_>,
    own: &Position,
    population: &[Individual],
    random: &mut Random,
) -> Position {
    let first = &population[random.random_range(0..population.len())].position;
    let second = &population[random.random_range(0..population.len())].position;
    let scale: f64 = random.random();
    let forced = random.random_range(0..own.len());
    let mut trial = Vec::with_capacity(own.len());
    for (axis, gene) in genome.genes.iter().enumerate() {
        let mut offset = own[axis];
        if axis == forced || random.random_bool(CROSSOVER_RATE) {
            offset += scale * (first[axis] - second[axis]);
        }
        trial.push(gene.clamp(offset));
    }
    trial
}
