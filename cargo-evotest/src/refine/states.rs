//! Tests of a type that has a state chart: they check the state after each step.

use anyhow::Result;
use evotest_runtime::protocol::{Ending, HANG_STEP_LIMIT};
use heck::ToSnakeCase;

use super::candidates::Job;
use super::runner::Runner;
use super::test::{Seen, Test};
use crate::model::catalog::{Catalog, Kind, OpId, Pass, TypeId};
use crate::model::test_case::{Draft, Statement, TestCase, Value};
use crate::project::api::FunctionId;
use crate::search::Problem;

/// The most sequences that are tried in place of one that deviated. They are run in one batch.
const SHORTCUT_LIMIT: usize = 1500;

/// The test case with a check of the state after each step, and the new index of its `subject`. With `unwraps_last`,
/// the object of the last step may be in an `Ok`.
pub fn with_state_checks(
    problem: &Problem,
    case: &TestCase,
    subject: usize,
    unwraps_last: bool,
) -> Option<(TestCase, usize)> {
    let catalog = &problem.catalog;
    let mut draft = Draft::new(catalog);
    let mut moved_to = Vec::new();
    for (index, statement) in case.statements.iter().enumerate() {
        let slot = draft.copy(statement, &moved_to)?;
        moved_to.push(Some(slot));
        let Some(observer) = observer_after(problem, case, statement) else {
            continue;
        };
        let object = object_after(catalog, case, index, observer);
        let next = case.statements.get(index + 1);
        let is_checked = next.is_some_and(|next| {
            catalog[next.op].function == Some(observer) && next.args == [Value::Slot(object)]
        });
        if !is_checked {
            let unwraps = unwraps_last && next.is_none();
            add_state_check(&mut draft, observer, moved_to[object]?, unwraps);
        }
    }
    Some((draft.finish(), moved_to[subject]?))
}

/// The function that gives the state, if `statement` is a step or unwraps the result of one.
fn observer_after(problem: &Problem, case: &TestCase, statement: &Statement) -> Option<FunctionId> {
    let catalog = &problem.catalog;
    let step = match statement.receiver() {
        Some(slot) if catalog[statement.op].kind == Kind::Unwrap => &case.statements[slot],
        _ => statement,
    };
    problem.observers.get(&catalog[step.op].function?).copied()
}

/// The slot that holds the object after the step at `index`: a borrowed receiver, or the result.
fn object_after(catalog: &Catalog, case: &TestCase, index: usize, observer: FunctionId) -> usize {
    let statement = &case.statements[index];
    let Some(receiver) = statement.receiver() else {
        return index;
    };
    let op = &catalog[statement.op];
    let param = &op.params[0];
    let is_borrowed = catalog[param.ty]
        .source(case.type_of(catalog, receiver))
        .is_some_and(|source| source.pass != Pass::Value);
    // A step may hand its object on to the next by reference. Observing the object itself would end that borrow.
    let is_chained = case.keeps(index) && call_of(catalog, observer, op.result).is_some();
    if param.name == "self" && is_borrowed && !is_chained {
        receiver
    } else {
        index
    }
}

/// The operation that calls `function` on a slot of this type.
fn call_of(catalog: &Catalog, function: FunctionId, ty: TypeId) -> Option<OpId> {
    catalog
        .consumers(ty)
        .find(|&op| catalog[op].function == Some(function))
}

/// Adds a call of the `observer` on a slot, if the slot holds its object. With `unwraps`, the
/// object may be in an `Ok`.
fn add_state_check(draft: &mut Draft<'_>, observer: FunctionId, slot: usize, unwraps: bool) {
    let catalog = draft.catalog;
    let ty = draft.type_of(slot);
    if let Some(op) = call_of(catalog, observer, ty) {
        draft.push(op, vec![Value::Slot(slot)]);
    } else if unwraps
        && let Some(unwrap) = catalog.unwrap_of(ty, |_| true)
        && let Some(inner) = draft.push(unwrap, vec![Value::Slot(slot)])
    {
        add_state_check(draft, observer, inner, false);
    }
}

/// The shortest of the `known` test cases, carried on with the last step of `case`, that does the
/// job.
pub fn shortcut<'a>(
    runner: &Runner<'_>,
    case: TestCase,
    known: impl Iterator<Item = &'a TestCase>,
    job: Job<'_>,
) -> Result<TestCase> {
    let catalog = &runner.problem.catalog;
    let last = &case.statements[case.len() - 1];
    // A step can follow another test case only if it needs nothing of its own but a receiver.
    if last.receiver().is_none() || last.args[1..].iter().any(|arg| arg.slots() != 0) {
        return Ok(case);
    }
    let mut candidates = Vec::new();
    for start in known {
        for length in 1..=start.len().min(case.len() - 1) {
            let prefix = start.prefix(length);
            for receiver in 0..length {
                candidates.extend(followed_by(catalog, &prefix, last, receiver));
            }
        }
    }
    candidates.retain(|candidate| candidate.len() < case.len());
    candidates.sort_by_key(|candidate| (candidate.len(), candidate.weight()));
    candidates.dedup();
    candidates.truncate(SHORTCUT_LIMIT);
    for report in runner.trace(&candidates, HANG_STEP_LIMIT, &[])? {
        let index = report.case as usize;
        if (job.is_done)(&candidates[index], &report) {
            return Ok(candidates.swap_remove(index));
        }
    }
    Ok(case)
}

/// `start`, and then `step` on its slot `receiver`.
fn followed_by(
    catalog: &Catalog,
    start: &TestCase,
    step: &Statement,
    receiver: usize,
) -> Option<TestCase> {
    let mut args = step.args.clone();
    args[0] = Value::Slot(receiver);
    let mut draft = Draft::of(catalog, start.statements.clone())?;
    draft.push(step.op, args)?;
    Some(draft.finish())
}

/// Turns a test whose last step deviates into one that asserts the diagram's state after each step,
/// and `expected` at the end.
pub fn expecting(runner: &Runner<'_>, test: Test, expected: &str) -> Result<Test> {
    let problem = runner.problem;
    let catalog = &problem.catalog;
    let Some((case, subject)) = with_state_checks(problem, &test.case, test.subject, true) else {
        return Ok(test);
    };
    let mut results = match runner.values(&case)? {
        Some(report) if matches!(report.ending, Ending::Panicked(_)) => Seen::all_of(&report),
        _ => return Ok(test),
    };
    results.resize(case.len(), Seen::UNKNOWN);
    for (seen, statement) in results.iter_mut().zip(&case.statements) {
        if !problem.gives_state(statement.op) {
            seen.value = Value::Unknown;
        }
    }
    let last = case.len() - 1;
    let state_type = case.type_of(catalog, last);
    results[last].value = variant(catalog, state_type, expected).unwrap_or(Value::Unknown);
    Ok(Test {
        case,
        subject,
        results,
        ..test
    })
}

/// The value of a variant, with nothing said about its fields.
fn variant(catalog: &Catalog, ty: TypeId, name: &str) -> Option<Value> {
    (0..).zip(catalog[ty].forms()).find_map(|(index, form)| {
        let fields = if form.is_borrow {
            vec![variant(catalog, form.fields[0], name)?]
        } else if form.name == name.to_snake_case() {
            vec![Value::Unknown; form.fields.len()]
        } else {
            return None;
        };
        Some(Value::Form(index, fields))
    })
}
