//! The simulated clock that test cases read. Each environment number has its own, and sleeping takes no real time.

use std::ffi::c_long;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use crate::basis::scramble;

/// A case that sleeps for longer would make a slow test.
const SLEEP_LIMIT_NANOS: u64 = 20_000_000;

const NANOS_PER_SECOND: u64 = 1_000_000_000;

/// The clock of environment 0 starts in 2026. Each later one starts some fourteen months on, and at a random moment of
/// the year that follows, so that every part of a date differs.
const FIRST_START_SECONDS: u64 = 1_780_000_000;
const ENVIRONMENT_STEP_SECONDS: u64 = 37_000_000;
const START_SPREAD_SECONDS: u64 = 30_000_000;

/// After this many environments the years begin again, short of 2038, where some code ends by design.
const STEPS: u64 = 9;

/// How far one reading moves the clock, by environment. An elapsed time then differs in whatever unit it is taken.
const TICK_NANOS: [u64; 4] = [1_000, 37, 1_700_000, 1_300_000_000];

static ENVIRONMENT: AtomicU32 = AtomicU32::new(0);
static SLEPT: AtomicU64 = AtomicU64::new(0);
static WAITED: AtomicU64 = AtomicU64::new(0);
static READS: AtomicU64 = AtomicU64::new(0);

#[repr(C)]
pub struct Timespec {
    pub seconds: c_long,
    pub nanos: c_long,
}

#[inline]
pub(super) fn start(environment: u32) {
    ENVIRONMENT.store(environment, Relaxed);
    SLEPT.store(0, Relaxed);
    WAITED.store(0, Relaxed);
    READS.store(0, Relaxed);
}

#[inline]
pub(super) fn has_overslept() -> bool {
    SLEPT.load(Relaxed) > SLEEP_LIMIT_NANOS
}

pub fn environment() -> u32 {
    ENVIRONMENT.load(Relaxed)
}

/// Whether the last test case read the clock.
pub fn has_read_clock() -> bool {
    READS.load(Relaxed) > 0
}

/// Moves the simulated clock on, without waiting.
pub fn sleep(time: &Timespec) {
    let nanos = (time.seconds as u64)
        .saturating_mul(NANOS_PER_SECOND)
        .saturating_add(time.nanos as u64);
    SLEPT.store(SLEPT.load(Relaxed).saturating_add(nanos), Relaxed);
}

/// Moves the clock on for a pending future. Gives the total time that the test case's futures have waited.
pub fn wait(nanos: u64) -> u64 {
    WAITED.fetch_add(nanos, Relaxed) + nanos
}

/// Reads the clock. Environments differ in the year, the time of day, and how fast the machine seems.
pub fn now() -> Timespec {
    let environment = u64::from(ENVIRONMENT.load(Relaxed));
    let start = FIRST_START_SECONDS
        + environment % STEPS * ENVIRONMENT_STEP_SECONDS
        + scramble(environment) % START_SPREAD_SECONDS;
    let tick = TICK_NANOS[environment as usize % TICK_NANOS.len()];
    let idle = SLEPT.load(Relaxed).saturating_add(WAITED.load(Relaxed));
    let elapsed = (READS.fetch_add(1, Relaxed) * tick).saturating_add(idle);
    let nanos = elapsed.saturating_add(scramble(start) % NANOS_PER_SECOND);
    Timespec {
        seconds: (start + nanos / NANOS_PER_SECOND) as c_long,
        nanos: (nanos % NANOS_PER_SECOND) as c_long,
    }
}
