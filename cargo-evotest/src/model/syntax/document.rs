//! Recognizes the expressions that build a list or an object of serde_json's values.

use super::expr::{Expr, Head};
use super::path::{Item, Path};

/// The argument of `expr`, if it is the call `serde_json::Value::function(argument)`.
pub(super) fn argument_of<'a>(expr: &'a Expr, function: &str) -> Option<&'a Expr> {
    match (&expr.head, &expr.operands[..]) {
        (Head::Call(path), [only]) if *path == member(function) => Some(only),
        _ => None,
    }
}

/// The items of `expr`, if it is the call `serde_json::Value::function(vec![items])`.
pub(super) fn items_of<'a>(expr: &'a Expr, function: &str) -> Option<&'a [Expr]> {
    let list = argument_of(expr, function).filter(|it| it.head == Head::Vec)?;
    let array = &list.operands[0];
    (array.head == Head::Array).then_some(&array.operands)
}

pub(super) fn entries_of(expr: &Expr) -> Option<&[Expr]> {
    let is_pair = |it: &Expr| it.head == Head::Tuple && it.operands.len() == 2;
    items_of(expr, "from_iter").filter(|entries| entries.iter().all(is_pair))
}

pub fn is_document(expr: &Expr) -> bool {
    items_of(expr, "from").or(entries_of(expr)).is_some()
}

pub(super) fn member(name: &str) -> Path {
    Path::from(Item::imported("serde_json::Value")).member(name)
}
