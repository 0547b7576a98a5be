//! Decides whether a finished run passes `--fail-under` and the `--deny` flags.

use std::fmt;

use crate::findings::Rank;
use crate::options::{Options, Verb};
use crate::report::Report;

/// The run is done, and its result is not what `--fail-under` or a `--deny` flag asks for.
#[derive(Debug)]
pub struct Gate(String);

impl fmt::Display for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Gate {}

pub(super) fn check(options: &Options, report: &Report) -> Result<(), Gate> {
    let output = &options.output;
    if let Some(Verb::Diff { deny_changes, .. }) = options.verb {
        check_comparison(options, deny_changes, report)?;
    } else if let Some(least) = output.fail_under {
        check_coverage(options, least, report)?;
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

fn check_comparison(options: &Options, deny_changes: bool, report: &Report) -> Result<(), Gate> {
    let differences = report.differences.len();
    if deny_changes && differences > 0 {
        return Err(Gate(format!(
            "`--deny-changes` allows no difference, and the run has {differences}"
        )));
    }
    let output = &options.output;
    if (deny_changes || output.deny_findings || output.deny_new_findings)
        && let Some(comparison) = &report.comparison
        && comparison.programs == 0
        && let Some(first) = comparison.not_compared.first()
    {
        return Err(Gate(format!(
            "a `--deny` flag cannot pass, since no case ran on both revisions; {}:{} has changed, and {}",
            first.file, first.line, first.reason
        )));
    }
    Ok(())
}

fn check_coverage(options: &Options, least: f64, report: &Report) -> Result<(), Gate> {
    let tests = &report.tests;
    if let Some(name) = tests.own_failing.iter().chain(tests.failing.keys()).next() {
        return Err(Gate(format!(
            "`--fail-under` counts on tests that pass, and `{name}` fails"
        )));
    }
    // A diff or a shard may hold no function.
    let may_be_empty = options.selection.in_diff.is_some() || options.selection.shard.is_some();
    // Branches sort first, so another criterion is judged only without them.
    match report.totals().pop_first() {
        Some((criterion, tally)) if tally.percent() < least => {
            // Rounded down, so that it never reads as enough.
            let percent = (tally.percent() * 10.0).floor() / 10.0;
            Err(Gate(format!(
                "{criterion} coverage is {percent}%, and `--fail-under` asks for {least}%"
            )))
        }
        None if least > 0.0 && !may_be_empty => Err(Gate(format!(
            "no function was measured, and `--fail-under` asks for {least}%"
        ))),
        _ => Ok(()),
    }
}
