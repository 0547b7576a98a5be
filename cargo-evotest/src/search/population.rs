//! Where a searcher's test cases come from: new ones, parents from the archive, and their offspring.

use std::sync::Arc;

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::breed::generate::Builder;
use super::offspring::{self, Breeder};
use super::searcher::Searcher;
use crate::model::catalog::OpId;
use crate::model::goals::{BodyId, Objective, TargetId};
use crate::model::test_case::TestCase;

/// A new test case calls the first of this many drawn targets that has never been called.
const TARGET_DRAWS: usize = 3;

/// How often a parent for a pair is one that passes the definition, and not the use.
const DEFINITION_SHARE: f64 = 0.4;

/// How often a parent is the closest test case. It may be a local optimum, so the rest only pass the goal's dominator.
const CLOSEST_SHARE: f64 = 0.6;

/// In percent, how often a parent is a test case that panicked. Other faults often lie close by.
const PANICKED_PARENTS: usize = 3;

/// How many test cases are bred at one go, from one choice of parents.
const OFFSPRING_BATCH: usize = 16;

fn batch_sizes(count: usize) -> impl Iterator<Item = usize> {
    (0..count)
        .step_by(OFFSPRING_BATCH)
        .map(move |done| OFFSPRING_BATCH.min(count - done))
}

/// The better parent of two. A short test case runs sooner, and a change to it is more likely to fall where it matters.
fn lighter<'a>(first: &'a Arc<TestCase>, second: &'a Arc<TestCase>) -> &'a Arc<TestCase> {
    std::cmp::min_by_key(first, second, |case| case.weight())
}

impl Searcher<'_, '_> {
    /// Lends a builder that favours the constants of `body`.
    pub fn build<T>(
        &mut self,
        body: Option<BodyId>,
        action: impl FnOnce(&mut Builder<'_>) -> T,
    ) -> T {
        Breeder::with(self.state, |it| {
            action(&mut it.builder(&mut self.random, body))
        })
    }

    /// Up to `count` new test cases.
    pub fn generate(&mut self, count: usize) -> Vec<TestCase> {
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
        Breeder::with(state, |breeder| {
            offspring::in_parallel(
                &mut self.random,
                ops.chunks(OFFSPRING_BATCH),
                |random, ops| {
                    let call = |&op: &OpId| breeder.builder(random, problem.callee(op)).case(op);
                    ops.iter().filter_map(call).collect()
                },
            )
        })
    }

    /// Up to `count` offspring of any test cases in the corpus.
    pub fn breed(&mut self, count: usize) -> Vec<TestCase> {
        let archive = self.state.archive.borrow();
        let (corpus, panics, targets) = (&archive.corpus, &archive.panics, &self.state.targets);
        let child = |builder: &mut Builder<'_>| {
            let [first, second, rival] =
                std::array::from_fn(|_| builder.supply.below(corpus.len()));
            // Later test cases have had fewer turns.
            let mut parent = lighter(corpus.get(first.max(second))?, &corpus[rival]);
            if let Some(fault) = panics.choose(builder.supply.random)
                && builder.supply.chance(PANICKED_PARENTS)
            {
                parent = &fault.entry.case;
            }
            builder.breed(parent, &corpus[first.min(second)], targets)
        };
        Breeder::with(self.state, |breeder| {
            offspring::in_parallel(&mut self.random, batch_sizes(count), |random, size| {
                let builder = &mut breeder.builder(random, None);
                (0..size).filter_map(|_| child(builder)).collect()
            })
        })
    }

    /// A coverage target on the way to `objective`.
    fn waypoint(&mut self, objective: &Objective) -> Option<TargetId> {
        let goals = &self.state.problem.goals;
        match objective {
            Objective::CoverageTarget(target) => match goals.pair(*target) {
                Some(pair) if self.random.random_bool(DEFINITION_SHARE) => {
                    Some(pair.definition.guard)
                }
                _ => Some(goals.anchor(objective)),
            },
            Objective::GraphPath(path) => path.choose(&mut self.random).copied(),
        }
    }

    /// A test case that comes near `objective`.
    pub fn parent(&mut self, objective: &Objective) -> Option<Arc<TestCase>> {
        let target = self.waypoint(objective)?;
        let archive = self.state.archive.borrow();
        let mut dominators = self.state.problem.goals.chain(target);
        let passing = dominators.find_map(|target| {
            let first = archive.reaching[target].choose(&mut self.random)?;
            let second = archive.reaching[target].choose(&mut self.random)?;
            Some(lighter(first, second))
        });
        let Some((_, closest)) = &archive.nearest[target] else {
            return passing.cloned();
        };
        if self.random.random_bool(CLOSEST_SHARE) {
            return Some(closest.clone());
        }
        Some(passing.unwrap_or(closest).clone())
    }

    /// Up to `count` offspring of test cases that come near `objective`.
    pub fn offspring(&mut self, objective: &Objective, count: usize) -> Vec<TestCase> {
        let state = self.state;
        let body = state.problem.goals.body_of(objective);
        let pair = |size: usize| Some((self.parent(objective)?, self.parent(objective)?, size));
        let pairs = Vec::from_iter(batch_sizes(count).map_while(pair));
        let targets = &state.targets;
        Breeder::with(state, |breeder| {
            offspring::in_parallel(&mut self.random, pairs, |random, (first, second, size)| {
                let mut builder = breeder.builder(random, Some(body));
                let child = |_| builder.breed(&first, &second, targets);
                (0..size).filter_map(child).collect()
            })
        })
    }

    /// Up to `count` test cases near `objective`: offspring, and last a parent as it is.
    pub fn population(&mut self, objective: &Objective, count: usize) -> Vec<TestCase> {
        let mut cases = self.offspring(objective, count - 1);
        cases.extend(self.parent(objective).as_deref().cloned());
        cases
    }
}
