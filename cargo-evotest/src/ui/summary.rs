//! The summary of a run, and the output of `list`.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::Write as _;

use clap::ValueEnum;

use super::{GOOD, MARGIN, Ui, WARNING, inert, print};
use crate::goals::Criterion;
use crate::report::{Function, Report, Reproduced, Status, Tally};

/// With more functions, only `--verbose` lists them.
const LIST_LIMIT: usize = 20;

fn name_of(criterion: Criterion) -> String {
    criterion.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

fn tallies(goals: &BTreeMap<Criterion, Tally>) -> String {
    let each = goals.iter().map(|(&criterion, it)| {
        format!("{} {}/{}{}", name_of(criterion), it.covered, it.total, if it.capped { "+" } else { "" })
    });
    each.collect::<Vec<String>>().join(", ")
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn diagnostic(found: &Reproduced) -> String {
    let (finding, number) = (&found.finding, found.finding.line.to_string());
    let (pad, kind) = (" ".repeat(number.len()), format!("{:?}", finding.kind).to_lowercase());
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
                format!("{WARNING}{:>12}{WARNING:#} {:width$}  {}\n", "Skipped", function.name, inert(reason))
            }
            None => format!("{GOOD}{:>12}{GOOD:#} {:width$}  {}\n", "Tested", function.name, tallies(&function.goals)),
        };
        for missed in
            function.not_reached.iter().filter(|missed| self.is_verbose || missed.criterion == Criterion::Branch)
        {
            let distance =
                missed.distance.map_or(String::new(), |distance| format!(" (closest distance {distance:.3e})"));
            let distance = missed
                .distance
                .filter(|it| *it < 1e6)
                .map_or(distance, |it| format!(" (closest distance {})", (it * 1e3).round() / 1e3));
            let what = if missed.criterion == Criterion::Mutation { "mutant survives" } else { "not reached" };
            _ = writeln!(text, "{:13}{what}: {}:{}: {}{distance}", "", function.file, missed.line, inert(&missed.goal));
        }
        function.notes.iter().for_each(|note| _ = writeln!(text, "{:13}note: {}", "", inert(note)));
        text
    }

    /// `place` is where the report was saved.
    pub fn summary(&self, report: &Report, place: &str) {
        let relevant: Vec<&Function> = report
            .functions
            .iter()
            .filter(|it| self.is_verbose || it.selected || it.status == Status::Tested)
            .collect();
        let mut text: String = report.findings.iter().map(diagnostic).collect();
        if self.is_verbose || relevant.len() <= LIST_LIMIT {
            let width = relevant.iter().map(|function| function.name.len()).max().unwrap_or(0).min(40);
            text.extend(relevant.iter().map(|function| self.function(function, width)));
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
        let (tests, tested) =
            (&report.tests, relevant.iter().filter(|function| function.status == Status::Tested).count());
        let present =
            if tests.present > 0 { format!(", beside {} already there", tests.present) } else { String::new() };
        let files = if (1..=3).contains(&tests.files.len()) {
            tests.files.join(", ")
        } else {
            counted(tests.files.len(), "file")
        };
        let files = if tests.added > 0 { format!(" in {files}") } else { String::new() };
        let lines = [
            ("Covered", format!("{tested} of {}: {}", counted(relevant.len(), "function"), tallies(&report.totals()))),
            (
                if self.is_dry_run { "Would write" } else { "Wrote" },
                format!("{}{files}{present}", counted(tests.added, "test")),
            ),
            ("Reported", format!("{} in {place}", counted(report.findings.len(), "finding"))),
        ];
        lines
            .iter()
            .for_each(|(verb, line)| _ = writeln!(text, "{GOOD}{verb:>12}{GOOD:#} {}", line.trim_end_matches(": ")));
        match () {
            _ if self.is_quiet => {}
            _ if self.is_dry_run => _ = anstream::stderr().write_all(text.as_bytes()),
            _ => print(&text),
        }
    }

    pub fn update_summary(&self, report: &Report) {
        for warning in report.warnings.iter().filter(|_| !self.is_quiet) {
            _ = writeln!(anstream::stderr(), "{WARNING}warning{WARNING:#}: {}", inert(warning));
        }
        let verb = if self.is_dry_run { "Would update" } else { "Updated" };
        self.status(
            verb,
            &format!("{} rewritten, {} removed", counted(report.tests.rewritten, "test"), report.tests.removed),
        );
    }

    /// One line of `list`. `reason` says why no test would call the function.
    pub fn listing(&self, name: &str, place: &str, reason: Option<&str>) {
        print(&match reason {
            None => format!("{GOOD}test{GOOD:#} {name} ({place})\n"),
            Some(reason) => format!("{WARNING}skip{WARNING:#} {name} ({place}): {}\n", inert(reason)),
        });
    }
}
