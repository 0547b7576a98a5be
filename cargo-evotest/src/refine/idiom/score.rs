//! How badly a test case reads, on the scale of [`Op::setup_cost`].

use super::constructors::makes_blank;
use crate::model::catalog::{Catalog, Form, Kind, ListKind, Op, Pass, Shape, TypeId};
use crate::model::syntax::Head;
use crate::model::test_case::{Statement, TestCase, Value, members};

/// What any call costs, beside its own setup cost.
const CALL: u32 = 2;
/// A `let` or an `unwrap`.
const PLUMBING: u32 = 1;
/// Reading or assigning a field costs more than a constructor or a builder's step.
const FIELD_ACCESS: u32 = 8;
/// A struct literal costs this, and [`FIELD`] for each field, so that a constructor beats it.
const STRUCT_LITERAL: u32 = 4;
const FIELD: u32 = 2;
/// More than it takes to build a second object, since `a == a` would pass with `other` ignored.
const SAME_OBJECT_TWICE: u32 = 30;
/// More than it takes to build a real object, since a stub has to be defined and then read.
const STUB: u32 = 30;
/// More than a constructor costs that takes the contents, since most calls do nothing to an empty
/// object.
const BLANK_OBJECT: u32 = 7;
/// More than a constant to fill it with.
const CRAMPED_BUFFER: u32 = 7;
/// Enough to choose between two test cases that are otherwise alike.
const BLEMISH: u32 = 1;

/// The items of a buffer that the callee fills: some room, but few to spell out in an assertion.
pub const BUFFER_LENGTH: usize = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Score {
    setup_cost: u32,
    /// Of two ways that read as well, every test takes the one that is declared first.
    order: u32,
}

pub fn score(catalog: &Catalog, case: &TestCase) -> Score {
    let mut setup_cost = 0;
    let mut order = 0;
    for (slot, statement) in case.statements.iter().enumerate() {
        let op = &catalog[statement.op];
        order += statement.op.0;
        setup_cost += of_op(catalog, op);
        if repeated_object(catalog, case, statement).is_some() {
            setup_cost += SAME_OBJECT_TWICE;
        }
        if is_blank_object(catalog, case, slot) {
            setup_cost += BLANK_OBJECT;
        }
        if case.keeps(slot) && gives_back_receiver(catalog, op) {
            setup_cost += BLEMISH;
        }
    }
    for (ty, value) in case.nodes(catalog) {
        setup_cost += of_literal(catalog, ty, value);
    }
    setup_cost += CRAMPED_BUFFER * cramped_buffers(catalog, case).len() as u32;
    Score { setup_cost, order }
}

/// Whether a slot holds an empty object that is an argument by itself, and no part of a literal.
fn is_blank_object(catalog: &Catalog, case: &TestCase, slot: usize) -> bool {
    let mut maker = &case.statements[slot];
    let ty = catalog[maker.op].result;
    if catalog[maker.op].kind == Kind::Unwrap
        && let Value::Slot(fallible) = maker.args[0]
    {
        maker = &case.statements[fallible];
    }
    let mut statements = case.statements.iter();
    statements.any(|it| it.args.contains(&Value::Slot(slot))) && makes_blank(catalog, maker, ty)
}

fn of_op(catalog: &Catalog, op: &Op) -> u32 {
    let has_stub = catalog.takes_stub(op);
    let own = match op.kind {
        Kind::Let if catalog[op.result].is_failing_writer() => STUB,
        Kind::Let | Kind::Unwrap => PLUMBING,
        _ if op.function.is_none() => FIELD_ACCESS,
        _ => CALL + op.setup_cost,
    };
    if has_stub { own + STUB } else { own }
}

/// The cost of a literal, without that of its parts.
pub fn of_literal(catalog: &Catalog, ty: TypeId, value: &Value) -> u32 {
    match value.form(catalog, ty) {
        Some(form) if catalog[ty].is_custom && is_long_literal(form) => {
            STRUCT_LITERAL + FIELD * value.children().len() as u32
        }
        _ => 0,
    }
}

/// Whether it spells out a struct. A variant and a newtype read as constructors do.
fn is_long_literal(form: &Form) -> bool {
    let has_names = matches!(form.literal.head, Head::Struct { .. });
    form.name.is_empty() && (has_names || form.fields.len() > 1)
}

/// Whether it is a step of a builder that works in place.
pub fn gives_back_receiver(catalog: &Catalog, op: &Op) -> bool {
    op.kind == Kind::Call
        && catalog[op.result].is_reference()
        && op.params.first().is_some_and(|it| it.ty == op.result)
}

/// The position of an argument that is an object which the call has been given already.
pub fn repeated_object(catalog: &Catalog, case: &TestCase, statement: &Statement) -> Option<usize> {
    let args = &statement.args;
    (1..args.len()).find(|&position| match args[position] {
        Value::Slot(slot) => {
            let ty = case.type_of(catalog, slot);
            catalog[ty].is_custom && args[..position].contains(&args[position])
        }
        _ => false,
    })
}

/// The literal lists of objects that are lent as `&mut [T]` and have no room, each
/// with the type of its items.
pub fn cramped_buffers(catalog: &Catalog, case: &TestCase) -> Vec<(usize, TypeId)> {
    let nodes = case.nodes(catalog);
    let cramped = |slot: usize| {
        let statement = &case.statements[slot];
        let op = &catalog[statement.op];
        let Shape::List {
            item,
            kind: ListKind::Vec,
        } = catalog[op.result].shape
        else {
            return None;
        };
        let is_lent = |&(ty, value): &(TypeId, &Value)| {
            let source = catalog[ty].source(op.result);
            *value == Value::Slot(slot)
                && source.is_some_and(|it| it.pass == Pass::Mutable)
                && !catalog[ty].ty.args[0].is_sized()
        };
        let is_cramped = op.kind == Kind::Let
            && catalog[item].is_custom
            && catalog[item].is_copy
            && statement.args[0].children().len() < BUFFER_LENGTH
            && nodes.iter().any(is_lent);
        is_cramped.then_some((slot, item))
    };
    members(case.kept).filter_map(cramped).collect()
}
