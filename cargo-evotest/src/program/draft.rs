//! The checker. A program grows one statement at a time, and takes only what rustc's borrow checker would.
//!
//! Lifetimes are erased, so it errs on the safe side: a result that can hold a borrow is taken to
//! hold all that its arguments held. The interpreter's memory safety rests on this file.

use super::{Program, Slots, Statement, Value, members};
use crate::api::Home;
use crate::catalog::{Catalog, Kind, Op, OpId, Param, Pass, TypeId};

/// The slots that a value borrows, directly or through others.
#[derive(Clone, Copy, Default)]
struct Loans {
    shared: Slots,
    mutable: Slots,
}

impl Loans {
    fn all(self) -> Slots {
        self.shared | self.mutable
    }

    fn and(self, other: Loans) -> Loans {
        Loans {
            shared: self.shared | other.shared,
            mutable: self.mutable | other.mutable,
        }
    }
}

#[derive(Clone)]
pub struct Draft<'a> {
    pub catalog: &'a Catalog,
    program: Program,
    loans: Vec<Loans>,
    alive: Slots,
    home: &'a Home,
}

/// What the arguments of one statement do.
#[derive(Default)]
struct Effects {
    read: Slots,
    /// Moved, or borrowed mutably.
    exclusive: Slots,
    moved: Slots,
    /// Their borrows are ended.
    invalidated: Slots,
}

/// Whether what is borrowed for `param` may outlast the statement: the argument itself, and its parts.
pub fn lasting(catalog: &Catalog, op: &Op, index: usize) -> (bool, bool) {
    let (param, kept) = (&op.params[index], catalog[op.result].borrows);
    let stored = op
        .params
        .iter()
        .enumerate()
        .any(|(other, param)| other != index && param.absorbs);
    (
        kept && param.lends_to_result || stored && param.lends_to_others,
        kept || stored,
    )
}

impl<'a> Draft<'a> {
    pub fn new(catalog: &'a Catalog) -> Self {
        Self {
            catalog,
            program: Program::default(),
            loans: Vec::new(),
            alive: 0,
            home: &Home::Public,
        }
    }

    /// Checks statements afresh. `None` if any is not valid.
    pub fn of(catalog: &'a Catalog, statements: Vec<Statement>) -> Option<Self> {
        let mut draft = Self::new(catalog);
        statements
            .into_iter()
            .all(|statement| draft.push(statement.op, statement.args).is_some())
            .then_some(draft)
    }

    pub fn finish(self) -> Program {
        self.program
    }

    pub fn len(&self) -> usize {
        self.program.len()
    }

    /// The module from which a test can make all these calls.
    pub fn home(&self) -> &'a Home {
        self.home
    }

    pub fn alive(&self) -> Slots {
        self.alive
    }

    pub fn type_of(&self, slot: usize) -> TypeId {
        self.catalog[self.program.statements[slot].op].result
    }

    /// Adds a statement and gives its slot, or changes nothing.
    pub fn push(&mut self, id: OpId, args: Vec<Value>) -> Option<usize> {
        let (op, slot) = (&self.catalog[id], self.len());
        let home = self
            .home
            .meet(&op.home)
            .filter(|_| slot < Slots::BITS as usize && op.is_usable())?;
        let mut effects = Effects::default();
        let (mut to_result, mut to_others, mut absorber) =
            (Loans::default(), Loans::default(), None);
        for (index, (arg, param)) in args.iter().zip(&op.params).enumerate() {
            let is_slot = matches!(arg, Value::Slot(_));
            if is_slot && op.kind == Kind::Let || !is_slot && param.needs_slot {
                return None;
            }
            // Nobody writes `Some(x).unwrap()`.
            if op.kind == Kind::Unwrap
                && matches!(arg, Value::Slot(slot) if self.catalog[self.program.statements.get(*slot)?.op].kind == Kind::Let)
            {
                return None;
            }
            let (direct, inherited) = self.check(
                arg,
                param.ty,
                lasting(self.catalog, op, index),
                &mut effects,
            )?;
            if op.wants_static && param.lends_to_others && direct.and(inherited).all() != 0 {
                return None;
            }
            let if_lent = |lent: bool| {
                if lent {
                    direct.and(inherited)
                } else {
                    inherited
                }
            };
            to_result = to_result.and(if_lent(param.lends_to_result));
            match arg {
                Value::Slot(target) if param.absorbs && absorber.is_none() => {
                    absorber = Some((*target, param))
                }
                _ => to_others = to_others.and(if_lent(param.lends_to_others)),
            }
        }
        if let Some((target, param)) = absorber.filter(|_| to_others.all() != 0) {
            self.absorb(target, param, to_others)?;
            to_result = to_result.and(to_others);
        }
        self.alive = self.alive & !(effects.moved | effects.invalidated) | 1 << slot;
        self.loans.push(if self.catalog[op.result].borrows {
            to_result
        } else {
            Loans::default()
        });
        self.program.kept |= effects.read | effects.exclusive;
        self.program.statements.push(Statement {
            op: id,
            args,
            drops: effects.invalidated,
        });
        self.home = home;
        Some(slot)
    }

    fn absorb(&mut self, target: usize, param: &Param, loans: Loans) -> Option<()> {
        let through = self.catalog[param.ty].source(self.type_of(target))?.through;
        // Variables are dropped latest first, so one may borrow only from those before it.
        if through || loans.all() >> target != 0 {
            return None;
        }
        self.loans[target] = self.loans[target].and(loans);
        Some(())
    }

    /// Gives the borrow that is made for `value` itself, and those that it brings along.
    fn check(
        &self,
        value: &Value,
        ty: TypeId,
        lasting: (bool, bool),
        effects: &mut Effects,
    ) -> Option<(Loans, Loans)> {
        if let Value::Slot(slot) = *value {
            return self.check_slot(slot, ty, effects);
        }
        if lasting.0 && self.catalog[ty].is_temporary {
            return None;
        }
        if let Value::Form(form, fields) = value {
            let form = &self.catalog[ty].forms()[*form as usize];
            if !form.can_build
                || form.is_sealed && value.slots() != 0
                || form.is_borrow && matches!(fields[0], Value::Slot(_))
            {
                return None;
            }
        }
        let mut inherited = Loans::default();
        for (index, child) in value.children().iter().enumerate() {
            let (direct, nested) = self.check(
                child,
                value.child_type(self.catalog, ty, index),
                (lasting.1, lasting.1),
                effects,
            )?;
            inherited = inherited.and(direct).and(nested);
        }
        Some((Loans::default(), inherited))
    }

    fn check_slot(
        &self,
        slot: usize,
        wanted: TypeId,
        effects: &mut Effects,
    ) -> Option<(Loans, Loans)> {
        let bit = 1 << slot;
        if self.alive & !effects.invalidated & !effects.exclusive & bit == 0 {
            return None;
        }
        let ty = self.type_of(slot);
        let pass = self.catalog[wanted]
            .source(ty)
            .filter(|_| self.catalog[ty].code.is_some())?
            .pass;
        let moves = pass == Pass::Value && !self.catalog[ty].is_copy;
        let exclusive = moves || pass == Pass::Mutable;
        let conflicts =
            |holder: &usize| if exclusive { self.loans[*holder].all() } else { self.loans[*holder].mutable } & bit != 0;
        let ended = members(self.alive)
            .filter(conflicts)
            .fold(0, |slots: Slots, holder| slots | 1 << holder);
        if ended & (effects.read | effects.exclusive) != 0 || exclusive && effects.read & bit != 0 {
            return None;
        }
        effects.invalidated |= ended;
        *if exclusive {
            &mut effects.exclusive
        } else {
            &mut effects.read
        } |= bit;
        effects.moved |= if moves { bit } else { 0 };
        let direct = Loans {
            shared: if pass == Pass::Shared { bit } else { 0 },
            mutable: if pass == Pass::Mutable { bit } else { 0 },
        };
        Some((direct, self.loans[slot]))
    }

    /// Copies `statement` with its slots renumbered by `moved_to`. `None` if it is not valid here.
    pub fn copy(&mut self, statement: &Statement, moved_to: &[Option<usize>]) -> Option<usize> {
        fn renumber(value: &mut Value, moved_to: &[Option<usize>]) -> Option<()> {
            if let Value::Slot(slot) = value {
                *slot = moved_to[*slot]?;
            }
            value
                .children_mut()
                .iter_mut()
                .try_for_each(|child| renumber(child, moved_to))
        }
        let mut args = statement.args.clone();
        args.iter_mut()
            .try_for_each(|arg| renumber(arg, moved_to))?;
        self.push(statement.op, args)
    }

    /// Copies the statements of `program` that are in `chosen`, as far as they stay valid.
    pub fn copy_some(&mut self, program: &Program, chosen: Slots) -> Vec<Option<usize>> {
        let mut moved_to = Vec::with_capacity(program.len());
        for (slot, statement) in program.statements.iter().enumerate() {
            let copied = if chosen >> slot & 1 == 1 {
                self.copy(statement, &moved_to)
            } else {
                None
            };
            moved_to.push(copied);
        }
        moved_to
    }
}

impl Program {
    /// The slots that a statement borrows mutably.
    pub fn changed_by(&self, catalog: &Catalog, index: usize) -> Slots {
        let statement = &self.statements[index];
        let changed = statement
            .args
            .iter()
            .zip(&catalog[statement.op].params)
            .filter_map(|(arg, param)| {
                let Value::Slot(slot) = *arg else { return None };
                (catalog[param.ty]
                    .source(catalog[self.statements[slot].op].result)?
                    .pass
                    == Pass::Mutable)
                    .then_some(1 << slot)
            });
        changed.sum()
    }

    /// The statements that give `slot` the value it has at the end.
    pub fn history(&self, catalog: &Catalog, slot: usize) -> Slots {
        let mut needed: Slots = 1 << slot;
        for index in (0..self.len()).rev() {
            if needed & (1 << index | self.changed_by(catalog, index)) != 0 {
                needed |= 1 << index | self.statements[index].slots();
            }
        }
        needed
    }

    /// Checks it again after its values have changed shape.
    pub fn rechecked(self, catalog: &Catalog) -> Option<Program> {
        Draft::of(catalog, self.statements).map(Draft::finish)
    }
}
