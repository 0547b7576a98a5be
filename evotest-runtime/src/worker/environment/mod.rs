//! Cases that have a world of their own: a temporary directory, variables, and standard streams.
//!
//! The first statement of such a case splits the worker. The child runs the rest, and the worker takes its report.
//! These types stand in the harness for those of the same names beside the written tests.

#[cfg(target_os = "linux")]
mod program;
#[cfg(target_os = "linux")]
mod temp_dir;

use std::cell::{Cell, RefCell};
use std::ffi::{c_char, CStr};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::Mutex;

use crate::protocol::{Report, Touch};
use crate::wire::wire;
#[cfg(target_os = "linux")]
pub use program::{on_exit, run_program, ProgramOutput};
#[cfg(target_os = "linux")]
pub use temp_dir::{files_in, isolated, Scratch};

/// A case that walks a folder asks for many more, and none of those is worth trying.
const TOUCH_LIMIT: usize = 24;

static IS_INSIDE: AtomicBool = AtomicBool::new(false);
static IS_PROGRAM: AtomicBool = AtomicBool::new(false);
static TOUCHES: Mutex<Vec<Touch>> = Mutex::new(Vec::new());

thread_local! {
    /// The running case must go no further in this process.
    static IS_OVER: Cell<bool> = const { Cell::new(false) };
    static CHILD_RUN: RefCell<Option<ChildRun>> = const { RefCell::new(None) };
}

wire! {
    #[derive(Default)]
    pub struct ChildRun {
        pub report: Report,
        /// The mutants that it passed, and whether each would have changed a value.
        pub survey: Vec<(u32, bool)>,
        pub has_drawn: bool,
    }
}

/// Whether this process is the child of a worker.
#[inline]
pub(super) fn is_inside() -> bool {
    IS_INSIDE.load(Relaxed)
}

/// Whether it is a child that runs a `main`. Many size a pool of threads, so it is told a made-up number of cores.
pub(super) fn is_program() -> bool {
    IS_PROGRAM.load(Relaxed)
}

#[cfg(target_os = "linux")]
pub(super) fn note_inside() {
    IS_INSIDE.store(true, Relaxed);
}

#[inline]
pub(super) fn is_over() -> bool {
    IS_OVER.get()
}

/// That of the case which has just ended, if a child ran it.
#[inline]
pub(super) fn take_child_run() -> Option<ChildRun> {
    IS_OVER.take().then(|| CHILD_RUN.take())?
}

/// Ends the child. No message of its report has the path of its folder.
#[cfg(target_os = "linux")]
pub(super) fn leave(mut run: ChildRun) -> ! {
    use super::os::child;
    use crate::protocol::Ending;
    use crate::wire::Wire;

    run.report.touches = take_touches();
    if let Ending::Panicked(panic) = &mut run.report.ending {
        panic.message = panic.message.replace(child::folder(), ".");
    }
    let mut bytes = Vec::new();
    run.put(&mut bytes);
    child::leave(&bytes)
}

#[cfg(not(target_os = "linux"))]
pub(super) fn leave(_: ChildRun) -> ! {
    unreachable!("only Linux has scratch folders")
}

#[cfg(target_os = "linux")]
fn take_touches() -> Vec<Touch> {
    TOUCHES
        .lock()
        .map_or(Vec::new(), |mut it| std::mem::take(&mut it))
}

pub(super) fn note(touch: Touch) {
    // An allocator may look for a variable while the list is growing.
    if let Ok(mut touches) = TOUCHES.try_lock() {
        if touches.len() < TOUCH_LIMIT && !touches.contains(&touch) {
            touches.push(touch);
        }
    }
}

/// The case reads a variable, or sets it.
///
/// # Safety
/// `name` must be the address of a terminated text.
pub unsafe fn note_variable(name: usize, touch: fn(String) -> Touch) {
    if is_inside() && name != 0 {
        // SAFETY: the caller vouches for it.
        let name = unsafe { CStr::from_ptr(name as *const c_char) };
        note(touch(name.to_string_lossy().into_owned()));
    }
}
