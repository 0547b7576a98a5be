//! The crate's own tests, and what they cover. They run unconfined, as `cargo test` runs them.

pub mod llvm;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use evotest_runtime::model::SETUP_FILE_VARIABLE;
use evotest_runtime::protocol::{REPORT_FILE_VARIABLE, Report};
use evotest_runtime::wire::Wire;

use crate::cargo::diagnostic::compile;
use crate::cargo::invocation::Invocation;
use crate::cargo::support::Support;
use crate::files::write_file;
use crate::goals::PointId;
use crate::goals::coverage::Footprint;
use crate::subject::Subject;

#[derive(Default)]
pub struct Measured {
    /// One for each thread of a test that passed a probe.
    pub footprints: Vec<Footprint>,
    /// The points that some test came near.
    pub approached: BTreeSet<PointId>,
    pub passed: usize,
    /// What went wrong with each test target that failed or could not be measured.
    pub troubles: Vec<String>,
}

struct Files {
    setup: PathBuf,
    reports: PathBuf,
}

/// Builds the unit and integration tests against the probed crate, and runs them.
pub fn measure(subject: &mut Subject<'_>, support: &Support) -> Result<Measured> {
    let (workspace, unit, folder) = (subject.workspace, subject.unit, subject.folder.join("own"));
    let files = Files {
        setup: folder.join("setup"),
        reports: folder.join("reports"),
    };
    let (mut setup, mut measured) = (Vec::new(), Measured::default());
    subject.problem.goals.setup.put(&mut setup);
    write_file(&files.setup, setup)?;
    write_file(&files.reports, [])?;

    // Dev-dependencies may turn on more features, so the library is taken from the build of the tests.
    let (artifacts, records) = (
        workspace.cargo(&["test", "--no-run", "--tests"], &[&unit.package])?,
        workspace.records()?,
    );
    let (tests, plain): (Vec<_>, Vec<_>) = artifacts
        .iter()
        .filter(|it| it.package_id == unit.package.id)
        .partition(|it| it.profile.test);
    let (rlib, library) = (
        folder.join("libprobed.rlib"),
        plain
            .iter()
            .rfind(|it| it.target == unit.target && unit.rlib.is_some()),
    );
    if let Some(library) = library {
        fs::rename(
            subject.mirror.build_again(
                &records.of(library)?,
                support,
                &files.setup,
                &["--crate-type=rlib"],
            )?,
            &rlib,
        )?;
    }
    for artifact in tests
        .iter()
        .filter(|it| it.target == unit.target || library.is_some())
    {
        let call = records.of(artifact)?;
        let harness = if call.has_harness() {
            "--test"
        } else {
            "--crate-type=bin"
        };
        let binary = if artifact.target == unit.target {
            subject
                .mirror
                .build_again(&call, support, &files.setup, &[harness])
        } else {
            linked(
                &call.clone().with_extern(&unit.crate_name(), &rlib),
                support,
                harness,
                folder.join("tests"),
            )
        };
        let outcome = binary
            .and_then(|binary| run(&call, &binary, unit.folder(), &files, &mut measured.passed));
        measured.troubles.extend(
            outcome
                .err()
                .map(|error| format!("the tests in `{}` {error:#}", artifact.target.name)),
        );
    }

    let bytes = fs::read(&files.reports)?;
    let mut rest = &bytes[..];
    for report in std::iter::from_fn(|| Report::get(&mut rest)) {
        measured
            .approached
            .extend(PointId::near(&report).map(|(point, _)| point));
        measured
            .footprints
            .push(Footprint::of(&report, &subject.problem.goals));
    }
    Ok(measured)
}

fn linked(call: &Invocation, support: &Support, harness: &str, output: PathBuf) -> Result<PathBuf> {
    let mut rustc = call.replay(&call.rustc, &[]);
    support.link(
        rustc
            .args([harness, "--cap-lints=allow", "-o"])
            .arg(&output)
            .arg(&call.source),
    );
    let compiled = compile(&mut rustc)?;
    let error = compiled.errors().next().map_or("", |error| &error.message);
    ensure!(
        compiled.succeeded,
        "are not counted, since they do not compile against the probed crate: {error}"
    );
    Ok(output)
}

fn run(
    call: &Invocation,
    binary: &Path,
    folder: &Path,
    files: &Files,
    passed: &mut usize,
) -> Result<()> {
    let mut command = call.command(binary);
    command
        .current_dir(folder)
        .env(SETUP_FILE_VARIABLE, &files.setup)
        .env(REPORT_FILE_VARIABLE, &files.reports);
    // Probes make frames larger.
    let output = command
        .env("RUST_MIN_STACK", (32 << 20).to_string())
        .output()
        .context("cannot be run")?;
    let said = String::from_utf8_lossy(&output.stdout);
    let named = |end: &'static str| {
        said.lines()
            .filter_map(move |line| line.strip_prefix("test ")?.strip_suffix(end))
    };
    *passed += named(" ... ok").count();
    let failed: Vec<&str> = named(" ... FAILED").collect();
    ensure!(
        output.status.success(),
        "fail ({}); what they ran is counted",
        if failed.is_empty() {
            output.status.to_string()
        } else {
            failed.join(", ")
        }
    );
    Ok(())
}
