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
