//! The hidden verbs by which the project measures itself.

use std::time::Instant;

use anyhow::Result;
use rand::SeedableRng;
use serde_json::json;

use crate::exec::pool::WorkerPool;
use crate::executor::Executor;
use crate::goals::coverage::Footprint;
use crate::output::earlier::EarlierFile;
use crate::output::{self, Fate};
use crate::program::generate::{Builder, Pool};
use crate::program::literal::Supply;
use crate::random::Random;
use crate::search::{self, Settings};
use crate::subject::Subject;
use crate::suite::minimize::{Minimizer, choose};
use crate::suite::{self, Test};
use crate::system::confine::Confinement;
use crate::ui;

/// Renders random programs, unshrunk, and prints what came of compiling them, running them and reading them back.
pub fn sample(
    subject: &mut Subject<'_>,
    executor: &dyn Executor,
    confinement: &Confinement,
    seed: u64,
    count: usize,
) -> Result<()> {
    let (mut random, pool, problem) = (
        Random::seed_from_u64(seed),
        Pool::default(),
        &mut subject.problem,
    );
    let supply = Supply {
        random: &mut random,
        far: &problem.dictionary,
        near: &problem.dictionary,
        is_uniform: false,
    };
    let (mut builder, targets, mut programs) = (
        Builder::new(&problem.catalog, supply, &pool),
        problem.catalog.targets(),
        Vec::new(),
    );
    for turn in 0..count {
        let [first, second] = [(); 2].map(|()| builder.supply.below(programs.len()));
        let child = match targets.get(turn) {
            Some(&op) => builder.program(op),
            None => programs
                .get(first)
                .and_then(|parent| builder.breed(parent, &programs[second], &targets)),
        };
        programs.extend(child);
    }
    problem.seeds = programs;
    let tests: Vec<Test> = suite::replay(&subject.problem, executor, subject)?
        .earlier
        .into_iter()
        .flatten()
        .collect();
    let written = output::prepare(subject, &tests, &[], confinement)?;
    written.changes.apply()?;
    let dropped = tests
        .iter()
        .zip(&written.fates)
        .filter(|(_, fate)| !matches!(fate, Fate::Added | Fate::Present));
    let dropped: Vec<String> = dropped
        .map(|(test, fate)| format!("{}: {fate:?}", output::reproducer(subject, test)))
        .collect();
    let unread: Vec<String> = output::earlier::read(subject)?
        .iter()
        .flat_map(EarlierFile::unread)
        .collect();
    ui::print_verbatim(&format!(
        "{}\n",
        json!({ "tests": tests.len(), "dropped": dropped, "unread": unread })
    ));
    Ok(())
}

/// Searches once, and prints a line of JSON: when each goal was met, and with `minimizers` how those did.
///
/// `pool` must be new, since a worker holds back what it has seen.
pub fn trial(
    subject: &Subject<'_>,
    pool: &WorkerPool,
    settings: Settings,
    minimizers: bool,
) -> Result<()> {
    let (goals, started) = (&subject.problem.goals, Instant::now());
    let archive = search::search(&subject.problem, settings, pool, &|_| ())?;
    let seconds = started.elapsed().as_secs_f64();
    let met = goals.goal_points().filter_map(|point| {
        let (entry, it) = (archive.entries.iter().find(|entry| entry.footprint.has(point))?, goals.point(point));
        Some(json!({ "point": point, "kind": format!("{:?}", it.kind), "file": subject.workspace.relative(subject.file_of(it.body)), "line": it.line, "label": it.label, "evaluations": entry.found_at }))
    });
    let tests: Vec<(&Footprint, usize)> = archive
        .entries
        .iter()
        .map(|entry| (&entry.footprint, entry.program.weight()))
        .collect();
    let size = |minimizer| {
        choose(goals, &tests, minimizer)
            .into_iter()
            .filter(|is_kept| *is_kept)
            .count()
    };
    let suite = || json!({ "whole": tests.len(), "greedy": size(Minimizer::Greedy), "ga": size(Minimizer::Ga) });
    let line = json!({
        "seed": settings.seed,
        "without": settings.without.map(|method| format!("{method:?}").to_lowercase()),
        "seconds": seconds,
        "evaluations": archive.evaluations,
        "last_progress": archive.last_progress,
        "goals": { "met": archive.coverage.met, "total": goals.total() },
        "pairs": goals.goal_points().filter(|&point| goals.pair(point).is_some()).count(),
        "points": met.collect::<Vec<_>>(),
        "suite": minimizers.then(suite),
    });
    ui::print_verbatim(&format!("{line}\n"));
    Ok(())
}
