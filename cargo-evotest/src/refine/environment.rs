//! Makes the temporary directory of a test one that it needs, and one that reads well.

use anyhow::Result;
use evotest_runtime::protocol::Touch;

use super::runner::{Runner, isolated_batch};
use super::shrink::{Job, Shrinker};
use crate::model::goals::TargetId;
use crate::model::test_case::environment::{self, Given, PATHS};
use crate::model::test_case::{INPUTS, TestCase, Value};
use crate::search::needs_isolation;

/// The test case, in a temporary directory if it needs one in a new process. A worker that has run others does not show that,
/// if a static keeps what they have read.
pub fn with_isolation(runner: &Runner<'_>, case: TestCase) -> Result<TestCase> {
    if case.is_isolated || !runner.has_needed_isolation {
        return Ok(case);
    }
    let reports = runner.run([isolated_batch(&case, 0)])?.concat();
    if !reports.iter().any(|it| needs_isolation(&it.ending)) {
        return Ok(case);
    }
    Ok(case.isolated(&runner.problem.catalog).unwrap_or(case))
}

/// The test case with usual names for its paths and usual texts in its files, as far as it still does its job.
pub fn with_usual_files(
    runner: &Runner<'_>,
    case: TestCase,
    mutants: &[TargetId],
    job: Job<'_>,
) -> Result<TestCase> {
    if !case.is_isolated {
        return Ok(case);
    }
    let catalog = &runner.problem.catalog;
    let Some(mut shrinker) = Shrinker::start(runner, &case, mutants, job)? else {
        return Ok(case);
    };
    let touches = runner
        .values(&case)?
        .map(|it| it.touches)
        .unwrap_or_default();
    for touch in &touches {
        if let Touch::Path(path) = touch
            && !path.is_empty()
            && !PATHS.contains(&path.as_str())
        {
            let base = shrinker.case().clone();
            let is_given = given(&base).any(|(entry, _)| entry == Given::File(path.as_bytes()));
            let mut names = PATHS.to_vec();
            names.rotate_left(usize::from(!is_given));
            names.retain(|name| base.with_text(catalog, name.as_bytes(), "") == base);
            let renamed = names
                .iter()
                .map(|name| base.with_text(catalog, path.as_bytes(), name));
            shrinker.adopt_first(renamed.filter(|it| *it != base))?;
        }
    }
    // Without input, a test case has nothing to show its work on.
    if case.is_run(catalog) && touches.contains(&Touch::Input) {
        let base = shrinker.case().clone();
        if given(&base).all(|(entry, _)| entry != Given::Input) {
            shrinker.adopt_first(INPUTS.map(|it| base.with_entry(Given::Input, it.into())))?;
        }
    }
    let mut temp_dir = environment::empty();
    for position in 0..given(shrinker.case()).count() {
        let base = shrinker.case().clone();
        let entries: Vec<_> = given(&base).collect();
        let with_text = |text: &str| {
            let later = entries[position + 1..].iter();
            let own = environment::with_entry(temp_dir.clone(), entries[position].0, text.into());
            let whole = later.fold(own, |all, it| {
                environment::with_entry(all, it.0, it.1.to_vec())
            });
            with_temp_dir(&base, whole)
        };
        if !matches!(entries[position].0, Given::Variable(_)) {
            shrinker.adopt_first(INPUTS.map(with_text))?;
        }
        if let Some((entry, text)) = given(shrinker.case()).nth(position) {
            temp_dir = environment::with_entry(temp_dir, entry, text.to_vec());
        }
    }
    Ok(shrinker.case().clone())
}

fn given(case: &TestCase) -> impl Iterator<Item = (Given<'_>, &[u8])> {
    case.temp_dir().into_iter().flat_map(environment::entries)
}

fn with_temp_dir(case: &TestCase, temp_dir: Value) -> TestCase {
    let mut case = case.clone();
    case.statements[0].args.pop();
    case.statements[0].args.push(temp_dir);
    case
}
