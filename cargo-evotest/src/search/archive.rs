//! All that the search has learned: programs that did something new, near misses, and faults.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use evotest_runtime::protocol::{Ending, Report};
use evotest_runtime::record::novelty::Novelty;

use super::Problem;
use crate::catalog::OpId;
use crate::goals::coverage::{Coverage, Footprint};
use crate::goals::{Criterion, PointId, PointKind};
use crate::program::generate::Pool;
use crate::program::{Program, Slots, members};

/// How many programs are remembered for one point, and for one type.
const REACHING_LIMIT: usize = 8;
const POOL_LIMIT: usize = 256;

pub struct Entry {
    pub program: Rc<Program>,
    pub footprint: Footprint,
    /// The number of its evaluation.
    pub found_at: u64,
}

/// A program that panicked, or had to be stopped, in its last statement.
pub struct Fault {
    pub entry: Entry,
    pub ending: Ending,
}

pub struct Archive<'a> {
    problem: &'a Problem,
    novelty: Novelty,
    pub coverage: Coverage<'a>,
    /// The programs that met a new goal. The suite is chosen from these.
    pub entries: Vec<Entry>,
    /// Those, and all that went round a loop a new number of times.
    pub corpus: Vec<Rc<Program>>,
    /// For each point, some programs that pass it.
    pub reaching: Vec<Vec<Rc<Program>>>,
    /// For each point that is not reached, the least branch distance and who came that close.
    pub nearest: Vec<Option<(f64, Rc<Program>)>>,
    pub panics: Vec<Fault>,
    /// The smallest program that was stopped, for each operation and way of ending.
    pub stops: BTreeMap<(OpId, String), Fault>,
    pub pool: Pool,
    /// Those that ran new code come first.
    pub unstudied: VecDeque<Rc<Program>>,
    /// Programs that have not been tried against the mutants.
    pub unswept: VecDeque<Rc<Program>>,
    /// The mutants that end a worker.
    pub lethal: Vec<u32>,
    pub evaluations: u64,
    /// The evaluations that had been made when the last goal was met.
    pub last_progress: u64,
    /// Rises with each program that meets a new goal.
    pub successes: u64,
}

/// Adds to a list that keeps its first item and a spread of the later ones.
pub fn add_bounded<T>(list: &mut Vec<T>, item: T, limit: usize, turn: u64) {
    if list.len() < limit {
        list.push(item);
    } else {
        list[1 + evotest_runtime::basis::scramble(turn) as usize % (limit - 1)] = item;
    }
}

impl<'a> Archive<'a> {
    pub fn new(problem: &'a Problem) -> Self {
        let points = problem.goals.points.len();
        Self {
            problem,
            novelty: Novelty::new(points, &problem.goals.setup.flow),
            coverage: Coverage::of(&problem.goals, problem.baseline.iter().flatten()),
            entries: Vec::new(),
            corpus: Vec::new(),
            reaching: vec![Vec::new(); points],
            nearest: vec![None; points],
            panics: Vec::new(),
            stops: BTreeMap::new(),
            pool: Pool {
                values: vec![Vec::new(); problem.catalog.types.len()],
                texts: Vec::new(),
            },
            unstudied: VecDeque::new(),
            unswept: VecDeque::new(),
            lethal: Vec::new(),
            evaluations: 0,
            last_progress: 0,
            successes: 0,
        }
    }

    pub fn is_reached(&self, point: PointId) -> bool {
        self.novelty.is_covered(point.0)
    }

    /// Whether a worker that followed no calls would have reported this run, had it seen all that the archive has.
    pub fn is_plainly_new(&self, report: &Report) -> bool {
        let is_closer = |(point, distance)| self.is_closer(point, distance);
        !report.ending.is_clean()
            || self.novelty.has_new_counts(&report.hits)
            || PointId::near(report).any(is_closer)
    }

    fn is_closer(&self, point: PointId, distance: f64) -> bool {
        !self.is_reached(point)
            && self.nearest[point]
                .as_ref()
                .is_none_or(|(least, _)| distance < *least)
    }

    /// Takes in one run. Only what is new has an effect, since a worker may hold back the rest.
    /// True if the program is kept.
    pub fn learn(&mut self, program: &Program, report: &Report) -> bool {
        let (catalog, goals) = (&self.problem.catalog, &self.problem.goals);
        let length = report.statement as usize + usize::from(!report.ending.is_clean());
        let ran = &program.statements[..length.min(program.len())];
        let paths = report
            .paths
            .iter()
            .map(|path| (path.body, &path.edges[..], path.signature));
        let is_new = self.novelty.learn(
            &report.ending,
            report.hits.iter().copied(),
            std::iter::empty(),
            paths,
        );
        let found_at = self.evaluations + u64::from(report.case) + 1;
        let entry = || Entry {
            program: Rc::new(program.prefix(length)),
            footprint: Footprint::of(report, goals),
            found_at,
        };
        match &report.ending {
            Ending::Returned | Ending::Stuck => {
                let mut kept = None;
                if is_new && !ran.is_empty() {
                    kept = Some(self.keep(entry(), report));
                }
                // A call that a `requires` refused is kept, since the search must start from it.
                let length = if report.hits.is_empty() {
                    program.len()
                } else {
                    length
                };
                for (point, distance) in PointId::near(report).filter(|_| length > 0) {
                    if self.is_closer(point, distance) {
                        let kept = kept.get_or_insert_with(|| Rc::new(program.prefix(length)));
                        self.nearest[point] = Some((distance, kept.clone()));
                    }
                }
                kept.is_some()
            }
            Ending::Panicked(_) if is_new => {
                self.panics.push(Fault {
                    entry: entry(),
                    ending: report.ending.clone(),
                });
                true
            }
            Ending::Panicked(_) => false,
            ending => {
                let Some(last) = ran.last().filter(|_| program.calls_target(catalog)) else {
                    return false;
                };
                let key = (last.op, format!("{ending:?}"));
                if self
                    .stops
                    .get(&key)
                    .is_none_or(|old| old.entry.program.weight() > program.weight())
                {
                    self.stops.insert(
                        key,
                        Fault {
                            entry: entry(),
                            ending: ending.clone(),
                        },
                    );
                }
                false
            }
        }
    }

    fn keep(&mut self, entry: Entry, report: &Report) -> Rc<Program> {
        let (program, turn) = (entry.program.clone(), self.corpus.len() as u64);
        let (weight, mut has_new_code) = (program.weight(), false);
        for point in PointId::hits(report) {
            self.nearest[point] = None;
            if !matches!(
                self.problem.goals.point(point).kind,
                PointKind::Pair | PointKind::Mutant
            ) {
                let known = &mut self.reaching[point];
                has_new_code |= known.is_empty();
                // Late programs are mostly long ones that go round a loop more often. They would crowd out the rest.
                if known
                    .first()
                    .is_none_or(|first| weight <= 2 * first.weight())
                {
                    add_bounded(
                        known,
                        program.clone(),
                        REACHING_LIMIT,
                        turn ^ u64::from(point.0) << 32,
                    );
                }
            }
        }
        self.corpus.push(program.clone());
        if has_new_code {
            self.unstudied.push_front(program.clone());
        } else {
            self.unstudied.push_back(program.clone());
        }
        // What is made from the clock can seldom be asserted.
        if !report.is_timed {
            self.add_values(&program, Slots::MAX);
        }
        if self.coverage.add(&entry.footprint) > 0 {
            self.last_progress = entry.found_at;
            self.successes += 1;
            self.unswept.extend(
                self.problem
                    .goals
                    .has(Criterion::Mutation)
                    .then(|| program.clone()),
            );
            self.entries.push(entry);
        }
        program
    }

    /// Offers the objects that `program` leaves in the slots `among` as arguments for later programs.
    pub fn add_values(&mut self, program: &Rc<Program>, among: Slots) {
        let catalog = &self.problem.catalog;
        let alive = crate::program::draft::Draft::of(catalog, program.statements.clone())
            .map_or(0, |draft| draft.alive());
        for slot in members(alive & among) {
            let ty = catalog[program.statements[slot].op].result;
            if catalog[ty].is_custom && program.history(catalog, slot).count_ones() <= 10 {
                let turn = self.evaluations + self.corpus.len() as u64;
                add_bounded(
                    &mut self.pool.values[ty.0 as usize],
                    (program.clone(), slot),
                    POOL_LIMIT,
                    turn,
                );
            }
        }
    }
}
