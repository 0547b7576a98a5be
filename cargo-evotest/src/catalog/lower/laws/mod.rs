//! Finds the laws that a crate's traits and names promise, and makes each an operation.

mod assertions;
mod pairs;
mod traits;

use super::calls::Call;
use super::{Lowering, helpers};
use crate::api::ty::Ty;
use crate::api::{FunctionId, Home, Input};
use crate::catalog::law::{Force, Law};
use crate::catalog::{Kind, OpId};
use crate::selection::Part;
use crate::syntax::{Expr, RustVersion};
pub use assertions::ASSERTIONS;
use assertions::Assertion;

/// Ends the look into a type that holds itself.
const DEPTH_LIMIT: usize = 4;

/// A law on its way into the catalog.
struct Claim {
    assertion: Assertion,
    /// Those of the assertion, as templates over the inputs.
    arguments: Vec<Expr>,
    inputs: Vec<Input>,
    law: Law,
}

impl Law {
    fn new(title: String, breach: String, functions: Vec<FunctionId>) -> Self {
        Self {
            title,
            breach,
            force: Force::Contract,
            is_written: false,
            functions,
            stands_for: None,
        }
    }

    fn conventional(self) -> Self {
        Self {
            force: Force::Convention,
            ..self
        }
    }

    fn written(self) -> Self {
        Self {
            is_written: true,
            ..self
        }
    }

    fn standing_for(self, op: OpId) -> Self {
        Self {
            stands_for: Some(op),
            ..self
        }
    }
}

impl Lowering<'_> {
    pub fn add_laws(&mut self) {
        // The helpers have `#[track_caller]`, which is a little older.
        if self.package.rust_version < RustVersion::INCLUDE_IGNORED {
            return;
        }
        let types = self
            .catalog
            .types
            .iter()
            .filter(|it| it.is_usable() && !it.is_stand_in);
        let own = types
            .map(|it| &it.ty)
            .filter(|it| it.name().starts_with("crate::"));
        let mut claims: Vec<Claim> = own.flat_map(|ty| self.trait_laws(ty)).collect();
        claims.extend(self.pair_laws());
        for claim in claims {
            self.add_claim(claim);
        }
    }

    fn add_claim(&mut self, claim: Claim) -> Option<()> {
        let Claim {
            assertion,
            arguments,
            inputs,
            law,
        } = claim;
        let is_selected =
            |&id: &FunctionId| self.choices[id].part == Part::Target || self.api[id].is_derived;
        let has_twin = |other: &Law| other.title == law.title && other.functions == law.functions;
        let mut known = self.catalog.ops.iter().filter_map(|it| it.law.as_ref());
        if !law.functions.iter().all(is_selected) || known.any(has_twin) {
            return None;
        }
        let mut home = &Home::Public;
        for &function in &law.functions {
            home = home.meet(&self.choices[function].home)?;
        }
        // A closure must not make its object anew.
        let has_closure = arguments
            .iter()
            .any(|it| matches!(it.head, crate::syntax::Head::Closure(_)));
        let call = Call {
            name: law.title.clone(),
            kind: Kind::Call,
            template: helpers::path(assertion.name).call(arguments),
            inputs,
            output: Ty::unit(),
            view: None,
        };
        let mut op = self.op(call, home)?;
        for param in &mut op.params {
            let ty = &self.catalog[param.ty];
            param.needs_slot = has_closure && ty.is_custom && ty.is_reference();
        }
        op.function = Some(law.functions[0]);
        op.is_target = true;
        op.law = Some(law);
        self.catalog.ops.push(op);
        Some(())
    }

    fn is_comparable(&self, ty: &Ty) -> bool {
        self.api.implements(ty, "std::cmp::PartialEq") && self.api.implements(ty, "std::fmt::Debug")
    }

    /// With a float in it, a value is rounded on its way, or is not equal to itself.
    fn is_exact(&self, ty: &Ty) -> bool {
        self.is_comparable(ty) && !self.holds_float(ty, 0)
    }

    fn holds_float(&self, ty: &Ty, depth: usize) -> bool {
        ty.any(&|part| {
            let fields = self
                .api
                .types
                .get(part.name())
                .map_or(&[][..], |it| &it.field_types);
            part.is_float()
                || depth < DEPTH_LIMIT && fields.iter().any(|it| self.holds_float(it, depth + 1))
        })
    }

    /// Those of an operation, for a law that stands for it.
    fn inputs_of(&self, op: OpId) -> Vec<Input> {
        let params = self.catalog[op].params.iter();
        params
            .map(|it| {
                Input::plain(
                    &it.name.replace("self", "value"),
                    self.catalog[it.ty].ty.clone(),
                )
            })
            .collect()
    }
}
