//! Builds statements at random, making whatever their arguments need.

use std::rc::Rc;

use rand::seq::{IndexedRandom, IteratorRandom};

use super::draft::{Draft, lasting};
use super::literal::Supply;
use super::{Program, Slots, Value, members};
use crate::catalog::{Catalog, Kind, ListKind, OpId, Pass, Shape, Type, TypeId, UNREACHABLE};

/// The search makes no longer program. The slots that are left are for assertions.
pub const STATEMENT_LIMIT: usize = 24;

/// Past this depth of nesting, the cheapest way to a value is taken.
const FREE_DEPTH: u32 = 3;
const DEPTH_LIMIT: u32 = 12;

/// Programs that are known to make a value of each type, and in which slot.
///
/// A constructor such as a parser seldom succeeds on random input, so its successes are reused.
#[derive(Default)]
pub struct Pool {
    pub values: Vec<Vec<(Rc<Program>, usize)>>,
    pub texts: Vec<Vec<u8>>,
}

pub struct Builder<'a> {
    pub draft: Draft<'a>,
    pub supply: Supply<'a>,
    pub pool: &'a Pool,
    /// The slots that arguments which are already chosen will move or change.
    reserved: Slots,
}

#[derive(Clone, Copy)]
pub struct Wanted {
    pub ty: TypeId,
    /// Whether the value, and whether its parts, must outlive the statement.
    pub lasting: (bool, bool),
    pub may_use_slots: bool,
    pub depth: u32,
}

impl<'a> Builder<'a> {
    pub fn new(catalog: &'a Catalog, supply: Supply<'a>, pool: &'a Pool) -> Self {
        Self {
            draft: Draft::new(catalog),
            supply,
            pool,
            reserved: 0,
        }
    }

    /// Gives the program so far, and starts another.
    pub fn take(&mut self) -> Program {
        let fresh = Draft::new(self.draft.catalog);
        std::mem::replace(&mut self.draft, fresh).finish()
    }

    /// A new program that ends in a call of `op`.
    pub fn program(&mut self, op: OpId) -> Option<Program> {
        let called = self.call(op, &[], 0);
        Some(self.take()).filter(|_| called.is_some())
    }

    /// Adds a call of `id`. `given` are arguments that are already chosen, by position.
    pub fn call(&mut self, id: OpId, given: &[(usize, Value)], depth: u32) -> Option<usize> {
        let (catalog, outer) = (self.draft.catalog, self.reserved);
        let op = &catalog[id];
        self.reserved |= given
            .iter()
            .fold(0, |slots, (_, value)| slots | value.slots());
        let args = (0..op.params.len()).map(|index| {
            let param = &op.params[index];
            let wanted = Wanted {
                ty: param.ty,
                lasting: lasting(catalog, op, index),
                may_use_slots: true,
                depth,
            };
            match given.iter().find(|(position, _)| *position == index) {
                Some((_, value)) => Some(value.clone()),
                None if op.kind == Kind::Let => self.literal(wanted),
                None if param.needs_slot => {
                    self.existing(param.ty).or_else(|| self.produce(wanted))
                }
                None => self.value(wanted),
            }
        });
        let args: Option<Vec<Value>> = args.collect();
        self.reserved = outer;
        self.draft
            .push(id, args.filter(|_| self.draft.len() < STATEMENT_LIMIT)?)
    }

    pub fn value(&mut self, wanted: Wanted) -> Option<Value> {
        let catalog = self.draft.catalog;
        let ty = &catalog[wanted.ty];
        if !wanted.may_use_slots {
            return self.literal(wanted);
        }
        let literal_cost = if wanted.lasting.0 && ty.is_temporary {
            UNREACHABLE
        } else {
            catalog.shape_cost(ty, |it| it.cost)
        };
        let only_borrows = ty.forms().first().is_some_and(|form| {
            form.is_borrow && catalog[form.fields[0]].forms().is_empty() && ty.is_custom
        });
        let (reuse, produce) = match ty.shape {
            _ if literal_cost >= UNREACHABLE || only_borrows => (60, 100),
            _ if wanted.depth >= FREE_DEPTH => (
                0,
                if literal_cost > catalog.source_cost(ty) {
                    100
                } else {
                    0
                },
            ),
            _ if ty.is_custom => (40, 35),
            // What a printer writes is good input for a parser.
            Shape::Text | Shape::Bytes => (10, 3),
            _ => (4, 0),
        };
        let found = self
            .supply
            .chance(reuse)
            .then(|| self.existing(wanted.ty))
            .flatten();
        let found = found.or_else(|| self.supply.chance(produce).then(|| self.produce(wanted))?);
        found.or_else(|| self.literal(wanted).filter(|_| literal_cost < UNREACHABLE))
    }

    fn existing(&mut self, wanted: TypeId) -> Option<Value> {
        let (draft, ty) = (&self.draft, &self.draft.catalog[wanted]);
        let free = members(draft.alive() & !self.reserved)
            .filter(|&slot| ty.source(draft.type_of(slot)).is_some());
        let slot = free.choose(self.supply.random)?;
        Some(self.reserve(slot, ty))
    }

    fn reserve(&mut self, slot: usize, wanted: &Type) -> Value {
        let shared = wanted
            .source(self.draft.type_of(slot))
            .is_some_and(|source| source.pass == Pass::Shared);
        // Now and then a value is compared with itself.
        if !shared || self.supply.chance(85) {
            self.reserved |= 1 << slot;
        }
        Value::Slot(slot)
    }

    /// Adds statements that leave a suitable value in a slot.
    fn produce(&mut self, wanted: Wanted) -> Option<Value> {
        let (catalog, depth) = (self.draft.catalog, wanted.depth + 1);
        let ty = &catalog[wanted.ty];
        let sources = ty
            .sources
            .iter()
            .map(|source| (source.ty, catalog[source.ty].slot_cost));
        let source = self
            .choose(sources, depth)
            .filter(|_| depth < DEPTH_LIMIT)?;
        let known = self
            .pool
            .values
            .get(source.0 as usize)
            .and_then(|known| known.choose(self.supply.random));
        let slot = match known.filter(|_| self.supply.chance(65)) {
            Some((program, slot)) => self
                .draft
                .copy_some(program, program.history(catalog, *slot))[*slot]?,
            None => {
                let op = self.choose(
                    catalog[source]
                        .producers
                        .iter()
                        .map(|&op| (op, catalog[op].cost)),
                    depth,
                )?;
                self.call(op, &[], depth)?
            }
        };
        for _ in 0..if depth <= 1 { self.supply.few() } else { 0 } {
            self.change(slot, depth);
        }
        (self.draft.len() < STATEMENT_LIMIT).then(|| self.reserve(slot, ty))
    }

    /// Picks among options with costs: cheap ones more often, and only those when deep.
    fn choose<T: Copy>(
        &mut self,
        options: impl Iterator<Item = (T, u32)> + Clone,
        depth: u32,
    ) -> Option<T> {
        let least = options
            .clone()
            .map(|(_, cost)| cost)
            .min()
            .filter(|&cost| cost < UNREACHABLE)?;
        let slack = if depth > FREE_DEPTH {
            0
        } else {
            [2, 5, UNREACHABLE - least - 1][self.supply.below(3)]
        };
        let affordable = options.filter(|(_, cost)| *cost <= (least + slack).min(UNREACHABLE - 1));
        let index = self.supply.below(affordable.clone().count());
        affordable.map(|(option, _)| option).nth(index)
    }

    /// Calls something that may change the value in `slot`.
    fn change(&mut self, slot: usize, depth: u32) -> Option<usize> {
        let (catalog, ty) = (self.draft.catalog, self.draft.type_of(slot));
        let changes = |&&(op, position): &&(OpId, usize)| {
            catalog[catalog[op].params[position].ty]
                .source(ty)
                .is_some_and(|source| source.pass == Pass::Mutable)
        };
        let &(op, position) = (0..4)
            .filter_map(|_| catalog[ty].consumers.choose(self.supply.random))
            .find(changes)?;
        self.call(op, &[(position, Value::Slot(slot))], depth + 1)
    }

    /// Adds a call that uses the value in `slot`.
    pub fn consume(&mut self, slot: usize) -> Option<usize> {
        let &(op, position) = self.draft.catalog[self.draft.type_of(slot)]
            .consumers
            .choose(self.supply.random)?;
        self.call(op, &[(position, Value::Slot(slot))], 0)
    }

    pub fn literal(&mut self, wanted: Wanted) -> Option<Value> {
        let catalog = self.draft.catalog;
        let part = |ty| Wanted {
            ty,
            lasting: (wanted.lasting.1, wanted.lasting.1),
            depth: wanted.depth + 1,
            ..wanted
        };
        let cost: fn(&Type) -> u32 = if wanted.may_use_slots {
            |ty| ty.cost
        } else {
            |ty| ty.literal_cost
        };
        Some(match catalog[wanted.ty].shape {
            _ if wanted.depth > DEPTH_LIMIT => return None,
            Shape::Opaque => return None,
            Shape::Int {
                min,
                max,
                restricted,
                ..
            } => Value::Int(self.supply.integer(min, max, restricted)),
            Shape::Bool => Value::Int(self.supply.below(2) as i128),
            Shape::Char => Value::Int(u32::from(self.supply.character()).into()),
            Shape::Float { single } => Value::Float(narrowed(self.supply.float(), single)),
            Shape::Text => Value::Text(self.supply.text(true)),
            Shape::Bytes => Value::Text(self.supply.text(false)),
            Shape::List { item, kind } => {
                let length = match kind {
                    ListKind::Array(length) => length,
                    _ if cost(&catalog[item]) >= UNREACHABLE || wanted.depth > FREE_DEPTH => 0,
                    _ => self.supply.below(4) + self.supply.few(),
                };
                // A long array is written `[item; length]`.
                let items = if length > 32 && catalog[item].is_copy {
                    vec![
                        self.literal(Wanted {
                            may_use_slots: false,
                            ..part(item)
                        })?;
                        length
                    ]
                } else {
                    (0..length)
                        .map(|_| self.value(part(item)))
                        .collect::<Option<_>>()?
                };
                Value::List(items)
            }
            Shape::Forms(ref forms) => {
                let costs = forms
                    .iter()
                    .enumerate()
                    .map(|(index, form)| (index, catalog.form_cost(form, cost)));
                let flat = costs.map(|(index, cost)| {
                    (
                        index,
                        if wanted.depth <= FREE_DEPTH && cost < UNREACHABLE {
                            0
                        } else {
                            cost
                        },
                    )
                });
                let index = self.choose(flat, wanted.depth)?;
                let form = &forms[index];
                let field = |&ty: &TypeId| match (Wanted {
                    may_use_slots: wanted.may_use_slots && !form.is_sealed,
                    ..part(ty)
                }) {
                    wanted if form.is_borrow => self.literal(Wanted {
                        depth: wanted.depth - 1,
                        ..wanted
                    }),
                    wanted => self.value(wanted),
                };
                Value::Form(
                    index as u32,
                    form.fields.iter().map(field).collect::<Option<_>>()?,
                )
            }
        })
    }
}

/// A float as its type can hold it. A test can write only one NaN.
pub fn narrowed(x: f64, single: bool) -> f64 {
    match x {
        _ if x.is_nan() => f64::NAN,
        _ if single => f64::from(x as f32),
        _ => x,
    }
}
