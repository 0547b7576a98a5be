//! Tells a fault that a maintainer would fix from an overflow that only an extreme number causes.

use serde::Serialize;

use crate::api::Function;
use crate::catalog::{Catalog, Shape};
use crate::program::{Program, Value};

/// A number of this size is passed only to see what happens.
const EXTREME: u128 = 1 << 24;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Rank {
    Bug,
    /// It gets no reproducer among the tests.
    Edge,
}

impl Rank {
    /// Of a panic with `message`, in the call of `called` that ends `program`.
    pub fn of_panic(
        catalog: &Catalog,
        program: &Program,
        called: &Function,
        message: &str,
    ) -> Self {
        let is_overflow = message.starts_with("attempt to ") && message.ends_with(" with overflow");
        let can_refuse = ["Option", "Result"].contains(&called.output.std_name());
        let nodes = program.nodes(catalog);
        let reads_text = nodes
            .iter()
            .any(|(_, value)| matches!(value, Value::Text(_)));
        if is_overflow && sets_extreme_field(catalog, program) {
            return Self::Edge;
        }
        if !is_overflow || can_refuse || reads_text {
            return Self::Bug;
        }
        let mut has_extreme = false;
        let mut widths = Vec::new();
        for (ty, value) in nodes {
            if let (Value::Int(n), Shape::Int { max, .. }) = (value, &catalog[ty].shape) {
                has_extreme |= n.unsigned_abs() >= EXTREME;
                widths.push(*max);
            }
        }
        // Ordinary numbers outgrow 64 bits only through an extreme factor.
        let is_wide = !widths.is_empty() && widths.iter().all(|&max| max >= i64::MAX.into());
        let outgrows = is_wide && message.contains("multiply");
        // An operator of a number's wrapper overflows as the number's own does.
        let of_trait = called.of_trait.as_ref().map_or("", |it| it.name());
        let is_operator = of_trait.starts_with("std::ops::") && !of_trait.contains("Index");
        if has_extreme || outgrows || is_operator {
            Self::Edge
        } else {
            Self::Bug
        }
    }
}

/// Whether it puts an extreme number into a field by hand.
fn sets_extreme_field(catalog: &Catalog, program: &Program) -> bool {
    program.statements.iter().any(|statement| {
        let op = &catalog[statement.op];
        let is_extreme =
            matches!(statement.args.last(), Some(Value::Int(n)) if n.unsigned_abs() >= EXTREME);
        op.function.is_none() && op.call.is_infix("=") && is_extreme
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::Api;
    use crate::program::samples::program_of;

    #[test]
    fn an_overflow_is_an_edge_only_for_an_extreme_number_that_cannot_be_refused() {
        let api = Api::of_source(
            "pub fn plain(n: u32) -> u32 { n } pub fn checked(n: u32) -> Option<u32> { Some(n) }",
        );
        let catalog = Catalog::of_api(&api);
        for (name, n, message, expected) in [
            (
                "plain",
                u32::MAX,
                "attempt to add with overflow",
                Rank::Edge,
            ),
            ("plain", 0, "attempt to subtract with overflow", Rank::Bug),
            ("plain", u32::MAX, "index out of bounds", Rank::Bug),
            (
                "checked",
                u32::MAX,
                "attempt to add with overflow",
                Rank::Bug,
            ),
        ] {
            let program = program_of(&catalog, &[(name, &[Value::Int(n.into())])]);
            let called = &api[catalog[catalog.op_named(name)].function.unwrap()];
            assert_eq!(
                Rank::of_panic(&catalog, &program, called, message),
                expected,
                "{name}({n})"
            );
        }
    }
}
