//! State tables and decision tables.

use maud::{Markup, html};

use super::function::{highlighter, mark};
use super::svg;
use crate::models::Kind;
use crate::report::tables::{Condition, Diagram, DiagramRow};

fn truth(value: Option<bool>) -> &'static str {
    match value {
        Some(true) => "T",
        Some(false) => "F",
        None => "–",
    }
}

fn outcome(row: &DiagramRow) -> Markup {
    html! {
        td { (mark(row.covered)) (highlighter(&row.links, &[], &row.outcome)) }
        td.number { (row.line) }
        td.note { (row.tests.join(", ")) }
    }
}

fn state_table(diagram: &Diagram) -> Markup {
    html! {
        thead { tr { @for name in ["State", "Event", "Guards", "Next state", "Line", "Tests"] { th { (name) } } } }
        @for row in &diagram.rows {
            tr {
                td { (row.from.as_deref().unwrap_or("start")) }
                td { code { (row.function) } }
                td { @for (text, holds) in &row.conditions { div { @if !holds { "not " } code { (text) } } } }
                (outcome(row))
            }
        }
    }
}

/// `None` if the row does not ask this condition.
fn answer(row: &DiagramRow, condition: &str) -> Option<bool> {
    let (_, holds) = row.conditions.iter().find(|(text, _)| text == condition)?;
    Some(*holds)
}

fn decision_table(diagram: &Diagram) -> Markup {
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

pub fn diagram(diagram: &Diagram) -> Markup {
    html! {
        details.diagram open {
            summary {
                code { (diagram.name) } " "
                span.note { (diagram.file) @for (name, tally) in &diagram.goals { ", " (name) " " (tally) } }
            }
            div.beside {
                (svg::graph(&diagram.drawing, &format!("The {} of {}", diagram.kind, diagram.name)))
                div.scroll { table { @if diagram.kind == Kind::Statechart { (state_table(diagram)) } @else { (decision_table(diagram)) } } }
            }
            @for [first, second] in &diagram.pairs_not_reached {
                div.note { "Not reached: the edge on line " (first) ", and then the one on line " (second) "." }
            }
        }
    }
}

pub fn condition(condition: &Condition) -> Markup {
    html! {
        section {
            h3 { "Line " (condition.line) ": " code { (condition.text) } }
            div.scroll { table {
                thead { tr {
                    @for (text, is_shown) in &condition.operands { th { (mark(*is_shown)) code { (text) } } }
                    th { "Outcome" } th { "Tests" }
                } }
                @for row in &condition.rows {
                    tr {
                        @for value in &row.values { td { (truth(*value)) } }
                        td { (mark(row.covered)) (truth(Some(row.outcome))) }
                        td.note { (row.tests.join(", ")) }
                    }
                }
            } }
        }
    }
}
