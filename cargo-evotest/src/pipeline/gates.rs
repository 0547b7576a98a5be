//! Decides whether a finished run passes `--fail-under` and the `--deny` flags.

use std::fmt;

use super::request::Request;
use super::verb::Verb;
use crate::model::finding::Rank;
use crate::report::RunReport;

/// The run is done, and its result is not what `--fail-under` or a `--deny` flag asks for.
#[derive(Debug)]
pub struct GateFailure(String);

impl fmt::Display for GateFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for GateFailure {}

pub(super) fn check(request: &Request, report: &RunReport) -> Result<(), GateFailure> {
    if let Some(Verb::Diff { deny_changes, .. }) = request.verb {
        check_comparison(request, deny_changes, report)?;
    } else if let Some(least) = request.fail_under {
        check_coverage(request, least, report)?;
    }
    let findings = report.findings.len();
    if request.deny_findings && findings > 0 {
        return Err(GateFailure(format!(
            "`--deny-findings` allows no finding, and the run has {findings}"
        )));
    }
    let new_bugs = report.findings_of(Rank::Bug).filter(|it| it.is_new).count();
    if request.deny_new_findings && new_bugs > 0 {
        return Err(GateFailure(format!(
            "`--deny-new-findings` allows no new bug, and the run has {new_bugs}"
        )));
    }
    Ok(())
}

fn check_comparison(
    request: &Request,
    deny_changes: bool,
    report: &RunReport,
) -> Result<(), GateFailure> {
    let differences = report.differences.len();
    if deny_changes && differences > 0 {
        return Err(GateFailure(format!(
            "`--deny-changes` allows no difference, and the run has {differences}"
        )));
    }
    if (deny_changes || request.deny_findings || request.deny_new_findings)
        && let Some(comparison) = &report.comparison
        && comparison.cases == 0
        && let Some(first) = comparison.not_compared.first()
    {
        return Err(GateFailure(format!(
            "a `--deny` flag cannot pass, since no case ran on both revisions; {}:{} has changed, and {}",
            first.file, first.line, first.reason
        )));
    }
    Ok(())
}

fn check_coverage(request: &Request, least: f64, report: &RunReport) -> Result<(), GateFailure> {
    let tests = &report.tests;
    if let Some(name) = tests.own_failing.iter().chain(tests.failing.keys()).next() {
        return Err(GateFailure(format!(
            "`--fail-under` counts on tests that pass, and `{name}` fails"
        )));
    }
    // Having no goals is no failure under `--in-diff` or `--shard`, since these may select no function.
    let may_be_empty = request.in_diff.is_some() || request.shard.is_some();
    // Branches sort first, so another criterion is judged only without them.
    match report.totals().pop_first() {
        Some((criterion, tally)) if tally.percent() < least => {
            // The percentage is rounded down, so that it never reads as enough.
            let percent = (tally.percent() * 10.0).floor() / 10.0;
            Err(GateFailure(format!(
                "{criterion} coverage is {percent}%, and `--fail-under` asks for {least}%"
            )))
        }
        None if least > 0.0 && !may_be_empty => Err(GateFailure(format!(
            "no function was measured, and `--fail-under` asks for {least}%"
        ))),
        _ => Ok(()),
    }
}
