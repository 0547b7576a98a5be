//! What a reviewer would count in a written suite.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::tools::{cargo, header, json_lines, must, rust_files};

const SHUFFLES: usize = 100;

pub struct Quality {
    report: Value,
    /// Of each test, sorted.
    statements: Vec<usize>,
    /// Those that are neither blank nor comments.
    source_lines: usize,
    warnings: usize,
    failed_shuffles: usize,
}

impl Quality {
    pub fn of(root: &Path, report: Value) -> Result<Self> {
        Ok(Self {
            report,
            statements: statement_counts(root)?,
            source_lines: source_lines(root)?,
            warnings: clippy_warnings(root)?,
            failed_shuffles: failed_shuffles(root)?,
        })
    }

    fn list(&self, key: &str) -> impl Iterator<Item = &Value> {
        self.report[key].as_array().into_iter().flatten()
    }

    /// Prints a table, then why functions got no test, and then the findings.
    pub fn print(all: &[(&str, Self)]) {
        header(
            "Crate | Public functions tested | Tests | For 100 lines | Median statements | Clippy warnings | Failed shuffles | Findings",
        );
        let mut reasons: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for (name, it) in all {
            let selected = || {
                it.list("functions")
                    .filter(|function| function["selected"] == true)
            };
            for (reason, name) in selected()
                .filter_map(|function| function["reason"].as_str().zip(function["name"].as_str()))
            {
                reasons.entry(reason).or_default().push(name);
            }
            let tested = selected()
                .filter(|function| function["status"] == "tested")
                .count();
            let tests = it.statements.len();
            println!(
                "| {name} | {tested} of {} | {tests} | {:.1} | {} | {} | {} | {} |",
                selected().count(),
                100.0 * tests as f64 / it.source_lines as f64,
                it.statements[tests / 2],
                it.warnings,
                it.failed_shuffles,
                it.list("findings").count()
            );
        }
        for (reason, names) in &reasons {
            println!(
                "{} not tested, since {reason}: {}",
                names.len(),
                names.join(", ")
            );
        }
        for (name, it) in all {
            for finding in it.list("findings") {
                println!("{name}: {finding}");
            }
        }
    }
}

fn statement_counts(root: &Path) -> Result<Vec<usize>> {
    let mut counts = Vec::new();
    for file in rust_files(&root.join("tests")) {
        for item in syn::parse_file(&fs::read_to_string(file)?)?.items {
            if let syn::Item::Fn(test) = item {
                counts.push(test.block.stmts.len());
            }
        }
    }
    counts.sort_unstable();
    Ok(counts)
}

fn source_lines(root: &Path) -> Result<usize> {
    let mut count = 0;
    for file in rust_files(&root.join("src")) {
        count += fs::read_to_string(file)?
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.starts_with("//"))
            .count();
    }
    Ok(count)
}

/// Prints them too.
fn clippy_warnings(root: &Path) -> Result<usize> {
    let words = "clippy --test evotest --message-format=json -- --cap-lints=warn";
    let mut count = 0;
    for line in json_lines(&must(&mut cargo(root, words))?) {
        let message = &line["message"];
        if line["target"]["name"] == "evotest" && message["code"].is_object() {
            eprintln!("{}", message["rendered"].as_str().unwrap_or_default());
            count += 1;
        }
    }
    Ok(count)
}

fn failed_shuffles(root: &Path) -> Result<usize> {
    let words = "test --no-run --test evotest --message-format=json";
    let built = json_lines(&must(&mut cargo(root, words))?);
    let binary = built
        .iter()
        .rev()
        .find_map(|it| it["executable"].as_str())
        .context("no tests were built")?;
    let fails = |seed: &usize| {
        let mut tests = Command::new(binary);
        tests
            .current_dir(root)
            .env("RUSTC_BOOTSTRAP", "1")
            .args(["-Zunstable-options", &format!("--shuffle-seed={seed}")]);
        must(&mut tests).is_err()
    };
    Ok((0..SHUFFLES).filter(fails).count())
}
