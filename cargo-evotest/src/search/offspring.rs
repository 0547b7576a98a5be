//! Makes the test cases of one batch on several cores, with the same result on any number of them.

use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use super::breed::generate::{Builder, Pool};
use super::breed::literal::{Dictionary, Supply};
use super::settings::Algorithm;
use super::state::State;
use crate::model::catalog::Catalog;
use crate::model::goals::BodyId;
use crate::model::test_case::TestCase;
use crate::util::random::Random;

/// With fewer cores, the workers need all but the one that breeds.
const LEAST_THREADS: usize = 3;

/// The parts of the search's state that a builder reads, in a form that threads can share.
pub struct Breeder<'a> {
    catalog: &'a Catalog,
    dictionary: &'a Dictionary,
    constants: &'a [Dictionary],
    pool: &'a Pool,
    is_uniform: bool,
}

impl Breeder<'_> {
    pub fn with<T>(state: &State<'_, '_>, action: impl FnOnce(&Breeder<'_>) -> T) -> T {
        action(&Breeder {
            catalog: &state.problem.catalog,
            dictionary: &state.dictionary.borrow(),
            constants: &state.constants,
            pool: &state.archive.borrow().pool,
            is_uniform: !matches!(
                state.settings.algorithm,
                Algorithm::Auto | Algorithm::Dynamosa
            ),
        })
    }

    /// A builder that favours the constants of `body`.
    pub fn builder<'b>(&'b self, random: &'b mut Random, body: Option<BodyId>) -> Builder<'b> {
        let supply = Supply {
            random,
            far: self.dictionary,
            near: body.map_or(self.dictionary, |body| &self.constants[body.index()]),
            is_uniform: self.is_uniform,
        };
        Builder::new(self.catalog, supply, self.pool)
    }
}

/// Calls `make` for each of the `orders`, each with its own random numbers, and joins the results in order.
pub fn in_parallel<T: Send>(
    random: &mut Random,
    orders: impl IntoIterator<Item = T>,
    make: impl Fn(&mut Random, T) -> Vec<TestCase> + Sync,
) -> Vec<TestCase> {
    let seeded = Vec::from_iter(orders.into_iter().map(|it| (random.random(), it)));
    let make_seeded = |(seed, order): (u64, T)| make(&mut Random::seed_from_u64(seed), order);
    if rayon::current_num_threads() < LEAST_THREADS {
        return seeded.into_iter().flat_map(make_seeded).collect();
    }
    seeded.into_par_iter().flat_map_iter(make_seeded).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::test_case::Value;
    use crate::model::test_case::samples::case_of;

    #[test]
    fn the_cases_do_not_depend_on_the_number_of_threads() {
        let catalog = Catalog::of_source("pub fn half(n: u64) -> u64 { n / 2 }");
        let make = |random: &mut Random, size: usize| {
            let number = |_| Value::Int(random.random::<u64>().into());
            let call = |number| case_of(&catalog, &[("half", &[number])]);
            (0..size).map(number).map(call).collect()
        };
        let [alone, together] = [1, 8].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
            pool.unwrap()
                .install(|| in_parallel(&mut Random::seed_from_u64(7), 0..40, make))
        });
        assert_eq!(alone.len(), 780);
        assert_eq!(alone, together);
    }
}
