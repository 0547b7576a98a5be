//! Compiles the final bytes against the plain crate, and runs them in the sandbox.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::Result;

use super::layout::{TARGET, public_root};
use crate::cargo::diagnostic::{Compiled, compile};
use crate::cargo::invocation::Invocation;
use crate::files::write_file;
use crate::mirror::Mirror;
use crate::subject::Subject;
use crate::system::confine::Confinement;
use crate::system::output_within;
use crate::tree::Changes;

/// Each run has another order.
const RUNS: u32 = 3;
const TIME_LIMIT: Duration = Duration::from_secs(20);

/// Several times what the plain crate needs for the work at which a case is taken to hang.
const HANG_LIMIT: Duration = Duration::from_millis(1500);

/// A plain copy of what one test binary is compiled from.
pub struct Stage<'a> {
    subject: &'a Subject<'a>,
    call: Invocation,
    copy: Mirror,
    root: PathBuf,
    is_public: bool,
    compiler: PathBuf,
}

impl<'a> Stage<'a> {
    pub fn new(subject: &'a Subject<'a>, is_public: bool) -> Result<Self> {
        let (unit, folder) = (
            subject.unit,
            subject
                .folder
                .join(if is_public { "public" } else { "private" }),
        );
        let call = if is_public {
            unit.rustc.clone()
        } else {
            subject.workspace.test_invocation(unit)?
        };
        let root = if is_public {
            public_root(subject)
        } else {
            call.source.clone()
        };
        let copy = Mirror::plain(
            folder,
            &root,
            if is_public {
                Vec::new()
            } else {
                call.inputs()?
            },
        )?;
        let clippy = call.sibling("clippy-driver");
        let has_clippy = call
            .command(&clippy)
            .arg("--version")
            .output()
            .is_ok_and(|output| output.status.success());
        Ok(Self {
            subject,
            copy,
            root,
            is_public,
            compiler: if has_clippy {
                clippy
            } else {
                call.rustc.clone()
            },
            call,
        })
    }

    pub fn has_root(&self) -> bool {
        self.root.exists()
    }

    fn binary(&self) -> PathBuf {
        self.copy.folder.join("tests")
    }

    /// Lints are all warnings here. The places of complaints are those of the user's tree.
    pub fn compile(&self, changes: &Changes) -> Result<Compiled> {
        let mut compiler = self.call.replay(
            &self.compiler,
            if self.is_public {
                &["--crate-name"]
            } else {
                &[]
            },
        );
        for (path, change) in &changes.0 {
            write_file(&self.copy.copy_of(path), &change.new)?;
        }
        if let Some(rlib) = self.subject.unit.rlib.as_ref().filter(|_| self.is_public) {
            compiler
                .args(["--crate-name", TARGET, "--extern"])
                .arg(format!(
                    "{}={}",
                    self.subject.unit.crate_name(),
                    rlib.display()
                ));
        }
        compiler
            .args(["--test", "--cap-lints=warn", "-Cdebuginfo=0", "-o"])
            .arg(self.binary())
            .arg(self.copy.copy_of(&self.root));
        let mut compiled = compile(&mut compiler)?;
        for (file, _) in compiled
            .complaints
            .iter_mut()
            .flat_map(|complaint| &mut complaint.places)
        {
            *file = self.copy.source_of(file).unwrap_or_default();
        }
        Ok(compiled)
    }

    fn command(&self, confinement: &Confinement) -> Command {
        let mut command = confinement.command(&self.binary());
        // Shuffling is unstable in the test harness.
        command
            .current_dir(self.subject.unit.folder())
            .env("RUSTC_BOOTSTRAP", "1")
            .env("RUST_BACKTRACE", "0");
        command.args([
            "--test-threads=1",
            "--color=never",
            "--exact",
            "--include-ignored",
            "-Zunstable-options",
        ]);
        command
    }

    /// Whether a test that was taken to hang is only slow.
    pub fn returns(&self, confinement: &Confinement, name: &str) -> Result<bool> {
        Ok(results(&output_within(
            self.command(confinement).arg(name),
            HANG_LIMIT,
        )?) == [(name, true)])
    }

    /// Those of the named tests that fail in any order, each with what it printed.
    pub fn failures(
        &self,
        confinement: &Confinement,
        names: &[String],
    ) -> Result<BTreeMap<String, String>> {
        let mut failures = BTreeMap::new();
        for seed in 0..RUNS {
            let mut pending: BTreeSet<&String> = names
                .iter()
                .filter(|name| !failures.contains_key(*name))
                .collect();
            while !pending.is_empty() {
                let output = output_within(
                    self.command(confinement)
                        .arg(format!("--shuffle-seed={seed}"))
                        .args(&pending),
                    TIME_LIMIT,
                )?;
                let results = results(&output);
                // A test that the user has put behind a `cfg` is not in the binary.
                if results.is_empty() && output.contains("running 0 tests") {
                    break;
                }
                anyhow::ensure!(
                    results
                        .iter()
                        .any(|(name, _)| pending.contains(&(*name).to_owned())),
                    "the tests cannot be run: {output}"
                );
                for (name, has_passed) in results {
                    if pending.remove(&name.to_owned()) && !has_passed {
                        let said = output
                            .split(&format!("---- {name} stdout ----\n"))
                            .nth(1)
                            .and_then(|rest| rest.split("\n\n").next());
                        failures.insert(
                            name.to_owned(),
                            self.subject
                                .secrets
                                .redact(said.unwrap_or("it did not finish").trim()),
                        );
                    }
                }
            }
        }
        Ok(failures)
    }
}

/// Each test that the harness started, and whether it passed. One that ended the process has no result.
fn results(output: &str) -> Vec<(&str, bool)> {
    let started = output
        .split("\ntest ")
        .skip(1)
        .filter_map(|part| part.split_once(" ..."));
    let passed = |rest: &str| {
        rest.lines()
            .any(|line| line.ends_with("ok") && !line.contains("FAILED"))
            && !rest.trim_start().starts_with("FAILED")
    };
    started
        .map(|(name, rest)| (name.trim_end_matches(" - should panic"), passed(rest)))
        .collect()
}

/// Formats by the configuration that applies at `destination`. `None` if rustfmt is missing or fails.
pub fn formatted(subject: &Subject<'_>, destination: &Path, text: &str) -> Result<Option<String>> {
    let scratch = subject.folder.join("unformatted.rs");
    write_file(&scratch, text)?;
    let mut rustfmt = Command::new(subject.unit.rustc.sibling("rustfmt"));
    rustfmt.current_dir(
        destination
            .ancestors()
            .find(|folder| folder.is_dir())
            .unwrap_or(subject.unit.folder()),
    );
    let output = rustfmt
        .args(["--edition", subject.unit.edition()])
        .stdin(fs::File::open(scratch)?)
        .output()
        .ok();
    Ok(output
        .filter(|output| output.status.success() && !output.stdout.is_empty())
        .and_then(|output| String::from_utf8(output.stdout).ok()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_that_ends_the_process_counts_as_failed() {
        let output =
            "\nrunning 3 tests\ntest a - should panic ... ok\ntest b ... FAILED\ntest c ... ";
        assert_eq!(results(output), [("a", true), ("b", false), ("c", false)]);
    }
}
