//! `diff`: takes each library and binary of two revisions through the stages, side by side.
//!
//! One catalog is compiled against both. What the old revision refuses is withdrawn, so every program that is left
//! means the same on each.

mod accounts;
mod changes;
mod record;
mod referee;
mod rounds;

use std::collections::{BTreeMap, BTreeSet};
use std::panic::resume_unwind;
use std::path::PathBuf;

use anyhow::{Context as _, Result, anyhow};
use evotest_runtime::model::Level;
use tracing::info_span;

use super::read::Reading;
use super::target::Target;
use super::{Context, Outcome, build, build_plain, read, shares, support};
use crate::api::{FunctionId, Home};
use crate::cargo::{Unbuildable, Unit, Workspace};
use crate::catalog::lower::Lowered;
use crate::catalog::{Catalog, View};
use crate::compare::cause::Marks;
use crate::compare::signatures::{self, Signatures};
use crate::focus::Focus;
use crate::git::{Export, Revision};
use crate::mirror::Mirror;
use crate::report::difference::Comparison;
use crate::search;
use crate::source::SiteId;
use crate::ui::Ui;
use accounts::Accounts;
use changes::Changes;

/// Even a change outside all functions gets the time of so many.
const LEAST_EDITED: usize = 2;

const NOT_CAPTURED: &str =
    "what functions print is not compared, since that needs the sandbox of Linux";

/// One revision of a unit.
struct Side<'a> {
    context: &'a Context,
    target: Target<'a>,
}

struct Pair<'a> {
    old: Side<'a>,
    new: Side<'a>,
    changes: &'a Changes,
    marks: Marks,
}

/// Gives the units of the working tree.
pub fn compare(context: &Context, name: &str, outcome: &mut Outcome) -> Result<Vec<Unit>> {
    let revision = Revision::find(context.workspace.root(), name)?;
    let units = build_plain(context, &mut outcome.report)?;
    let mut comparison = Comparison::new(&revision.name, &revision.commit);
    let folder = context.workspace.work.join("base");
    let export = info_span!("build").in_scope(|| revision.export(&folder))?;
    let base = base_context(context, &revision, &export, folder)?;
    let old_units = match &base {
        Some(base) => build_base(base, &revision)?,
        None => Vec::new(),
    };
    let changes = Changes::find(context, &export, [&old_units, &units])?;
    let mut accounts = Accounts::new(&changes);
    if !context.confinement.has_scratch {
        outcome.report.warnings.push(NOT_CAPTURED.to_owned());
    }
    for unit in old_units
        .iter()
        .filter(|old| units.iter().all(|it| it.key() != old.key()))
    {
        comparison.api.removed.push(unit.title());
    }
    for units in units.chunk_by(|a, b| a.package.id == b.package.id) {
        let mut pairs = Vec::new();
        for unit in units {
            match base
                .as_ref()
                .zip(old_units.iter().find(|it| it.key() == unit.key()))
            {
                Some(old) => pairs.push(Pair::build(
                    old,
                    (context, unit),
                    &changes,
                    &mut comparison,
                    outcome,
                )?),
                None => {
                    comparison.api.added.push(unit.title());
                    accounts.add_unpaired(unit, &revision.name)?;
                }
            }
        }
        let edited = pairs
            .iter()
            .map(Pair::count_edited)
            .sum::<usize>()
            .max(LEAST_EDITED);
        let shares = shares(pairs.iter().map(|it| it.new.target.built.problem.size()));
        for (pair, share) in pairs.iter_mut().zip(shares) {
            let settings = context.options.search.settings(share, Some(edited));
            rounds::explore(
                pair,
                settings,
                &mut comparison,
                &mut accounts,
                &mut outcome.report,
            )?;
        }
    }
    accounts.close(&context.workspace, &mut comparison);
    outcome.report.comparison = Some(comparison);
    outcome
        .names
        .check(&context.selection, &context.options.selection)?;
    Ok(units)
}

/// `None` if the revision has none of the selected packages.
fn base_context(
    context: &Context,
    revision: &Revision,
    export: &Export,
    folder: PathBuf,
) -> Result<Option<Context>> {
    let _span = info_span!("build").entered();
    let workspace = context.workspace.in_copy(export.manifest.clone(), folder);
    let mut workspace = workspace.with_context(|| {
        format!(
            "`{}` does not build; choose another revision",
            revision.name
        )
    })?;
    if let Some(workspace) = &mut workspace {
        workspace.own_config = export.own_config(&std::env::current_dir()?);
    }
    Ok(workspace.map(|workspace: Workspace| Context {
        options: context.options.clone(),
        ui: Ui::new(context.options.output.settings()),
        workspace,
        selection: context.selection.clone(),
        focus: Focus {
            diff: None,
            shard: None,
        },
        confinement: context.confinement.clone(),
        bundles: Vec::new(),
    }))
}

fn build_base(base: &Context, revision: &Revision) -> Result<Vec<Unit>> {
    let _span = info_span!("build").entered();
    base.ui.status("Building", &revision.name);
    let built = base
        .workspace
        .build()
        .map_err(|error| match error.downcast() {
            Ok(Unbuildable(cause)) => anyhow!(
                "`{}` does not build with these flags; choose another revision:\n\n{cause}",
                revision.name
            ),
            Err(error) => error,
        });
    Ok(built?.0)
}

impl<'a> Pair<'a> {
    fn build(
        (base, old_unit): (&'a Context, &'a Unit),
        (context, unit): (&'a Context, &'a Unit),
        changes: &'a Changes,
        comparison: &mut Comparison,
        outcome: &mut Outcome,
    ) -> Result<Self> {
        let support = support(context, unit)?;
        context.ui.status("Probing", &unit.title());
        let (mut old_mirror, mut mirror) =
            (read::mirror(base, old_unit)?, read::mirror(context, unit)?);
        let (old_reading, reading) = side_by_side(
            || read::read(base, old_unit, &mut old_mirror, &support, false),
            || read::read(context, unit, &mut mirror, &support, false),
        )?;
        outcome.names.add(unit, &reading);
        comparison.api.add(
            &signatures_of(old_unit, &old_reading),
            &signatures_of(unit, &reading),
        );
        keep_mutants_to(&changes.sites(0, &old_mirror), &mut old_mirror);
        keep_mutants_to(&changes.sites(1, &mirror), &mut mirror);

        let mut lowered = build::lowered(context, unit, &reading, &mirror);
        keep_to_public(
            &mut lowered.catalog,
            &reading,
            context.selection.only.is_empty(),
        );
        let old_ids: BTreeMap<String, FunctionId> = old_reading
            .api
            .function_ids()
            .map(|it| (name_of(old_unit, &old_reading, it), it))
            .collect();
        let own = |id| old_ids.get(&name_of(unit, &reading, id)).copied();
        let mut compile_old = |catalog: Catalog| {
            let lowered = Lowered {
                catalog,
                ..Lowered::default()
            };
            build::compile(
                base,
                old_unit,
                &mut old_mirror,
                &support,
                &old_reading,
                lowered,
                &own,
            )
        };
        let catalog = lowered.catalog.clone();
        let (mut old_built, built) = side_by_side(
            || compile_old(catalog),
            || {
                build::compile(
                    context,
                    unit,
                    &mut mirror,
                    &support,
                    &reading,
                    lowered,
                    &Some,
                )
            },
        )?;
        // The old revision's catalog is to serve for both, so it must lack what either refuses.
        if built.has_withdrawn {
            old_built = compile_old(built.problem.catalog.clone())?;
        }

        let mut old = Target::new(base, old_unit, old_mirror, old_reading, old_built);
        let mut new = Target::new(context, unit, mirror, reading, built);
        new.built.problem.catalog =
            with_effects_of_both(&old.built.problem.catalog, &new.built.problem.catalog);
        let workers = new.start_workers(context)?;
        search::usage::learn(&mut new.built.problem, &workers)?;
        old.built.problem.catalog = new.built.problem.catalog.clone();

        Ok(Self {
            marks: changes.marks([&old, &new])?,
            old: Side {
                context: base,
                target: old,
            },
            new: Side {
                context,
                target: new,
            },
            changes,
        })
    }

    /// How many items have an edit that this unit's code may run.
    fn count_edited(&self) -> usize {
        let edits = self
            .marks
            .sides
            .iter()
            .flatten()
            .map(|it| &self.changes.edits[it.edit]);
        BTreeSet::from_iter(edits.map(|it| (it.places[1].file, &it.names))).len()
    }
}

/// A test runs on both revisions, and so must be kept from the files that either can touch.
fn with_effects_of_both(old: &Catalog, new: &Catalog) -> Catalog {
    let mut catalog = old.clone();
    for (op, other) in catalog.ops.iter_mut().zip(&new.ops) {
        op.effects.files = op.effects.files.max(other.effects.files);
        op.effects.writes |= other.effects.writes;
        op.effects.handles_paths |= other.effects.handles_paths;
    }
    catalog
}

/// The work on the new revision stays on this thread, which is the one that is timed.
fn side_by_side<T: Send>(
    old: impl FnOnce() -> Result<T> + Send,
    new: impl FnOnce() -> Result<T>,
) -> Result<(T, T)> {
    std::thread::scope(|scope| {
        let old = scope.spawn(old);
        let new = new();
        let old = old.join().unwrap_or_else(|panic| resume_unwind(panic));
        Ok((old?, new?))
    })
}

fn name_of(unit: &Unit, reading: &Reading, function: FunctionId) -> String {
    reading.api[function].full_name(&reading.api, &unit.crate_name())
}

fn signatures_of(unit: &Unit, reading: &Reading) -> Signatures {
    signatures::of(&reading.api, &reading.choices, &unit.crate_name())
}

/// A run that tells a mutant from the code carries a change of state there out to a result.
fn keep_mutants_to(edited: &BTreeSet<SiteId>, mirror: &mut Mirror) {
    for (site, probed) in SiteId::enumerate(&mut mirror.sites) {
        if !edited.contains(&site) {
            probed.level = probed.level.map(|level| level.max(Level::Distances));
        }
    }
}

/// Private items may move and be renamed, and a derived `Debug` shows their names.
fn keep_to_public(catalog: &mut Catalog, reading: &Reading, takes_all: bool) {
    for op in &mut catalog.ops {
        let is_derived_debug = op.function.is_none() && op.view == Some(View::Debug);
        if op.home != Home::Public || is_derived_debug {
            op.withdrawn = Some("it is no part of the public API".to_owned());
        }
        op.is_target |= takes_all && op.function.is_some_and(|it| reading.api[it].is_local);
    }
}
