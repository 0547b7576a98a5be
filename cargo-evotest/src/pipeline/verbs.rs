//! What each verb does with one library or binary.

use anyhow::Result;
use tracing::info_span;

use super::target::Target;
use super::{Context, Outcome, generate, record, stages, update};
use crate::cargo::support::Support;
use crate::measure::{self, Sample};
use crate::options::Verb;
use crate::output::{Status, StoredFile, portable};
use crate::report::Report;
use crate::search::{Method, Settings};
use crate::source::SiteId;
use crate::suite::Test;
use crate::tree::Changes;

pub fn carry_out(
    context: &Context,
    target: &mut Target<'_>,
    support: &Support,
    settings: Settings,
    outcome: &mut Outcome,
) -> Result<()> {
    match &context.options.verb {
        None | Some(Verb::Merge { .. }) => generate(context, target, support, settings, outcome),
        Some(Verb::Diff { .. }) => unreachable!("it takes two revisions through the stages itself"),
        Some(Verb::List) => list(context, target),
        Some(Verb::Update) => update::update(context, target, outcome),
        Some(Verb::Clean) => clean(context, target, outcome),
        Some(Verb::Coverage { .. } | Verb::SelfCheck) => {
            coverage(context, target, support, &mut outcome.report)
        }
        Some(Verb::Trials {
            seeds,
            without,
            minimizers,
        }) => trials(context, target, settings, *seeds, without, *minimizers),
        Some(Verb::Sample { count }) => sample(context, target, settings.seed, *count),
    }
}

fn list(context: &Context, target: &mut Target<'_>) -> Result<()> {
    // A file that a run would refuse is refused here too.
    target.read_earlier_tests(&Changes::default())?;
    let inventory = target.inventory();
    for id in inventory.listed() {
        let function = &inventory.api.functions[id];
        let file = context.workspace.relative(&function.file);
        let obstacle = inventory.obstacle(id);
        context.ui.listing(
            &inventory.name(id),
            &file,
            function.line,
            obstacle.as_deref(),
        );
    }
    Ok(())
}

fn clean(context: &Context, target: &mut Target<'_>, outcome: &mut Outcome) -> Result<()> {
    let layout = target.author().layout;
    layout.gather_private_files(&mut outcome.changes)?;
    let earlier = target.read_earlier_tests(&outcome.changes)?;
    let _span = info_span!("verify").entered();
    let revised = target
        .author()
        .clean(&earlier, &context.selection, &mut outcome.changes)?;
    record::record_revision(revised, &mut outcome.report);
    stages::make_safe(context, target, outcome)
}

fn coverage(
    context: &Context,
    target: &mut Target<'_>,
    support: &Support,
    report: &mut Report,
) -> Result<()> {
    let approached = stages::run_own_tests(context, target, support, report)?;
    record::record_own_tests(context, target, &approached, report);
    Ok(())
}

fn trials(
    context: &Context,
    target: &mut Target<'_>,
    settings: Settings,
    seeds: u64,
    left_out: &[Method],
    compares_minimizers: bool,
) -> Result<()> {
    target.read_earlier_tests(&Changes::default())?;
    let problem = &target.built.problem;
    let file_of = |site: SiteId| context.workspace.relative(&target.mirror.sites[site].file);
    let mut variants = vec![None];
    variants.extend(left_out.iter().copied().map(Some));
    for seed in 1..=seeds {
        for &without in &variants {
            let settings = Settings {
                seed,
                without,
                ..settings
            };
            // A worker holds back what it has seen, so each search needs new ones.
            let pool = target.start_workers(context)?;
            measure::trial(problem, &pool, settings, compares_minimizers, &file_of)?;
        }
    }
    Ok(())
}

/// Writes random programs, unshrunk, and then reads them back.
fn sample(context: &Context, target: &mut Target<'_>, seed: u64, count: usize) -> Result<()> {
    target.built.problem.seeds = measure::random_programs(&target.built.problem, seed, count);
    let tests: Vec<Test> = stages::replay(context, target)?
        .earlier
        .into_iter()
        .flatten()
        .collect();
    let author = target.author();
    let mut changes = Changes::default();
    let added = author.add(&tests, &[], None, &mut changes, &|_| {})?;
    changes.apply()?;

    let mut dropped = Vec::new();
    for (test, status) in tests.iter().zip(&added.statuses) {
        if matches!(status, Status::Dropped(_) | Status::Refuted) {
            let code = portable::reproducer(&author.planner, &target.unit.crate_name(), test);
            dropped.push(format!("{code}: {status:?}"));
        }
    }
    let sample = Sample {
        tests: tests.len(),
        dropped,
        unread: author
            .read(&changes)?
            .iter()
            .flat_map(StoredFile::unread)
            .collect(),
    };
    sample.print();
    Ok(())
}
