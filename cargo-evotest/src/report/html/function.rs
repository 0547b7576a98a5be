//! The dialog that shows one function's source, control-flow graph and goals side by side.

use maud::{Markup, html};

use super::parts::{has_dialog, mark, prose, spaced, test_names};
use super::{graph, tables};
use crate::model::finding::Rank;
use crate::model::goals::Criterion;
use crate::report::anatomy::{Goal, Line, Shade};
use crate::report::{FunctionReport, Reproduced, RunReport};
use crate::util::tally::Tally;

pub fn dialog(id: usize, function: &FunctionReport, report: &RunReport) -> Markup {
    if !has_dialog(function) {
        return html! {};
    }
    let anatomy = &function.anatomy;
    let findings = report.findings.iter();
    let findings: Vec<&Reproduced> = findings.filter(|it| function.holds(&it.finding)).collect();
    let goals = function.goals.iter();
    let tallies: Vec<_> = goals.filter(|(_, tally)| tally.total > 0).collect();
    let is_unshaded = !function.goals.contains_key(&Criterion::Branch);
    html! {
        dialog.view.unshaded[is_unshaded] id={ "f" (id) } aria-label=(function.name) {
            header {
                button.back { "← Back" }
                h2 { (function.name) }
                span.note { (function.file) ":" (function.line) }
                @for note in function.reason.iter().chain(&function.notes) { p.warning { (prose(note)) } }
            }
            pre.source tabindex="0" { @for it in &anatomy.source { (line(it, &findings)) } }
            div.goals {
                div.tabs role="tablist" data-list {
                    @for (criterion, tally) in &tallies {
                        button.item role="tab" data-criterion=(criterion) {
                            (criterion) " " span.tally.short[tally.covered < tally.total] { (tally) }
                        }
                    }
                }
                @for (criterion, tally) in &tallies { (panel(function, **criterion, **tally)) }
            }
            (graph::pane(&anatomy.graph, &format!("Control-flow graph of {}", function.name)))
        }
    }
}

/// The legend and the keys, which the script moves into the open dialog.
pub fn footer() -> Markup {
    html! {
        div hidden { footer #legend .keys {
            span { "✓ covered ◐ partly ✗ not reached, as is a dashed edge" }
            span { kbd { "n" } kbd { "p" } " missed line" }
            span { kbd { "j" } kbd { "k" } " goal" }
            span { kbd { "c" } " criterion" }
            span { kbd { "[" } kbd { "]" } " function" }
            span { kbd { "+" } kbd { "-" } kbd { "0" } " zoom" }
            span { kbd { "Esc" } " back" }
        } }
    }
}

fn line(line: &Line, findings: &[&Reproduced]) -> Markup {
    let (class, sign) = match line.shade {
        Some(Shade::Covered) => ("covered", "✓"),
        Some(Shade::Partial) => ("partial", "◐"),
        Some(Shade::Missed) => ("missed", "✗"),
        None => ("plain", " "),
    };
    let findings = findings.iter().map(|it| &it.finding);
    html! {
        span class=(class) data-line=(line.number) {
            i { (format!("{:>4} {sign} ", line.number)) } (line.text) "\n"
            @for finding in findings.filter(|it| it.line == line.number) {
                em.edge[finding.rank == Rank::Edge] { (finding.kind) ": " (finding.message) }
            }
        }
    }
}

/// Lists a function's goals for one criterion, the missed ones first.
fn panel(function: &FunctionReport, criterion: Criterion, tally: Tally) -> Markup {
    let goals = function.anatomy.goals.iter();
    let mut goals: Vec<&Goal> = goals.filter(|it| it.criterion == criterion).collect();
    goals.sort_by_key(|it| it.is_covered);
    let unlisted = tally.total.saturating_sub(goals.len());
    html! {
        div.panel role="tabpanel" data-criterion=(criterion) data-list hidden {
            @for (position, it) in goals.iter().enumerate() { (goal(it, goals[..position].last().copied())) }
            @if unlisted > 0 {
                p.unlisted { (mark(false)) (unlisted) " more that no test takes" }
            }
            @if criterion == Criterion::Mcdc {
                @for condition in &function.conditions { (tables::condition(condition)) }
            }
        }
    }
}

/// Renders one goal. The first steps of a path are dimmed as far as they repeat the path listed above it.
fn goal(goal: &Goal, above: Option<&Goal>) -> Markup {
    let steps_above = above.iter().flat_map(|it| &it.labels);
    let shared = steps_above
        .zip(&goal.labels)
        .take_while(|(a, b)| a == b)
        .count();
    let is_path = matches!(goal.criterion, Criterion::Path | Criterion::AllPaths);
    html! {
        button.item.goal data-points=(spaced(&goal.targets)) data-lines=(spaced(&goal.lines)) data-at=(goal.line) {
            (mark(goal.is_covered))
            span.label {
                @if !is_path { (goal.line) ": " }
                @for (position, label) in goal.labels.iter().enumerate() {
                    @if position > 0 { " → " }
                    @if is_path && position < shared { span.same { (prose(label)) } } @else { (prose(label)) }
                }
            }
            span.note {
                @match &goal.cause {
                    Some(cause) => (prose(&cause.reason)),
                    None => (test_names(&goal.tests)),
                }
            }
        }
    }
}
