//! Puts the inputs of the kept tests to each law that the search could not break.

use std::collections::BTreeSet;

use anyhow::Result;
use evotest_runtime::protocol::Ending;

use super::minimize::degenerate_arguments;
use super::runner::{Runner, values_batch};
use super::{Noise, Test, stability};
use crate::catalog::OpId;
use crate::program::{Program, Provenance, Value};
use crate::search::archive::Archive;

/// A law's test ends when its cases have this many statements in all.
const STATEMENT_LIMIT: usize = 8;

pub fn tests(
    runner: &Runner<'_>,
    archive: &Archive<'_>,
    kept: &[Test],
    earlier: &[&Test],
) -> Result<Vec<Test>> {
    let mut tests = Vec::new();
    for (op, law) in runner.problem.catalog.laws() {
        let has_held = archive.laws.get(&op).is_some_and(|it| it.has_held());
        if law.is_written && has_held && earlier.iter().all(|it| it.subject_op() != op) {
            tests.extend(cases(runner, op, kept)?);
        }
    }
    if tests.is_empty() {
        return Ok(tests);
    }
    Ok(stability::confirm(runner, tests)?
        .into_iter()
        .flatten()
        .collect())
}

/// The plainest inputs, as long as each takes the law through new code.
fn cases(runner: &Runner<'_>, law: OpId, kept: &[Test]) -> Result<Vec<Test>> {
    let problem = runner.problem;
    let ordinary = kept.iter().filter(|it| it.noise == Noise::None);
    let mut programs: Vec<Program> = ordinary
        .flat_map(|it| it.program.put_to(&problem.catalog, law))
        .collect();
    programs.retain(|it| {
        it.node_count() > it.len() - 1 && it.provenance(&problem.catalog) == Provenance::Ordinary
    });
    programs.sort_by_cached_key(|it| {
        (
            degenerate_arguments(it),
            it.len(),
            std::cmp::Reverse(it.weight()),
        )
    });
    let mut seen = BTreeSet::new();
    let mut statements = 0;
    let mut tests = Vec::new();
    for report in runner.run([values_batch(&programs, 0)])?.concat() {
        let program = &programs[report.case as usize];
        let is_new = report.hits.iter().any(|(point, _)| !seen.contains(point));
        if report.ending != Ending::Returned
            || !is_new
            || statements + program.len() > STATEMENT_LIMIT
        {
            continue;
        }
        seen.extend(report.hits.iter().map(|(point, _)| *point));
        statements += program.len();
        let mut test = Test::of_run(program.clone(), program.len() - 1, &report, &problem.goals);
        for seen in &mut test.results {
            seen.value = Value::Unknown;
        }
        tests.push(test);
    }
    Ok(tests)
}
