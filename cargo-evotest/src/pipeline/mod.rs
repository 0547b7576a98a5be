//! The stages of a run, in order: read, build, search, design, write and tell.
//!
//! Only this module sees the options. It hands each stage the settings and values that it needs,
//! and opens the spans by which the stages are timed.

mod build;
mod dependencies;
mod diff;
mod finish;
mod fresh;
mod gates;
mod memory;
mod names;
mod read;
mod record;
mod seeds;
mod sharing;
mod siblings;
mod snapshot;
mod stages;
mod target;
mod test_code;
mod update;
mod verbs;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Instant, SystemTime};

use anyhow::Result;
use tracing::info_span;

use crate::bundle::{Bundle, Flags};
use crate::cargo::support::Support;
use crate::cargo::{Unit, Workspace};
use crate::files;
use crate::focus::diff::Touched;
use crate::focus::{Focus, Shard};
use crate::mirror::Mirror;
use crate::options::{CommandLine, Options, Verb};
use crate::report::Report;
use crate::search::{self, Settings};
use crate::selection::Selection;
use crate::system::confine::Confinement;
use crate::timing::Clock;
use crate::tree::Changes;
use crate::ui::Ui;
use fresh::{Inputs, LastRun};
pub use gates::Gate;
use memory::Memory;
use names::Names;
use snapshot::Snapshot;
use target::Target;

/// What a run is asked to do, and where. It does not change as the run goes on.
struct Context {
    options: Options,
    ui: Ui,
    workspace: Workspace,
    selection: Selection,
    focus: Focus,
    confinement: Confinement,
    /// Those that are being merged.
    bundles: Vec<Bundle>,
}

/// What a run has come to so far. None of it is saved before the end.
struct Outcome {
    report: Report,
    changes: Changes,
    bundle: Bundle,
    /// Every file with probes.
    sources: Vec<PathBuf>,
    names: Names,
    /// As they were at the start, if the next run may be left out.
    inputs: Option<Inputs>,
    /// The files that the crates were built from.
    snapshot: Snapshot,
}

/// The libraries and binaries of one package, read and built.
struct Package<'a> {
    targets: Vec<Target<'a>>,
    support: Support,
    /// How many of its functions the diff touches.
    touched: Option<usize>,
}

pub fn run(mut command_line: CommandLine) -> Result<()> {
    let clock = Clock::start();
    let context = Context::new(&mut command_line)?;
    context
        .options
        .output_files()
        .try_for_each(files::check_writable)?;
    let jobs = context.options.cargo.jobs();
    rayon::ThreadPoolBuilder::new()
        .num_threads(jobs)
        .build_global()?;
    let mut outcome = Outcome::new(&context, &command_line);
    let _lock = info_span!("wait").in_scope(|| {
        let on_wait = || {
            context
                .ui
                .status("Waiting", "for another run in this target directory")
        };
        context.workspace.take_turn(on_wait)
    })?;
    let started = SystemTime::now();
    if let Some(Verb::Diff { revision, .. }) = &context.options.verb {
        let units = diff::compare(&context, revision, &mut outcome)?;
        if let Some(file) = snapshot::saved_since(&context.workspace, &units, started)? {
            let file = context.workspace.relative(&file);
            let warning =
                format!("{file} changed during the run, so the results may be out of date");
            outcome.report.warnings.push(warning);
        }
        return finish::finish(&context, &units, outcome, &clock);
    }
    let units = build_plain(&context, &mut outcome.report)?;
    if context.options.may_be_fresh() {
        let inputs = Inputs::gather(&context.workspace, &units, command_line.spelled_out())?;
        if let Some(last) = LastRun::find(&context.workspace, &inputs) {
            return finish::repeat(&context, last, &clock);
        }
        outcome.inputs = Some(inputs);
    }
    outcome.snapshot = Snapshot::take(&context.workspace, &units, started)?;
    let result = packages(&context, &units, &mut outcome);
    // An edit during the run may be the cause of any other error.
    outcome.snapshot.check(&context.workspace)?;
    result?;
    finish::finish(&context, &units, outcome, &clock)
}

/// Takes all packages through the stages. No search begins before each of them is known to be fit for one.
fn packages(context: &Context, units: &[Unit], outcome: &mut Outcome) -> Result<()> {
    let mut packages = Vec::new();
    for units in units.chunk_by(|a, b| a.package.id == b.package.id) {
        packages.extend(prepare(context, units, outcome)?);
    }
    if context.focus.diff.is_none() {
        outcome
            .names
            .check(&context.selection, &context.options.selection)?;
    }
    if context.options.generates() {
        for target in packages.iter().flat_map(|it| &it.targets) {
            stages::preflight(context, target)?;
        }
    }
    for package in packages {
        carry_out(context, package, outcome)?;
    }
    Ok(())
}

/// Reads and builds the libraries and binaries of one package. `None` if the diff leaves it out.
fn prepare<'a>(
    context: &'a Context,
    units: &'a [Unit],
    outcome: &mut Outcome,
) -> Result<Option<Package<'a>>> {
    let mirrors: Vec<Mirror> = units
        .iter()
        .map(|unit| read::mirror(context, unit))
        .collect::<Result<_>>()?;
    let touched = context.focus.count_touched(&mirrors);
    if touched == Some(0) {
        let name = &units[0].package.name;
        let text = format!("{name}: the diff touches none of its functions");
        context.ui.status("Skipping", &text);
        return Ok(None);
    }
    let support = support(context, &units[0])?;
    let has_marks = read::has_marks(&mirrors);

    let mut targets = Vec::new();
    for (unit, mut mirror) in units.iter().zip(mirrors) {
        context.ui.status("Probing", &unit.title());
        let mut reading = read::read(context, unit, &mut mirror, &support, has_marks)?;
        if !context.options.only_measures() {
            siblings::leave_to_earlier(&targets, &mut reading);
        }
        let built = build::build(context, unit, &mut mirror, &support, &reading)?;
        outcome
            .sources
            .extend(mirror.files().map(|(file, _)| file.to_owned()));
        outcome.names.add(unit, &reading);
        let target = Target::new(context, unit, mirror, reading, built);
        if target.author().adds_unit_tests() {
            outcome
                .snapshot
                .add(target.mirror.definitions.keys().cloned());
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
fn carry_out(context: &Context, package: Package<'_>, outcome: &mut Outcome) -> Result<()> {
    let Package {
        mut targets,
        support,
        touched,
    } = package;
    let touched = touched.or_else(|| recall(context, &mut targets, &outcome.bundle.flags));
    let shares = shares(targets.iter().map(|target| target.built.problem.size()));
    for (target, share) in targets.iter_mut().zip(shares) {
        let settings = context.options.search.settings(share, touched);
        verbs::carry_out(context, target, &support, settings, outcome)?;
    }
    Ok(())
}

/// Gives each target what its last search found. Tells how many functions have changed since, if each has had a
/// search and some have.
fn recall(context: &Context, targets: &mut [Target<'_>], flags: &Flags) -> Option<usize> {
    if !context.options.remembers() {
        return None;
    }
    let _span = info_span!("read").entered();
    let mut changed = 0;
    for target in targets {
        let memory = Memory::load(target, flags)?;
        target.built.problem.remembered = memory.programs(target);
        changed += memory.count_changed(target);
    }
    (changed > 0).then_some(changed)
}

/// The main job, for one unit that is read and built.
fn generate(
    context: &Context,
    target: &mut Target<'_>,
    support: &Support,
    settings: Settings,
    outcome: &mut Outcome,
) -> Result<()> {
    let mut approached = BTreeSet::new();
    if context.options.selection.fill_gaps {
        approached = stages::run_own_tests(context, target, support, &mut outcome.report)?;
    }
    stages::make_safe(context, target, outcome)?;
    let report = &mut outcome.report;
    let earlier = target.read_earlier_tests(&outcome.changes)?;
    let pool = target.start_workers(context)?;
    search::usage::learn(&mut target.built.problem, &pool)?;

    let started = Instant::now();
    let archive = match context.options.verb {
        Some(Verb::Merge { .. }) => stages::merge(context, target, &pool, report)?,
        _ => stages::search(context, target, &pool, settings, outcome)?,
    };
    outcome.report.seconds.search += started.elapsed().as_secs_f64();
    outcome.snapshot.check(&context.workspace)?;

    let started = Instant::now();
    let mut suite = stages::design(context, target, &archive, &pool)?;
    suite.approached.extend(approached);
    let written = stages::write(context, target, &suite, &earlier, outcome)?;
    let known = outcome.report.findings.len();
    let searched = record::Searched::new(target, &archive, &pool)?;
    record::record(
        context, target, &searched, &suite, &earlier, written, outcome,
    );
    stages::excuse_old_bugs(
        context,
        target,
        &suite,
        &mut outcome.report.findings[known..],
    )?;
    outcome.report.seconds.write += started.elapsed().as_secs_f64();
    Ok(())
}

/// Builds the crates as they are, so that their own errors are shown as theirs.
fn build_plain(context: &Context, report: &mut Report) -> Result<Vec<Unit>> {
    let _span = info_span!("build").entered();
    let root = context.workspace.root().display().to_string();
    context.ui.status("Building", &root);
    let (units, unsuitable) = context.workspace.build()?;
    for target in unsuitable {
        let warning = format!("`{}` is skipped: {}", target.name, target.reason);
        report.warnings.push(warning);
    }
    Ok(units)
}

fn support(context: &Context, unit: &Unit) -> Result<Support> {
    let _span = info_span!("support").entered();
    let on_build = || {
        context
            .ui
            .status("Building", "the probes, once for this toolchain")
    };
    let settings = context.options.cargo.settings();
    Support::ensure(&unit.rustc, &settings, &context.workspace.work, on_build)
}

/// How a package's budget is parted among its units. It goes by the root of their sizes, so that a
/// small binary beside a large library neither takes half nor starves.
fn shares(sizes: impl Iterator<Item = usize>) -> Vec<f64> {
    let roots: Vec<f64> = sizes.map(|size| (size as f64).sqrt()).collect();
    let sum: f64 = roots.iter().sum();
    roots.iter().map(|root| root / sum.max(1.0)).collect()
}

impl Context {
    /// The typed flags find the workspace. Its config, and the bundles, then add to them.
    fn new(command_line: &mut CommandLine) -> Result<Self> {
        let typed = command_line.options()?;
        let ui = Ui::new(typed.output.settings());
        let mut workspace = Workspace::load(&typed.cargo.settings())?;
        let bundles = match &typed.verb {
            Some(Verb::Merge { bundles }) => Bundle::read_all(bundles)?,
            _ => Vec::new(),
        };
        if let Some(bundle) = bundles.first() {
            command_line.add_bundled(&bundle.flags)?;
        }
        command_line.add_config(workspace.root())?;

        let options = command_line.options()?;
        workspace.configure(&options.cargo.settings());
        let selection = options.selection()?;
        let diff = match &options.selection.in_diff {
            Some(file) => Some(Touched::read(file, workspace.root())?),
            None => None,
        };
        let shard = options.selection.shard;
        Ok(Self {
            confinement: Confinement::new(options.needs_sandbox())?,
            focus: Focus { diff, shard },
            options,
            ui,
            workspace,
            selection,
            bundles,
        })
    }

    /// Holds all that is built for a unit.
    fn folder(&self, unit: &Unit) -> PathBuf {
        self.workspace.work.join("units").join(unit.key())
    }
}

impl Outcome {
    fn new(context: &Context, command_line: &CommandLine) -> Self {
        let shard = context.focus.shard.unwrap_or(Shard::WHOLE);
        Self {
            report: Report::new(context.options.search.seed),
            changes: Changes::default(),
            bundle: Bundle::new(shard, command_line.bundled()),
            sources: Vec::new(),
            names: Names::default(),
            inputs: None,
            snapshot: Snapshot::default(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_larger_unit_gets_more_of_the_budget_and_an_idle_one_none() {
        assert_eq!(shares([900, 0, 100].into_iter()), [0.75, 0.0, 0.25]);
        assert_eq!(shares([7].into_iter()), [1.0]);
        assert_eq!(shares([0].into_iter()), [0.0]);
    }
}
