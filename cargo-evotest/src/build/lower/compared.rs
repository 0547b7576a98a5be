//! The types and views that only a comparison of two revisions needs. No written test would use them.

use super::idioms::formatted;
use super::library::it;
use super::lowering::{CallTemplate, Lowering};
use crate::model::catalog::{Boxing, Kind, ObserverKind, Op, TypeId};
use crate::model::syntax::{Expr, Item, Segment, Type};
use crate::project::api::ty::TyHead;
use crate::project::api::{Home, Ty};

impl Lowering<'_> {
    /// A derive may differ between two revisions, also on a type that no function takes or gives.
    pub fn add_types_with_derives(&mut self) {
        let api = self.api;
        for (function, choice) in api.functions.iter().zip(self.choices) {
            let is_derived = function.is_local && function.is_derived && choice.is_callable;
            if let Some(owner) = function
                .owner
                .as_ref()
                .filter(|it| is_derived && it.is_concrete())
            {
                self.intern(owner);
            }
        }
    }

    /// For the values that the harness cannot read by itself.
    pub fn add_observers_to_compare(&mut self) {
        for id in (0..self.catalog.types.len() as u32).map(TypeId) {
            let ty = self.catalog[id].ty.clone();
            if ty.head == TyHead::Ref && ty.args[0].head == TyHead::Slice {
                self.add_observers_of_all_items(&ty, &ty.args[0].args[0]);
            } else if ty.std_name() == "BinaryHeap" {
                // Its `Debug` text has the items in an order that nothing promises.
                let sorted = CallTemplate::plumbing(
                    "sorted",
                    it().dot("into_sorted_vec"),
                    &ty,
                    ty.args[0].clone().vec(),
                );
                self.plumb(sorted.showing(ObserverKind::Items));
            } else if !self.catalog.is_readable(id, 0) && self.has_public_debug(id) {
                let call =
                    CallTemplate::plumbing("debug", formatted("?"), &ty.shared(), Ty::string());
                self.plumb(call.showing(ObserverKind::Display));
            }
        }
    }

    /// Whether it is a type of std that the harness cannot take apart, and whose `Debug` text shows no private name of the crate's.
    fn has_public_debug(&self, id: TypeId) -> bool {
        let ty = &self.catalog[id].ty;
        let is_hidden = |part: &Ty| {
            let is_opaque = self
                .ids
                .get(part)
                .is_none_or(|&it| !self.catalog.is_readable(it, 0));
            matches!(part.head, TyHead::Impl | TyHead::Dyn)
                || self.api.types.contains_key(part.name()) && is_opaque
        };
        let has_reader = self.catalog[id]
            .forms()
            .iter()
            .any(|it| it.reader.is_some());
        ty.is_in_std()
            && !has_reader
            && !ty.args.iter().any(|it| it.any(&is_hidden))
            && self.api.implements(ty, "std::fmt::Debug")
    }

    /// For each view of an item, one that lists what it shows of all the items in a slice.
    fn add_observers_of_all_items(&mut self, slice: &Ty, item: &Ty) {
        let catalog = &self.catalog;
        if self
            .ids
            .get(item)
            .is_none_or(|&it| catalog.is_readable(it, 0))
        {
            return;
        }
        let reference = item.clone().shared();
        let is_observing = |op: &&Op| {
            matches!(&op.params[..], [only] if catalog[only.ty].ty == reference)
                && op.observer.is_some_and(|it| it != ObserverKind::Debug)
                && op.home == Home::Public
                && matches!(op.boxing, Boxing::None)
                && catalog.is_readable(op.result, 0)
        };
        for op in Vec::from_iter(catalog.ops.iter().filter(is_observing).cloned()) {
            let mut observer = op.call.fill(&mut |_, _| Expr::variable("item"));
            if op.kind == Kind::Place {
                observer = observer.borrowed();
            }
            let mut collect = Segment::from("collect");
            collect
                .arguments
                .push(Type::Named(Item::plain("Vec"), vec![Type::Inferred]));
            let template = it()
                .dot("iter")
                .method("map", [Expr::closure(&["item"], observer)])
                .method(collect, []);
            let output = self.catalog[op.result].ty.clone().vec();
            self.plumb(
                CallTemplate::plumbing(&op.name, template, slice, output)
                    .showing(ObserverKind::Items),
            );
        }
    }
}
