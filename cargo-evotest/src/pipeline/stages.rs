//! The stages that run a unit's code. Each says on the terminal that it starts, and is timed.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tracing::info_span;

use super::memory::Memory;
use super::sharing::sharing;
use super::target::Target;
use super::{Context, Outcome};
use crate::cargo::support::Support;
use crate::exec::pool::WorkerPool;
use crate::findings::Rank;
use crate::goals::PointId;
use crate::options::Verb;
use crate::output::{Added, Step, StoredFile, portable};
use crate::own::OwnTests;
use crate::report::{Progress, Report, Reproduced};
use crate::search::archive::Archive;
use crate::search::{self, Settings};
use crate::suite::{self, Purpose, Suite};

/// An interrupt during a search loses about this much of it.
const SAVE_INTERVAL: Duration = Duration::from_secs(5);

/// A large archive is saved less often, so that the search has this many times as long as the saving.
const SEARCH_PER_SAVE: u32 = 100;

/// Makes what the crate's own tests cover the problem's baseline, and gives the points that they
/// came near.
pub fn run_own_tests(
    context: &Context,
    target: &mut Target<'_>,
    support: &Support,
    report: &mut Report,
) -> Result<BTreeSet<PointId>> {
    let _span = info_span!("own-tests").entered();
    let text = format!("the tests of {}", target.unit.title());
    context.ui.status("Running", &text);
    let tests = OwnTests {
        workspace: target.workspace,
        unit: target.unit,
        support,
        folder: target.folder.join("own"),
    };
    let measured = tests.measure(&mut target.mirror, &target.built.problem.goals)?;
    if matches!(context.options.verb, Some(Verb::SelfCheck)) {
        ensure!(measured.troubles.is_empty(), measured.troubles.join("\n"));
    }
    report.tests.own += measured.passed;
    report.tests.own_failing.extend(measured.failing);
    report.warnings.extend(measured.troubles);
    target.built.problem.baseline = Some(measured.footprints);
    Ok(measured.approached)
}

/// Fails if the tests of a search could not be written.
pub fn preflight(context: &Context, target: &Target<'_>) -> Result<()> {
    let _span = info_span!("verify").entered();
    if context.options.changes_tree() {
        target.author().check_writable()?;
    }
    target.author().check_compiles()
}

/// Saves what it finds for the next run, if this is a run that remembers.
pub fn search<'t>(
    context: &Context,
    target: &'t Target<'_>,
    pool: &WorkerPool,
    settings: Settings,
    outcome: &mut Outcome,
) -> Result<Archive<'t>> {
    let _span = info_span!("search").entered();
    context.ui.status("Searching", &target.unit.title());
    let problem = &target.built.problem;
    let total = problem.goals.total();
    let bar = context.ui.progress();
    let started = Instant::now();
    let samples: RefCell<Vec<(f64, usize)>> = RefCell::default();
    let remembers = context.options.remembers();
    let flags = &outcome.bundle.flags;
    let next_save = Cell::new(started + SAVE_INTERVAL);
    let archive = search::search(problem, settings, pool, &|archive| {
        let now = Instant::now();
        if remembers && now >= next_save.get() {
            // The save after the search reports an error that lasts.
            _ = Memory::save(target, flags, archive);
            next_save.set(now + SAVE_INTERVAL.max(now.elapsed() * SEARCH_PER_SAVE));
        }
        let met = archive.coverage.met;
        bar.show_search(met, total, archive.evaluations);
        let mut samples = samples.borrow_mut();
        if samples.last().is_none_or(|&(_, before)| before < met) {
            samples.push((started.elapsed().as_secs_f64(), met));
        }
    })?;
    if remembers {
        Memory::save(target, flags, &archive)?;
    }
    let report = &mut outcome.report;
    let mut samples = samples.into_inner();
    samples.push((started.elapsed().as_secs_f64(), archive.coverage.met));
    report.progress.push(Progress {
        unit: target.unit.title(),
        total,
        samples,
    });
    report.evaluations += archive.evaluations;
    Ok(archive)
}

/// In place of a search, runs the tests that the bundles hold.
pub fn merge<'t>(
    context: &Context,
    target: &'t Target<'_>,
    pool: &WorkerPool,
    report: &mut Report,
) -> Result<Archive<'t>> {
    let _span = info_span!("merge").entered();
    context.ui.status("Merging", &target.unit.title());
    let mut programs = Vec::new();
    let mut unread = 0;
    for bundle in &context.bundles {
        let text = bundle.tests(target.unit, &target.mirror)?;
        let (read, count) = portable::read(&target.built.problem.catalog, text)?;
        programs.extend(read);
        unread += count;
    }
    if unread > 0 {
        let warning = format!("{unread} of the bundles' tests cannot be read, and are left out");
        report.warnings.push(warning);
    }
    report.evaluations = context.bundles.iter().map(|it| it.evaluations).sum();
    search::gather(&target.built.problem, &programs, pool)
}

/// What each of the problem's seeds does now.
pub fn replay(context: &Context, target: &Target<'_>) -> Result<Suite> {
    let _span = info_span!("replay").entered();
    let pool = target.start_workers(context)?;
    suite::replay(&target.built.problem, &pool, &target.judge())
}

/// Shrinks the archive's programs, and makes tests of them.
pub fn design(
    context: &Context,
    target: &Target<'_>,
    archive: &Archive<'_>,
    pool: &WorkerPool,
) -> Result<Suite> {
    let _span = info_span!("shrink").entered();
    let text = format!("{} programs", archive.entries.len());
    context.ui.status("Shrinking", &text);
    let bar = context.ui.progress();
    suite::build(
        &target.built.problem,
        archive,
        pool,
        &target.judge(),
        context.options.design(),
        &sharing(&target.mirror, &target.built.problem.goals),
        &|done, all| bar.show(done, all, "programs"),
    )
}

/// Prints, compiles and runs the tests. The tree is not changed yet.
pub fn write(
    context: &Context,
    target: &Target<'_>,
    suite: &Suite,
    earlier: &[StoredFile],
    outcome: &mut Outcome,
) -> Result<Added> {
    let _span = info_span!("verify").entered();
    let text = format!("{} cases", suite.tests.len());
    context.ui.status("Verifying", &text);
    let limit = context.options.output.max_tests;
    let left = limit.map(|limit| limit.saturating_sub(outcome.report.tests.added));
    let bar = context.ui.progress();
    let watch = |step: Step| bar.show(step as usize, Step::COUNT, step.describe());
    target
        .author()
        .add(&suite.tests, earlier, left, &mut outcome.changes, &watch)
}

/// Moves the stored tests that could touch the user's files into a scratch folder, or removes them.
pub fn make_safe(context: &Context, target: &Target<'_>, outcome: &mut Outcome) -> Result<()> {
    let _span = info_span!("verify").entered();
    let revised = target.author().make_safe(&mut outcome.changes)?;
    let (rewritten, removed) = (revised.rewritten, revised.removed);
    if rewritten + removed > 0 {
        let text = format!(
            "stored cases that could touch your files: {rewritten} isolated, {removed} removed"
        );
        context.ui.status("Changed", &text);
    }
    super::record::record_revision(revised, &mut outcome.report);
    Ok(())
}

/// A bug that happened before the diff too is not new.
pub fn excuse_old_bugs(
    context: &Context,
    target: &Target<'_>,
    suite: &Suite,
    findings: &mut [Reproduced],
) -> Result<()> {
    let Some(diff) = context
        .focus
        .diff
        .as_ref()
        .filter(|_| context.options.output.deny_new_findings)
    else {
        return Ok(());
    };
    let _span = info_span!("verify").entered();
    let mut suspects = Vec::new();
    let mut tests = Vec::new();
    for found in findings
        .iter_mut()
        .filter(|it| it.is_new && it.finding.rank == Rank::Bug)
    {
        let purpose = Purpose::Reproduces(found.finding.clone());
        if let Some(test) = suite.tests.iter().find(|it| it.purpose == purpose) {
            suspects.push(found);
            tests.push(test);
        }
    }
    for position in target.author().failing_before(&tests, &diff.old_texts)? {
        suspects[position].is_new = false;
    }
    Ok(())
}
