//! DynaMOSA, after Panichella, Kifetew and Tonella: one population, and every open goal an objective.

use evotest_runtime::protocol::Detail;
use rand::seq::{IndexedRandom, SliceRandom};

use super::climb::climb;
use super::hunt::hunt;
use super::lab::{Lane, Step};
use crate::executor::FUEL;
use crate::goals::Goals;
use crate::goals::aim::{Aim, Cost, Trace};
use crate::program::Program;

const POPULATION: usize = 50;
const NEWCOMERS: usize = 10;

/// With more open goals, a sample of them is used for a stretch of generations.
const OBJECTIVE_LIMIT: usize = 32;
const STRETCH: usize = 8;

pub async fn run(lane: &mut Lane<'_, '_>) -> Step<()> {
    let (lab, mut population) = (lane.lab, Vec::<(Program, Trace)>::new());
    loop {
        let mut aims = lane.open_aims();
        aims.shuffle(&mut lane.random);
        aims.truncate(OBJECTIVE_LIMIT);
        let mut children: Vec<Program> = aims
            .iter()
            .filter_map(|aim| lane.seed(aim).as_deref().cloned())
            .collect();
        for _ in 0..STRETCH {
            children.extend(lane.fresh(if population.is_empty() {
                POPULATION
            } else {
                NEWCOMERS
            }));
            let traces = lane.run(&children, Detail::Trace, FUEL).await?;
            // Children come first, so that they win ties and the population drifts across plateaus.
            population.splice(
                0..0,
                traces
                    .into_iter()
                    .map(|(index, trace)| (children[index].clone(), trace)),
            );
            aims.retain(|aim| !lane.has_met(aim));
            population = survivors(&lab.problem.goals, &aims, population);
            let body = aims
                .choose(&mut lane.random)
                .cloned()
                .map(|aim| lane.body_of(&aim));
            children = lane.build(body, |builder| {
                let child = |_| {
                    let [first, second] = [(); 2].map(|()| {
                        builder
                            .supply
                            .below(population.len())
                            .min(builder.supply.below(population.len()))
                    });
                    builder.breed(
                        &population.get(first)?.0,
                        &population.get(second)?.0,
                        &lab.targets,
                    )
                };
                (NEWCOMERS..POPULATION).filter_map(child).collect()
            });
        }
        if let Some(aim) = aims.first() {
            climb(lane, aim).await?;
        }
        hunt(lane).await?;
    }
}

/// Best first: those that are closest to some goal, and then the rest by how many others dominate them.
fn survivors(
    goals: &Goals,
    aims: &[Aim],
    population: Vec<(Program, Trace)>,
) -> Vec<(Program, Trace)> {
    let costs: Vec<Vec<Cost>> = population
        .iter()
        .map(|(_, trace)| aims.iter().map(|aim| goals.cost(aim, trace)).collect())
        .collect();
    let dominates = |a: &Vec<Cost>, b: &Vec<Cost>| a.iter().zip(b).all(|(a, b)| a <= b) && a != b;
    let mut ranks: Vec<usize> = costs
        .iter()
        .map(|own| 1 + costs.iter().filter(|other| dominates(other, own)).count())
        .collect();
    for objective in 0..aims.len() {
        let closest = costs
            .iter()
            .enumerate()
            .min_by(|a, b| a.1[objective].order(b.1[objective]));
        closest.into_iter().for_each(|(index, _)| ranks[index] = 0);
    }
    let mut ranked: Vec<(usize, (Program, Trace))> = ranks.into_iter().zip(population).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked
        .into_iter()
        .take(POPULATION)
        .map(|(_, individual)| individual)
        .collect()
}
