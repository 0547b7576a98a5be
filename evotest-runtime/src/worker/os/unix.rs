//! The streams and the CPU time of a worker on Unix.

use std::ffi::{c_int, c_long, c_void};
use std::fs::File;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::time::Duration;

use crate::protocol::SHARED_BYTES;

pub(super) const READ_WRITE: c_int = 3;
const SHARED: c_int = 1;

extern "C" {
    fn mmap(
        address: *mut c_void,
        length: usize,
        protection: c_int,
        flags: c_int,
        fd: c_int,
        offset: c_long,
    ) -> *mut u8;
    pub(super) fn dup2(from: c_int, to: c_int) -> c_int;
    fn clock() -> c_long;
}

/// Maps `length` bytes of the open file `fd`, or of new memory if `fd` is -1. They are never unmapped.
pub(super) fn map(length: usize, protection: c_int, flags: c_int, fd: c_int) -> *mut u8 {
    // SAFETY: a new mapping at an address of the kernel's choice overlaps nothing.
    let mapping = unsafe { mmap(std::ptr::null_mut(), length, protection, flags, fd, 0) };
    assert!(mapping.addr() != usize::MAX, "cannot map {length} bytes");
    mapping
}

pub(super) fn prepare() {
    // With an arena for each thread, `malloc` counts the cores and reads `/proc`, and a case would be blamed.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        const ARENA_MAX: c_int = -8;
        extern "C" {
            fn mallopt(option: c_int, value: c_int) -> c_int;
        }
        // SAFETY: it takes any numbers.
        unsafe { mallopt(ARENA_MAX, 1) };
    }
}

/// Takes the request pipe, the reply pipe and the shared file off the standard streams, which then lead to `/dev/null`.
pub(in crate::worker) fn take_streams() -> (File, File, *mut u8) {
    let copy = |stream: BorrowedFd<'_>| {
        File::from(stream.try_clone_to_owned().expect("the stream is open"))
    };
    let input = copy(std::io::stdin().as_fd());
    let output = copy(std::io::stdout().as_fd());
    let shared = map(SHARED_BYTES, READ_WRITE, SHARED, 2);
    // The sandbox allows no file to be opened for writing. Printing to a stream that is open
    // only for reading fails with EBADF, which std takes for success.
    let null = File::open("/dev/null").expect("/dev/null can be read");
    for stream in 0..3 {
        // SAFETY: both descriptors are open, and the standard streams stay so.
        unsafe { dup2(null.as_raw_fd(), stream) };
    }
    (input, output, shared)
}

pub(in crate::worker) fn cpu_time() -> Duration {
    // SAFETY: it has no preconditions.
    Duration::from_micros(unsafe { clock() } as u64)
}
