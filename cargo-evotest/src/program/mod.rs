//! The test case: statements over slots. The interpreter and the renderer read the same one.

pub mod draft;
pub mod generate;
pub mod literal;
pub mod mutate;
#[cfg(test)]
pub mod samples;
pub mod text;

use evotest_runtime::protocol::{Observed, SLOT_TAG};
use evotest_runtime::wire::{Wire, put_bytes};

use crate::catalog::{Catalog, OpId, Shape, TypeId};

/// A set of slots, a bit for each. Slot `n` holds the result of statement `n`.
pub type Slots = u64;

pub fn members(slots: Slots) -> impl DoubleEndedIterator<Item = usize> {
    (0..(Slots::BITS - slots.leading_zeros()) as usize).filter(move |slot| slots >> slot & 1 == 1)
}

#[derive(Clone, Debug)]
pub enum Value {
    /// Also a `bool` or a `char`. A `u128` past `i128::MAX` wraps.
    Int(i128),
    Float(f64),
    /// A string or a byte string.
    Text(Vec<u8>),
    List(Vec<Value>),
    Form(u32, Vec<Value>),
    Slot(usize),
    /// Only in a result: a part that cannot be read, or that must not be asserted.
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    pub op: OpId,
    pub args: Vec<Value>,
    /// The slots that must be dropped first, since this statement ends what they borrow.
    pub drops: Slots,
}

/// Made only by a [`draft::Draft`], which checks it. Numbers and texts may be changed in place.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Program {
    pub statements: Vec<Statement>,
    /// The slots that a later statement uses. Other results are dropped at once.
    pub kept: Slots,
}

impl Value {
    pub fn children(&self) -> &[Value] {
        if let Value::List(children) | Value::Form(_, children) = self {
            children
        } else {
            &[]
        }
    }

    pub fn children_mut(&mut self) -> &mut [Value] {
        if let Value::List(children) | Value::Form(_, children) = self {
            children
        } else {
            &mut []
        }
    }

    pub fn slots(&self) -> Slots {
        match self {
            Value::Slot(slot) => 1 << slot,
            _ => self
                .children()
                .iter()
                .fold(0, |slots, child| slots | child.slots()),
        }
    }

    #[inline]
    pub fn nodes(&self) -> usize {
        fn total(values: &[Value]) -> usize {
            values.iter().map(Value::nodes).sum()
        }
        if self.children().is_empty() {
            1
        } else {
            1 + total(self.children())
        }
    }

    /// Roughly how hard it is to read.
    pub fn weight(&self) -> usize {
        match self {
            Value::Int(n) => 1 + n.unsigned_abs().checked_ilog10().unwrap_or(0) as usize,
            Value::Float(x) => {
                if x.fract() == 0.0 && x.abs() < 1e6 {
                    2
                } else {
                    8
                }
            }
            Value::Text(bytes) => 1 + bytes.len(),
            _ => 2 + self.children().iter().map(Value::weight).sum::<usize>(),
        }
    }

    /// The type of child `index`, given this value's own.
    pub fn child_type(&self, catalog: &Catalog, ty: TypeId, index: usize) -> TypeId {
        match (self, &catalog[ty].shape) {
            (Value::Form(form, _), Shape::Forms(forms)) => forms[*form as usize].fields[index],
            (_, Shape::List { item, .. }) => *item,
            _ => unreachable!("a value has the shape of its type"),
        }
    }

    fn node_mut(
        &mut self,
        catalog: &Catalog,
        ty: TypeId,
        mut index: usize,
    ) -> (TypeId, &mut Value) {
        if index == 0 {
            return (ty, self);
        }
        index -= 1;
        let mut child = 0;
        while index >= self.children()[child].nodes() {
            index -= self.children()[child].nodes();
            child += 1;
        }
        let ty = self.child_type(catalog, ty, child);
        self.children_mut()[child].node_mut(catalog, ty, index)
    }

    fn visit<'a>(&'a self, catalog: &Catalog, ty: TypeId, nodes: &mut Vec<(TypeId, &'a Value)>) {
        nodes.push((ty, self));
        for (index, child) in self.children().iter().enumerate() {
            child.visit(catalog, self.child_type(catalog, ty, index), nodes);
        }
    }

    fn encode(&self, out: &mut Vec<u8>) {
        match self {
            Value::Slot(_) => SLOT_TAG.put(out),
            Value::Form(form, _) => (form + 1).put(out),
            _ => out.push(1),
        }
        match self {
            Value::Int(n) => n.put(out),
            Value::Float(x) => x.put(out),
            Value::Text(bytes) => put_bytes(bytes, out),
            Value::List(items) => items.len().put(out),
            Value::Slot(slot) => slot.put(out),
            Value::Form(..) | Value::Unknown => {}
        }
        self.children().iter().for_each(|child| child.encode(out));
    }
}

/// Equal values are written alike: NaN is equal to itself, and zero is not equal to minus zero.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Value::Int(a), Value::Int(b)) => a == b,
            (Value::Float(a), Value::Float(b)) => {
                a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan()
            }
            (Value::Text(a), Value::Text(b)) => a == b,
            (Value::List(a), Value::List(b)) => a == b,
            (Value::Form(a, a_fields), Value::Form(b, b_fields)) => a == b && a_fields == b_fields,
            (Value::Slot(a), Value::Slot(b)) => a == b,
            (a, b) => matches!((a, b), (Value::Unknown, Value::Unknown)),
        }
    }
}

impl From<Observed> for Value {
    fn from(observed: Observed) -> Self {
        let all = |parts: Vec<Observed>| parts.into_iter().map(Value::from).collect();
        match observed {
            Observed::Opaque => Value::Unknown,
            Observed::Int(n) => Value::Int(n),
            Observed::Float(x) => Value::Float(x),
            Observed::Text(bytes) => Value::Text(bytes),
            Observed::List(items) => Value::List(all(items)),
            Observed::Form(form, fields) => Value::Form(form, all(fields)),
        }
    }
}

impl Statement {
    pub fn slots(&self) -> Slots {
        self.args.iter().fold(0, |slots, arg| slots | arg.slots())
    }
}

impl Program {
    pub fn len(&self) -> usize {
        self.statements.len()
    }

    pub fn weight(&self) -> usize {
        self.statements
            .iter()
            .map(|statement| 12 + statement.args.iter().map(Value::weight).sum::<usize>())
            .sum()
    }

    pub fn calls_target(&self, catalog: &Catalog) -> bool {
        self.statements
            .iter()
            .any(|statement| catalog[statement.op].is_target)
    }

    /// The sets of statements that share values, in the order in which they start.
    pub fn groups(&self) -> Vec<Slots> {
        let mut groups: Vec<Slots> = Vec::new();
        for (index, statement) in self.statements.iter().enumerate() {
            let joined = groups.extract_if(.., |group| *group & statement.slots() != 0);
            let joined = joined.fold(1 << index, |all, group| all | group);
            groups.push(joined);
        }
        groups.sort_unstable_by_key(|group| group.trailing_zeros());
        groups
    }

    /// Its first `length` statements.
    pub fn prefix(&self, length: usize) -> Program {
        let statements = self.statements[..length.min(self.len())].to_vec();
        Program {
            kept: statements
                .iter()
                .fold(0, |slots, statement| slots | statement.slots()),
            statements,
        }
    }

    pub fn node_count(&self) -> usize {
        self.statements
            .iter()
            .flat_map(|statement| &statement.args)
            .map(Value::nodes)
            .sum()
    }

    /// Every value in it, with its type: arguments in order, each before its parts.
    pub fn nodes(&self, catalog: &Catalog) -> Vec<(TypeId, &Value)> {
        let mut nodes = Vec::new();
        for statement in &self.statements {
            statement
                .args
                .iter()
                .zip(&catalog[statement.op].params)
                .for_each(|(arg, param)| arg.visit(catalog, param.ty, &mut nodes));
        }
        nodes
    }

    /// The value at `index` of [`Self::nodes`].
    pub fn node_mut(&mut self, catalog: &Catalog, mut index: usize) -> (TypeId, &mut Value) {
        for statement in &mut self.statements {
            for (arg, param) in statement.args.iter_mut().zip(&catalog[statement.op].params) {
                match index.checked_sub(arg.nodes()) {
                    Some(rest) => index = rest,
                    None => return arg.node_mut(catalog, param.ty, index),
                }
            }
        }
        unreachable!("the index is that of a node")
    }

    pub fn with_node(&self, catalog: &Catalog, index: usize, value: Value) -> Program {
        let mut changed = self.clone();
        *changed.node_mut(catalog, index).1 = value;
        changed
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        self.len().put(out);
        for (slot, statement) in self.statements.iter().enumerate() {
            statement.drops.count_ones().put(out);
            members(statement.drops)
                .rev()
                .for_each(|slot| slot.put(out));
            statement.op.0.put(out);
            (self.kept >> slot & 1 == 1).put(out);
            statement.args.iter().for_each(|arg| arg.encode(out));
        }
    }
}
