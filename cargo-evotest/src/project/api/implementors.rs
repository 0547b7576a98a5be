//! Finds types that implement a trait.

use super::suggestions::{plain_constant, plain_types, suggestions};
use super::ty::{Substitution, Ty, TyHead};
use super::{Api, Impl};

impl Api {
    /// Types that probably implement `bound`. A stub is the last resort.
    pub fn implementors(&self, bound: &Ty) -> Vec<Ty> {
        if self.is_hidden_target(bound)
            && let Some(target) = bound.inputs().next()
        {
            let mut types = self.arguments_for(target, "std::convert::From");
            types.push(target.clone());
            return types;
        }
        let filler = &plain_types()[..1];
        let mut types = suggestions(bound, filler);
        types.extend(self.declared_implementors(bound));
        let Some(definition) = self.traits.get(bound.name()) else {
            return types;
        };
        let mut impls = self.impls_of(bound.name());
        let is_blanket = impls.any(|block| matches!(block.owner.head, TyHead::Param(_)));
        if is_blanket {
            // An extension trait is implemented for whatever has its supertraits.
            for supertrait in &definition.supertraits {
                types.extend(suggestions(supertrait, filler));
            }
        }
        if types.is_empty() || !is_blanket {
            types.extend(self.stub(std::slice::from_ref(bound)));
            types.extend(self.scripted_stub(bound));
            types.extend(self.mock(bound));
        }
        types
    }

    /// Whether `bound` is `Into<T>` for a private `T`, which exists only to let a function accept several types.
    pub(super) fn is_hidden_target(&self, bound: &Ty) -> bool {
        bound.std_name() == "Into" && bound.inputs().any(|target| self.is_private(target))
    }

    /// The `T` of each `impl Trait<T> for Subject`.
    pub(super) fn arguments_for(&self, subject: &Ty, trait_path: &str) -> Vec<Ty> {
        let mut arguments = Vec::new();
        for block in self.impls_of(trait_path) {
            let mut known = Substitution::new();
            if block.owner.unify(subject, &mut known)
                && let Some(argument) = block.of_trait.inputs().next()
            {
                arguments.push(argument.substitute(&known));
            }
        }
        arguments.retain(Ty::is_concrete);
        arguments
    }

    /// The types that have an impl block for `bound`, with the public types first.
    pub(super) fn declared_implementors(&self, bound: &Ty) -> Vec<Ty> {
        let is_unnamed = |part: &Ty| {
            self.types.contains_key(part.name()) && !self.imports.contains_key(part.name())
        };
        let mut types: Vec<Ty> = self
            .impls_of(bound.name())
            .filter_map(|block| self.instance_of(block, bound))
            .filter(|ty| !ty.any(&is_unnamed))
            .collect();
        types.sort_by_key(|ty| self.is_private(ty));
        types
    }

    /// A concrete type that implements `bound` through the impl `block`.
    fn instance_of(&self, block: &Impl, bound: &Ty) -> Option<Ty> {
        let mut fixed = Substitution::new();
        if !block.of_trait.unify(bound, &mut fixed) {
            return None;
        }
        // Giving all open parameters the same plain type is enough here, and cannot recurse.
        let mut owners = plain_types().into_iter().map(|plain| {
            let mut known = fixed.clone();
            for param in &block.generics.params {
                let constant = param.constant.as_ref().map(plain_constant);
                let choice = constant.unwrap_or_else(|| plain.clone());
                known.entry(param.name.clone()).or_insert(choice);
            }
            block.owner.substitute(&known)
        });
        owners.find(|owner| self.prove(owner, bound, 0).is_some())
    }
}
