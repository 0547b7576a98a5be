//! Finds the constructors whose objects differ from run to run, so that tests can avoid them.

use std::collections::BTreeSet;

use anyhow::Result;

use super::observe::observe;
use super::runner::{Runner, isolated_batch};
use super::stability::{agree, results_of};
use crate::model::catalog::OpId;
use crate::model::test_case::Draft;

/// The constructors that take no argument and yet give a different object each time, as a random generator's `new`
/// does.
pub fn constructors(runner: &Runner<'_>) -> Result<BTreeSet<OpId>> {
    let catalog = &runner.problem.catalog;
    let mut nondeterministic = BTreeSet::new();
    for op in catalog.op_ids() {
        if !catalog[op].params.is_empty() || !catalog[catalog[op].result].is_custom {
            continue;
        }
        let mut draft = Draft::new(catalog);
        let Some(slot) = draft.push(op, Vec::new()) else {
            continue;
        };
        let Some(test) = observe(runner, &draft.finish(), slot)? else {
            continue;
        };
        let again = runner.run([isolated_batch(&test.case, 1)])?.concat();
        if !agree(&test.results, &results_of(&again)) {
            nondeterministic.insert(op);
        }
    }
    Ok(nondeterministic)
}
