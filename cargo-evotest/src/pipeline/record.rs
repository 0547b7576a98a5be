//! Adds what came of one unit to the run's report, bundle and changes.

use std::collections::BTreeSet;

use anyhow::Result;
use tracing::info_span;

use super::cargo_target::CargoTarget;
use super::context::{Context, RunOutcome};
use crate::execute::pool::WorkerPool;
use crate::maintain::{Aftermath, StoredFile, portable};
use crate::model::finding::{Finding, Rank};
use crate::model::goals::TargetId;
use crate::model::goals::coverage::{Coverage, CoverageSet};
use crate::refine::{Purpose, Suite, Test};
use crate::report::compared::Compared;
use crate::report::results::{Lost, Results};
use crate::report::test_index::{TestIndex, WrittenTest};
use crate::report::{FunctionReport, Reproduced, RunReport, functions, tables};
use crate::search::archive::Archive;
use crate::write::status::{Added, Revised, Status};

const UNASSERTABLE: &str = "it gives nothing that can be asserted on every run";
const DISTURBING: &str =
    "it shares a static or the environment with other tests, which could then fail";

/// What the search leaves for the report.
pub struct Searched<'a> {
    archive: &'a Archive<'a>,
    compared: Compared,
}

impl<'a> Searched<'a> {
    pub fn new(
        target: &CargoTarget<'_>,
        archive: &'a Archive<'a>,
        pool: &WorkerPool,
    ) -> Result<Self> {
        let _span = info_span!("report").entered();
        let compared = Compared::gather(&target.built.problem.goals, archive, pool)?;
        Ok(Self { archive, compared })
    }
}

pub fn record(
    context: &Context,
    target: &CargoTarget<'_>,
    searched: &Searched<'_>,
    suite: &Suite,
    earlier: &[StoredFile],
    written: Added,
    outcome: &mut RunOutcome,
) {
    let _span = info_span!("report").entered();
    let problem = &target.built.problem;
    let archive = searched.archive;
    let own = problem.baseline.iter().flatten();
    let in_tree = tests(suite, &written, |it| {
        matches!(it, Status::Added | Status::Present)
    });
    let coverage_sets: Vec<&CoverageSet> =
        own.chain(in_tree.map(|test| &test.coverage_set)).collect();
    let unrefuted = tests(suite, &written, |it| *it != Status::Refuted);
    let mut results = Results {
        archive,
        compared: &searched.compared,
        coverage: Coverage::of(&problem.goals, coverage_sets.iter().copied()),
        before: problem
            .baseline
            .as_ref()
            .map(|own| Coverage::of(&problem.goals, own)),
        tests: TestIndex::new(coverage_sets, named_tests(suite, earlier, &written)),
        findings: unrefuted.filter_map(finding_of).collect(),
        lost: dropped(suite, &written),
        approached: &suite.approached,
        settings: context.request.report_settings(),
    };
    let report = &mut outcome.report;
    report
        .tests
        .dropped
        .extend(results.lost.iter().map(|it| it.reason.to_owned()));
    for (test, status) in suite.tests.iter().zip(&written.statuses) {
        if let Status::Withheld(reason) = status {
            let coverage_set = &test.coverage_set;
            results.lost.push(Lost {
                coverage_set,
                reason,
            });
        }
    }
    results
        .lost
        .extend(suite.disturbing.iter().map(|coverage_set| Lost {
            coverage_set,
            reason: DISTURBING,
        }));
    results
        .lost
        .extend(suite.unassertable.iter().map(|coverage_set| Lost {
            coverage_set,
            reason: UNASSERTABLE,
        }));
    report
        .functions
        .extend(functions::describe(&target.inventory(), &results));
    let reading = &target.reading;
    report.diagrams.extend(tables::diagrams(
        &reading.diagrams,
        &reading.api,
        target.workspace,
        &results,
    ));
    for test in suite.earlier.iter().flatten() {
        let found = reproduced(target, test, &report.functions, false);
        report.findings.extend(found);
    }
    record_new_findings(target, suite, &written, report);

    let names = BTreeSet::from_iter(written.names.values());
    for file in earlier {
        let stored = file.outline.tests.iter().map(|it| file.full_name(&it.name));
        report.tests.extended += stored.filter(|it| names.contains(it)).count();
        report.tests.present += file.outline.tests.len();
        report.tests.unread.extend(file.unread());
    }
    report.tests.added += names.len();
    report.tests.cases += written.names.len();
    report.tests.failing.extend(written.failing);
    report.warnings.extend(written.warnings);
    if context.request.bundle.is_some() {
        let text = portable::write(&target.author().planner, &suite.tests);
        outcome
            .bundle
            .add(target.unit, &target.instrumented, text, archive.evaluations);
    }
}

/// The findings of a search's tests.
pub fn record_new_findings(
    target: &CargoTarget<'_>,
    suite: &Suite,
    written: &Added,
    report: &mut RunReport,
) {
    for (test, status) in suite.tests.iter().zip(&written.statuses) {
        if *status != Status::Refuted {
            let is_new = *status != Status::Present;
            let found = reproduced(target, test, &report.functions, is_new);
            report.findings.extend(found);
        }
    }
}

/// The faults that `update` has seen. One on an input that used to work is a new bug, however odd that input is.
pub fn record_faults(target: &CargoTarget<'_>, aftermath: &Aftermath, report: &mut RunReport) {
    let known = aftermath.known_faults.iter();
    report
        .findings
        .extend(known.filter_map(|it| reproduced(target, it, &[], false)));
    let regressions = aftermath.regressions.iter();
    for mut found in regressions.filter_map(|it| reproduced(target, it, &[], true)) {
        found.finding.rank = Rank::Bug;
        report
            .findings
            .retain(|it| it.is_new || it.finding.place() != found.finding.place());
        report.findings.push(found);
    }
}

pub fn record_revision(revised: Revised, report: &mut RunReport) {
    report.warnings.extend(revised.warnings);
    report.tests.followed.extend(revised.followed);
    report.tests.rewritten += revised.rewritten;
    report.tests.removed += revised.removed;
}

/// For a run that only measures. `approached` has the points that a test came near.
pub fn record_own_tests(
    context: &Context,
    target: &CargoTarget<'_>,
    approached: &BTreeSet<TargetId>,
    report: &mut RunReport,
) {
    let _span = info_span!("report").entered();
    // A new archive holds the problem's baseline, and nothing else.
    let archive = Archive::new(&target.built.problem);
    let own = target.built.problem.baseline.iter().flatten();
    let results = Results {
        archive: &archive,
        compared: &Compared::default(),
        coverage: archive.coverage.clone(),
        before: None,
        tests: TestIndex::new(own, Vec::new()),
        findings: Vec::new(),
        lost: Vec::new(),
        approached,
        settings: context.request.report_settings(),
    };
    report
        .functions
        .extend(functions::describe(&target.inventory(), &results));
}

/// The tests of earlier runs, and the new ones that `is_wanted` takes.
fn tests<'a>(
    suite: &'a Suite,
    written: &'a Added,
    is_wanted: fn(&Status) -> bool,
) -> impl Iterator<Item = &'a Test> {
    let new = suite.tests.iter().zip(&written.statuses);
    let wanted = new
        .filter(move |(_, status)| is_wanted(status))
        .map(|(test, _)| test);
    suite.earlier.iter().flatten().chain(wanted)
}

fn named_tests<'a>(
    suite: &'a Suite,
    earlier: &[StoredFile],
    written: &Added,
) -> Vec<WrittenTest<'a>> {
    let mut tests = Vec::new();
    let mut add = |name: String, coverage_set: &'a CoverageSet| {
        tests.push(WrittenTest { name, coverage_set })
    };
    let names = earlier.iter().flat_map(StoredFile::names_of_cases);
    for (name, test) in names.zip(&suite.earlier) {
        if let Some(test) = test {
            add(name, &test.coverage_set);
        }
    }
    for (&index, name) in &written.names {
        add(name.clone(), &suite.tests[index].coverage_set);
    }
    tests
}

fn dropped<'a>(suite: &'a Suite, written: &'a Added) -> Vec<Lost<'a>> {
    let mut dropped = Vec::new();
    for (test, status) in suite.tests.iter().zip(&written.statuses) {
        if let Status::Dropped(reason) = status {
            let coverage_set = &test.coverage_set;
            dropped.push(Lost {
                coverage_set,
                reason,
            });
        }
    }
    dropped
}

/// `None` if the test is no reproducer.
fn finding_of(test: &Test) -> Option<&Finding> {
    match &test.purpose {
        Purpose::Reproduces(finding) => Some(finding),
        _ => None,
    }
}

/// The name of the innermost function that a finding lies in, or else of the one that is called.
fn culprit(
    target: &CargoTarget<'_>,
    test: &Test,
    finding: &Finding,
    functions: &[FunctionReport],
) -> Option<String> {
    let last = test.case.statements.last()?;
    let called = target.built.problem.catalog[last.op].function;
    let called = called.map(|id| target.inventory().name(id));
    let around = functions.iter().filter(|it| it.holds(finding));
    // The functions that one macro makes share their lines.
    let innermost = around.max_by_key(|it| (it.span.start, Some(&it.name) == called.as_ref()));
    innermost.map(|it| it.name.clone()).or(called)
}

fn reproduced(
    target: &CargoTarget<'_>,
    test: &Test,
    functions: &[FunctionReport],
    is_new: bool,
) -> Option<Reproduced> {
    let finding = finding_of(test)?;
    let file = target.workspace.root().join(&finding.file);
    let text = target.instrumented.text_of(&file).unwrap_or_default();
    let source = text.lines().nth((finding.line as usize).saturating_sub(1));
    Some(Reproduced {
        finding: finding.clone(),
        function: culprit(target, test, finding, functions),
        is_new,
        reproducer: portable::reproducer(&target.author().planner, &target.unit.crate_name(), test),
        source: source.unwrap_or_default().to_owned(),
    })
}
