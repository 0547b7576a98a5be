//! What the algorithms share: the evaluator, the archive, the budget, and ways to make programs.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::task::Poll;
use std::time::Instant;

use evotest_runtime::protocol::Detail;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::archive::Archive;
use super::frontier::Frontier;
use super::neural::{Filter, Redundancy};
use super::waste::Waste;
use super::{Algorithm, Problem, Settings};
use crate::catalog::OpId;
use crate::executor::{Batch, Executor, FUEL};
use crate::goals::aim::{Aim, Trace};
use crate::goals::{BodyId, Criterion, PointId};
use crate::program::Program;
use crate::program::generate::Builder;
use crate::program::literal::{Dictionary, Supply};
use crate::random::Random;

/// With every goal met, the search goes on for this many evaluations for each target, to look for faults.
const FAULT_HUNT: u64 = 1500;

/// And this many for each row of a diagram, since code may stray from a row on only some of its inputs.
const STRAY_HUNT: u64 = 3000;

/// It gives up after this many evaluations without a new goal, and this many more for each open branch.
const PATIENCE: u64 = 150_000;
const PATIENCE_PER_BRANCH: u64 = 600_000;

/// What a case and a batch cost beside the probes that they pass, in fuel.
const CASE_COST: u64 = 150;
const BATCH_COST: u64 = 4000;

pub enum Stop {
    Done,
    Failed(anyhow::Error),
}

pub type Step<T> = Result<T, Stop>;

pub struct Lab<'p, 'e> {
    pub problem: &'p Problem,
    pub targets: Vec<OpId>,
    pub archive: RefCell<Archive<'p>>,
    /// The crate's literals, and what its code was seen to compare with.
    pub dictionary: RefCell<Dictionary>,
    /// The constants of each body.
    constants: Vec<Dictionary>,
    frontier: RefCell<Frontier>,
    waste: RefCell<Waste>,
    filter: Option<RefCell<Filter>>,
    pub settings: Settings,
    executor: &'e dyn Executor,
    watch: &'e dyn Fn(&Archive<'_>),
    started: Instant,
    submitted: Cell<u64>,
    batches: Cell<u64>,
}

/// One algorithm's seat in the lab.
pub struct Lane<'l, 'p> {
    pub lab: &'l Lab<'p, 'l>,
    pub random: Random,
    /// The work that its batches took, in fuel.
    pub spent: u64,
    /// How many of its programs met a new goal.
    pub successes: u64,
    /// Whether exploring looks for new pairs and paths too, which takes about twice as long.
    pub follows: bool,
    /// The positions of the programs in its last batch that were new.
    novel: Vec<usize>,
}

impl<'p, 'e> Lab<'p, 'e> {
    pub fn new(
        problem: &'p Problem,
        settings: Settings,
        executor: &'e dyn Executor,
        watch: &'e dyn Fn(&Archive<'_>),
    ) -> Self {
        let is_informed = settings.algorithm != Algorithm::Random;
        let constants = problem.goals.setup.bodies.iter().map(|body| {
            let mut dictionary = Dictionary::default();
            body.constants
                .iter()
                .filter(|_| is_informed)
                .for_each(|constant| dictionary.add(constant));
            dictionary
        });
        Self {
            problem,
            targets: problem.catalog.targets(),
            archive: RefCell::new(Archive::new(problem)),
            dictionary: RefCell::new(if is_informed {
                problem.dictionary.clone()
            } else {
                Dictionary::default()
            }),
            constants: constants.collect(),
            frontier: RefCell::default(),
            waste: RefCell::new(Waste::new(problem.catalog.ops.len())),
            filter: (settings.redundancy == Redundancy::Neural)
                .then(|| Filter::new(settings.seed).into()),
            settings,
            executor,
            watch,
            started: Instant::now(),
            submitted: Cell::new(0),
            batches: Cell::new(0),
        }
    }

    pub fn frontier(&self) -> std::cell::Ref<'_, Frontier> {
        self.frontier.borrow_mut().update(
            &self.problem.goals,
            &self.archive.borrow(),
            self.settings.path_order,
        );
        self.frontier.borrow()
    }

    fn is_called(&self, op: OpId) -> bool {
        let entry = |body: BodyId| self.problem.goals.entry(body);
        self.problem.callees[op.0 as usize]
            .is_none_or(|body| self.archive.borrow().is_reached(entry(body)))
    }

    /// How many more cases may be run.
    fn allowance(&self) -> u64 {
        let (budget, archive) = (self.settings.budget, self.archive.borrow());
        // A batch counts even if it is empty, so that the search ends when no program can be run.
        let idle = (archive.evaluations - archive.last_progress).max(self.batches.get() * 8);
        let rows = self.problem.goals.setup.diagrams.expected.len() as u64;
        let has_stalled = idle > FAULT_HUNT * self.targets.len() as u64 + STRAY_HUNT * rows && {
            let frontier = self.frontier();
            let branches = frontier.branches
                + self
                    .targets
                    .iter()
                    .filter(|&&op| !self.is_called(op))
                    .count();
            let has_all_paths = !self.problem.goals.has(Criterion::AllPaths)
                || archive.coverage.met == self.problem.goals.total();
            let patience = PATIENCE + PATIENCE_PER_BRANCH * branches.min(20) as u64;
            branches + frontier.aims.len() + frontier.mutants.len() == 0 && has_all_paths
                || idle > patience.max(3 * archive.last_progress)
        };
        if has_stalled
            || budget
                .time
                .is_some_and(|time| self.started.elapsed() >= time)
        {
            return 0;
        }
        budget
            .evaluations
            .map_or(u64::MAX, |limit| limit.saturating_sub(self.submitted.get()))
    }
}

/// The better parent of two. A short program runs sooner, and a change to it is more likely to fall where it matters.
pub fn lighter<'a>(first: &'a Rc<Program>, second: &'a Rc<Program>) -> &'a Rc<Program> {
    std::cmp::min_by_key(first, second, |program| program.weight())
}

/// Lets the other lanes have their turn.
async fn pause() {
    let mut has_paused = false;
    std::future::poll_fn(|_| {
        if std::mem::replace(&mut has_paused, true) {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    })
    .await;
}

impl<'l, 'p> Lane<'l, 'p> {
    pub fn new(lab: &'l Lab<'p, 'l>, number: u64) -> Self {
        let mut random = Random::seed_from_u64(lab.settings.seed);
        (0..number).for_each(|_| random.jump());
        Self {
            lab,
            random,
            spent: 0,
            successes: 0,
            follows: true,
            novel: Vec::new(),
        }
    }

    /// Runs programs and shows them to the archive. Gives each report, by its program's position.
    pub async fn run(
        &mut self,
        programs: &[Program],
        detail: Detail,
        fuel: u64,
    ) -> Step<Vec<(usize, Trace)>> {
        self.run_against(programs, detail, fuel, Vec::new()).await
    }

    pub async fn run_against(
        &mut self,
        programs: &[Program],
        detail: Detail,
        fuel: u64,
        mutants: Vec<PointId>,
    ) -> Step<Vec<(usize, Trace)>> {
        let lab = self.lab;
        let allowance = Some(lab.allowance())
            .filter(|&left| left > 0)
            .ok_or(Stop::Done)?;
        let is_admitted = |&index: &usize| {
            fuel > FUEL
                || lab
                    .waste
                    .borrow()
                    .admits(&programs[index], lab.submitted.get())
        };
        let admitted: Vec<usize> = (0..programs.len())
            .filter(is_admitted)
            .take(allowance.try_into().unwrap_or(usize::MAX))
            .collect();
        lab.submitted
            .set(lab.submitted.get() + admitted.len() as u64);
        let mut batch = Batch::new(admitted.iter().map(|&index| &programs[index]), detail, fuel);
        let (has_mutants, follows) = (!mutants.is_empty(), self.follows || detail != Detail::Novel);
        (
            batch.header.mutants,
            batch.header.lethal,
            batch.header.follows,
        ) = (
            PointId::to_wire(&mutants),
            lab.archive.borrow().lethal.clone(),
            follows,
        );
        let ticket = lab.executor.submit(batch);
        pause().await;
        let outcome = ticket().map_err(Stop::Failed)?;

        let mut archive = lab.archive.borrow_mut();
        let before = archive.successes;
        self.novel.clear();
        for report in &outcome.reports {
            let program = &programs[admitted[report.case as usize]];
            if fuel <= FUEL {
                lab.waste.borrow_mut().note(program, report);
            }
            // Beside mutants, a fault may be one that an earlier mutant left behind.
            if if has_mutants {
                report.ending.is_clean()
            } else {
                follows || archive.is_plainly_new(report)
            } {
                self.novel.extend(
                    archive
                        .learn(program, report)
                        .then_some(admitted[report.case as usize]),
                );
            }
        }
        archive.lethal.extend(&outcome.lethal);
        archive.evaluations += outcome.cases as u64;
        lab.batches.set(if archive.successes > before {
            0
        } else {
            lab.batches.get() + 1
        });
        self.successes += archive.successes - before;
        // A trace costs more to send and to read than to make.
        let reporting = if detail == Detail::Novel && !has_mutants {
            1
        } else {
            3
        };
        self.spent += BATCH_COST + reporting * (outcome.fuel + CASE_COST * programs.len() as u64);
        (lab.watch)(&archive);
        let reports = outcome
            .reports
            .into_iter()
            .filter(|_| detail != Detail::Novel);
        Ok(reports
            .map(|report| (admitted[report.case as usize], Trace::new(report)))
            .collect())
    }

    /// Runs programs only for the archive's sake.
    pub async fn explore(&mut self, mut programs: Vec<Program>) -> Step<()> {
        let filter = self.lab.filter.as_ref();
        programs.retain(|program| filter.is_none_or(|filter| filter.borrow_mut().admits(program)));
        self.run(&programs, Detail::Novel, FUEL).await?;
        if let Some(mut filter) = filter.map(RefCell::borrow_mut) {
            programs
                .iter()
                .enumerate()
                .for_each(|(index, program)| filter.learn(program, !self.novel.contains(&index)));
        }
        Ok(())
    }

    /// Gives what `measure` makes of each program's run, or `worst` for one that was not run.
    pub async fn measure<T: Clone>(
        &mut self,
        programs: &[Program],
        worst: T,
        measure: impl Fn(&Trace) -> T,
    ) -> Step<Vec<T>> {
        let mut results = vec![worst; programs.len()];
        self.run(programs, Detail::Trace, FUEL)
            .await?
            .iter()
            .for_each(|(index, trace)| results[*index] = measure(trace));
        Ok(results)
    }

    /// Small at first, so that easy goals take few evaluations.
    pub fn batch_size(&self) -> usize {
        (self.lab.submitted.get() / 16).clamp(4, 400) as usize
    }

    pub fn open_aims(&self) -> Vec<Aim> {
        self.lab.frontier().aims.clone()
    }

    pub fn has_met(&self, aim: &Aim) -> bool {
        self.lab
            .archive
            .borrow()
            .has_met(&self.lab.problem.goals, aim)
    }

    pub fn body_of(&self, aim: &Aim) -> BodyId {
        self.lab
            .problem
            .goals
            .point(self.lab.problem.goals.anchor(aim))
            .body
    }

    /// Lends a builder that favours the constants of `body`.
    pub fn build<T>(
        &mut self,
        body: Option<BodyId>,
        action: impl FnOnce(&mut Builder<'_>) -> T,
    ) -> T {
        let (lab, far) = (self.lab, &*self.lab.dictionary.borrow());
        let is_uniform = !matches!(
            lab.settings.algorithm,
            Algorithm::Auto | Algorithm::Dynamosa
        );
        let supply = Supply {
            random: &mut self.random,
            far,
            near: body.map_or(far, |body| &lab.constants[body]),
            is_uniform,
        };
        action(&mut Builder::new(
            &lab.problem.catalog,
            supply,
            &lab.archive.borrow().pool,
        ))
    }

    /// Up to `count` new programs. A target that has never been called is more likely.
    pub fn fresh(&mut self, count: usize) -> Vec<Program> {
        let (lab, mut programs) = (self.lab, Vec::with_capacity(count));
        for _ in 0..count {
            let picks =
                [(); 3].map(|()| lab.targets[self.random.random_range(0..lab.targets.len())]);
            let op = picks
                .into_iter()
                .find(|&op| !lab.is_called(op))
                .unwrap_or(picks[0]);
            programs.extend(self.build(lab.problem.callees[op.0 as usize], |builder| {
                builder.program(op)
            }));
        }
        programs
    }

    /// A program that comes near `aim`.
    pub fn seed(&mut self, aim: &Aim) -> Option<Rc<Program>> {
        let (goals, archive) = (&self.lab.problem.goals, self.lab.archive.borrow());
        let point = match aim {
            Aim::Point(point) => match goals.pair(*point) {
                Some(pair) if self.random.random_bool(0.4) => pair.definition.guard,
                _ => goals.anchor(aim),
            },
            Aim::Route(route) => *route.choose(&mut self.random)?,
        };
        let nearest = archive.nearest[point].as_ref().map(|(_, program)| program);
        let passing = goals
            .chain(point)
            .map(|point| &archive.reaching[point])
            .find_map(|known| {
                Some(lighter(
                    known.choose(&mut self.random)?,
                    known.choose(&mut self.random)?,
                ))
            });
        nearest
            .filter(|_| self.random.random_bool(0.6))
            .or(passing)
            .or(nearest)
            .cloned()
    }

    /// Up to `count` mutants of programs that come near `aim`.
    pub fn around(&mut self, aim: &Aim, count: usize) -> Vec<Program> {
        let (lab, mut programs) = (self.lab, Vec::with_capacity(count));
        for share in (0..count).step_by(16).map(|done| (count - done).min(16)) {
            let Some((first, second)) = self.seed(aim).zip(self.seed(aim)) else {
                break;
            };
            self.build(Some(self.body_of(aim)), |builder| {
                programs
                    .extend((0..share).filter_map(|_| builder.breed(&first, &second, &lab.targets)))
            });
        }
        programs
    }
}
