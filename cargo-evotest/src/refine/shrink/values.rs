//! The pass over one value, which hands numbers and texts on and takes parts out of the rest.

use super::numbers::{simpler_floats, smaller_integers};
use super::texts::{cuts, plainer_characters, simpler_texts};
use crate::model::catalog::{Catalog, ListKind, Shape, TypeId, UNREACHABLE};
use crate::model::test_case::{INPUTS, Value};

/// What might take the place of `value`, the simplest first.
pub fn simpler(catalog: &Catalog, ty: TypeId, value: &Value) -> Vec<Value> {
    let is_stock = |text: &[u8]| INPUTS.iter().any(|it| it.as_bytes() == text);
    match (value, &catalog[ty].shape) {
        (Value::Text(text), _)
            if catalog.is_name(ty) || catalog.is_flag(text) || is_stock(text) =>
        {
            Vec::new()
        }
        (&Value::Int(n), &Shape::Int { min, max, .. }) => {
            let integers = smaller_integers(n, min, max);
            integers.into_iter().map(Value::Int).collect()
        }
        (&Value::Int(code), Shape::Char) => plainer_characters(code).map(Value::Int).collect(),
        (&Value::Float(x), &Shape::Float { single }) => {
            let floats = simpler_floats(x, single);
            floats.into_iter().map(Value::Float).collect()
        }
        (Value::Text(text), shape) => {
            let texts = simpler_texts(text, matches!(shape, Shape::Text));
            texts.into_iter().map(Value::Text).collect()
        }
        (Value::List(items), Shape::List { kind, .. }) if !matches!(kind, ListKind::Array(_)) => {
            shorter_lists(items)
        }
        _ => fewer_parts(catalog, ty, value),
    }
}

fn shorter_lists(items: &[Value]) -> Vec<Value> {
    cuts(items.len())
        .into_iter()
        .map(|cut| Value::List([&items[..cut.start], &items[cut.end..]].concat()))
        .collect()
}

/// The plainest literal of the type, and then each part of that same type, as a subtree is.
fn fewer_parts(catalog: &Catalog, ty: TypeId, value: &Value) -> Vec<Value> {
    let mut all = Vec::new();
    if let Some(least) = plainest(catalog, ty)
        && least != *value
        && (least.nodes() <= value.nodes() || value.slots() != 0)
    {
        all.push(least);
    }
    // As `from_secs(n)` for `new(n, 0)`.
    if let (Value::Form(form, fields), [first, ..]) = (value, catalog[ty].forms())
        && !catalog[ty].is_custom
        && first.can_build
        && (1..fields.len()).contains(&first.fields.len())
        && catalog[ty].forms()[*form as usize]
            .fields
            .starts_with(&first.fields)
    {
        all.push(Value::Form(0, fields[..first.fields.len()].to_vec()));
    }
    for (child_type, child) in value.parts(catalog, ty) {
        if child_type == ty {
            all.push(child.clone());
        }
    }
    all
}

/// The plainest literal of a type.
fn plainest(catalog: &Catalog, ty: TypeId) -> Option<Value> {
    if catalog[ty].literal_cost >= UNREACHABLE {
        return None;
    }
    Some(match catalog[ty].shape {
        Shape::Opaque => return None,
        Shape::Int { min, max, .. } => Value::Int(0.clamp(min, max)),
        Shape::Bool => Value::Int(0),
        Shape::Char => Value::Int(b'a'.into()),
        Shape::Float { .. } => Value::Float(0.0),
        Shape::Text | Shape::Bytes => Value::Text(Vec::new()),
        Shape::List {
            item,
            kind: ListKind::Array(length @ 1..),
        } => Value::List(vec![plainest(catalog, item)?; length]),
        Shape::List { .. } => Value::List(Vec::new()),
        Shape::Forms(ref forms) => {
            let (index, form) = forms
                .iter()
                .enumerate()
                .min_by_key(|(_, form)| catalog.form_cost(form, |field| field.literal_cost))?;
            let fields = form.fields.iter().map(|&field| plainest(catalog, field));
            Value::Form(index as u32, fields.collect::<Option<_>>()?)
        }
    })
}
