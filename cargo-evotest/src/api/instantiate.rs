//! Chooses types for a function's parameters that meet its bounds.

use super::ty::{Head, Substitution, Ty};
use super::{Api, Function, Generics, Param, builtin};

/// How many partial choices are tried for one instance.
const STEP_LIMIT: u32 = 600;

/// The most instances of one function that differ in one parameter.
const VARIETY: usize = 6;

/// The same under a sealed trait, whose impls a test can reach in no other way. It has room for all the numbers.
const SEALED_VARIETY: usize = 16;

/// Room for a few items, and quick to fill.
const CAPACITY: &str = "4";

/// The traits of std whose implementors lead a callee down different branches.
const VARIED: &[&str] = &["RangeBounds", "Read", "BufRead", "Write"];

impl Api {
    /// Ways to complete `fixed`. The first is the most natural; each other changes one parameter.
    pub fn instances(&self, function: &Function, fixed: &Substitution) -> Vec<Substitution> {
        let generics = &function.generics;
        let aliased = self.aliased.iter().find_map(|ty| {
            let (owner, mut known) = (function.owner.as_ref()?.peeled(), fixed.clone());
            (!owner.name().is_empty() && owner.unify(ty, &mut known)).then_some(known)
        });
        // Any type that meets the bounds will do, and a small number. Only an alias can say what a `char` should be.
        let has_char = generics
            .params
            .iter()
            .flat_map(|param| &param.constant)
            .any(|ty| ty.name() == "char");
        let mut starts = [Some(fixed), aliased.as_ref()];
        starts.rotate_left(has_char.into());
        // Who implements a trait of an indirect dependency is not known, so as a last resort rustc is left to judge.
        let mut lenient = generics.clone();
        lenient.bounds.retain(|(_, bound)| {
            !bound.std_name().is_empty() || self.traits.contains_key(bound.name())
        });
        let strict = starts.into_iter().flatten().map(|start| (generics, start));
        let hopeful = (lenient.bounds.len() < generics.bounds.len())
            .then_some((&lenient, aliased.as_ref().unwrap_or(fixed)));
        let mut all = strict
            .chain(hopeful)
            .map(|(generics, start)| self.varied(generics, start));
        all.find(|instances| !instances.is_empty())
            .unwrap_or_default()
    }

    fn varied(&self, generics: &Generics, fixed: &Substitution) -> Vec<Substitution> {
        let Some(first) = self.complete(generics, fixed.clone(), &mut { STEP_LIMIT }) else {
            return Vec::new();
        };
        let mut instances = vec![first];
        for param in generics
            .params
            .iter()
            .filter(|param| !fixed.contains_key(&param.name))
        {
            let varied = |bound: &Ty| {
                VARIED.contains(&bound.std_name())
                    || bound.name().starts_with("crate::")
                    || self.is_hidden_target(bound)
            };
            let bounds: Vec<Ty> = self
                .bounds_on(param, generics, fixed)
                .into_iter()
                .filter(varied)
                .collect();
            let candidates = bounds
                .iter()
                .flat_map(|bound| self.implementors(bound))
                .filter(|ty| ty.std_name() != "Cursor");
            let candidates = candidates.chain(self.trait_arguments(param, generics, fixed));
            let others: Vec<Substitution> = candidates
                .filter_map(|ty| {
                    self.complete(generics, assigned(fixed, param, ty)?, &mut { STEP_LIMIT })
                })
                .take(if bounds.iter().any(|bound| self.is_sealed(bound)) {
                    SEALED_VARIETY
                } else {
                    VARIETY
                })
                .collect();
            for other in others {
                if !instances.contains(&other) {
                    instances.push(other);
                }
            }
        }
        instances
    }

    /// Whether the trait leaves its methods to a supertrait that is not public.
    fn is_sealed(&self, bound: &Ty) -> bool {
        let has_hidden_methods = |of: &Ty| {
            self.is_private(of)
                && self
                    .traits
                    .get(of.name())
                    .is_some_and(|definition| !definition.required.is_empty())
        };
        self.traits
            .get(bound.name())
            .is_some_and(|definition| definition.supertraits.iter().any(has_hidden_methods))
    }

    fn is_private(&self, ty: &Ty) -> bool {
        self.imports
            .get(ty.peeled().name())
            .is_some_and(|import| import.home != super::Home::Public)
    }

    /// Whether it is `Into` a type that exists only to take several others.
    fn is_hidden_target(&self, bound: &Ty) -> bool {
        bound.std_name() == "Into" && bound.inputs().any(|target| self.is_private(target))
    }

    /// The `T` of each `impl Trait<T> for Subject`.
    fn arguments_for(&self, subject: &Ty, trait_path: &str) -> impl Iterator<Item = Ty> {
        self.impls
            .get(trait_path)
            .into_iter()
            .flatten()
            .filter_map(move |block| {
                let mut known = Substitution::new();
                block.owner.unify(subject, &mut known).then_some(())?;
                Some(block.of_trait.inputs().next()?.substitute(&known)).filter(Ty::is_concrete)
            })
    }

    /// The types that a bound such as `Self: Contains<T>` allows for `T`.
    fn trait_arguments(&self, param: &Param, generics: &Generics, known: &Substitution) -> Vec<Ty> {
        let bounds = generics
            .bounds
            .iter()
            .filter(|(_, bound)| bound.inputs().next() == Some(&Ty::param(&param.name)));
        let subjects =
            bounds.map(|(subject, bound)| (self.normalize(subject, known), bound.name()));
        subjects
            .filter(|(subject, path)| subject.is_concrete() && path.starts_with("crate::"))
            .flat_map(|(subject, path)| self.arguments_for(&subject, path).collect::<Vec<Ty>>())
            .collect()
    }

    fn complete(
        &self,
        generics: &Generics,
        mut known: Substitution,
        steps: &mut u32,
    ) -> Option<Substitution> {
        *steps = steps.checked_sub(1)?;
        loop {
            let learnt = known.len();
            for (subject, bound) in &generics.bounds {
                let (subject, bound) = (
                    self.normalize(subject, &known),
                    self.normalize(bound, &known),
                );
                if subject.is_concrete() && !self.satisfies(&subject, &bound, &mut known, 0) {
                    return None;
                }
            }
            if known.len() == learnt {
                break;
            }
        }
        let open = generics
            .params
            .iter()
            .filter(|param| !known.contains_key(&param.name));
        // A parameter that a binding names, as `T` in `Item = T`, follows from the choice of another.
        let follows = |param: &&Param| {
            generics.bounds.iter().any(|(subject, bound)| {
                let is_call = bound.std_name().starts_with("Fn");
                !is_call
                    && !subject.mentions(&param.name)
                    && bound.bindings().any(|(_, ty)| ty.mentions(&param.name))
            })
        };
        // A closure's type follows from the parameters in its signature.
        let is_closure = |param: &&Param| {
            self.bounds_on(param, generics, &known)
                .iter()
                .any(|it| it.std_name().starts_with("Fn"))
        };
        let Some(param) = open.min_by_key(|param| (is_closure(param), follows(param))) else {
            return Some(known);
        };
        let candidates = self.candidates(param, generics, &known);
        candidates
            .into_iter()
            .find_map(|ty| self.complete(generics, assigned(&known, param, ty)?, steps))
    }

    fn bounds_on(&self, param: &Param, generics: &Generics, known: &Substitution) -> Vec<Ty> {
        let own = generics
            .bounds
            .iter()
            .filter(|(subject, _)| *subject.peeled() == Ty::param(&param.name));
        own.map(|(_, bound)| self.normalize(bound, known)).collect()
    }

    fn candidates(&self, param: &Param, generics: &Generics, known: &Substitution) -> Vec<Ty> {
        let mut candidates: Vec<Ty> = param
            .default
            .iter()
            .map(|default| default.substitute(known))
            .collect();
        if let Some(ty) = &param.constant {
            candidates.push(constant(ty));
            return candidates;
        }
        let bounds = self.bounds_on(param, generics, known);
        // The items of an iterator may have bounds of their own, which only the crate's types meet.
        let related = generics
            .bounds
            .iter()
            .filter(|(_, bound)| bound.std_name().is_empty());
        let own_types: Vec<Ty> = related
            .flat_map(|(_, bound)| self.declared_implementors(bound))
            .take(VARIETY)
            .collect();
        let pair = Ty::new(Head::Tuple, [Ty::text(), Ty::text()]);
        let fillers: Vec<Ty> = plain_types()
            .into_iter()
            .chain(own_types)
            .chain([pair])
            .collect();
        for bound in bounds.iter().filter(|bound| !self.is_hidden_target(bound)) {
            candidates.extend(builtin::suggestions(bound, &fillers));
        }
        candidates.extend(self.trait_arguments(param, generics, known));
        candidates.extend(plain_types());
        candidates.extend(bounds.iter().flat_map(|bound| self.implementors(bound)));
        let mut seen = std::collections::BTreeSet::new();
        candidates.retain(|ty| seen.insert(ty.clone()));
        candidates
    }

    /// Types that probably implement `bound`. A stand-in is the last resort.
    pub fn implementors(&self, bound: &Ty) -> Vec<Ty> {
        if let Some(target) = bound
            .inputs()
            .next()
            .filter(|_| self.is_hidden_target(bound))
        {
            return self
                .arguments_for(target, "std::convert::From")
                .chain([target.clone()])
                .collect();
        }
        let mut types = builtin::suggestions(bound, &plain_types()[..1]);
        types.extend(self.declared_implementors(bound));
        let is_blanket = self
            .impls
            .get(bound.name())
            .into_iter()
            .flatten()
            .any(|block| matches!(block.owner.head, Head::Param(_)));
        let definition = self.traits.get(bound.name());
        // An extension trait is implemented for whatever has its supertraits.
        let inherited = definition
            .iter()
            .flat_map(|it| &it.supertraits)
            .filter(|_| is_blanket);
        types.extend(
            inherited.flat_map(|supertrait| builtin::suggestions(supertrait, &plain_types()[..1])),
        );
        if definition.is_some_and(|definition| !definition.resists_stand_in)
            && (types.is_empty() || !is_blanket)
        {
            let filled = bound.map(&mut |part| {
                if matches!(part.head, Head::Param(_)) {
                    Ty::named("i32")
                } else {
                    part
                }
            });
            types.push(Ty::new(Head::StandIn, [filled]));
        }
        types
    }

    fn declared_implementors(&self, bound: &Ty) -> Vec<Ty> {
        let impls = self.impls.get(bound.name()).into_iter().flatten();
        let instance = |block: &super::Impl| {
            let mut known = Substitution::new();
            block.of_trait.unify(bound, &mut known).then_some(())?;
            let choices = |param: &Param| {
                param
                    .constant
                    .as_ref()
                    .map_or_else(plain_types, |ty| vec![constant(ty)])
            };
            // One choice for all open parameters is enough here, and cannot recurse.
            (0..plain_types().len()).find_map(|choice| {
                let mut known = known.clone();
                for param in &block.generics.params {
                    let options = choices(param);
                    known
                        .entry(param.name.clone())
                        .or_insert_with(|| options[choice % options.len()].clone());
                }
                Some(block.owner.substitute(&known))
                    .filter(|owner| self.prove(owner, bound, 0).is_some())
            })
        };
        let nameable = |ty: &Ty| {
            !ty.any(&|part| {
                self.types.contains_key(part.name()) && !self.imports.contains_key(part.name())
            })
        };
        let mut types: Vec<Ty> = impls.filter_map(instance).filter(nameable).collect();
        types.sort_by_key(|ty| self.is_private(ty));
        types
    }
}

fn assigned(known: &Substitution, param: &Param, ty: Ty) -> Option<Substitution> {
    let fits = ty.is_concrete() && (ty.is_sized() || param.may_be_unsized || param.name == "Self");
    fits.then(|| {
        known
            .clone()
            .into_iter()
            .chain([(param.name.clone(), ty)])
            .collect()
    })
}

fn constant(ty: &Ty) -> Ty {
    Ty::named(match ty.name() {
        "bool" => "true",
        "char" => "','",
        _ => CAPACITY,
    })
}

fn plain_types() -> Vec<Ty> {
    let [int, byte, size, float, character] = ["i32", "u8", "usize", "f64", "char"].map(Ty::named);
    vec![
        int.clone(),
        Ty::text(),
        Ty::string(),
        byte,
        size,
        float,
        character,
        int.vec(),
    ]
}
