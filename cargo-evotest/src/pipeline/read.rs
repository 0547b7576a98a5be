//! The first stage: what a library or binary is, and which of its functions are to be tested.

use std::path::Path;

use anyhow::Result;
use evotest_runtime::model::Level;
use globset::GlobSet;
use tracing::info_span;

use super::dependencies::read_with_dependencies;
use super::{Context, siblings, test_code};
use crate::api::Api;
use crate::api::rustdoc::Document;
use crate::cargo::Unit;
use crate::cargo::invocation::Invocation;
use crate::cargo::support::Support;
use crate::catalog::lower::Tokio;
use crate::focus::Unfocused;
use crate::goals::Criterion;
use crate::mirror::Mirror;
use crate::models::{Models, Sources};
use crate::options::Verb;
use crate::output::has_private_tests;
use crate::secrets::Ignored;
use crate::selection::{Choice, Selection};
use crate::source::mark::Mark;

pub struct Reading {
    /// How the worker is to be compiled.
    pub rustc: Invocation,
    pub tokio: Option<Tokio>,
    pub api: Api,
    /// The dependencies whose types its functions take or give.
    pub dependencies: Vec<String>,
    pub models: Models,
    /// One for each function of `api`.
    pub choices: Vec<Choice>,
    /// The sites that the diff leaves out.
    pub unfocused: Unfocused,
}

/// Copies a unit's source, and finds the sites in it.
pub fn mirror(context: &Context, unit: &Unit) -> Result<Mirror> {
    let _span = info_span!("read").entered();
    let level = if context.options.criteria().contains(&Criterion::Mutation) {
        Level::Mutants
    } else {
        Level::Distances
    };
    let folder = context.folder(unit).join("mirror");
    // What the build generates is not the user's code, and what git ignores may hold a secret.
    let ignored = Ignored::around(unit.folder());
    let is_committed =
        |file: &Path| !file.starts_with(&context.workspace.work) && !ignored.has(file);
    Mirror::create(folder, &unit.rustc, &is_committed, level)
}

/// Whether the attribute selects any function of a package.
pub fn has_marks(mirrors: &[Mirror]) -> bool {
    mirrors
        .iter()
        .flat_map(|mirror| &mirror.sites)
        .filter_map(|probed| probed.site.mark.as_ref())
        .any(|mark| !mark.skip)
}

/// Also tells `mirror` what each site needs: the checks of diagrams, and mutants or none.
pub fn read(
    context: &Context,
    unit: &Unit,
    mirror: &mut Mirror,
    support: &Support,
    has_marks: bool,
) -> Result<Reading> {
    let _span = info_span!("read").entered();
    let plain = api(context, unit, &unit.rustc, mirror, support)?;
    let reading = choose(context, unit, plain, mirror, has_marks)?;
    if context.options.only_measures() || context.options.compares() {
        return Ok(reading);
    }
    let wants_fixtures = test_code::may_have_fixtures(context, unit, &reading, mirror);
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
        test_code::prepare(mirror, &rustc)?;
        let with_test_code = rustc.clone().with_test_code();
        let (mut api, dependencies) = api(context, unit, &with_test_code, mirror, support)?;
        if api.extends(&reading.api) {
            for site in api.keep_fixtures(&reading.api) {
                mirror.sites[site].level = None;
            }
            wider = Some(choose(
                context,
                unit,
                (api, dependencies),
                mirror,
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
    mirror: &mut Mirror,
    has_marks: bool,
) -> Result<Reading> {
    if !context.options.only_measures() {
        api.barred = siblings::barred_modules(unit, &api)?;
    }

    let mut marks: Vec<Option<Mark>> = api
        .functions
        .iter()
        .map(|function| mirror.sites[function.body?.0].site.mark.clone())
        .collect();
    let models = models(context, unit, &api, &marks)?;
    for (function, arguments) in models.probe_arguments() {
        if let Some((site, _)) = api.functions[function].body {
            mirror.sites[site].checks = arguments;
        }
    }
    for function in models.named_functions() {
        marks[function].get_or_insert_default();
    }
    models.forbid_literals(&mut api);

    let is_binary = unit.rlib.is_none();
    let mut choices =
        selection(context, mirror).choose(&api, &unit.crate_name(), marks, has_marks, is_binary);
    let unfocused = context.focus.keep_to_diff(&api, &mut choices, mirror);
    Ok(Reading {
        rustc: unit.rustc.clone(),
        tokio: test_code::tokio(unit),
        api,
        dependencies,
        models,
        choices,
        unfocused,
    })
}

/// `update` and `clean` must be able to call whatever an earlier run has tested, under any flags.
fn selection(context: &Context, mirror: &Mirror) -> Selection {
    let asked = context.selection.clone();
    if !matches!(context.options.verb, Some(Verb::Update | Verb::Clean)) {
        return asked;
    }
    Selection {
        only: GlobSet::empty(),
        all: true,
        private: asked.private || has_private_tests(mirror),
        ..asked
    }
}

/// Gives it with the names of the dependencies that are in it.
fn api(
    context: &Context,
    unit: &Unit,
    rustc: &Invocation,
    mirror: &mut Mirror,
    support: &Support,
) -> Result<(Api, Vec<String>)> {
    let document = Document::parse(&mirror.document(rustc, support)?)?;
    let (mut api, dependencies) =
        read_with_dependencies(&context.workspace, unit, rustc, &document)?;
    // Rustdoc read the mirror, so its paths are those of the copies.
    let own = api
        .functions
        .iter_mut()
        .filter(|function| function.is_local);
    let functions = own.map(|function| &mut function.file);
    let modules = api.modules.values_mut().map(|module| &mut module.file);
    for file in functions.chain(modules) {
        *file = mirror
            .source_of(file)
            .unwrap_or_else(|| unit.rustc.folder.join(&file));
    }
    mirror.locate(&mut api.modules);
    Ok((api, dependencies))
}

fn models(context: &Context, unit: &Unit, api: &Api, marks: &[Option<Mark>]) -> Result<Models> {
    if context.options.only_measures() || context.options.compares() {
        return Ok(Models::default());
    }
    let sources = Sources {
        statecharts: &context.options.selection.statechart,
        activities: &context.options.selection.activity,
        marks,
        crate_name: &unit.crate_name(),
        package_folder: unit.folder(),
        workspace_root: context.workspace.root(),
    };
    Models::load(api, &sources)
}
