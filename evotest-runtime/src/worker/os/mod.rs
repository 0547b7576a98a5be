//! All that a worker has to do with the operating system, and the world that its cases see.
//!
//! A case that consults a [`Resource`] is noted, and becomes a test only in a temporary directory.
//! The clock and random bytes are made up
//! instead, so that a result can be tried under many of them. Three things find out what a case does: the C functions
//! that [`hooks`] replaces, and on Linux traps on system calls and guards on memory. The portable path has none.

#[cfg(target_os = "linux")]
pub(super) mod child;
pub mod clock;
#[cfg(target_os = "linux")]
mod files;
#[cfg(target_os = "linux")]
mod guard;
pub mod hooks;
#[cfg(target_os = "linux")]
mod signal;
#[cfg(target_os = "linux")]
mod trap;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::ffi::{c_char, c_int};
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use crate::basis::scramble;
use crate::protocol::{Resource, WorkerStart, OUT_OF_MEMORY_STATUS};
#[cfg(unix)]
use unix as native;
#[cfg(windows)]
use windows as native;

pub use clock::has_read_clock;
pub(super) use native::take_streams;

/// Allocating and filling this much takes about as long as a probe.
pub const BYTES_PER_STEP: u64 = 32;

/// The largest allocation that a case may make. Filling a larger one would stall the search.
const ALLOCATION_LIMIT: usize = 32 << 20;

extern "C" {
    fn _exit(status: c_int) -> !;
}

/// Those of `main`. Null on the portable path.
static ARGUMENTS: AtomicPtr<*const c_char> = AtomicPtr::new(std::ptr::null_mut());
static IN_CASE: AtomicBool = AtomicBool::new(false);
static CHILD_MICROS: AtomicU64 = AtomicU64::new(0);
static ALLOCATED: AtomicU64 = AtomicU64::new(0);
static RANDOM: AtomicU64 = AtomicU64::new(0);
static HAS_DRAWN: AtomicBool = AtomicBool::new(false);
static STATEMENT: AtomicU32 = AtomicU32::new(0);
/// The first statement to consult anything, and a bit for each resource that it did.
static CONSULTING: AtomicU32 = AtomicU32::new(0);
static CONSULTED: AtomicU32 = AtomicU32::new(0);

/// The streams on which a worker is started.
pub(super) struct Streams {
    pub input: std::fs::File,
    pub output: std::fs::File,
    /// The file that was standard error, mapped for ever.
    pub shared: *mut u8,
}

pub struct Usage {
    pub allocated: u64,
    pub overslept: bool,
    pub consulted: Option<Consultation>,
}

pub struct Consultation {
    pub resource: Resource,
    pub statement: u32,
}

/// What the worker has really used, with its children, whatever clock its cases see.
pub(super) fn cpu_time() -> Duration {
    native::cpu_time() + Duration::from_micros(CHILD_MICROS.load(Relaxed))
}

/// Says that the C functions are replaced.
///
/// # Safety
/// `arguments` must be those of `main`.
pub unsafe fn note_hooks(arguments: *mut *const c_char) {
    ARGUMENTS.store(arguments, Relaxed);
}

fn has_hooks() -> bool {
    !ARGUMENTS.load(Relaxed).is_null()
}

/// To be called once, before the first case.
pub(super) fn prepare(start: WorkerStart) {
    RANDOM.store(scramble(start.seed), Relaxed);
    native::prepare();
    if !has_hooks() {
        return;
    }
    // Std reads `RUST_BACKTRACE` and `RUST_MIN_STACK` once, and no case is to be blamed for that. Whether a result
    // depends on backtraces is seen in the workers that are started with them on.
    drop(std::backtrace::Backtrace::capture());
    _ = std::thread::spawn(|| ()).join();
    #[cfg(target_os = "linux")]
    // SAFETY: `note_hooks` was given the arguments of `main`.
    unsafe {
        guard::install(ARGUMENTS.load(Relaxed));
    }
    #[cfg(target_os = "linux")]
    if let Some(traps) = start.traps {
        child::prepare(&start.temp_dir);
        trap::install(traps);
    }
}

#[inline]
pub fn start_case(environment: u32) {
    #[cfg(target_os = "linux")]
    guard::restore();
    clock::start(environment);
    ALLOCATED.store(0, Relaxed);
    HAS_DRAWN.store(false, Relaxed);
    CONSULTED.store(0, Relaxed);
    IN_CASE.store(true, Relaxed);
}

#[inline]
pub(super) fn start_statement(statement: u32) {
    STATEMENT.store(statement, Relaxed);
}

#[inline]
pub fn end_case() -> Usage {
    IN_CASE.store(false, Relaxed);
    let first = CONSULTED.load(Relaxed).trailing_zeros() as usize;
    Usage {
        allocated: ALLOCATED.load(Relaxed),
        overslept: clock::has_overslept(),
        consulted: Resource::ALL.get(first).map(|&resource| Consultation {
            resource,
            statement: CONSULTING.load(Relaxed),
        }),
    }
}

/// A signal handler may call this. A case in a temporary directory has its own of most things.
pub fn note_consulted(resource: Resource) {
    let is_own = match resource {
        Resource::Machine | Resource::Arguments => false,
        Resource::Cores => super::environment::is_program(),
        _ => super::environment::is_inside(),
    };
    if !is_own {
        note_outside(resource);
    }
}

/// The case has consulted something that no temporary directory holds.
fn note_outside(resource: Resource) {
    let statement = STATEMENT.load(Relaxed);
    if CONSULTED.load(Relaxed) == 0 {
        CONSULTING.store(statement, Relaxed);
    }
    if CONSULTING.load(Relaxed) == statement {
        CONSULTED.fetch_or(1 << resource as u32, Relaxed);
    }
}

/// Whether the last case drew random bytes or read the clock. On the portable path any may have.
pub(super) fn may_have_drawn() -> bool {
    HAS_DRAWN.load(Relaxed) || has_read_clock() || !has_hooks()
}

/// Makes what a child has drawn, and its look at the clock, those of the running case.
pub(super) fn adopt_chance(has_drawn: bool, is_timed: bool) {
    HAS_DRAWN.store(has_drawn, Relaxed);
    if is_timed {
        clock::now();
    }
}

/// Ends the process if `bytes` is too many. An allocator must not unwind.
#[inline]
pub fn note_allocation(bytes: usize) {
    if bytes > ALLOCATION_LIMIT && IN_CASE.load(Relaxed) {
        exit_for_memory();
    }
    // Not an atomic addition: a count lost between threads does no harm, and this is the hot path.
    ALLOCATED.store(ALLOCATED.load(Relaxed).wrapping_add(bytes as u64), Relaxed);
}

fn exit_for_memory() -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { _exit(OUT_OF_MEMORY_STATUS) }
}

/// What `action` consults is not held against the case.
pub(super) fn unnoticed<T>(action: impl FnOnce() -> T) -> T {
    let before = CONSULTED.load(Relaxed);
    let result = action();
    CONSULTED.store(before, Relaxed);
    #[cfg(target_os = "linux")]
    guard::restore();
    result
}

/// What `action` allocates costs no fuel.
pub fn free_of_charge<T>(action: impl FnOnce() -> T) -> T {
    let before = ALLOCATED.load(Relaxed);
    let result = action();
    ALLOCATED.store(before, Relaxed);
    result
}

/// Std takes the keys of its hash tables from here, and so their order. The bytes differ from one worker to the next,
/// but not from one run to the next.
///
/// # Safety
/// There must be room for `length` bytes at `start`.
pub unsafe fn fill_random(start: *mut u8, length: usize) {
    // A call for no bytes asks whether the function works, and may pass null.
    if length == 0 {
        return;
    }
    HAS_DRAWN.store(true, Relaxed);
    // SAFETY: the caller vouches for the room.
    let bytes: &mut [MaybeUninit<u8>] =
        unsafe { std::slice::from_raw_parts_mut(start.cast(), length) };
    for chunk in bytes.chunks_mut(8) {
        let word = scramble(RANDOM.fetch_add(1, Relaxed));
        for (place, byte) in chunk.iter_mut().zip(word.to_le_bytes()) {
            place.write(byte);
        }
    }
}
