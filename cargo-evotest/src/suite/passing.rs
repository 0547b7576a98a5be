//! Makes a passing test for each new thing that a program of the archive does.

use std::collections::{BTreeSet, VecDeque};

use anyhow::Result;
use evotest_runtime::protocol::{Path, Report};

use super::minimize::degenerate_arguments;
use super::runner::{Runner, reaches_all};
use super::subject::Calls;
use super::{Suite, Test, direct, idiom, observe, shrink, stability, states, typical};
use crate::catalog::OpId;
use crate::goals::coverage::{Coverage, Footprint};
use crate::goals::{BodyId, PointId, PointKind};
use crate::program::draft::Draft;
use crate::program::{Program, Slots};
use crate::search::archive::Entry;

struct Intake<'a> {
    runner: &'a Runner<'a>,
    suite: &'a mut Suite,
    /// The subject of each test that had nothing steady to assert.
    failed: BTreeSet<OpId>,
}

/// Adds tests until the suite meets those goals of the `entries` that a test can meet.
pub fn add_tests(suite: &mut Suite, runner: &Runner<'_>, entries: &[Entry]) -> Result<()> {
    let mut intake = Intake {
        runner,
        suite,
        failed: BTreeSet::new(),
    };
    let mut spare = intake.take_in(entries.iter().collect())?;
    // A test that proves unstable leaves its goals to the programs that it had made redundant, and
    // to direct calls.
    let coverage = intake.suite.coverage(runner.problem);
    let direct = direct::entries(
        runner,
        &coverage,
        &intake.suite.unassertable,
        &intake.failed,
    )?;
    spare.extend(&direct);
    intake.take_in(spare)?;
    Ok(())
}

impl Intake<'_> {
    /// Adds a test for what is new in each entry, and gives back the entries that had nothing new.
    fn take_in<'e>(&mut self, mut entries: Vec<&'e Entry>) -> Result<Vec<&'e Entry>> {
        // An ordinary call that succeeds claims the main path, and leaves the rest only their own goals.
        entries.sort_by_cached_key(|entry| {
            let is_degenerate = degenerate_arguments(&entry.program) > 0;
            (
                !entry.footprint.is_success,
                is_degenerate,
                entry.program.weight(),
            )
        });
        let mut pending = VecDeque::from(entries);
        let mut coverage = self.suite.coverage(self.runner.problem);
        let mut fresh = Vec::new();
        let mut spare = Vec::new();
        let mut used = Vec::new();
        let goals = &self.runner.problem.goals;
        while let Some(entry) = pending.pop_front() {
            if coverage.gain(&entry.footprint) == 0 {
                spare.push(entry);
                continue;
            }
            let met_before = coverage.met;
            let mut news = coverage.uncovered(&entry.footprint);
            news.points
                .retain(|&point| goals.pair_across_methods(point).is_none());
            fresh.extend(self.tests_of(&entry.program, news, &mut coverage)?);
            used.push(entry);
            // Shrinking may have traded the entry's paths for others that were as new.
            if coverage.met > met_before && !coverage.uncovered(&entry.footprint).paths.is_empty() {
                pending.push_front(entry);
            }
        }
        // Pairs across methods come last, since the other tests meet many of them in passing.
        for entry in used {
            let mut news = coverage.uncovered(&entry.footprint);
            news.points
                .retain(|&point| goals.pair_across_methods(point).is_some());
            news.paths.clear();
            fresh.extend(self.tests_of(&entry.program, news, &mut coverage)?);
        }
        if !fresh.is_empty() {
            self.keep_stable(fresh)?;
        }
        Ok(spare)
    }

    /// A test for each call of `program` that has some of the new goals, so that each test is about
    /// one thing. They are added to `coverage`.
    fn tests_of(
        &mut self,
        program: &Program,
        mut news: Footprint,
        coverage: &mut Coverage<'_>,
    ) -> Result<Vec<Test>> {
        if news.points.is_empty() && news.paths.is_empty() {
            return Ok(Vec::new());
        }
        let runner = self.runner;
        let goals = &runner.problem.goals;
        let incidental = incidental_bodies(runner, program)?;
        news.points
            .retain(|&point| !incidental.contains(&goals.point(point).body));
        news.paths
            .retain(|path| !incidental.contains(&BodyId(path.body)));
        let mut tests = Vec::new();
        for behaviour in Calls::of(runner, program)?.part(&news) {
            let Some(mut test) = make_test(runner, coverage, program, &behaviour)? else {
                continue;
            };
            runner.add_kills(&mut test, &mut self.suite.approached)?;
            if test.asserts(&runner.problem.catalog) {
                coverage.add(&test.footprint);
                tests.push(test);
            } else {
                self.reject(test.subject_op(), test.footprint);
            }
        }
        Ok(tests)
    }

    /// Confirms `tests` together with those of the suite, which they may disturb.
    fn keep_stable(&mut self, mut tests: Vec<Test>) -> Result<()> {
        tests.append(&mut self.suite.tests);
        let subjects: Vec<OpId> = tests.iter().map(Test::subject_op).collect();
        let verdicts = stability::confirm(self.runner, tests)?;
        for (verdict, subject) in verdicts.into_iter().zip(subjects) {
            match verdict {
                Ok(test) => self.suite.tests.push(test),
                Err(footprint) => self.reject(subject, footprint),
            }
        }
        Ok(())
    }

    fn reject(&mut self, subject: OpId, footprint: Footprint) {
        self.failed.insert(subject);
        self.suite.unassertable.push(footprint);
    }
}

/// The bodies that `program` runs only through functions that were not selected.
fn incidental_bodies(runner: &Runner<'_>, program: &Program) -> Result<BTreeSet<BodyId>> {
    let problem = runner.problem;
    let mut unselected: Slots = 0;
    let mut has_body = false;
    for (slot, statement) in program.statements.iter().enumerate() {
        if !problem.catalog[statement.op].is_target {
            unselected |= 1 << slot;
            has_body |= problem.callees[statement.op.0 as usize].is_some();
        }
    }
    if !has_body {
        return Ok(BTreeSet::new());
    }
    let mut draft = Draft::new(&problem.catalog);
    draft.copy_some(program, unselected);
    let whole = runner.values(program)?;
    let part = runner.values(&draft.finish())?;
    let (Some(whole), Some(part)) = (whole, part) else {
        return Ok(BTreeSet::new());
    };
    // A hit holds its count, so these bodies are entered as often with the targets as without.
    Ok(part
        .hits
        .iter()
        .filter(|hit| whole.hits.contains(hit))
        .map(|hit| problem.goals.point(PointId(hit.0)))
        .filter(|point| point.kind == PointKind::Entry)
        .map(|point| point.body)
        .collect())
}

/// The simplest form of `program` that meets the new goals among `wanted`, with its assertions.
fn make_test(
    runner: &Runner<'_>,
    coverage: &Coverage<'_>,
    program: &Program,
    wanted: &Footprint,
) -> Result<Option<Test>> {
    let problem = runner.problem;
    let news = coverage.uncovered(wanted);
    // Any paths through the same bodies will do, if they add as much.
    let path_gain = |paths: &[Path]| {
        let alike = paths
            .iter()
            .filter(|path| news.paths.iter().any(|new| new.body == path.body));
        coverage.gain(&Footprint {
            points: Vec::new(),
            paths: alike.cloned().collect(),
            is_success: false,
        })
    };
    let gain = path_gain(&news.paths);
    // An unselected function alone may have reached a private one. A test must call a target.
    if news.points.len() + gain == 0 || !program.calls_target(&problem.catalog) {
        return Ok(None);
    }
    let keeps_goals = |program: &Program, report: &Report| {
        report.statement as usize == program.len()
            && report.ending.is_clean()
            && (report.is_success() || !news.is_success)
            && reaches_all(report, &news.points)
            && (gain == 0 || path_gain(&report.paths) >= gain)
    };
    let (mutants, goals): (Vec<PointId>, Vec<PointId>) = news
        .points
        .iter()
        .partition(|&&point| problem.goals.is_mutant(point));
    let program = shrink::shrink(runner, program.clone(), &mutants, &keeps_goals)?;
    let program = idiom::rebuild(runner, program, &news.points, &keeps_goals)?;
    let program = typical::make_typical(runner, program, &mutants, &keeps_goals)?;
    let subject = Calls::of(runner, &program)?.subject(&news);
    let (program, subject) =
        states::with_state_checks(problem, &program, subject, false).unwrap_or((program, subject));
    let test = observe::focused(runner, &program, subject, &mutants, &keeps_goals)?;
    Ok(test.map(|test| Test { goals, ..test }))
}
