//! Finds results that no test can inspect. Such results always look equal, which is no evidence that they are.

use evotest_runtime::protocol::Report;

use crate::model::catalog::{Catalog, Kind, Shape, TypeId};
use crate::model::test_case::{TestCase, Value};

/// The first type in a run's results whose value cannot be read, and that no observer or function accepts.
pub fn unreadable(catalog: &Catalog, case: &TestCase, report: &Report) -> Option<TypeId> {
    let ops = case.statements.iter().map(|it| &catalog[it.op]);
    let results = ops.zip(&report.results);
    let mut calls =
        results.filter(|(op, _)| op.function.is_some() && !catalog.is_readable(op.result, 0));
    calls.find_map(|(op, result)| within(catalog, op.result, &result.value.clone().into()))
}

fn within(catalog: &Catalog, ty: TypeId, value: &Value) -> Option<TypeId> {
    if *value != Value::Unknown {
        let mut children = value.children().iter().enumerate();
        return children.find_map(|(index, child)| {
            within(catalog, value.child_type(catalog, ty, index), child)
        });
    }
    let mut consumers = catalog[ty].consumers.iter().map(|(op, _)| &catalog[*op]);
    let is_shown = consumers.any(|op| {
        let only_borrows =
            op.kind == Kind::Place && catalog[op.result].ty.peeled() == catalog[ty].ty.peeled();
        op.is_usable() && (op.kind == Kind::Call || op.observer.is_some() && !only_borrows)
    });
    (!is_shown && matches!(catalog[ty].shape, Shape::Opaque | Shape::Forms(_))).then_some(ty)
}
