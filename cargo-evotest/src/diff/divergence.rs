//! Finds where one test case behaves differently on two revisions: in a result, an ending or the printed output.

use std::mem::discriminant;

use evotest_runtime::protocol::{Ending, Report, Resource};

use crate::model::catalog::{Catalog, ObserverKind, TypeId};
use crate::model::test_case::{TestCase, Value, has_large_number, members};
use crate::refine::check::is_variant;

/// When equal floats are subtracted, rounding leaves a residue below this size with at most `RESIDUE_BITS` bits.
const RESIDUE_LIMIT: f64 = 1e-10;
const RESIDUE_BITS: u32 = 17;

/// The streams, in the order of a report's `printed`.
const STREAMS: [&str; 2] = ["stdout", "stderr"];

/// What one statement did. The location and the message of a panic are ignored.
#[derive(Clone, Debug, PartialEq)]
pub enum Observation {
    Gives(Value),
    Panics,
    Hangs,
    Crashes,
    Exits,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Divergence {
    pub statement: usize,
    /// If this names a stream, the observations give all that was printed to it up to the statement's end.
    pub stream: Option<&'static str>,
    pub before: Observation,
    pub after: Observation,
    /// Only the words of an error or of a `Debug` text differ.
    pub is_message: bool,
}

impl Observation {
    /// The ending of a run that was stopped, so that its results cannot be compared. A run that sleeps or counts
    /// the cores cannot become a test, but can be compared, since both revisions see the same machine.
    pub fn stop(report: &Report) -> Option<&Ending> {
        match &report.ending {
            Ending::Returned | Ending::Stuck | Ending::Panicked(_) => None,
            Ending::Slept | Ending::Consulted(Resource::Cores) if !report.results.is_empty() => {
                None
            }
            ending => Some(ending),
        }
    }

    /// What one statement of a run did. `None` if the run did not get there, or shows nothing a test could rely on.
    pub fn of(
        case: &TestCase,
        report: &Report,
        statement: usize,
        stream: Option<&str>,
    ) -> Option<Self> {
        let failure = match report.ending {
            Ending::Panicked(_) => Some(Self::Panics),
            // On a large number, one revision may merely be slower, or recurse deeper.
            Ending::HitStepLimit | Ending::TimedOut => {
                (!has_large_number(case)).then_some(Self::Hangs)
            }
            Ending::StackOverflow => (!has_large_number(case)).then_some(Self::Crashes),
            Ending::Crashed(_) => Some(Self::Crashes),
            Ending::Exited => Some(Self::Exits),
            _ if Self::stop(report).is_none() => None,
            _ => return None,
        };
        if let Some(stream) = stream {
            let printed = report
                .printed
                .get(STREAMS.iter().position(|it| *it == stream)?)?;
            let is_whole = statement + 1 == report.results.len()
                && Self::stop(report).is_none()
                && failure.is_none();
            return is_whole.then(|| Self::Gives(printed.clone().into()));
        }
        // A failure while the remaining values are dropped is attributed to the last statement.
        if failure.is_some() && statement == (report.statement as usize).min(case.len() - 1) {
            return failure;
        }
        Some(Self::Gives(
            report.results.get(statement)?.value.clone().into(),
        ))
    }
}

impl Divergence {
    /// Floats that are closer than this, for their size, count as equal.
    pub const TOLERANCE: f64 = 1e-5;

    /// Every divergence between two runs: a new failure first, then other behaviour, then mere wording.
    pub fn all(catalog: &Catalog, case: &TestCase, [old, new]: &[Report; 2]) -> Vec<Self> {
        if (&old.ending, old.statement, &old.results, &old.printed)
            == (&new.ending, new.statement, &new.results, &new.printed)
        {
            return Vec::new();
        }
        let at = |(statement, stream)| {
            let before = Observation::of(case, old, statement, stream)?;
            let after = Observation::of(case, new, statement, stream)?;
            Self::between(catalog, case, (statement, stream), before, after)
        };
        let results = (0..case.len()).map(|statement| (statement, None));
        let printed = STREAMS.map(|stream| (old.results.len().saturating_sub(1), Some(stream)));
        let mut all = Vec::from_iter(results.chain(printed).filter_map(at));
        all.sort_by_key(|it| (!it.is_new_failure(), it.is_message));
        all
    }

    pub fn between(
        catalog: &Catalog,
        case: &TestCase,
        (statement, stream): (usize, Option<&'static str>),
        before: Observation,
        after: Observation,
    ) -> Option<Self> {
        let ty = catalog[case.statements[statement].op].result;
        let (differs, is_message) = match (&before, &after) {
            (Observation::Gives(old), Observation::Gives(new)) => {
                let is_error = stream.is_none()
                    && (is_variant(catalog, ty, old, "err")
                        || shows_message(catalog, case, statement));
                let is_message = is_error && !differs(old, new, false);
                (differs(old, new, true), is_message)
            }
            _ => (discriminant(&before) != discriminant(&after), false),
        };
        differs.then_some(Self {
            statement,
            stream,
            before,
            after,
            is_message,
        })
    }

    /// Whether a call that gave a value now panics, hangs or ends the process.
    pub fn is_new_failure(&self) -> bool {
        matches!(self.before, Observation::Gives(_)) && !matches!(self.after, Observation::Gives(_))
    }

    /// The position of the first child in which two values differ. `None` if they differ only as wholes.
    pub fn differing_child(old: &Value, new: &Value) -> Option<usize> {
        if matches!((old, new), (Value::Form(a, _), Value::Form(b, _)) if a != b) {
            return None;
        }
        let mut pairs = old.children().iter().zip(new.children());
        pairs.position(|(a, b)| differs(a, b, true))
    }
}

/// Whether a float may be all that rounding has left of a sum whose terms cancel.
fn is_residue(x: f64) -> bool {
    let unused_bits = x.to_bits().trailing_zeros();
    x.abs() < RESIDUE_LIMIT && unused_bits + RESIDUE_BITS >= f64::MANTISSA_DIGITS
}

/// Whether two values differ in a part that is known in both. Texts are compared only if `counts_texts` is set.
fn differs(old: &Value, new: &Value, counts_texts: bool) -> bool {
    let any_part = || {
        let mut pairs = old.children().iter().zip(new.children());
        pairs.any(|(a, b)| differs(a, b, counts_texts))
    };
    match (old, new) {
        (Value::Unknown, _) | (_, Value::Unknown) => false,
        (Value::Text(a), Value::Text(b)) => counts_texts && a != b,
        (Value::Float(a), Value::Float(b)) if a.is_finite() => {
            let is_far = (a - b).abs() > Divergence::TOLERANCE * a.abs();
            is_far && !(is_residue(*a) && is_residue(*b)) || b.is_nan()
        }
        (Value::List(a), Value::List(b)) => a.len() != b.len() || any_part(),
        (Value::Form(a, _), Value::Form(b, _)) => a != b || any_part(),
        _ => old != new,
    }
}

/// Whether a statement gives an error message or a `Debug` text.
fn shows_message(catalog: &Catalog, case: &TestCase, statement: usize) -> bool {
    let own = case.statements[statement].op;
    let is_error_type = |ty: TypeId| catalog[ty].ty.peeled().short_name().ends_with("Error");
    let is_error = |slot: usize| {
        let op = &catalog[case.statements[slot].op];
        op.call.is_method("unwrap_err") || is_error_type(op.result)
    };
    catalog[own].observer == Some(ObserverKind::Debug)
        || catalog.binary().is_some_and(|it| it.error == own)
        || members(case.statements[statement].slots() | 1 << statement).any(is_error)
        || catalog[own].params.iter().any(|it| is_error_type(it.ty))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_floats_differ_unless_rounding_has_left_both() {
        let differ = |a, b| differs(&Value::Float(a), &Value::Float(b), true);
        assert!(differ(1.6e-19, 3.2e-19));
        assert!(differ(0.0, 1.6e-19));
        assert!(!differ(0.0, 0.1 + 0.2 - 0.3));
    }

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
