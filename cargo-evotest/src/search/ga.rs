//! An elitist genetic algorithm with roulette selection, over whole programs, for one goal.

use rand::seq::IndexedRandom;

use super::lab::{Lane, Step};
use super::{POPULATION, STALL_LIMIT};
use crate::goals::aim::Aim;
use crate::program::Program;

/// In percent. The mutation rate is for each value of a program.
const CROSSOVER_RATE: usize = 80;
const MUTATION_RATE: usize = 15;
const ELITE: usize = POPULATION / 10;

pub async fn pursue(lane: &mut Lane<'_, '_>, aim: &Aim, generations: usize) -> Step<()> {
    let (lab, body) = (lane.lab, lane.body_of(aim));
    let mut population: Vec<(f64, Program)> = Vec::new();
    let mut children = lane.around(aim, POPULATION - 1);
    children.extend(lane.seed(aim).as_deref().cloned());
    let (mut record, mut stalled) = (0.0, 0);
    for _ in 0..generations {
        let fitness = lane
            .measure(&children, 0.0, |trace| {
                lab.problem.goals.dominance(aim, trace)
            })
            .await?;
        population.truncate(ELITE);
        population.extend(fitness.into_iter().zip(children));
        population.sort_by(|a, b| b.0.total_cmp(&a.0));
        let Some(&(least, _)) = population.last().filter(|_| !lane.has_met(aim)) else {
            break;
        };
        (record, stalled) = if population[0].0 > record {
            (population[0].0, 0)
        } else {
            (record, stalled + 1)
        };
        if stalled >= STALL_LIMIT
            && let Some((genome, positions)) = lane.swarm(aim, true).await?
        {
            (children, population, record) = (
                positions
                    .iter()
                    .map(|position| genome.at(position))
                    .collect(),
                Vec::new(),
                0.0,
            );
            continue;
        }
        children = lane.build(Some(body), |builder| {
            let child = |_| {
                let share = |(fitness, _): &(f64, Program)| fitness - least + 1e-9;
                let [first, second] = [(); 2].map(|()| {
                    population
                        .choose_weighted(builder.supply.random, share)
                        .ok()
                });
                let (first, second) = (&first?.1, &second?.1);
                let crossed = builder
                    .supply
                    .chance(CROSSOVER_RATE)
                    .then(|| builder.cross(first, second))
                    .flatten();
                let mut child = crossed.unwrap_or_else(|| first.clone());
                // A copy of a parent would be an evaluation wasted.
                if child == *first
                    || child == *second
                    || (0..child.node_count()).any(|_| builder.supply.chance(MUTATION_RATE))
                {
                    child = builder.mutate(&child, &lab.targets)?;
                }
                Some(child)
            };
            (ELITE..POPULATION).filter_map(child).collect()
        });
    }
    Ok(())
}
