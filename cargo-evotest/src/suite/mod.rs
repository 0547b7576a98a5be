//! From the archive to a small suite: shrink, observe, confirm, and drop what is redundant.

pub mod check;
mod direct;
mod fault;
pub mod minimize;
mod observe;
mod replay;
mod runner;
mod shrink;
mod stability;
mod states;

use std::collections::{BTreeSet, VecDeque};

use anyhow::Result;
use evotest_runtime::protocol::{Path, Report};

use crate::catalog::{Catalog, Kind, OpId};
use crate::executor::Executor;
use crate::findings::{Finding, Judge};
use crate::goals::coverage::{Coverage, Footprint};
use crate::goals::{BodyId, PointId};
use crate::program::generate::Pool;
use crate::program::{Program, Value, members};
use crate::search::Problem;
use crate::search::archive::{Archive, Entry};
use check::Check;
use minimize::Minimizer;
use runner::Runner;

/// What a statement gave.
#[derive(Clone, Debug, PartialEq)]
pub struct Seen {
    pub value: Value,
    pub needs_drop: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Purpose {
    Passes,
    /// Its last statement panics on purpose, with a message that starts so.
    Panics(String),
    /// It fails until a fault is fixed.
    Reproduces(Finding),
}

#[derive(Clone)]
pub struct Test {
    pub program: Program,
    /// One for each statement that returned.
    pub results: Vec<Seen>,
    /// The statement that the test is about.
    pub subject: usize,
    pub footprint: Footprint,
    /// The bodies that it runs.
    pub bodies: BTreeSet<BodyId>,
    /// The goals for which it was chosen.
    pub motive: Vec<PointId>,
    pub purpose: Purpose,
}

#[derive(Default)]
pub struct Suite {
    /// What the tests of earlier runs are now, one for each of the problem's seeds.
    pub earlier: Vec<Option<Test>>,
    pub tests: Vec<Test>,
    /// Programs that met a goal, but gave nothing that can be asserted on every run.
    pub unassertable: Vec<Footprint>,
    /// The points that some test came near, among them each mutant that it passed and did not kill.
    pub approached: BTreeSet<PointId>,
}

impl Test {
    /// How the result of a statement is asserted.
    pub fn check(&self, catalog: &Catalog, index: usize) -> Option<Check> {
        let (op, value) = (
            &catalog[self.program.statements[index].op],
            &self.results.get(index)?.value,
        );
        let is_kept = self.program.kept >> index & 1 == 1;
        // A value that is passed on is asserted only if it is plain, and comes from the code under test.
        let is_plain =
            || matches!(value, Value::Int(_) | Value::Text(_)) || catalog[op.result].equals_text;
        let is_wanted = op.kind != Kind::Let && (!is_kept || op.is_target && is_plain());
        Check::of(catalog, op.result, value).filter(|_| is_wanted)
    }

    /// An assertion about values that the subject never touches says nothing about it.
    fn asserts(&self, catalog: &Catalog) -> bool {
        let own = self
            .program
            .groups()
            .into_iter()
            .filter(|group| group >> self.subject & 1 == 1);
        self.purpose != Purpose::Passes
            || own
                .flat_map(members)
                .any(|index| self.check(catalog, index).is_some())
    }
}

/// The last call of a function that holds one of the `points`, or else the last that does more than show a value.
fn subject_of(problem: &Problem, program: &Program, points: &[PointId]) -> usize {
    let merit = |index: &usize| {
        let op = program.statements[*index].op;
        let holds_goal = points
            .iter()
            .any(|&point| Some(problem.goals.point(point).body) == problem.callees[op.0 as usize]);
        (
            problem.catalog[op].is_target,
            holds_goal,
            problem.catalog[op].view.is_none(),
        )
    };
    (0..program.len()).max_by_key(merit).unwrap_or(0)
}

/// A suite of the tests that are already written, and no others.
pub fn replay(problem: &Problem, executor: &dyn Executor, judge: &dyn Judge) -> Result<Suite> {
    let mut suite = Suite::default();
    suite.earlier = replay::replay(
        &Runner::new(problem, executor, &Pool::default(), Vec::new()),
        &problem.seeds,
        judge,
        &mut suite,
    )?;
    Ok(suite)
}

pub fn build(
    problem: &Problem,
    archive: &Archive<'_>,
    executor: &dyn Executor,
    judge: &dyn Judge,
    minimizer: Minimizer,
) -> Result<Suite> {
    let (mut runner, mut suite) = (
        Runner::new(problem, executor, &archive.pool, archive.lethal.clone()),
        replay(problem, executor, judge)?,
    );
    runner.unsteady = stability::unsteady_constructors(&runner)?;
    // A test that proves unstable leaves its goals to the programs that it had made redundant, and to direct calls.
    let mut failed = BTreeSet::new();
    let spare = suite.take_in(&runner, archive.entries.iter().collect(), &mut failed)?;
    let direct = direct::entries(
        &runner,
        &suite.coverage(problem),
        &suite.unassertable,
        &failed,
    )?;
    suite.take_in(
        &runner,
        spare.into_iter().chain(&direct).collect(),
        &mut failed,
    )?;
    let coverage = suite.coverage(problem);
    let earlier: Vec<&Test> = suite.earlier.iter().flatten().collect();
    let fixed = problem
        .baseline
        .iter()
        .flatten()
        .chain(earlier.iter().map(|test| &test.footprint));
    suite.tests = minimize::minimize(
        &problem.goals,
        fixed.collect(),
        std::mem::take(&mut suite.tests),
        minimizer,
    );
    suite
        .tests
        .extend(fault::tests(&runner, archive, judge, &earlier, coverage)?);
    Ok(suite)
}

impl Suite {
    /// Adds a test for what is new in each entry, and gives back the entries that had nothing new.
    /// The subject of each test that cannot be asserted goes into `failed`.
    fn take_in<'e>(
        &mut self,
        runner: &Runner<'_>,
        mut entries: Vec<&'e Entry>,
        failed: &mut BTreeSet<OpId>,
    ) -> Result<Vec<&'e Entry>> {
        entries.sort_by_cached_key(|entry| entry.program.weight());
        let (problem, mut pending) = (runner.problem, VecDeque::from(entries));
        let (mut coverage, mut fresh, mut spare) = (self.coverage(problem), Vec::new(), Vec::new());
        let subject = |test: &Test| test.program.statements[test.subject].op;
        while let Some(entry) = pending.pop_front() {
            if coverage.gain(&entry.footprint) == 0 {
                spare.push(entry);
                continue;
            }
            let before = coverage.met;
            let incidental = runner.incidental(&entry.program)?;
            for part in behaviours(problem, entry, &coverage, &incidental) {
                let Some(test) = make_test(runner, &coverage, &entry.program, &part)? else {
                    continue;
                };
                let test = runner.with_kills(test, &mut self.approached)?;
                if test.asserts(&problem.catalog) {
                    coverage.add(&test.footprint);
                    fresh.push(test);
                } else {
                    failed.insert(subject(&test));
                    self.unassertable.push(test.footprint);
                }
            }
            // Shrinking may have traded the entry's paths for others that were as new.
            if coverage.met > before && !coverage.news(&entry.footprint).paths.is_empty() {
                pending.push_front(entry);
            }
        }
        if !fresh.is_empty() {
            fresh.append(&mut self.tests);
            let subjects: Vec<OpId> = fresh.iter().map(subject).collect();
            for (verdict, subject) in stability::confirm(runner, fresh)?.into_iter().zip(subjects) {
                failed.extend(verdict.is_err().then_some(subject));
                verdict.map_or_else(
                    |footprint| self.unassertable.push(footprint),
                    |test| self.tests.push(test),
                );
            }
        }
        Ok(spare)
    }

    fn coverage<'a>(&self, problem: &'a Problem) -> Coverage<'a> {
        let written = self
            .earlier
            .iter()
            .flatten()
            .chain(&self.tests)
            .map(|test| &test.footprint);
        Coverage::of(
            &problem.goals,
            problem.baseline.iter().flatten().chain(written),
        )
    }
}

/// The new goals of an entry, parted by the calls that they belong to, so that each test is about one thing.
/// Those in the `incidental` bodies are left out.
fn behaviours(
    problem: &Problem,
    entry: &Entry,
    coverage: &Coverage<'_>,
    incidental: &BTreeSet<BodyId>,
) -> Vec<Footprint> {
    let (mut rest, mut parts) = (coverage.news(&entry.footprint), Vec::new());
    rest.points
        .retain(|&point| !incidental.contains(&problem.goals.point(point).body));
    rest.paths
        .retain(|path| !incidental.contains(&BodyId(path.body)));
    for body in entry
        .program
        .statements
        .iter()
        .filter_map(|statement| problem.callees[statement.op.0 as usize])
    {
        let points = rest
            .points
            .extract_if(.., |point| problem.goals.point(*point).body == body)
            .collect();
        parts.push(Footprint {
            points,
            paths: rest
                .paths
                .extract_if(.., |path| BodyId(path.body) == body)
                .collect(),
        });
    }
    parts.push(rest);
    parts
}

/// The simplest form of `program` that meets the new goals among `wanted`, with its assertions.
fn make_test(
    runner: &Runner<'_>,
    coverage: &Coverage<'_>,
    program: &Program,
    wanted: &Footprint,
) -> Result<Option<Test>> {
    let (goals, news) = (&runner.problem.goals, coverage.news(wanted));
    let path_gain = |mut paths: Vec<Path>| {
        paths.retain(|path| news.paths.iter().any(|new| new.body == path.body));
        coverage.gain(&Footprint {
            points: Vec::new(),
            paths,
        })
    };
    let gain = path_gain(news.paths.clone());
    let keeps_goals = |program: &Program, report: &Report| {
        report.statement as usize == program.len()
            && report.ending.is_clean()
            && news
                .points
                .iter()
                .all(|&point| report.hits.iter().any(|hit| hit.0 == point.0))
            && (gain == 0 || path_gain(report.paths.clone()) >= gain)
    };
    // A helper alone may have reached a private function. A test must call a target.
    if news.points.len() + gain == 0 || !program.calls_target(&runner.problem.catalog) {
        return Ok(None);
    }
    let (prey, motive): (Vec<PointId>, Vec<PointId>) = news
        .points
        .iter()
        .partition(|&&point| goals.is_mutant(point));
    let program = shrink::shrink(runner, program.clone(), &prey, &keeps_goals)?;
    let subject = subject_of(runner.problem, &program, &news.points);
    let (program, subject) =
        states::watched(runner.problem, &program, subject, false).unwrap_or((program, subject));
    Ok(observe::observe(runner, &program, subject)?.map(|test| Test { motive, ..test }))
}
