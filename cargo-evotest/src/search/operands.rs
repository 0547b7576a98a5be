//! Feeds a run back into the search: what its code compared, and what its results are good for.

use std::ops::RangeInclusive;
use std::sync::Arc;

use evotest_runtime::model::Constant;
use evotest_runtime::protocol::{Detail, Ending, Report};
use rand::seq::{IndexedRandom, SliceRandom};

use super::archive::{Archive, add_bounded};
use super::searcher::{Searcher, Step};
use super::substitute::{estimates, substitutions};
use super::world;
use crate::catalog::{Catalog, Kind};
use crate::executor::FUEL;
use crate::program::draft::Draft;
use crate::program::text::LENGTH_LIMIT;
use crate::program::{Program, Slots, Value};

/// The most variants of one program that are tried, of each kind.
const SUBSTITUTION_LIMIT: usize = 300;
const WORLD_SUBSTITUTION_LIMIT: usize = 40;
const ESTIMATE_LIMIT: usize = 12;
const CONSUMER_LIMIT: usize = 24;

/// While batches are small, one program's substitutions come to no more than this many.
pub const BATCHES_PER_PROGRAM: usize = 4;

/// How many texts are remembered as inputs for later programs.
const TEXT_POOL_LIMIT: usize = 500;

/// The lengths of an operand that may be a keyword. Single characters are drawn anyway.
const WORD_LENGTHS: RangeInclusive<usize> = 2..=24;

pub async fn feed_back(searcher: &mut Searcher<'_, '_>, programs: &[Program]) -> Step<()> {
    let state = searcher.state;
    let catalog = &state.problem.catalog;
    let mut variants = Vec::new();
    let mut objects = Vec::new();
    for (index, trace) in searcher.run(programs, Detail::Values, FUEL).await? {
        let program = &programs[index];
        let report = trace.report();
        variants.extend(substituted(searcher, program, report));
        if program.has_world {
            variants.extend(searcher.build(None, |it| world::supplied(it, program, report)));
        }
        for (_, wanted) in &report.operands {
            if is_word(wanted) {
                state.dictionary.borrow_mut().add(wanted);
            }
        }
        let results: Vec<Value> = report
            .results
            .iter()
            .map(|result| result.value.clone().into())
            .collect();
        let mut archive = state.archive.borrow_mut();
        remember_texts(&mut archive, program, &results, index);
        if report.ending == Ending::Returned
            && !report.is_timed
            && let Some(last) = results.last()
            && let Some(object) = unwrapped(catalog, program, last)
        {
            let object = Arc::new(object);
            archive.add_values(&object, 1 << (object.len() - 1));
            objects.push(object);
        }
    }
    for object in objects {
        variants.extend(consumed(searcher, &object));
    }
    let valid = variants
        .into_iter()
        .filter_map(|variant| variant.rechecked(catalog));
    searcher.explore(valid.collect()).await
}

/// Variants of the program, each with one value changed to suit what the run compared.
fn substituted(
    searcher: &mut Searcher<'_, '_>,
    program: &Program,
    report: &Report,
) -> Vec<Program> {
    let catalog = &searcher.state.problem.catalog;
    let mut changes = substitutions(catalog, program, &report.operands);
    changes.shuffle(&mut searcher.random);
    let limit = if program.has_world {
        WORLD_SUBSTITUTION_LIMIT
    } else {
        SUBSTITUTION_LIMIT
    };
    changes.truncate(limit.min(BATCHES_PER_PROGRAM * searcher.state.batch_size()));
    let estimates = estimates(catalog, program, &report.operands);
    changes.extend(
        estimates
            .sample(&mut searcher.random, ESTIMATE_LIMIT)
            .cloned(),
    );
    changes
        .into_iter()
        .map(|change| program.with_node(catalog, change.node, change.value))
        .collect()
}

/// Variants of the program, each with one more call that takes its last result.
fn consumed(searcher: &mut Searcher<'_, '_>, program: &Program) -> Vec<Program> {
    let catalog = &searcher.state.problem.catalog;
    let slot = program.len() - 1;
    let ty = catalog[program.statements[slot].op].result;
    let consumers = catalog[ty]
        .consumers
        .sample(&mut searcher.random, CONSUMER_LIMIT);
    searcher.build(None, |builder| {
        let mut variants = Vec::new();
        for &(op, position) in consumers {
            builder.draft.copy_some(program, Slots::MAX);
            let called = builder.call(op, &[(position, Value::Slot(slot))], 0);
            let variant = builder.take();
            if called.is_some() {
                variants.push(variant);
            }
        }
        variants
    })
}

/// `index` is the program's position in its batch.
fn remember_texts(archive: &mut Archive<'_>, program: &Program, results: &[Value], index: usize) {
    let turn = archive.evaluations + index as u64;
    let calls = &program.statements[usize::from(program.has_world)..];
    let inputs = calls.iter().flat_map(|statement| &statement.args);
    for text in results.iter().chain(inputs).filter_map(first_text) {
        add_bounded(
            &mut archive.pool.texts,
            text.to_vec(),
            TEXT_POOL_LIMIT,
            turn,
        );
    }
}

fn is_word(constant: &Constant) -> bool {
    let Constant::Text(text) = constant else {
        return false;
    };
    WORD_LENGTHS.contains(&text.len()) && text.iter().all(u8::is_ascii_graphic)
}

fn first_text(value: &Value) -> Option<&[u8]> {
    match value {
        Value::Text(text) if (2..=LENGTH_LIMIT).contains(&text.len()) => Some(text),
        _ => value.children().iter().find_map(first_text),
    }
}

/// The program, carried on until its last result is an object. `None` if it does not lead to one.
fn unwrapped(catalog: &Catalog, program: &Program, result: &Value) -> Option<Program> {
    let mut draft = Draft::of(catalog, program.statements.clone())?;
    let mut slot = program.len() - 1;
    let mut value = result;
    while !catalog[draft.type_of(slot)].is_custom {
        let ty = draft.type_of(slot);
        let inner = value.children().first()?;
        let inner_type = value.child_type(catalog, ty, 0);
        let mut consumers = catalog[ty].consumers.iter().map(|&(op, _)| op);
        let unwrap = consumers
            .find(|&op| catalog[op].kind == Kind::Unwrap && catalog[op].result == inner_type)?;
        slot = draft.push(unwrap, vec![Value::Slot(slot)])?;
        value = inner;
    }
    Some(draft.finish())
}
