//! The search: evolves programs toward the goals, and keeps each that does something new.
//!
//! An algorithm is an `async fn` that awaits its batches. A few searchers run it and take turns on one
//! thread, in a fixed order, so the workers stay busy and their number has no effect on the result. Only the
//! breeding of a batch is spread over more threads.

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
mod laws;
mod limits;
mod mutants;
pub mod neural;
mod nursery;
mod operands;
mod population;
mod problem;
mod pso;
mod random;
mod searcher;
mod splice;
mod state;
mod substitute;
#[cfg(test)]
pub mod testing;
mod throttle;
mod trials;
pub mod usage;
mod world;

use std::collections::VecDeque;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use anyhow::Result;
use evotest_runtime::protocol::{Detail, Report};

use crate::executor::{AMPLE_FUEL, BATCHES_IN_FLIGHT, Batch, Executor, FUEL};
use crate::goals::PointId;
use crate::goals::fitness::Objective;
use crate::goals::order::PathOrder;
use crate::program::Program;
use archive::Archive;
pub use auto::Method;
pub use problem::Problem;
use searcher::{Searcher, Step, Stop};
use state::State;
pub use throttle::has_large_number;
pub use world::wants_world;

/// The size of a population in the published methods.
const POPULATION: usize = 25;

/// One that has not improved for this many generations is scattered again.
const STALL_LIMIT: usize = 25;

/// The generations that one goal gets in the first passes, which are short since no input may meet it.
const EARLY_GENERATIONS: [usize; 2] = [30, 200];

/// And in each later pass, as in the published methods.
const GENERATIONS: usize = 1000;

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
    let state = State::new(problem, settings, executor, watch);
    let searchers = match settings.algorithm {
        Algorithm::Auto | Algorithm::Random => BATCHES_IN_FLIGHT,
        // These have one population.
        Algorithm::Dynamosa | Algorithm::Ga | Algorithm::Pso | Algorithm::De => 1,
    };
    if !state.targets.is_empty() {
        take_turns((0..searchers).rev().map(|number| run(&state, number)))?;
        if state.start_hunt() {
            let hunt = async |number| {
                hunt::run(&mut Searcher::new(&state, searchers + number), number).await
            };
            take_turns((0..searchers).map(hunt))?;
        }
    }
    Ok(state.archive.into_inner())
}

/// Polls the tasks round-robin until all are done, or one fails.
fn take_turns(tasks: impl Iterator<Item = impl Future<Output = Step<()>>>) -> Result<()> {
    let mut queue: VecDeque<_> = tasks.map(Box::pin).collect();
    let mut context = Context::from_waker(Waker::noop());
    while let Some(mut task) = queue.pop_front() {
        match task.as_mut().poll(&mut context) {
            Poll::Pending => queue.push_back(task),
            Poll::Ready(Err(Stop::Failed(error))) => return Err(error),
            Poll::Ready(Ok(()) | Err(Stop::Done)) => {}
        }
    }
    Ok(())
}

async fn run<'s>(state: &'s State<'_, 's>, number: usize) -> Step<()> {
    let searcher = &mut Searcher::new(state, number);
    if number == 0 {
        searcher
            .run(&state.problem.seeds, Detail::Novel, FUEL)
            .await?;
        // One that times out ends its batch, so the batches are short.
        for programs in state.problem.remembered.chunks(POPULATION) {
            searcher.run(programs, Detail::Novel, FUEL).await?;
        }
    }
    match state.settings.algorithm {
        Algorithm::Auto => auto::run(searcher).await,
        Algorithm::Dynamosa => dynamosa::run(searcher).await,
        Algorithm::Random => random::run(searcher).await,
        Algorithm::Ga => one_goal_at_a_time(searcher, ga::pursue).await,
        Algorithm::Pso => one_goal_at_a_time(searcher, pso::pursue).await,
        Algorithm::De => one_goal_at_a_time(searcher, de::pursue).await,
    }
}

/// Gives `pursue` each open goal and a number of generations, in pass after pass.
async fn one_goal_at_a_time<'s, 'p>(
    searcher: &mut Searcher<'s, 'p>,
    pursue: impl AsyncFn(&mut Searcher<'s, 'p>, &Objective, usize) -> Step<()>,
) -> Step<()> {
    let state = searcher.state;
    for generations in EARLY_GENERATIONS
        .into_iter()
        .chain(std::iter::repeat(GENERATIONS))
    {
        let programs = searcher.generate(POPULATION.max(state.targets.len() * 2));
        searcher.explore(programs).await?;
        let mut tried = Vec::new();
        while let Some(objective) = state
            .objectives()
            .into_iter()
            .find(|it| !tried.contains(it))
        {
            pursue(searcher, &objective, generations).await?;
            mutants::try_to_kill(searcher).await?;
            tried.push(objective);
        }
        mutants::try_to_kill(searcher).await?;
    }
    Ok(())
}

/// An archive of programs that were found elsewhere.
pub fn gather<'a>(
    problem: &'a Problem,
    programs: &[Program],
    executor: &dyn Executor,
) -> Result<Archive<'a>> {
    let mut archive = Archive::new(problem);
    let mutants: Vec<PointId> = problem.goals.mutants().collect();
    for program in programs {
        let Some(report) = trace(program, &[], &mut archive, executor)? else {
            continue;
        };
        archive.learn(program, &report);
        if report.ending.is_clean()
            && !mutants.is_empty()
            && let Some(report) = trace(program, &mutants, &mut archive, executor)?
            && report.ending.is_clean()
        {
            archive.learn(program, &report);
        }
    }
    Ok(archive)
}

fn trace(
    program: &Program,
    mutants: &[PointId],
    archive: &mut Archive<'_>,
    executor: &dyn Executor,
) -> Result<Option<Report>> {
    let mut batch = Batch::new([program], Detail::Trace, AMPLE_FUEL);
    batch.header.mutants = PointId::to_wire(mutants);
    batch.header.crashing = archive.crashing.clone();
    let outcome = executor.submit(batch)()?;
    archive.crashing.extend(outcome.crashing);
    Ok(outcome.reports.into_iter().next())
}
