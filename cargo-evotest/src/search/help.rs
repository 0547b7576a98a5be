//! Asks a binary for its help, and so learns its flags.

use anyhow::Result;
use evotest_runtime::protocol::{Detail, HANG_STEP_LIMIT};

use super::problem::Problem;
use crate::execute::executor::{Batch, Executor};
use crate::model::catalog::environment::Binary;
use crate::model::catalog::{Catalog, Help};
use crate::model::test_case::{Draft, Value, environment};

/// Both flags are tried: the long help names more values, but the short one may be all that fits or all that exists.
const HELP_FLAGS: [&str; 2] = ["--help", "-h"];

pub fn learn(problem: &mut Problem, executor: &dyn Executor) -> Result<()> {
    let catalog = &problem.catalog;
    let Some(binary) = catalog.binary() else {
        return Ok(());
    };
    let mut usage = Help::default();
    for flag in HELP_FLAGS {
        usage.read(&output(catalog, binary, executor, &[flag])?, None);
    }
    for (command, _) in usage.commands.clone() {
        for flag in HELP_FLAGS {
            usage.read(
                &output(catalog, binary, executor, &[&command, flag])?,
                Some(&command),
            );
        }
    }
    if let Some(binary) = problem
        .catalog
        .environment
        .as_mut()
        .and_then(|it| it.binary.as_mut())
    {
        binary.usage = usage;
    }
    Ok(())
}

fn output(
    catalog: &Catalog,
    binary: &Binary,
    executor: &dyn Executor,
    words: &[&str],
) -> Result<String> {
    let mut draft = Draft::new(catalog);
    let words = Value::List(words.iter().map(|it| environment::text(it)).collect());
    draft.push(binary.run, vec![words, environment::empty()]);
    if draft
        .push(binary.stdout_lines, vec![Value::Slot(0)])
        .is_none()
    {
        return Ok(String::new());
    }
    let batch = Batch::new([&draft.finish()], Detail::Values, HANG_STEP_LIMIT);
    let report = executor.submit(batch)()?.reports.pop();
    let lines = report.and_then(|mut it| it.results.pop());
    let lines = lines.map_or(Value::Unknown, |it| it.value.into());
    let line = |line: &Value| match line {
        Value::Text(text) => format!("{}\n", String::from_utf8_lossy(text)),
        _ => String::new(),
    };
    Ok(lines.children().iter().map(line).collect())
}
