//! Works out which types may hold a borrow, and which arguments a callee may store a borrow in.

use std::collections::BTreeSet;

use super::Api;
use super::ty::{Substitution, Ty, TyHead};

/// The std types whose contents can be mutated through a shared or indirect handle.
const STD_CELLS: &[&str] = &[
    "AtomicPtr",
    "Cell",
    "IterMut",
    "Mutex",
    "MutexGuard",
    "OnceCell",
    "OnceLock",
    "Receiver",
    "RefCell",
    "RefMut",
    "RwLock",
    "RwLockWriteGuard",
    "Sender",
    "SyncSender",
    "UnsafeCell",
];

/// Words that mark a dependency's type as having interior mutability, since its fields are often unknown.
const CELL_WORDS: &[&str] = &[
    "Arena", "Atomic", "Cell", "Dash", "Guard", "Lock", "Mutex", "Queue", "Receiver", "Sender",
    "Swap",
];

/// The deepest type that is searched. A recursive generic type can otherwise grow without end.
const DEPTH_LIMIT: usize = 10;

impl Api {
    /// Whether a value of this type may hold a borrow.
    pub fn borrows(&self, ty: &Ty) -> bool {
        match ty.head {
            TyHead::Closure | TyHead::FnPointer | TyHead::Stub => false,
            TyHead::Ref | TyHead::RefMut | TyHead::Impl | TyHead::Dyn => true,
            _ => self.borrowing.contains(ty.name()) || ty.args.iter().any(|arg| self.borrows(arg)),
        }
    }

    /// Whether a callee may store other arguments' borrows in an argument of this type: through a
    /// `&mut`, or in a cell that the argument holds or points to.
    pub fn can_store_borrows(&self, ty: &Ty) -> bool {
        if ty.head == TyHead::RefMut {
            return self.borrows(&ty.args[0]);
        }
        self.reaches_store(ty, &mut BTreeSet::new())
    }

    fn reaches_store(&self, ty: &Ty, seen: &mut BTreeSet<Ty>) -> bool {
        if !self.borrows(ty) || ty.depth() > DEPTH_LIMIT || !seen.insert(ty.clone()) {
            return false;
        }
        if matches!(ty.head, TyHead::Dyn | TyHead::Impl) {
            return ty.args.iter().any(|it| self.object_stores(it, seen));
        }
        if ty.head == TyHead::RefMut {
            return self.takes_borrows(&ty.args[0]);
        }
        if is_cell(ty) {
            return self.takes_borrows(ty);
        }
        let mut parts = ty.args.clone();
        parts.extend(self.field_types(ty));
        parts.iter().any(|part| self.reaches_store(part, seen))
    }

    /// Whether some implementor of a trait object's trait could store a borrow that is passed to it.
    fn object_stores(&self, of_trait: &Ty, seen: &mut BTreeSet<Ty>) -> bool {
        if !self.borrows(of_trait) {
            return false;
        }
        let mut impls = self.impls_of(of_trait.name());
        impls.any(|block| {
            let mut known = Substitution::new();
            block.of_trait.unify(of_trait, &mut known)
                && self.reaches_store(&block.owner.substitute(&known), seen)
        })
    }

    /// Whether a borrow can be stored in a `ty`. A `dyn Write` may hold a borrow, but cannot be given one.
    fn takes_borrows(&self, ty: &Ty) -> bool {
        if ty.head == TyHead::Dyn {
            ty.args.iter().any(|of_trait| self.borrows(of_trait))
        } else {
            self.borrows(ty)
        }
    }

    fn field_types(&self, ty: &Ty) -> Vec<Ty> {
        let Some(definition) = self.types.get(ty.name()) else {
            return Vec::new();
        };
        let names = definition.params.iter().map(|param| param.name.clone());
        let known: Substitution = names.zip(ty.args.iter().cloned()).collect();
        let fields = definition.field_types.iter();
        fields.map(|field| self.normalize(field, &known)).collect()
    }
}

fn is_cell(ty: &Ty) -> bool {
    if ty.is_local() {
        false
    } else if ty.name().starts_with("std::") {
        STD_CELLS.contains(&ty.short_name())
    } else {
        CELL_WORDS.iter().any(|word| ty.short_name().contains(word))
    }
}
