//! Notes a case that reads the variables or the arguments, which takes no call that could be watched.
//!
//! Both point into memory that cannot be read. A fault there is noted, and the memory is then opened: it is all zeros,
//! which is an empty list and an empty string.

use std::ffi::{c_char, c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed};

use super::signal::{self, Info};
use super::unix::{map, READ_WRITE};
use crate::protocol::Resource;

const SIGSEGV: c_int = 11;
const NO_ACCESS: c_int = 0;
const PRIVATE_ANONYMOUS: c_int = 0x22;

/// Each has a region of the mapping, in this order.
const GUARDED: [Resource; 2] = [Resource::Variables, Resource::Arguments];

/// A multiple of every size of page.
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

/// Guards again what the last case has read.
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
