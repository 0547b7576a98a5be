//! Mutation and crossover. Every result has passed the checker.

use rand::seq::{IndexedRandom, IteratorRandom};

use super::generate::{Builder, STATEMENT_LIMIT, Wanted, narrowed};
use super::{Program, Slots, Value, members};
use crate::catalog::{ListKind, OpId, Shape, TypeId};

const LIST_LIMIT: usize = 40;

impl Builder<'_> {
    /// A mutant of `first`, or now and then a cross with `second`.
    pub fn breed(
        &mut self,
        first: &Program,
        second: &Program,
        targets: &[OpId],
    ) -> Option<Program> {
        if self.supply.chance(90) || first == second {
            return self.mutate(first, targets);
        }
        let child = self.cross(first, second)?;
        if child == *first || child == *second || self.supply.chance(50) {
            self.mutate(&child, targets)
        } else {
            Some(child)
        }
    }

    /// A changed copy of `parent`. `targets` are calls that are worth adding to it.
    pub fn mutate(&mut self, parent: &Program, targets: &[OpId]) -> Option<Program> {
        let has_objects = parent.len() > 1
            || self.draft.catalog[self.draft.catalog[parent.statements.first()?.op].result]
                .is_custom;
        if parent.node_count() > 0 && self.supply.chance(if has_objects { 65 } else { 97 }) {
            return self.change_values(parent);
        }
        let child = self.change_statements(parent, targets)?;
        if child.node_count() > 0 && self.supply.chance(25) {
            self.change_values(&child)
        } else {
            Some(child)
        }
    }

    /// The program, followed by a look at each object that it makes or changes.
    pub fn watched(&mut self, program: &Program) -> Program {
        let catalog = self.draft.catalog;
        self.draft.copy_some(program, Slots::MAX);
        let changed =
            (0..program.len()).fold(0, |slots, index| slots | program.changed_by(catalog, index));
        for mut slot in members(self.draft.alive() & (changed | !program.kept))
            .rev()
            .take(3)
            .filter(|_| program.len() <= STATEMENT_LIMIT)
        {
            for depth in 0..3 {
                let ty = self.draft.type_of(slot);
                if catalog.is_readable(ty, 0) && (depth > 0 || changed >> slot & 1 == 0) {
                    break;
                }
                let views = catalog[ty]
                    .consumers
                    .iter()
                    .map(|(op, _)| *op)
                    .filter(|&op| catalog[op].view.is_some() && catalog[op].params.len() == 1);
                let picks = [(); 2].map(|()| views.clone().choose(self.supply.random));
                let view = picks
                    .into_iter()
                    .flatten()
                    .min_by_key(|&op| catalog[op].view);
                let Some(next) = view.and_then(|op| self.draft.push(op, vec![Value::Slot(slot)]))
                else {
                    break;
                };
                slot = next;
            }
        }
        self.take()
    }

    pub fn change_values(&mut self, parent: &Program) -> Option<Program> {
        let (catalog, mut child) = (self.draft.catalog, parent.clone());
        let mut reshaped = false;
        for _ in 0..1 + self.supply.few() {
            let count = Some(child.node_count()).filter(|&count| count > 0)?;
            if count == 1 {
                let (ty, value) = child.node_mut(catalog, 0);
                reshaped |= self.change_value(ty, value, Value::Unknown);
                continue;
            }
            let other = child.node_mut(catalog, self.supply.below(count)).1;
            let other = if other.children().is_empty() {
                other.clone()
            } else {
                Value::Unknown
            };
            // A text has far more ways to change than a flag has, so it is picked more often.
            let picks = [(); 3].map(|()| self.supply.below(count));
            let mut appeal = |&index: &usize| match child.node_mut(catalog, index).1 {
                Value::Slot(_) => 0,
                Value::Text(_) => 1 + self.supply.below(12),
                Value::Form(..) => 1 + self.supply.below(3),
                _ => 1 + self.supply.below(6),
            };
            let index = picks.into_iter().max_by_key(|index| appeal(index))?;
            let (ty, value) = child.node_mut(catalog, index);
            reshaped |= self.change_value(ty, value, other);
        }
        if reshaped {
            child.rechecked(catalog)
        } else {
            Some(child)
        }
    }

    /// True if more than a number or a text has changed. `other` is a value from the same program.
    fn change_value(&mut self, ty: TypeId, value: &mut Value, other: Value) -> bool {
        let catalog = self.draft.catalog;
        let fresh = |ty| Wanted {
            ty,
            lasting: (false, false),
            may_use_slots: false,
            depth: 1,
        };
        match (&mut *value, &catalog[ty].shape, other) {
            (Value::Slot(_), ..) => {}
            (Value::Int(n), &Shape::Int { min, max, .. }, Value::Int(other))
                if other != *n && self.supply.chance(25) =>
            {
                *n = other
                    .saturating_add([0, 0, 1, -1][self.supply.below(4)])
                    .clamp(min, max);
            }
            (
                Value::Int(n),
                &Shape::Int {
                    min,
                    max,
                    restricted,
                    ..
                },
                _,
            ) => *n = self.supply.nearby_integer(*n, min, max, restricted),
            (Value::Float(x), &Shape::Float { single }, _) => {
                *x = narrowed(self.supply.nearby_float(*x), single)
            }
            (Value::Text(text), shape, other) => {
                let donor = match &other {
                    Value::Text(donor) if donor != text && self.supply.chance(50) => donor,
                    _ => self
                        .pool
                        .texts
                        .choose(self.supply.random)
                        .map_or(&[][..], Vec::as_slice),
                };
                self.supply
                    .change_text(text, matches!(shape, Shape::Text), donor);
            }
            (
                Value::List(items),
                &Shape::List {
                    item,
                    kind: ListKind::Vec | ListKind::Slice,
                },
                _,
            ) if self.supply.chance(85) => {
                let at = self.supply.below(items.len());
                match self.supply.below(5) {
                    0 if !items.is_empty() => drop(items.remove(at)),
                    _ if items.len() >= LIST_LIMIT => items.truncate(at),
                    1 if !items.is_empty() => {
                        items.extend(vec![items[at].clone(); 1 + self.supply.few() * 2])
                    }
                    2 => items
                        .splice(at..at, self.literal(fresh(item)))
                        .for_each(drop),
                    _ => items.extend(self.literal(fresh(item))),
                }
                return true;
            }
            _ => {
                *value = self.literal(fresh(ty)).unwrap_or_else(|| value.clone());
                return !value.children().is_empty()
                    || matches!(value, Value::Form(..) | Value::List(_));
            }
        }
        false
    }

    fn change_statements(&mut self, parent: &Program, targets: &[OpId]) -> Option<Program> {
        let (edit, last) = (self.supply.below(12), parent.len() - 1);
        let at = if self.supply.chance(35) {
            last
        } else {
            self.supply.below(parent.len())
        };
        let mut moved_to = Vec::with_capacity(parent.len());
        for (index, statement) in parent.statements.iter().enumerate() {
            let copied = match edit {
                _ if index != at => self.draft.copy(statement, &moved_to),
                0 if parent.len() > 1 => None,
                1 | 2 => self.redo(parent, index, &moved_to),
                3 => self.use_something(Slots::MAX),
                4 | 5 => {
                    (0..self.supply.few()).for_each(|_| _ = self.draft.copy(statement, &moved_to));
                    self.draft.copy(statement, &moved_to);
                    self.draft.copy(statement, &moved_to)
                }
                6..=8 => {
                    // Before the statement, do something to what it uses.
                    let used = members(statement.slots())
                        .filter_map(|slot| moved_to[slot])
                        .fold(0, |all, slot| all | 1 << slot);
                    (0..1 + self.supply.few()).for_each(|_| _ = self.use_something(used));
                    self.draft.copy(statement, &moved_to)
                }
                _ => self.draft.copy(statement, &moved_to),
            };
            // Another call's result may be of another type, which the checker then refuses.
            moved_to.push(
                copied.or_else(|| self.redo(parent, index, &moved_to).filter(|_| index != at)),
            );
        }
        if edit >= 9 {
            match targets
                .choose(self.supply.random)
                .filter(|_| self.supply.chance(50))
            {
                Some(&target) => self.call(target, &[], 0),
                None => self.use_something(Slots::MAX),
            };
        }
        self.take_related().filter(|child| child != parent)
    }

    /// The program so far, less the calls that have no bearing on its last one. Those would slow every descendant, take
    /// mutations away from the rest, and pass for new merely by running the same code more often.
    fn take_related(&mut self) -> Option<Program> {
        let (catalog, whole) = (self.draft.catalog, self.take());
        let last = whole.len().checked_sub(1)?;
        // A lone call that gives nothing can work only on hidden state, which any later call may read.
        let is_hidden = |group: Slots| {
            group.is_power_of_two()
                && catalog[catalog[whole.statements[group.trailing_zeros() as usize].op].result]
                    .is_unit()
        };
        let related: Slots = whole
            .groups()
            .into_iter()
            .filter(|&group| group >> last == 1 || is_hidden(group))
            .sum();
        let child = if related.count_ones() as usize == whole.len() {
            whole
        } else {
            self.draft.copy_some(&whole, related);
            self.take()
        };
        Some(child).filter(|child| child.len() <= STATEMENT_LIMIT && child.calls_target(catalog))
    }

    /// Makes the same call again, with a new value for one argument and for any that is gone.
    fn redo(
        &mut self,
        parent: &Program,
        index: usize,
        moved_to: &[Option<usize>],
    ) -> Option<usize> {
        let statement = &parent.statements[index];
        let changed = self.supply.below(statement.args.len());
        let kept = statement
            .args
            .iter()
            .enumerate()
            .filter(|(position, _)| *position != changed)
            .filter_map(|(position, arg)| match arg {
                Value::Slot(slot) => Some((position, Value::Slot(moved_to[*slot]?))),
                _ => (arg.slots() == 0).then(|| (position, arg.clone())),
            });
        self.call(statement.op, &kept.collect::<Vec<(usize, Value)>>(), 0)
    }

    /// Adds a call that uses one of the live slots `among`.
    fn use_something(&mut self, among: Slots) -> Option<usize> {
        let draft = &self.draft;
        let is_object =
            |&slot: &usize| draft.catalog[draft.type_of(slot)].is_custom || self.supply.chance(15);
        let objects: Vec<usize> = members(draft.alive() & among).filter(is_object).collect();
        let slot = objects.into_iter().choose(self.supply.random)?;
        self.consume(slot)
    }

    /// With the same calls, a mix of the parents' arguments. Otherwise the start of `first`, and
    /// then the end of `second` on the values that it made.
    pub fn cross(&mut self, first: &Program, second: &Program) -> Option<Program> {
        let same_calls = first
            .statements
            .iter()
            .map(|it| it.op)
            .eq(second.statements.iter().map(|it| it.op));
        if same_calls {
            let mut child = first.clone();
            let args = child
                .statements
                .iter_mut()
                .flat_map(|statement| &mut statement.args);
            for (arg, other) in args.zip(
                second
                    .statements
                    .iter()
                    .flat_map(|statement| &statement.args),
            ) {
                if self.supply.chance(50) {
                    *arg = other.clone();
                }
            }
            return child.rechecked(self.draft.catalog);
        }
        let (head, tail) = (
            1 + self.supply.below(first.len()),
            self.supply.below(second.len()),
        );
        self.draft
            .copy_some(first, Slots::MAX >> (Slots::BITS as usize - head));
        let mut moved_to = Vec::with_capacity(second.len());
        for (index, statement) in second.statements.iter().enumerate() {
            let (draft, result) = (&self.draft, self.draft.catalog[statement.op].result);
            let alike = members(draft.alive())
                .rev()
                .find(|&slot| draft.type_of(slot) == result)
                .filter(|_| index < tail);
            let needed = index >= tail || second.kept >> index & 1 == 1;
            let slot = alike.or_else(|| needed.then(|| self.draft.copy(statement, &moved_to))?);
            moved_to.push(slot);
        }
        self.take_related()
    }
}
