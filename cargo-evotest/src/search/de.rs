//! Differential evolution with a self-adaptive fitness, after Huang, Liu, Zhuo and Hao.

use evotest_runtime::protocol::Detail;
use rand::RngExt;

use super::STALL_LIMIT;
use super::lab::{Lane, Step};
use crate::executor::FUEL;
use crate::goals::PointId;
use crate::goals::aim::{Aim, Trace};
use crate::program::Program;

const CROSSOVER_RATE: f64 = 0.9;
const EPSILON: f64 = 1e-6;

/// Rewards nearness to every edge that is not covered, so it changes as they are found.
/// A pair or a path has no edge of its own, so nearness to `aim` counts too.
fn fitness(lane: &Lane<'_, '_>, aim: &Aim, trace: Option<&Trace>) -> f64 {
    let (goals, archive) = (&lane.lab.problem.goals, lane.lab.archive.borrow());
    let Some(trace) = trace.filter(|trace| trace.report().ending.is_clean()) else {
        return f64::MIN;
    };
    match aim {
        Aim::Point(point) if goals.pair(*point).is_none() => {
            let open = trace
                .report()
                .near
                .iter()
                .filter(|(point, _)| !archive.is_reached(PointId(*point)));
            let sum: f64 = open.map(|(_, distance)| 1.0 / (distance + EPSILON)).sum();
            // Runs that come near no open edge would all tie, and drift. They rank last, by their nearness to `aim`.
            if sum > 0.0 {
                sum
            } else {
                goals.dominance(aim, trace) - 1.0
            }
        }
        _ => goals.dominance(aim, trace),
    }
}

pub async fn pursue(lane: &mut Lane<'_, '_>, aim: &Aim, mut generations: usize) -> Step<()> {
    let all = generations;
    while generations > 0 && !lane.has_met(aim) {
        let Some((genome, mut trials)) = lane.swarm(aim, generations < all).await? else {
            break;
        };
        let mut population: Vec<(Vec<f64>, Option<Trace>)> = trials
            .iter()
            .map(|position| (position.clone(), None))
            .collect();
        let (mut best, mut stalled) = (f64::MIN, 0);
        while generations > 0 && stalled < STALL_LIMIT && !lane.has_met(aim) {
            (generations, stalled) = (generations - 1, stalled + 1);
            let programs: Vec<Program> =
                trials.iter().map(|position| genome.at(position)).collect();
            for (index, trace) in lane.run(&programs, Detail::Trace, FUEL).await? {
                let score = fitness(lane, aim, Some(&trace));
                if score >= fitness(lane, aim, population[index].1.as_ref()) {
                    population[index] = (trials[index].clone(), Some(trace));
                }
                if score > best {
                    (best, stalled) = (score, 0);
                }
            }
            for (trial, (own, _)) in trials.iter_mut().zip(&population) {
                let [j, k] =
                    [(); 2].map(|()| &population[lane.random.random_range(0..population.len())].0);
                let (scale, forced) = (
                    lane.random.random::<f64>(),
                    lane.random.random_range(0..own.len()),
                );
                for (axis, gene) in genome.genes.iter().enumerate() {
                    let is_crossed = axis == forced || lane.random.random_bool(CROSSOVER_RATE);
                    let step = if is_crossed {
                        scale * (j[axis] - k[axis])
                    } else {
                        0.0
                    };
                    trial[axis] = (own[axis] + step).clamp(gene.bounds.0, gene.bounds.1);
                }
            }
        }
    }
    Ok(())
}
