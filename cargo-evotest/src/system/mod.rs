//! What is asked of the operating system: locks, interrupts, and confined processes.

pub mod activity;
pub mod confine;
#[cfg(target_os = "linux")]
mod sandbox;

use std::fs::File;
use std::io::{Read, Seek};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use anyhow::Result;
use rustix::fs::{FlockOperation, flock};
use signal_hook::consts::SIGINT;

/// The exit code that shells give a program which SIGINT has ended.
const INTERRUPTED: i32 = 130;

static MAY_EXIT: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| Arc::new(true.into()));
static WAS_INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Takes an exclusive lock, which lasts until `file` is closed.
pub fn lock(file: &File, on_wait: impl FnOnce()) -> Result<()> {
    if flock(file, FlockOperation::NonBlockingLockExclusive).is_err() {
        on_wait();
        flock(file, FlockOperation::LockExclusive)?;
    }
    Ok(())
}

/// Makes Ctrl-C end the run. Workers die with it.
///
/// The handler itself exits, so a child that the same Ctrl-C has killed is never reported as a failure.
pub fn exit_on_interrupt() -> Result<()> {
    signal_hook::flag::register(SIGINT, WAS_INTERRUPTED.clone())?;
    signal_hook::flag::register_conditional_shutdown(SIGINT, INTERRUPTED, MAY_EXIT.clone())?;
    Ok(())
}

/// Holds Ctrl-C back until `action` is done.
pub fn without_interrupt<T>(action: impl FnOnce() -> T) -> T {
    MAY_EXIT.store(false, Ordering::SeqCst);
    let result = action();
    MAY_EXIT.store(true, Ordering::SeqCst);
    if WAS_INTERRUPTED.load(Ordering::SeqCst) {
        std::process::exit(INTERRUPTED);
    }
    result
}

/// Gives what `command` has printed when it ends, or when it is killed after `limit`.
pub fn output_within(command: &mut Command, limit: Duration) -> Result<String> {
    let mut file = tempfile::tempfile()?;
    let mut child = command
        .stdout(file.try_clone()?)
        .stderr(file.try_clone()?)
        .spawn()?;
    let start = Instant::now();
    while child.try_wait()?.is_none() {
        if start.elapsed() > limit {
            child.kill()?;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
