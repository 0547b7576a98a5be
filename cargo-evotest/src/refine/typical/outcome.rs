//! Judges what a run gave: whether its calls failed, and how much their results tell.

use std::collections::BTreeSet;

use evotest_runtime::protocol::{Observed, Report};

use crate::model::catalog::{Catalog, TypeId};
use crate::model::goals::{Goals, TargetId};
use crate::model::test_case::TestCase;

/// The dullness of a result that a stub would also give, or that is hard to read.
const DULL: usize = 2;

/// The dullness of a result that is only a little worse than the best.
const SLIGHTLY_DULL: usize = 1;

/// A float of this size is read without counting zeros.
const READABLE_FLOATS: std::ops::Range<f64> = 0.01..1e7;

/// A float with more characters than this is not checked by eye.
const SHORT_FLOAT: usize = 7;

/// A result with more bytes or items than this is too long to read, and so counts as dull.
const LONG_RESULT: usize = 160;

/// A call that gave `None` or an `Err`.
#[derive(PartialEq)]
pub struct FailedCall {
    pub statement: usize,
    /// The variant of the error, if it can be read.
    variant: Option<u32>,
}

pub fn failures(catalog: &Catalog, case: &TestCase, report: &Report) -> Vec<FailedCall> {
    let mut failures = Vec::new();
    for (index, (statement, result)) in case.statements.iter().zip(&report.results).enumerate() {
        if let Observed::Form(form, fields) = &result.value
            && is_failure(catalog, catalog[statement.op].result, *form)
        {
            let variant = match fields.first() {
                Some(Observed::Form(variant, _)) => Some(*variant),
                _ => None,
            };
            failures.push(FailedCall {
                statement: index,
                variant,
            });
        }
    }
    failures
}

fn is_failure(catalog: &Catalog, ty: TypeId, form: u32) -> bool {
    let form = catalog[ty].forms().get(form as usize);
    form.is_some_and(|form| matches!(form.name.as_str(), "err" | "none"))
}

/// How little the results of a run tell a reader. Less is better.
pub fn dullness(catalog: &Catalog, case: &TestCase, report: &Report) -> usize {
    let results = report.results.iter().filter(|result| !result.is_kept);
    let values: usize = results.map(|result| dullness_of(&result.value)).sum();
    values + DULL * failures(catalog, case, report).len()
}

fn dullness_of(value: &Observed) -> usize {
    let of_length = |length| {
        if (1..=LONG_RESULT).contains(&length) {
            0
        } else {
            DULL
        }
    };
    match value {
        Observed::Int(0) => DULL,
        Observed::Opaque | Observed::Int(_) => 0,
        Observed::Float(x) if !READABLE_FLOATS.contains(&x.abs()) => DULL,
        Observed::Float(x) if *x == 1.0 || x.to_string().len() > SHORT_FLOAT => SLIGHTLY_DULL,
        Observed::Float(_) => 0,
        Observed::Text(text) => of_length(text.len()),
        Observed::List(items) => of_length(items.len()),
        Observed::Form(_, fields) => {
            let least = fields.iter().map(dullness_of).min();
            least.unwrap_or(SLIGHTLY_DULL)
        }
    }
}

/// Whether a value is only a variant that holds nothing, as `Ok(Incomplete)` is.
pub fn is_bare(value: &Observed) -> bool {
    matches!(value, Observed::Form(_, fields) if fields.iter().all(is_bare))
}

/// Whether a call gave a float that is too small or too large to read.
pub fn has_extreme_float(report: &Report) -> bool {
    let mut values = report.results.iter().map(|result| &result.value);
    values.any(|value| matches!(value, Observed::Float(_)) && dullness_of(value) == DULL)
}

/// The entries and outcomes that a run reached.
pub fn branches(goals: &Goals, report: &Report) -> BTreeSet<TargetId> {
    TargetId::hits(report)
        .filter(|&target| goals.is_control_flow(target))
        .collect()
}
