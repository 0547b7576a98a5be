//! Learns where a case panicked and why, whatever panic hook the crate sets.

use std::cell::RefCell;
use std::panic::{set_hook, take_hook, PanicHookInfo};
use std::sync::atomic::Ordering::Relaxed;

use super::os::usage;
use crate::protocol::Panic;
use crate::record::ambient::IS_WORKER;

/// How many characters of a panic's message are reported. It may quote a huge value.
const MESSAGE_LIMIT: usize = 500;

thread_local! {
    static LAST: RefCell<Panic> = RefCell::default();
}

/// Sets the worker's panic hook in place of any other. This allocates nothing.
#[inline]
pub(super) fn listen() {
    set_hook(Box::new(note));
}

/// Chains the worker's panic hook in front of the hook that the code under test has just set.
pub fn listen_too() {
    if IS_WORKER.load(Relaxed) && !std::thread::panicking() {
        let theirs = take_hook();
        set_hook(Box::new(move |info| {
            note(info);
            theirs(info);
        }));
    }
}

/// The last panic of this thread.
pub(super) fn take_last() -> Panic {
    LAST.take()
}

#[cfg(target_os = "linux")]
pub(super) fn set_last(panic: Panic) {
    LAST.set(panic);
}

fn note(info: &PanicHookInfo<'_>) {
    let payload = info.payload();
    let message = payload
        .downcast_ref::<&str>()
        .copied()
        .or(payload.downcast_ref::<String>().map(String::as_str));
    let (file, line) = info
        .location()
        .map_or(("", 0), |place| (place.file(), place.line()));
    let message = message.unwrap_or_default();
    let message = message.chars().take(MESSAGE_LIMIT).collect();
    // The file's path is not charged as steps, since its length depends on the user's folder.
    LAST.set(Panic {
        file: usage::free_of_charge(|| file.to_owned()),
        line,
        message,
    });
}
