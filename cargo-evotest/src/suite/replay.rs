//! Runs the programs of tests that are already written, to see what they cover and what they give now.

use anyhow::Result;
use evotest_runtime::protocol::Ending;

use super::fault;
use super::runner::{Runner, results};
use super::{Purpose, Suite, Test, observe, stability, subject_of};
use crate::findings::Judge;
use crate::goals::coverage::Footprint;
use crate::program::Program;

/// For each program, the test that it would be now. `None` if it would be none.
pub fn replay(
    runner: &Runner<'_>,
    programs: &[Program],
    judge: &dyn Judge,
    suite: &mut Suite,
) -> Result<Vec<Option<Test>>> {
    let mut tests = Vec::new();
    for program in programs {
        tests.push(match runner.values(program)? {
            Some(report) if report.ending.is_clean() && report.statement > 0 => {
                let (program, footprint) = (
                    program.prefix(report.statement as usize),
                    Footprint::of(&report, &runner.problem.goals),
                );
                let subject = subject_of(runner.problem, &program, &[]);
                let test = Test {
                    program,
                    results: results(&report),
                    subject,
                    footprint,
                    bodies: runner.bodies(&report),
                    motive: Vec::new(),
                    purpose: Purpose::Passes,
                };
                // Its own looks may no longer suit its results.
                let is_whole =
                    report.ending == Ending::Returned && test.asserts(&runner.problem.catalog);
                let test = if is_whole {
                    Some(test)
                } else {
                    observe::observe(runner, &test.program, subject)?
                };
                test.map(|test| runner.with_kills(test, &mut suite.approached))
                    .transpose()?
            }
            Some(report) if !report.ending.is_clean() => fault::confirmed(
                runner,
                program.prefix(report.statement as usize + 1),
                &report,
                judge,
            )?,
            _ => None,
        });
    }
    let (passing, others): (Vec<Option<Test>>, Vec<Option<Test>>) = tests
        .into_iter()
        .map(|test| {
            if test
                .as_ref()
                .is_some_and(|test| test.purpose == Purpose::Passes)
            {
                (test, None)
            } else {
                (None, test)
            }
        })
        .unzip();
    let mut confirmed =
        stability::confirm(runner, passing.iter().flatten().cloned().collect())?.into_iter();
    Ok(passing
        .into_iter()
        .zip(others)
        .map(|(passing, other)| passing.and_then(|_| confirmed.next()?.ok()).or(other))
        .collect())
}
