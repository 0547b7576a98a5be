//! Where a searcher's programs come from: new ones, parents from the archive, and their offspring.

use std::sync::Arc;

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::POPULATION;
use super::genome::{Genome, Position};
use super::nursery::{self, Nursery};
use super::searcher::{Searcher, Step};
use crate::catalog::OpId;
use crate::goals::fitness::{Cost, Objective};
use crate::goals::{BodyId, PointId};
use crate::program::Program;
use crate::program::generate::Builder;

/// A new program calls the first of this many drawn targets that has never been called.
const TARGET_DRAWS: usize = 3;

/// How often a parent for a pair is one that passes the definition, and not the use.
const DEFINITION_SHARE: f64 = 0.4;

/// How often a parent is the closest program. It may be a local optimum, so the rest only pass the goal's dominator.
const CLOSEST_SHARE: f64 = 0.6;

/// In percent, how often a parent is a program that panicked. Other faults often lie close by.
const PANICKED_PARENTS: usize = 3;

/// How many programs are made at one go, and so of one choice of parents.
const BROOD: usize = 16;

fn brood_sizes(count: usize) -> impl Iterator<Item = usize> {
    (0..count)
        .step_by(BROOD)
        .map(move |done| BROOD.min(count - done))
}

/// The better parent of two. A short program runs sooner, and a change to it is more likely to fall where it matters.
fn lighter<'a>(first: &'a Arc<Program>, second: &'a Arc<Program>) -> &'a Arc<Program> {
    std::cmp::min_by_key(first, second, |program| program.weight())
}

impl<'p> Searcher<'_, 'p> {
    /// Lends a builder that favours the constants of `body`.
    pub fn build<T>(
        &mut self,
        body: Option<BodyId>,
        action: impl FnOnce(&mut Builder<'_>) -> T,
    ) -> T {
        Nursery::with(self.state, |it| {
            action(&mut it.builder(&mut self.random, body))
        })
    }

    /// Up to `count` new programs.
    pub fn generate(&mut self, count: usize) -> Vec<Program> {
        let state = self.state;
        let mut ops = Vec::with_capacity(count);
        for _ in 0..count {
            let draws: [_; TARGET_DRAWS] = std::array::from_fn(|_| {
                state.targets[self.random.random_range(0..state.targets.len())]
            });
            let uncalled = draws.into_iter().find(|&op| !state.is_called(op));
            ops.push(uncalled.unwrap_or(draws[0]));
        }
        let problem = state.problem;
        Nursery::with(state, |nursery| {
            nursery::raise(&mut self.random, ops.chunks(BROOD), |random, ops| {
                let call = |&op: &OpId| nursery.builder(random, problem.callee(op)).program(op);
                ops.iter().filter_map(call).collect()
            })
        })
    }

    /// Up to `count` offspring of any programs in the corpus.
    pub fn breed(&mut self, count: usize) -> Vec<Program> {
        let archive = self.state.archive.borrow();
        let (corpus, panics, targets) = (&archive.corpus, &archive.panics, &self.state.targets);
        let child = |builder: &mut Builder<'_>| {
            let [first, second, rival] =
                std::array::from_fn(|_| builder.supply.below(corpus.len()));
            // Later programs have had fewer turns.
            let mut parent = lighter(corpus.get(first.max(second))?, &corpus[rival]);
            if let Some(fault) = panics.choose(builder.supply.random)
                && builder.supply.chance(PANICKED_PARENTS)
            {
                parent = &fault.entry.program;
            }
            builder.breed(parent, &corpus[first.min(second)], targets)
        };
        Nursery::with(self.state, |nursery| {
            nursery::raise(&mut self.random, brood_sizes(count), |random, size| {
                let builder = &mut nursery.builder(random, None);
                (0..size).filter_map(|_| child(builder)).collect()
            })
        })
    }

    /// A point on the way to `objective`.
    fn waypoint(&mut self, objective: &Objective) -> Option<PointId> {
        let goals = &self.state.problem.goals;
        match objective {
            Objective::Point(point) => match goals.pair(*point) {
                Some(pair) if self.random.random_bool(DEFINITION_SHARE) => {
                    Some(pair.definition.guard)
                }
                _ => Some(goals.anchor(objective)),
            },
            Objective::Route(route) => route.choose(&mut self.random).copied(),
        }
    }

    /// A program that comes near `objective`.
    pub fn parent(&mut self, objective: &Objective) -> Option<Arc<Program>> {
        let point = self.waypoint(objective)?;
        let archive = self.state.archive.borrow();
        let mut dominators = self.state.problem.goals.chain(point);
        let passing = dominators.find_map(|point| {
            let first = archive.reaching[point].choose(&mut self.random)?;
            let second = archive.reaching[point].choose(&mut self.random)?;
            Some(lighter(first, second))
        });
        let Some((_, closest)) = &archive.nearest[point] else {
            return passing.cloned();
        };
        if self.random.random_bool(CLOSEST_SHARE) {
            return Some(closest.clone());
        }
        Some(passing.unwrap_or(closest).clone())
    }

    /// Up to `count` offspring of programs that come near `objective`.
    pub fn offspring(&mut self, objective: &Objective, count: usize) -> Vec<Program> {
        let state = self.state;
        let body = state.problem.goals.body_of(objective);
        let pair = |size: usize| Some((self.parent(objective)?, self.parent(objective)?, size));
        let pairs = Vec::from_iter(brood_sizes(count).map_while(pair));
        let targets = &state.targets;
        Nursery::with(state, |nursery| {
            nursery::raise(&mut self.random, pairs, |random, (first, second, size)| {
                let mut builder = nursery.builder(random, Some(body));
                let child = |_| builder.breed(&first, &second, targets);
                (0..size).filter_map(child).collect()
            })
        })
    }

    /// Up to `count` programs near `objective`: offspring, and last a parent as it is.
    pub fn population(&mut self, objective: &Objective, count: usize) -> Vec<Program> {
        let mut programs = self.offspring(objective, count - 1);
        programs.extend(self.parent(objective).as_deref().cloned());
        programs
    }

    /// Picks the calls whose values a swarm is to move, and scatters the swarm. `None` if there is nothing to move.
    /// After a restart no member is at the closest values so far, which would draw it back to where it stalled.
    pub async fn scatter(
        &mut self,
        objective: &Objective,
        is_restart: bool,
    ) -> Step<Option<(Genome<'p>, Vec<Position>)>> {
        let problem = self.state.problem;
        let candidates = self.population(objective, POPULATION);
        let cost = |trace: &_| problem.goals.cost(objective, trace);
        let costs = self.evaluate(&candidates, Cost::WORST, cost).await?;
        if self.state.has_met(objective) {
            return Ok(None);
        }
        let ranked = candidates.iter().zip(costs);
        let Some((best, _)) = ranked.min_by(|(_, a), (_, b)| a.order(*b)) else {
            return Ok(None);
        };
        let genome = Genome::of(&problem.catalog, best, &mut self.random);
        if genome.genes.is_empty() {
            return Ok(None);
        }
        let mut positions = Vec::new();
        if !is_restart {
            positions.push(genome.origin());
        }
        self.build(Some(problem.goals.body_of(objective)), |builder| {
            positions.resize_with(POPULATION, || genome.draw(&mut builder.supply));
        });
        Ok(Some((genome, positions)))
    }
}
