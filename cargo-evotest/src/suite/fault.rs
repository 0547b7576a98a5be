//! Turns panics, hangs and crashes into findings, or into `#[should_panic]` tests where they are meant.

use anyhow::Result;
use evotest_runtime::protocol::{Detail, Ending, Report};
use serde::Serialize;

use super::runner::{Runner, results};
use super::shrink::shrink;
use super::{Purpose, Seen, Test};
use crate::goals::coverage::{Coverage, Footprint};
use crate::program::catalog::OpId;
use crate::program::{Program, Value};
use crate::search::archive::{Archive, Fault};
use crate::search::executor::{AMPLE_FUEL, Batch};
use crate::search::has_large_number;

/// The most of a panic's message that a test expects.
const EXPECTED_LIMIT: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FindingKind {
    Panic,
    Hang,
    Crash,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub file: String,
    pub line: u32,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// The code means to panic.
    Meant,
    /// It is no fault of the code, but no test can rely on it either.
    Excused,
    Fault(Finding),
}

/// Knows the source, and so can tell whose fault an ending is.
pub trait Judge {
    /// `op` is the operation that was running when `report`'s case ended.
    fn judge(&self, op: OpId, report: &Report) -> Verdict;
}

fn verdict(judge: &dyn Judge, program: &Program, report: &Report) -> Verdict {
    match program.statements.get(report.statement as usize).or(program.statements.last()) {
        Some(statement) if !report.ending.is_clean() && report.statement as usize + 1 >= program.len() => {
            judge.judge(statement.op, report)
        }
        _ => Verdict::Excused,
    }
}

fn same_place(a: &Finding, b: &Finding) -> bool {
    (a.kind, &a.file, a.line) == (b.kind, &b.file, b.line)
}

/// A test for each place with a fault, and for each deliberate panic that adds to `coverage`.
pub fn tests(
    runner: &Runner<'_>,
    archive: &Archive<'_>,
    judge: &dyn Judge,
    mut coverage: Coverage<'_>,
) -> Result<Vec<Test>> {
    let (goals, catalog) = (&runner.problem.goals, &runner.problem.catalog);
    // A long run or a deep recursion on a huge number is only to be expected.
    let is_telling = |fault: &&Fault| match fault.ending {
        Ending::OutOfFuel | Ending::StackOverflow | Ending::TimedOut => !has_large_number(&fault.entry.program),
        _ => matches!(fault.ending, Ending::Panicked(_) | Ending::Crashed(_)),
    };
    let mut faults: Vec<&Fault> = archive.panics.iter().chain(archive.stops.values()).filter(is_telling).collect();
    faults.retain(|fault| fault.entry.program.calls_target(catalog));
    faults.sort_by_cached_key(|fault| fault.entry.program.weight());
    let (mut tests, mut messages): (Vec<Test>, Vec<Ending>) = (Vec::new(), Vec::new());
    for fault in faults {
        let Some(report) = runner.values(&fault.entry.program)? else { continue };
        let (first, motive) =
            (verdict(judge, &fault.entry.program, &report), coverage.news(&fault.entry.footprint).points);
        let is_known = |finding: &Finding| {
            tests.iter().any(|test| matches!(&test.purpose, Purpose::Reproduces(other) if same_place(other, finding)))
        };
        let is_same_panic = |other: &Ending| matches!((other, &report.ending), (Ending::Panicked(a), Ending::Panicked(b)) if (&a.file, a.line) == (&b.file, b.line));
        match &first {
            Verdict::Meant if !motive.is_empty() || !messages.iter().any(is_same_panic) => {
                messages.push(report.ending.clone())
            }
            Verdict::Fault(finding) if !is_known(finding) => {}
            _ => continue,
        }
        let does_same = |program: &Program, other: &Report| match (&first, verdict(judge, program, other)) {
            (Verdict::Fault(a), Verdict::Fault(b)) => same_place(a, &b),
            (Verdict::Meant, Verdict::Meant) => {
                is_same_panic(&other.ending) && motive.iter().all(|&point| other.hits.iter().any(|hit| hit.0 == point))
            }
            _ => false,
        };
        let program = Program::clone(&fault.entry.program);
        let program = if fault.ending == Ending::TimedOut { program } else { shrink(runner, program, &[], &does_same)? };
        let mut batches = [0, 1, 2].map(|_| Batch::new([&program], Detail::Values, AMPLE_FUEL));
        (batches[0].is_alone, batches[1].header.world, batches[2].header.world) = (true, 1, 2);
        let count = if matches!(fault.ending, Ending::Panicked(_)) { batches.len() } else { 1 };
        let runs: Vec<Report> = runner.run(batches.into_iter().take(count))?.into_iter().flatten().collect();
        let Some(report) = runs.first().filter(|_| runs.iter().all(|run| does_same(&program, run))) else { continue };
        let (purpose, footprint) = match verdict(judge, &program, report) {
            Verdict::Fault(finding) => (Purpose::Reproduces(finding), Footprint::default()),
            _ => (Purpose::Panics(expected(&runs)), Footprint { paths: Vec::new(), ..Footprint::of(report, goals) }),
        };
        coverage.add(&footprint);
        let results = results(report).into_iter().map(|seen| Seen { value: Value::Unknown, ..seen }).collect();
        tests.push(Test { subject: program.len() - 1, program, results, footprint, motive, purpose });
    }
    Ok(tests)
}

/// The start that the messages of all the runs have in common.
fn expected(runs: &[Report]) -> String {
    let messages = runs
        .iter()
        .filter_map(|run| if let Ending::Panicked(panic) = &run.ending { panic.message.lines().next() } else { None });
    let common =
        |a: String, b: &str| a.chars().zip(b.chars()).take_while(|(a, b)| a == b).map(|(a, _)| a).collect::<String>();
    let whole = messages.clone().fold(messages.into_iter().next().unwrap_or_default().to_owned(), common);
    match whole.char_indices().nth(EXPECTED_LIMIT) {
        Some((limit, _)) => whole[..whole[..limit].rfind(' ').unwrap_or(limit)].to_owned(),
        None => whole,
    }
}
