//! The Linux sandbox.
//!
//! seccomp allows a list of system calls that change nothing outside the process, and kills it on any
//! other. An error code would not do: the code would carry on, and its test would do the harm for real.
//! Landlock, behind it, forbids every change to the file system.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ffi::{CString, OsString, c_char};
use std::os::unix::ffi::OsStrExt;

use anyhow::{Context, Result};
use landlock::{ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated};
use libc::c_long;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

#[rustfmt::skip]
const HARMLESS: &[c_long] = {
    use libc::*;
    &[
        SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_membarrier,
        SYS_write, SYS_writev, SYS_pread64, SYS_lseek, SYS_close, SYS_dup, SYS_dup3, SYS_ppoll,
        SYS_fstat, SYS_newfstatat, SYS_statx, SYS_statfs, SYS_fstatfs, SYS_faccessat, SYS_faccessat2,
        SYS_readlinkat, SYS_getdents64, SYS_getcwd,
        SYS_futex, SYS_sched_yield, SYS_sched_getaffinity, SYS_set_robust_list, SYS_set_tid_address, SYS_rseq, SYS_clone3,
        SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_sigaltstack, SYS_restart_syscall,
        SYS_getpid, SYS_gettid, SYS_getrandom, SYS_uname, SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid,
        SYS_clock_gettime, SYS_clock_getres, SYS_gettimeofday, SYS_nanosleep, SYS_clock_nanosleep,
        SYS_exit, SYS_exit_group,
        #[cfg(target_arch = "x86_64")] SYS_arch_prctl,
        #[cfg(target_arch = "x86_64")] SYS_access,
        #[cfg(target_arch = "x86_64")] SYS_dup2,
        #[cfg(target_arch = "x86_64")] SYS_lstat,
        #[cfg(target_arch = "x86_64")] SYS_poll,
        #[cfg(target_arch = "x86_64")] SYS_readlink,
        #[cfg(target_arch = "x86_64")] SYS_stat,
    ]
};

fn ruleset() -> Result<RulesetCreated> {
    let required = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let required = required
        .handle_access(AccessFs::from_write(ABI::V1))
        .context("the kernel has no Landlock")?;
    Ok(required
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_write(ABI::V3))?
        .create()?)
}

pub fn check() -> Result<()> {
    ruleset()?;
    allowed_calls(std::ptr::null()).map(drop)
}

fn compile(
    rules: BTreeMap<c_long, Vec<SeccompRule>>,
    otherwise: SeccompAction,
    listed: SeccompAction,
) -> Result<BpfProgram> {
    let architecture = std::env::consts::ARCH.try_into()?;
    let filter = SeccompFilter::new(rules, otherwise, listed, architecture)?;
    Ok(filter.try_into()?)
}

/// `program` is the one pointer that `execve` takes, which is gone once it has succeeded.
fn allowed_calls(program: *const c_char) -> Result<BpfProgram> {
    use SeccompCmpArgLen::{Dword, Qword};
    use SeccompCmpOp::{Eq, MaskedEq, Ne};
    let writing = (libc::O_ACCMODE | libc::O_CREAT | libc::O_TRUNC) as u64;
    let thread = libc::CLONE_THREAD as u64;
    let mut rules: BTreeMap<c_long, Vec<SeccompRule>> =
        HARMLESS.iter().map(|&call| (call, Vec::new())).collect();
    let mut allow_if = |call, argument, width, test, value| -> Result<()> {
        let condition = SeccompCondition::new(argument, width, test, value)?;
        let rule = SeccompRule::new(vec![condition])?;
        rules.entry(call).or_default().push(rule);
        Ok(())
    };

    // A test that reads standard input would wait for the user.
    allow_if(libc::SYS_read, 0, Dword, Ne, 0)?;
    allow_if(libc::SYS_readv, 0, Dword, Ne, 0)?;
    allow_if(libc::SYS_openat, 2, Dword, MaskedEq(writing), 0)?;
    allow_if(libc::SYS_clone, 0, Dword, MaskedEq(thread), thread)?;
    allow_if(libc::SYS_tgkill, 0, Dword, Eq, std::process::id().into())?;
    allow_if(libc::SYS_prlimit64, 2, Qword, Eq, 0)?;
    allow_if(libc::SYS_execve, 0, Qword, Eq, program.addr() as u64)?;
    for command in [
        libc::F_GETFD,
        libc::F_SETFD,
        libc::F_GETFL,
        libc::F_DUPFD_CLOEXEC,
    ] {
        allow_if(libc::SYS_fcntl, 1, Dword, Eq, command as u64)?;
    }
    for query in [libc::TCGETS, libc::TCGETS2, libc::TIOCGWINSZ] {
        allow_if(libc::SYS_ioctl, 1, Dword, Eq, query as _)?;
    }
    for option in [libc::PR_SET_NAME, libc::PR_GET_NAME] {
        allow_if(libc::SYS_prctl, 0, Dword, Eq, option as u64)?;
    }
    compile(rules, SeccompAction::KillProcess, SeccompAction::Allow)
}

/// Confines this process, and replaces it with the program that `words` name.
pub fn enter(words: &[OsString]) -> Result<Infallible> {
    let words: Vec<CString> = words
        .iter()
        .map(|word| CString::new(word.as_bytes()))
        .collect::<Result<_, _>>()?;
    let pointers: Vec<*const c_char> = words
        .iter()
        .map(|word| word.as_ptr())
        .chain([std::ptr::null()])
        .collect();
    ruleset()?.restrict_self()?;
    // A filter cannot read the flags of `clone3`. On this error, libc falls back to `clone`.
    let unknown = SeccompAction::Errno(libc::ENOSYS as u32);
    let clone3 = BTreeMap::from([(libc::SYS_clone3, Vec::new())]);
    seccompiler::apply_filter(&compile(clone3, SeccompAction::Allow, unknown)?)?;
    seccompiler::apply_filter(&allowed_calls(pointers[0])?)?;
    // SAFETY: `pointers` ends in null, and the others point into `words`, which outlives the call.
    unsafe { libc::execv(pointers[0], pointers.as_ptr()) };
    Err(std::io::Error::last_os_error()).context("cannot start the confined program")
}
