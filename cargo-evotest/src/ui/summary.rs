//! The summary of a run.

use std::fmt::Write as _;
use std::io::Write as _;

use super::{GOOD, MARGIN, Ui, WARNING, inert, print};
use crate::goals::Criterion;
use crate::models::RowKind;
use crate::report::{Function, Report, Reproduced, Status, Tallies};

/// How many of a function's missed branches are shown without `-v`.
const MISSED_LIMIT: usize = 10;

/// With more functions, only `--verbose` lists them.
const LIST_LIMIT: usize = 20;

fn tallies(goals: &Tallies) -> String {
    goals
        .iter()
        .map(|(criterion, tally)| format!("{criterion} {tally}"))
        .collect::<Vec<String>>()
        .join(", ")
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn diagnostic(found: &Reproduced) -> String {
    let (finding, number) = (&found.finding, found.finding.line.to_string());
    let (pad, kind) = (" ".repeat(number.len()), finding.kind);
    format!(
        "{WARNING}{kind}{WARNING:#}: {}\n{pad}{MARGIN}-->{MARGIN:#} {}:{number}\n{pad} {MARGIN}|\n{number} |{MARGIN:#} {}\n\
         {pad} {MARGIN}|\n{pad} ={MARGIN:#} reproducer: {}\n\n",
        inert(&finding.message),
        finding.file,
        inert(&found.source),
        found.reproducer
    )
}

impl Ui {
    fn function(&self, function: &Function, width: usize) -> String {
        let mut text = match &function.reason {
            Some(reason) => {
                format!(
                    "{WARNING}{:>12}{WARNING:#} {:width$}  {}\n",
                    "Skipped",
                    function.name,
                    inert(reason)
                )
            }
            None => format!(
                "{GOOD}{:>12}{GOOD:#} {:width$}  {}\n",
                "Tested",
                function.name,
                tallies(&function.goals)
            ),
        };
        let mut all_missed = function
            .not_reached
            .iter()
            .filter(|missed| self.is_verbose || missed.criterion == Criterion::Branch);
        for missed in all_missed.by_ref().take(if self.is_verbose {
            usize::MAX
        } else {
            MISSED_LIMIT
        }) {
            let distance = missed
                .distance
                .map_or(String::new(), |_| format!(" ({})", missed.why()));
            let what = if missed.criterion == Criterion::Mutation {
                "mutant survives"
            } else {
                "not reached"
            };
            _ = writeln!(
                text,
                "{:13}{what}: {}:{}: {}{distance}",
                "",
                function.file,
                missed.line,
                inert(&missed.goal)
            );
        }
        if let more @ 1.. = all_missed.count() {
            _ = writeln!(text, "{:13}not reached: {more} more, which `-v` shows", "");
        }
        function
            .notes
            .iter()
            .for_each(|note| _ = writeln!(text, "{:13}note: {}", "", inert(note)));
        text
    }

    /// The findings, the functions if there are few, and the warnings.
    fn details(&self, report: &Report) -> String {
        let shown: Vec<&Function> = if self.is_verbose {
            report.functions.iter().collect()
        } else {
            report.relevant().collect()
        };
        let mut text: String = report.findings.iter().map(diagnostic).collect();
        if self.is_verbose || shown.len() <= LIST_LIMIT {
            let width = shown
                .iter()
                .map(|function| function.name.len())
                .max()
                .unwrap_or(0)
                .min(40);
            text.extend(shown.iter().map(|function| self.function(function, width)));
        }
        for diagram in report
            .diagrams
            .iter()
            .filter(|diagram| !diagram.goals.is_empty())
        {
            let goals: Vec<String> = diagram
                .goals
                .iter()
                .rev()
                .map(|(name, tally)| format!("{name} {tally}"))
                .collect();
            _ = writeln!(
                text,
                "{GOOD}{:>12}{GOOD:#} {} against {}: {}",
                "Checked",
                diagram.name,
                diagram.file,
                goals.join(", ")
            );
            for row in diagram
                .rows
                .iter()
                .filter(|row| !row.covered && (self.is_verbose || row.kind != RowKind::Ignored))
            {
                let from = row
                    .from
                    .as_ref()
                    .map_or(String::new(), |from| format!(" from {from}"));
                _ = writeln!(
                    text,
                    "{:13}not reached: {}:{}: `{}`{from} to {}",
                    "",
                    diagram.file,
                    row.line,
                    row.function,
                    inert(&row.outcome)
                );
            }
        }
        let dropped = report
            .tests
            .dropped
            .iter()
            .filter(|_| self.is_verbose)
            .map(|reason| format!("a test was dropped: {reason}"));
        for (name, said) in &report.tests.failing {
            _ = writeln!(
                text,
                "{WARNING}warning{WARNING:#}: `{name}` fails now; if the change is meant, run `cargo evotest update`"
            );
            said.lines()
                .skip(1)
                .filter(|line| !line.starts_with("note: run with"))
                .for_each(|line| _ = writeln!(text, "    {}", inert(line)));
        }
        for warning in report.warnings.iter().cloned().chain(dropped) {
            _ = writeln!(text, "{WARNING}warning{WARNING:#}: {}", inert(&warning));
        }
        text
    }

    /// `lines` follow that of the goals.
    fn conclude(&self, report: &Report, lines: Vec<(&str, String)>) {
        let (mut text, tested) = (
            self.details(report),
            report
                .relevant()
                .filter(|it| it.status == Status::Tested)
                .count(),
        );
        let before = Some(report.totals_before())
            .filter(|totals| !totals.is_empty())
            .map(|totals| {
                (
                    "Before",
                    format!(
                        "{}: {}",
                        counted(report.tests.own, "test"),
                        tallies(&totals)
                    ),
                )
            });
        let covered = (
            "Covered",
            format!(
                "{tested} of {}: {}",
                counted(report.relevant().count(), "function"),
                tallies(&report.totals())
            ),
        );
        for (verb, line) in before.into_iter().chain([covered]).chain(lines) {
            _ = writeln!(
                text,
                "{GOOD}{verb:>12}{GOOD:#} {}",
                line.trim_end_matches(": ")
            );
        }
        match () {
            _ if self.is_quiet => {}
            _ if self.is_dry_run => _ = anstream::stderr().write_all(text.as_bytes()),
            _ => print(&text),
        }
    }

    pub(super) fn summary(&self, report: &Report, place: &str) {
        let tests = &report.tests;
        let present = if tests.present > 0 {
            format!(", beside {} already there", tests.present)
        } else {
            String::new()
        };
        let files = if (1..=3).contains(&tests.files.len()) {
            tests.files.join(", ")
        } else {
            counted(tests.files.len(), "file")
        };
        let files = if tests.added > 0 && !self.makes_bundle {
            format!(" in {files}")
        } else {
            String::new()
        };
        let verb = match () {
            _ if self.makes_bundle => "Bundled",
            _ if self.is_dry_run => "Would write",
            _ => "Wrote",
        };
        self.conclude(
            report,
            vec![
                (
                    verb,
                    format!("{}{files}{present}", counted(tests.added, "test")),
                ),
                (
                    "Reported",
                    format!("{} in {place}", counted(report.findings.len(), "finding")),
                ),
            ],
        );
    }

    pub(super) fn coverage_summary(&self, report: &Report, place: &str) {
        let llvm = report.llvm.iter().map(|it| {
            (
                "Counted",
                format!(
                    "lines {} ({:.1}%), regions {} ({:.1}%)",
                    it.lines,
                    it.lines.percent(),
                    it.regions,
                    it.regions.percent()
                ),
            )
        });
        self.conclude(
            report,
            llvm.chain([(
                "Reported",
                format!("{} passed, in {place}", counted(report.tests.own, "test")),
            )])
            .collect(),
        );
    }

    pub(super) fn update_summary(&self, report: &Report) {
        for warning in report.warnings.iter().filter(|_| !self.is_quiet) {
            _ = writeln!(
                anstream::stderr(),
                "{WARNING}warning{WARNING:#}: {}",
                inert(warning)
            );
        }
        let verb = if self.is_dry_run {
            "Would update"
        } else {
            "Updated"
        };
        self.status(
            verb,
            &format!(
                "{} rewritten, {} removed",
                counted(report.tests.rewritten, "test"),
                report.tests.removed
            ),
        );
    }
}
