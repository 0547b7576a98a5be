//! Tells whether the options that a test sets make a difference to what it sees.

use anyhow::Result;

use super::candidates::Job;
use super::idiom;
use super::runner::Runner;
use super::test::Test;
use crate::model::catalog::Shape;
use crate::model::test_case::{Slots, TestCase, Value};

/// In place of a number that an option has by default.
const OTHER_NUMBERS: [i128; 3] = [42, 3, 1000];

/// Whether a test case would end in the same result without one of its builder's steps.
pub fn has_idle_option(runner: &Runner<'_>, case: &TestCase) -> Result<bool> {
    let catalog = &runner.problem.catalog;
    let without = |slot: usize| idiom::without_option(catalog, case, slot);
    let others = Vec::from_iter((0..case.len() - 1).filter_map(without));
    // What the test case writes to a `Write` has not been observed yet, so results cannot be compared.
    if others.is_empty() || case.sinks(catalog) != 0 {
        return Ok(false);
    }
    let own = runner.results(case)?.pop();
    for other in &others {
        if runner.results(other)?.pop() == own {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Improves the test of a builder's method: a value that makes a difference, and only the observers that show it.
pub fn sharpened(runner: &Runner<'_>, test: Test, job: Job<'_>) -> Result<Test> {
    let catalog = &runner.problem.catalog;
    let own = std::iter::once(test.case.clone());
    for case in own.chain(with_other_numbers(runner, &test)) {
        let Some(idle) = idle_observations(runner, &case, test.subject)? else {
            continue;
        };
        for case in [case.only(catalog, !idle), case] {
            let Some(report) = runner.returned_values(&case)? else {
                continue;
            };
            let mut sharp = Test::of_run(case, test.subject, &report, &runner.problem.goals);
            sharp.results[..test.subject].clone_from_slice(&test.results[..test.subject]);
            if job.is_done_by(runner, &sharp)? && sharp.asserts(catalog) {
                return Ok(sharp);
            }
        }
    }
    Ok(test)
}

/// The final observer calls that give the same result without the builder's `step`. `None` if all of them do.
fn idle_observations(runner: &Runner<'_>, case: &TestCase, step: usize) -> Result<Option<Slots>> {
    let catalog = &runner.problem.catalog;
    let Some(without) = idiom::without_option(catalog, case, step) else {
        return Ok(None);
    };
    let is_observation =
        |&slot: &usize| catalog[case.statements[slot].op].observer.is_some() && !case.keeps(slot);
    let observations = (step + 1..case.len()).rev().take_while(is_observation);
    let [own, other] = [runner.results(case)?, runner.results(&without)?];
    let mut idle: Slots = 0;
    let mut has_effect = false;
    for (slot, (own, other)) in observations.zip(own.iter().rev().zip(other.iter().rev())) {
        idle |= Slots::from(own == other) << slot;
        has_effect |= own != other;
    }
    Ok(has_effect.then_some(idle))
}

/// Variants of the test case with other numbers as the argument of its subject.
fn with_other_numbers(runner: &Runner<'_>, test: &Test) -> Vec<TestCase> {
    let call = &test.case.statements[test.subject];
    let ([_, Value::Int(_)], [_, param]) =
        (&call.args[..], &runner.problem.catalog[call.op].params[..])
    else {
        return Vec::new();
    };
    let Shape::Int { min, max, .. } = runner.problem.catalog[param.ty].shape else {
        return Vec::new();
    };
    let with = |number: i128| {
        let mut case = test.case.clone();
        case.statements[test.subject].args[1] = Value::Int(number);
        case
    };
    let fitting = OTHER_NUMBERS
        .into_iter()
        .filter(|it| (min..=max).contains(it));
    fitting.map(with).collect()
}
