//! The world that cases see: the clock, the environment, random bytes, files and memory.
//!
//! Reading the clock or the environment makes no system call, so the sandbox cannot see it.
//! [`worker_main!`](crate::worker_main) replaces those C functions with the ones here. A result
//! that differs between *worlds* depends on them, and is never asserted. Random bytes are replaced too: they differ
//! from one worker to the next, but not from one run to the next.

use std::ffi::{c_char, c_int, c_long, c_void, CStr};
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, Ordering::Relaxed};

use crate::basis::scramble;
use crate::protocol::OUT_OF_MEMORY_STATUS;

/// Allocating and filling this much takes about as long as a probe.
pub const BYTES_PER_FUEL: u64 = 32;

/// The largest allocation that a case may make. Filling a larger one would stall the search.
const ALLOCATION_LIMIT: usize = 32 << 20;

/// A case that sleeps for longer would make a slow test.
const SLEEP_LIMIT_NANOS: u64 = 20_000_000;

const NANOS_PER_SECOND: u64 = 1_000_000_000;

/// The clock of world 0 starts in 2026. That of each later world starts some fourteen months on, and at a random
/// moment of the year that follows, so that every part of a date differs.
const FIRST_START_SECONDS: u64 = 1_780_000_000;
const WORLD_STEP_SECONDS: u64 = 37_000_000;
const START_SPREAD_SECONDS: u64 = 30_000_000;

/// How far one reading moves the clock, by world. An elapsed time then differs in whatever unit it is taken.
const TICK_NANOS: [u64; 4] = [1_000, 37, 1_700_000, 1_300_000_000];

/// Stands for any C function that takes up to five integers or pointers, and returns one.
type PathCall = unsafe extern "C" fn(usize, usize, usize, usize, usize) -> usize;

extern "C" {
    static mut environ: *mut *mut c_char;
    fn _exit(status: c_int) -> !;
    fn dlsym(handle: *mut c_void, name: *const c_char) -> Option<PathCall>;
}

static IN_CASE: AtomicBool = AtomicBool::new(false);
static FOUND_FILE: AtomicBool = AtomicBool::new(false);
static WORLD: AtomicU32 = AtomicU32::new(0);
static ALLOCATED: AtomicU64 = AtomicU64::new(0);
static SLEPT: AtomicU64 = AtomicU64::new(0);
static CLOCK_READS: AtomicU64 = AtomicU64::new(0);
static RANDOM: AtomicU64 = AtomicU64::new(0);

pub struct Usage {
    pub allocated: u64,
    pub overslept: bool,
    pub found_file: bool,
}

#[inline]
pub fn start_case(world: u32) {
    WORLD.store(world, Relaxed);
    list_variables(world);
    ALLOCATED.store(0, Relaxed);
    SLEPT.store(0, Relaxed);
    CLOCK_READS.store(0, Relaxed);
    FOUND_FILE.store(false, Relaxed);
    IN_CASE.store(true, Relaxed);
}

#[inline]
pub fn end_case() -> Usage {
    IN_CASE.store(false, Relaxed);
    Usage {
        allocated: ALLOCATED.load(Relaxed),
        overslept: SLEPT.load(Relaxed) > SLEEP_LIMIT_NANOS,
        found_file: FOUND_FILE.load(Relaxed),
    }
}

/// Whether the last case did.
pub fn has_read_clock() -> bool {
    CLOCK_READS.load(Relaxed) > 0
}

/// Ends the process if `bytes` is too many. An allocator must not unwind.
#[inline]
pub fn note_allocation(bytes: usize) {
    if bytes > ALLOCATION_LIMIT && IN_CASE.load(Relaxed) {
        // SAFETY: `_exit` has no preconditions.
        unsafe { _exit(OUT_OF_MEMORY_STATUS) }
    }
    // Not an atomic addition: a count lost between threads does no harm, and this is the hot path.
    ALLOCATED.store(ALLOCATED.load(Relaxed).wrapping_add(bytes as u64), Relaxed);
}

/// What `action` allocates costs no fuel.
pub fn free_of_charge<T>(action: impl FnOnce() -> T) -> T {
    let before = ALLOCATED.load(Relaxed);
    let result = action();
    ALLOCATED.store(before, Relaxed);
    result
}

pub fn seed_random(seed: u64) {
    RANDOM.store(scramble(seed), Relaxed);
}

/// Std takes the keys of its hash tables from here, and so their order.
pub fn fill_random(bytes: &mut [MaybeUninit<u8>]) {
    for chunk in bytes.chunks_mut(8) {
        let word = scramble(RANDOM.fetch_add(1, Relaxed));
        for (place, byte) in chunk.iter_mut().zip(word.to_le_bytes()) {
            place.write(byte);
        }
    }
}

#[repr(C)]
pub struct Timespec {
    seconds: c_long,
    nanos: c_long,
}

/// Sleeping takes no time; it only moves the clock.
pub fn sleep(time: &Timespec) {
    let nanos = (time.seconds as u64)
        .saturating_mul(NANOS_PER_SECOND)
        .saturating_add(time.nanos as u64);
    SLEPT.store(SLEPT.load(Relaxed).saturating_add(nanos), Relaxed);
}

/// Worlds differ in the year, the time of day, and how fast the machine is.
pub fn now() -> Timespec {
    let world = u64::from(WORLD.load(Relaxed));
    let start =
        FIRST_START_SECONDS + world * WORLD_STEP_SECONDS + scramble(world) % START_SPREAD_SECONDS;
    let tick = TICK_NANOS[world as usize % TICK_NANOS.len()];
    let elapsed = (CLOCK_READS.fetch_add(1, Relaxed) * tick).saturating_add(SLEPT.load(Relaxed));
    let nanos = elapsed.saturating_add(scramble(start) % NANOS_PER_SECOND);
    Timespec {
        seconds: (start + nanos / NANOS_PER_SECOND) as c_long,
        nanos: (nanos % NANOS_PER_SECOND) as c_long,
    }
}

/// Sets what `std::env::vars` lists: nothing in world 0, and in the others what the worker was started with.
#[inline]
fn list_variables(world: u32) {
    static NONE: AtomicPtr<c_char> = AtomicPtr::new(std::ptr::null_mut());
    static GIVEN: AtomicPtr<*mut c_char> = AtomicPtr::new(std::ptr::null_mut());
    // SAFETY: both lists end in null and last for ever, and no case is running to read or change them.
    unsafe {
        if GIVEN.load(Relaxed).is_null() {
            GIVEN.store(environ, Relaxed);
        }
        environ = if world == 0 {
            NONE.as_ptr()
        } else {
            GIVEN.load(Relaxed)
        };
    }
}

/// In world 0 no variable is set; in the others, every one is.
pub fn variable(name: &CStr) -> *const c_char {
    let read_by_std = [c"RUST_BACKTRACE", c"RUST_LIB_BACKTRACE", c"RUST_MIN_STACK"].contains(&name);
    match WORLD.load(Relaxed) as usize % 4 {
        world if world == 0 || read_by_std => std::ptr::null(),
        world => [c"1", c"0", c"/evotest"][world - 1].as_ptr(),
    }
}

/// Calls the C library's own function, and notes if it finds a file: another machine may not have that file.
///
/// # Safety
/// `arguments` must be what the function `name` takes. It must fail by returning null if `gives_pointer`, or else -1.
pub unsafe fn look_at_path(name: &CStr, gives_pointer: bool, [a, b, c, d, e]: [usize; 5]) -> usize {
    const NEXT_LIBRARY: *mut c_void = usize::MAX as *mut c_void;
    // SAFETY: the name is terminated, and the caller vouches for the arguments. C ignores those to spare.
    let result =
        unsafe { dlsym(NEXT_LIBRARY, name.as_ptr()).expect("the C library has it")(a, b, c, d, e) };
    let is_found = if gives_pointer {
        result != 0
    } else {
        result as c_int != -1
    };
    FOUND_FILE.fetch_or(is_found, Relaxed);
    result
}

/// Defines C functions that take a path, each to go through [`look_at_path`].
#[macro_export]
macro_rules! watch_paths {
    ($($name:ident $gives_pointer:literal),*) => {$(
        #[no_mangle]
        unsafe extern "C" fn $name(a: usize, b: usize, c: usize, d: usize, e: usize) -> usize {
            let name = ::core::ffi::CStr::from_bytes_until_nul(::core::concat!(::core::stringify!($name), "\0").as_bytes());
            // SAFETY: the arguments are the caller's own, for this very function.
            unsafe { $crate::worker::os::look_at_path(name.unwrap_or_default(), $gives_pointer, [a, b, c, d, e]) }
        }
    )*};
}

/// Defines the worker's `main`, given a function that lists the harness's operations.
#[macro_export]
macro_rules! worker_main {
    ($register:path) => {
        const _: () = {
            use ::core::ffi::{c_char, c_int, c_uint, c_void, CStr};
            use $crate::worker::os::{self, Timespec};

            #[export_name = "main"]
            extern "C" fn worker_main(_: c_int, _: *const *const c_char) -> c_int {
                let mut operations = $crate::worker::Table::new();
                $register(&mut operations);
                // SAFETY: the subcommand generated `$register` from the catalog that it searches.
                unsafe { $crate::worker::serve(&operations) };
                0
            }

            #[export_name = "clock_gettime"]
            extern "C" fn clock_gettime(_: c_int, time: &mut ::core::mem::MaybeUninit<Timespec>) -> c_int {
                time.write(os::now());
                0
            }

            #[export_name = "nanosleep"]
            extern "C" fn nanosleep(time: &Timespec, _: *mut Timespec) -> c_int {
                os::sleep(time);
                0
            }

            #[export_name = "clock_nanosleep"]
            extern "C" fn clock_nanosleep(_: c_int, _: c_int, time: &Timespec, _: *mut Timespec) -> c_int {
                os::sleep(time);
                0
            }

            #[export_name = "getenv"]
            unsafe extern "C" fn getenv(name: *const c_char) -> *const c_char {
                // SAFETY: C requires the name to be a terminated string.
                os::variable(unsafe { CStr::from_ptr(name) })
            }

            #[export_name = "getrandom"]
            unsafe extern "C" fn getrandom(bytes: *mut c_void, length: usize, _: c_uint) -> usize {
                // A call for no bytes asks whether the function works, and may pass null.
                if length > 0 {
                    // SAFETY: C requires room for `length` bytes.
                    os::fill_random(unsafe { ::core::slice::from_raw_parts_mut(bytes.cast(), length) });
                }
                length
            }

            #[cfg(all(target_os = "linux", target_env = "gnu"))]
            const _: () = {
                $crate::watch_paths!(open64 false, statx false, stat64 false, lstat64 false, readlink false, opendir true, realpath true, getcwd true);

                extern "C" {
                    fn __libc_malloc(size: usize) -> *mut c_void;
                    fn __libc_calloc(count: usize, size: usize) -> *mut c_void;
                    fn __libc_realloc(old: *mut c_void, size: usize) -> *mut c_void;
                }

                #[export_name = "malloc"]
                unsafe extern "C" fn malloc(size: usize) -> *mut c_void {
                    os::note_allocation(size);
                    // SAFETY: glibc's own function, under its other name.
                    unsafe { __libc_malloc(size) }
                }

                #[export_name = "calloc"]
                unsafe extern "C" fn calloc(count: usize, size: usize) -> *mut c_void {
                    os::note_allocation(count.saturating_mul(size));
                    // SAFETY: glibc's own function, under its other name.
                    unsafe { __libc_calloc(count, size) }
                }

                #[export_name = "realloc"]
                unsafe extern "C" fn realloc(old: *mut c_void, size: usize) -> *mut c_void {
                    os::note_allocation(size);
                    // SAFETY: glibc's own function, under its other name, with the caller's pointer.
                    unsafe { __libc_realloc(old, size) }
                }
            };
        };
    };
}
