//! The last stage: the reports, the changes to the tree, the summary and the gates.

use std::fmt;
use std::path::Path;

use anyhow::Result;
use tracing::info_span;

use super::fresh::LastRun;
use super::{Context, Outcome};
use crate::cargo::Unit;
use crate::files::write_file;
use crate::findings::Rank;
use crate::options::{Options, Verb};
use crate::output::is_ledger;
use crate::own::llvm::{ADVICE, Tools};
use crate::report::{Report, html, lcov, markdown, sarif};
use crate::timing::Clock;
use crate::ui::Work;

const REPORT: &str = "report.json";

/// The run is done, and its result is not what `--fail-under` or a `--deny` flag asks for.
#[derive(Debug)]
pub struct Gate(String);

impl fmt::Display for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Gate {}

pub(super) fn finish(
    context: &Context,
    units: &[Unit],
    mut outcome: Outcome,
    clock: &Clock,
) -> Result<()> {
    let _span = info_span!("report").entered();
    let Context {
        options,
        workspace,
        ui,
        ..
    } = context;
    let output = &options.output;
    let work = match options.verb {
        Some(Verb::List | Verb::Trials { .. } | Verb::Sample { .. }) => return Ok(()),
        Some(Verb::Update | Verb::Clean) => Work::Updated,
        Some(Verb::Coverage { .. } | Verb::SelfCheck) => Work::Measured,
        Some(Verb::Diff { .. }) => Work::Compared,
        None if output.bundle.is_some() => Work::Bundled,
        None | Some(Verb::Merge { .. }) => Work::Wrote,
    };
    if matches!(options.verb, Some(Verb::Coverage { .. })) && !outcome.sources.is_empty() {
        count_lines(context, &units[0], &mut outcome);
    }
    let changed = outcome
        .changes
        .real()
        .filter(|(path, _)| !is_ledger(path))
        .map(|(path, _)| workspace.relative(path));
    outcome.report.tests.files = changed.collect();
    outcome.report.packages = units.iter().map(|it| it.package.name.to_string()).collect();
    outcome.report.close(clock.stages());
    let place = workspace.work.join(REPORT);
    save(context, &outcome, &place)?;

    if output.dry_run || matches!(options.verb, Some(Verb::Update)) && !output.quiet {
        ui.diff(&outcome.changes.diff(|path| workspace.relative(path)))?;
    }
    if !output.dry_run && work != Work::Bundled {
        outcome.changes.apply()?;
    }
    // A test that fails is to be shown again.
    if let Some(mut inputs) = outcome.inputs
        && outcome.report.tests.failing.is_empty()
    {
        inputs.note_written(outcome.changes.real().map(|(path, _)| path));
        LastRun::save(workspace, &inputs, &outcome.report)?;
    }
    ui.results(&outcome.report, work, &workspace.relative(&place));
    if work != Work::Updated {
        check_gates(options, &outcome.report)?;
    }
    Ok(())
}

/// Ends a run that has nothing to do.
pub(super) fn repeat(context: &Context, last: LastRun, clock: &Clock) -> Result<()> {
    let place = context.workspace.work.join(REPORT);
    let findings = last.count_findings();
    last.repeat_report(&place, clock.stages())?;
    context
        .ui
        .fresh(findings, &context.workspace.relative(&place));
    Ok(())
}

fn count_lines(context: &Context, unit: &Unit, outcome: &mut Outcome) {
    let _span = info_span!("llvm").entered();
    let report = &mut outcome.report;
    let Some(tools) = Tools::find(&unit.rustc) else {
        report.warnings.push(ADVICE.to_owned());
        return;
    };
    context.ui.status("Counting", "lines and regions with LLVM");
    match tools.count(&context.workspace, &outcome.sources) {
        Ok(counts) => report.llvm = Some(counts),
        Err(error) => {
            report
                .warnings
                .push(format!("LLVM gave no counts: {error:#}"));
            report.warnings.push(ADVICE.to_owned());
        }
    }
}

/// Writes the report to `place`, and each other file that is asked for.
fn save(context: &Context, outcome: &Outcome, place: &Path) -> Result<()> {
    let report = &outcome.report;
    let output = &context.options.output;
    report.save(place)?;
    if let Some(Verb::Coverage { lcov: Some(file) }) = &context.options.verb {
        match &report.llvm {
            Some(counts) => write_file(file, &counts.lcov)?,
            None => write_file(file, lcov::of(report, context.workspace.root()))?,
        }
    }
    if let (
        Some(Verb::Diff {
            markdown: Some(file),
            ..
        }),
        Some(comparison),
    ) = (&context.options.verb, &report.comparison)
    {
        write_file(file, markdown::comment(comparison, &report.differences))?;
    }
    if let Some(file) = &output.html {
        write_file(file, html::page(report))?;
    }
    if let Some(file) = &output.sarif {
        write_file(file, sarif::log(report, context.workspace.root()))?;
    }
    if let Some(file) = &output.bundle {
        outcome.bundle.save(file)?;
    }
    Ok(())
}

fn check_gates(options: &Options, report: &Report) -> Result<(), Gate> {
    let output = &options.output;
    let differences = report.differences.len();
    if matches!(
        options.verb,
        Some(Verb::Diff {
            deny_changes: true,
            ..
        })
    ) && differences > 0
    {
        return Err(Gate(format!(
            "`--deny-changes` allows no difference, and the run has {differences}"
        )));
    }
    // Branches sort first, so another criterion is judged only without them.
    if let Some(least) = output.fail_under
        && let Some((criterion, tally)) = report.totals().pop_first()
        && tally.percent() < least
    {
        // Rounded down, so that it never reads as enough.
        let percent = (tally.percent() * 10.0).floor() / 10.0;
        return Err(Gate(format!(
            "{criterion} coverage is {percent}%, and `--fail-under` asks for {least}%"
        )));
    }
    let findings = report.findings.len();
    if output.deny_findings && findings > 0 {
        return Err(Gate(format!(
            "`--deny-findings` allows no finding, and the run has {findings}"
        )));
    }
    let new_bugs = report.findings_of(Rank::Bug).filter(|it| it.is_new).count();
    if output.deny_new_findings && new_bugs > 0 {
        return Err(Gate(format!(
            "`--deny-new-findings` allows no new bug, and the run has {new_bugs}"
        )));
    }
    Ok(())
}
