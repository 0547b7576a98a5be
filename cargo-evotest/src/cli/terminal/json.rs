//! `--message-format json`: one object on each line, whose `type` says what it is.

use serde::Serialize;
use serde_json::{Value, json};

use super::print::print_verbatim;
use crate::report::RunReport;

pub fn emit(kind: &str, fields: impl Serialize) {
    let mut object: Value = json!(fields);
    object["type"] = kind.into();
    print_verbatim(&format!("{object}\n"));
}

pub fn results(report: &RunReport, place: &str) {
    for function in &report.functions {
        emit("function", function);
    }
    for diagram in &report.diagrams {
        emit("diagram", diagram);
    }
    for finding in &report.findings {
        emit("finding", finding);
    }
    for difference in &report.differences {
        emit("difference", difference);
    }
    if let Some(comparison) = &report.comparison {
        emit("comparison", comparison);
    }
    for warning in &report.warnings {
        emit("warning", json!({ "message": warning }));
    }
    let summary = json!({
        "goals": report.totals(),
        "before": report.totals_before(),
        "llvm": report.llvm,
        "tests": report.tests,
        "findings": report.findings.len(),
        "evaluations": report.evaluations,
        "report": place,
    });
    emit("summary", summary);
}
