//! From the API model to the catalog, and from the catalog to the code that a worker runs.

mod calls;
mod library;
mod plumbing;
mod stand_in;
mod syntax;
mod types;

use std::collections::{BTreeMap, BTreeSet};

use crate::api::ty::{Substitution, Ty};
use crate::api::{Api, Function, FunctionId, Home};
use crate::catalog::{Catalog, Op, TypeId};
use crate::selection::{Choice, Part};

/// The most instances of one generic type whose methods are all made callable.
const INSTANCES_PER_TYPE: usize = 4;

/// The most constructors that are taken for one type of a dependency.
const FOREIGN_CONSTRUCTORS: usize = 10;

#[derive(Default)]
pub struct Lowered {
    pub catalog: Catalog,
    /// For each function of the API model that could not be made an operation, why.
    pub obstacles: BTreeMap<FunctionId, String>,
}

struct Lowering<'a> {
    api: &'a Api,
    choices: &'a [Choice],
    /// Tests may be written inside the crate.
    allows_private: bool,
    reads_format_flags: bool,
    catalog: Catalog,
    ids: BTreeMap<Ty, TypeId>,
    /// By id.
    tys: Vec<Ty>,
    /// The home of each importable path.
    homes: BTreeMap<&'a str, &'a Home>,
    done: BTreeSet<(FunctionId, Substitution)>,
    obstacles: BTreeMap<FunctionId, String>,
}

/// `choices` has an entry for each function of `api`.
pub fn lower(api: &Api, choices: &[Choice], reads_format_flags: bool) -> Lowered {
    let mut lowering = Lowering {
        api,
        choices,
        allows_private: choices
            .iter()
            .any(|choice| choice.part == Part::Target && choice.home != Home::Public),
        reads_format_flags,
        catalog: Catalog {
            helpers: stand_in::fixed_helpers().collect(),
            ..Catalog::default()
        },
        ids: BTreeMap::new(),
        tys: Vec::new(),
        homes: api
            .imports
            .values()
            .map(|import| (import.path.as_str(), &import.home))
            .collect(),
        done: BTreeSet::new(),
        obstacles: BTreeMap::new(),
    };
    for (index, function) in FunctionId::enumerate(&api.functions) {
        if function.is_local && choices[index].is_callable && !function.is_derived {
            lowering.add_function(index, &Substitution::new(), usize::MAX);
        }
    }
    // Each type that has turned up brings its methods, which may bring more types.
    let mut instances: BTreeMap<String, usize> = BTreeMap::new();
    let mut next = 0;
    while let Some(ty) = lowering.tys.get(next).cloned() {
        let count = instances.entry(ty.name().to_owned()).or_default();
        if api.types.contains_key(ty.name()) && *count < INSTANCES_PER_TYPE {
            *count += 1;
            lowering.add_methods(&ty);
            lowering.add_makers(&ty);
        }
        lowering.add_plumbing(&ty);
        next += 1;
    }
    lowering.catalog.settle();
    Lowered {
        catalog: lowering.catalog,
        obstacles: lowering.obstacles,
    }
}

impl Lowering<'_> {
    fn add_methods(&mut self, ty: &Ty) {
        let makes_it = |function: &Function| {
            let plain = function
                .of_trait
                .as_ref()
                .is_none_or(|of| ["Default", "From", "FromStr"].contains(&of.std_name()));
            let mentions = |part: &Ty| part.name() == ty.name();
            let needs_another = function.inputs.iter().any(|input| {
                input
                    .ty
                    .any(&|part| self.api.types.contains_key(part.name()) && !mentions(part))
            });
            plain && !needs_another && function.output.any(&mentions) && !function.has_receiver()
        };
        let is_display = |function: &Function| {
            function
                .of_trait
                .as_ref()
                .is_some_and(|of| of.std_name() == "Display")
        };
        let (mut chosen, mut foreign) = (Vec::new(), Vec::new());
        for (index, function) in FunctionId::enumerate(&self.api.functions) {
            let mut fixed = Substitution::new();
            let owns = function.owner.as_ref().is_some_and(|owner| {
                owner.peeled().name() == ty.name() && owner.peeled().unify(ty, &mut fixed)
            });
            let derived = function
                .of_trait
                .as_ref()
                .filter(|_| function.is_derived)
                .map(Ty::std_name);
            if !self.choices[index].is_callable || derived.is_some_and(|name| name != "Default") {
                continue;
            }
            if owns && (function.is_local || is_display(function)) {
                chosen.push((index, fixed));
            } else if !function.is_local && (owns || function.owner.is_none()) && makes_it(function)
            {
                foreign.push((index, fixed));
            }
        }
        foreign.sort_by_key(|(index, _)| {
            (
                self.api.functions[*index].is_constant,
                self.api.functions[*index].inputs.len(),
            )
        });
        foreign.truncate(FOREIGN_CONSTRUCTORS);
        for (index, fixed) in chosen.into_iter().chain(foreign) {
            self.add_function(index, &fixed, 1);
        }
    }

    /// Generic functions elsewhere may be the only way to make `ty`, and have been given other types so far.
    fn add_makers(&mut self, ty: &Ty) {
        let is_made = |op: &Op| {
            let holds = |id: TypeId| self.tys[id.0 as usize].any(&|part| part == ty);
            holds(op.result) && !op.params.iter().any(|param| holds(param.ty))
        };
        if ty.args.is_empty() || self.catalog.ops.iter().any(is_made) {
            return;
        }
        let instance = |(index, function): (FunctionId, &Function)| {
            let (output, mut fixed) = (&function.output, Substitution::new());
            let made = output
                .args
                .first()
                .filter(|_| ["Option", "Result"].contains(&output.std_name()))
                .unwrap_or(output);
            let is_maker =
                function.is_local && !function.is_derived && self.choices[index].is_callable;
            (is_maker && made.name() == ty.name() && made.unify(ty, &mut fixed))
                .then_some((index, fixed))
        };
        let mut makers: Vec<(FunctionId, Substitution)> =
            FunctionId::enumerate(&self.api.functions)
                .filter_map(instance)
                .collect();
        makers.retain(|(index, _)| !self.api.functions[*index].has_receiver());
        makers
            .into_iter()
            .for_each(|(index, fixed)| self.add_function(index, &fixed, 1));
    }

    /// Adds up to `limit` instances of a function whose parameters agree with `fixed`.
    fn add_function(&mut self, index: FunctionId, fixed: &Substitution, limit: usize) {
        let (function, mut fixed) = (&self.api.functions[index], fixed.clone());
        for (name, written) in &self.choices[index].mark.types {
            match self.resolve_written(written) {
                Some(ty) => _ = fixed.entry(name.clone()).or_insert(ty),
                None => {
                    return drop(self.obstacles.insert(
                        index,
                        format!("`types(..)` names `{written}`, which is not known"),
                    ));
                }
            }
        }
        let instances = self.api.instances(function, &fixed);
        if instances.is_empty() {
            self.obstacles.entry(index).or_insert_with(|| {
                "no known type meets its bounds; name one with `types(..)`".to_owned()
            });
        }
        for known in instances.into_iter().take(limit) {
            if self.done.insert((index, known.clone()))
                && let Err(obstacle) = self.add_call(index, &known)
            {
                self.obstacles.insert(index, obstacle);
            }
        }
    }
}

/// A derived `default` has no body, so the harness puts a diagram's checks around its own call.
pub fn check_derived(models: &crate::models::Models, api: &Api, catalog: &mut Catalog) {
    for op in &mut catalog.ops {
        let derived = op
            .function
            .filter(|&function| api.functions[function].is_derived);
        if let Some((before, after)) = derived.and_then(|function| models.check_of(function)) {
            let start = format!(
                "{{ let told = __evotest_runtime::probe::foretell(&|| {before}); let ret = "
            );
            op.code = super::code::code!(
                "⟦{start}¦⟧{}⟦; __evotest_runtime::probe::conform(&told, &{after}); ret }}¦⟧",
                op.code
            );
            op.is_target = true;
        }
    }
}
