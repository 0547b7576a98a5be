//! Trades zeros and ones, with which a sum or a product proves nothing, for small distinct numbers.

use anyhow::Result;

use super::outcome::has_extreme_float;
use super::site::LiteralSite;
use super::trial::{Demand, ValueTrial};
use crate::model::catalog::{Catalog, Shape};
use crate::model::test_case::{TestCase, Value};

/// In the order in which they are given out. The first is the largest, since it is often a capacity
/// that the next must fit in, or what they are taken from.
const INTEGERS: [i128; 8] = [10, 3, 5, 2, 7, 4, 42, 100];

const FLOATS: [f64; 6] = [2.5, 4.0, 1.5, 10.0, 0.5, 0.25];

/// For a result that is a tiny fraction, as a count in a larger unit is: 2.5 times each power.
const UNITS: [i128; 2] = [1000, 1024];
const LARGEST_POWER: u32 = 6;

/// A time in seconds since the epoch: 2024-03-15 10:30:45.
const TIMESTAMP: i128 = 1_710_498_645;

/// A duration in seconds that has minutes too.
const SECONDS: i128 = 90;

/// The nanoseconds of a time that needs some.
const NANOSECONDS: [i128; 4] = [123_456_789, 500_000_000, 250_000, 500];

/// What is added to all the numbers at once, which keeps their differences.
const SHIFTS: [i128; 2] = [2, 3];

/// `usize::MAX` less at most this is written by name, and so compiles on every target.
const NEAR_LIMIT: i128 = 9;

/// A larger number is not an ordinary one.
const LARGE: u128 = 100_000;

/// In a test case with more numbers than this, they are data and no reader looks at each.
const NUMBER_LIMIT: usize = 24;

pub fn vary(trial: &mut ValueTrial<'_>) -> Result<()> {
    let nodes: Vec<usize> = numbers(trial).iter().map(|site| site.node).collect();
    if nodes.len() > NUMBER_LIMIT {
        return Ok(());
    }
    for index in 0..nodes.len() {
        let numbers = numbers(trial);
        let site = &numbers[index];
        let narrower = with_each(trial, &[site], &narrower(trial.catalog, site));
        trial.adopt_first(&narrower, Demand::Nothing)?;
        if !is_uninformative(trial.catalog, site, &numbers) {
            continue;
        }
        let values = values_for(trial, site, &numbers);
        let mut candidates = with_each(trial, &[site], &values);
        let equal: Vec<&LiteralSite> = numbers.iter().filter(|it| it.value == site.value).collect();
        if equal.len() > 1 {
            candidates.extend(with_each(trial, &equal, &values));
        }
        if equal.len() > 2 {
            for other in equal.iter().filter(|other| other.node > site.node) {
                candidates.extend(with_each(
                    trial,
                    &[site, other],
                    &values[..values.len().min(2)],
                ));
            }
        }
        if trial.adopt_best(&candidates, Demand::TellAsMuch)?.is_none() && index == 0 {
            let shifted = SHIFTS.map(|shift| shifted(trial, &numbers, shift));
            let shifted: Vec<TestCase> = shifted.into_iter().flatten().collect();
            trial.adopt_best(&shifted, Demand::TellAsMuch)?;
        }
    }
    Ok(())
}

fn numbers(trial: &ValueTrial<'_>) -> Vec<LiteralSite> {
    let mut sites = trial.sites();
    sites.retain(|site| {
        let shape = &trial.catalog[site.ty].shape;
        matches!(shape, Shape::Int { .. } | Shape::Float { .. })
            && site.value.is_number()
            && !site.is_inert
    });
    sites
}

/// Whether a number is worth changing. `all` are those of its test case.
fn is_uninformative(catalog: &Catalog, site: &LiteralSite, all: &[LiteralSite]) -> bool {
    let is_repeat = all
        .iter()
        .any(|it| it.node < site.node && it.value == site.value);
    match site.value {
        // A whole second would pass with the fraction of a time lost.
        Value::Int(0) => !is_nanoseconds(catalog, site) || site.is_in(catalog, "SystemTime"),
        // Two lists share an item on purpose.
        Value::Int(2 | 3) if site.is_in_list(catalog) => false,
        Value::Int(1) if site.is_in_list(catalog) => is_repeat,
        Value::Int(-1 | 1) => true,
        // The first number makes room for the others.
        Value::Int(2 | 3) if site.node == all[0].node => true,
        Value::Int(2 | 3) => is_repeat,
        // The shrinker's budget may have run out before it.
        Value::Int(number) => number.unsigned_abs() > LARGE && !site.is_in(catalog, "Duration"),
        Value::Float(x) => x == 0.0 || x == 1.0,
        _ => false,
    }
}

fn is_nanoseconds(catalog: &Catalog, site: &LiteralSite) -> bool {
    site.is_in(catalog, "Duration") && site.position == 1
}

/// The best first, and none that the test case has already.
fn values_for(trial: &ValueTrial<'_>, site: &LiteralSite, all: &[LiteralSite]) -> Vec<Value> {
    let catalog = trial.catalog;
    let mut values: Vec<Value> = match site.value {
        Value::Int(own) => integers_for(trial, site, own)
            .into_iter()
            .map(Value::Int)
            .collect(),
        _ => FLOATS.map(Value::Float).into(),
    };
    values.retain(|value| fits(catalog, site, value) && all.iter().all(|it| it.value != *value));
    values
}

fn integers_for(trial: &ValueTrial<'_>, site: &LiteralSite, own: i128) -> Vec<i128> {
    let catalog = trial.catalog;
    let mut integers = Vec::new();
    if is_nanoseconds(catalog, site) {
        return NANOSECONDS.into();
    } else if site.is_in(catalog, "SystemTime") {
        integers.push(TIMESTAMP);
    } else if site.is_in(catalog, "Duration") {
        integers.push(SECONDS);
    }
    integers.extend(INTEGERS.map(|integer| if own < 0 { -integer } else { integer }));
    if has_extreme_float(trial.report()) {
        for power in 1..=LARGEST_POWER {
            integers.extend(UNITS.map(|unit| unit.pow(power) * 5 / 2));
        }
    }
    integers
}

/// For a `usize` or an `isize` that needs 64 bits, values that are written without them.
fn narrower(catalog: &Catalog, site: &LiteralSite) -> Vec<Value> {
    let (&Value::Int(own), &Shape::Int { name, min, max, .. }) =
        (&site.value, &catalog[site.ty].shape)
    else {
        return Vec::new();
    };
    let is_portable =
        own.unsigned_abs() <= i32::MAX as u128 || own == min || max - NEAR_LIMIT <= own;
    if !name.ends_with("size") || is_portable {
        return Vec::new();
    }
    let mut integers = vec![1000, 1_000_000, 1_000_000_000, min];
    integers.extend((max - NEAR_LIMIT..=max).rev());
    integers.into_iter().map(Value::Int).collect()
}

fn fits(catalog: &Catalog, site: &LiteralSite, value: &Value) -> bool {
    match (value, &catalog[site.ty].shape) {
        (Value::Int(integer), Shape::Int { min, max, .. }) => (min..=max).contains(&integer),
        (Value::Float(_), Shape::Float { .. }) => true,
        _ => false,
    }
}

/// The test case with each of the `values` in turn at all the `sites`.
fn with_each(trial: &ValueTrial<'_>, sites: &[&LiteralSite], values: &[Value]) -> Vec<TestCase> {
    let with = |value: &Value| changed(trial, sites.iter().map(|&site| (site, value.clone())));
    values.iter().filter_map(with).collect()
}

fn shifted(trial: &ValueTrial<'_>, numbers: &[LiteralSite], shift: i128) -> Option<TestCase> {
    let shifted = numbers.iter().filter_map(|site| match site.value {
        Value::Int(integer) if !is_nanoseconds(trial.catalog, site) => {
            Some((site, Value::Int(integer.saturating_add(shift))))
        }
        _ => None,
    });
    changed(trial, shifted)
}

/// `None` if a value does not fit its site.
fn changed<'s>(
    trial: &ValueTrial<'_>,
    changes: impl Iterator<Item = (&'s LiteralSite, Value)>,
) -> Option<TestCase> {
    let mut case = trial.case().clone();
    for (site, value) in changes {
        if !fits(trial.catalog, site, &value) {
            return None;
        }
        *case.node_mut(trial.catalog, site.node).1 = value;
    }
    Some(case)
}
