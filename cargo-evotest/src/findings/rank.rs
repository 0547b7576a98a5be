//! Tells a fault that a maintainer would fix from one that takes misuse or an extreme number, by where its values came
//! from.

use super::intent::Circumstances;
use crate::model::catalog::{Catalog, Shape};
use crate::model::finding::Rank;
use crate::model::test_case::{Provenance, TestCase, Value, is_extreme};
use crate::project::api::{Function, Ty, TyHead};
use crate::util::regex::regex;

/// In each of std's panics for a radix that is out of range.
const BAD_RADIX: &str = "radix must";

/// The last call of a test case, in which it panics.
struct Call<'a> {
    catalog: &'a Catalog,
    case: &'a TestCase,
    function: &'a Function,
    panic: &'a Circumstances<'a>,
}

impl Rank {
    /// Of a fault that no number excuses.
    pub fn of_provenance(provenance: Provenance) -> Self {
        Self::edge_if(provenance >= Provenance::HandMade)
    }

    /// Of a panic in the last statement of `case`, which calls the function.
    pub fn of_panic(
        catalog: &Catalog,
        case: &TestCase,
        called: Option<&Function>,
        panic: &Circumstances<'_>,
    ) -> Self {
        let provenance = case.provenance(catalog);
        let Some(function) = called else {
            return Self::edge_if(provenance != Provenance::Ordinary);
        };
        let call = Call {
            catalog,
            case,
            function,
            panic,
        };
        Self::edge_if(match provenance {
            Provenance::HandMade | Provenance::Stub => true,
            _ if panic.message.starts_with("not ") && panic.message.contains("implemented") => true,
            _ if call.gives_up() || call.polls_again() || panic.message.contains(BAD_RADIX) => true,
            Provenance::Extreme => !call.can_refuse() || call.has_extreme_setup(),
            Provenance::Ordinary => {
                !call.can_refuse() && (call.is_misused() || call.overflows_as_numbers_do())
            }
        })
    }

    fn edge_if(is_edge: bool) -> Self {
        if is_edge { Self::Edge } else { Self::Bug }
    }
}

impl Call<'_> {
    /// Whether it has a better way than a panic to turn down what it is given.
    fn can_refuse(&self) -> bool {
        self.function.is_main() || ["Option", "Result"].contains(&self.function.output.std_name())
    }

    /// Whether `main` itself unwraps, which is how a small program turns down its input.
    fn gives_up(&self) -> bool {
        let is_unwrap = self.panic.message.contains("::unwrap()` on");
        self.function.is_main() && self.panic.is_in_called && is_unwrap
    }

    /// A future may panic if it is polled once it is done.
    fn polls_again(&self) -> bool {
        let of_trait = self.function.of_trait.as_ref().map(Ty::std_name);
        let mut ops = self.case.statements.iter().rev().map(|it| it.op);
        let last = ops.next();
        of_trait == Some("Future") && ops.any(|op| Some(op) == last)
    }

    /// Whether an earlier call was given an extreme number, which this one cannot refuse.
    fn has_extreme_setup(&self) -> bool {
        let setup = self.case.prefix(self.case.len() - 1);
        setup
            .nodes(self.catalog)
            .into_iter()
            .any(|(ty, value)| is_extreme(self.catalog, ty, value))
    }

    /// Whether the caller's own index is out of bounds or its buffer too short, or the function itself `expect`s
    /// better.
    fn is_misused(&self) -> bool {
        let message = self.panic.message;
        let arguments = self.case.statements.last().map_or(&[][..], |it| &it.args);
        let index = regex!(r"index (?:is |\(is )?(\d+)")
            .captures(message)
            .and_then(|it| it[1].parse().ok());
        let is_buffer = |ty: &Ty| ty.head == TyHead::RefMut && ty.args[0].head == TyHead::Slice;
        let has_buffer = self.function.inputs.iter().any(|it| is_buffer(&it.ty));
        let has_index = |n: i128| {
            arguments
                .iter()
                .any(|it| *it == Value::Int(n) || it.children().contains(&Value::Int(n)))
        };
        let is_demand = (self.panic.is_in_called || self.has_only_numbers_as_given())
            && self.panic.source.contains(".expect(")
            && !arguments.is_empty();
        index.is_some_and(|n| has_buffer || has_index(n)) || is_demand
    }

    /// Whether the test case passes numbers and no text, and changes no object.
    fn has_only_numbers_as_given(&self) -> bool {
        let nodes = self.case.nodes(self.catalog);
        let changes = |index: usize| self.case.changed_by(self.catalog, index) != 0;
        nodes.iter().any(|(_, it)| matches!(it, Value::Int(_)))
            && !nodes
                .iter()
                .any(|(_, it)| matches!(it, Value::Text(_) | Value::List(_)))
            && !(0..self.case.len()).any(changes)
    }

    fn overflows_as_numbers_do(&self) -> bool {
        let message = self.panic.message;
        let of_trait = self.function.of_trait.as_ref().map_or("", |it| it.name());
        let is_operator = of_trait.starts_with("std::ops::") && !of_trait.contains("Index");
        let owner = self.function.owner.as_ref();
        let extends_integer = owner.is_some_and(|it| it.peeled().is_integer());
        let nodes = self.case.nodes(self.catalog);
        let widths = nodes
            .iter()
            .filter_map(|(ty, _)| match self.catalog[*ty].shape {
                Shape::Int { max, .. } => Some(max),
                _ => None,
            });
        // Ordinary numbers outgrow 64 bits only as an exponent or a shift.
        let is_wide = widths.min().is_some_and(|max| max >= i64::MAX.into());
        let outgrows = is_wide && message.contains("multiply") || message.contains("shift");
        let reads_text = nodes
            .iter()
            .any(|(_, value)| matches!(value, Value::Text(_)));
        message.starts_with("attempt to ")
            && (is_operator || (outgrows || extends_integer) && !reads_text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::test_case::samples::case_of;
    use crate::project::api::Api;

    #[test]
    fn a_panic_is_ranked_by_what_the_caller_passed() {
        let api = Api::of_source(
            "pub fn plain(n: u32) -> u32 { n } pub fn checked(n: u32) -> Option<u32> { Some(n) }",
        );
        let catalog = Catalog::of_api(&api);
        let (sum, index) = (
            "attempt to add with overflow",
            "the len is 2 but the index is 5",
        );
        for (name, n, message, expected) in [
            ("plain", u32::MAX, sum, Rank::Edge),
            ("checked", u32::MAX, sum, Rank::Bug),
            ("plain", 0, "attempt to subtract with overflow", Rank::Bug),
            ("plain", 5, index, Rank::Edge),
            ("plain", 1, index, Rank::Bug),
            ("checked", 5, index, Rank::Bug),
            ("checked", 42, "radix must lie in the range", Rank::Edge),
        ] {
            let case = case_of(&catalog, &[(name, &[Value::Int(n.into())])]);
            let called = &api[catalog[catalog.op_named(name)].function.unwrap()];
            let panic = Circumstances {
                message,
                ..Circumstances::default()
            };
            let rank = Rank::of_panic(&catalog, &case, Some(called), &panic);
            assert_eq!(rank, expected, "{name}({n})");
        }
    }
}
