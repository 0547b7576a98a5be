//! Makes a passing test for each new thing that a test case of the archive does.

use std::collections::BTreeSet;

use anyhow::Result;

use super::minimize::degenerate_arguments;
use super::runner::Runner;
use super::settings::SizePolicy;
use super::subject::Calls;
use super::suite::Suite;
use super::test::{Test, Unusualness};
use super::{design, direct, size_policy, stability};
use crate::model::catalog::OpId;
use crate::model::goals::{BodyId, Coverage, CoverageSet, TargetId, TargetKind};
use crate::model::test_case::{Slots, TestCase};
use crate::search::entry::Entry;

/// A callback that is told how many test cases are done, and how many there are.
pub type OnProgress<'a> = &'a dyn Fn(usize, usize);

struct Intake<'a> {
    runner: &'a Runner<'a>,
    suite: &'a mut Suite,
    /// The subject of each test that had nothing deterministic to assert.
    failed: BTreeSet<OpId>,
    size_policy: SizePolicy,
    /// How many more tests may be designed only for paths and pairs.
    optional_designs: usize,
    watch: OnProgress<'a>,
}

/// Adds tests until the suite meets those goals of the `entries` that a test can meet.
pub fn add_tests(
    suite: &mut Suite,
    runner: &Runner<'_>,
    entries: &[Entry],
    size_policy: SizePolicy,
    watch: OnProgress<'_>,
) -> Result<()> {
    let mut intake = Intake {
        runner,
        suite,
        failed: BTreeSet::new(),
        size_policy,
        optional_designs: size_policy.optional_designs(),
        watch,
    };
    let serializations = direct::serializations(runner)?;
    let mut spare = intake.take_in(entries.iter().chain(&serializations).collect())?;
    // A test that proves unstable leaves its goals to the test cases that it had made redundant, and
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
            let is_degenerate = degenerate_arguments(&entry.case) > 0;
            (
                !entry.coverage_set.is_success,
                is_degenerate,
                entry.case.weight(),
            )
        });
        let goals = &self.runner.problem.goals;
        let mut coverage = self.suite.coverage(self.runner.problem);
        let mut fresh = Vec::new();
        let mut spare = Vec::new();
        for (done, &entry) in entries.iter().enumerate() {
            (self.watch)(done, entries.len());
            let news = size_policy::required(goals, coverage.uncovered(&entry.coverage_set));
            if news.targets.is_empty() {
                spare.push(entry);
            }
            fresh.extend(self.tests_of(&entry.case, news, &mut coverage)?);
        }
        // The tests so far meet many paths and pairs in passing. The next ones do the same for pairs across methods.
        entries.retain(|entry| self.size_policy.is_promising(&entry.case));
        for entry in &entries {
            fresh.extend(self.optional_tests_of(entry, false, &mut coverage)?);
        }
        if self.size_policy == SizePolicy::Off {
            for entry in &entries {
                fresh.extend(self.optional_tests_of(entry, true, &mut coverage)?);
            }
        }
        if !fresh.is_empty() {
            self.keep_stable(fresh)?;
        }
        Ok(spare)
    }

    /// Tests for an entry's new pairs across methods, or else for its other pairs and its paths.
    fn optional_tests_of(
        &mut self,
        entry: &Entry,
        is_across: bool,
        coverage: &mut Coverage<'_>,
    ) -> Result<Vec<Test>> {
        let goals = coverage.goals;
        let is_wanted = |&target: &TargetId| {
            goals.pair(target).is_some() && goals.pair_across_methods(target).is_some() == is_across
        };
        let mut tests = Vec::new();
        while self.optional_designs > 0 {
            let met_before = coverage.met;
            let mut news = coverage.uncovered(&entry.coverage_set);
            news.targets.retain(is_wanted);
            news.paths.retain(|_| !is_across);
            if news.targets.is_empty() && news.paths.is_empty() {
                break;
            }
            self.optional_designs -= 1;
            tests.extend(self.tests_of(&entry.case, news, coverage)?);
            // Shrinking may have traded the entry's paths for others that were as new.
            if coverage.met == met_before
                || coverage.uncovered(&entry.coverage_set).paths.is_empty()
            {
                break;
            }
        }
        Ok(tests)
    }

    /// A test for each call of `case` that has some of the new goals, so that each test is about
    /// one thing. They are added to `coverage`.
    fn tests_of(
        &mut self,
        case: &TestCase,
        mut news: CoverageSet,
        coverage: &mut Coverage<'_>,
    ) -> Result<Vec<Test>> {
        if news.targets.is_empty() && news.paths.is_empty() {
            return Ok(Vec::new());
        }
        let runner = self.runner;
        let goals = &runner.problem.goals;
        let incidental = incidental_bodies(runner, case)?;
        news.targets
            .retain(|&target| !incidental.contains(&goals.target(target).body));
        news.paths
            .retain(|path| !incidental.contains(&BodyId(path.body)));
        let mut tests = Vec::new();
        for behaviour in Calls::of(runner, case)?.part(&news) {
            let Some(mut test) = design::simplest(runner, coverage, case, &behaviour)? else {
                continue;
            };
            if test.unusualness != Unusualness::None {
                let met_before = coverage.met;
                while let Some(relative) = design::relative(runner, coverage, &test, &behaviour)? {
                    let met = coverage.met;
                    tests.extend(self.admit(relative, coverage)?);
                    if coverage.met == met {
                        break;
                    }
                }
                if coverage.met > met_before {
                    match design::simplest(runner, coverage, &test.case, &behaviour)? {
                        Some(rest) => test = rest,
                        None => continue,
                    }
                }
            }
            tests.extend(self.admit(test, coverage)?);
        }
        Ok(tests)
    }

    /// Adds a test to `coverage`, with all the mutants that it kills. `None` if it cannot fail.
    fn admit(&mut self, mut test: Test, coverage: &mut Coverage<'_>) -> Result<Option<Test>> {
        let runner = self.runner;
        runner.add_kills(&mut test, &mut self.suite.approached)?;
        let catalog = &runner.problem.catalog;
        if !test.asserts(catalog) || test.is_premature(catalog) {
            self.reject(test.subject_op(), test.coverage_set);
            return Ok(None);
        }
        coverage.add(&test.coverage_set);
        Ok(Some(test))
    }

    /// Confirms `tests` together with those of the suite, which they may disturb.
    fn keep_stable(&mut self, mut tests: Vec<Test>) -> Result<()> {
        tests.append(&mut self.suite.tests);
        let subjects: Vec<OpId> = tests.iter().map(Test::subject_op).collect();
        let verdicts = stability::confirm(self.runner, tests)?;
        for (verdict, subject) in verdicts.into_iter().zip(subjects) {
            match verdict {
                Ok(test) => self.suite.tests.push(test),
                Err(coverage_set) => self.reject(subject, coverage_set),
            }
        }
        Ok(())
    }

    fn reject(&mut self, subject: OpId, coverage_set: CoverageSet) {
        self.failed.insert(subject);
        self.suite.unassertable.push(coverage_set);
    }
}

/// The bodies that `case` runs only through functions that were not selected.
fn incidental_bodies(runner: &Runner<'_>, case: &TestCase) -> Result<BTreeSet<BodyId>> {
    let problem = runner.problem;
    let mut unselected: Slots = 0;
    let mut has_body = false;
    for (slot, statement) in case.statements.iter().enumerate() {
        if !problem.catalog[statement.op].is_target {
            unselected |= 1 << slot;
            has_body |= problem.callee(statement.op).is_some();
        }
    }
    if !has_body {
        return Ok(BTreeSet::new());
    }
    let whole = runner.values(case)?;
    let part = runner.values(&case.only(&problem.catalog, unselected))?;
    let (Some(whole), Some(part)) = (whole, part) else {
        return Ok(BTreeSet::new());
    };
    // A hit holds its count, so these bodies are entered as often with the targets as without.
    Ok(part
        .hits
        .iter()
        .filter(|hit| whole.hits.contains(hit))
        .map(|hit| problem.goals.target(TargetId(hit.0)))
        .filter(|target| target.kind == TargetKind::Entry)
        .map(|target| target.body)
        .collect())
}
