//! The hidden verbs by which the project measures itself.

use std::time::Instant;

use anyhow::{Result, ensure};
use evotest_runtime::model::Level;
use serde_json::json;

use crate::cargo::Unit;
use crate::cargo::support::Support;
use crate::goals::PointKind;
use crate::goals::coverage::Footprint;
use crate::mirror::Mirror;
use crate::pipeline::Run;
use crate::search::executor::Executor;
use crate::search::{self, Settings};
use crate::subject::Subject;
use crate::suite::minimize::{Minimizer, choose};
use crate::ui;

/// Runs a unit's own unit tests with probes in, unconfined, as `cargo test` would.
pub fn self_check(run: &Run<'_>, unit: &Unit, support: &Support) -> Result<()> {
    let call = run.workspace.test_invocation(unit)?;
    let mut mirror = Mirror::create(run.workspace.work.join("self-check"), &call, &run.workspace.work, Level::Mutants)?;
    let (tests, bodies) = mirror.build_alone(&call, support, &["--test"])?;
    let stepped_down = mirror.sites.iter().filter(|site| site.trouble.is_some()).count();
    run.ui.status("Probed", &format!("{} bodies of {}; {stepped_down} stepped down", bodies.len(), unit.title()));
    ensure!(
        call.command(&tests).current_dir(unit.folder()).arg("--quiet").status()?.success(),
        "the tests fail with probes in"
    );
    Ok(())
}

/// Searches once for each seed, and prints a line of JSON for each: when each goal was met, and how the minimizers did.
pub fn trials(subject: &Subject<'_>, executor: &dyn Executor, settings: Settings, seeds: u64) -> Result<()> {
    let goals = &subject.problem.goals;
    for seed in 1..=seeds {
        let started = Instant::now();
        let archive = search::search(&subject.problem, Settings { seed, ..settings }, executor, &|_| ())?;
        let seconds = started.elapsed().as_secs_f64();
        let met = goals.goal_points().filter_map(|point| {
            let (entry, kind) =
                (archive.entries.iter().find(|entry| entry.footprint.has(point))?, goals.point(point).kind);
            Some(json!({ "point": point, "is_pair": kind == PointKind::Pair, "evaluations": entry.found_at }))
        });
        let tests: Vec<(&Footprint, usize)> =
            archive.entries.iter().map(|entry| (&entry.footprint, entry.program.weight())).collect();
        let size = |minimizer| choose(goals, &tests, minimizer).into_iter().filter(|is_kept| *is_kept).count();
        let line = json!({
            "seed": seed,
            "seconds": seconds,
            "evaluations": archive.evaluations,
            "last_progress": archive.last_progress,
            "goals": { "met": archive.coverage.met, "total": goals.total() },
            "pairs": goals.goal_points().filter(|&point| goals.pair(point).is_some()).count(),
            "points": met.collect::<Vec<_>>(),
            "suite": { "whole": tests.len(), "greedy": size(Minimizer::Greedy), "ga": size(Minimizer::Ga) },
        });
        ui::print_verbatim(&format!("{line}\n"));
    }
    Ok(())
}
