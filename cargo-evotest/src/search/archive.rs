//! All that the search has learned: programs that did something new, near misses, and faults.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use evotest_runtime::basis::scramble;
use evotest_runtime::protocol::{Ending, Report, Resource};
use evotest_runtime::record::novelty::Novelty;

use super::trials::Trials;
use super::{Problem, wants_world};
use crate::catalog::OpId;
use crate::goals::coverage::{Coverage, Footprint};
use crate::goals::fitness::Objective;
use crate::goals::{Criterion, PointId, PointKind};
use crate::program::draft::Draft;
use crate::program::generate::Pool;
use crate::program::{Program, Provenance, Slots, members};

/// How many programs are remembered for one point, and for one type.
const REACHING_LIMIT: usize = 8;
const POOL_LIMIT: usize = 256;

/// Late programs are mostly long ones that go round a loop more often, and would crowd out the rest.
/// So one is remembered for a point only if it weighs at most this many times the first.
const WEIGHT_FACTOR: usize = 2;

/// Few, since the same code asks for its world in case after case.
const HOMELESS_LIMIT: usize = 4;

/// An object that takes more statements to make would fill the programs that use it.
const HISTORY_LIMIT: u32 = 10;

pub struct Entry {
    pub program: Arc<Program>,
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
    pub corpus: Vec<Arc<Program>>,
    /// For each point, some programs that pass it.
    pub reaching: Vec<Vec<Arc<Program>>>,
    /// For each point, the lightest program that passes it with no failed call.
    pub succeeding: Vec<Option<Arc<Program>>>,
    /// For each point that is not reached, the least branch distance and who came that close.
    pub nearest: Vec<Option<(f64, Arc<Program>)>>,
    pub panics: Vec<Fault>,
    /// For each file and line, the likeliest cause of a panic there, and its position among the `panics`.
    pub likeliest_panics: BTreeMap<(String, u32), (Provenance, usize)>,
    pub laws: BTreeMap<OpId, Trials>,
    /// The smallest program that was stopped, for each operation and way of ending.
    pub stops: BTreeMap<(OpId, String), Fault>,
    /// The points that were passed by a case that consulted something, with the first such thing.
    pub consulted: BTreeMap<PointId, Resource>,
    pub pool: Pool,
    /// Programs whose operands have not been fed back. Those that ran new code come first.
    pub operand_queue: VecDeque<Arc<Program>>,
    /// Those that may get further in a scratch folder.
    pub homeless: VecDeque<Arc<Program>>,
    /// The calls that have been queued for what they missed there, with how much they had asked for.
    supplied: BTreeSet<(OpId, usize)>,
    /// Programs that have not been tried against the mutants.
    pub mutant_queue: VecDeque<Arc<Program>>,
    /// The mutants that end a worker.
    pub crashing: Vec<u32>,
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
        list[1 + scramble(turn) as usize % (limit - 1)] = item;
    }
}

/// Takes up to `count` programs from the front.
pub fn dequeue(queue: &mut VecDeque<Arc<Program>>, count: usize) -> Vec<Program> {
    let count = count.min(queue.len());
    queue.drain(..count).map(Arc::unwrap_or_clone).collect()
}

/// How many statements were begun, but for one that could not be carried out.
fn statements_run(report: &Report) -> usize {
    report.statement as usize + usize::from(!report.ending.is_clean())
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
            succeeding: vec![None; points],
            nearest: vec![None; points],
            panics: Vec::new(),
            likeliest_panics: BTreeMap::new(),
            laws: BTreeMap::new(),
            stops: BTreeMap::new(),
            consulted: BTreeMap::new(),
            pool: Pool {
                values: vec![Vec::new(); problem.catalog.types.len()],
                ..Pool::default()
            },
            operand_queue: VecDeque::new(),
            homeless: VecDeque::new(),
            supplied: BTreeSet::new(),
            mutant_queue: VecDeque::new(),
            crashing: Vec::new(),
            evaluations: 0,
            last_progress: 0,
            successes: 0,
        }
    }

    /// Every program that did something of its own, or came nearest to a goal.
    pub fn programs(&self) -> Vec<Program> {
        let faults = self
            .panics
            .iter()
            .chain(self.stops.values())
            .chain(self.breaches());
        let nearest = self.nearest.iter().flatten().map(|(_, it)| it);
        let all = faults
            .map(|it| &it.entry.program)
            .chain(nearest)
            .chain(&self.corpus);
        all.filter(|it| it.len() > 0)
            .map(|it| Program::clone(it))
            .collect()
    }

    /// Of each law that is meant and does not hold.
    pub fn breaches(&self) -> impl Iterator<Item = &Fault> {
        let laws = self.problem.catalog.laws();
        laws.filter_map(|(op, law)| Some(self.laws.get(&op)?.breaches(law)))
            .flatten()
    }

    pub fn is_reached(&self, point: PointId) -> bool {
        self.novelty.is_covered(point.0)
    }

    pub fn has_met(&self, objective: &Objective) -> bool {
        let goals = &self.problem.goals;
        match objective {
            Objective::Point(point) => self.is_reached(*point),
            Objective::Route(route) => !self
                .coverage
                .wants(goals.body_of(objective), &goals.edge_counts(route)),
        }
    }

    /// Whether a worker that followed no calls would have reported this run, had it seen all that the archive has.
    pub fn is_plainly_new(&self, report: &Report) -> bool {
        let is_closer = |(point, distance)| self.is_closer(point, distance);
        !report.ending.is_clean()
            || self
                .novelty
                .has_new_hits(&report.hits, report.has_failed_call)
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
        let catalog = &self.problem.catalog;
        // What a law covers is pinned by no assertion.
        if let Some(op) = program.law(catalog)
            && let Some(law) = &catalog[op].law
        {
            let trials = self.laws.entry(op).or_default();
            trials.learn(catalog, law, program, report);
            return false;
        }
        let hits = report.hits.iter().copied();
        let paths = report
            .paths
            .iter()
            .map(|path| (path.body, &path.edges[..], path.signature));
        let is_new = self.novelty.learn(
            &report.ending,
            report.has_failed_call,
            hits,
            std::iter::empty(),
            paths,
        );
        match &report.ending {
            Ending::Returned | Ending::Stuck => self.learn_clean(program, report, is_new),
            Ending::Panicked(panic) => {
                let fault = self.fault(program, report);
                let provenance = fault.entry.program.provenance(catalog);
                let place = (panic.file.clone(), panic.line);
                let is_likelier = self
                    .likeliest_panics
                    .get(&place)
                    .is_none_or(|(it, _)| provenance < *it);
                if is_likelier {
                    self.likeliest_panics
                        .insert(place, (provenance, self.panics.len()));
                }
                if is_new || is_likelier {
                    self.panics.push(fault);
                }
                is_new
            }
            _ => {
                self.learn_stop(program, report);
                false
            }
        }
    }

    fn entry(&self, program: &Program, report: &Report) -> Entry {
        Entry {
            program: Arc::new(program.prefix(statements_run(report))),
            footprint: Footprint::of(report, &self.problem.goals),
            found_at: self.evaluations + u64::from(report.case) + 1,
        }
    }

    fn fault(&self, program: &Program, report: &Report) -> Fault {
        Fault {
            entry: self.entry(program, report),
            ending: report.ending.clone(),
        }
    }

    fn learn_clean(&mut self, program: &Program, report: &Report, is_new: bool) -> bool {
        let mut length = statements_run(report).min(program.len());
        let mut kept = None;
        if is_new && length > 0 {
            kept = Some(self.keep(self.entry(program, report), report));
        }
        // A call that a `requires` refused is kept, since the search must start from it.
        if report.hits.is_empty() {
            length = program.len();
        }
        if length == 0 {
            return false;
        }
        for (point, distance) in PointId::near(report) {
            if self.is_closer(point, distance) {
                let kept = kept.get_or_insert_with(|| Arc::new(program.prefix(length)));
                self.nearest[point] = Some((distance, kept.clone()));
            }
        }
        kept.is_some()
    }

    /// A program is worth a scratch folder if it ran new code, or was stopped before it could tell.
    fn note_homeless(&mut self, program: &Program, report: &Report) {
        let Some(statement) = program.statements.get(report.statement as usize) else {
            return;
        };
        let is_new = match report.ending {
            Ending::Denied => self.pool.worldly.insert(statement.op),
            _ => PointId::hits(report).any(|it| !self.is_reached(it)),
        };
        if is_new && self.homeless.len() < HOMELESS_LIMIT {
            self.homeless.push_back(Arc::new(program.clone()));
        }
    }

    fn learn_stop(&mut self, program: &Program, report: &Report) {
        if self.problem.catalog.world.is_some() && !program.has_world && wants_world(&report.ending)
        {
            self.note_homeless(program, report);
        }
        if let Ending::Consulted(resource) = report.ending {
            // Code that looks above its folder may have wanted a file in it.
            let is_first = |op: OpId| self.supplied.insert((op, report.touches.len()));
            let op = program
                .statements
                .get(report.statement as usize)
                .map(|it| it.op);
            if program.has_world && op.is_some_and(is_first) {
                self.operand_queue.push_front(Arc::new(program.clone()));
            }
            for point in PointId::hits(report) {
                self.consulted.entry(point).or_insert(resource);
            }
        }
        let length = statements_run(report).min(program.len());
        if length == 0 || !program.calls_target(&self.problem.catalog) {
            return;
        }
        let key = (
            program.statements[length - 1].op,
            // What stops a case even in a scratch folder comes first.
            format!("{} {:?}", !program.has_world, report.ending),
        );
        let is_heavier = |old: &Fault| old.entry.program.weight() > program.weight();
        if self.stops.get(&key).is_none_or(is_heavier) {
            self.stops.insert(key, self.fault(program, report));
        }
    }

    fn keep(&mut self, entry: Entry, report: &Report) -> Arc<Program> {
        let program = entry.program.clone();
        let has_new_code = self.note_reached(&program, report);
        self.corpus.push(program.clone());
        if has_new_code {
            self.operand_queue.push_front(program.clone());
        } else {
            self.operand_queue.push_back(program.clone());
        }
        // What is made from the clock can seldom be asserted.
        if !report.is_timed {
            self.add_values(&program, Slots::MAX);
        }
        if self.coverage.add(&entry.footprint) > 0 {
            self.last_progress = entry.found_at;
            self.successes += 1;
            if self.problem.goals.has(Criterion::Mutation) {
                self.mutant_queue.push_back(program.clone());
            }
            self.entries.push(entry);
        }
        program
    }

    /// Remembers the program for the points that it passes. True if it is the first for any.
    fn note_reached(&mut self, program: &Arc<Program>, report: &Report) -> bool {
        let weight = program.weight();
        let mut is_first = false;
        for point in PointId::hits(report) {
            self.nearest[point] = None;
            let kind = self.problem.goals.point(point).kind;
            // These dominate nothing, so no search starts from them.
            if matches!(kind, PointKind::Pair | PointKind::Mutant) {
                continue;
            }
            let lightest = &mut self.succeeding[point];
            if report.is_success() && lightest.as_ref().is_none_or(|old| weight < old.weight()) {
                *lightest = Some(program.clone());
            }
            let known = &mut self.reaching[point];
            is_first |= known.is_empty();
            if known
                .first()
                .is_none_or(|first| weight <= WEIGHT_FACTOR * first.weight())
            {
                let turn = self.corpus.len() as u64 ^ u64::from(point.0) << 32;
                add_bounded(known, program.clone(), REACHING_LIMIT, turn);
            }
        }
        is_first
    }

    /// Offers the objects that `program` leaves in the slots `among` as arguments for later programs.
    pub fn add_values(&mut self, program: &Arc<Program>, among: Slots) {
        let catalog = &self.problem.catalog;
        let Some(draft) = Draft::of(catalog, program.statements.clone()) else {
            return;
        };
        let turn = self.evaluations + self.corpus.len() as u64;
        for slot in members(draft.alive() & among) {
            let ty = catalog[program.statements[slot].op].result;
            if catalog[ty].is_custom && program.history(catalog, slot).count_ones() <= HISTORY_LIMIT
            {
                let values = &mut self.pool.values[ty.0 as usize];
                add_bounded(values, (program.clone(), slot), POOL_LIMIT, turn);
            }
        }
    }
}
