//! The search: evolves programs toward the goals, and keeps each that does something new.
//!
//! An algorithm is an `async fn` that awaits its batches. A few such lanes take turns on one thread,
//! in a fixed order, so the workers stay busy and their number has no effect on the result.

pub mod archive;
mod auto;
mod climb;
mod de;
mod dynamosa;
mod frontier;
mod ga;
mod genome;
#[cfg(test)]
mod guidance_tests;
mod hunt;
mod lab;
pub mod neural;
mod pso;
mod random;
mod study;
#[cfg(test)]
pub mod testing;
mod waste;

use std::collections::BTreeMap;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use anyhow::Result;
use evotest_runtime::protocol::Detail;

use crate::api::FunctionId;
use crate::catalog::Catalog;
use crate::executor::{AMPLE_FUEL, Batch, Executor, FUEL, LANES};
use crate::goals::coverage::Footprint;
use crate::goals::order::PathOrder;
use crate::goals::{BodyId, Goals, PointId};
use crate::program::Program;
use crate::program::literal::Dictionary;
use archive::Archive;
pub use auto::Method;
use lab::{Lab, Lane, Step, Stop};
pub use waste::has_large_number;

/// The size of a population in the published methods.
const POPULATION: usize = 25;

/// One that has not improved for this many generations is scattered again.
const STALL_LIMIT: usize = 25;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Algorithm {
    /// Share the budget among the methods by what is paying
    #[default]
    Auto,
    /// A many-objective genetic algorithm, with local search
    Dynamosa,
    /// An elitist genetic algorithm for one goal at a time
    Ga,
    /// An adaptive particle swarm for one goal at a time
    Pso,
    /// Differential evolution toward any branch not yet taken
    De,
    /// Random programs, as a baseline
    Random,
}

#[derive(Clone, Copy)]
pub struct Budget {
    pub time: Option<Duration>,
    pub evaluations: Option<u64>,
}

/// What is searched.
pub struct Problem {
    pub catalog: Catalog,
    pub goals: Goals,
    pub dictionary: Dictionary,
    /// The body that each operation calls.
    pub callees: Vec<Option<BodyId>>,
    /// For each function that is a step of a state chart, the one that gives the state.
    pub observers: BTreeMap<FunctionId, FunctionId>,
    /// The programs of the tests that are already written.
    pub seeds: Vec<Program>,
    /// What the crate's own tests cover, if no test is to be written for that.
    pub baseline: Option<Vec<Footprint>>,
}

impl Problem {
    /// How much there is to search for. Zero if nothing can be called.
    pub fn size(&self) -> usize {
        let targets = self.catalog.targets().len();
        if targets == 0 {
            0
        } else {
            targets + self.goals.total()
        }
    }
}

#[derive(Clone, Copy)]
pub struct Settings {
    pub algorithm: Algorithm,
    pub path_order: PathOrder,
    pub budget: Budget,
    pub seed: u64,
    pub redundancy: neural::Redundancy,
    /// A method that gets no turn in `auto`, to measure what it is worth.
    pub without: Option<Method>,
}

/// `watch` is called after each batch.
pub fn search<'a>(
    problem: &'a Problem,
    settings: Settings,
    executor: &dyn Executor,
    watch: &dyn Fn(&Archive<'_>),
) -> Result<Archive<'a>> {
    let lab = Lab::new(problem, settings, executor, watch);
    let count = if matches!(settings.algorithm, Algorithm::Auto | Algorithm::Random) {
        LANES
    } else {
        1
    };
    let mut lanes: Vec<Pin<Box<_>>> = (0..count as u64)
        .map(|number| {
            Box::pin(run(
                Lane::new(&lab, number),
                number == 0,
                settings.algorithm,
            ))
        })
        .collect();
    let mut context = Context::from_waker(Waker::noop());
    while let Some(mut lane) = lanes.pop() {
        match lane.as_mut().poll(&mut context) {
            Poll::Pending => lanes.insert(0, lane),
            Poll::Ready(Err(Stop::Failed(error))) => return Err(error),
            Poll::Ready(_) => {}
        }
    }
    drop(lanes);
    Ok(lab.archive.into_inner())
}

/// An archive of programs that were found elsewhere.
pub fn gather<'a>(
    problem: &'a Problem,
    programs: &[Program],
    executor: &dyn Executor,
) -> Result<Archive<'a>> {
    let mut archive = Archive::new(problem);
    let mutants: Vec<PointId> = problem
        .goals
        .goal_points()
        .filter(|&point| problem.goals.is_mutant(point))
        .collect();
    for program in programs {
        for mutants in [Vec::new(), mutants.clone()] {
            let (is_plain, mut batch) = (
                mutants.is_empty(),
                Batch::new([program], Detail::Trace, AMPLE_FUEL),
            );
            (batch.header.mutants, batch.header.lethal) =
                (PointId::to_wire(&mutants), archive.lethal.clone());
            let outcome = executor.submit(batch)()?;
            archive.lethal.extend(outcome.lethal);
            let Some(report) = outcome
                .reports
                .first()
                .filter(|report| is_plain || report.ending.is_clean())
            else {
                break;
            };
            archive.learn(program, report);
            if !report.ending.is_clean() {
                break;
            }
        }
    }
    Ok(archive)
}

async fn run(mut lane: Lane<'_, '_>, takes_seeds: bool, algorithm: Algorithm) -> Step<()> {
    if lane.lab.targets.is_empty() {
        return Ok(());
    }
    if takes_seeds {
        lane.run(&lane.lab.problem.seeds, Detail::Novel, FUEL)
            .await?;
    }
    match algorithm {
        Algorithm::Auto => auto::run(&mut lane).await,
        Algorithm::Dynamosa => dynamosa::run(&mut lane).await,
        Algorithm::Random => random::run(&mut lane).await,
        Algorithm::Ga | Algorithm::Pso | Algorithm::De => {
            one_goal_at_a_time(&mut lane, algorithm).await
        }
    }
}

/// Runs a search for each open goal. No input may meet a goal, so each pass allows more generations.
async fn one_goal_at_a_time(lane: &mut Lane<'_, '_>, algorithm: Algorithm) -> Step<()> {
    for generations in [30, 200].into_iter().chain(std::iter::repeat(1000)) {
        let first = lane.fresh(POPULATION.max(lane.lab.targets.len() * 2));
        lane.explore(first).await?;
        let mut tried = Vec::new();
        while let Some(aim) = lane
            .open_aims()
            .into_iter()
            .find(|aim| !tried.contains(aim))
        {
            match algorithm {
                Algorithm::Ga => ga::pursue(lane, &aim, generations).await?,
                Algorithm::Pso => pso::pursue(lane, &aim, generations).await?,
                _ => de::pursue(lane, &aim, generations).await?,
            }
            hunt::hunt(lane).await?;
            tried.push(aim);
        }
        hunt::hunt(lane).await?;
    }
    Ok(())
}
