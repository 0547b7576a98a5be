//! Finds where the runs of one program on two revisions part, as far as a test could see it.

use std::collections::BTreeSet;
use std::mem::discriminant;

use evotest_runtime::protocol::{Ending, Report};

use super::check::{Check, has_pattern, is_variant, peeled};
use crate::catalog::{Catalog, OpId, TypeId, View};
use crate::program::{Program, Value, members};
use crate::search::has_large_number;

/// Floats that are closer than this, for their size, pass the same assertion.
const TOLERANCE: f64 = 1e-5;

/// What one statement did. The place and the words of a panic are no part of it.
#[derive(Clone, Debug, PartialEq)]
pub enum Observation {
    Gives(Value),
    Panics,
    Hangs,
    Crashes,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Divergence {
    pub statement: usize,
    pub before: Observation,
    pub after: Observation,
    /// Only the words of an error or of a `Debug` text differ.
    pub is_message: bool,
}

impl Observation {
    /// `None` if the run did not come so far, or says nothing that a test could rely on.
    pub fn of(program: &Program, report: &Report, statement: usize) -> Option<Self> {
        let failure = match report.ending {
            Ending::Returned | Ending::Stuck => None,
            Ending::Panicked(_) => Some(Self::Panics),
            // On a large number, one revision may merely be slower.
            Ending::OutOfFuel | Ending::TimedOut => {
                (!has_large_number(program)).then_some(Self::Hangs)
            }
            Ending::StackOverflow | Ending::Crashed(_) => {
                (!has_large_number(program)).then_some(Self::Crashes)
            }
            _ => return None,
        };
        // What is left is dropped after the last statement.
        if failure.is_some() && statement == (report.statement as usize).min(program.len() - 1) {
            return failure;
        }
        Some(Self::Gives(
            report.results.get(statement)?.value.clone().into(),
        ))
    }
}

impl Divergence {
    /// The first in behaviour, or else the first in a message. The results of `unsteady` operations do not count.
    pub fn of(
        catalog: &Catalog,
        program: &Program,
        [old, new]: [&Report; 2],
        unsteady: &BTreeSet<OpId>,
    ) -> Option<Self> {
        if old.ending == new.ending && old.statement == new.statement && old.results == new.results
        {
            return None;
        }
        let at = |statement: usize| {
            let before = Observation::of(program, old, statement)?;
            Self::between(
                catalog,
                program,
                statement,
                before,
                Observation::of(program, new, statement)?,
            )
        };
        let steady =
            (0..program.len()).filter(|&it| !unsteady.contains(&program.statements[it].op));
        steady.filter_map(at).min_by_key(|it| it.is_message)
    }

    pub fn between(
        catalog: &Catalog,
        program: &Program,
        statement: usize,
        before: Observation,
        after: Observation,
    ) -> Option<Self> {
        let ty = catalog[program.statements[statement].op].result;
        let (differs, is_message) = match (&before, &after) {
            (Observation::Gives(old), Observation::Gives(new)) => {
                let is_error = is_variant(catalog, ty, old, "err")
                    || shows_message(catalog, program, statement);
                (
                    can_tell(catalog, ty, old, new),
                    is_error && !differs(old, new, false),
                )
            }
            _ => (discriminant(&before) != discriminant(&after), false),
        };
        differs.then_some(Self {
            statement,
            before,
            after,
            is_message,
        })
    }
}

/// Whether a part that both know differs.
fn differs(old: &Value, new: &Value, counts_texts: bool) -> bool {
    let any_part = || {
        old.children()
            .iter()
            .zip(new.children())
            .any(|(a, b)| differs(a, b, counts_texts))
    };
    match (old, new) {
        (Value::Unknown, _) | (_, Value::Unknown) => false,
        (Value::Text(a), Value::Text(b)) => counts_texts && a != b,
        (Value::Float(a), Value::Float(b)) if a.is_finite() => {
            (a - b).abs() > TOLERANCE * a.abs().max(TOLERANCE) || b.is_nan()
        }
        (Value::List(a), Value::List(b)) => a.len() != b.len() || any_part(),
        (Value::Form(a, _), Value::Form(b, _)) => a != b || any_part(),
        _ => old != new,
    }
}

/// Whether the assertion that a test makes of `old` fails for `new`.
fn can_tell(catalog: &Catalog, ty: TypeId, old: &Value, new: &Value) -> bool {
    if !differs(old, new, true) {
        return false;
    }
    let ((inner, own), (_, other)) = (peeled(catalog, ty, old), peeled(catalog, ty, new));
    match (Check::of(catalog, ty, old), own, other) {
        (None, ..) => false,
        (Some(Check::Length), Value::Text(a), Value::Text(b)) => a.len() != b.len(),
        (Some(Check::Length), ..) => own.children().len() != other.children().len(),
        (Some(Check::Matches), ..) => misses_pattern(catalog, inner, own, other),
        (Some(Check::Equal | Check::Near), ..) => true,
    }
}

fn misses_pattern(catalog: &Catalog, ty: TypeId, old: &Value, new: &Value) -> bool {
    match (old, new) {
        _ if !has_pattern(catalog, ty, old) => false,
        (Value::Form(a, own), Value::Form(b, others)) if a == b => {
            let mut parts = own.iter().zip(others).enumerate();
            parts.any(|(index, (a, b))| {
                misses_pattern(catalog, old.child_type(catalog, ty, index), a, b)
            })
        }
        _ => differs(old, new, true),
    }
}

fn shows_message(catalog: &Catalog, program: &Program, statement: usize) -> bool {
    let own = program.statements[statement].op;
    let is_error = |slot: usize| {
        let op = &catalog[program.statements[slot].op];
        op.call.is_method("unwrap_err")
            || catalog[op.result]
                .ty
                .peeled()
                .short_name()
                .ends_with("Error")
    };
    catalog[own].view == Some(View::Debug)
        || catalog.binary().is_some_and(|it| it.error == own)
        || members(program.statements[statement].slots() | 1 << statement).any(is_error)
        || catalog[own]
            .params
            .iter()
            .any(|it| catalog[it.ty].ty.peeled().short_name().ends_with("Error"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_part_and_a_last_digit_are_no_difference() {
        let pair = |a, b| Value::Form(0, vec![a, Value::Float(b)]);
        assert!(!differs(
            &pair(Value::Unknown, 0.3),
            &pair(Value::Int(1), 0.1 + 0.2),
            true
        ));
        assert!(differs(
            &pair(Value::Unknown, 0.3),
            &pair(Value::Int(1), 0.31),
            true
        ));
        assert!(differs(
            &pair(Value::Int(1), 0.3),
            &pair(Value::Int(1), f64::NAN),
            true
        ));
    }
}
