//! Plain calls that the search has not kept, since it had come to the same code by a worse way.
//!
//! A random number's method may be reached through a global generator, which cannot be asserted, and a
//! serializer's by a call that only serde would make.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use evotest_runtime::protocol::Ending;
use rand::SeedableRng;

use super::runner::Runner;
use crate::api::builtin::DATA_MODEL;
use crate::catalog::OpId;
use crate::executor::FUEL;
use crate::goals::BodyId;
use crate::goals::coverage::{Coverage, Footprint};
use crate::program::Program;
use crate::program::generate::Builder;
use crate::program::literal::Supply;
use crate::random::Random;
use crate::search::archive::Entry;

/// How many new programs one operation gets. This is no search: it is to find a steady receiver.
const TRIES: usize = 24;

/// The same for a function that serializes any value, so that each kind comes up alone and in most others.
const VALUE_TRIES: usize = 2000;

/// Programs that call the functions in which `lost` has goals that `coverage` lacks, but none of
/// the `failed`.
pub fn entries(
    runner: &Runner<'_>,
    coverage: &Coverage<'_>,
    lost: &[Footprint],
    failed: &BTreeSet<OpId>,
) -> Result<Vec<Entry>> {
    let problem = runner.problem;
    let bodies: BTreeSet<BodyId> = lost
        .iter()
        .flat_map(|footprint| coverage.uncovered(footprint).points)
        .map(|point| problem.goals.point(point).body)
        .collect();
    let mut ops = problem.catalog.targets();
    ops.retain(|op| {
        !failed.contains(op)
            && problem
                .callee(*op)
                .is_some_and(|body| bodies.contains(&body))
    });
    calls(runner, &ops, TRIES)
}

/// Programs that give a format a whole value, as its users do. Each meets a goal that no lighter one does.
pub fn serializations(runner: &Runner<'_>) -> Result<Vec<Entry>> {
    let catalog = &runner.problem.catalog;
    let mut ops = catalog.targets();
    ops.retain(|&op| match &catalog[op].params[..] {
        [only] => catalog[only.ty].ty.peeled().name() == DATA_MODEL,
        _ => false,
    });
    let mut entries = calls(runner, &ops, VALUE_TRIES)?;
    entries.sort_by_cached_key(|entry| entry.program.weight());
    let mut coverage = Coverage::new(&runner.problem.goals);
    entries.retain(|entry| coverage.add(&entry.footprint) > 0);
    Ok(entries)
}

/// Those of `tries` new programs for each operation that return, and are steady.
fn calls(runner: &Runner<'_>, ops: &[OpId], tries: usize) -> Result<Vec<Entry>> {
    let problem = runner.problem;
    let mut random = Random::seed_from_u64(0);
    let mut entries = Vec::new();
    for &op in ops {
        let supply = Supply {
            random: &mut random,
            far: &problem.dictionary,
            near: &problem.dictionary,
            is_uniform: false,
        };
        let mut builder = Builder::new(&problem.catalog, supply, runner.pool);
        let programs: Vec<Program> = (0..tries).filter_map(|_| builder.program(op)).collect();
        for report in runner.trace(&programs, FUEL, &[])? {
            let program = &programs[report.case as usize];
            if report.ending == Ending::Returned && !runner.may_vary(program, &report) {
                entries.push(Entry {
                    program: Arc::new(program.clone()),
                    footprint: Footprint::of(&report, &problem.goals),
                    found_at: 0,
                });
            }
        }
    }
    Ok(entries)
}
