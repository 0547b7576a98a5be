//! The streams and the time of a worker on Windows.

use std::ffi::c_void;
use std::fs::File;
use std::os::windows::io::{AsHandle, AsRawHandle, BorrowedHandle, RawHandle};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use crate::protocol::SHARED_BYTES;

const PAGE_READWRITE: u32 = 4;
const FILE_MAP_WRITE: u32 = 2;
/// Input, output and error.
const STANDARD_HANDLES: [i32; 3] = [-10, -11, -12];

#[link(name = "kernel32")]
extern "system" {
    fn CreateFileMappingW(
        file: RawHandle,
        attributes: *const c_void,
        protection: u32,
        size_high: u32,
        size_low: u32,
        name: *const u16,
    ) -> RawHandle;
    fn MapViewOfFile(
        mapping: RawHandle,
        access: u32,
        offset_high: u32,
        offset_low: u32,
        length: usize,
    ) -> *mut u8;
    fn SetStdHandle(which: u32, handle: RawHandle) -> i32;
}

/// Makes a failed allocation exit as out of memory. It would otherwise abort, and so look like a crash.
pub(super) fn prepare() {
    #[cfg(evotest_probes)]
    std::alloc::set_alloc_error_hook(|_| super::usage::exit(crate::protocol::OUT_OF_MEMORY_STATUS));
}

/// Takes the request pipe, the reply pipe and the shared file off the standard streams. The process then has none,
/// which std takes for streams that are empty and go nowhere.
pub(in crate::worker) fn take_streams() -> (File, File, *mut u8) {
    let copy = |stream: BorrowedHandle<'_>| {
        File::from(stream.try_clone_to_owned().expect("the stream is open"))
    };
    let input = copy(std::io::stdin().as_handle());
    let output = copy(std::io::stdout().as_handle());
    let file = std::io::stderr().as_raw_handle();
    // SAFETY: the file is open, and a view at an address of the system's choice overlaps nothing.
    let shared = unsafe {
        let mapping = CreateFileMappingW(file, null(), PAGE_READWRITE, 0, 0, null());
        MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, SHARED_BYTES)
    };
    assert!(!shared.is_null(), "cannot map the shared file");
    for which in STANDARD_HANDLES {
        // SAFETY: a process may lack its standard handles, and the old ones stay open.
        unsafe { SetStdHandle(which as u32, null_mut()) };
    }
    (input, output, shared)
}

/// On Windows, wall time is used in place of CPU time, as in the watchdog.
pub(in crate::worker) fn cpu_time() -> Duration {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed()
}
