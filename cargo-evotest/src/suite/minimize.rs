//! Drops the tests that the others make redundant. No goal is ever lost.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::Test;
use crate::goals::Goals;
use crate::goals::coverage::{Coverage, Footprint};
use crate::random::Random;

const POPULATION: usize = 20;
const GENERATIONS: usize = 30;
const MUTATION_RATE: f64 = 0.05;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Minimizer {
    /// Drop each redundant test, the longest first
    #[default]
    Greedy,
    /// Evolve subsets of the suite
    Ga,
}

/// Whether each test is kept.
type Subset = Vec<bool>;

struct Cover<'a> {
    goals: &'a Goals,
    footprints: Vec<&'a Footprint>,
    /// Those that may be dropped, heaviest first.
    order: Vec<usize>,
}

/// Those of `tests` that are needed beside the `fixed` footprints.
pub fn minimize(
    goals: &Goals,
    fixed: Vec<&Footprint>,
    tests: Vec<Test>,
    minimizer: Minimizer,
) -> Vec<Test> {
    let fixed = fixed.into_iter().map(|footprint| (footprint, 0));
    let weighed: Vec<(&Footprint, usize)> = tests
        .iter()
        .map(|test| (&test.footprint, test.program.weight()))
        .chain(fixed)
        .collect();
    let kept = choose(goals, &weighed, minimizer);
    tests
        .into_iter()
        .zip(kept)
        .filter_map(|(test, is_kept)| is_kept.then_some(test))
        .collect()
}

/// `tests` are footprints, each with the weight of its program. One of no weight is always kept.
pub fn choose(goals: &Goals, tests: &[(&Footprint, usize)], minimizer: Minimizer) -> Subset {
    let mut order: Vec<usize> = (0..tests.len())
        .filter(|&index| tests[index].1 > 0)
        .collect();
    order.sort_by_key(|&index| std::cmp::Reverse((tests[index].1, index)));
    let cover = Cover {
        goals,
        footprints: tests.iter().map(|(footprint, _)| *footprint).collect(),
        order,
    };
    match minimizer {
        Minimizer::Greedy => cover.pruned(vec![true; tests.len()]),
        Minimizer::Ga => cover.evolved(),
    }
}

fn size(subset: &Subset) -> usize {
    subset.iter().filter(|is_kept| **is_kept).count()
}

impl Cover<'_> {
    fn kept<'s>(&'s self, subset: &'s Subset) -> impl Iterator<Item = &'s Footprint> {
        self.footprints
            .iter()
            .zip(subset)
            .filter_map(|(footprint, is_kept)| is_kept.then_some(*footprint))
    }

    fn pruned(&self, mut subset: Subset) -> Subset {
        let mut holders = vec![0u32; self.goals.points.len()];
        self.kept(&subset)
            .flat_map(|footprint| &footprint.points)
            .for_each(|&point| holders[point] += 1);
        for &index in &self.order {
            let own = self.footprints[index];
            if !subset[index] || own.points.iter().any(|&point| holders[point] == 1) {
                continue;
            }
            subset[index] = false;
            let mut rest = Coverage::new(self.goals);
            let paths = self.kept(&subset).flat_map(|footprint| &footprint.paths);
            paths
                .filter(|path| own.paths.iter().any(|it| it.body == path.body))
                .for_each(|path| rest.add_path(path));
            subset[index] = !rest.news(own).paths.is_empty();
            own.points
                .iter()
                .filter(|_| !subset[index])
                .for_each(|&point| holders[point] -= 1);
        }
        subset
    }

    /// Puts back the lightest tests that make up for what a subset has lost, and then drops what is redundant.
    fn repaired(&self, genes: Subset) -> Subset {
        let mut subset = vec![true; genes.len()];
        self.order
            .iter()
            .for_each(|&index| subset[index] = genes[index]);
        let mut coverage = Coverage::of(self.goals, self.kept(&subset));
        for &index in self.order.iter().rev() {
            subset[index] = subset[index] || coverage.add(self.footprints[index]) > 0;
        }
        self.pruned(subset)
    }

    fn evolved(&self) -> Subset {
        let mut random = Random::seed_from_u64(0);
        let mut population: Vec<Subset> = Vec::new();
        population.resize_with(POPULATION, || {
            self.repaired(
                self.footprints
                    .iter()
                    .map(|_| random.random_bool(0.5))
                    .collect(),
            )
        });
        for _ in 0..GENERATIONS {
            population.sort_by_key(size);
            let largest = size(&population[POPULATION - 1]);
            let child = |_| {
                let parents = [(); 2].map(|()| {
                    population
                        .choose_weighted(&mut random, |subset| largest + 1 - size(subset))
                        .ok()
                });
                let mixed = parents[0]?.iter().zip(parents[1]?).map(|(&a, &b)| {
                    (if random.random() { a } else { b }) != random.random_bool(MUTATION_RATE)
                });
                Some(self.repaired(mixed.collect()))
            };
            let children: Vec<Subset> = (2..POPULATION).filter_map(child).collect();
            population.splice(2.., children);
        }
        population.into_iter().min_by_key(size).unwrap_or_default()
    }
}
