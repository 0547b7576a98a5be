//! The lints that are answered by writing a step in another way, rather than by an `allow`.

use crate::output::plan::{Action, Step};
use crate::syntax::{Expr, Head, Literal};

/// The step as the lint wants it. It is the same step if there is no such way.
pub fn appeased(step: &Step, lint: &str) -> Step {
    match (lint, &step.action) {
        ("unused_must_use" | "unused_results", Action::Evaluate) => {
            Step::of(Action::Discard, step.operands.clone())
        }
        ("clippy::useless_vec", Action::Let { ty: None, .. })
            if step.operands[0].head == Head::Vec =>
        {
            Step::of(step.action.clone(), step.operands[0].operands.clone())
        }
        ("clippy::unseparated_literal_suffix", _) => step.map(&mut with_separated_suffix),
        _ => step.clone(),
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
