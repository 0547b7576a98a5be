//! Records what one case reaches, and how close it comes to the rest.

pub mod ambient;
mod diagram;
mod distance;
mod flow;
pub mod mutation;
pub mod novelty;

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::model::{Constant, Relation, Test};
use crate::protocol::{Detail, Ending, Path, Report, Setup};
use diagram::Diagrams;
pub use distance::{Operand, K};
use flow::Flow;
use mutation::{Mode, Mutation};
use novelty::Novelty;

/// A test thread has 2 MiB, and unoptimized frames are several times the size of ours.
const STACK_BYTES: usize = 192 << 10;

/// The most pairs of operands in one report, and from one decision.
const OPERAND_LIMIT: usize = 400;
const OPERANDS_PER_POINT: u8 = 24;

thread_local! {
    static ACTIVE: Cell<*mut Recorder> = const { Cell::new(std::ptr::null_mut()) };
}

/// Lets the probe of a mutant cost one load while none is being tried.
pub static MUTATING: AtomicBool = AtomicBool::new(false);

/// Calls `action` if this thread is running a case, or one of the crate's own tests.
#[inline(always)]
pub fn with_recorder(action: impl FnOnce(&mut Recorder)) {
    let active = ACTIVE.get();
    let active = if active.is_null() {
        ambient::adopt()
    } else {
        active
    };
    // SAFETY: the pointer is set within `Recorder::record`, which holds the one mutable borrow and does not use it
    // meanwhile, or for as long as this thread owns the recorder. No action runs the user's code, so probes never nest.
    if let Some(recorder) = unsafe { active.as_mut() } {
        action(recorder);
    }
}

/// Counts a pass of `outcome` if no more is wanted, as for most probes of most cases. `decision` must not be measured then.
///
/// It makes no call, so that a probe which ends here saves no registers.
#[inline(always)]
pub fn passes_quickly(outcome: u32, decision: Option<u32>, is_entry: bool) -> bool {
    // SAFETY: as in `with_recorder`.
    let Some(recorder) = (unsafe { ACTIVE.get().as_mut() }) else {
        return false;
    };
    let points = &mut recorder.trace.points;
    let is_closed = |decision: u32| {
        points
            .get(decision as usize)
            .is_some_and(|state| !state.open)
    };
    if !recorder.is_quick
        || recorder.fuel <= 0
        || !decision.is_none_or(is_closed)
        || is_entry && stack_address() < recorder.stack_floor
    {
        return false;
    }
    let Some(state) = points
        .get_mut(outcome as usize)
        .filter(|state| state.count > 0)
    else {
        return false;
    };
    (state.count, recorder.fuel, recorder.last_point) =
        (state.count + 1, recorder.fuel - 1, outcome);
    true
}

/// Whether the running case has no use for the operands at `point`.
#[inline(always)]
pub fn ignores(point: u32) -> bool {
    // SAFETY: as in `with_recorder`.
    let Some(recorder) = (unsafe { ACTIVE.get().as_ref() }) else {
        return false;
    };
    recorder.detail == Detail::Novel
        && recorder
            .trace
            .points
            .get(point as usize)
            .is_some_and(|state| !state.open)
}

#[derive(Clone, Copy)]
struct PointState {
    count: u32,
    /// Whether the decision that starts here still has an outcome that no clean case took.
    open: bool,
    operands_logged: u8,
    near: f64,
}

/// The counts and distances of the running case. Only what was touched is cleared or reported.
struct Trace {
    points: Vec<PointState>,
    reached: Vec<u32>,
    approached: Vec<u32>,
}

impl Trace {
    #[inline(always)]
    fn count(&mut self, point: u32) {
        let state = &mut self.points[point as usize];
        if state.count == 0 {
            self.reached.push(point);
        }
        state.count = state.count.saturating_add(1);
    }

    #[inline]
    fn approach(&mut self, point: u32, distance: f64) {
        let state = &mut self.points[point as usize];
        if state.near == f64::INFINITY {
            self.approached.push(point);
        }
        state.near = state.near.min(distance);
    }

    fn hits(&self) -> impl Iterator<Item = (u32, u32)> + '_ {
        self.reached
            .iter()
            .map(|&point| (point, self.points[point as usize].count))
    }

    fn near(&self) -> impl Iterator<Item = (u32, f64)> + '_ {
        let states = self
            .approached
            .iter()
            .map(|&point| (point, &self.points[point as usize]));
        states
            .filter(|(_, state)| state.count == 0)
            .map(|(point, state)| (point, state.near))
    }

    fn clear(&mut self) {
        for point in self.reached.drain(..).chain(self.approached.drain(..)) {
            let state = &mut self.points[point as usize];
            *state = PointState {
                count: 0,
                near: f64::INFINITY,
                operands_logged: 0,
                open: state.open,
            };
        }
    }
}

/// How the operands at a point are turned into distances.
#[derive(Clone, Default)]
enum Rule {
    #[default]
    None,
    /// With, for each side, whether it is a literal, and the first point of its boundary.
    Relation(Relation, [bool; 2], Option<u32>),
    Rows(Vec<(u32, Vec<Vec<Operand>>)>),
}

pub struct Recorder {
    trace: Trace,
    rules: Vec<Rule>,
    /// The latest operands: the left at a decision's first point, the right at its second.
    operands: Vec<Vec<Operand>>,
    compared: Vec<(Constant, Constant)>,
    flow: Flow,
    diagrams: Diagrams,
    pub always_follows: bool,
    follows: bool,
    /// The case is neither followed, nor measured at decisions that are closed.
    is_quick: bool,
    pub mutation: Mutation,
    novelty: Novelty,
    detail: Detail,
    allowance: i64,
    fuel: i64,
    stack_floor: usize,
    last_point: u32,
    /// Stays set, since the user's code may catch the unwind that stops it.
    stopped: Option<Ending>,
    /// Set for one of the crate's own tests, which is never stopped.
    kept_paths: Option<Vec<Path>>,
}

impl Recorder {
    pub fn new(setup: Setup) -> Self {
        let modelled = setup
            .bodies
            .iter()
            .map(|body| body.point_limit())
            .max()
            .unwrap_or(0) as usize;
        let total = modelled
            + setup.diagrams.expected.len()
            + setup.diagrams.pairs.len()
            + setup.flow.pairs as usize;
        let mut rules = vec![Rule::None; modelled];
        let mut operands = vec![Vec::new(); modelled];
        for body in &setup.bodies {
            for decision in &body.decisions {
                let Test::Relation(relation) = decision.test else {
                    continue;
                };
                let point = decision.point as usize;
                rules[point] = Rule::Relation(
                    relation,
                    [decision.left.is_some(), decision.right.is_some()],
                    decision.boundary.filter(|_| setup.boundaries),
                );
                operands[point].extend(decision.left.iter().map(Operand::from));
                operands[point + 1].extend(decision.right.iter().map(Operand::from));
            }
            for shadow in &body.shadows {
                let leaf = |options: &Vec<Constant>| options.iter().map(Operand::from).collect();
                let rows = shadow
                    .rows
                    .iter()
                    .map(|row| (row.point, row.leaves.iter().map(leaf).collect()));
                rules[shadow.point as usize] = Rule::Rows(rows.collect());
            }
        }
        let blank = PointState {
            count: 0,
            open: true,
            operands_logged: 0,
            near: f64::INFINITY,
        };
        Self {
            trace: Trace {
                points: vec![blank; total],
                reached: Vec::new(),
                approached: Vec::new(),
            },
            rules,
            operands,
            compared: Vec::new(),
            novelty: Novelty::new(total, &setup.flow),
            mutation: Mutation::new(&setup.bodies, modelled),
            flow: Flow::new(setup.flow),
            diagrams: Diagrams::new(setup.diagrams, modelled as u32),
            always_follows: true,
            follows: true,
            is_quick: false,
            detail: Detail::Trace,
            allowance: 0,
            fuel: 0,
            stack_floor: 0,
            last_point: u32::MAX,
            stopped: None,
            kept_paths: None,
        }
    }

    /// Runs one case with the probes on. `case` must not unwind.
    pub fn record(
        &mut self,
        detail: Detail,
        fuel: u64,
        mode: Mode,
        case: impl FnOnce() -> Ending,
    ) -> Ending {
        self.trace.clear();
        self.flow.clear();
        self.compared.clear();
        self.diagrams.clear();
        // A run with mutants is only for its results.
        self.detail = if mode == Mode::Off {
            detail
        } else {
            Detail::Trace
        };
        self.follows = mode == Mode::Off && (self.always_follows || detail != Detail::Novel);
        self.is_quick = !self.follows && self.detail == Detail::Novel;
        self.mutation.mode = mode;
        MUTATING.store(mode != Mode::Off, Relaxed);
        self.allowance = fuel as i64;
        self.fuel = self.allowance;
        self.stack_floor = stack_address().saturating_sub(STACK_BYTES);
        self.last_point = u32::MAX;
        ACTIVE.set(self);
        let ending = case();
        ACTIVE.set(std::ptr::null_mut());
        // A diagram says nothing about arguments on which its own arithmetic overflows.
        if self.diagrams.is_consulted {
            self.stopped = Some(Ending::Stuck);
        }
        // A call that a `requires` refused has covered nothing, and only its distances are of use.
        if self.stopped == Some(Ending::Stuck) {
            self.flow.clear();
            self.trace
                .reached
                .drain(..)
                .for_each(|point| self.trace.points[point as usize].count = 0);
        }
        self.stopped.take().unwrap_or(ending)
    }

    /// A statement is about to make its call. The locals of earlier calls are gone.
    pub fn note_call(&mut self) {
        self.diagrams.fuel_at_call = self.fuel;
        self.flow
            .forget_objects(&(self.stack_floor..self.stack_floor + STACK_BYTES));
    }

    /// A new value lies in `memory`. An object is known by its address, and must not inherit another's history.
    pub fn note_value(&mut self, memory: Range<usize>) {
        self.flow.forget_objects(&memory);
        self.diagrams.forget_objects(&memory);
    }

    pub fn fuel_used(&self) -> u64 {
        (self.allowance - self.fuel.max(0)) as u64
    }

    /// Whether the last case is worth a report. If so, it will not be again.
    pub fn is_novel(&mut self, ending: &Ending) -> bool {
        let novel = self.novelty.learn(
            ending,
            self.trace.hits(),
            self.trace.near(),
            self.flow.paths(),
        );
        if novel {
            for index in 0..self.trace.reached.len() {
                let point = self.trace.reached[index];
                for first in [point, point.wrapping_sub(1)] {
                    if let Some(&Rule::Relation(_, _, boundary)) = self.rules.get(first as usize) {
                        let is_met = |first: u32| {
                            self.novelty.is_covered(first) && self.novelty.is_covered(first + 1)
                        };
                        self.trace.points[first as usize].open =
                            !is_met(first) || boundary.is_some_and(|it| !is_met(it));
                    }
                }
            }
        }
        novel
    }

    pub fn report(&mut self) -> Report {
        Report {
            fuel: self.fuel_used(),
            last_point: (self.last_point != u32::MAX).then_some(self.last_point),
            hits: self.trace.hits().collect(),
            near: self.trace.near().collect(),
            paths: self.flow.distinct_paths(),
            operands: std::mem::take(&mut self.compared),
            ..Report::default()
        }
    }

    #[inline(always)]
    pub fn burn(&mut self) {
        self.fuel -= 1;
        if self.fuel < 0 {
            self.stop(Ending::OutOfFuel);
        }
    }

    #[cold]
    pub fn stop(&mut self, why: Ending) {
        if self.kept_paths.is_some() {
            return self.put_paths_away();
        }
        self.stopped.get_or_insert(why);
        // A second unwind from a destructor would abort.
        if !std::thread::panicking() {
            std::panic::resume_unwind(Box::new(()));
        }
    }

    #[inline(always)]
    pub fn enter(&mut self, point: u32, object: usize) {
        if stack_address() < self.stack_floor {
            self.stop(Ending::StackOverflow);
        }
        self.flow.object = object;
        self.reach(point);
    }

    #[inline(always)]
    pub fn reach(&mut self, point: u32) {
        self.burn();
        self.last_point = point;
        self.trace.count(point);
        if self.follows {
            self.flow.follow(point, &mut self.trace);
        }
    }

    #[inline(always)]
    fn measures(&self, point: u32) -> bool {
        self.detail != Detail::Novel || self.trace.points[point as usize].open
    }

    /// Where to put an operand of the decision at `point`, if it is wanted.
    #[inline(always)]
    pub fn operand(&mut self, point: u32, side: u32) -> Option<&mut Vec<Operand>> {
        self.measures(point).then(|| {
            let operands = &mut self.operands[(point + side) as usize];
            operands.clear();
            operands
        })
    }

    #[inline(always)]
    pub fn decide(&mut self, point: u32, mut holds: bool) -> bool {
        if self.measures(point) {
            if self.mutation.mode == Mode::Off {
                self.measure(point, holds);
            } else {
                holds = self.mutation.decide(
                    point,
                    holds,
                    [0, 1].map(|side| &self.operands[point as usize + side][..]),
                );
            }
        }
        self.reach(point + u32::from(!holds));
        holds
    }

    fn measure(&mut self, point: u32, holds: bool) {
        let Rule::Relation(relation, literal, boundary) = self.rules[point as usize] else {
            self.trace.points[point as usize].open = false;
            return;
        };
        let (left, right) = (
            &self.operands[point as usize],
            &self.operands[point as usize + 1],
        );
        if let (Some(first), [Operand::Int(left)], [Operand::Int(right)]) =
            (boundary, &left[..], &right[..])
        {
            for (edge, step) in [(first, 0), (first + 1, relation.step())] {
                match distance::gap(
                    &Operand::Int(*left),
                    &Operand::Int(right.saturating_add(step)),
                ) {
                    // How often a boundary is met says nothing new.
                    _ if self.trace.points[edge as usize].count > 0 => {}
                    Some(gap) if gap > 0.0 => self.trace.approach(edge, gap + K),
                    _ => self.trace.count(edge),
                }
            }
        }
        let other = point + u32::from(holds);
        let Some(distance) = distance::to_other_outcome(relation, left, right, holds) else {
            return;
        };
        self.trace.approach(other, distance);
        if self.detail >= Detail::Operands {
            let state = &mut self.trace.points[other as usize];
            for (a, b) in left.iter().flat_map(|a| right.iter().map(move |b| (a, b))) {
                for (side, had, wanted) in [(0, a, b), (1, b, a)] {
                    if !literal[side] {
                        log_operands(&mut self.compared, state, had, wanted);
                    }
                }
            }
        }
    }

    /// Measures the values that `inspect` gives against each pattern of the shadow at `point`.
    #[inline]
    pub fn leaves(&mut self, point: u32, inspect: &dyn Fn(&mut Vec<Operand>)) {
        if self.mutation.mode != Mode::Off || self.operand(point, 0).map(inspect).is_none() {
            return;
        }
        let Rule::Rows(rows) = &self.rules[point as usize] else {
            return;
        };
        let values = &self.operands[point as usize];
        let mut open = false;
        for (target, leaves) in rows {
            let covered = self.novelty.is_covered(*target);
            open |= !covered;
            if covered && self.detail == Detail::Novel {
                continue;
            }
            let pairs = || values.iter().zip(leaves);
            let gaps = pairs().map(|(value, options)| {
                distance::least(options.iter().map(|o| distance::gap(value, o)))
            });
            let total: f64 = gaps.flatten().sum();
            if total.is_finite() {
                self.trace.approach(*target, total + K);
            }
            if self.detail >= Detail::Operands && total.is_finite() {
                let state = &mut self.trace.points[*target as usize];
                for (value, option) in
                    pairs().flat_map(|(value, options)| options.iter().map(move |o| (value, o)))
                {
                    log_operands(&mut self.compared, state, value, option);
                }
            }
        }
        self.trace.points[point as usize].open = open;
    }
}

fn log_operands(
    log: &mut Vec<(Constant, Constant)>,
    state: &mut PointState,
    had: &Operand,
    wanted: &Operand,
) {
    if had == wanted || state.operands_logged >= OPERANDS_PER_POINT || log.len() >= OPERAND_LIMIT {
        return;
    }
    if let Some(pair) = had
        .constant()
        .zip(wanted.constant())
        .filter(|pair| !log.contains(pair))
    {
        state.operands_logged += 1;
        log.push(pair);
    }
}

#[inline(always)]
fn stack_address() -> usize {
    let local = 0u8;
    std::ptr::from_ref(&local).addr()
}
