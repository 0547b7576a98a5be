//! What a reviewer would count in a written suite.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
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
        let (mut statements, mut source_lines) = (Vec::new(), 0);
        for file in rust_files(&root.join("tests")) {
            statements.extend(
                syn::parse_file(&fs::read_to_string(file)?)?
                    .items
                    .iter()
                    .filter_map(|item| match item {
                        syn::Item::Fn(test) => Some(test.block.stmts.len()),
                        _ => None,
                    }),
            );
        }
        statements.sort_unstable();
        for file in rust_files(&root.join("src")) {
            source_lines += fs::read_to_string(file)?
                .lines()
                .map(str::trim)
                .filter(|line| !line.is_empty() && !line.starts_with("//"))
                .count();
        }

        let said = json_lines(&must(&mut cargo(
            root,
            "clippy --test evotest --message-format=json -- --cap-lints=warn",
        ))?);
        let is_warning =
            |it: &&Value| it["target"]["name"] == "evotest" && it["message"]["code"].is_object();
        said.iter()
            .filter(is_warning)
            .for_each(|it| eprintln!("{}", it["message"]["rendered"].as_str().unwrap_or_default()));

        let built = json_lines(&must(&mut cargo(
            root,
            "test --no-run --test evotest --message-format=json",
        ))?);
        let binary: PathBuf = built
            .iter()
            .rev()
            .find_map(|it| it["executable"].as_str())
            .context("no tests were built")?
            .into();
        let fails = |seed: &usize| {
            let mut tests = Command::new(&binary);
            tests
                .current_dir(root)
                .env("RUSTC_BOOTSTRAP", "1")
                .args(["-Zunstable-options", &format!("--shuffle-seed={seed}")]);
            must(&mut tests).is_err()
        };
        let (warnings, failed_shuffles) = (
            said.iter().filter(is_warning).count(),
            (0..SHUFFLES).filter(fails).count(),
        );
        Ok(Self {
            report,
            statements,
            source_lines,
            warnings,
            failed_shuffles,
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
            let (tested, tests) = (
                selected()
                    .filter(|function| function["status"] == "tested")
                    .count(),
                it.statements.len(),
            );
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
        reasons.iter().for_each(|(reason, names)| {
            println!(
                "{} not tested, since {reason}: {}",
                names.len(),
                names.join(", ")
            )
        });
        all.iter().for_each(|(name, it)| {
            it.list("findings")
                .for_each(|finding| println!("{name}: {finding}"))
        });
    }
}
