//! Ends the run on Ctrl-C, but never in the middle of writing to the user's files.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use signal_hook::consts::SIGINT;

/// The exit code that shells report for a program that SIGINT has ended.
const INTERRUPTED: i32 = 130;

static MAY_EXIT: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| Arc::new(true.into()));

static WAS_INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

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
