//! Hands the result of an isolated test case from the child process that ran it to the worker.

use std::cell::{Cell, RefCell};

use crate::protocol::{Ending, Report};
use crate::wire::wire;

thread_local! {
    /// Set when a child process has run the current test case, so that the worker must not go on with it.
    static IS_OVER: Cell<bool> = const { Cell::new(false) };
    static CHILD_RUN: RefCell<Option<ChildRun>> = const { RefCell::new(None) };
}

wire! {
    #[derive(Default)]
    pub struct ChildRun {
        pub report: Report,
        /// The mutants that the child reached, and whether each would have changed a value.
        pub survey: Vec<(u32, bool)>,
        pub has_drawn: bool,
    }
}

impl ChildRun {
    /// The run of a child process that made no report.
    pub fn ended(ending: Ending) -> Self {
        let mut run = Self::default();
        run.report.ending = ending;
        run
    }
}

/// Keeps a child's run for [`take`], and stops the test case in this process.
pub fn store(run: ChildRun) {
    CHILD_RUN.set(Some(run));
    IS_OVER.set(true);
}

#[inline]
pub fn is_over() -> bool {
    IS_OVER.get()
}

/// Takes the run of the test case that has just ended, if a child process ran it.
#[inline]
pub fn take() -> Option<ChildRun> {
    IS_OVER.take().then(|| CHILD_RUN.take())?
}

/// Ends the child process with its report. A panic's message gets `.` in place of the temporary directory's path.
#[cfg(target_os = "linux")]
pub fn leave(mut run: ChildRun) -> ! {
    use crate::wire::Wire;
    use crate::worker::os::{child, usage};

    run.report.touches = usage::take_touches();
    if let Ending::Panicked(panic) = &mut run.report.ending {
        panic.message = panic.message.replace(child::folder(), ".");
    }
    child::leave(&run.to_bytes())
}

#[cfg(not(target_os = "linux"))]
pub fn leave(_: ChildRun) -> ! {
    unreachable!("only Linux has temporary directories for cases")
}

/// Ends the child process of a test case that no written test could set up.
pub fn leave_stuck() -> ! {
    leave(ChildRun::ended(Ending::Stuck))
}
