//! What Linux and macOS have in common.

use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::{ChildStdout, ExitStatus};
use std::time::Duration;

use anyhow::Result;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};

use super::platform::{Answer, Answers, Exit};

/// A child's memory: far more than a unit test needs, and little enough that the machine does not start to swap.
const MEMORY_LIMIT: u64 = 1 << 30;

/// The signals by which a user or the system asks a process to end. The crate's code raises none of them.
const FROM_OUTSIDE: [Signal; 4] = [Signal::TERM, Signal::INT, Signal::HUP, Signal::XCPU];

/// Tells how a process ended. `denial` is the signal with which the sandbox kills.
pub fn exit(status: ExitStatus, denial: Signal) -> Exit {
    let Some(signal) = status.signal() else {
        return Exit::Code(status.code().unwrap_or_default());
    };
    if signal == denial.as_raw() {
        Exit::Denied
    } else if signal == Signal::KILL.as_raw() {
        Exit::Killed
    } else if FROM_OUTSIDE.iter().any(|it| it.as_raw() == signal) {
        Exit::Terminated(signal as u32)
    } else {
        Exit::Crashed(signal as u32)
    }
}

pub fn limit() {
    lower_limit(Resource::Data, MEMORY_LIMIT);
    lower_limit(Resource::Core, 0);
}

/// Lowers a resource limit to `wanted`. Only root may raise a limit, so one that is lower already stays.
pub fn lower_limit(resource: Resource, wanted: u64) {
    let allowed = getrlimit(resource).maximum.unwrap_or(u64::MAX);
    let limit = Rlimit {
        current: Some(wanted.min(allowed)),
        maximum: Some(wanted.min(allowed)),
    };
    // macOS refuses a limit below the address space already reserved. The step limit and the watchdog still hold.
    _ = setrlimit(resource, limit);
}

impl Answers for ChildStdout {
    fn next_within(&mut self, limit: Duration) -> Result<Answer> {
        let limit = Timespec::try_from(limit)?;
        let ready = rustix::io::retry_on_intr(|| {
            poll(&mut [PollFd::new(&*self, PollFlags::IN)], Some(&limit))
        })?;
        if ready == 0 {
            return Ok(Answer::Busy);
        }
        match self.read(&mut [0])? {
            0 => Ok(Answer::Dead),
            _ => Ok(Answer::Ready),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_signal_says_who_ended_the_process() {
        for (signal, expected) in [
            (Signal::SYS, Exit::Denied),
            (Signal::KILL, Exit::Killed),
            (Signal::TERM, Exit::Terminated(15)),
            (Signal::SEGV, Exit::Crashed(11)),
        ] {
            let status = ExitStatus::from_raw(signal.as_raw());
            assert_eq!(exit(status, Signal::SYS), expected);
        }
        let status = ExitStatus::from_raw(3 << 8);
        assert_eq!(exit(status, Signal::SYS), Exit::Code(3));
    }
}
