//! Calls a function directly when the search came to it only by a way that cannot be asserted.
//!
//! A random number's method may be reached through a global generator, say. A call on a seeded one
//! covers nothing new, so the search has not kept it.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use evotest_runtime::protocol::Ending;
use rand::SeedableRng;

use super::runner::Runner;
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
    let mut random = Random::seed_from_u64(0);
    let mut entries = Vec::new();
    for op in problem.catalog.targets() {
        let callee = problem.callees[op.0 as usize];
        if failed.contains(&op) || !callee.is_some_and(|body| bodies.contains(&body)) {
            continue;
        }
        let supply = Supply {
            random: &mut random,
            far: &problem.dictionary,
            near: &problem.dictionary,
            is_uniform: false,
        };
        let mut builder = Builder::new(&problem.catalog, supply, runner.pool);
        let programs: Vec<Program> = (0..TRIES).filter_map(|_| builder.program(op)).collect();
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
