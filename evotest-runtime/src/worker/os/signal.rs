//! Signal handlers on Linux. glibc and musl lay out these types alike.

use std::ffi::{c_int, c_void};

const WANTS_INFO: c_int = 4;

pub(super) type Handler = unsafe extern "C" fn(c_int, &Info, *mut c_void);

/// The start of `siginfo_t`, for a fault or a trapped system call.
#[repr(C)]
pub(super) struct Info {
    head: [c_int; 3],
    pub address: usize,
    pub system_call: c_int,
}

#[repr(C)]
struct Action {
    handler: Option<Handler>,
    blocked: [u32; 32],
    flags: c_int,
    restorer: usize,
}

extern "C" {
    fn sigaction(signal: c_int, action: &Action, old: *mut Action) -> c_int;
    fn raise(signal: c_int) -> c_int;
}

/// Ends the process by a signal. Called from that signal's handler, it takes effect when the handler returns.
pub(super) fn die_by(signal: c_int) {
    handle(signal, None);
    // SAFETY: it has no preconditions.
    unsafe { raise(signal) };
}

/// Sets the handler of a signal. `None` restores the default.
pub(super) fn handle(signal: c_int, handler: Option<Handler>) {
    let action = Action {
        handler,
        blocked: [0; 32],
        flags: WANTS_INFO,
        restorer: 0,
    };
    // SAFETY: the action is whole, and the old one is not asked for.
    unsafe { sigaction(signal, &action, std::ptr::null_mut()) };
}
