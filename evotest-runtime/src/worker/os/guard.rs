//! Detects a test case that reads environment variables or command-line arguments, which takes no system call.
//!
//! Both lists are pointed at memory that cannot be read. A fault there is noted, and the memory is then made readable:
//! it is all zeros, which is an empty list and an empty string.

use std::ffi::{c_char, c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed};

use super::signal::{self, Info};
use super::unix::{map, READ_WRITE};
use crate::protocol::Resource;

const SIGSEGV: c_int = 11;
const NO_ACCESS: c_int = 0;
const PRIVATE_ANONYMOUS: c_int = 0x22;

/// The guarded resources, in the order of their regions in the mapping.
const GUARDED: [Resource; 2] = [Resource::Variables, Resource::Arguments];

/// The size of one guarded region, which is a multiple of every page size.
const REGION_BYTES: usize = 64 << 10;
const MAPPING_BYTES: usize = GUARDED.len() * REGION_BYTES;

extern "C" {
    pub(super) static mut environ: *mut u8;
    fn mprotect(start: *mut u8, length: usize, protection: c_int) -> c_int;
}

static MAPPING: AtomicPtr<u8> = AtomicPtr::new(null_mut());
static IS_OPEN: AtomicBool = AtomicBool::new(false);

/// # Safety
/// `arguments` must be those of `main`.
pub(super) unsafe fn install(arguments: *mut *const c_char) {
    let mapping = map(MAPPING_BYTES, NO_ACCESS, PRIVATE_ANONYMOUS, -1);
    MAPPING.store(mapping, Relaxed);
    signal::handle(SIGSEGV, Some(on_fault));
    // SAFETY: the list of arguments may be written, and its first is the program's name.
    unsafe { arguments.write(mapping.add(REGION_BYTES).cast()) };
    close();
}

/// Makes the guarded memory unreadable again, if the last test case has read it.
#[inline]
pub(super) fn restore() {
    if IS_OPEN.load(Relaxed) {
        close();
    }
}

#[cold]
fn close() {
    IS_OPEN.store(false, Relaxed);
    let mapping = MAPPING.load(Relaxed);
    // SAFETY: the mapping is ours and lasts for ever, and no case is running to change the variables.
    unsafe {
        mprotect(mapping, MAPPING_BYTES, NO_ACCESS);
        environ = mapping;
    }
}

unsafe extern "C" fn on_fault(_: c_int, info: &Info, _: *mut c_void) {
    let mapping = MAPPING.load(Relaxed);
    let region = info.address.wrapping_sub(mapping.addr()) / REGION_BYTES;
    let Some(&resource) = GUARDED.get(region) else {
        return signal::die_by(SIGSEGV);
    };
    super::usage::note_consulted(resource);
    // SAFETY: the region lies in our mapping.
    unsafe { mprotect(mapping.add(region * REGION_BYTES), REGION_BYTES, READ_WRITE) };
    IS_OPEN.store(true, Relaxed);
}
