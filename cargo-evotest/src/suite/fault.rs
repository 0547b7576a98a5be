//! Turns panics, hangs and crashes into findings, or into `#[should_panic]` tests where they are meant.

use std::mem::discriminant;

use anyhow::Result;
use evotest_runtime::protocol::{Detail, Ending, Report};

use super::runner::{Runner, results};
use super::shrink::shrink;
use super::{Purpose, Seen, Test, states};
use crate::findings::{Judge, Verdict};
use crate::goals::coverage::{Coverage, Footprint};

use crate::executor::{AMPLE_FUEL, Batch};
use crate::program::{Program, Value};
use crate::search::archive::{Archive, Fault};
use crate::search::has_large_number;

/// The most of a panic's message that a test expects.
const EXPECTED_LIMIT: usize = 60;

fn verdict(judge: &dyn Judge, program: &Program, report: &Report) -> Verdict {
    let is_at_end = !report.ending.is_clean() && report.statement as usize + 1 >= program.len();
    if is_at_end {
        judge.judge(program, report)
    } else {
        Verdict::Excused
    }
}

/// Whether two reports end in the same fault, or in the same deliberate panic.
fn is_alike(a: (&Verdict, &Report), b: (&Verdict, &Report)) -> bool {
    match (a.0, b.0, &a.1.ending, &b.1.ending) {
        (Verdict::Fault(a), Verdict::Fault(b), ..) => a.place() == b.place(),
        (Verdict::Meant, Verdict::Meant, Ending::Panicked(a), Ending::Panicked(b)) => {
            (&a.file, a.line) == (&b.file, b.line)
        }
        _ => false,
    }
}

/// A test for each place with a fault or a deliberate panic that no `earlier` test has, and for each such panic that adds to `coverage`.
pub fn tests(
    runner: &Runner<'_>,
    archive: &Archive<'_>,
    judge: &dyn Judge,
    earlier: &[&Test],
    mut coverage: Coverage<'_>,
) -> Result<Vec<Test>> {
    // A long run or a deep recursion on a huge number is only to be expected.
    let is_telling = |fault: &&Fault| match fault.ending {
        Ending::OutOfFuel | Ending::StackOverflow | Ending::TimedOut => {
            !has_large_number(&fault.entry.program)
        }
        _ => matches!(fault.ending, Ending::Panicked(_) | Ending::Crashed(_)),
    };
    let mut faults: Vec<&Fault> = archive
        .panics
        .iter()
        .chain(archive.stops.values())
        .filter(is_telling)
        .collect();
    let catalog = &runner.problem.catalog;
    faults.retain(|fault| {
        fault.entry.program.calls_target(catalog)
            && (!runner.problem.goals.is_narrowed || !fault.entry.footprint.points.is_empty())
    });
    faults.sort_by_cached_key(|fault| fault.entry.program.weight());
    let (mut tests, mut known) = (Vec::new(), Vec::new());
    for test in earlier
        .iter()
        .filter(|test| test.purpose != Purpose::Passes)
    {
        let program = test.program.prefix(test.subject + 1);
        known.extend(
            runner
                .values(&program)?
                .map(|report| (verdict(judge, &program, &report), report)),
        );
    }
    for Fault { entry, ending } in faults {
        let Some(report) = runner.values(&entry.program)? else {
            continue;
        };
        let first = verdict(judge, &entry.program, &report);
        let motive = if first == Verdict::Meant {
            coverage.news(&entry.footprint).points
        } else {
            Vec::new()
        };
        let is_known = first == Verdict::Meant && runner.problem.baseline.is_some()
            || known
                .iter()
                .any(|(verdict, other)| is_alike((verdict, other), (&first, &report)));
        if first == Verdict::Excused || motive.is_empty() && is_known {
            continue;
        }
        let does_same = |program: &Program, other: &Report| {
            let has_motive = motive
                .iter()
                .all(|&point| other.hits.iter().any(|hit| hit.0 == point.0));
            has_motive && is_alike((&verdict(judge, program, other), other), (&first, &report))
        };
        let mut program = Program::clone(&entry.program);
        if matches!(&first, Verdict::Fault(finding) if finding.kind.depends_on_state()) {
            program = states::shortcut(
                runner,
                program,
                archive.corpus.iter().map(|it| &**it),
                &does_same,
            )?;
        }
        let program = if *ending == Ending::TimedOut {
            program
        } else {
            shrink(runner, program, &[], &does_same)?
        };
        if let Some(test) = confirmed(runner, program, &report, judge)? {
            coverage.add(&test.footprint);
            tests.push(Test { motive, ..test });
            known.push((first, report));
        }
    }
    Ok(tests)
}

/// The test of a program, if it ends as `like` did on every run.
pub fn confirmed(
    runner: &Runner<'_>,
    program: Program,
    like: &Report,
    judge: &dyn Judge,
) -> Result<Option<Test>> {
    let mut batches = [0, 1, 2].map(|_| Batch::new([&program], Detail::Values, AMPLE_FUEL));
    (
        batches[0].is_alone,
        batches[1].header.world,
        batches[2].header.world,
    ) = (true, 1, 2);
    let count = if matches!(like.ending, Ending::Panicked(_)) {
        batches.len()
    } else {
        1
    };
    let runs: Vec<Report> = runner
        .run(batches.into_iter().take(count))?
        .into_iter()
        .flatten()
        .collect();
    let Some(report) = runs
        .first()
        .filter(|report| discriminant(&report.ending) == discriminant(&like.ending))
    else {
        return Ok(None);
    };
    let first = verdict(judge, &program, report);
    let (purpose, footprint) = match first {
        _ if !runs
            .iter()
            .all(|run| is_alike((&verdict(judge, &program, run), run), (&first, report))) =>
        {
            return Ok(None);
        }
        Verdict::Fault(finding) => (Purpose::Reproduces(finding), Footprint::default()),
        _ => (
            Purpose::Panics(expected(&runs)),
            Footprint {
                paths: Vec::new(),
                ..Footprint::of(report, &runner.problem.goals)
            },
        ),
    };
    let results = results(report)
        .into_iter()
        .map(|seen| Seen {
            value: Value::Unknown,
            ..seen
        })
        .collect();
    let state = if let Purpose::Reproduces(finding) = &purpose {
        finding.diagram.as_ref().and_then(|it| it.state.clone())
    } else {
        None
    };
    let test = Test {
        subject: program.len() - 1,
        program,
        results,
        footprint,
        bodies: runner.bodies(report),
        motive: Vec::new(),
        purpose,
    };
    match state {
        Some(state) => states::expecting(runner, test, &state).map(Some),
        None => Ok(Some(test)),
    }
}

/// The start that the messages of all the runs have in common.
fn expected(runs: &[Report]) -> String {
    let messages = runs.iter().filter_map(|run| {
        if let Ending::Panicked(panic) = &run.ending {
            panic.message.lines().next()
        } else {
            None
        }
    });
    let common = |a: String, b: &str| {
        a.chars()
            .zip(b.chars())
            .take_while(|(a, b)| a == b)
            .map(|(a, _)| a)
            .collect::<String>()
    };
    let whole = messages.clone().fold(
        messages.into_iter().next().unwrap_or_default().to_owned(),
        common,
    );
    match whole.char_indices().nth(EXPECTED_LIMIT) {
        Some((limit, _)) => whole[..whole[..limit].rfind(' ').unwrap_or(limit)].to_owned(),
        None => whole,
    }
}
