//! One function's part of the page.

use maud::{Markup, html};

use super::svg;
use crate::report::Function;
use crate::report::anatomy::{Line, Shade};

pub fn mark(is_covered: bool) -> Markup {
    html! { @if is_covered { span.yes title="covered" { "✓" } } @else { span.no title="not reached" { "✗" } } }
}

/// A button that lights up links of the graph and lines of the source.
pub fn highlighter(points: &[impl ToString], lines: &[u32], label: &str) -> Markup {
    let points: Vec<String> = points.iter().map(ToString::to_string).collect();
    let lines: Vec<String> = lines.iter().map(u32::to_string).collect();
    html! { button.highlighter aria-pressed="false" data-points=(points.join(" ")) data-lines=(lines.join(" ")) { (label) } }
}

fn line(line: &Line) -> Markup {
    let (class, sign) = match line.shade {
        Some(Shade::Covered) => ("covered", "✓"),
        Some(Shade::Partial) => ("partial", "◐"),
        Some(Shade::Missed) => ("missed", "✗"),
        None => ("plain", " "),
    };
    html! { span class=(class) data-line=(line.number) { i { (format!("{:>4} {sign} ", line.number)) } (line.text) "\n" } }
}

pub fn section(id: usize, function: &Function) -> Markup {
    let anatomy = &function.anatomy;
    html! {
        details.function id={ "f" (id) } {
            summary { code { (function.name) } " " span.note { (function.file) ":" (function.line) } }
            @for note in function.reason.iter().chain(&function.notes) { p.warning { (note) } }
            div.beside {
                pre.source tabindex="0" { @for it in &anatomy.source { (line(it)) } }
                (svg::graph(&anatomy.graph, &format!("Control-flow graph of {}", function.name)))
            }
            div.beside { (paths(function)) (goals(function)) (missed(function)) }
            div.beside { @for condition in &function.conditions { (super::tables::condition(condition)) } }
        }
    }
}

fn paths(function: &Function) -> Markup {
    html! {
        @if !function.paths.is_empty() {
            section {
                h3 { "Basis paths, by rank" }
                ol.scroll {
                    @for path in &function.paths {
                        @let lines: Vec<String> = path.lines.iter().map(u32::to_string).collect();
                        li { (mark(path.covered)) (highlighter(&path.points, &path.lines, &lines.join(" → "))) }
                    }
                }
            }
        }
    }
}

fn goals(function: &Function) -> Markup {
    html! {
        section {
            h3 { "Goals and their tests" }
            div.scroll { table { @for goal in &function.anatomy.goals {
                tr {
                    td.note { (goal.criterion) }
                    td.number { (goal.lines[goal.lines.len() - 1]) }
                    td { (mark(goal.is_covered)) (highlighter(&goal.points, &goal.lines, &goal.label)) }
                    td.note { (goal.tests.join(", ")) }
                }
            } } }
        }
    }
}

fn missed(function: &Function) -> Markup {
    html! {
        @if !function.not_reached.is_empty() {
            section {
                h3 { "Not reached" }
                div.scroll { table { @for missed in &function.not_reached {
                    tr {
                        td.note { (missed.criterion) }
                        td.number { (missed.line) }
                        td { (highlighter(&[0u32; 0], &[missed.line], &missed.goal)) }
                        td.note { (missed.why()) }
                    }
                } } }
            }
        }
    }
}
