//! The looks at what a case has done to its world.

use anyhow::Result;
use evotest_runtime::names::is_free_variable;
use evotest_runtime::protocol::{Report, Touch};

use super::observer::Observer;
use crate::catalog::world::Binary;
use crate::program::world::{self, Entry};
use crate::program::{Program, Value};
use crate::suite::runner::Runner;
use crate::suite::{Seen, Test};

/// More would bury what the test is about.
const VARIABLE_LIMIT: usize = 3;

/// The test of a run of the binary: its exit code, and whatever it has printed or changed.
pub fn of_run(runner: &Runner<'_>, binary: &Binary, program: &Program) -> Result<Option<Test>> {
    let catalog = &runner.problem.catalog;
    let run = |looks: &[_]| match program.with_looks_at_run(catalog, looks) {
        Some(watched) => Ok(runner.returned_values(&watched)?.map(|it| (watched, it))),
        None => anyhow::Ok(None),
    };
    let Some((_, report)) = run(&binary.main_looks())? else {
        return Ok(None);
    };
    let [_, code, stdout, error, files] = &Seen::all_of(&report)[..] else {
        return Ok(None);
    };
    let has_failed = code.value != Value::Int(0);
    let has_changed = has_changed(program, &files.value.children()[0]);
    let mut looks = vec![binary.code];
    match &stdout.value {
        Value::Unknown => looks.push(binary.stdout_length),
        text if !text.is_empty() || !has_failed && !has_changed => looks.push(binary.stdout),
        _ => {}
    }
    if matches!(&error.value, Value::Text(line) if !line.is_empty()) {
        looks.push(binary.error);
    }
    if has_changed {
        looks.push(binary.files);
    }
    // A `main` that does nothing at all needs no test.
    if !has_failed
        && looks.len() == 2
        && stdout.value.is_empty()
        && report.hits.len() <= 1
        && !has_changed
    {
        looks.clear();
    }
    let goals = &runner.problem.goals;
    Ok(run(&looks)?.map(|(watched, report)| Test::of_run(watched, 0, &report, goals)))
}

/// Whether a listing of files is another than the one with which the program starts.
fn has_changed(program: &Program, listing: &Value) -> bool {
    let file = |(entry, text): (Entry<'_>, &[u8])| match entry {
        Entry::File(path) => Some(Value::Form(
            0,
            vec![Value::Text(path.to_vec()), Value::Text(text.to_vec())],
        )),
        _ => None,
    };
    let entries = program.scratch().map(world::entries).unwrap_or_default();
    let given: Vec<Value> = entries.into_iter().filter_map(file).collect();
    let left = listing.children();
    left.len() != given.len() || !given.iter().all(|it| left.contains(it))
}

/// Adds looks at the files and the variables that `program` has changed. `report` is of its run.
pub fn look(
    runner: &Runner<'_>,
    observer: &mut Observer<'_>,
    program: &Program,
    report: &Report,
) -> Result<()> {
    let catalog = &runner.problem.catalog;
    let Some(world) = catalog.world.as_ref().filter(|_| program.has_world) else {
        return Ok(());
    };
    let mut looks = Vec::new();
    for touch in &report.touches {
        match touch {
            Touch::NewVariable(name) if is_free_variable(name) => {
                looks.push((world.variable, vec![world::text(name)]));
            }
            _ => {}
        }
    }
    looks.truncate(VARIABLE_LIMIT);
    looks.push((world.files, Vec::new()));
    let ending = program
        .statements
        .iter()
        .rev()
        .take_while(|it| world.is_look(it.op));
    looks.retain(|(op, args)| !ending.clone().any(|it| it.op == *op && it.args == *args));
    for (op, args) in looks {
        let mut draft = observer.draft.clone();
        draft.push(op, args);
        let report = runner.returned_values(&draft.clone().finish())?;
        let seen = report.and_then(|it| Seen::all_of(&it).pop());
        if seen.is_some_and(|it| op != world.files || has_changed(program, &it.value)) {
            observer.draft = draft;
        }
    }
    Ok(())
}
