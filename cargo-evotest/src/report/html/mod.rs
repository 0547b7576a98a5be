//! The report as one page that needs nothing else. maud escapes all text.

mod function;
mod svg;
mod tables;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{Function, Report, Reproduced, Tally};
use crate::goals::Criterion;

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

pub fn page(report: &Report) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { "cargo evotest" }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                svg.definitions aria-hidden="true" {
                    marker #head viewBox="0 0 8 8" refX="8" refY="4" markerWidth="8" markerHeight="8"
                        markerUnits="userSpaceOnUse" orient="auto-start-reverse" { path d="M0 0L8 4L0 8z" {} }
                }
                main {
                    (overview(report))
                    (findings(&report.findings))
                    @if !report.diagrams.is_empty() { h2 { "Diagrams" } }
                    @for diagram in &report.diagrams { (tables::diagram(diagram)) }
                    (functions(report))
                }
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    };
    page.into_string()
}

fn card(name: &str, tally: Tally, before: Option<&Tally>) -> Markup {
    html! {
        li {
            strong { (format!("{:.1}%", tally.percent())) } (name) " " span.note { (tally) }
            @if let Some(before) = before { br; span.note { (format!("{:.1}% before", before.percent())) } }
        }
    }
}

fn overview(report: &Report) -> Markup {
    let tests = &report.tests;
    let before = report.totals_before();
    html! {
        h1 { "cargo evotest" }
        p.note {
            (tests.added) " new tests, " (tests.present) " from earlier runs, " (tests.own) " run from the crate's suite. "
            (report.evaluations) " cases from seed " (report.seed) "."
        }
        div.beside {
            ul.cards {
                @for (criterion, tally) in report.totals() { (card(&criterion.to_string(), tally, before.get(&criterion))) }
                @if let Some(llvm) = &report.llvm { (card("lines", llvm.lines, None)) (card("regions", llvm.regions, None)) }
            }
            @for progress in report.progress.iter().filter(|it| it.total > 0) { (svg::progress(progress)) }
        }
        @for warning in &report.warnings { p.warning { (warning) } }
        @for name in tests.failing.keys() { p.warning { code { (name) } " fails now." } }
    }
}

fn findings(findings: &[Reproduced]) -> Markup {
    html! {
        h2 { "Findings" }
        @if findings.is_empty() { p.note { "None." } }
        @for Reproduced { finding, reproducer, source, .. } in findings {
            article.finding {
                strong { (finding.kind) } " " (finding.message) " " span.note { (finding.file) ":" (finding.line) }
                pre { (source.trim()) }
                pre { span.note { "reproducer: " } (reproducer) }
            }
        }
    }
}

fn row(id: usize, function: &Function, criteria: &[Criterion]) -> Markup {
    html! {
        tr {
            td { @if function.anatomy.source.is_empty() { (function.name) } @else { a href={ "#f" (id) } { (function.name) } } }
            td data-key=(format!("{}:{:09}", function.file, function.line)) { (function.file) ":" (function.line) }
            td.number data-key=(function.cyclomatic) { (function.cyclomatic) }
            @for tally in criteria.iter().map(|criterion| function.goals.get(criterion).copied().unwrap_or_default()) {
                td.number.short[tally.covered < tally.total] data-key=(tally.percent()) { (tally) }
            }
            td.note { (function.reason.as_deref().unwrap_or_default()) }
        }
    }
}

fn functions(report: &Report) -> Markup {
    let criteria: Vec<Criterion> = report.totals().into_keys().collect();
    let mut names = Vec::from(["Function", "Place", "V"].map(str::to_owned));
    names.extend(criteria.iter().map(Criterion::to_string));
    names.push("Why no test".to_owned());
    html! {
        h2 { "Functions" }
        div.scroll {
            table #functions {
                thead { tr { @for name in names { th scope="col" { button { (name) } } } } }
                tbody { @for (id, function) in report.functions.iter().enumerate() { (row(id, function, &criteria)) } }
            }
        }
        h2 { "Source and graphs" }
        p.note { "✓ covered, ◐ partly covered, ✗ not reached. A dashed edge is not reached. Choose a path or a goal to see it." }
        @for (id, function) in report.functions.iter().enumerate().filter(|(_, it)| !it.anatomy.source.is_empty()) {
            (function::section(id, function))
        }
    }
}
