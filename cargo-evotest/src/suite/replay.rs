//! Runs the programs of tests that are already written, to see what they cover and give now.

use std::collections::BTreeSet;

use anyhow::Result;
use evotest_runtime::protocol::{Ending, Report};

use super::runner::Runner;
use super::test::subject_of;
use super::{Purpose, Suite, Test, fault, observe, stability};
use crate::executor::Executor;
use crate::findings::Judge;
use crate::goals::PointId;
use crate::program::Program;
use crate::program::generate::Pool;
use crate::search::Problem;

/// Why a run says nothing about whether a stored case holds under `cargo test`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    /// It reached outside its process. The sandbox ends such a call, or gives it another answer.
    Sandbox,
    /// It took more time, steps or memory than a case may.
    Limit,
    /// It calls a function that is to be skipped, and so was not run.
    Skip,
}

impl Stop {
    fn of(report: Option<&Report>) -> Option<Self> {
        let Some(report) = report else {
            return Some(Self::Limit);
        };
        match report.ending {
            Ending::Denied | Ending::Consulted(_) | Ending::HeldSecret => Some(Self::Sandbox),
            Ending::OutOfFuel | Ending::TimedOut | Ending::Slept | Ending::OutOfMemory => {
                Some(Self::Limit)
            }
            Ending::Returned
            | Ending::Stuck
            | Ending::Panicked(_)
            | Ending::StackOverflow
            | Ending::Exited
            | Ending::Crashed(_) => None,
        }
    }
}

/// A suite of the tests that are already written, and no others.
pub fn replay(problem: &Problem, executor: &dyn Executor, judge: &dyn Judge) -> Result<Suite> {
    let pool = Pool::default();
    let runner = Runner::new(problem, executor, &pool, Vec::new());
    let mut suite = Suite::default();
    for program in &problem.seeds {
        let report = runner.values(program)?;
        suite.stops.push(Stop::of(report.as_ref()));
        let test = replay_one(&runner, program, report, judge, &mut suite.approached)?;
        suite.earlier.push(test);
    }

    let mut positions = Vec::new();
    let mut passing = Vec::new();
    for (position, test) in suite.earlier.iter_mut().enumerate() {
        if let Some(test) = test.take_if(|test| test.purpose == Purpose::Passes) {
            positions.push(position);
            passing.push(test);
        }
    }
    let verdicts = stability::confirm(&runner, passing)?;
    for (position, verdict) in positions.into_iter().zip(verdicts) {
        suite.earlier[position] = verdict.ok();
    }
    Ok(suite)
}

/// The test that a program would be now. `None` if it would be none.
fn replay_one(
    runner: &Runner<'_>,
    program: &Program,
    report: Option<Report>,
    judge: &dyn Judge,
    approached: &mut BTreeSet<PointId>,
) -> Result<Option<Test>> {
    let problem = runner.problem;
    let Some(report) = report else {
        return Ok(None);
    };
    let returned = report.statement as usize;
    if !report.ending.is_clean() {
        return fault::confirmed(runner, program.prefix(returned + 1), &report, judge);
    }
    if returned == 0 {
        return Ok(None);
    }
    let program = program.prefix(returned);
    let subject = subject_of(problem, &program, &[]);
    let mut test = Test::of_run(program, subject, &report, &problem.goals);
    // Its own observations may no longer suit its results.
    if report.ending != Ending::Returned || !test.asserts(&problem.catalog) {
        let Some(observed) = observe::observe(runner, &test.program, subject)? else {
            return Ok(None);
        };
        test = observed;
    }
    runner.add_kills(&mut test, approached)?;
    Ok(Some(test))
}
