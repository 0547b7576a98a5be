//! The Linux sandbox.
//!
//! seccomp allows a list of system calls that change nothing outside the process, and kills it on any
//! other. An error code would not do: the code would carry on, and its test would do the harm for real.
//! Where the kernel has Landlock, that forbids every change to the file system once more.

use std::collections::BTreeMap;
use std::ffi::c_char;

use anyhow::Result;
use evotest_runtime::protocol::{Traps, UNTRAPPED_MARK};
use landlock::{ABI, AccessFs, Ruleset, RulesetAttr, RulesetError};
use libc::c_long;
use seccompiler::SeccompCmpArgLen::{Dword, Qword};
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCondition, SeccompFilter, SeccompRule, sock_filter,
};

use super::calls;

/// A call matches if any of its rules does, or if it has none.
type Rules = BTreeMap<c_long, Vec<SeccompRule>>;

/// `program` is the one pointer that `execve` takes, which is gone once it has succeeded.
pub fn enter(program: *const c_char) -> Result<()> {
    // Containers often lack it, and seccomp alone lets no change through.
    _ = forbid_writing();
    // A filter cannot read the flags of `clone3`. On this error, libc falls back to `clone`.
    let unknown = SeccompAction::Errno(libc::ENOSYS as u32);
    let clone3 = Rules::from([(libc::SYS_clone3, Vec::new())]);
    seccompiler::apply_filter(&compile(clone3, SeccompAction::Allow, unknown)?)?;
    let allowed = allowed_calls(program)?;
    let filter = compile(allowed, SeccompAction::KillProcess, SeccompAction::Allow)?;
    Ok(seccompiler::apply_filter(&filter)?)
}

fn forbid_writing() -> Result<(), RulesetError> {
    let ruleset = Ruleset::default().handle_access(AccessFs::from_write(ABI::V3))?;
    ruleset.create()?.restrict_self().map(drop)
}

fn compile(rules: Rules, otherwise: SeccompAction, listed: SeccompAction) -> Result<BpfProgram> {
    let architecture = std::env::consts::ARCH.try_into()?;
    let filter = SeccompFilter::new(rules, otherwise, listed, architecture)?;
    Ok(filter.try_into()?)
}

fn allowed_calls(program: *const c_char) -> Result<Rules> {
    let writing = (libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC) as u64;
    let thread = libc::CLONE_THREAD as u64;
    let consulting = calls::consulting().map(|(call, _)| call);
    let listed = calls::NEUTRAL.iter().copied().chain(consulting);
    let mut rules: Rules = listed.map(|call| (call, Vec::new())).collect();
    let mut allow_only_if = |call, argument, width, test, value| -> Result<()> {
        let condition = SeccompCondition::new(argument, width, test, value)?;
        let rule = SeccompRule::new(vec![condition])?;
        rules.entry(call).or_default().push(rule);
        Ok(())
    };

    // A test that reads standard input would wait for the user.
    allow_only_if(libc::SYS_read, 0, Dword, Ne, 0)?;
    allow_only_if(libc::SYS_readv, 0, Dword, Ne, 0)?;
    allow_only_if(libc::SYS_openat, 2, Dword, MaskedEq(writing), 0)?;
    #[cfg(target_arch = "x86_64")]
    allow_only_if(libc::SYS_open, 1, Dword, MaskedEq(writing), 0)?;
    allow_only_if(libc::SYS_clone, 0, Dword, MaskedEq(thread), thread)?;
    allow_only_if(libc::SYS_tgkill, 0, Dword, Eq, std::process::id().into())?;
    // This is how musl aborts.
    allow_only_if(libc::SYS_tkill, 0, Dword, Eq, std::process::id().into())?;
    allow_only_if(libc::SYS_prlimit64, 2, Qword, Eq, 0)?;
    allow_only_if(libc::SYS_execve, 0, Qword, Eq, program.addr() as u64)?;
    for command in [
        libc::F_GETFD,
        libc::F_SETFD,
        libc::F_GETFL,
        libc::F_DUPFD_CLOEXEC,
    ] {
        allow_only_if(libc::SYS_fcntl, 1, Dword, Eq, command as u64)?;
    }
    for query in [libc::TCGETS, libc::TCGETS2, libc::TIOCGWINSZ] {
        allow_only_if(libc::SYS_ioctl, 1, Dword, Eq, query as _)?;
    }
    // A further filter, such as that of the traps, can only forbid more.
    for option in [libc::PR_SET_NAME, libc::PR_GET_NAME, libc::PR_SET_SECCOMP] {
        allow_only_if(libc::SYS_prctl, 0, Dword, Eq, option as u64)?;
    }
    Ok(rules)
}

/// What a worker needs to see the calls that consult the world, and those that draw random bytes.
pub fn traps() -> Result<Traps> {
    let is_unmarked = SeccompCondition::new(5, Qword, Ne, UNTRAPPED_MARK)?;
    let rule = SeccompRule::new(vec![is_unmarked])?;
    let trapped = calls::consulting().map(|(call, _)| call);
    let trapped = trapped.chain([libc::SYS_getrandom]);
    let rules = trapped.map(|call| (call, vec![rule.clone()])).collect();
    let filter = compile(rules, SeccompAction::Allow, SeccompAction::Trap)?;
    Ok(Traps {
        filter: filter.iter().map(as_word).collect(),
        calls: calls::consulting()
            .map(|(call, resource)| (call as u32, resource))
            .collect(),
        random_call: libc::SYS_getrandom as u32,
    })
}

/// The instruction as it lies in memory. Filters are made only for little-endian processors.
fn as_word(instruction: &sock_filter) -> u64 {
    u64::from(instruction.code)
        | u64::from(instruction.jt) << 16
        | u64::from(instruction.jf) << 24
        | u64::from(instruction.k) << 32
}
