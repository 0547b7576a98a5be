//! The lints that are answered by writing a step in another way, rather than by an `allow`.

use crate::model::syntax::{Expr, Head, Literal, Prefix};
use crate::write::plan::{Action, Step};

const COMPARISON: &str = "is_in_order";

/// The steps that say the same as the lint wants it. It is the step itself if there are none.
pub fn rewritten(step: &Step, lint: &str) -> Vec<Step> {
    let first = &step.operands[0];
    match (lint, &step.action) {
        ("unused_must_use" | "unused_results", Action::Evaluate) => {
            vec![Step::new(Action::Discard, first.clone())]
        }
        ("clippy::useless_vec", Action::Let { ty: None, .. }) if first.head == Head::Vec => {
            vec![Step::of(step.action.clone(), first.operands.clone())]
        }
        // The opposite comparison is another method.
        ("clippy::nonminimal_bool" | "clippy::neg_cmp_op_on_partial_ord", Action::Assert(_))
            if first.head == Head::Prefix(Prefix::Not)
                && matches!(first.operands[0].head, Head::Infix(_)) =>
        {
            let negated = Expr::variable(COMPARISON).prefixed(Prefix::Not);
            vec![
                Step::bind(COMPARISON, first.operands[0].clone()),
                Step::new(step.action.clone(), negated),
            ]
        }
        ("clippy::unseparated_literal_suffix", _) => vec![step.map(&mut with_separated_suffix)],
        _ => vec![step.clone()],
    }
}

/// `1u8` as `1_u8`.
fn with_separated_suffix(mut expr: Expr) -> Expr {
    if let Head::Literal(Literal::Integer(_, suffix) | Literal::Float(_, suffix)) = &mut expr.head
        && suffix.starts_with(char::is_alphabetic)
    {
        suffix.insert(0, '_');
    }
    expr
}
