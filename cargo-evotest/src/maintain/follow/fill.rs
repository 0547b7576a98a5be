//! Chooses the values that a stored test may pass for a newly added parameter or field.

use std::collections::BTreeMap;

use crate::model::catalog::{Catalog, ListKind, Shape, TypeId};
use crate::model::syntax::{Expr, Prefix};
use crate::model::test_case::Value;
use crate::project::api::Ty;
use crate::write::plan::{Style, ValueContext, Writer};

/// A new parameter or field, identified by the path of its item and its position.
pub type Slot = (String, usize);

/// The index of the candidate value chosen for each new parameter or field. The default is the first candidate.
pub type Fillings = BTreeMap<Slot, usize>;

/// The most candidate values for one new parameter or field. Each costs a replay of the stored cases.
pub const FILLING_LIMIT: usize = 4;
/// The nesting depth at which building a value stops, since a type may be recursive.
const DEPTH_LIMIT: usize = 4;

/// Values of type `ty` for a new input. Those likeliest to keep the old behaviour come first: `false`, 0, `None`.
pub fn candidates(catalog: &Catalog, ty: &Ty) -> Vec<Expr> {
    let writer = Writer::new(catalog, Style::Plain);
    let mut found = Vec::from_iter(constructed(catalog, ty));
    if let Some(id) = find(catalog, ty) {
        let values = literals(catalog, id, 0).into_iter();
        found.extend(values.map(|it| writer.value(id, &it, ValueContext::Coercing)));
    }
    found.truncate(FILLING_LIMIT);
    found
}

fn find(catalog: &Catalog, ty: &Ty) -> Option<TypeId> {
    let position = catalog.types.iter().position(|it| it.ty == *ty)?;
    Some(TypeId(position as u32))
}

/// A call without arguments that builds one of the crate's structs, such as `Config::default()`.
fn constructed(catalog: &Catalog, ty: &Ty) -> Option<Expr> {
    let entry = &catalog[find(catalog, ty.peeled())?];
    if !entry.is_custom || entry.forms().len() > 1 {
        return None;
    }
    let makers = entry.producers.iter().map(|&op| &catalog[op]);
    let plain = makers.filter(|op| op.params.is_empty());
    let call = plain.min_by_key(|op| op.setup_cost)?.call.clone();
    Some(match ty.pointee() {
        None => call,
        Some(target) if *ty == target.clone().shared() => call.borrowed(),
        Some(_) => call.prefixed(Prefix::BorrowMut),
    })
}

fn literals(catalog: &Catalog, ty: TypeId, depth: usize) -> Vec<Value> {
    let first = |part: TypeId| literals(catalog, part, depth + 1).into_iter().next();
    match &catalog[ty].shape {
        _ if depth > DEPTH_LIMIT => Vec::new(),
        Shape::Opaque => Vec::new(),
        Shape::Int { .. } | Shape::Bool => vec![Value::Int(0), Value::Int(1)],
        Shape::Char => vec![Value::Int(b'a'.into())],
        Shape::Float { .. } => vec![Value::Float(0.0), Value::Float(1.0)],
        Shape::Text | Shape::Bytes => vec![Value::Text(Vec::new())],
        &Shape::List { item, kind } => match kind {
            ListKind::Array(length) => {
                Vec::from_iter(first(item).map(|it| Value::List(vec![it; length])))
            }
            ListKind::Vec | ListKind::Slice => vec![Value::List(Vec::new())],
        },
        Shape::Forms(forms) => {
            let mut buildable = Vec::from_iter((0..).zip(forms).filter(|(_, it)| it.can_build));
            buildable.sort_by_key(|(_, form)| form.fields.len());
            let values = buildable.into_iter().filter_map(|(index, form)| {
                let fields = form.fields.iter().map(|&field| first(field));
                Some(Value::Form(index, fields.collect::<Option<_>>()?))
            });
            values.take(FILLING_LIMIT).collect()
        }
    }
}
