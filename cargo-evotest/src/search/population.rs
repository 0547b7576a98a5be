//! Where a searcher's programs come from: new ones, parents from the archive, and their offspring.

use std::rc::Rc;

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::genome::{Genome, Position};
use super::searcher::{Searcher, Step};
use super::{Algorithm, POPULATION};
use crate::goals::fitness::{Cost, Objective};
use crate::goals::{BodyId, PointId};
use crate::program::Program;
use crate::program::generate::Builder;
use crate::program::literal::Supply;

/// A new program calls the first of this many drawn targets that has never been called.
const TARGET_DRAWS: usize = 3;

/// How often a parent for a pair is one that passes the definition, and not the use.
const DEFINITION_SHARE: f64 = 0.4;

/// How often a parent is the closest program. It may be a local optimum, so the rest only pass the goal's dominator.
const CLOSEST_SHARE: f64 = 0.6;

/// How many offspring come of one choice of parents.
const OFFSPRING_PER_PAIR: usize = 16;

/// The better parent of two. A short program runs sooner, and a change to it is more likely to fall where it matters.
pub fn lighter<'a>(first: &'a Rc<Program>, second: &'a Rc<Program>) -> &'a Rc<Program> {
    std::cmp::min_by_key(first, second, |program| program.weight())
}

impl<'p> Searcher<'_, 'p> {
    /// Lends a builder that favours the constants of `body`.
    pub fn build<T>(
        &mut self,
        body: Option<BodyId>,
        action: impl FnOnce(&mut Builder<'_>) -> T,
    ) -> T {
        let state = self.state;
        let far = &*state.dictionary.borrow();
        let supply = Supply {
            random: &mut self.random,
            far,
            near: body.map_or(far, |body| &state.constants[body]),
            is_uniform: !matches!(
                state.settings.algorithm,
                Algorithm::Auto | Algorithm::Dynamosa
            ),
        };
        let pool = &state.archive.borrow().pool;
        action(&mut Builder::new(&state.problem.catalog, supply, pool))
    }

    /// Up to `count` new programs.
    pub fn generate(&mut self, count: usize) -> Vec<Program> {
        let state = self.state;
        let mut programs = Vec::with_capacity(count);
        for _ in 0..count {
            let draws: [_; TARGET_DRAWS] = std::array::from_fn(|_| {
                state.targets[self.random.random_range(0..state.targets.len())]
            });
            let uncalled = draws.into_iter().find(|&op| !state.is_called(op));
            let op = uncalled.unwrap_or(draws[0]);
            programs.extend(self.build(state.problem.callee(op), |builder| builder.program(op)));
        }
        programs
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
    pub fn parent(&mut self, objective: &Objective) -> Option<Rc<Program>> {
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
        let mut programs = Vec::with_capacity(count);
        for done in (0..count).step_by(OFFSPRING_PER_PAIR) {
            let first = self.parent(objective);
            let second = self.parent(objective);
            let (Some(first), Some(second)) = (first, second) else {
                break;
            };
            self.build(Some(body), |builder| {
                for _ in 0..OFFSPRING_PER_PAIR.min(count - done) {
                    programs.extend(builder.breed(&first, &second, &state.targets));
                }
            });
        }
        programs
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
        // Other methods have come close already, and a published one starts anywhere.
        if self.state.settings.algorithm == Algorithm::Auto {
            positions.resize_with(POPULATION, || genome.draw_near(&mut self.random));
        }
        self.build(Some(problem.goals.body_of(objective)), |builder| {
            positions.resize_with(POPULATION, || genome.draw(&mut builder.supply));
        });
        Ok(Some((genome, positions)))
    }
}
