//! One library or binary, read and built with probes: all that the later stages know about it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use evotest_runtime::model::{Body, BodyKind, Level};

use crate::api::rustdoc::{self, Origin};
use crate::api::{Api, FunctionId};
use crate::cargo::diagnostic::compile;
use crate::cargo::support::Support;
use crate::cargo::{Unit, Workspace};
use crate::catalog::lower::{Lowered, lower};
use crate::focus::Focus;
use crate::goals::{BodyId, Criterion, Goals, Scope};
use crate::harness::Harness;
use crate::mirror::Mirror;
use crate::mirror::build::Unfit;
use crate::models::{Models, Request, Sources};
use crate::program::literal::Dictionary;
use crate::search::Problem;
use crate::secrets::{self, Secrets};
use crate::selection::{Choice, Part, Selection};
use crate::source::SiteId;
use crate::source::mark::Mark;

pub struct Subject<'a> {
    pub workspace: &'a Workspace,
    pub unit: &'a Unit,
    /// Holds all that is built for it.
    pub folder: PathBuf,
    pub mirror: Mirror,
    pub api: Api,
    /// The dependencies whose types its functions take or give.
    pub dependencies: Vec<String>,
    /// One for each function of `api`.
    pub choices: Vec<Choice>,
    /// Why a function could not be made an operation.
    pub obstacles: BTreeMap<FunctionId, String>,
    /// For each body, the function of `api` that it is, or that it is a closure in.
    pub owners: Vec<Option<FunctionId>>,
    /// Why each site that is out of focus has no goals.
    pub unfocused: BTreeMap<SiteId, &'static str>,
    pub models: Models,
    pub problem: Problem,
    pub worker: PathBuf,
    pub secrets: Secrets,
}

/// What is the same for each unit of a package.
pub struct Brief<'a> {
    pub selection: &'a Selection,
    pub criteria: &'a [Criterion],
    pub has_marks: bool,
    pub statecharts: &'a [Request],
    pub activities: &'a [Request],
    pub focus: &'a Focus,
    /// No test is to be made, so the worker needs no operations.
    pub only_measures: bool,
}

pub fn mirror(workspace: &Workspace, unit: &Unit, criteria: &[Criterion]) -> Result<Mirror> {
    let level = if criteria.contains(&Criterion::Mutation) {
        Level::Mutants
    } else {
        Level::Distances
    };
    Mirror::create(
        workspace.work.join("units").join(unit.key()).join("mirror"),
        &unit.rustc,
        &workspace.work,
        level,
    )
}

impl<'a> Subject<'a> {
    pub fn build(
        workspace: &'a Workspace,
        unit: &'a Unit,
        mut mirror: Mirror,
        support: &Support,
        brief: &Brief<'_>,
    ) -> Result<Self> {
        let (mut api, folder) = (
            Api::default(),
            workspace.work.join("units").join(unit.key()),
        );
        rustdoc::read(
            &mirror.document(&unit.rustc, support)?,
            Origin::Local {
                is_linkable: unit.rlib.is_some(),
            },
            &mut api,
        )?;
        let files = api
            .functions
            .iter_mut()
            .map(|function| &mut function.file)
            .chain(api.modules.values_mut().map(|module| &mut module.file));
        for file in files {
            *file = mirror
                .source_of(file)
                .unwrap_or_else(|| unit.rustc.folder.join(&file));
        }
        mirror.locate(&mut api.modules);
        let dependencies = add_dependencies(workspace, unit, &mut api)?;

        let mut marks: Vec<Option<Mark>> = api
            .functions
            .iter()
            .map(|function| mirror.sites[function.body?.0].site.mark.clone())
            .collect();
        let sources = Sources {
            statecharts: brief.statecharts,
            activities: brief.activities,
            marks: &marks,
            crate_name: &unit.crate_name(),
            folders: [unit.folder(), workspace.root()],
        };
        let models = if brief.only_measures {
            Models::default()
        } else {
            Models::load(&api, &sources)?
        };
        models.apply(&mut api, &mut marks, &mut mirror);
        let mut choices = brief.selection.choose(
            &api,
            &unit.crate_name(),
            marks,
            brief.has_marks,
            unit.rlib.is_none(),
        );
        let mut unfocused = BTreeMap::new();
        if let Some(touched) = brief.focus.touched(&mirror) {
            unfocused.extend(
                (0..mirror.sites.len())
                    .map(SiteId::new)
                    .filter(|site| !touched.contains(site))
                    .map(|site| (site, "the diff does not touch it")),
            );
            crate::focus::keep_to(&touched, &api, &mut choices, &mut mirror);
        }
        let lowered = if brief.only_measures {
            Lowered::default()
        } else {
            lower(&api, &choices, mirror.reads_format_flags)
        };
        let mut catalog = lowered.catalog;
        crate::catalog::lower::check_derived(&models, &api, &mut catalog);
        let texts = mirror.files().map(|(_, text)| text);
        let secrets = Secrets::new(&secrets::environment(), &unit.rustc.compiled_in()?, texts)?;
        let rustc = unit.rustc.clone().with_variables(&secrets.substitutes);
        let built = mirror.build_worker(
            &rustc,
            support,
            &mut Harness::new(&mut catalog, &api.modules, folder.clone()),
        );
        let (worker, bodies) = built.map_err(|error| {
            let checked = |site: SiteId| {
                models
                    .checks
                    .keys()
                    .copied()
                    .find(|&index| api.functions[index].body.is_some_and(|body| body.0 == site))
            };
            error
                .downcast_ref()
                .and_then(|Unfit(site, complaint)| {
                    Some(models.explain(&api, checked(*site)?, complaint))
                })
                .unwrap_or(error)
        })?;

        let by_site: BTreeMap<(SiteId, u32), FunctionId> = api
            .function_ids()
            .rev()
            .filter_map(|id| Some((api[id].body?, id)))
            .collect();
        let owners: Vec<Option<FunctionId>> = bodies
            .iter()
            .map(|body| {
                by_site
                    .get(&(SiteId(body.site), body.occurrence))
                    .copied()
                    .filter(|_| body.kind != BodyKind::Contract)
            })
            .collect();
        let scope = |(body, owner): (&Body, &Option<FunctionId>)| Scope {
            is_wanted: body.kind != BodyKind::Contract
                && owner.is_none_or(|index| {
                    matches!(choices[index].part, Part::Target | Part::Callee(_))
                }),
            owner: owner
                .and_then(|index| api.functions[index].owner.as_ref())
                .filter(|_| body.kind == BodyKind::Function)
                .map(|ty| ty.peeled().name().to_owned()),
        };
        let mut scopes: Vec<Scope> = bodies.iter().zip(&owners).map(scope).collect();
        if let Some(shard) = brief.focus.shard {
            let wanted = bodies.iter().zip(&scopes).filter(|(body, scope)| {
                scope.is_wanted && !unfocused.contains_key(&SiteId(body.site))
            });
            let wanted: Vec<&Body> = wanted.map(|(body, _)| body).collect();
            let share = shard.share(wanted.iter().copied());
            unfocused.extend(
                wanted
                    .iter()
                    .filter(|body| !share.contains(&SiteId(body.site)))
                    .map(|body| (SiteId(body.site), "it falls to another shard")),
            );
        }
        scopes.iter_mut().zip(&bodies).for_each(|(scope, body)| {
            scope.is_wanted &= !unfocused.contains_key(&SiteId(body.site))
        });
        let functions =
            BodyId::enumerate(&bodies).filter(|(_, body)| body.kind == BodyKind::Function);
        let by_site: BTreeMap<(SiteId, u32), BodyId> = functions
            .map(|(index, body)| ((SiteId(body.site), body.occurrence), index))
            .collect();
        let callees = catalog
            .ops
            .iter()
            .map(|op| by_site.get(&api.functions[op.function?].body?).copied())
            .collect();
        mirror.literals.collect_tests(&unit.folder().join("tests"));
        let dictionary = dictionary(&mirror, &bodies);
        let rows = models.points(&api, &bodies, |function| {
            by_site.get(&api.functions[function].body?).copied()
        });
        let steps = models
            .rows
            .iter()
            .filter_map(|row| Some((row.function, models.all[row.model].observer?)));
        let problem = Problem {
            catalog,
            observers: steps.collect(),
            goals: Goals::new(
                bodies,
                &scopes,
                brief.criteria,
                (models.plan(), rows),
                !unfocused.is_empty(),
            ),
            dictionary,
            callees,
            seeds: Vec::new(),
            baseline: None,
        };
        Ok(Self {
            workspace,
            unit,
            folder,
            mirror,
            api,
            dependencies,
            choices,
            obstacles: lowered.obstacles,
            owners,
            unfocused,
            models,
            problem,
            worker,
            secrets,
        })
    }

    /// The file that a body is in.
    pub fn file_of(&self, body: BodyId) -> &std::path::Path {
        &self.mirror.sites[self.problem.goals.site(body)].file
    }
}

/// Reads the API of each direct dependency that a signature or a field names, and gives their names.
fn add_dependencies(workspace: &Workspace, unit: &Unit, api: &mut Api) -> Result<Vec<String>> {
    let mut named: BTreeSet<String> = BTreeSet::new();
    let signatures = api.functions.iter().flat_map(|it| {
        it.inputs
            .iter()
            .map(|input| &input.ty)
            .chain([&it.output])
            .chain(it.generics.bounds.iter().map(|bound| &bound.1))
    });
    let fields = api
        .types
        .values()
        .flat_map(|it| &it.variants)
        .flat_map(|variant| &variant.fields)
        .filter(|field| field.home == crate::api::Home::Public);
    for ty in signatures.chain(fields.map(|field| &field.ty)) {
        ty.map(&mut |part| {
            named.extend(
                part.name()
                    .split_once("::")
                    .map(|(root, _)| root.to_owned()),
            );
            part
        });
    }
    let (records, mut added) = (workspace.records()?, Vec::new());
    for (name, file) in unit.rustc.externs() {
        let Some(call) = records
            .of_file(file)
            .filter(|call| named.contains(call.crate_name()))
        else {
            continue;
        };
        // Without its API, the functions that need a dependency's types are skipped, and the report says so.
        let documented = compile(call.rustdoc().arg(&call.source))?;
        if documented.succeeded {
            rustdoc::read(&documented.stdout, Origin::Dependency(name), api)?;
            added.push(name.to_owned());
        }
    }
    Ok(added)
}

fn dictionary(mirror: &Mirror, bodies: &[Body]) -> Dictionary {
    let literals = &mirror.literals;
    // Long literals are mostly messages. Some are whole inputs, in the crate's own tests.
    let (short, long): (Vec<Vec<u8>>, Vec<Vec<u8>>) = literals
        .tokens
        .iter()
        .cloned()
        .partition(|token| token.len() <= 12);
    let samples = literals
        .samples
        .iter()
        .map(|sample| sample.clone().into_bytes())
        .chain(long)
        .collect();
    let mut dictionary = Dictionary {
        integers: literals.integers.iter().copied().collect(),
        floats: Vec::new(),
        tokens: short,
        samples,
    };
    bodies
        .iter()
        .flat_map(|body| &body.constants)
        .for_each(|constant| dictionary.add(constant));
    dictionary
}
