//! How a probe finds the recorder of its thread, and the short ways by which most probes end.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::recorder::{stack_address, Recorder, ACTIVE};
use super::{ambient, threads};
use crate::protocol::Detail;

/// Lets the probe of a mutant cost one load while none is being tried.
pub static MUTATING: AtomicBool = AtomicBool::new(false);

/// The same for the probe of a panic site, while the search is not after those.
pub static SEEKS_FAULTS: AtomicBool = AtomicBool::new(false);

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

/// The same, but also on a thread to which a case has handed work. Contracts and diagrams do not hold there.
#[inline(always)]
pub fn with_any_recorder(action: impl FnOnce(&mut Recorder)) {
    if ACTIVE.get().is_null() && ambient::IS_WORKER.load(Relaxed) {
        threads::with_own(action);
    } else {
        with_recorder(action);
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
    let is_closed = |decision| recorder.trace.is_closed(decision);
    if !recorder.is_quick
        || recorder.steps <= 0
        || !decision.is_none_or(is_closed)
        || is_entry && stack_address() < recorder.stack_floor
    {
        return false;
    }
    let Some(state) = recorder.trace.targets.get_mut(outcome as usize) else {
        return false;
    };
    // A first pass must be listed as well, which may allocate.
    if state.count == 0 {
        return false;
    }
    state.count += 1;
    recorder.steps -= 1;
    recorder.last_target = outcome;
    true
}

/// Whether the running case has no use for the operands at `target`.
#[inline(always)]
pub fn ignores(target: u32) -> bool {
    // SAFETY: as in `with_recorder`.
    let Some(recorder) = (unsafe { ACTIVE.get().as_ref() }) else {
        return false;
    };
    recorder.detail == Detail::Novel && recorder.trace.is_closed(target)
}

/// The recorder of the running case, on its way to a thread that carries the case on.
#[derive(Clone, Copy)]
pub struct Loan {
    recorder: *mut Recorder,
    stack_floor: usize,
}

// SAFETY: the pointer is used only through `take_up`, whose caller vouches that one thread does so at a time.
unsafe impl Send for Loan {}

impl Loan {
    pub fn of_active() -> Self {
        let mut stack_floor = 0;
        with_recorder(|recorder| stack_floor = recorder.stack_floor);
        Self {
            recorder: ACTIVE.get(),
            stack_floor,
        }
    }

    /// This thread's probes record from now on, and it may use so many bytes of its stack.
    ///
    /// # Safety
    /// The lender must pass no probe before [`Self::take_back`], and this thread none after it.
    pub unsafe fn take_up(self, stack_bytes: usize) {
        ACTIVE.set(self.recorder);
        with_recorder(|recorder| recorder.stack_floor = stack_address() - stack_bytes);
    }

    pub fn take_back(self) {
        with_recorder(|recorder| recorder.stack_floor = self.stack_floor);
    }
}
