//! Gives each subject a case in which it does something, and each predicate both its answers.
//!
//! Goals alone do not ask for that: the intersection of two empty sets may meet all of its
//! function's, and would pass if the function did nothing.

use std::collections::BTreeSet;

use anyhow::Result;
use evotest_runtime::protocol::{Ending, Report};
use rand::SeedableRng;

use super::merge::{is_only_for_pairs, with_looks};
use super::runner::Runner;
use super::{Seen, Test, idiom, observe, shrink, stability};
use crate::catalog::{Catalog, OpId, Shape, TypeId};
use crate::executor::FUEL;
use crate::program::draft::Draft;
use crate::program::generate::Builder;
use crate::program::literal::Supply;
use crate::program::{Program, Value};
use crate::random::Random;
use crate::search::archive::Archive;

/// How many programs of the archive, and how many new ones, are tried for one subject.
const KNOWN_TRIES: usize = 24;
const NEW_TRIES: usize = 48;

/// What a call shows of its function.
#[derive(Clone, Copy, PartialEq)]
enum Evidence {
    Answer(bool),
    /// It changes an object, or gives something that is not empty or zero.
    Work,
}

/// Takes out of `tests` those that show their subjects at work, and adds any that are missing.
/// Subjects among the `settled` are left as they are.
pub fn take_cases(
    runner: &Runner<'_>,
    archive: &Archive<'_>,
    tests: &mut Vec<Test>,
    settled: &BTreeSet<OpId>,
) -> Result<Vec<Test>> {
    let catalog = &runner.problem.catalog;
    let subjects: BTreeSet<OpId> = tests.iter().map(Test::subject_op).collect();
    let mut taken = Vec::new();
    let mut made = Vec::new();
    for &op in subjects.difference(settled) {
        let of_op = tests.iter().filter(|test| test.subject_op() == op);
        let model = of_op.min_by_key(|test| test.program.len()).cloned();
        let Some(model) = model.filter(|_| !catalog[op].params.is_empty()) else {
            continue;
        };
        let all_wanted = match catalog[catalog[op].result].shape {
            Shape::Bool => &[Evidence::Answer(true), Evidence::Answer(false)][..],
            _ => &[Evidence::Work],
        };
        for &wanted in all_wanted {
            match position_of(runner, tests, op, wanted)? {
                Some(index) => taken.push(tests.remove(index)),
                None => made.extend(new_case(runner, archive, &model, wanted)?),
            }
        }
    }
    if !made.is_empty() {
        taken.extend(stability::confirm(runner, made)?.into_iter().flatten());
    }
    Ok(taken)
}

fn position_of(
    runner: &Runner<'_>,
    tests: &[Test],
    op: OpId,
    wanted: Evidence,
) -> Result<Option<usize>> {
    for (index, test) in tests.iter().enumerate() {
        // A test that is only for pairs may yet be merged into another.
        if test.subject_op() == op
            && !is_only_for_pairs(&runner.problem.goals, test)
            && evidence(runner, &test.program, test.subject)? == Some(wanted)
        {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

/// A test of the subject of `model`, whose looks tell whether a call shows what is `wanted`.
fn new_case(
    runner: &Runner<'_>,
    archive: &Archive<'_>,
    model: &Test,
    wanted: Evidence,
) -> Result<Option<Test>> {
    let catalog = &runner.problem.catalog;
    let op = model.subject_op();
    let shows_it = |program: &Program, report: &Report| {
        let Some(subject) = program.len().checked_sub(1) else {
            return false;
        };
        program.statements[subject].op == op
            && report.ending == Ending::Returned
            && report.is_success()
            && !runner.may_vary(program, report)
            && with_looks(catalog, program, subject, model).is_some_and(|whole| {
                evidence(runner, &whole, subject).is_ok_and(|shown| shown == Some(wanted))
            })
    };
    let programs = candidates(runner, archive, op);
    let reports = runner.trace(&programs, FUEL, &[])?;
    let Some(found) = reports
        .iter()
        .find(|it| shows_it(&programs[it.case as usize], it))
    else {
        return Ok(None);
    };
    let program = programs[found.case as usize].clone();
    let program = shrink::shrink(runner, program, &[], &shows_it)?;
    let program = idiom::rebuild(runner, program, &[], &shows_it)?;
    let program = super::typical::make_typical(runner, program, &[], &shows_it)?;
    let subject = program.len() - 1;
    let Some(mut test) = observe::focused(runner, &program, subject, &[], &|_, _| true)? else {
        return Ok(None);
    };
    runner.add_kills(&mut test, &mut BTreeSet::new())?;
    Ok(test.asserts(catalog).then_some(test))
}

/// Programs that end in a call of `op`, the lightest first.
fn candidates(runner: &Runner<'_>, archive: &Archive<'_>, op: OpId) -> Vec<Program> {
    let problem = runner.problem;
    let up_to_call = |program: &Program| {
        let index = program.statements.iter().rposition(|it| it.op == op)?;
        Some(program.prefix(index + 1))
    };
    let successes = archive.entries.iter().filter(|it| it.footprint.is_success);
    let known = successes
        .map(|it| &it.program)
        .chain(&archive.corpus)
        .filter_map(|it| up_to_call(it));
    let mut programs: Vec<Program> = known.take(KNOWN_TRIES).collect();
    let supply = Supply {
        random: &mut Random::seed_from_u64(0),
        far: &problem.dictionary,
        near: &problem.dictionary,
        is_uniform: false,
    };
    let mut builder = Builder::new(&problem.catalog, supply, runner.pool);
    programs.extend((0..NEW_TRIES).filter_map(|_| up_to_call(&builder.program(op)?)));
    programs.sort_by_cached_key(Program::weight);
    programs
}

/// What the statement at `subject` and the looks after it show. `None` if nothing.
fn evidence(runner: &Runner<'_>, program: &Program, subject: usize) -> Result<Option<Evidence>> {
    let catalog = &runner.problem.catalog;
    let Some(report) = runner.returned_values(program)? else {
        return Ok(None);
    };
    let results = Seen::all_of(&report);
    let Some(own) = results.get(subject).filter(|_| report.is_success()) else {
        return Ok(None);
    };
    let type_of = |index: usize| catalog[program.statements[index].op].result;
    if let Shape::Bool = catalog[type_of(subject)].shape {
        return Ok(Some(Evidence::Answer(own.value == Value::Int(1))));
    }
    if program.statements[subject].args.iter().any(is_empty) {
        return Ok(None);
    }
    let is_mutator =
        catalog[type_of(subject)].is_unit() && program.changed_by(catalog, subject) != 0;
    let works = if is_mutator {
        let mut draft = Draft::new(catalog);
        draft.copy_some(program, !(1 << subject));
        let without = runner.returned_values(&draft.finish())?;
        without.is_none_or(|it| Seen::all_of(&it).get(subject..) != results.get(subject + 1..))
    } else {
        let mut shown = results.iter().enumerate().skip(subject);
        shown.any(|(index, seen)| has_substance(catalog, type_of(index), &seen.value))
    };
    Ok(works.then_some(Evidence::Work))
}

/// Whether an argument is a text or a list with nothing in it, or a reference to one.
fn is_empty(arg: &Value) -> bool {
    match arg {
        Value::Text(text) => text.is_empty(),
        Value::List(items) => items.is_empty(),
        Value::Form(_, fields) => matches!(&fields[..], [only] if is_empty(only)),
        _ => false,
    }
}

/// Whether a value is more than a function that did nothing might give.
fn has_substance(catalog: &Catalog, ty: TypeId, value: &Value) -> bool {
    match value {
        Value::Int(number) => *number != 0,
        Value::Float(number) => *number != 0.0,
        Value::Text(text) => !text.is_empty(),
        Value::List(items) => !items.is_empty(),
        Value::Form(form, _) if catalog[ty].failure_form() == Some(*form as usize) => false,
        Value::Form(_, fields) => {
            let mut parts = fields.iter().enumerate();
            let wraps_data = catalog[ty].failure_form().is_some()
                && matches!(
                    fields[..],
                    [Value::Int(_) | Value::Text(_) | Value::List(_)]
                );
            catalog[ty].forms().len() > 1 && !wraps_data
                || parts.any(|(index, field)| {
                    has_substance(catalog, value.child_type(catalog, ty, index), field)
                })
        }
        Value::Slot(_) | Value::Unknown => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_option_has_the_substance_of_what_it_holds() {
        let catalog = Catalog::of_source("pub fn find(n: u8) -> Option<u8> { None }");
        let ty = catalog[catalog.targets()[0]].result;
        let some = |number| Value::Form(1, vec![Value::Int(number)]);
        assert!(!has_substance(&catalog, ty, &Value::Form(0, Vec::new())));
        assert!(!has_substance(&catalog, ty, &some(0)));
        assert!(has_substance(&catalog, ty, &some(3)));
    }
}
