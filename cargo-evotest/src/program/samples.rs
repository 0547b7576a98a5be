//! Programs for the unit tests of the stages that take them.

use rand::SeedableRng;
use rand::seq::IndexedRandom;

use super::draft::Draft;
use super::generate::{Builder, Pool};
use super::literal::{Dictionary, Supply};
use super::{Program, Value};
use crate::catalog::Catalog;
use crate::random::Random;

/// The most targets that a random program is made to call.
const CALL_LIMIT: usize = 5;

/// A program of these calls, each by the name of its operation.
pub fn program_of(catalog: &Catalog, calls: &[(&str, &[Value])]) -> Program {
    let mut draft = Draft::new(catalog);
    for (name, args) in calls {
        let slot = draft.push(catalog.op_named(name), args.to_vec());
        assert!(slot.is_some(), "the checker refuses `{name}` of {args:?}");
    }
    draft.finish()
}

/// Programs that each call a few targets. They are the same on every run.
pub fn random_programs(catalog: &Catalog, count: usize) -> Vec<Program> {
    let targets = catalog.targets();
    let dictionary = Dictionary::default();
    let pool = Pool::default();
    let mut random = Random::seed_from_u64(0);
    let mut programs = Vec::new();
    for length in (1..=CALL_LIMIT).cycle().take(count) {
        let calls: Vec<_> = (0..length)
            .map(|_| *targets.choose(&mut random).unwrap())
            .collect();
        let supply = Supply {
            random: &mut random,
            far: &dictionary,
            near: &dictionary,
            is_uniform: false,
        };
        let mut builder = Builder::new(catalog, supply, &pool);
        for op in calls {
            builder.call(op, &[], 0);
        }
        programs.push(builder.take());
    }
    programs
}
