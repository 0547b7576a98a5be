//! Records the threads to which a case hands work.
//!
//! Each such thread has its own recorder, so the thread that runs the test case takes no lock at a probe. Their records
//! are added to the test case's when it ends.

use std::cell::OnceCell;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, TryLockError};

use super::mutation::Mode;
use super::recorder::{Recorder, RunConditions};
use crate::protocol::{Detail, Setup};
use crate::wire::Wire;
use crate::worker::os::usage::free_of_charge;

/// The value of `RUN` between two runs.
const NO_RUN: u64 = 0;

/// The setup for the recorders of other threads. It stays encoded, since most crates start no threads.
static SETUP: OnceLock<Vec<u8>> = OnceLock::new();
static RUN: AtomicU64 = AtomicU64::new(NO_RUN);
static CONDITIONS: Mutex<Option<RunConditions>> = Mutex::new(None);
static THREADS: Mutex<Vec<Arc<Mutex<OtherThread>>>> = Mutex::new(Vec::new());
/// Whether another thread has recorded something since the last run ended.
static HAS_RECORDS: AtomicBool = AtomicBool::new(false);

thread_local! {
    static OWN: OnceCell<Option<Arc<Mutex<OtherThread>>>> = const { OnceCell::new() };
}

struct OtherThread {
    recorder: Recorder,
    /// The run in which the thread reached its first probe, and the run that its records belong to.
    first_run: u64,
    run: u64,
    /// The thread has outlived its test case, so what it reaches is credited to no test case.
    is_detached: bool,
}

/// A case may panic while it holds a lock, and that leaves the records whole.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// From now on, other threads get recorders for this encoded setup.
pub fn record_with(setup: &[u8]) {
    SETUP.get_or_init(|| setup.to_vec());
}

/// Calls `action` with the recorder of this thread, if it works for a case.
#[cold]
pub(super) fn with_own(action: impl FnOnce(&mut Recorder)) {
    let run = RUN.load(Ordering::Acquire);
    let own = OWN.try_with(|own| own.get_or_init(|| enrol(run)).clone());
    let Ok(Some(own)) = own else {
        return;
    };
    // The recorder is locked only after the run, or by a probe further up this thread's stack.
    let mut thread = match own.try_lock() {
        Ok(thread) => thread,
        Err(TryLockError::Poisoned(error)) => error.into_inner(),
        Err(TryLockError::WouldBlock) => return,
    };
    if thread.joins(run) {
        HAS_RECORDS.store(true, Ordering::Release);
        action(&mut thread.recorder);
    }
}

/// Gives the current thread a recorder. Recorders are large, so that of an ended thread is reused.
fn enrol(run: u64) -> Option<Arc<Mutex<OtherThread>>> {
    let setup = SETUP.get()?;
    let mut threads = lock(&THREADS);
    let ended = threads.iter().find(|it| Arc::strong_count(it) == 1);
    if let Some(ended) = ended {
        let mut thread = lock(ended);
        thread.first_run = run;
        thread.is_detached = false;
        return Some(ended.clone());
    }
    let thread = Arc::new(Mutex::new(OtherThread {
        recorder: free_of_charge(|| Setup::get(&mut &setup[..]).map(Recorder::new))?,
        first_run: run,
        run: NO_RUN,
        is_detached: false,
    }));
    threads.push(thread.clone());
    Some(thread)
}

impl OtherThread {
    /// Whether this thread is to record for `run`. Starts its recorder if the run is new to it.
    fn joins(&mut self, run: u64) -> bool {
        self.is_detached |= run == NO_RUN;
        if self.is_detached {
            return false;
        }
        if self.run != run {
            let Some(conditions) = *lock(&CONDITIONS) else {
                return false;
            };
            self.run = run;
            self.recorder.begin(RunConditions {
                // This recorder does not learn which decisions are covered, so it measures them all.
                detail: conditions.detail.max(Detail::Trace),
                ..conditions
            });
        }
        // A thread that spins while it waits for another uses any number of steps, which proves no hang. So it is
        // stopped only under a mutant, and only if this run started it, since an older thread belongs to a pool.
        let is_mutated = matches!(self.recorder.mutation.mode, Mode::Active(_));
        let may_stop = is_mutated && self.first_run == run;
        self.is_detached = self.recorder.steps <= 0 && !may_stop;
        !self.is_detached
    }
}

impl Recorder {
    /// Tells the other threads that a run starts.
    #[inline]
    pub(super) fn announce_run(&mut self, conditions: RunConditions) {
        if self.announced != Some(conditions) {
            self.announced = Some(conditions);
            *lock(&CONDITIONS) = self.announced;
        }
        self.runs += 1;
        RUN.store(self.runs, Ordering::Release);
    }

    /// Ends the run for the other threads, and takes over their records.
    #[inline]
    pub(super) fn gather_threads(&mut self) {
        RUN.store(NO_RUN, Ordering::Release);
        if !HAS_RECORDS.load(Ordering::Acquire) {
            return;
        }
        HAS_RECORDS.store(false, Ordering::Relaxed);
        for thread in lock(&THREADS).iter() {
            let mut thread = lock(thread);
            if thread.run == self.runs {
                self.absorb(&mut thread.recorder);
            }
        }
    }

    fn absorb(&mut self, other: &mut Recorder) {
        self.trace.absorb(&other.trace);
        self.flow.absorb(&other.flow);
        self.compared.append(&mut other.compared);
        for (mutant, infects) in other.mutation.take_survey() {
            self.mutation.meet(mutant, infects);
        }
        self.steps -= other.steps_used() as i64;
        self.stopped = self.stopped.take().or(other.stopped.take());
    }
}
