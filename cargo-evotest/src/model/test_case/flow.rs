//! Follows borrows from the arguments of a statement to the values that may keep them.
//!
//! A callee can return a borrow, store it in an argument that it has by `&mut`, or store it in a
//! cell: any place that several values can reach, such as a `RefCell` behind a `&` or an `Rc`.
//! What goes into a cell is held by all of those values, whether they are arguments or not.

use super::draft::Draft;
use super::loans::Loans;
use super::slots::{Slots, contains, members, set_of};
use super::value::Value;
use crate::model::catalog::{Catalog, Kind, ObserverKind, Op, Param, Pass, TypeId};

/// The borrows that come with an argument.
#[derive(Clone, Copy)]
pub struct Brought {
    /// The borrow that is made to pass the argument.
    pub direct: Loans,
    /// The borrows that the argument's value already holds.
    pub inherited: Loans,
}

impl Brought {
    pub fn all(self) -> Loans {
        self.direct | self.inherited
    }

    /// The borrows that the callee can keep. `lends` says whether its signature lets it keep the direct one.
    fn kept(self, lends: bool) -> Loans {
        if lends { self.all() } else { self.inherited }
    }
}

/// A slot in which the callee may store borrows.
struct Store {
    slot: usize,
    access: Access,
    /// The borrows that may be stored in the slot.
    incoming: Loans,
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    /// By `&mut`, so that no other value sees the change.
    Exclusive,
    /// The slot is itself a `&mut`, and which value it points into is not known.
    Indirect,
    Cell,
}

/// Where the borrows of one statement's arguments may go.
#[derive(Default)]
pub struct BorrowFlow {
    to_result: Loans,
    /// The borrows that the arguments so far may lend to later ones.
    offered: Loans,
    stores: Vec<Store>,
    /// The arguments that may share a cell with the result, or with each other.
    cells: Slots,
}

impl BorrowFlow {
    /// Records the borrows of the next argument, which must have passed the checker.
    #[inline]
    pub fn add(
        &mut self,
        draft: &Draft<'_>,
        op: &Op,
        param: &Param,
        arg: &Value,
        mut brought: Brought,
        effects: &SlotEffects,
    ) {
        let earlier = self.stores.len();
        let mut lends_to_others = param.lends_to_others;
        if param.absorbs {
            self.add_stores(draft, op, param, arg, brought, effects);
            brought.inherited.cells |= self.cells & arg.slots();
            // Signatures often leave it open, but a `&mut self` is not stored in another argument.
            let first = self.stores.first();
            if earlier == 0 && first.is_some_and(|store| store.access != Access::Cell) {
                lends_to_others = false;
            }
        }
        let offer = brought.kept(lends_to_others);
        for store in &mut self.stores[..earlier] {
            store.incoming |= offer;
        }
        self.offered |= offer;
        self.to_result |= brought.kept(param.lends_to_result);
    }

    fn add_stores(
        &mut self,
        draft: &Draft<'_>,
        op: &Op,
        param: &Param,
        arg: &Value,
        brought: Brought,
        effects: &SlotEffects,
    ) {
        let catalog = draft.catalog;
        let slots = arg.slots();
        for slot in members(slots) {
            let ty = draft.type_of(slot);
            if !catalog[ty].borrows {
                continue;
            }
            let access = if may_hold_cell(catalog, ty) {
                Access::Cell
            } else if !contains(effects.changed(), slot) {
                continue;
            } else if is_mutable_reference(catalog, ty) {
                Access::Indirect
            } else {
                Access::Exclusive
            };
            // A result that keeps a `&mut` can be written through, as a cell can.
            if access == Access::Cell || param.lends_to_result {
                self.cells |= 1 << slot;
            }
            let mut incoming = self.offered;
            if !slots.is_power_of_two() {
                // One part of a literal may be stored in another.
                incoming |= brought.inherited;
                incoming.cells |= self.cells & slots;
                incoming.shared &= !(1 << slot);
                incoming.mutable &= !(1 << slot);
            }
            if access == Access::Cell && may_store_itself(op, param) {
                incoming.shared |= brought.all().shared & (1 << slot | draft.loans[slot].cells);
            }
            self.stores.push(Store {
                slot,
                access,
                incoming,
            });
        }
    }

    /// Gives the stored borrows to the slots among `alive` that may keep them, and returns those of
    /// the result. If one would be left dangling, changes nothing.
    #[inline]
    pub fn apply(self, loans: &mut [Loans], alive: Slots) -> Option<Loans> {
        if self.stores.is_empty() {
            return Some(self.to_result);
        }
        let mut gains = Vec::new();
        let mut to_result = self.to_result;
        for store in &self.stores {
            let targets = store.incoming.targets();
            if store.access == Access::Indirect && targets != 0 {
                return None;
            }
            for keeper in members(store.keepers(loans, alive)) {
                // Variables are dropped latest first, so one may borrow only from those before it.
                // One that borrows from itself can no longer be moved or changed.
                if targets >> keeper > 1 {
                    return None;
                }
                gains.push((keeper, store.incoming));
            }
            to_result |= store.incoming;
        }
        for slot in members(self.cells) {
            loans[slot].cells |= 1 << slot;
        }
        for (keeper, gained) in gains {
            loans[keeper] |= gained;
        }
        Some(to_result)
    }
}

impl Store {
    /// The slots among `alive` that can reach what is stored here.
    fn keepers(&self, loans: &[Loans], alive: Slots) -> Slots {
        let own: Slots = 1 << self.slot;
        if self.access != Access::Cell {
            return own;
        }
        let cells = loans[self.slot].cells | own;
        let sharing = own | set_of(members(alive).filter(|&it| loans[it].cells & cells != 0));
        let borrowing = set_of(members(alive).filter(|&it| loans[it].targets() & sharing != 0));
        (sharing | borrowing) & alive
    }
}

/// Whether a callee may store a borrow of an argument in that same argument, as with `&'a self`.
fn may_store_itself(op: &Op, param: &Param) -> bool {
    let only_formats = matches!(
        op.observer,
        Some(ObserverKind::Display | ObserverKind::Debug)
    );
    param.lends_to_others && op.kind == Kind::Call && !only_formats
}

/// Whether a type may hold a cell for borrows. It does if it absorbs them when it is not passed by
/// `&mut`, and it may if it is never passed in another way.
fn may_hold_cell(catalog: &Catalog, ty: TypeId) -> bool {
    let mut is_ever_read = false;
    for &(op, position) in &catalog[ty].consumers {
        let param = &catalog[op].params[position];
        if !param.absorbs {
            is_ever_read = true;
        } else if let Some(source) = catalog[param.ty].source(ty)
            && source.pass != Pass::Mutable
        {
            return true;
        }
    }
    !is_ever_read
}

fn is_mutable_reference(catalog: &Catalog, ty: TypeId) -> bool {
    catalog[ty].source(ty).is_some_and(|source| source.through)
}

#[derive(Default)]
pub struct SlotEffects {
    pub(super) read: Slots,
    /// The slots that are moved or borrowed mutably.
    pub(super) exclusive: Slots,
    pub moved: Slots,
    /// The slots whose borrows the statement ends.
    pub invalidated: Slots,
}

impl SlotEffects {
    pub fn used(&self) -> Slots {
        self.read | self.exclusive
    }

    pub fn changed(&self) -> Slots {
        self.exclusive & !self.moved
    }
}
