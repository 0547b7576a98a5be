//! The verbs, stage by stage: copy and read each unit, build its worker, search, refine, write, and report.
//!
//! Only this folder sees the [`Request`]. It hands each stage the settings and values that it needs, and opens the spans
//! by which the stages are timed. `verbs::generate` is the main job.

mod build;
mod cargo_target;
mod console;
mod context;
mod copied_unit;
mod dependencies;
mod diff;
mod finish;
mod fresh;
mod gates;
mod measure;
mod names;
mod read;
mod reading;
mod recall;
mod record;
mod request;
mod saved_archive;
mod seeds;
mod shared_statics;
mod siblings;
mod snapshot;
mod stages;
mod test_code;
mod update;
mod verb;
mod verbs;

use std::slice::from_ref;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::Result;
use tracing::info_span;

use crate::build::support::Support;
use crate::project::cargo::{Unit, Workspace};
use crate::util::files;
use crate::util::timing::Clock;
use crate::write::bundle::Bundle;
use cargo_target::CargoTarget;
pub use console::{Console, ProgressBar, Work};
use context::{Context, RunOutcome};
use copied_unit::CopiedUnit;
use fresh::{Inputs, LastRun};
pub use gates::GateFailure;
pub use request::Request;
use snapshot::Snapshot;
use stages::{build_plain, shares, support};
pub use verb::Verb;

/// The libraries and binaries of one package, read and built.
struct Package<'a> {
    targets: Vec<CargoTarget<'a>>,
    support: Support,
    /// How many of its functions `--in-diff` touches, or have changed since its last search. This sets the default time.
    touched: Option<usize>,
}

pub fn run(
    request: Request,
    workspace: Workspace,
    bundles: Vec<Bundle>,
    console: Arc<dyn Console>,
    clock: &Clock,
) -> Result<()> {
    let context = Context::new(request, workspace, bundles, console)?;
    context
        .request
        .output_files()
        .try_for_each(files::check_writable)?;
    let jobs = context.request.cargo.job_count();
    rayon::ThreadPoolBuilder::new()
        .num_threads(jobs)
        .build_global()?;
    let mut outcome = RunOutcome::new(&context);
    let _lock = info_span!("wait").in_scope(|| {
        let on_wait = || context.status("Waiting", "for another run in this target directory");
        context.workspace.take_turn(on_wait)
    })?;
    let started = SystemTime::now();
    if let Some(Verb::Diff { revision, .. }) = &context.request.verb {
        let units = diff::compare(&context, revision, &mut outcome)?;
        if let Some(file) = snapshot::saved_since(&context.workspace, &units, started)? {
            let file = context.workspace.relative(&file);
            let warning =
                format!("{file} changed during the run, so the results may be out of date");
            outcome.report.warnings.push(warning);
        }
        return finish::finish(&context, &units, outcome, clock);
    }
    let units = build_plain(&context, &mut outcome.report)?;
    if context.request.may_be_fresh() {
        let inputs = Inputs::gather(&context.workspace, &units, &context.request.spelled_out)?;
        if let Some(last) = LastRun::find(&context.workspace, &inputs) {
            return finish::repeat(&context, last, clock);
        }
        outcome.inputs = Some(inputs);
    }
    outcome.snapshot = Snapshot::take(&context.workspace, &units, started)?;
    let result = packages(&context, &units, &mut outcome);
    // An edit during the run may be the cause of any other error.
    outcome.snapshot.check(&context.workspace)?;
    result?;
    finish::finish(&context, &units, outcome, clock)
}

/// Takes all packages through the stages. No search begins until all are built, so that no late error wastes one.
fn packages(context: &Context, units: &[Unit], outcome: &mut RunOutcome) -> Result<()> {
    let mut packages = Vec::new();
    for units in units.chunk_by(|a, b| a.package.id == b.package.id) {
        packages.extend(prepare(context, units, outcome)?);
    }
    if context.focus.diff.is_none() {
        outcome.names.check(&context.selection, &context.request)?;
    }
    if context.request.generates() {
        for target in packages.iter().flat_map(|it| &it.targets) {
            stages::preflight(target)?;
        }
    }
    if context.request.remembers() {
        let recall = |it: &mut Package<'_>| recall::recall(&mut it.targets, &outcome.bundle.flags);
        let recalled = Vec::from_iter(packages.iter_mut().map(recall));
        for (package, touched) in packages.iter_mut().zip(recall::touched(&recalled)) {
            package.touched = touched;
        }
    }
    for package in &mut packages {
        carry_out(context, package, outcome)?;
    }
    Ok(())
}

/// Reads and builds the libraries and binaries of one package. `None` if the diff leaves it out.
fn prepare<'a>(
    context: &'a Context,
    units: &'a [Unit],
    outcome: &mut RunOutcome,
) -> Result<Option<Package<'a>>> {
    let copies = units.iter().map(|unit| copied_unit::copy(context, unit));
    let copies: Vec<CopiedUnit<'a>> = copies.collect::<Result<_>>()?;
    let in_diff = |it: &CopiedUnit<'_>| context.focus.count_touched(from_ref(&it.instrumented));
    let touched: Option<usize> = copies.iter().map(in_diff).sum();
    if touched == Some(0) {
        let name = &units[0].package.name;
        let text = format!("{name}: the diff touches none of its functions");
        context.status("Skipping", &text);
        return Ok(None);
    }
    let support = support(context, &units[0])?;
    let has_marks = copied_unit::has_marks(&copies);

    let mut targets = Vec::new();
    for mut copy in copies {
        context.status("Probing", &copy.unit.title());
        let mut reading = copy.read(&support, has_marks)?;
        if !context.request.only_measures() {
            siblings::leave_to_earlier(&targets, &mut reading);
        }
        let built = copy.build(&support, &reading)?;
        let sources = copy.instrumented.files().map(|(file, _)| file.to_owned());
        outcome.sources.extend(sources);
        outcome.names.add(copy.unit, &reading);
        let target = CargoTarget::new(copy, reading, built);
        if target.author().adds_unit_tests() {
            outcome
                .snapshot
                .add(target.instrumented.definitions.keys().cloned());
        }
        targets.push(target);
    }
    Ok(Some(Package {
        targets,
        support,
        touched,
    }))
}

/// Does the verb's job for each target of a package, with its share of the budget.
fn carry_out(context: &Context, package: &mut Package<'_>, outcome: &mut RunOutcome) -> Result<()> {
    let targets = &mut package.targets;
    let shares = shares(targets.iter().map(|target| target.built.problem.size()));
    for (target, share) in targets.iter_mut().zip(shares) {
        let settings = context.request.search_settings(share, package.touched);
        verbs::carry_out(target, &package.support, settings, outcome)?;
    }
    Ok(())
}
