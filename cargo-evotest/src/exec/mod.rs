//! Runs the user's code: the worker pool, the watchdog and the sandbox. All that is specific to an OS is here.

pub mod confine;
pub mod pool;
#[cfg(target_os = "linux")]
mod sandbox;
mod worker;

use std::fs::File;
use std::io::{Read, Seek};
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use rustix::fs::{FlockOperation, flock};

const INTERRUPTED: i32 = 130;

static UNINTERRUPTIBLE: Mutex<()> = Mutex::new(());

/// Takes an exclusive lock, which lasts until `file` is closed.
pub fn lock(file: &File, on_wait: impl FnOnce()) -> Result<()> {
    if flock(file, FlockOperation::NonBlockingLockExclusive).is_err() {
        on_wait();
        flock(file, FlockOperation::LockExclusive)?;
    }
    Ok(())
}

/// Makes Ctrl-C end the run. Workers die with it.
pub fn exit_on_interrupt() -> Result<()> {
    Ok(ctrlc::set_handler(|| without_interrupt(|| std::process::exit(INTERRUPTED)))?)
}

/// Holds Ctrl-C back until `action` is done.
pub fn without_interrupt<T>(action: impl FnOnce() -> T) -> T {
    let _held = UNINTERRUPTIBLE.lock().unwrap_or_else(PoisonError::into_inner);
    action()
}

/// Gives what `command` has printed when it ends, or when it is killed after `limit`.
pub fn output_within(command: &mut Command, limit: Duration) -> Result<String> {
    let mut file = tempfile::tempfile()?;
    let mut child = command.stdout(file.try_clone()?).stderr(file.try_clone()?).spawn()?;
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
