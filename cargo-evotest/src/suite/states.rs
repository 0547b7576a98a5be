//! Tests of a type that has a state chart: they look at the state after each step.

use anyhow::Result;
use evotest_runtime::protocol::Ending;
use heck::ToSnakeCase;

use super::runner::{Runner, results};
use super::shrink::Job;
use super::{Seen, Test};
use crate::api::FunctionId;
use crate::catalog::{Catalog, Kind, OpId, Pass, TypeId};
use crate::executor::AMPLE_FUEL;
use crate::program::draft::Draft;
use crate::program::{Program, Statement, Value};
use crate::search::Problem;

/// The most sequences that are tried in place of the one that strayed.
const SHORTCUT_LIMIT: usize = 1500;

/// Adds a call of the `observer` on a slot, if the slot holds its object. With `unwraps`, the object may be in an `Ok`.
fn look(draft: &mut Draft<'_>, observer: FunctionId, slot: usize, unwraps: bool) -> Option<usize> {
    let catalog = draft.catalog;
    let consumers = || {
        catalog[draft.type_of(slot)]
            .consumers
            .iter()
            .map(|(op, _)| *op)
    };
    let (direct, unwrap) = (
        consumers().find(|&op| catalog[op].function == Some(observer)),
        consumers().find(|&op| catalog[op].kind == Kind::Unwrap),
    );
    match direct {
        Some(op) => draft.push(op, vec![Value::Slot(slot)]),
        None => {
            let inner = draft.push(unwrap.filter(|_| unwraps)?, vec![Value::Slot(slot)])?;
            look(draft, observer, inner, false)
        }
    }
}

/// The program with a look at the state after each step, and where its statement `subject` has gone.
pub fn watched(
    problem: &Problem,
    program: &Program,
    subject: usize,
    unwraps: bool,
) -> Option<(Program, usize)> {
    let (catalog, mut moved_to) = (&problem.catalog, Vec::new());
    let mut draft = Draft::new(catalog);
    let observer_of = |statement: &Statement| {
        problem
            .observers
            .get(&catalog[statement.op].function?)
            .copied()
    };
    for (index, statement) in program.statements.iter().enumerate() {
        let own = draft.copy(statement, &moved_to)?;
        moved_to.push(Some(own));
        let first = if let Some(Value::Slot(slot)) = statement.args.first() {
            Some(*slot)
        } else {
            None
        };
        let step = first
            .filter(|_| catalog[statement.op].kind == Kind::Unwrap)
            .map_or(statement, |slot| &program.statements[slot]);
        let Some(observer) = observer_of(step) else {
            continue;
        };
        let is_lent = |slot: &usize| {
            catalog[catalog[statement.op].params[0].ty]
                .source(catalog[program.statements[*slot].op].result)
                .is_some_and(|it| it.pass != Pass::Value)
        };
        // A step may hand its object on to the next by reference. A look at the object itself would end that borrow.
        let consumers = &catalog[catalog[statement.op].result].consumers;
        let is_chained = program.kept >> index & 1 == 1
            && consumers
                .iter()
                .any(|(op, _)| catalog[*op].function == Some(observer));
        let receiver = first
            .filter(is_lent)
            .filter(|_| catalog[statement.op].params[0].name == "self" && !is_chained);
        let (object, next) = (receiver.unwrap_or(index), program.statements.get(index + 1));
        if !next.is_some_and(|next| {
            catalog[next.op].function == Some(observer) && next.args == [Value::Slot(object)]
        }) {
            look(
                &mut draft,
                observer,
                moved_to[object]?,
                unwraps && next.is_none(),
            );
        }
    }
    Some((draft.finish(), moved_to[subject]?))
}

/// The shortest of the `known` programs, carried on with the last step of `program`, that does the job.
pub fn shortcut<'a>(
    runner: &Runner<'_>,
    program: Program,
    known: impl Iterator<Item = &'a Program>,
    job: Job<'_>,
) -> Result<Program> {
    let (catalog, last) = (
        &runner.problem.catalog,
        &program.statements[program.len() - 1],
    );
    let mut candidates: Vec<Program> = Vec::new();
    for start in known.filter(|_| matches!(last.args.first(), Some(Value::Slot(_)))) {
        for (length, slot) in (1..=start.len().min(program.len() - 1))
            .flat_map(|length| (0..length).map(move |slot| (length, slot)))
        {
            let args = [Value::Slot(slot)]
                .into_iter()
                .chain(
                    last.args[1..]
                        .iter()
                        .filter(|arg| arg.slots() == 0)
                        .cloned(),
                )
                .collect::<Vec<Value>>();
            let draft = Draft::of(catalog, start.prefix(length).statements)
                .filter(|_| args.len() == last.args.len());
            candidates.extend(
                draft
                    .and_then(|mut draft| draft.push(last.op, args).map(|_| draft.finish()))
                    .filter(|it| it.len() < program.len()),
            );
        }
    }
    candidates.sort_by_key(|it| (it.len(), it.weight()));
    candidates.dedup();
    candidates.truncate(SHORTCUT_LIMIT);
    let found = runner
        .against(&candidates, AMPLE_FUEL, &[])?
        .reports
        .into_iter()
        .find(|report| job(&candidates[report.case as usize], report));
    Ok(found.map_or(program, |report| {
        candidates.swap_remove(report.case as usize)
    }))
}

/// The value of a variant, with nothing said about its fields.
fn variant(catalog: &Catalog, ty: TypeId, name: &str) -> Option<Value> {
    (0..)
        .zip(catalog[ty].forms())
        .find_map(|(index, form)| match () {
            _ if form.is_borrow => Some(Value::Form(
                index,
                vec![variant(catalog, form.fields[0], name)?],
            )),
            _ => (form.name == name.to_snake_case())
                .then(|| Value::Form(index, vec![Value::Unknown; form.fields.len()])),
        })
}

/// Turns a test whose last step strays into one that asserts the diagram's state after each step, and `expected` at the end.
pub fn expecting(runner: &Runner<'_>, test: Test, expected: &str) -> Result<Test> {
    let (problem, catalog) = (runner.problem, &runner.problem.catalog);
    let Some((program, subject)) = watched(problem, &test.program, test.subject, true) else {
        return Ok(test);
    };
    let Some(report) = runner
        .values(&program)?
        .filter(|report| matches!(report.ending, Ending::Panicked(_)))
    else {
        return Ok(test);
    };
    let is_look = |op: OpId| {
        catalog[op].function.is_some_and(|function| {
            problem
                .observers
                .values()
                .any(|observer| *observer == function)
        })
    };
    let mut results = results(&report);
    results.resize(
        program.len(),
        Seen {
            value: Value::Unknown,
            needs_drop: false,
        },
    );
    results
        .iter_mut()
        .zip(&program.statements)
        .filter(|(_, it)| !is_look(it.op))
        .for_each(|(seen, _)| seen.value = Value::Unknown);
    let last = program.len() - 1;
    results[last].value = variant(
        catalog,
        catalog[program.statements[last].op].result,
        expected,
    )
    .unwrap_or(Value::Unknown);
    Ok(Test {
        program,
        subject,
        results,
        ..test
    })
}
