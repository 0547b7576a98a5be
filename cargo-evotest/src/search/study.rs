//! Looks closely at programs that did something new: what their code compared, and what their results are good for.

use std::rc::Rc;

use evotest_runtime::model::Constant;
use evotest_runtime::protocol::{Detail, Ending};
use rand::seq::{IndexedRandom, SliceRandom};

use super::archive::add_bounded;
use super::genome::resized;
use super::lab::{Lane, Step};
use crate::catalog::{Catalog, Kind, ListKind, Shape, Type};
use crate::executor::FUEL;
use crate::program::draft::Draft;
use crate::program::generate::narrowed;
use crate::program::text::{LENGTH_LIMIT, is_valid, run_at, spliced};
use crate::program::{Program, Slots, Value};

/// The most variants of one program that are tried.
const SUBSTITUTION_LIMIT: usize = 300;
const ESTIMATE_LIMIT: usize = 12;
const CONSUMER_LIMIT: usize = 24;

/// The most places in one text at which one operand is replaced.
const OCCURRENCE_LIMIT: usize = 3;
const TEXT_POOL_LIMIT: usize = 500;

pub async fn study(lane: &mut Lane<'_, '_>, programs: Vec<Program>) -> Step<()> {
    let (lab, catalog) = (lane.lab, &lane.lab.problem.catalog);
    let (mut variants, mut objects) = (Vec::new(), Vec::new());
    for (index, trace) in lane.run(&programs, Detail::Values, FUEL).await? {
        let (program, report) = (&programs[index], trace.report());
        let mut substituted = substitutions(catalog, program, &report.operands);
        substituted.shuffle(&mut lane.random);
        let limit = SUBSTITUTION_LIMIT.min(4 * lane.batch_size());
        substituted.truncate(limit);
        substituted.extend(
            estimates(catalog, program, &report.operands)
                .sample(&mut lane.random, ESTIMATE_LIMIT)
                .cloned(),
        );
        variants.extend(
            substituted
                .into_iter()
                .map(|(node, value)| program.with_node(catalog, node, value)),
        );
        report
            .operands
            .iter()
            .filter(|(_, wanted)| is_word(wanted))
            .for_each(|(_, wanted)| lab.dictionary.borrow_mut().add(wanted));

        let results: Vec<Value> = report
            .results
            .iter()
            .map(|result| result.value.clone().into())
            .collect();
        let mut archive = lab.archive.borrow_mut();
        let turn = archive.evaluations + index as u64;
        let inputs = program
            .statements
            .iter()
            .flat_map(|statement| &statement.args);
        for text in results.iter().chain(inputs).filter_map(first_text) {
            add_bounded(
                &mut archive.pool.texts,
                text.to_vec(),
                TEXT_POOL_LIMIT,
                turn,
            );
        }
        if let Some(last) = results
            .last()
            .filter(|_| report.ending == Ending::Returned && !report.is_timed)
        {
            objects.extend(
                unwrapped(catalog, program, last)
                    .map(Rc::new)
                    .inspect(|object| archive.add_values(object, 1 << (object.len() - 1))),
            );
        }
    }
    for object in objects {
        let slot = object.len() - 1;
        let consumers = &catalog[catalog[object.statements[slot].op].result].consumers;
        lane.build(None, |builder| {
            for &(op, position) in consumers
                .sample(builder.supply.random, CONSUMER_LIMIT)
                .collect::<Vec<_>>()
            {
                builder.draft.copy_some(&object, Slots::MAX);
                let called = builder.call(op, &[(position, Value::Slot(slot))], 0);
                variants.extend(Some(builder.take()).filter(|_| called.is_some()));
            }
        });
    }
    lane.explore(
        variants
            .into_iter()
            .filter_map(|variant| variant.rechecked(catalog))
            .collect(),
    )
    .await
}

fn is_word(constant: &Constant) -> bool {
    matches!(constant, Constant::Text(text) if (2..=24).contains(&text.len()) && text.iter().all(u8::is_ascii_graphic))
}

fn first_text(value: &Value) -> Option<&[u8]> {
    match value {
        Value::Text(text) => {
            Some(&text[..]).filter(|text| (2..=LENGTH_LIMIT).contains(&text.len()))
        }
        _ => value.children().iter().find_map(first_text),
    }
}

/// The program, carried on until its last result is an object. `None` if it does not lead to one.
fn unwrapped(catalog: &Catalog, program: &Program, result: &Value) -> Option<Program> {
    let mut draft = Draft::of(catalog, program.statements.clone())?;
    let (mut slot, mut value) = (program.len() - 1, result);
    while !catalog[draft.type_of(slot)].is_custom {
        let (ty, inner) = (draft.type_of(slot), value.children().first()?);
        let inner_type = value.child_type(catalog, ty, 0);
        let (unwrap, _) = catalog[ty].consumers.iter().find(|(op, _)| {
            catalog[*op].kind == Kind::Unwrap && catalog[*op].result == inner_type
        })?;
        (slot, value) = (draft.push(*unwrap, vec![Value::Slot(slot)])?, inner);
    }
    Some(draft.finish())
}

/// Wherever an operand seems to come from the input, the input with the other operand in its place.
fn substitutions(
    catalog: &Catalog,
    program: &Program,
    operands: &[(Constant, Constant)],
) -> Vec<(usize, Value)> {
    let mut all = Vec::new();
    for (node, (ty, value)) in program.nodes(catalog).into_iter().enumerate() {
        all.extend(
            extremes(&catalog[ty], value)
                .into_iter()
                .map(|value| (node, value)),
        );
        for (had, wanted) in operands {
            all.extend(
                replacements(&catalog[ty], value, had, wanted)
                    .into_iter()
                    .map(|value| (node, value)),
            );
        }
    }
    all
}

/// For each operand that is no input, the inputs that would make it the other if it were a sum or a part of one.
fn estimates(
    catalog: &Catalog,
    program: &Program,
    operands: &[(Constant, Constant)],
) -> Vec<(usize, Value)> {
    let (nodes, mut all) = (program.nodes(catalog), Vec::new());
    for operand in operands {
        let &(Constant::Int(had), Constant::Int(wanted)) = operand else {
            continue;
        };
        if had == wanted || nodes.iter().any(|(_, value)| **value == Value::Int(had)) {
            continue;
        }
        for (node, (ty, value)) in nodes.iter().enumerate() {
            let (&Value::Int(n), &Shape::Int { min, max, .. }) = (value, &catalog[*ty].shape)
            else {
                continue;
            };
            let gap = wanted.saturating_sub(had);
            let divisor = n
                .checked_div(had)
                .filter(|divisor| (2..=had.saturating_abs()).contains(divisor));
            let steps = [
                Some(gap),
                Some(gap.saturating_neg()),
                divisor.map(|divisor| gap.saturating_mul(divisor)),
            ];
            let moved = steps
                .into_iter()
                .flatten()
                .map(|step| n.saturating_add(step));
            all.extend(
                moved
                    .filter(|n| (min..=max).contains(n))
                    .map(|n| (node, Value::Int(n))),
            );
        }
    }
    all
}

/// Values at which code tends to overflow, divide by zero, run out of items or split a character.
fn extremes(ty: &Type, value: &Value) -> Vec<Value> {
    const LIMITS: [u64; 5] = [0, 1_000_000_000, u32::MAX as u64, i64::MAX as u64, u64::MAX];
    match (value, &ty.shape) {
        (Value::Int(_), &Shape::Int { min, max, .. }) => {
            [min, max, (-1).clamp(min, max), 0.clamp(min, max)]
                .map(Value::Int)
                .into()
        }
        (
            Value::List(_),
            Shape::List {
                kind: ListKind::Vec | ListKind::Slice,
                ..
            },
        ) => vec![Value::List(Vec::new())],
        (Value::Text(text), shape) => {
            let mut numerals: Vec<_> = (0..text.len())
                .map(|at| run_at(text, at, u8::is_ascii_digit))
                .filter(|digits| !digits.is_empty())
                .collect();
            numerals.dedup();
            let large = numerals
                .into_iter()
                .take(OCCURRENCE_LIMIT)
                .flat_map(|digits| {
                    LIMITS.map(|n| spliced(text, digits.clone(), n.to_string().as_bytes()))
                });
            let wide =
                [0, text.len().saturating_sub(1)].map(|at| spliced(text, at..at, "é".as_bytes()));
            large
                .chain(wide)
                .filter(|text| is_valid(text, matches!(shape, Shape::Text)))
                .map(Value::Text)
                .collect()
        }
        _ => Vec::new(),
    }
}

fn numbers(constant: &Constant) -> Vec<i128> {
    match *constant {
        Constant::Int(n) => vec![n, n.saturating_add(1), n.saturating_sub(1)],
        Constant::Char(character) => vec![u32::from(character).into()],
        Constant::Range(low, high) => vec![low, high],
        Constant::Float(_) | Constant::Text(_) => Vec::new(),
    }
}

fn replacements(ty: &Type, value: &Value, had: &Constant, wanted: &Constant) -> Vec<Value> {
    let was = |n: i128| match *had {
        Constant::Int(had) => had == n,
        Constant::Char(had) => i128::from(u32::from(had)) == n,
        _ => false,
    };
    let lengths = |limit: usize| {
        numbers(wanted)
            .into_iter()
            .filter_map(|n| usize::try_from(n).ok())
            .filter(move |&n| n <= limit)
    };
    match (value, &ty.shape, had, wanted) {
        (&Value::Int(n), &Shape::Int { min, max, .. }, ..) if was(n) => numbers(wanted)
            .into_iter()
            .filter(|n| (min..=max).contains(n))
            .map(Value::Int)
            .collect(),
        (&Value::Int(n), Shape::Char, ..) if was(n) => characters(wanted)
            .map(|it| Value::Int(u32::from(it).into()))
            .collect(),
        (
            Value::Float(x),
            &Shape::Float { single },
            Constant::Float(had),
            &Constant::Float(wanted),
        ) if x == had => [wanted, wanted + 1.0, wanted - 1.0]
            .map(|x| Value::Float(narrowed(x, single)))
            .into(),
        (
            Value::List(items),
            Shape::List {
                kind: ListKind::Vec | ListKind::Slice,
                ..
            },
            ..,
        ) if was(items.len() as i128) => lengths(64)
            .map(|length| Value::List(items.iter().cycle().take(length).cloned().collect()))
            .collect(),
        (Value::Text(text), shape, ..) => {
            let mut texts = edits(text, had, wanted);
            if was(text.len() as i128) {
                texts.extend(lengths(LENGTH_LIMIT).map(|length| resized(text, length)));
            }
            texts
                .into_iter()
                .filter(|text| is_valid(text, matches!(shape, Shape::Text)))
                .map(Value::Text)
                .collect()
        }
        _ => Vec::new(),
    }
}

fn characters(constant: &Constant) -> impl Iterator<Item = char> + use<> {
    numbers(constant)
        .into_iter()
        .filter_map(|n| char::from_u32(n.try_into().ok()?))
}

fn edits(text: &[u8], had: &Constant, wanted: &Constant) -> Vec<Vec<u8>> {
    let encoded = |character: char| character.to_string().into_bytes();
    let bytes = || {
        numbers(wanted)
            .into_iter()
            .filter_map(|n| Some(vec![u8::try_from(n).ok()?]))
    };
    let rules: Vec<(Vec<u8>, Vec<Vec<u8>>)> = match (had, wanted) {
        // The test may have been for a prefix or a suffix.
        (Constant::Text(had), Constant::Text(wanted)) => {
            vec![(
                had.clone(),
                vec![
                    wanted.clone(),
                    [&wanted[..], had].concat(),
                    [&had[..], wanted].concat(),
                ],
            )]
        }
        (Constant::Text(had), Constant::Char(wanted)) => {
            vec![(
                had.clone(),
                vec![
                    [&encoded(*wanted)[..], had].concat(),
                    [&had[..], &encoded(*wanted)].concat(),
                ],
            )]
        }
        (Constant::Char(had), _) => {
            vec![(encoded(*had), characters(wanted).map(encoded).collect())]
        }
        (Constant::Int(had), _) => {
            let decimal = |n: i128| n.to_string().into_bytes();
            let as_byte = u8::try_from(*had)
                .ok()
                .map(|byte| (vec![byte], bytes().collect()));
            as_byte
                .into_iter()
                .chain([(
                    decimal(*had),
                    numbers(wanted).into_iter().map(decimal).collect(),
                )])
                .collect()
        }
        _ => Vec::new(),
    };
    let mut texts = Vec::new();
    for (old, news) in rules {
        // A parser has most often stopped near the end.
        let places = (0..=text.len()).rev().filter(|&at| {
            text.get(at..at + old.len())
                .is_some_and(|part| part.eq_ignore_ascii_case(&old))
        });
        for at in places.take(OCCURRENCE_LIMIT) {
            texts.extend(
                news.iter()
                    .map(|new| spliced(text, at..at + old.len(), new)),
            );
        }
    }
    texts
}
