//! The system calls that change nothing outside a process.
//!
//! x86-64 also has older forms of many, which musl prefers and Arm never had.

use evotest_runtime::protocol::Resource;
use libc::*;

/// These tell a case nothing that differs between machines, unless it has opened a file.
#[rustfmt::skip]
pub const NEUTRAL: &[c_long] = &[
    SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_membarrier,
    SYS_write, SYS_writev, SYS_pread64, SYS_close, SYS_dup, SYS_dup3, SYS_getdents64,
    SYS_futex, SYS_sched_yield, SYS_set_robust_list, SYS_set_tid_address, SYS_rseq, SYS_clone3,
    SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_sigaltstack, SYS_restart_syscall,
    SYS_getrandom, SYS_clock_getres, SYS_nanosleep, SYS_clock_nanosleep,
    SYS_exit, SYS_exit_group,
    // A runtime for futures waits on these. A pair of sockets leads nowhere, since no call can connect or send.
    SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait, SYS_eventfd2, SYS_socketpair,
    #[cfg(target_arch = "x86_64")] SYS_epoll_wait,
    #[cfg(target_arch = "x86_64")] SYS_arch_prctl,
    #[cfg(target_arch = "x86_64")] SYS_dup2,
];

/// A case that makes one of these has consulted the resource. None takes a sixth argument. The sandbox allows some only
/// with certain arguments.
#[rustfmt::skip]
const CONSULTING: &[(Resource, &[c_long])] = &[
    (Resource::Files, &[
        SYS_openat, SYS_newfstatat, SYS_statx, SYS_statfs, SYS_faccessat, SYS_faccessat2, SYS_readlinkat,
        SYS_getxattr, SYS_lgetxattr, SYS_listxattr, SYS_llistxattr,
        #[cfg(target_arch = "x86_64")] SYS_open,
        #[cfg(target_arch = "x86_64")] SYS_access,
        #[cfg(target_arch = "x86_64")] SYS_stat,
        #[cfg(target_arch = "x86_64")] SYS_lstat,
        #[cfg(target_arch = "x86_64")] SYS_readlink,
    ]),
    (Resource::WorkingDirectory, &[SYS_getcwd]),
    // With no file open, a descriptor is a standard stream.
    (Resource::Streams, &[
        SYS_ioctl, SYS_fcntl, SYS_fstat, SYS_fstatfs, SYS_lseek, SYS_ppoll,
        #[cfg(target_arch = "x86_64")] SYS_poll,
    ]),
    (Resource::Process, &[
        SYS_getpid, SYS_gettid, SYS_getppid, SYS_getpgid, SYS_getsid,
        #[cfg(target_arch = "x86_64")] SYS_getpgrp,
    ]),
    (Resource::Cores, &[SYS_sched_getaffinity, SYS_getcpu]),
    // The clock is here since these calls go round the one that a worker makes up.
    (Resource::Machine, &[
        SYS_uname, SYS_sysinfo, SYS_prlimit64, SYS_getrusage, SYS_times, SYS_getpriority,
        SYS_getuid, SYS_geteuid, SYS_getresuid, SYS_getgid, SYS_getegid, SYS_getresgid, SYS_getgroups,
        SYS_clock_gettime, SYS_gettimeofday,
        #[cfg(target_arch = "x86_64")] SYS_time,
        #[cfg(target_arch = "x86_64")] SYS_getrlimit,
    ]),
];

pub fn consulting() -> impl Iterator<Item = (c_long, Resource)> {
    CONSULTING
        .iter()
        .flat_map(|&(resource, calls)| calls.iter().map(move |&call| (call, resource)))
}
