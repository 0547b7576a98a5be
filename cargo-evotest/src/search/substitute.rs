//! Input-to-state correspondence, as in RedQueen: guesses inputs from the operands that a run compared.

use evotest_runtime::model::Constant;

use super::breed::generate::narrowed;
use super::breed::text::{LENGTH_LIMIT, is_valid, run_at, spliced};
use super::genome::{LIST_LIMIT, is_resizable, resized};
use crate::model::catalog::{Catalog, Shape};
use crate::model::test_case::{TestCase, Value};

/// The most places in one text at which one operand is replaced.
const OCCURRENCE_LIMIT: usize = 3;

/// Numerals at which a parser tends to overflow or divide by zero.
const EXTREME_NUMERALS: [u64; 5] = [0, 1_000_000_000, u32::MAX as u64, i64::MAX as u64, u64::MAX];

/// Another value for one node of a test case.
#[derive(Clone)]
pub struct Replacement {
    pub node: usize,
    pub value: Value,
}

/// Replaces each compared operand that seems to come from the input by the other operand. Also tries extreme values.
pub fn substitutions(
    catalog: &Catalog,
    case: &TestCase,
    operands: &[(Constant, Constant)],
) -> Vec<Replacement> {
    let mut all = Vec::new();
    for (node, (ty, value)) in case.nodes(catalog).into_iter().enumerate() {
        let shape = &catalog[ty].shape;
        let mut values = extremes(shape, value);
        for (had, wanted) in operands {
            values.extend(replacements(shape, value, had, wanted));
        }
        all.extend(values.into_iter().map(|value| Replacement { node, value }));
    }
    all
}

/// For each compared integer that is not itself an input, guesses inputs that would make it equal the other operand.
pub fn estimates(
    catalog: &Catalog,
    case: &TestCase,
    operands: &[(Constant, Constant)],
) -> Vec<Replacement> {
    let nodes = case.nodes(catalog);
    let mut all = Vec::new();
    for operand in operands {
        let &(Constant::Int(had), Constant::Int(wanted)) = operand else {
            continue;
        };
        if had == wanted || nodes.iter().any(|(_, value)| **value == Value::Int(had)) {
            continue;
        }
        for (node, &(ty, value)) in nodes.iter().enumerate() {
            let (&Value::Int(n), &Shape::Int { min, max, .. }) = (value, &catalog[ty].shape) else {
                continue;
            };
            for step in closing_steps(n, had, wanted) {
                let moved = n.saturating_add(step);
                if (min..=max).contains(&moved) {
                    all.push(Replacement {
                        node,
                        value: Value::Int(moved),
                    });
                }
            }
        }
    }
    all
}

/// The changes to `input` that turn `had` into `wanted`, if it was added, subtracted or divided.
fn closing_steps(input: i128, had: i128, wanted: i128) -> Vec<i128> {
    let gap = wanted.saturating_sub(had);
    let mut steps = vec![gap, gap.saturating_neg()];
    if let Some(divisor) = input.checked_div(had)
        && (2..=had.saturating_abs()).contains(&divisor)
    {
        steps.push(gap.saturating_mul(divisor));
    }
    steps
}

/// Values at which code tends to overflow, divide by zero, run out of items or split a character.
fn extremes(shape: &Shape, value: &Value) -> Vec<Value> {
    match (value, shape) {
        (Value::Int(_), &Shape::Int { min, max, .. }) => {
            let extremes = [min, max, -1, 0];
            extremes.map(|n| Value::Int(n.clamp(min, max))).into()
        }
        (Value::List(_), _) if is_resizable(shape) => vec![Value::List(Vec::new())],
        (Value::Text(text), _) => valid_texts(extreme_texts(text), shape),
        _ => Vec::new(),
    }
}

fn extreme_texts(text: &[u8]) -> Vec<Vec<u8>> {
    let mut numerals: Vec<_> = (0..text.len())
        .map(|at| run_at(text, at, u8::is_ascii_digit))
        .filter(|digits| !digits.is_empty())
        .collect();
    numerals.dedup();
    let mut texts = Vec::new();
    for digits in numerals.into_iter().take(OCCURRENCE_LIMIT) {
        for n in EXTREME_NUMERALS {
            texts.push(spliced(text, digits.clone(), n.to_string().as_bytes()));
        }
    }
    for at in [0, text.len().saturating_sub(1)] {
        texts.push(spliced(text, at..at, "é".as_bytes()));
    }
    texts
}

fn valid_texts(mut texts: Vec<Vec<u8>>, shape: &Shape) -> Vec<Value> {
    texts.retain(|text| is_valid(text, matches!(shape, Shape::Text)));
    texts.into_iter().map(Value::Text).collect()
}

/// The numbers that may satisfy a comparison with `constant`, whichever way it coverage targets.
fn numbers(constant: &Constant) -> impl Iterator<Item = i128> + use<> {
    let numbers = match *constant {
        Constant::Int(n) => vec![n, n.saturating_add(1), n.saturating_sub(1)],
        Constant::Char(character) => vec![u32::from(character).into()],
        Constant::Range(low, high) => vec![low, high],
        Constant::Float(_) | Constant::Text(_) => Vec::new(),
    };
    numbers.into_iter()
}

fn characters(constant: &Constant) -> impl Iterator<Item = char> + use<> {
    numbers(constant).filter_map(|n| char::from_u32(n.try_into().ok()?))
}

fn lengths(constant: &Constant, limit: usize) -> impl Iterator<Item = usize> + use<> {
    numbers(constant)
        .filter_map(|n| usize::try_from(n).ok())
        .filter(move |&n| n <= limit)
}

/// If `value` or its length is the compared operand `had`, the values that would make that operand `wanted`.
fn replacements(shape: &Shape, value: &Value, had: &Constant, wanted: &Constant) -> Vec<Value> {
    let was = |n: i128| match *had {
        Constant::Int(had) => had == n,
        Constant::Char(had) => i128::from(u32::from(had)) == n,
        _ => false,
    };
    match (value, shape) {
        (&Value::Int(n), &Shape::Int { min, max, .. }) if was(n) => numbers(wanted)
            .filter(|n| (min..=max).contains(n))
            .map(Value::Int)
            .collect(),
        (&Value::Int(n), Shape::Char) if was(n) => characters(wanted)
            .map(|character| Value::Int(u32::from(character).into()))
            .collect(),
        (&Value::Float(x), &Shape::Float { single }) if *had == Constant::Float(x) => {
            let &Constant::Float(wanted) = wanted else {
                return Vec::new();
            };
            let floats = [wanted, wanted + 1.0, wanted - 1.0];
            floats.map(|x| Value::Float(narrowed(x, single))).into()
        }
        (Value::List(items), _) if is_resizable(shape) && was(items.len() as i128) => {
            let repeated = |length| items.iter().cycle().take(length).cloned().collect();
            lengths(wanted, LIST_LIMIT)
                .map(repeated)
                .map(Value::List)
                .collect()
        }
        (Value::Text(text), _) => {
            let mut texts = Vec::new();
            for rule in rules(had, wanted) {
                rule.apply(text, &mut texts);
            }
            if was(text.len() as i128) {
                texts.extend(lengths(wanted, LENGTH_LIMIT).map(|length| resized(text, length)));
            }
            valid_texts(texts, shape)
        }
        _ => Vec::new(),
    }
}

/// How an operand may be spelled in a text, and what to try in its place.
struct Rule {
    old: Vec<u8>,
    new: Vec<Vec<u8>>,
}

impl Rule {
    fn apply(&self, text: &[u8], texts: &mut Vec<Vec<u8>>) {
        // A parser has most often stopped near the end.
        let places = (0..=text.len()).rev().map(|at| at..at + self.old.len());
        let occurrences = places.filter(|place| {
            text.get(place.clone())
                .is_some_and(|part| part.eq_ignore_ascii_case(&self.old))
        });
        for place in occurrences.take(OCCURRENCE_LIMIT) {
            for new in &self.new {
                texts.push(spliced(text, place.clone(), new));
            }
        }
    }
}

fn rules(had: &Constant, wanted: &Constant) -> Vec<Rule> {
    let encoded = |character: char| character.to_string().into_bytes();
    let decimal = |n: i128| n.to_string().into_bytes();
    // The test may have been for a prefix or a suffix.
    let affixed = |text: &[u8], affix: &[u8]| vec![[affix, text].concat(), [text, affix].concat()];
    let mut rules = Vec::new();
    let mut add = |old, new| rules.push(Rule { old, new });
    match (had, wanted) {
        (Constant::Text(had), Constant::Text(wanted)) => {
            let mut new = vec![wanted.clone()];
            new.extend(affixed(had, wanted));
            add(had.clone(), new);
        }
        (Constant::Text(had), &Constant::Char(wanted)) => {
            add(had.clone(), affixed(had, &encoded(wanted)))
        }
        (&Constant::Char(had), _) => add(encoded(had), characters(wanted).map(encoded).collect()),
        (&Constant::Int(had), _) => {
            if let Ok(byte) = u8::try_from(had) {
                let bytes = numbers(wanted).filter_map(|n| u8::try_from(n).ok());
                add(vec![byte], bytes.map(|byte| vec![byte]).collect());
            }
            add(decimal(had), numbers(wanted).map(decimal).collect());
        }
        _ => {}
    }
    rules
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_gets_the_other_operand_where_it_held_one() {
        let text = |text: &str| Constant::Text(text.into());
        for (input, had, wanted, expected) in [
            ("get /a", text("GET"), text("PUT"), "PUT /a"),
            ("a-b", Constant::Char('-'), Constant::Char(':'), "a:b"),
            ("x=17;", Constant::Int(17), Constant::Int(300), "x=301;"),
            ("abc", Constant::Int(3), Constant::Int(5), "abccc"),
        ] {
            let found = replacements(&Shape::Text, &Value::Text(input.into()), &had, &wanted);
            assert!(found.contains(&Value::Text(expected.into())), "{input}");
        }
    }

    #[test]
    fn a_byte_is_not_replaced_by_one_that_breaks_utf8() {
        let input = Value::Text("a".into());
        let found = replacements(
            &Shape::Text,
            &input,
            &Constant::Int(97),
            &Constant::Int(200),
        );
        assert!(found.is_empty());
    }
}
