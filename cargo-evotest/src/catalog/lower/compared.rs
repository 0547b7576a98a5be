//! The types and views that only a comparison of two revisions needs. No written test would use them.

use super::Lowering;
use super::calls::Call;
use super::idioms::formatted;
use super::library::it;
use crate::api::Home;
use crate::api::ty::{Head, Ty};
use crate::catalog::{Boxing, Kind, Op, TypeId, View};
use crate::syntax::{Expr, Item, Segment, Type};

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
    pub fn add_views_to_compare(&mut self) {
        for id in (0..self.catalog.types.len() as u32).map(TypeId) {
            let ty = self.catalog[id].ty.clone();
            if ty.head == Head::Ref && ty.args[0].head == Head::Slice {
                self.add_views_of_all_items(&ty, &ty.args[0].args[0]);
            } else if ty.std_name() == "BinaryHeap" {
                // Its `Debug` text has the items in an order that nothing promises.
                let sorted = Call::plumbing(
                    "sorted",
                    it().dot("into_sorted_vec"),
                    &ty,
                    ty.args[0].clone().vec(),
                );
                self.plumb(sorted.showing(View::Items));
            } else if !self.catalog.is_readable(id, 0) && self.has_public_debug(id) {
                let call = Call::plumbing("debug", formatted("?"), &ty.shared(), Ty::string());
                self.plumb(call.showing(View::Display));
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
            matches!(part.head, Head::Impl | Head::Dyn)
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
    fn add_views_of_all_items(&mut self, slice: &Ty, item: &Ty) {
        let catalog = &self.catalog;
        if self
            .ids
            .get(item)
            .is_none_or(|&it| catalog.is_readable(it, 0))
        {
            return;
        }
        let reference = item.clone().shared();
        let is_view = |op: &&Op| {
            matches!(&op.params[..], [only] if catalog[only.ty].ty == reference)
                && op.view.is_some_and(|it| it != View::Debug)
                && op.home == Home::Public
                && matches!(op.boxing, Boxing::None)
                && catalog.is_readable(op.result, 0)
        };
        for op in Vec::from_iter(catalog.ops.iter().filter(is_view).cloned()) {
            let mut view = op.call.fill(&mut |_, _| Expr::variable("item"));
            if op.kind == Kind::Place {
                view = view.borrowed();
            }
            let mut collect = Segment::from("collect");
            collect
                .arguments
                .push(Type::Named(Item::plain("Vec"), vec![Type::Inferred]));
            let template = it()
                .dot("iter")
                .method("map", [Expr::closure(&["item"], view)])
                .method(collect, []);
            let output = self.catalog[op.result].ty.clone().vec();
            self.plumb(Call::plumbing(&op.name, template, slice, output).showing(View::Items));
        }
    }
}
