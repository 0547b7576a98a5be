//! The calls that make one of the crate's types.

use crate::model::catalog::{Catalog, Kind, OpId, Shape, TypeId};
use crate::model::test_case::{Statement, Value};

/// How many constructors of a type are tried, the plainest first.
const CONSTRUCTOR_LIMIT: usize = 6;

/// A call that makes an object, with the `unwrap` that it may need.
#[derive(Clone, Copy)]
pub struct Constructor {
    pub op: OpId,
    pub unwrap: Option<OpId>,
}

/// The plainest of those that take no object of the same type.
pub fn constructors(catalog: &Catalog, ty: TypeId) -> Vec<Constructor> {
    if !catalog[ty].is_custom {
        return Vec::new();
    }
    let mut all = Vec::new();
    for &op in &catalog[ty].producers {
        if catalog[op].kind == Kind::Unwrap {
            let unwrap = Some(op);
            let fallible = &catalog[catalog[op].params[0].ty].producers;
            all.extend(fallible.iter().map(|&op| Constructor { op, unwrap }));
        } else {
            all.push(Constructor { op, unwrap: None });
        }
    }
    all.retain(|constructor| {
        let op = &catalog[constructor.op];
        let mut params = op.params.iter();
        op.function.is_some() && params.all(|it| catalog[it.ty].source(ty).is_none())
    });
    all.sort_by_key(|constructor| catalog[constructor.op].setup_cost);
    all.truncate(CONSTRUCTOR_LIMIT);
    all
}

/// Whether a call makes a `ty` and does not show its contents, though another call could.
pub fn makes_blank(catalog: &Catalog, statement: &Statement, ty: TypeId) -> bool {
    // A number is the contents of most objects. Of a collection it is the size, and what comes with
    // that is raw storage.
    let has_number = statement.args.iter().any(Value::is_number);
    let has_contents = !has_number && !statement.args.iter().all(Value::is_empty);
    if catalog[statement.op].function.is_none() || has_contents {
        return false;
    }
    constructors(catalog, ty).iter().any(|constructor| {
        let [param] = &catalog[constructor.op].params[..] else {
            return false;
        };
        match catalog[param.ty].shape {
            Shape::List { .. } => true,
            Shape::Forms(_) => catalog[param.ty].ty.std_name() == "Vec",
            Shape::Text => !has_number,
            _ => false,
        }
    })
}
