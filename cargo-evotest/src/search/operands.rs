//! Feeds a run back into the search: what its code compared, and what its results are good for.

use std::ops::RangeInclusive;
use std::sync::Arc;

use evotest_runtime::model::Constant;
use evotest_runtime::protocol::{Detail, Ending, Report};
use rand::seq::{IndexedRandom, SliceRandom};

use super::archive::Archive;
use super::breed::text::LENGTH_LIMIT;
use super::entry::add_bounded;
use super::environment;
use super::searcher::{SearchResult, Searcher};
use super::substitute::{estimates, substitutions};
use crate::execute::executor::STEP_LIMIT;
use crate::model::catalog::Catalog;
use crate::model::test_case::{Draft, Slots, TestCase, Value};

/// The most variants of one test case with an estimated operand, and with one more call on its result.
const ESTIMATE_LIMIT: usize = 12;
const CONSUMER_LIMIT: usize = 24;

/// One test case's substitutions fill at most this many batches.
pub const BATCHES_PER_CASE: usize = 4;

/// How many texts are remembered as inputs for later test cases.
const TEXT_POOL_LIMIT: usize = 500;

/// The lengths of an operand that may be a keyword. Single characters are drawn anyway.
const WORD_LENGTHS: RangeInclusive<usize> = 2..=24;

pub async fn feed_back(searcher: &mut Searcher<'_, '_>, cases: &[TestCase]) -> SearchResult<()> {
    let state = searcher.state;
    let catalog = &state.problem.catalog;
    let mut variants = Vec::new();
    let mut objects = Vec::new();
    for (index, trace) in searcher.run(cases, Detail::Values, STEP_LIMIT).await? {
        let case = &cases[index];
        let report = trace.report();
        variants.extend(substituted(searcher, case, report));
        if case.isolation.has_temp_dir() {
            variants.extend(searcher.build(None, |it| environment::supplied(it, case, report)));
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
        remember_texts(&mut archive, case, &results, index);
        if report.ending == Ending::Returned
            && !report.is_timed
            && let Some(last) = results.last()
            && let Some(object) = unwrapped(catalog, case, last)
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

/// Variants of the test case, each with one value changed to suit what the run compared.
fn substituted(searcher: &mut Searcher<'_, '_>, case: &TestCase, report: &Report) -> Vec<TestCase> {
    let catalog = &searcher.state.problem.catalog;
    let mut changes = substitutions(catalog, case, &report.operands);
    changes.shuffle(&mut searcher.random);
    let limit = case.isolation.cost().max_substitutions;
    changes.truncate(limit.min(BATCHES_PER_CASE * searcher.state.batch_size()));
    let estimates = estimates(catalog, case, &report.operands);
    changes.extend(
        estimates
            .sample(&mut searcher.random, ESTIMATE_LIMIT)
            .cloned(),
    );
    changes
        .into_iter()
        .map(|change| case.with_node(catalog, change.node, change.value))
        .collect()
}

/// Variants of the test case, each with one more call that takes its last result.
fn consumed(searcher: &mut Searcher<'_, '_>, case: &TestCase) -> Vec<TestCase> {
    let catalog = &searcher.state.problem.catalog;
    let slot = case.len() - 1;
    let ty = case.type_of(catalog, slot);
    let consumers = catalog[ty]
        .consumers
        .sample(&mut searcher.random, CONSUMER_LIMIT);
    searcher.build(None, |builder| {
        let mut variants = Vec::new();
        for &(op, position) in consumers {
            builder.draft.copy_some(case, Slots::MAX);
            let called = builder.call(op, &[(position, Value::Slot(slot))], 0);
            let variant = builder.take();
            if called.is_some() {
                variants.push(variant);
            }
        }
        variants
    })
}

/// Adds the texts that a run took or gave to the pool. `index` is the test case's position in its batch.
fn remember_texts(archive: &mut Archive<'_>, case: &TestCase, results: &[Value], index: usize) {
    let turn = archive.evaluations + index as u64;
    let calls = &case.statements[case.isolation.first_call()..];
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

/// The test case with `unwrap`s added until its last result is an object. `None` if that result holds no object.
fn unwrapped(catalog: &Catalog, case: &TestCase, result: &Value) -> Option<TestCase> {
    let mut draft = Draft::of(catalog, case.statements.clone())?;
    let mut slot = case.len() - 1;
    let mut value = result;
    while !catalog[draft.type_of(slot)].is_custom {
        let ty = draft.type_of(slot);
        let (inner_type, inner) = value.parts(catalog, ty).next()?;
        let unwrap = catalog.unwrap_of(ty, |payload| payload == inner_type)?;
        slot = draft.push(unwrap, vec![Value::Slot(slot)])?;
        value = inner;
    }
    Some(draft.finish())
}
