//! Adds what came of one unit to the run's report, bundle and changes.

use std::collections::BTreeSet;

use tracing::info_span;

use super::target::Target;
use super::{Context, Outcome};
use crate::goals::PointId;
use crate::goals::coverage::{Coverage, Footprint};
use crate::output::{Added, Revised, Status, StoredFile, portable};
use crate::report::results::{Lost, Results, WrittenTest};
use crate::report::{Report, Reproduced, functions, tables};
use crate::search::archive::Archive;
use crate::suite::{Purpose, Suite, Test};

const UNASSERTABLE: &str = "it gives nothing that can be asserted on every run";
const DISTURBING: &str =
    "it shares a static or the environment with other tests, which could then fail";

pub fn record(
    context: &Context,
    target: &Target<'_>,
    archive: &Archive<'_>,
    suite: &Suite,
    earlier: &[StoredFile],
    written: Added,
    outcome: &mut Outcome,
) {
    let _span = info_span!("report").entered();
    let problem = &target.built.problem;
    let own = problem.baseline.iter().flatten();
    let in_tree = tests(suite, &written, |it| {
        matches!(it, Status::Added | Status::Present)
    });
    let footprints = own.chain(in_tree.map(|test| &test.footprint));
    let mut results = Results {
        archive,
        coverage: Coverage::of(&problem.goals, footprints),
        before: problem
            .baseline
            .as_ref()
            .map(|own| Coverage::of(&problem.goals, own)),
        tests: named_tests(suite, earlier, &written),
        lost: dropped(suite, &written),
        approached: &suite.approached,
        settings: context.options.report_settings(),
    };
    let report = &mut outcome.report;
    report
        .tests
        .dropped
        .extend(results.lost.iter().map(|it| it.reason.to_owned()));
    for (test, status) in suite.tests.iter().zip(&written.statuses) {
        if let Status::Withheld(reason) = status {
            let footprint = &test.footprint;
            results.lost.push(Lost { footprint, reason });
        }
    }
    results
        .lost
        .extend(suite.disturbing.iter().map(|footprint| Lost {
            footprint,
            reason: DISTURBING,
        }));
    results
        .lost
        .extend(suite.unassertable.iter().map(|footprint| Lost {
            footprint,
            reason: UNASSERTABLE,
        }));
    report
        .functions
        .extend(functions::describe(&target.inventory(), &results));
    let reading = &target.reading;
    report.diagrams.extend(tables::diagrams(
        &reading.models,
        &reading.api,
        target.workspace,
        &results,
    ));
    for test in suite.earlier.iter().flatten() {
        report.findings.extend(reproduced(target, test, false));
    }
    for (test, status) in suite.tests.iter().zip(&written.statuses) {
        if *status != Status::Refuted {
            report
                .findings
                .extend(reproduced(target, test, *status != Status::Present));
        }
    }

    for file in earlier {
        report.tests.present += file.outline.tests.len();
        report.tests.unread.extend(file.unread());
    }
    report.tests.added += BTreeSet::from_iter(written.names.values()).len();
    report.tests.cases += written.names.len();
    report.tests.failing.extend(written.failing);
    report.warnings.extend(written.warnings);
    if context.options.output.bundle.is_some() {
        let text = portable::write(&target.author().planner, &suite.tests);
        outcome
            .bundle
            .add(target.unit, &target.mirror, text, archive.evaluations);
    }
}

pub fn record_revision(revised: Revised, report: &mut Report) {
    for name in &revised.left {
        let warning = format!("`{name}` fails, and is left alone since you have edited it");
        report.warnings.push(warning);
    }
    report.warnings.extend(revised.warnings);
    report.tests.followed.extend(revised.followed);
    report.tests.rewritten += revised.rewritten;
    report.tests.removed += revised.removed;
}

/// For a run that only measures. `approached` has the points that a test came near.
pub fn record_own_tests(
    context: &Context,
    target: &Target<'_>,
    approached: &BTreeSet<PointId>,
    report: &mut Report,
) {
    let _span = info_span!("report").entered();
    // A new archive holds the problem's baseline, and nothing else.
    let archive = Archive::new(&target.built.problem);
    let results = Results {
        archive: &archive,
        coverage: archive.coverage.clone(),
        before: None,
        tests: Vec::new(),
        lost: Vec::new(),
        approached,
        settings: context.options.report_settings(),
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
    let mut add =
        |name: String, footprint: &'a Footprint| tests.push(WrittenTest { name, footprint });
    let names = earlier.iter().flat_map(StoredFile::names_of_programs);
    for (name, test) in names.zip(&suite.earlier) {
        if let Some(test) = test {
            add(name, &test.footprint);
        }
    }
    for (&index, name) in &written.names {
        add(name.clone(), &suite.tests[index].footprint);
    }
    tests
}

fn dropped<'a>(suite: &'a Suite, written: &'a Added) -> Vec<Lost<'a>> {
    let mut dropped = Vec::new();
    for (test, status) in suite.tests.iter().zip(&written.statuses) {
        if let Status::Dropped(reason) = status {
            let footprint = &test.footprint;
            dropped.push(Lost { footprint, reason });
        }
    }
    dropped
}

/// `None` if the test is no reproducer.
fn reproduced(target: &Target<'_>, test: &Test, is_new: bool) -> Option<Reproduced> {
    let Purpose::Reproduces(finding) = &test.purpose else {
        return None;
    };
    let file = target.workspace.root().join(&finding.file);
    let text = target.mirror.text_of(&file).unwrap_or_default();
    let source = text.lines().nth((finding.line as usize).saturating_sub(1));
    Some(Reproduced {
        finding: finding.clone(),
        is_new,
        reproducer: portable::reproducer(&target.author().planner, &target.unit.crate_name(), test),
        source: source.unwrap_or_default().to_owned(),
    })
}
