//! `diff`: takes each library and binary of two revisions through the stages, side by side.
//!
//! One catalog is compiled against both. What the old revision refuses is withdrawn, so every program that is left
//! means the same on each.

mod record;
mod rounds;

use std::collections::{BTreeMap, BTreeSet};
use std::panic::resume_unwind;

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
use crate::compare::edits::{Edit, Text};
use crate::compare::marks::{self, Mark};
use crate::compare::signatures::{self, Signatures};
use crate::focus::Focus;
use crate::git::Revision;
use crate::goals::BodyId;
use crate::mirror::Mirror;
use crate::report::difference::Comparison;
use crate::search;
use crate::source::SiteId;
use crate::ui::Ui;

/// Even a change outside all functions gets the time of so many.
const LEAST_EDITED: usize = 2;

/// One revision of a unit.
struct Side<'a> {
    context: &'a Context,
    target: Target<'a>,
    marks: Vec<Mark>,
}

struct Pair<'a> {
    old: Side<'a>,
    new: Side<'a>,
    /// Something has changed that is neither a function nor a constant.
    has_other_edits: bool,
}

/// Gives the units of the working tree.
pub fn compare(context: &Context, name: &str, outcome: &mut Outcome) -> Result<Vec<Unit>> {
    let revision = Revision::find(context.workspace.root(), name)?;
    let units = build_plain(context, &mut outcome.report)?;
    let mut comparison = Comparison::new(&revision.name, &revision.commit);
    let base = base_context(context, &revision)?;
    let old_units = match &base {
        Some(base) => build_base(base, &revision)?,
        None => Vec::new(),
    };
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
                Some(old) => {
                    pairs.push(Pair::build(old, (context, unit), &mut comparison, outcome)?)
                }
                None => comparison.api.added.push(unit.title()),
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
            rounds::explore(pair, settings, &mut comparison, &mut outcome.report)?;
        }
    }
    outcome.report.comparison = Some(comparison);
    outcome
        .names
        .check(&context.selection, &context.options.selection)?;
    Ok(units)
}

/// `None` if the revision has none of the selected packages.
fn base_context(context: &Context, revision: &Revision) -> Result<Option<Context>> {
    let _span = info_span!("build").entered();
    let folder = context.workspace.work.join("base");
    let manifest = revision.export(&folder)?;
    let workspace = context.workspace.in_copy(manifest, folder);
    let workspace = workspace.with_context(|| {
        format!(
            "`{}` does not build; choose another revision",
            revision.name
        )
    })?;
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
        let edited = [
            edited_sites(&old_mirror, &mirror),
            edited_sites(&mirror, &old_mirror),
        ];
        keep_mutants_to(&mut old_mirror, &edited[0]);
        keep_mutants_to(&mut mirror, &edited[1]);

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
        new.built.problem.catalog = old.built.problem.catalog.clone();
        let workers = new.start_workers(context)?;
        search::usage::learn(&mut new.built.problem, &workers)?;
        old.built.problem.catalog = new.built.problem.catalog.clone();

        let texts = [Text::of(&old.mirror), Text::of(&new.mirror)];
        let has_other_edits = texts[0].rest() != texts[1].rest();
        let marks = [
            marks_of(&old, &texts[0].edits(&texts[1])),
            marks_of(&new, &texts[1].edits(&texts[0])),
        ];
        let [old_marks, marks] = marks;
        Ok(Self {
            old: Side {
                context: base,
                target: old,
                marks: old_marks,
            },
            new: Side {
                context,
                target: new,
                marks,
            },
            has_other_edits,
        })
    }

    fn count_edited(&self) -> usize {
        let marks = self.old.marks.iter().chain(&self.new.marks);
        BTreeSet::from_iter(marks.map(|it| &it.cause)).len()
    }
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

fn edited_sites(own: &Mirror, other: &Mirror) -> Vec<SiteId> {
    Text::of(own)
        .edits(&Text::of(other))
        .iter()
        .map(|it| it.site)
        .collect()
}

/// A run that tells a mutant from the code carries a change of state there out to a result.
fn keep_mutants_to(mirror: &mut Mirror, edited: &[SiteId]) {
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

fn marks_of(target: &Target<'_>, edits: &[Edit<'_>]) -> Vec<Mark> {
    let name = |body: BodyId| {
        Some(name_of(
            target.unit,
            &target.reading,
            target.built.owners[body]?,
        ))
    };
    marks::of(edits, &target.built.problem.goals, name)
}
