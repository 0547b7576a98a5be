//! State tables and decision tables.

use maud::{Markup, html};

use super::graph;
use super::parts::{mark, spaced, test_names};
use crate::project::diagrams::{DiagramKind, RowKind};
use crate::report::tables::{ConditionReport, DiagramReport, RowReport};

fn truth(value: Option<bool>) -> &'static str {
    match value {
        Some(true) => "T",
        Some(false) => "F",
        None => "–",
    }
}

fn outcome(row: &RowReport) -> Markup {
    html! {
        td {
            @if row.links.is_empty() { span.goal { (mark(row.covered)) (row.outcome) } }
            @else { button.item.goal data-points=(spaced(&row.links)) { (mark(row.covered)) (row.outcome) } }
        }
        td.number { (row.line) }
        td.note { (test_names(&row.tests)) }
    }
}

fn state_table(rows: &[&RowReport]) -> Markup {
    html! {
        thead { tr { @for name in ["State", "Event", "Guards", "Next state", "Line", "Tests"] { th { (name) } } } }
        @for row in rows {
            tr {
                td { (row.from.as_deref().unwrap_or("start")) }
                td { code { (row.function) } }
                td { @for (text, holds) in &row.conditions { div { @if !holds { "not " } code { (text) } } } }
                (outcome(row))
            }
        }
    }
}

/// The value that a row of a decision table gives a condition, or `None` if the row does not test it.
fn answer(row: &RowReport, condition: &str) -> Option<bool> {
    let (_, holds) = row.conditions.iter().find(|(text, _)| text == condition)?;
    Some(*holds)
}

fn decision_table(diagram: &DiagramReport) -> Markup {
    let mut columns: Vec<&str> = Vec::new();
    for (text, _) in diagram.rows.iter().flat_map(|row| &row.conditions) {
        if !columns.contains(&text.as_str()) {
            columns.push(text);
        }
    }
    html! {
        thead { tr { @for text in &columns { th { code { (text) } } } th { "Outcome" } th { "Line" } th { "Tests" } } }
        @for row in &diagram.rows {
            tr {
                @for column in &columns { td { (truth(answer(row, column))) } }
                (outcome(row))
            }
        }
    }
}

pub fn diagram(diagram: &DiagramReport) -> Markup {
    let is_ignored = |row: &&RowReport| matches!(row.kind, RowKind::Ignored | RowKind::Unnamed);
    let (ignored, transitions): (Vec<_>, Vec<_>) = diagram.rows.iter().partition(is_ignored);
    html! {
        section.diagram {
            h3 {
                code { (diagram.name) } " "
                span.note { (diagram.file) @for (name, tally) in diagram.goals.iter().rev() { ", " (name) " " (tally) } }
            }
            div.view {
                (graph::pane(&diagram.drawing, &format!("The {} of {}", diagram.kind, diagram.name)))
                div.scroll { table.rows data-list {
                    @if diagram.kind == DiagramKind::Statechart { (state_table(&transitions)) }
                    @else { (decision_table(diagram)) }
                } }
            }
            @if !ignored.is_empty() {
                details.ignored {
                    summary { "Events that must leave the state alone " span.note { (ignored.len()) } }
                    table { (state_table(&ignored)) }
                }
            }
            @if !diagram.pairs_not_reached.is_empty() {
                details {
                    summary { "Pairs of transitions that are not reached " span.note { (diagram.pairs_not_reached.len()) } }
                    @for [first, second] in &diagram.pairs_not_reached {
                        div { "The edge on line " (first) ", and then the one on line " (second) }
                    }
                }
            }
        }
    }
}

pub fn condition(condition: &ConditionReport) -> Markup {
    html! {
        section {
            h3 { "Line " (condition.line) ": " code { (condition.text) } }
            table {
                thead { tr {
                    @for (text, is_shown) in &condition.operands { th { (mark(*is_shown)) code { (text) } } }
                    th { "Outcome" } th { "Tests" }
                } }
                @for row in &condition.rows {
                    tr {
                        @for value in &row.values { td { (truth(*value)) } }
                        td { (mark(row.covered)) (truth(Some(row.outcome))) }
                        td.note { (test_names(&row.tests)) }
                    }
                }
            }
        }
    }
}
