//! Makes the scratch folder of a test one that it needs, and one that reads well.

use anyhow::Result;
use evotest_runtime::protocol::Touch;

use super::runner::{Runner, isolated_batch};
use super::shrink::{Job, Shrinker};
use crate::goals::PointId;
use crate::program::world::{self, Entry, PATHS};
use crate::program::{INPUTS, Program, Value};
use crate::search::wants_world;

/// The program, in a scratch folder if it needs one in a new process. A worker that has run others does not show that,
/// if a static keeps what they have read.
pub fn housed(runner: &Runner<'_>, program: Program) -> Result<Program> {
    if program.has_world || !runner.has_met_world {
        return Ok(program);
    }
    let reports = runner.run([isolated_batch(&program, 0)])?.concat();
    if !reports.iter().any(|it| wants_world(&it.ending)) {
        return Ok(program);
    }
    Ok(program.in_world(&runner.problem.catalog).unwrap_or(program))
}

/// The program with usual names for its paths and usual texts in its files, as far as it still does its job.
pub fn furnished(
    runner: &Runner<'_>,
    program: Program,
    mutants: &[PointId],
    job: Job<'_>,
) -> Result<Program> {
    if !program.has_world {
        return Ok(program);
    }
    let catalog = &runner.problem.catalog;
    let Some(mut shrinker) = Shrinker::start(runner, &program, mutants, job)? else {
        return Ok(program);
    };
    let touches = runner
        .values(&program)?
        .map(|it| it.touches)
        .unwrap_or_default();
    for touch in &touches {
        if let Touch::Path(path) = touch
            && !path.is_empty()
            && !PATHS.contains(&path.as_str())
        {
            let base = shrinker.program().clone();
            let is_given = given(&base).any(|(entry, _)| entry == Entry::File(path.as_bytes()));
            let mut names = PATHS.to_vec();
            names.rotate_left(usize::from(!is_given));
            names.retain(|name| base.with_text(catalog, name.as_bytes(), "") == base);
            let renamed = names
                .iter()
                .map(|name| base.with_text(catalog, path.as_bytes(), name));
            shrinker.adopt_first(renamed.filter(|it| *it != base))?;
        }
    }
    // Without input, a program has nothing to show its work on.
    if program.is_run(catalog) && touches.contains(&Touch::Input) {
        let base = shrinker.program().clone();
        if given(&base).all(|(entry, _)| entry != Entry::Input) {
            shrinker.adopt_first(INPUTS.map(|it| base.with_entry(Entry::Input, it.into())))?;
        }
    }
    let mut scratch = world::empty();
    for position in 0..given(shrinker.program()).count() {
        let base = shrinker.program().clone();
        let entries: Vec<_> = given(&base).collect();
        let with_text = |text: &str| {
            let later = entries[position + 1..].iter();
            let own = world::with_entry(scratch.clone(), entries[position].0, text.into());
            let whole = later.fold(own, |all, it| world::with_entry(all, it.0, it.1.to_vec()));
            with_scratch(&base, whole)
        };
        if !matches!(entries[position].0, Entry::Variable(_)) {
            shrinker.adopt_first(INPUTS.map(with_text))?;
        }
        if let Some((entry, text)) = given(shrinker.program()).nth(position) {
            scratch = world::with_entry(scratch, entry, text.to_vec());
        }
    }
    Ok(shrinker.program().clone())
}

fn given(program: &Program) -> impl Iterator<Item = (Entry<'_>, &[u8])> {
    program.scratch().into_iter().flat_map(world::entries)
}

fn with_scratch(program: &Program, scratch: Value) -> Program {
    let mut program = program.clone();
    program.statements[0].args.pop();
    program.statements[0].args.push(scratch);
    program
}
