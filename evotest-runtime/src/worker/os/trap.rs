//! Notes the system calls by which a case consults the world, whatever code makes them.
//!
//! A seccomp filter turns each into a signal. The handler notes it, and makes the call again with a mark that the
//! filter lets pass. The sandbox's own filter judges both. A call that would change a file is made again only inside a
//! temporary directory.

use std::ffi::{c_int, c_ulong, c_void};
use std::sync::OnceLock;

use super::files;
use super::signal::{self, Info};
use crate::protocol::{CallAccess, Traps};

const SIGSYS: c_int = 31;
const SET_SECCOMP: c_int = 22;
const FILTER_MODE: c_ulong = 2;
const SCHED_GETAFFINITY: usize = number(204, 123);

/// The cores that a program has in each world, as masks: 2, 1, 24 and 5.
const CORES: [u32; 4] = [0b11, 0b1, 0xff_ffff, 0b1_1111];

/// Where a `ucontext_t` has the first five arguments of a system call, and its result, in words.
#[cfg(target_arch = "x86_64")]
const ARGUMENT_WORDS: [usize; 5] = [13, 14, 17, 7, 5];
#[cfg(target_arch = "x86_64")]
const RESULT_WORD: usize = 18;
#[cfg(not(target_arch = "x86_64"))]
const ARGUMENT_WORDS: [usize; 5] = [23, 24, 25, 26, 27];
#[cfg(not(target_arch = "x86_64"))]
const RESULT_WORD: usize = 23;

/// The kernel's `sock_fprog`.
#[repr(C)]
struct Filter {
    length: u16,
    instructions: *const u64,
}

extern "C" {
    fn prctl(option: c_int, ...) -> c_int;
}

static TRAPS: OnceLock<Traps> = OnceLock::new();

pub(super) fn install(traps: Traps) {
    let traps = TRAPS.get_or_init(|| traps);
    signal::handle(SIGSYS, Some(on_trap));
    let filter = Filter {
        length: traps.filter.len() as u16,
        instructions: traps.filter.as_ptr(),
    };
    // SAFETY: the filter points to as many instructions as it says.
    let status = unsafe { prctl(SET_SECCOMP, FILTER_MODE, &raw const filter) };
    assert!(status == 0, "cannot watch the system calls");
}

unsafe extern "C" fn on_trap(_: c_int, info: &Info, context: *mut c_void) {
    let Some(traps) = TRAPS.get() else {
        return;
    };
    let call = info.system_call as u32;
    if let Some(&(_, resource)) = traps.calls.iter().find(|(number, _)| *number == call) {
        super::note_consulted(resource);
    }
    let words = context.cast::<usize>();
    // SAFETY: the kernel has saved the registers in `context`.
    let arguments = ARGUMENT_WORDS.map(|word| unsafe { words.add(word).read() });
    let file_call = traps.file_calls.iter().find(|it| it.number == call);
    // SAFETY: the call and its arguments are those that the case made, and the result goes to its register.
    unsafe {
        let result = match (file_call, files::folder()) {
            (Some(call), Some(folder)) => files::make_within(folder, call, arguments),
            // A test that reads standard input would wait for the user.
            (Some(call), None) if call.changes(&arguments) || call.access == CallAccess::Read => {
                return signal::die_by(SIGSYS);
            }
            _ if call == traps.random_call => {
                let [start, length, ..] = arguments;
                super::fill_random(start as *mut u8, length);
                length
            }
            _ if call as usize == SCHED_GETAFFINITY && crate::worker::environment::is_program() => {
                let [_, length, mask, ..] = arguments;
                make_up_cores(std::slice::from_raw_parts_mut(mask as *mut u8, length))
            }
            _ => call_untrapped(call as usize, arguments),
        };
        words.add(RESULT_WORD).write(result);
    }
}

/// Gives the length of the mask, as the kernel does.
fn make_up_cores(mask: &mut [u8]) -> usize {
    let cores = CORES[super::clock::environment() as usize % CORES.len()].to_le_bytes();
    mask.fill(0);
    mask.iter_mut().zip(cores).for_each(|(it, bits)| *it = bits);
    mask.len()
}

/// The mark is wiped afterwards, so that no later call has it by chance.
///
/// # Safety
/// The arguments must suit the call, which must not take a sixth.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub(super) unsafe fn call_untrapped(call: usize, [a, b, c, d, e]: [usize; 5]) -> usize {
    use crate::protocol::UNTRAPPED_MARK;

    let result;
    #[cfg(target_arch = "x86_64")]
    // SAFETY: this is the kernel's calling convention, and the caller vouches for the call.
    unsafe {
        std::arch::asm!(
            "not r9", "syscall", "xor r9d, r9d",
            inlateout("rax") call => result,
            in("rdi") a, in("rsi") b, in("rdx") c, in("r10") d, in("r8") e, inout("r9") !UNTRAPPED_MARK => _,
            lateout("rcx") _, lateout("r11") _,
            options(nostack),
        );
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: this is the kernel's calling convention, and the caller vouches for the call.
    unsafe {
        std::arch::asm!(
            "mvn x5, x5", "svc 0", "mov x5, xzr",
            in("x8") call,
            inlateout("x0") a => result,
            in("x1") b, in("x2") c, in("x3") d, in("x4") e, inout("x5") !UNTRAPPED_MARK => _,
            options(nostack),
        );
    }
    result
}

/// # Safety
/// It has no preconditions.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub(super) unsafe fn call_untrapped(_: usize, _: [usize; 5]) -> usize {
    unreachable!("the sandbox has no filter for this processor")
}

/// The number of a call that the worker makes for itself, given those on x86-64 and on Arm.
pub(super) const fn number(x86_64: usize, arm: usize) -> usize {
    if cfg!(target_arch = "x86_64") {
        x86_64
    } else {
        arm
    }
}
