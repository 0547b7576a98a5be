//! Makes Linux system calls that the worker's own seccomp filter lets pass.

/// Makes a system call with `UNTRAPPED_MARK` as its sixth argument. The register is wiped afterwards, so that no later
/// call has the mark by chance.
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
