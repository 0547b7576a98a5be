//! The last stage: the reports, the changes to the tree, the summary and the gates.

use std::path::Path;

use anyhow::Result;
use tracing::info_span;

use super::fresh::LastRun;
use super::{Context, Outcome, gates};
use crate::cargo::Unit;
use crate::files::write_file;
use crate::options::Verb;
use crate::output::is_ledger;
use crate::own::llvm::{ADVICE, Tools};
use crate::report::{html, lcov, markdown, sarif};
use crate::timing::Clock;
use crate::ui::Work;

const REPORT: &str = "report.json";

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
    if options.changes_tree() {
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
    gates::check(options, &outcome.report)?;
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
