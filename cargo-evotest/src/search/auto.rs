//! The default: shares the budget among the methods by what is paying, and among the goals evenly.

use std::collections::{BTreeMap, BTreeSet};

use evotest_runtime::protocol::{Detail, Ending};
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::lab::{Lane, Step, lighter};
use super::waste::has_large_number;
use super::{climb, de, hunt, pso, study};
use crate::catalog::OpId;
use crate::executor::AMPLE_FUEL;
use crate::goals::aim::Aim;
use crate::goals::{Criterion, PointId};
use crate::program::{Program, Value};

/// An episode that meets a goal is charged this part of its cost.
const REWARD: f64 = 0.1;
/// What an episode is charged if it finds nothing to do.
const IDLE_COST: u64 = 4000;

/// The share of other batches that also look for new pairs and paths.
const FOLLOWED_SHARE: f64 = 0.1;
const SWARM_GENERATIONS: usize = 20;
const STUDIED_AT_ONCE: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Method {
    /// New programs.
    Fresh,
    /// Feeding operands and results back in.
    Study,
    /// Mutation and crossover of any programs in the corpus.
    Breed,
    /// The same, of programs near one goal.
    Aim,
    Climb,
    /// All that is quick to try on the program that is closest to a goal.
    Solve,
    /// Trying programs against mutants.
    Hunt,
    Swarm,
    Differential,
}

/// Each method's share of the work while none is paying.
const SHARES: [(Method, f64); 8] = [
    (Method::Fresh, 15.0),
    (Method::Study, 20.0),
    (Method::Breed, 30.0),
    (Method::Aim, 35.0),
    (Method::Climb, 10.0),
    (Method::Hunt, 15.0),
    (Method::Swarm, 1.0),
    (Method::Differential, 1.0),
];

#[derive(Default)]
struct Accounts {
    methods: [f64; SHARES.len()],
    /// The work that has gone into the goals at each point.
    points: BTreeMap<PointId, u64>,
    /// The operations that have been given more fuel.
    indulged: Vec<OpId>,
    /// The points that have had their first climb.
    climbed: BTreeSet<PointId>,
}

pub async fn run(lane: &mut Lane<'_, '_>) -> Step<()> {
    let mut accounts = Accounts::default();
    // Hunts and swarms are slow to pay, so they wait until the easy goals are gone.
    accounts.methods[5..].copy_from_slice(&[2000.0, 500_000.0, 1_000_000.0]);
    if let Some(left_out) = SHARES
        .iter()
        .position(|(method, _)| Some(*method) == lane.lab.settings.without)
    {
        accounts.methods[left_out] = f64::INFINITY;
    }
    let always_follows = [Criterion::AllPaths, Criterion::Mcdc]
        .into_iter()
        .any(|it| lane.lab.problem.goals.has(it));
    loop {
        let turn = (0..SHARES.len())
            .min_by(|&a, &b| accounts.methods[a].total_cmp(&accounts.methods[b]))
            .unwrap_or(0);
        let ((method, share), spent, successes) = (SHARES[turn], lane.spent, lane.successes);
        let aim = accounts.neediest(lane);
        let is_for_branch =
            matches!(aim, Some(Aim::Point(point)) if lane.lab.problem.goals.pair(point).is_none());
        let is_free = aim.is_none() && matches!(method, Method::Aim | Method::Climb);
        let method = match method {
            _ if is_free && lane.lab.settings.without != Some(Method::Hunt) => Method::Hunt,
            Method::Aim
                if is_for_branch
                    && aim
                        .as_ref()
                        .is_some_and(|aim| accounts.owes_climb(lane, aim)) =>
            {
                Method::Solve
            }
            _ => method,
        };
        lane.follows = always_follows
            || matches!(method, Method::Aim) && !is_for_branch
            || lane.random.random_bool(FOLLOWED_SHARE);
        episode(lane, method, aim.as_ref()).await?;
        let cost = (lane.spent - spent).max(IDLE_COST);
        accounts.methods[turn] += cost as f64 / share
            * if lane.successes > successes {
                REWARD
            } else {
                1.0
            };
        if let Some(aim) =
            aim.filter(|_| !matches!(method, Method::Fresh | Method::Breed | Method::Hunt))
        {
            *accounts.points.entry(key(&aim)).or_default() += cost;
        }
        let slow = accounts.slow_programs(lane);
        if !slow.is_empty() {
            lane.run(&slow, Detail::Novel, AMPLE_FUEL).await?;
        }
    }
}

fn key(aim: &Aim) -> PointId {
    match aim {
        Aim::Point(point) => *point,
        Aim::Route(route) => route[0],
    }
}

impl Accounts {
    /// Of a few open goals, the one that has had the least work. Branches get most of the turns.
    fn neediest(&self, lane: &mut Lane<'_, '_>) -> Option<Aim> {
        let frontier = lane.lab.frontier();
        let (branches, others) = frontier.aims.split_at(frontier.branches);
        let aims = if others.is_empty() || !branches.is_empty() && lane.random.random_bool(0.7) {
            branches
        } else {
            others
        };
        (0..3)
            .filter_map(|_| aims.choose(&mut lane.random))
            .min_by_key(|aim| self.points.get(&key(aim)))
            .cloned()
    }

    /// On one call with plain numbers a climb is short and often enough, so each branch gets one ahead of its turn.
    fn owes_climb(&mut self, lane: &Lane<'_, '_>, aim: &Aim) -> bool {
        let is_number = |value: &Value| matches!(value, Value::Int(_) | Value::Float(_));
        let is_plain = |program: &Program| matches!(&program.statements[..], [only] if only.args.iter().all(is_number));
        let nearest = &lane.lab.archive.borrow().nearest[key(aim)];
        nearest
            .as_ref()
            .is_some_and(|(_, program)| is_plain(program))
            && self.climbed.insert(key(aim))
    }

    /// Some functions need much fuel whatever their input, so each that runs out on a small one gets another try.
    fn slow_programs(&mut self, lane: &Lane<'_, '_>) -> Vec<Program> {
        let (archive, mut programs) = (lane.lab.archive.borrow(), Vec::new());
        for ((op, _), fault) in archive
            .stops
            .iter()
            .filter(|(_, fault)| fault.ending == Ending::OutOfFuel)
        {
            if !self.indulged.contains(op) && !has_large_number(&fault.entry.program) {
                self.indulged.push(*op);
                programs.push(Program::clone(&fault.entry.program));
            }
        }
        programs
    }
}

async fn episode(lane: &mut Lane<'_, '_>, method: Method, aim: Option<&Aim>) -> Step<()> {
    let (lab, size) = (lane.lab, lane.batch_size());
    let programs = match (method, aim) {
        (Method::Climb, Some(aim)) => return climb::climb(lane, aim).await,
        (Method::Solve, Some(aim)) => return climb::solve(lane, aim).await,
        (Method::Swarm, Some(aim)) => return pso::pursue(lane, aim, SWARM_GENERATIONS).await,
        (Method::Differential, Some(aim)) => return de::pursue(lane, aim, SWARM_GENERATIONS).await,
        (Method::Hunt, _) => return hunt::hunt(lane).await,
        (Method::Aim, Some(aim)) => lane.around(aim, size),
        (Method::Study, _) => {
            let unstudied = std::iter::from_fn(|| lab.archive.borrow_mut().unstudied.pop_front());
            let mut programs: Vec<Program> = unstudied
                .take(STUDIED_AT_ONCE.min(size / 4))
                .map(|it| Program::clone(&it))
                .collect();
            if let Some(aim) = aim.filter(|_| programs.is_empty()) {
                programs = lane.around(aim, 2);
                programs.extend(lane.seed(aim).as_deref().cloned());
            }
            return study::study(lane, programs).await;
        }
        (Method::Fresh, _) => lane.fresh(size),
        _ => bred(lane, size),
    };
    let programs = if programs.is_empty() {
        lane.fresh(size)
    } else {
        programs
    };
    lane.explore(programs).await
}

fn bred(lane: &mut Lane<'_, '_>, count: usize) -> Vec<Program> {
    let (lab, archive) = (lane.lab, lane.lab.archive.borrow());
    lane.build(None, |builder| {
        let child = |_| {
            // Later programs have had fewer turns.
            let [first, second, third] =
                [(); 3].map(|()| builder.supply.below(archive.corpus.len()));
            let parent = lighter(
                archive.corpus.get(first.max(second))?,
                &archive.corpus[third],
            );
            let panicked = archive
                .panics
                .choose(builder.supply.random)
                .filter(|_| builder.supply.chance(3));
            let parent = panicked.map_or(parent, |fault| &fault.entry.program);
            builder.breed(parent, archive.corpus.get(first.min(second))?, &lab.targets)
        };
        (0..count).filter_map(child).collect()
    })
}
