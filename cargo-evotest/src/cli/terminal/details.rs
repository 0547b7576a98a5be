//! What stands above the summary: the findings, the functions, the diagrams and the warnings.

use super::print::{
    GOOD, MARGIN, OMISSION, VERB_WIDTH, WARNING, escape_controls, shortened, status_line,
    warning_line,
};
use super::settings::Terminal;
use super::summary::{counted, tallies};
use crate::model::finding::Rank;
use crate::model::goals::Criterion;
use crate::project::diagrams::RowKind;
use crate::report::tables::DiagramReport;
use crate::report::{FunctionReport, Missed, Reproduced, RunReport};

/// How many of a function's missed branches are shown without `-v`.
const MISSED_LIMIT: usize = 10;

/// With more functions, only `--verbose` lists them.
const LIST_LIMIT: usize = 20;

/// A longer name juts out, so that it does not push all the other lines to the right.
const NAME_WIDTH_LIMIT: usize = 40;

/// A failed `assert_eq!` prints three lines.
const FAILURE_LINE_LIMIT: usize = 3;

impl Terminal {
    pub(super) fn details(&self, report: &RunReport) -> String {
        let mut text = self.findings(report);
        text += &self.functions(report);
        for diagram in &report.diagrams {
            if !diagram.goals.is_empty() {
                text += &self.diagram(diagram);
            }
        }
        for (name, output) in &report.tests.failing {
            text += &failing_test(name, output);
        }
        for warning in &report.warnings {
            text += &warning_line(warning);
        }
        if self.is_verbose() {
            for reason in &report.tests.dropped {
                text += &warning_line(&format!("a test was dropped: {reason}"));
            }
        }
        text
    }

    /// The edges share a line, unless all is asked for.
    pub(super) fn findings(&self, report: &RunReport) -> String {
        if self.is_verbose() {
            return report.findings.iter().map(diagnostic).collect();
        }
        let mut text: String = report.findings_of(Rank::Bug).map(diagnostic).collect();
        let edges = report.findings_of(Rank::Edge).count();
        if edges > 0 {
            let folded = format!(
                "{} of misuse or of extreme numbers, which `-v` shows",
                counted(edges, "finding")
            );
            text += &status_line(WARNING, "Folded", &folded);
        }
        text
    }

    fn functions(&self, report: &RunReport) -> String {
        let shown: Vec<&FunctionReport> = if self.is_verbose() {
            report.functions.iter().collect()
        } else if report.relevant().count() <= LIST_LIMIT {
            report.relevant().collect()
        } else {
            Vec::new()
        };
        let longest = shown.iter().map(|function| function.name.len()).max();
        let width = longest.unwrap_or(0).min(NAME_WIDTH_LIMIT);
        shown.iter().map(|it| self.function(it, width)).collect()
    }

    fn function(&self, function: &FunctionReport, width: usize) -> String {
        let heading = |rest: String| format!("{:width$}  {rest}", function.name);
        let mut text = match &function.reason {
            Some(reason) => status_line(WARNING, "Skipped", &heading(escape_controls(reason))),
            None => status_line(GOOD, "Tested", &heading(tallies(&function.goals))),
        };
        let mut shown: Vec<&Missed> = function.not_reached.iter().collect();
        let mut more = 0;
        if !self.is_verbose() {
            shown.retain(|missed| missed.criterion == Criterion::Branch);
            more = shown.len().saturating_sub(MISSED_LIMIT);
            shown.truncate(MISSED_LIMIT);
        }
        for missed in shown {
            text += &missed_goal(&function.file, missed);
        }
        if more > 0 {
            text += &indented(&format!("not reached: {more} more, which `-v` shows"));
        }
        for note in &function.notes {
            text += &indented(&format!("note: {}", escape_controls(note)));
        }
        text
    }

    fn diagram(&self, diagram: &DiagramReport) -> String {
        let DiagramReport { name, file, .. } = diagram;
        let goals: Vec<String> = diagram
            .goals
            .iter()
            .rev()
            .map(|(name, tally)| format!("{name} {tally}"))
            .collect();
        let heading = format!("{name} against {file}: {}", goals.join(", "));
        let mut text = status_line(GOOD, "Checked", &heading);
        for row in diagram.rows.iter().filter(|row| !row.covered) {
            if row.kind == RowKind::Ignored && !self.is_verbose() {
                continue;
            }
            let from = match &row.from {
                Some(from) => format!(" from {from}"),
                None => String::new(),
            };
            text += &indented(&format!(
                "not reached: {file}:{}: `{}`{from} to {}",
                row.line,
                row.function,
                escape_controls(&row.outcome)
            ));
        }
        text
    }
}

/// A line that goes on from a status line.
fn indented(text: &str) -> String {
    format!("{:VERB_WIDTH$} {text}\n", "")
}

fn missed_goal(file: &str, missed: &Missed) -> String {
    let what = match missed.criterion {
        Criterion::Mutation => "mutant survives",
        _ => "not reached",
    };
    let goal = escape_controls(&missed.goal);
    let mut text = format!("{what}: {file}:{}: {goal}", missed.line);
    if let Some(distance) = missed.cause.closest_distance() {
        text += &format!(" ({distance})");
    }
    indented(&text)
}

/// A finding, in the shape of one of rustc's errors.
fn diagnostic(found: &Reproduced) -> String {
    let finding = &found.finding;
    let number = finding.line.to_string();
    let pad = " ".repeat(number.len());
    format!(
        "{WARNING}{kind}{edge}{WARNING:#}: {message}\n\
         {pad}{MARGIN}-->{MARGIN:#} {file}:{number}\n\
         {pad} {MARGIN}|\n\
         {number} |{MARGIN:#} {source}\n\
         {pad} {MARGIN}|\n\
         {pad} ={MARGIN:#} reproducer: {reproducer}\n\n",
        kind = finding.kind,
        edge = if finding.rank == Rank::Edge {
            " (edge)"
        } else {
            ""
        },
        message = escape_controls(&finding.message),
        file = finding.file,
        source = escape_controls(&found.source),
        reproducer = found.reproducer,
    )
}

fn failing_test(name: &str, output: &str) -> String {
    let mut text = warning_line(&format!(
        "`{name}` fails now; if the change is meant, run `cargo evotest update`"
    ));
    // The first line names only the thread, and the note is on backtraces.
    let lines = output.lines().skip(1);
    let mut lines = lines.filter(|line| !line.starts_with("note: run with"));
    for line in lines.by_ref().take(FAILURE_LINE_LIMIT) {
        text += &format!("    {}\n", shortened(&escape_controls(line)));
    }
    if lines.next().is_some() {
        text += &format!("    {}\n", OMISSION.trim());
    }
    text
}
