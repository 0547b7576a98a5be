//! The catalog: every type and operation that a program can use, all concrete.

pub mod code;
pub mod lower;
#[cfg(test)]
mod testing;

use std::collections::BTreeMap;
use std::ops::Index;

use crate::api::{FunctionId, Home};
use code::Code;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TypeId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OpId(pub u32);

/// The cost of what cannot be made.
pub const UNREACHABLE: u32 = u32::MAX / 1024;

#[derive(Default)]
pub struct Catalog {
    pub types: Vec<Type>,
    pub ops: Vec<Op>,
    /// Items that are written beside the tests that need them, by name.
    pub helpers: BTreeMap<String, Helper>,
}

pub struct Helper {
    pub code: Code,
    pub home: Home,
    pub withdrawn: bool,
}

#[derive(Default)]
pub struct Type {
    /// `None` if not even the harness can name it. Such a value can be made, but not used.
    pub code: Option<Code>,
    /// For messages.
    pub label: String,
    /// A name for a variable of this type.
    pub noun: String,
    pub home: Home,
    pub shape: Shape,
    /// The slots that can be passed for it.
    pub sources: Vec<Source>,
    pub is_copy: bool,
    /// It may hold a borrow.
    pub borrows: bool,
    /// Its literal borrows a temporary, and so does not outlive the statement.
    pub is_temporary: bool,
    /// `assert_eq!` takes it.
    pub is_comparable: bool,
    /// `==` takes a string literal on its right.
    pub equals_text: bool,
    /// Defined outside std: calls are at least as good a way to get one as a literal.
    pub is_custom: bool,
    /// It is, or holds, a struct that we write to stand in for a trait.
    pub is_stand_in: bool,

    // The rest is worked out by `Catalog::settle`.
    /// The size of its smallest literal that uses no slot.
    pub literal_cost: u32,
    /// The size of the least code that passes one.
    pub cost: u32,
    /// The size of the least code that leaves one in a slot.
    pub slot_cost: u32,
    pub producers: Vec<OpId>,
    /// The operations that take a slot of this type, and as which argument.
    pub consumers: Vec<(OpId, usize)>,
}

/// How a literal of a type is made up.
#[derive(Default)]
pub enum Shape {
    #[default]
    Opaque,
    /// `restricted` if the user gave the range.
    Int {
        name: &'static str,
        min: i128,
        max: i128,
        restricted: bool,
    },
    Bool,
    Char,
    Float {
        single: bool,
    },
    Text,
    Bytes,
    List {
        item: TypeId,
        kind: ListKind,
    },
    Forms(Vec<Form>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum ListKind {
    Vec,
    Slice,
    Array(usize),
}

/// One way to write a value from its fields, such as a variant.
#[derive(Clone, Default)]
pub struct Form {
    /// Names a test by its outcome.
    pub name: String,
    pub code: Code,
    pub fields: Vec<TypeId>,
    pub can_build: bool,
    /// Its fields must be literals all the way down.
    pub is_sealed: bool,
    /// It only puts a `&` before its one field.
    pub is_borrow: bool,
    pub reader: Option<Reader>,
    /// Matches it, given patterns for its fields.
    pub pattern: Option<Code>,
}

/// How the harness takes a value `v` apart: a pattern, and then a place for each field.
#[derive(Clone)]
pub struct Reader {
    pub pattern: Code,
    pub fields: Vec<String>,
}

#[derive(Clone)]
pub struct Source {
    pub ty: TypeId,
    pub pass: Pass,
    /// The slot is itself a `&mut`, which is borrowed again.
    pub through: bool,
    /// `$0` is the variable.
    pub code: Code,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pass {
    /// A move, or a copy.
    Value,
    Shared,
    Mutable,
}

/// What one statement does.
pub struct Op {
    /// For a test's name.
    pub name: String,
    pub kind: Kind,
    pub code: Code,
    pub params: Vec<Param>,
    pub result: TypeId,
    pub home: Home,
    /// The index of the function that it calls, in the API model.
    pub function: Option<FunctionId>,
    /// It calls a function that was selected for testing.
    pub is_target: bool,
    pub view: Option<View>,
    /// The callee may keep its arguments for ever.
    pub wants_static: bool,
    /// The compiler's reason, if the harness would not build with it.
    pub withdrawn: Option<String>,
    /// The size of the least code that calls it.
    pub cost: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Call,
    /// Puts a literal in a slot.
    Let,
    /// Ends the program if the value is of the other variant.
    Unwrap,
    /// Borrows a place. The code has no `&`, since an assertion needs none.
    Place,
    /// Calls only std.
    Plumbing,
}

/// How an operation shows a value to an assertion, the best way first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum View {
    Whole,
    Items,
    Display,
    Part,
    Debug,
    /// A trait's method, or one that uses the object up, as a builder's `build` does.
    Other,
}

#[derive(Clone)]
pub struct Param {
    pub name: String,
    pub ty: TypeId,
    /// The argument fixes a type parameter, so a literal must say its type.
    pub is_exact: bool,
    pub needs_slot: bool,
    /// The result may keep the borrow that is made for this argument.
    pub lends_to_result: bool,
    pub lends_to_others: bool,
    /// The callee may store the other arguments' borrows in this one.
    pub absorbs: bool,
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

impl Type {
    pub fn forms(&self) -> &[Form] {
        if let Shape::Forms(forms) = &self.shape {
            forms
        } else {
            &[]
        }
    }

    pub fn source(&self, slot: TypeId) -> Option<&Source> {
        self.sources.iter().find(|source| source.ty == slot)
    }

    pub fn is_unit(&self) -> bool {
        self.label == "()"
    }
}

impl Op {
    pub fn is_usable(&self) -> bool {
        self.cost < UNREACHABLE
    }
}

impl Catalog {
    pub fn op_ids(&self) -> impl Iterator<Item = OpId> + use<> {
        (0..self.ops.len() as u32).map(OpId)
    }

    pub fn targets(&self) -> Vec<OpId> {
        self.op_ids()
            .filter(|&op| self[op].is_target && self[op].is_usable())
            .collect()
    }

    /// Whether the harness can read the whole of any value of a type.
    pub fn is_readable(&self, ty: TypeId, depth: usize) -> bool {
        let is_readable = |part: &TypeId| depth < 4 && self.is_readable(*part, depth + 1);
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

    /// The size of a form's smallest value, when its fields cost `of`.
    pub fn form_cost(&self, form: &Form, of: fn(&Type) -> u32) -> u32 {
        let of = if form.is_sealed {
            |ty: &Type| ty.literal_cost
        } else {
            of
        };
        if form.can_build {
            total(form.fields.iter().map(|&field| of(&self[field])))
        } else {
            UNREACHABLE
        }
    }

    pub fn shape_cost(&self, ty: &Type, of: fn(&Type) -> u32) -> u32 {
        match &ty.shape {
            _ if ty.code.is_none() => UNREACHABLE,
            Shape::Opaque => UNREACHABLE,
            Shape::List {
                item,
                kind: ListKind::Array(1..),
            } => total([of(&self[*item])].into_iter()),
            Shape::Forms(forms) => forms
                .iter()
                .map(|form| self.form_cost(form, of))
                .min()
                .unwrap_or(UNREACHABLE),
            _ => 1,
        }
    }

    /// The size of the least code that passes a slot for `ty`.
    pub fn source_cost(&self, ty: &Type) -> u32 {
        ty.sources
            .iter()
            .filter(|_| ty.code.is_some())
            .map(|source| self[source.ty].slot_cost)
            .min()
            .unwrap_or(UNREACHABLE)
    }

    fn op_cost(&self, op: &Op) -> u32 {
        let param = |param: &Param| match &self[param.ty] {
            ty if op.kind == Kind::Let => self.shape_cost(ty, |field| field.cost),
            ty if param.needs_slot => self.source_cost(ty),
            ty => ty.cost,
        };
        if op.withdrawn.is_some() {
            UNREACHABLE
        } else {
            total(op.params.iter().map(param).chain([2]))
        }
    }

    /// Works out what can be made, and from what.
    pub fn settle(&mut self) {
        for ty in &mut self.types {
            (ty.literal_cost, ty.cost, ty.slot_cost) = (UNREACHABLE, UNREACHABLE, UNREACHABLE);
            (ty.producers, ty.consumers) = (Vec::new(), Vec::new());
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for index in 0..self.types.len() {
                let ty = &self.types[index];
                let literal_cost = self.shape_cost(ty, |field| field.literal_cost);
                let cost = self
                    .shape_cost(ty, |field| field.cost)
                    .min(self.source_cost(ty));
                changed |= (literal_cost, cost) != (ty.literal_cost, ty.cost);
                (self.types[index].literal_cost, self.types[index].cost) = (literal_cost, cost);
            }
            for index in 0..self.ops.len() {
                self.ops[index].cost = self.op_cost(&self.ops[index]);
                let (op, types) = (&self.ops[index], &mut self.types);
                let result = &mut types[op.result.0 as usize];
                if op.cost < result.slot_cost && result.code.is_some() {
                    (result.slot_cost, changed) = (op.cost, true);
                }
            }
        }
        for (id, op) in (0..)
            .map(OpId)
            .zip(&self.ops)
            .filter(|(_, op)| op.is_usable())
        {
            self.types[op.result.0 as usize].producers.push(id);
            for (position, param) in op
                .params
                .iter()
                .enumerate()
                .filter(|_| op.kind != Kind::Let)
            {
                for source in self.types[param.ty.0 as usize].sources.clone() {
                    let slot = &mut self.types[source.ty.0 as usize];
                    slot.consumers
                        .extend(slot.code.is_some().then_some((id, position)));
                }
            }
        }
    }
}

fn total(costs: impl Iterator<Item = u32>) -> u32 {
    costs.fold(1, |sum, cost| (sum + cost).min(UNREACHABLE))
}
