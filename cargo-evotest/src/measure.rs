//! The hidden verbs by which the project measures itself.

use std::time::Instant;

use anyhow::Result;
use rand::SeedableRng;
use serde::Serialize;
use serde_json::{Value, json};

use crate::executor::Executor;
use crate::goals::coverage::Footprint;
use crate::goals::{Goals, PointId};
use crate::program::Program;
use crate::program::generate::{Builder, Pool};
use crate::program::literal::Supply;
use crate::random::Random;
use crate::search::archive::Archive;
use crate::search::{self, Problem, Settings};
use crate::source::SiteId;
use crate::suite::minimize::{Minimizer, choose};
use crate::ui;

/// What came of writing random programs as tests.
#[derive(Serialize)]
pub struct Sample {
    pub tests: usize,
    /// Those that did not compile or pass, each with the reason.
    pub dropped: Vec<String>,
    /// Those that could not be read back.
    pub unread: Vec<String>,
}

impl Sample {
    pub fn print(&self) {
        print_line(&json!(self));
    }
}

/// Up to `count` programs: one for each target, and then children of those.
pub fn random_programs(problem: &Problem, seed: u64, count: usize) -> Vec<Program> {
    let mut random = Random::seed_from_u64(seed);
    let supply = Supply {
        random: &mut random,
        far: &problem.dictionary,
        near: &problem.dictionary,
        is_uniform: false,
    };
    let pool = Pool::default();
    let mut builder = Builder::new(&problem.catalog, supply, &pool);
    let targets = problem.catalog.targets();
    let mut programs = Vec::new();
    for turn in 0..count {
        let first = builder.supply.below(programs.len());
        let second = builder.supply.below(programs.len());
        let child = match targets.get(turn) {
            Some(&op) => builder.program(op),
            None if programs.is_empty() => None,
            None => builder.breed(&programs[first], &programs[second], &targets),
        };
        programs.extend(child);
    }
    programs
}

/// Searches once, and prints a line of JSON that says when each goal was met.
pub fn trial(
    problem: &Problem,
    executor: &dyn Executor,
    settings: Settings,
    compares_minimizers: bool,
    file_of: &dyn Fn(SiteId) -> String,
) -> Result<()> {
    let goals = &problem.goals;
    let started = Instant::now();
    let archive = search::search(problem, settings, executor, &|_| ())?;
    let seconds = started.elapsed().as_secs_f64();

    let describe = |id: PointId| {
        let entry = archive.entries.iter().find(|it| it.footprint.has(id))?;
        let point = goals.point(id);
        Some(json!({
            "point": id,
            "kind": format!("{:?}", point.kind),
            "file": file_of(goals.site(point.body)),
            "line": point.line,
            "label": point.label,
            "evaluations": entry.found_at,
        }))
    };
    let met: Vec<Value> = goals.goal_points().filter_map(describe).collect();
    let pairs = goals.goal_points().filter_map(|point| goals.pair(point));
    print_line(&json!({
        "seed": settings.seed,
        "without": settings.without.map(|method| format!("{method:?}").to_lowercase()),
        "seconds": seconds,
        "evaluations": archive.evaluations,
        "last_progress": archive.last_progress,
        "goals": { "met": archive.coverage.met, "total": goals.total() },
        "pairs": pairs.count(),
        "points": met,
        "suite": compares_minimizers.then(|| suite_sizes(goals, &archive)),
    }));
    Ok(())
}

/// How many of the archive's programs each minimizer keeps.
fn suite_sizes(goals: &Goals, archive: &Archive<'_>) -> Value {
    let tests: Vec<(&Footprint, usize)> = archive
        .entries
        .iter()
        .map(|entry| (&entry.footprint, entry.program.weight()))
        .collect();
    let size = |minimizer| {
        let kept = choose(goals, &tests, minimizer);
        kept.into_iter().filter(|&is_kept| is_kept).count()
    };
    json!({ "whole": tests.len(), "greedy": size(Minimizer::Greedy), "ga": size(Minimizer::Ga) })
}

fn print_line(value: &Value) {
    ui::print_verbatim(&format!("{value}\n"));
}
