//! The last lines of a run, which sum it up.

use super::print::{GOOD, print, print_aside, status_line, warning_line};
use super::settings::Terminal;
use crate::pipeline::Work;
use crate::report::{FunctionStatus, RunReport, Tallies, Tests};
use crate::util::timing::Stages;

/// More files than this are counted, and not named.
const FILE_NAME_LIMIT: usize = 3;

/// A stage that is shorter would be shown as `0.0s`.
const LEAST_SECONDS_SHOWN: f64 = 0.05;

pub(super) fn fresh(findings: usize, place: &str) {
    let advice = "nothing has changed since the last run; another `--seed` searches on";
    let reported = format!("{}, in {place}", counted(findings, "finding"));
    print(&(line("Fresh", advice) + &line("Reported", &reported)));
}

impl Terminal {
    pub(super) fn summary(&self, report: &RunReport, work: Work, place: &str) {
        let is_dry_run = self.settings.is_dry_run;
        let tests = &report.tests;
        let mut text = match work {
            Work::Compared => report
                .comparison
                .iter()
                .map(|it| self.comparison(report, it, place))
                .collect(),
            Work::Updated => self.findings(report) + &update(report, is_dry_run),
            Work::Measured => self.details(report) + &coverage(report) + &counts(report, place),
            Work::Bundled | Work::Wrote => {
                let added = match work {
                    Work::Bundled => line("Bundled", &added(tests, false)),
                    _ if is_dry_run => line("Would write", &added(tests, true)),
                    _ => line("Wrote", &added(tests, true)),
                };
                let findings = counted(report.findings.len(), "finding");
                let reported = line("Reported", &format!("{findings} in {place}"));
                self.details(report) + &coverage(report) + &added + &reported
            }
        };
        if self.is_verbose() {
            text += &line("Took", &time(&report.seconds.stages));
        }
        // Standard output has the diff in these cases.
        if is_dry_run || work == Work::Updated {
            print_aside(&text);
        } else {
            print(&text);
        }
    }
}

pub(super) fn tallies(goals: &Tallies) -> String {
    let parts: Vec<String> = goals
        .iter()
        .map(|(criterion, tally)| format!("{criterion} {tally}"))
        .collect();
    parts.join(", ")
}

fn line(verb: &str, text: &str) -> String {
    // A list after the colon may be empty.
    status_line(GOOD, verb, text.trim_end_matches(": "))
}

pub(super) fn counted(count: usize, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{count} {noun}{ending}")
}

fn coverage(report: &RunReport) -> String {
    let mut text = String::new();
    let before = report.totals_before();
    if !before.is_empty() {
        let tests = counted(report.tests.own, "test");
        text += &line("Before", &format!("{tests}: {}", tallies(&before)));
    }
    let tested = report
        .relevant()
        .filter(|it| it.status == FunctionStatus::Tested);
    let covered = format!(
        "{} of {}: {}",
        tested.count(),
        counted(report.relevant().count(), "function"),
        tallies(&report.totals())
    );
    text + &line("Covered", &covered)
}

fn added(tests: &Tests, names_files: bool) -> String {
    let mut text = counted(tests.added, "test");
    if tests.cases > tests.added {
        text += &format!(" of {}", counted(tests.cases, "case"));
    }
    if names_files && tests.added > 0 {
        text += " in ";
        text += &match tests.files.len() {
            1..=FILE_NAME_LIMIT => tests.files.join(", "),
            count => counted(count, "file"),
        };
    }
    if tests.present > 0 {
        text += &format!(", beside {} already there", tests.present);
    }
    text
}

/// What came of running the crate's own tests.
fn counts(report: &RunReport, place: &str) -> String {
    let mut text = String::new();
    if let Some(llvm) = &report.llvm {
        let counts = format!(
            "lines {} ({:.1}%), regions {} ({:.1}%)",
            llvm.lines,
            llvm.lines.percent(),
            llvm.regions,
            llvm.regions.percent()
        );
        text += &line("Counted", &counts);
    }
    let tests = counted(report.tests.own, "test");
    text + &line("Reported", &format!("{tests} passed, in {place}"))
}

fn update(report: &RunReport, is_dry_run: bool) -> String {
    let tests = &report.tests;
    let mut text: String = report.warnings.iter().map(|it| warning_line(it)).collect();
    for change in &tests.followed {
        text += &line("Followed", change);
    }
    if !tests.searched_again.is_empty() {
        let names = tests.searched_again.join(", ");
        text += &line("Searched", &format!("again for {names}"));
    }
    let verb = if is_dry_run {
        "Would update"
    } else {
        "Updated"
    };
    let rewritten = counted(report.tests.rewritten, "case");
    let removed = report.tests.removed;
    let mut counts = format!("{rewritten} rewritten, {removed} removed");
    if !tests.searched_again.is_empty() {
        counts += &format!(", {} added", tests.cases);
    }
    text + &line(verb, &counts)
}

/// The whole time, and then the stages, the longest first.
fn time(stages: &Stages) -> String {
    let mut shown: Vec<(&&str, &f64)> = stages.iter().collect();
    shown.retain(|(_, seconds)| **seconds >= LEAST_SECONDS_SHOWN);
    shown.sort_by(|a, b| b.1.total_cmp(a.1));
    let parts: Vec<String> = shown
        .iter()
        .map(|(name, seconds)| format!("{name} {seconds:.1}s"))
        .collect();
    format!("{:.1}s: {}", stages.values().sum::<f64>(), parts.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_stage_is_first_and_a_very_short_one_only_adds_to_the_whole() {
        let stages = Stages::from([("build", 1.02), ("report", 0.04), ("search", 6.0)]);
        assert_eq!(time(&stages), "7.1s: search 6.0s, build 1.0s");
    }
}
