//! Pins the wording of an error once, if it is the same in the whole suite.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::model::catalog::{Catalog, Kind, ObserverKind, OpId};
use crate::model::goals::TargetId;
use crate::model::test_case::Value;
use crate::refine::check::is_variant;
use crate::refine::runner::{Runner, reaches_all};
use crate::refine::test::Test;

/// Where an error has one message, leaves that to one test, and to the others only `is_err`.
pub fn pin_once(runner: &Runner<'_>, tests: &mut [Test]) -> Result<()> {
    let catalog = &runner.problem.catalog;
    let mut by_format: BTreeMap<OpId, Vec<usize>> = BTreeMap::new();
    for (index, test) in tests.iter().enumerate() {
        if let Some(last) = test.case.statements.last()
            && matches!(
                catalog[last.op].observer,
                Some(ObserverKind::Display | ObserverKind::Debug)
            )
        {
            by_format.entry(last.op).or_default().push(index);
        }
    }
    for group in by_format.values() {
        let message = |index: usize| tests[index].results.last();
        if group.iter().any(|&it| message(it) != message(group[0])) {
            continue;
        }
        let (failures, others): (Vec<usize>, Vec<usize>) = group
            .iter()
            .partition(|&&index| ends_in_message(catalog, &tests[index]));
        let Some(&keeper) = others.first().or(failures.first()) else {
            continue;
        };
        let mut has_shortened = false;
        for &index in failures.iter().filter(|&&index| index != keeper) {
            if let Some(test) = without_message(runner, &tests[index], &tests[keeper])? {
                tests[index] = test;
                has_shortened = true;
            }
        }
        // The wording is now what sets this test apart.
        let last = tests[keeper].case.len() - 1;
        if has_shortened && catalog[tests[keeper].case.statements[last].op].is_target {
            tests[keeper].subject = last;
        }
    }
    Ok(())
}

/// Whether the subject fails, and all that follows is to unwrap its error and format that.
fn ends_in_message(catalog: &Catalog, test: &Test) -> bool {
    let [subject, unwrap, format] = &test.case.statements[test.subject..] else {
        return false;
    };
    let result = &test.results[test.subject].value;
    is_variant(catalog, catalog[subject.op].result, result, "err")
        && catalog[unwrap.op].kind == Kind::Unwrap
        && unwrap.args == [Value::Slot(test.subject)]
        && format.args == [Value::Slot(test.subject + 1)]
}

/// The test up to its subject. `None` if that would miss a goal which the `keeper` does not meet.
fn without_message(runner: &Runner<'_>, test: &Test, keeper: &Test) -> Result<Option<Test>> {
    let problem = runner.problem;
    let length = test.subject + 1;
    let short = Test {
        case: test.case.prefix(length),
        results: test.results[..length].to_vec(),
        ..test.clone()
    };
    let met: BTreeSet<TargetId> = keeper.coverage_set.targets.iter().copied().collect();
    let mut needed = test.coverage_set.targets.clone();
    needed.retain(|target| !met.contains(target));
    let mut mutants = problem.goals.mutants_among(&needed);
    mutants.sort();
    let report = runner.trace_one(&short.as_asserted(&problem.catalog), &mutants)?;
    let does_job = report.is_some_and(|report| reaches_all(&report, &needed));
    Ok((does_job && short.asserts(&problem.catalog)).then_some(short))
}
