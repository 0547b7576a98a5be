//! A small trait solver. It may be wrong either way: rustc has the last word on the harness.

use super::ty::{Head, Substitution, Ty};
use super::{Api, builtin};

const DEPTH_LIMIT: usize = 8;

/// The associated types of the impl that applies.
pub type Proof = Vec<(String, Ty)>;

impl Api {
    pub fn implements(&self, ty: &Ty, trait_path: &str) -> bool {
        self.prove(ty, &Ty::named(trait_path), 0).is_some()
    }

    pub fn associated(&self, ty: &Ty, trait_path: &str, name: &str) -> Option<Ty> {
        self.prove(ty, &Ty::named(trait_path), 0)?
            .into_iter()
            .find(|(known, _)| known == name)
            .map(|(_, ty)| ty)
    }

    /// Checks one bound, and learns the parameters that its bindings fix.
    pub fn satisfies(&self, ty: &Ty, bound: &Ty, known: &mut Substitution, depth: usize) -> bool {
        let Some(proof) = self.prove(ty, bound, depth) else {
            return false;
        };
        let agrees = |(name, wanted): (&str, &Ty), known: &mut Substitution| {
            proof
                .iter()
                .find(|(found, _)| found == name)
                .is_none_or(|(_, actual)| wanted.unify(actual, known))
        };
        bound.bindings().all(|binding| agrees(binding, known))
    }

    /// Substitutes, and replaces each projection that can be worked out.
    pub fn normalize(&self, ty: &Ty, known: &Substitution) -> Ty {
        self.normalize_at(ty, known, 0)
    }

    fn normalize_at(&self, ty: &Ty, known: &Substitution, depth: usize) -> Ty {
        ty.substitute(known).map(&mut |ty| match &ty.head {
            Head::Projection(name) if ty.args[0].is_concrete() => {
                let proof = self
                    .prove(&ty.args[0], &ty.args[1], depth + 1)
                    .unwrap_or_default();
                proof
                    .into_iter()
                    .find(|(found, _)| found == name)
                    .map_or(ty, |(_, projected)| projected)
            }
            _ => ty,
        })
    }

    pub(super) fn prove(&self, ty: &Ty, bound: &Ty, depth: usize) -> Option<Proof> {
        if depth > DEPTH_LIMIT {
            return None;
        }
        let declared = self
            .impls
            .get(bound.name())
            .into_iter()
            .flatten()
            .find_map(|candidate| {
                let mut known = Substitution::new();
                // A trait whose argument is left out, as in `PartialEq`, means `Self`.
                let (own, wanted) = (candidate.of_trait.inputs().next(), bound.inputs().next());
                let defaults_agree = match (own, wanted) {
                    (Some(own), None) if builtin::defaults_to_self(bound) => {
                        own.unify(ty, &mut known)
                    }
                    (None, Some(wanted)) => wanted.unify(ty, &mut Substitution::new()),
                    _ => true,
                };
                if !(defaults_agree
                    && candidate.owner.unify(ty, &mut known)
                    && candidate.of_trait.unify(bound, &mut known))
                {
                    return None;
                }
                for (subject, needed) in &candidate.generics.bounds {
                    let (subject, needed) = (
                        self.normalize_at(subject, &known, depth),
                        self.normalize_at(needed, &known, depth),
                    );
                    if subject.is_concrete()
                        && !self.satisfies(&subject, &needed, &mut known, depth + 1)
                    {
                        return None;
                    }
                }
                Some(
                    candidate
                        .associated_types
                        .iter()
                        .map(|(name, ty)| (name.clone(), self.normalize_at(ty, &known, depth)))
                        .collect(),
                )
            });
        declared
            .or_else(|| self.prove_by_declaration(ty, bound))
            .or_else(|| builtin::prove(self, ty, bound, depth + 1))
    }

    /// A trait object, an opaque type and a stand-in implement the traits that they name.
    fn prove_by_declaration(&self, ty: &Ty, bound: &Ty) -> Option<Proof> {
        if !matches!(ty.head, Head::Dyn | Head::Impl | Head::StandIn) {
            return None;
        }
        let named = ty.args.iter().find(|named| self.implies(named, bound, 0))?;
        let mut proof: Proof = named
            .bindings()
            .map(|(name, ty)| (name.to_owned(), ty.clone()))
            .collect();
        if let Some(definition) = self
            .traits
            .get(named.name())
            .filter(|_| ty.head == Head::StandIn)
        {
            let open = definition
                .associated_types
                .iter()
                .filter(|name| named.binding(name).is_none());
            proof.extend(open.map(|name| (name.clone(), Ty::named("i32"))));
        }
        Some(proof)
    }

    fn implies(&self, named: &Ty, bound: &Ty, depth: usize) -> bool {
        let declared = self
            .traits
            .get(named.name())
            .into_iter()
            .flat_map(|definition| &definition.supertraits);
        named.unify(bound, &mut Substitution::new())
            || builtin::supertraits(named.std_name()).contains(&bound.std_name())
            || depth < DEPTH_LIMIT
                && declared
                    .into_iter()
                    .any(|supertrait| self.implies(supertrait, bound, depth + 1))
    }
}
