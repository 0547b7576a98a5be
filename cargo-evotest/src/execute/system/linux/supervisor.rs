//! Runs tests that make temporary directories and start programs, and ends them if they change anything else.
//!
//! The kernel asks this process about each such call before it is made. Code could still change the path from another
//! thread meanwhile; Landlock guards against that.

use std::convert::Infallible;
use std::ffi::{CStr, OsStr, OsString};
use std::fs::{self, File};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::sync::mpsc::channel;

use anyhow::{Context, Result};
use evotest_runtime::names::TEMP_DIR_PREFIX;
use evotest_runtime::protocol::Place;
use rustix::process::{Pid, Resource, Signal, kill_process, set_parent_process_death_signal};

use super::{calls, sandbox};
use crate::execute::system::platform::Allowance;
use crate::execute::system::unix;

/// The CPU limit of each process, so that a program does not long outlive the killed test that started it.
const CPU_SECONDS: u64 = 120;
const PATH_BYTES: usize = 4096;

/// Runs the tests, and exits when they do. Returns an error as soon as one tries what it may not.
pub fn supervise(
    allowance: &Allowance,
    program: &Path,
    arguments: &[OsString],
) -> Result<Infallible> {
    _ = set_parent_process_death_signal(Some(Signal::KILL));
    let mut command = Command::new(program);
    command.args(arguments).env("TMPDIR", &allowance.temp_dir);
    let (sender, listener) = channel();
    let temp_dir = allowance.temp_dir.clone();
    // The sandbox holds only for the thread that enters it, and for what that starts.
    std::thread::spawn(move || {
        // The limits are set only now: our allocator has reserved so much that no thread could start under them.
        unix::limit();
        unix::lower_limit(Resource::Cpu, CPU_SECONDS);
        let entered = sandbox::enter_as_parent(&temp_dir);
        let may_start = entered.is_ok();
        if sender.send(entered).is_ok() && may_start {
            let dies_with_us = || Ok(set_parent_process_death_signal(Some(Signal::KILL))?);
            // SAFETY: it makes one system call, and takes no lock.
            let status = unsafe { command.pre_exec(dies_with_us) }.status();
            std::process::exit(status.ok().and_then(|it| it.code()).unwrap_or(1));
        }
    });
    let listener = listener.recv()??;
    loop {
        // The caller may have been killed since it asked.
        let Some(request) = receive(&listener) else {
            continue;
        };
        if !is_allowed(&request, allowance, program).unwrap_or(false) {
            let caller = Pid::from_raw(request.pid as i32).context("the caller has no id")?;
            _ = kill_process(caller, Signal::KILL);
            anyhow::bail!("the sandbox has stopped it");
        }
        let response = libc::seccomp_notif_resp {
            id: request.id,
            val: 0,
            error: 0,
            flags: libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
        };
        // SAFETY: this request takes a pointer to such a response.
        unsafe {
            libc::ioctl(
                listener.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_SEND,
                &response,
            )
        };
    }
}

fn receive(listener: &OwnedFd) -> Option<libc::seccomp_notif> {
    // SAFETY: it is all numbers, and this request fills one that is zero.
    unsafe {
        let mut request: libc::seccomp_notif = std::mem::zeroed();
        let status = libc::ioctl(
            listener.as_raw_fd(),
            libc::SECCOMP_IOCTL_NOTIF_RECV,
            &mut request,
        );
        (status == 0).then_some(request)
    }
}

fn is_allowed(request: &libc::seccomp_notif, allowance: &Allowance, tests: &Path) -> Result<bool> {
    let Some(call) = calls::on_files().find(|it| it.number == request.data.nr as u32) else {
        let started = fs::canonicalize(resolve(request, calls::path(0))?)?;
        let mut allowed = [tests].into_iter().chain(allowance.program.as_deref());
        return Ok(allowed.any(|it| fs::canonicalize(it).is_ok_and(|it| it == started)));
    };
    for &place in &call.places {
        if !is_in_temp_dir(&resolve(request, place)?, &allowance.temp_dir) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether `path` is in a directory that a test has made. Any other path would be in the user's temporary folder.
fn is_in_temp_dir(path: &Path, temp_dir: &Path) -> bool {
    let is_plain = |part: Component<'_>| part != Component::ParentDir;
    path.strip_prefix(temp_dir).is_ok_and(|rest| {
        rest.to_string_lossy().starts_with(TEMP_DIR_PREFIX) && rest.components().all(is_plain)
    })
}

fn resolve(request: &libc::seccomp_notif, place: Place) -> Result<PathBuf> {
    let process = PathBuf::from(format!("/proc/{}", request.pid));
    let argument = |index: u32| request.data.args[index as usize];
    let start = match place.descriptor.map(|it| argument(it) as i32) {
        None | Some(libc::AT_FDCWD) => process.join("cwd"),
        Some(descriptor) => process.join(format!("fd/{descriptor}")),
    };
    let mut bytes = [0; PATH_BYTES];
    if let Some(path) = place.path {
        File::open(process.join("mem"))?.read_at(&mut bytes, argument(path))?;
    }
    let path = OsStr::from_bytes(CStr::from_bytes_until_nul(&bytes)?.to_bytes());
    Ok(fs::read_link(start)?.join(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_folders_that_tests_make_may_change() {
        let may_change = |path| is_in_temp_dir(Path::new(path), Path::new("/scratch"));
        assert!(may_change("/scratch/evotest-7") && may_change("/scratch/evotest-7/logs/a"));
        for path in [
            "/scratch",
            "/scratch/cache",
            "/scratch/evotest-7/../a",
            "/evotest-7",
        ] {
            assert!(!may_change(path), "{path}");
        }
    }
}
