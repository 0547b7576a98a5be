//! The findings as SARIF 2.1.0, for code scanning.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Report, Reproduced};
use crate::findings::FindingKind;

const ESCAPED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

fn location(file: &str, line: u32) -> Value {
    let uri = utf8_percent_encode(file, ESCAPED_IN_PATH).to_string();
    json!({
        "physicalLocation": {
            "artifactLocation": { "uri": uri, "uriBaseId": "%SRCROOT%" },
            "region": { "startLine": line.max(1) },
        },
    })
}

fn result(found: &Reproduced) -> Value {
    let finding = &found.finding;
    // In a message, `[text](target)` would be a link.
    let text =
        format!("{}. Reproducer: {}", finding.message, found.reproducer).replace("](", "] (");
    let diagrams = finding.diagram.iter();
    let related: Vec<Value> = diagrams.map(|it| location(&it.file, it.line)).collect();
    json!({
        "ruleId": finding.kind,
        "level": "error",
        "message": { "text": text },
        "locations": [location(&finding.file, finding.line)],
        "relatedLocations": related,
    })
}

pub fn log(report: &Report) -> String {
    let rules: Vec<Value> = FindingKind::ALL
        .iter()
        .map(|kind| json!({ "id": kind, "shortDescription": { "text": kind.description() } }))
        .collect();
    let driver =
        json!({ "name": "cargo-evotest", "version": env!("CARGO_PKG_VERSION"), "rules": rules });
    let results: Vec<Value> = report.findings.iter().map(result).collect();
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{ "tool": { "driver": driver }, "results": results }],
    });
    format!("{log:#}\n")
}
