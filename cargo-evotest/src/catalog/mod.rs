//! The catalog: every type and operation that a program can use, all concrete.

mod cost;
mod effects;
pub mod law;
pub mod lower;
mod op;
#[cfg(test)]
mod testing;
mod types;
pub mod usage;
pub mod world;

use std::collections::BTreeMap;
use std::ops::Index;

use crate::api::Home;
use crate::syntax::{Definition, RustVersion};
pub use cost::UNREACHABLE;
pub use effects::{Effects, FileAccess};
pub use op::{Boxing, Kind, Op, Param, RECORDED, SHUNNED, View, WRITTEN_TEXT};
pub use types::{Form, ListKind, Pass, Reader, Shape, Source, Type, Typing};
pub use world::World;

/// The harness reads a value back to this depth.
const READABLE_DEPTH: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TypeId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OpId(pub u32);

#[derive(Clone, Default)]
pub struct Catalog {
    pub types: Vec<Type>,
    pub ops: Vec<Op>,
    /// Items that are written beside the tests that need them, by name.
    pub helpers: BTreeMap<String, Helper>,
    /// The oldest release that must accept the tests.
    pub rust_version: RustVersion,
    /// Whether `async` tests start with tokio's clock paused.
    pub pauses_time: bool,
    /// `None` where no case can have a scratch folder.
    pub world: Option<World>,
}

#[derive(Clone)]
pub struct Helper {
    pub definition: Definition,
    pub home: Home,
    pub withdrawn: bool,
}

impl Index<TypeId> for Catalog {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.types[id.0 as usize]
    }
}

impl Index<OpId> for Catalog {
    type Output = Op;

    fn index(&self, id: OpId) -> &Op {
        &self.ops[id.0 as usize]
    }
}

impl Catalog {
    pub fn op_ids(&self) -> impl Iterator<Item = OpId> + use<> {
        (0..self.ops.len() as u32).map(OpId)
    }

    pub fn targets(&self) -> Vec<OpId> {
        self.op_ids()
            .filter(|&op| self[op].is_target && self[op].is_usable() && self[op].law.is_none())
            .collect()
    }

    /// Whether the harness can read the whole of any value of a type.
    pub fn is_readable(&self, ty: TypeId, depth: usize) -> bool {
        let is_readable =
            |part: &TypeId| depth < READABLE_DEPTH && self.is_readable(*part, depth + 1);
        match &self[ty].shape {
            Shape::Opaque => false,
            Shape::List { item, .. } => is_readable(item),
            Shape::Forms(forms) => {
                forms.iter().any(|form| form.reader.is_some())
                    && forms.iter().all(|form| form.fields.iter().all(is_readable))
            }
            _ => true,
        }
    }
}
