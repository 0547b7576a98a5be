//! The second stage: compiles the worker, and states the problem that the search is to solve.

mod exposure;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use cargo_metadata::DependencyKind;
use evotest_runtime::model::{Body, BodyKind};
use tracing::info_span;

use super::context::Context;
use super::reading::Reading;
use super::seeds;
use crate::build::focus::Unfocused;
use crate::build::harness::{Harness, KEEP_RELOCATIONS, note_effects};
use crate::build::instrumented::InstrumentedCopy;
use crate::build::instrumented::build::Unfit;
use crate::build::lower::{Lowered, PackageFacts, check_derived, lower};
use crate::build::support::Support;
use crate::model::catalog::Catalog;
use crate::model::goals::ids::BodyId;
use crate::model::goals::{BodyScope, Goals, rows};
use crate::project::api::{Api, FunctionId, Home};
use crate::project::cargo::Unit;
use crate::project::secrets::Secrets;
use crate::project::selection::Part;
use crate::project::source::SiteId;
use crate::search::Problem;

pub struct Built {
    pub problem: Problem,
    pub worker: PathBuf,
    pub secrets: Secrets,
    /// Why a function could not be made an operation.
    pub obstacles: BTreeMap<FunctionId, String>,
    /// Whether the compiler has refused any part of the catalog.
    pub has_withdrawn: bool,
    /// For each body, the function that it is, or that it is a closure in.
    pub owners: Vec<Option<FunctionId>>,
    /// The sites that the diff or the shard leaves out.
    pub unfocused: Unfocused,
}

/// A site, and which of its expansions is meant.
type Expansion = (SiteId, u32);

pub fn build(
    context: &Context,
    unit: &Unit,
    instrumented: &mut InstrumentedCopy,
    support: &Support,
    reading: &Reading,
) -> Result<Built> {
    // The crate's own tests need no operations.
    let mut lowered = if context.request.only_measures() {
        Lowered::default()
    } else {
        lowered(context, unit, reading, instrumented)
    };
    check_derived(&reading.diagrams, &reading.api, &mut lowered.catalog);
    compile(
        context,
        unit,
        instrumented,
        support,
        reading,
        lowered,
        &Some,
    )
}

/// The catalog may be that of another revision. `own` gives the function here for each of its functions.
pub fn compile(
    context: &Context,
    unit: &Unit,
    instrumented: &mut InstrumentedCopy,
    support: &Support,
    reading: &Reading,
    Lowered {
        mut catalog,
        obstacles,
    }: Lowered,
    own: &dyn Fn(FunctionId) -> Option<FunctionId>,
) -> Result<Built> {
    let _span = info_span!("probe").entered();
    let api = &reading.api;
    let secrets = exposure::secrets(&context.workspace, unit)?;
    let mut rustc = reading.rustc.clone().with_variables(&secrets.substitutes);
    if unit.cfg.contains("target_os=\"linux\"") {
        rustc = rustc.with_link_argument(KEEP_RELOCATIONS);
    }
    let mut harness = Harness::new(&mut catalog, &api.modules, context.folder(unit));
    let (worker, bodies) = instrumented
        .build_worker(&rustc, support, &mut harness)
        .map_err(|error| blame_diagram(&error, reading).unwrap_or(error))?;
    let has_withdrawn = harness.has_withdrawn;
    note_effects(&mut catalog, &fs_err::read(&worker)?);

    let owners = owners(api, &bodies);
    let mut scopes = scopes(reading, &bodies, &owners);
    let unfocused = narrow(context, reading, &bodies, &mut scopes);
    instrumented
        .literals
        .collect_tests(&unit.folder().join("tests"));
    instrumented
        .literals
        .collect_readme(&unit.folder().join("README.md"));
    let dictionary = seeds::dictionary(unit, api, instrumented, &bodies);

    let functions = function_bodies(&bodies);
    let body_of = |function: FunctionId| functions.get(&api.functions[function].body?).copied();
    let goals = goals(context, reading, bodies, &scopes, !unfocused.is_empty());
    let problem = Problem {
        callees: callees(&catalog, |function| body_of(own(function)?)),
        observers: reading.diagrams.observers(),
        catalog,
        goals,
        dictionary,
        seeds: Vec::new(),
        remembered: Vec::new(),
        baseline: None,
    };
    Ok(Built {
        problem,
        worker,
        secrets,
        obstacles,
        has_withdrawn,
        owners,
        unfocused,
    })
}

pub fn lowered(
    context: &Context,
    unit: &Unit,
    reading: &Reading,
    instrumented: &InstrumentedCopy,
) -> Lowered {
    let _span = info_span!("probe").entered();
    let package = PackageFacts {
        reads_format_flags: instrumented.reads_format_flags,
        rust_version: unit.rust_version(),
        tokio: reading.tokio,
        has_async_trait: unit
            .features_of("async-trait", DependencyKind::Normal)
            .is_some(),
        has_serde_json: unit
            .features_of("serde_json", DependencyKind::Normal)
            .is_some(),
        is_compared: context.request.compares(),
        can_isolate: context.confinement.can_isolate,
        program: unit.executable.as_ref().map(|_| unit.target.name.as_str()),
    };
    lower(&reading.api, &reading.choices, package)
}

fn goals(
    context: &Context,
    reading: &Reading,
    bodies: Vec<Body>,
    scopes: &[BodyScope],
    is_narrowed: bool,
) -> Goals {
    let api = &reading.api;
    let functions = function_bodies(&bodies);
    let body_of = |function: FunctionId| functions.get(&api.functions[function].body?).copied();
    let rows = rows::targets(&reading.diagrams, api, &bodies, body_of);
    let criteria = context.request.criteria();
    let diagrams = (reading.diagrams.plan(), rows);
    Goals::new(bodies, scopes, &criteria, diagrams, is_narrowed)
}

/// Leaves only these functions as targets. Private ones keep their goals, since they may be called.
pub fn narrow_to(
    context: &Context,
    reading: &Reading,
    functions: &BTreeSet<FunctionId>,
    built: &mut Built,
) {
    let problem = &mut built.problem;
    let bodies = std::mem::take(&mut problem.goals.setup.bodies);
    let mut scopes = scopes(reading, &bodies, &built.owners);
    let is_kept =
        |id: FunctionId| functions.contains(&id) || reading.choices[id].home != Home::Public;
    for (scope, owner) in scopes.iter_mut().zip(&built.owners) {
        scope.is_wanted &= owner.is_some_and(is_kept);
    }
    problem.goals = goals(context, reading, bodies, &scopes, true);
    for op in &mut problem.catalog.ops {
        op.is_target &= op.function.is_some_and(|it| functions.contains(&it));
    }
}

/// The goals of only those bodies that `is_kept`.
pub fn goals_of(
    context: &Context,
    reading: &Reading,
    built: &Built,
    is_kept: impl Fn(&Body) -> bool,
) -> Goals {
    let bodies = built.problem.goals.setup.bodies.clone();
    let mut scopes = scopes(reading, &bodies, &built.owners);
    for (scope, body) in scopes.iter_mut().zip(&bodies) {
        scope.is_wanted &= is_kept(body);
    }
    goals(context, reading, bodies, &scopes, true)
}

/// The error at the diagram's line, if it lies in the checks that a diagram put around a function.
fn blame_diagram(error: &anyhow::Error, reading: &Reading) -> Option<anyhow::Error> {
    let Unfit(site, complaint) = error.downcast_ref()?;
    reading.diagrams.explain(&reading.api, *site, complaint)
}

fn expansion(body: &Body) -> Expansion {
    (SiteId(body.site), body.occurrence)
}

fn owners(api: &Api, bodies: &[Body]) -> Vec<Option<FunctionId>> {
    let mut functions: BTreeMap<Expansion, FunctionId> = BTreeMap::new();
    for (id, function) in FunctionId::enumerate(&api.functions) {
        if let Some(body) = function.body {
            functions.entry(body).or_insert(id);
        }
    }
    let owner = |body: &Body| match body.kind {
        BodyKind::Contract => None,
        _ => functions.get(&expansion(body)).copied(),
    };
    bodies.iter().map(owner).collect()
}

fn function_bodies(bodies: &[Body]) -> BTreeMap<Expansion, BodyId> {
    BodyId::enumerate(bodies)
        .filter(|(_, body)| body.kind == BodyKind::Function)
        .map(|(id, body)| (expansion(body), id))
        .collect()
}

fn callees(
    catalog: &Catalog,
    body_of: impl Fn(FunctionId) -> Option<BodyId>,
) -> Vec<Option<BodyId>> {
    catalog.ops.iter().map(|op| body_of(op.function?)).collect()
}

fn scopes(reading: &Reading, bodies: &[Body], owners: &[Option<FunctionId>]) -> Vec<BodyScope> {
    let is_chosen =
        |id: FunctionId| matches!(reading.choices[id].part, Part::Target | Part::Callee(_));
    let scope = |(body, &function): (&Body, &Option<FunctionId>)| {
        let self_type = match (body.kind, function) {
            (BodyKind::Function, Some(id)) => reading.api.functions[id].owner.as_ref(),
            _ => None,
        };
        BodyScope {
            is_wanted: body.kind != BodyKind::Contract && function.is_none_or(is_chosen),
            owner: self_type.map(|ty| ty.peeled().name().to_owned()),
        }
    };
    bodies.iter().zip(owners).map(scope).collect()
}

/// Takes the goals from the bodies that the diff or the shard leaves out, and gives their sites.
fn narrow(
    context: &Context,
    reading: &Reading,
    bodies: &[Body],
    scopes: &mut [BodyScope],
) -> Unfocused {
    let mut unfocused = reading.unfocused.clone();
    let wanted = bodies
        .iter()
        .zip(&*scopes)
        .filter(|(_, scope)| scope.is_wanted);
    context
        .focus
        .keep_to_shard(wanted.map(|(body, _)| body), &mut unfocused);
    for (scope, body) in scopes.iter_mut().zip(bodies) {
        scope.is_wanted &= !unfocused.contains_key(&SiteId(body.site));
    }
    unfocused
}
