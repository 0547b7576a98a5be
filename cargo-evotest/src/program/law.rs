//! Puts the values of a program to a law.

use super::draft::Draft;
use super::{Program, Slots, Value, members};
use crate::catalog::{Catalog, Kind, OpId};

impl Program {
    /// The law that it ends in, if it has just that one.
    pub fn law(&self, catalog: &Catalog) -> Option<OpId> {
        let mut ops = self.statements.iter().map(|it| it.op);
        let last = ops.next_back().filter(|&op| catalog[op].law.is_some())?;
        ops.all(|op| catalog[op].law.is_none()).then_some(last)
    }

    /// A program that ends in `law` for each call or object of this one that suits it.
    pub fn put_to(&self, catalog: &Catalog, law: OpId) -> Vec<Program> {
        if self.has_world {
            return Vec::new();
        }
        let stands_for = catalog[law].law.as_ref().and_then(|it| it.stands_for);
        let slots = 0..self.len();
        let mut programs: Vec<Program> = match stands_for {
            Some(op) => slots
                .filter(|&it| self.statements[it].op == op)
                .filter_map(|it| self.in_place_of(catalog, it, law))
                .collect(),
            None => slots
                .flat_map(|slot| {
                    [
                        self.prefix(slot + 1).on_object(catalog, slot, law),
                        self.on_object(catalog, slot, law),
                    ]
                })
                .flatten()
                .collect(),
        };
        programs.dedup();
        programs
    }

    fn in_place_of(&self, catalog: &Catalog, index: usize, law: OpId) -> Option<Program> {
        let before = self.prefix(index);
        let mut statement = self.statements[index].clone();
        let needed: Slots =
            members(statement.slots()).fold(0, |all, it| all | before.history(catalog, it));
        let mut draft = Draft::new(catalog);
        let moved_to = draft.copy_some(&before, needed);
        statement.op = law;
        draft.copy(&statement, &moved_to)?;
        Some(draft.finish())
    }

    /// Each parameter gets its own copy of the object, which may first have to be unwrapped.
    fn on_object(&self, catalog: &Catalog, slot: usize, law: OpId) -> Option<Program> {
        let params = &catalog[law].params;
        let fits = |ty| catalog[params[0].ty].source(ty).is_some();
        let ty = self.type_of(catalog, slot);
        let mut consumers = catalog[ty].consumers.iter().map(|&(op, _)| op);
        let unwrap =
            consumers.find(|&op| catalog[op].kind == Kind::Unwrap && fits(catalog[op].result));
        if !fits(ty) && unwrap.is_none() {
            return None;
        }
        let mut draft = Draft::new(catalog);
        let mut args = Vec::new();
        for _ in params {
            let mut object = draft.copy_some(self, self.history(catalog, slot))[slot]?;
            if let Some(unwrap) = unwrap {
                object = draft.push(unwrap, vec![Value::Slot(object)])?;
            }
            args.push(Value::Slot(object));
        }
        draft.push(law, args)?;
        Some(draft.finish())
    }
}
