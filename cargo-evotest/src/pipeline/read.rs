//! The first stage: what a library or binary is, and which of its functions are to be tested.

use std::path::Path;

use anyhow::Result;
use evotest_runtime::model::Level;
use globset::GlobSet;
use tracing::info_span;

use super::context::Context;
use super::dependencies::read_with_dependencies;
use super::reading::Reading;
use super::verb::Verb;
use super::{siblings, test_code};
use crate::build::instrumented::InstrumentedCopy;
use crate::build::support::Support;
use crate::maintain::has_private_tests;
use crate::model::goals::Criterion;
use crate::project::api::Api;
use crate::project::api::json::Document;
use crate::project::cargo::Unit;
use crate::project::cargo::invocation::Invocation;
use crate::project::diagrams::{Diagrams, Sources};
use crate::project::secrets::Ignored;
use crate::project::selection::Selection;
use crate::project::source::mark::Mark;

/// Copies a unit's source, and finds the sites in it.
pub fn instrumented(context: &Context, unit: &Unit) -> Result<InstrumentedCopy> {
    let _span = info_span!("read").entered();
    let level = if context.request.criteria().contains(&Criterion::Mutation) {
        Level::Mutants
    } else {
        Level::Distances
    };
    let folder = context.folder(unit).join("instrumented");
    // What the build generates is not the user's code, and what git ignores may hold a secret.
    let ignored = Ignored::around(unit.folder());
    let is_committed =
        |file: &Path| !file.starts_with(&context.workspace.work) && !ignored.has(file);
    InstrumentedCopy::create(folder, &unit.rustc, &is_committed, level)
}

/// Whether the attribute selects any function of a package.
pub fn has_marks(copies: &[InstrumentedCopy]) -> bool {
    copies
        .iter()
        .flat_map(|instrumented| &instrumented.sites)
        .filter_map(|probed| probed.site.mark.as_ref())
        .any(|mark| !mark.skip)
}

/// Also tells `instrumented` what each site needs: the checks of diagrams, and mutants or none.
pub fn read(
    context: &Context,
    unit: &Unit,
    instrumented: &mut InstrumentedCopy,
    support: &Support,
    has_marks: bool,
) -> Result<Reading> {
    let _span = info_span!("read").entered();
    let plain = api(context, unit, &unit.rustc, instrumented, support)?;
    let reading = choose(context, unit, plain, instrumented, has_marks)?;
    if context.request.only_measures() || context.request.compares() {
        return Ok(reading);
    }
    let wants_fixtures = test_code::may_have_fixtures(context, unit, &reading, instrumented);
    let tokio = test_code::tokio_of_unit_tests(unit, &reading);
    if !wants_fixtures && tokio.is_none() || reading.api.bar(&[]).is_some() {
        return Ok(reading);
    }
    // If the crate's own tests do not build, the stage that verifies says so.
    let Ok(mut rustc) = context.workspace.test_invocation(unit) else {
        return Ok(reading);
    };
    let mut wider = None;
    if wants_fixtures {
        test_code::prepare(instrumented, &rustc)?;
        let with_test_code = rustc.clone().with_test_code();
        let (mut api, dependencies) = api(context, unit, &with_test_code, instrumented, support)?;
        if api.extends(&reading.api) {
            for site in api.keep_fixtures(&reading.api) {
                instrumented.sites[site].level = None;
            }
            wider = Some(choose(
                context,
                unit,
                (api, dependencies),
                instrumented,
                has_marks,
            )?);
            rustc = with_test_code;
        }
    }
    let reading = wider.unwrap_or(reading);
    Ok(Reading {
        rustc,
        tokio: tokio.or(reading.tokio),
        ..reading
    })
}

fn choose(
    context: &Context,
    unit: &Unit,
    (mut api, dependencies): (Api, Vec<String>),
    instrumented: &mut InstrumentedCopy,
    has_marks: bool,
) -> Result<Reading> {
    if !context.request.only_measures() {
        api.barred = siblings::barred_modules(unit, &api)?;
    }

    let mut marks: Vec<Option<Mark>> = api
        .functions
        .iter()
        .map(|function| instrumented.sites[function.body?.0].site.mark.clone())
        .collect();
    let diagrams = diagrams(context, unit, &api, &marks)?;
    for (function, arguments) in diagrams.probe_arguments() {
        if let Some((site, _)) = api.functions[function].body {
            instrumented.sites[site].checks = arguments;
        }
    }
    for function in diagrams.named_functions() {
        marks[function].get_or_insert_default();
    }
    diagrams.forbid_literals(&mut api);

    let is_binary = unit.rlib.is_none();
    let mut choices = selection(context, instrumented).choose(
        &api,
        &unit.crate_name(),
        marks,
        has_marks,
        is_binary,
    );
    let unfocused = context.focus.keep_to_diff(&api, &mut choices, instrumented);
    Ok(Reading {
        rustc: unit.rustc.clone(),
        tokio: test_code::tokio(unit),
        api,
        dependencies,
        diagrams,
        choices,
        unfocused,
    })
}

/// `update` and `clean` must be able to call whatever an earlier run has tested, under any flags.
fn selection(context: &Context, instrumented: &InstrumentedCopy) -> Selection {
    let asked = context.selection.clone();
    if !matches!(context.request.verb, Some(Verb::Update | Verb::Clean)) {
        return asked;
    }
    Selection {
        only: GlobSet::empty(),
        all: true,
        private: asked.private || has_private_tests(instrumented),
        ..asked
    }
}

/// Gives it with the names of the dependencies that are in it.
fn api(
    context: &Context,
    unit: &Unit,
    rustc: &Invocation,
    instrumented: &mut InstrumentedCopy,
    support: &Support,
) -> Result<(Api, Vec<String>)> {
    let document = Document::parse(&instrumented.document(rustc, support)?)?;
    let (mut api, dependencies) =
        read_with_dependencies(&context.workspace, unit, rustc, &document)?;
    // Rustdoc read the instrumented copy, so its paths are those of the copies.
    let own = api
        .functions
        .iter_mut()
        .filter(|function| function.is_local);
    let functions = own.map(|function| &mut function.file);
    let modules = api.modules.values_mut().map(|module| &mut module.file);
    for file in functions.chain(modules) {
        *file = instrumented
            .source_of(file)
            .unwrap_or_else(|| unit.rustc.folder.join(&file));
    }
    instrumented.locate(&mut api.modules);
    Ok((api, dependencies))
}

fn diagrams(context: &Context, unit: &Unit, api: &Api, marks: &[Option<Mark>]) -> Result<Diagrams> {
    if context.request.only_measures() || context.request.compares() {
        return Ok(Diagrams::default());
    }
    let sources = Sources {
        statecharts: &context.request.statechart,
        activities: &context.request.activity,
        marks,
        crate_name: &unit.crate_name(),
        package_folder: unit.folder(),
        workspace_root: context.workspace.root(),
    };
    Diagrams::load(api, &sources)
}
