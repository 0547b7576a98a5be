//! Lines and regions, by LLVM's source-based coverage.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::Value;

use crate::cargo::invocation::Invocation;
use crate::cargo::{Workspace, output_of};
use crate::tally::Tally;

pub const ADVICE: &str = "for lines and regions, run `rustup component add llvm-tools`, or put `llvm-cov` and \
                          `llvm-profdata` of rustc's LLVM version on PATH or in LLVM_COV and LLVM_PROFDATA";

pub struct Tools {
    cov: PathBuf,
    profdata: PathBuf,
}

#[derive(Default, Serialize)]
pub struct Counts {
    pub lines: Tally,
    pub regions: Tally,
    pub files: Vec<FileCounts>,
    #[serde(skip)]
    pub lcov: Vec<u8>,
}

#[derive(Serialize)]
pub struct FileCounts {
    pub file: String,
    pub lines: Tally,
    pub regions: Tally,
}

impl Tools {
    /// Looks at the environment, then at rustup's component, and then at PATH.
    pub fn find(call: &Invocation) -> Option<Self> {
        let libraries = output_of(call.command(&call.rustc).arg("--print=target-libdir")).ok()?;
        let component =
            Path::new(String::from_utf8_lossy(&libraries).trim_end()).with_file_name("bin");
        let find = |variable: &str, name: &str| {
            let installed = || {
                which::which_in(name, Some(&component), &component)
                    .or_else(|_| which::which(name))
                    .ok()
            };
            std::env::var_os(variable)
                .map(PathBuf::from)
                .or_else(installed)
        };
        Some(Self {
            cov: find("LLVM_COV", "llvm-cov")?,
            profdata: find("LLVM_PROFDATA", "llvm-profdata")?,
        })
    }

    /// Runs the workspace's tests, and counts what they run of `sources`.
    pub fn count(&self, workspace: &Workspace, sources: &[PathBuf]) -> Result<Counts> {
        let (raw, merged) = (
            tempfile::tempdir_in(&workspace.work)?,
            workspace.work.join("coverage.profdata"),
        );
        let artifacts = workspace.counted_tests(raw.path())?;
        let profiles = fs::read_dir(raw.path())?
            .map(|entry| Ok(entry?.path()))
            .collect::<Result<Vec<PathBuf>>>()?;
        output_of(
            Command::new(&self.profdata)
                .args(["merge", "-sparse", "-o"])
                .arg(&merged)
                .args(profiles),
        )?;
        let export = |option: &str| {
            let objects = artifacts
                .iter()
                .filter_map(|it| it.executable.as_ref())
                .map(|binary| format!("-object={binary}"));
            let mut command = Command::new(&self.cov);
            output_of(
                command
                    .args(["export", option, "-instr-profile"])
                    .arg(&merged)
                    .args(objects)
                    .arg("-sources")
                    .args(sources),
            )
        };
        let summary: Value = serde_json::from_slice(&export("-summary-only")?)?;
        let mut counts = Counts {
            lcov: export("-format=lcov")?,
            ..Counts::default()
        };
        for file in summary["data"][0]["files"]
            .as_array()
            .context("llvm-cov lists no files")?
        {
            let number =
                |kind: &str, key: &str| file["summary"][kind][key].as_u64().unwrap_or(0) as usize;
            let [lines, regions] = ["lines", "regions"]
                .map(|kind| Tally::new(number(kind, "covered"), number(kind, "count")));
            counts.lines.add(lines);
            counts.regions.add(regions);
            counts.files.push(FileCounts {
                file: workspace.relative(Path::new(file["filename"].as_str().unwrap_or_default())),
                lines,
                regions,
            });
        }
        Ok(counts)
    }
}
