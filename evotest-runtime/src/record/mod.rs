//! Records what one case reaches, and how close it comes to the rest.

mod active;
pub mod ambient;
mod diagram;
mod distance;
mod flow;
mod measure;
pub mod mutation;
pub mod novelty;
pub mod threads;
mod trace;

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use crate::model::Constant;
use crate::protocol::{Detail, Ending, Miss, Omission, Report, Setup, TakenPath};
use active::ACTIVE;
pub use active::{
    ignores, passes_quickly, with_any_recorder, with_recorder, Loan, MUTATING, SEEKS_FAULTS,
};
use diagram::DiagramRecord;
pub use distance::{Operand, K};
use flow::Flow;
use measure::Rule;
use mutation::{Mode, Mutation};
use novelty::Novelty;
use threads::Runs;
use trace::Counts;

/// A test thread has 2 MiB, and unoptimized frames are several times the size of ours.
const STACK_BYTES: usize = 192 << 10;

/// One in so many panics is reported though its place is known, since it may have a more ordinary cause.
const PANIC_SAMPLING: u64 = 16;

/// In place of the last point, before a case has reached any.
const NO_TARGET: u32 = u32::MAX;

/// What holds for one run of a case, on each of its threads.
#[derive(Clone, Copy, PartialEq)]
struct Conditions {
    detail: Detail,
    steps: u64,
    mode: Mode,
    follows: bool,
}

pub struct Recorder {
    trace: Counts,
    rules: Vec<Rule>,
    /// The latest operands: the left at a decision's first point, the right at its second.
    operands: Vec<Vec<Operand>>,
    compared: Vec<(Constant, Constant)>,
    misses: Vec<Miss>,
    flow: Flow,
    diagrams: DiagramRecord,
    pub always_follows: bool,
    pub omits: Omission,
    follows: bool,
    /// The case is neither followed, nor measured at decisions that are closed.
    is_quick: bool,
    pub mutation: Mutation,
    novelty: Novelty,
    panics: u64,
    detail: Detail,
    allowance: i64,
    steps: i64,
    stack_floor: usize,
    last_target: u32,
    has_failed_call: bool,
    /// Stays set, since the user's code may catch the unwind that stops it.
    stopped: Option<Ending>,
    /// Set for one of the crate's own tests, which is never stopped.
    kept_paths: Option<Vec<TakenPath>>,
    runs: Runs,
}

impl Recorder {
    pub fn new(setup: Setup) -> Self {
        let modelled = setup
            .bodies
            .iter()
            .map(|body| body.target_limit())
            .max()
            .unwrap_or(0) as usize;
        let total = modelled
            + setup.diagrams.expected.len()
            + setup.diagrams.pairs.len()
            + setup.flow.pairs as usize;
        Self {
            trace: Counts::new(total),
            rules: measure::rules(&setup, modelled),
            operands: measure::literal_operands(&setup, modelled),
            compared: Vec::new(),
            misses: Vec::new(),
            novelty: Novelty::new(total, &setup.flow),
            mutation: Mutation::new(&setup.bodies, modelled),
            flow: Flow::new(setup.flow),
            diagrams: DiagramRecord::new(setup.diagrams, modelled as u32),
            panics: 0,
            always_follows: true,
            omits: Omission::Nothing,
            follows: true,
            is_quick: false,
            detail: Detail::Trace,
            allowance: 0,
            steps: 0,
            stack_floor: 0,
            last_target: NO_TARGET,
            has_failed_call: false,
            stopped: None,
            kept_paths: None,
            runs: Runs::default(),
        }
    }

    /// Runs one case with the probes on. `case` must not unwind.
    pub fn record(
        &mut self,
        detail: Detail,
        steps: u64,
        mode: Mode,
        case: impl FnOnce() -> Ending,
    ) -> Ending {
        let conditions = Conditions {
            // A run with mutants is only for its results.
            detail: if mode == Mode::Off && self.omits == Omission::Nothing {
                detail
            } else {
                Detail::Trace
            },
            steps,
            mode,
            follows: mode == Mode::Off
                && self.omits < Omission::Flow
                && (self.always_follows || detail != Detail::Novel),
        };
        self.begin(conditions);
        self.stack_floor = stack_address().saturating_sub(STACK_BYTES);
        MUTATING.store(mode != Mode::Off, Relaxed);
        self.runs.start(conditions);
        ACTIVE.set(self);
        let ending = case();
        ACTIVE.set(std::ptr::null_mut());
        self.gather_threads();
        // A diagram says nothing about arguments on which its own arithmetic overflows.
        if self.diagrams.is_consulted {
            self.stopped = Some(Ending::Stuck);
        }
        // A call that a `requires` refused has covered nothing, and only its distances are of use.
        if self.stopped == Some(Ending::Stuck) {
            self.flow.clear();
            self.trace.forget_hits();
        }
        self.stopped.take().unwrap_or(ending)
    }

    #[inline]
    fn begin(&mut self, conditions: Conditions) {
        self.trace.clear();
        self.flow.clear();
        self.compared.clear();
        self.misses.clear();
        self.diagrams.clear();
        self.detail = conditions.detail;
        self.follows = conditions.follows;
        self.is_quick = !self.follows && self.detail == Detail::Novel;
        self.mutation.mode = conditions.mode;
        self.allowance = conditions.steps as i64;
        self.steps = self.allowance;
        self.last_target = NO_TARGET;
        self.has_failed_call = false;
        self.stopped = None;
    }

    /// A statement is about to make its call. The locals of earlier calls are gone.
    pub fn note_call(&mut self) {
        self.diagrams.steps_at_call = self.steps;
        self.flow
            .forget_objects(&(self.stack_floor..self.stack_floor + STACK_BYTES));
    }

    /// A new value lies in `memory`. An object is known by its address, and must not inherit another's history.
    pub fn note_value(&mut self, memory: Range<usize>) {
        self.flow.forget_objects(&memory);
        self.diagrams.forget_objects(&memory);
    }

    /// A panic site had so much room left. A checked operation may have none, and has then shown all it can.
    pub fn note_room(&mut self, target: u32, room: i128) {
        if room >= 0 {
            self.trace.approach(target, room as f64 + K);
        }
    }

    pub fn steps_used(&self) -> u64 {
        (self.allowance - self.steps.max(0)) as u64
    }

    /// Whether the last case is worth a report. If so, it will not be again.
    pub fn is_novel(&mut self, ending: &Ending) -> bool {
        let novel = self.novelty.learn(
            ending,
            self.has_failed_call,
            self.trace.hits(),
            self.trace.near(),
            self.flow.paths(),
        );
        if novel {
            self.close_covered_decisions();
        }
        if matches!(ending, Ending::Panicked(_)) {
            self.panics += 1;
            return novel || self.panics.is_multiple_of(PANIC_SAMPLING);
        }
        novel
    }

    /// The same for a case that another process has run.
    pub fn is_novel_report(&mut self, report: &Report) -> bool {
        let paths = report.paths.iter();
        self.novelty.learn(
            &report.ending,
            report.has_failed_call,
            report.hits.iter().copied(),
            report.near.iter().copied(),
            paths.map(|path| (path.body, &path.edges[..], path.signature)),
        )
    }

    pub fn report(&mut self) -> Report {
        let near = self
            .trace
            .near()
            .take_while(|_| self.omits < Omission::Flow);
        Report {
            steps: self.steps_used(),
            last_target: (self.last_target != NO_TARGET).then_some(self.last_target),
            hits: self.trace.hits().collect(),
            near: near.collect(),
            paths: self.flow.distinct_paths(),
            operands: std::mem::take(&mut self.compared),
            misses: std::mem::take(&mut self.misses),
            has_failed_call: self.has_failed_call,
            ..Report::default()
        }
    }

    #[inline(always)]
    pub fn burn(&mut self) {
        self.steps -= 1;
        if self.steps < 0 {
            self.stop(Ending::HitStepLimit);
        }
    }

    #[cold]
    pub fn stop(&mut self, why: Ending) {
        if self.kept_paths.is_some() {
            return self.save_paths();
        }
        self.stopped.get_or_insert(why);
        // A second unwind from a destructor would abort.
        if !std::thread::panicking() {
            std::panic::resume_unwind(Box::new(()));
        }
    }

    #[inline(always)]
    pub fn enter(&mut self, target: u32, object: usize) {
        if stack_address() < self.stack_floor {
            self.stop(Ending::StackOverflow);
        }
        self.flow.object = object;
        self.reach(target);
    }

    #[inline(always)]
    pub fn reach(&mut self, target: u32) {
        self.burn();
        self.last_target = target;
        self.trace.count(target);
        if self.follows {
            self.flow.follow(target, &mut self.trace);
        }
    }
}

/// The harness calls this when a call under test gives an error, or no value.
pub fn note_failed_call() {
    with_recorder(|recorder| recorder.has_failed_call = true);
}

#[inline(always)]
fn stack_address() -> usize {
    let local = 0u8;
    std::ptr::from_ref(&local).addr()
}
