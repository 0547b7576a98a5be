//! Windows, and any other system of which only std is asked: no sandbox, no limits and no hooks.

use std::io::Read;
use std::ops::Range;
use std::process::{ChildStdout, ExitStatus};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use anyhow::Result;

use super::platform::{Answer, Answers, Exit, Launcher, Platform};

/// The exit codes of a Windows process that an exception has ended.
const EXCEPTIONS: Range<u32> = 0xc000_0000..0xd000_0000;
const CONTROL_C: u32 = 0xc000_013a;

pub struct Portable;

impl Platform for Portable {
    fn library_variable(&self) -> &'static str {
        if cfg!(windows) {
            "PATH"
        } else {
            "LD_LIBRARY_PATH"
        }
    }

    fn needed_variables(&self) -> &'static [&'static str] {
        &["SYSTEMROOT"]
    }

    fn launcher(&self) -> Option<&dyn Launcher> {
        None
    }

    /// Std cannot wait on a pipe for a limited time, so a thread does the reading.
    fn answers(&self, mut pipe: ChildStdout) -> Box<dyn Answers> {
        let (sender, receiver) = channel();
        std::thread::spawn(
            move || {
                while pipe.read_exact(&mut [0]).is_ok() && sender.send(()).is_ok() {}
            },
        );
        Box::new(receiver)
    }

    fn exit(&self, status: ExitStatus) -> Exit {
        exit_of(status.code())
    }
}

fn exit_of(code: Option<i32>) -> Exit {
    match code {
        Some(code) if code as u32 == CONTROL_C => Exit::Terminated(CONTROL_C),
        Some(code) if EXCEPTIONS.contains(&(code as u32)) => Exit::Crashed(code as u32),
        Some(code) => Exit::Code(code),
        None => Exit::Crashed(0),
    }
}

impl Answers for Receiver<()> {
    fn next_within(&mut self, limit: Duration) -> Result<Answer> {
        Ok(match self.recv_timeout(limit) {
            Ok(()) => Answer::Ready,
            Err(RecvTimeoutError::Timeout) => Answer::Busy,
            Err(RecvTimeoutError::Disconnected) => Answer::Dead,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exception_is_told_from_an_exit() {
        let access_violation = 0xc000_0005_u32;
        let exit = exit_of(Some(access_violation as i32));
        assert_eq!(exit, Exit::Crashed(access_violation));
        assert_eq!(exit_of(Some(3)), Exit::Code(3));
        assert_eq!(exit_of(Some(-1)), Exit::Code(-1));
    }
}
