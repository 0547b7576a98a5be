//! One worker process. A case that kills the worker costs only itself.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::fs::FileExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use evotest_runtime::protocol::{BatchHeader, MutantHistory, Progress, Report, SHARED_BYTES};
use evotest_runtime::wire::Wire;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::death::Death;
use super::watchdog::{LOOK_INTERVAL, Watchdog};
use crate::system::activity::Activity;

/// A start takes milliseconds, unless the crate has a constructor that hangs.
const START_LIMIT: Duration = Duration::from_secs(30);

/// How much is shown of what a worker that did not start has printed.
const START_ERROR_BYTES: usize = 1000;

pub struct Worker {
    child: Child,
    shared: File,
}

/// How far a worker came with a batch.
pub struct Served {
    pub progress: Progress,
    pub reports: Vec<Report>,
    /// What ended the worker, in the case after those that are finished.
    pub death: Option<Death>,
}

#[derive(PartialEq)]
enum Answer {
    Ready,
    Busy,
    Dead,
}

impl Worker {
    /// `seed` decides the random bytes that the crate's code gets from the system.
    pub fn start(mut command: Command, setup: &[u8], seed: u64) -> Result<Self> {
        let shared = tempfile::tempfile().context("cannot create a temporary file")?;
        shared.set_len(SHARED_BYTES as u64)?;
        let child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(shared.try_clone()?)
            .spawn()?;
        let mut worker = Self { child, shared };
        let sent = worker.send(&seed.to_le_bytes(), setup);
        if sent.is_err() || worker.answer(START_LIMIT)? != Answer::Ready {
            let mut printed = [0; START_ERROR_BYTES];
            worker.shared.read_exact_at(&mut printed, 0)?;
            let status = worker.end()?;
            bail!(
                "the worker did not start ({status}): {}",
                String::from_utf8_lossy(&printed).trim_end_matches('\0')
            );
        }
        Ok(worker)
    }

    pub fn serve(
        &mut self,
        header: &BatchHeader,
        history: &MutantHistory,
        cases: &[u8],
    ) -> Result<Served> {
        let mut head = Vec::new();
        header.put(&mut head);
        history.put(&mut head);
        self.shared.write_all_at(&[0; Progress::BYTES], 0)?;
        // A thread of an earlier case may have ended it since. Then the pipe is broken, and the answer says so.
        _ = self.send(&head, cases);
        let death = self.wait()?;
        let progress = self.progress()?;
        Ok(Served {
            reports: self.reports(&progress)?,
            progress,
            death,
        })
    }

    /// Waits until the batch is done or the worker is dead.
    fn wait(&mut self) -> Result<Option<Death>> {
        let mut watchdog = Watchdog::default();
        loop {
            match self.answer(LOOK_INTERVAL)? {
                Answer::Ready => return Ok(None),
                Answer::Dead => return Ok(Some(Death::Exit(self.end()?))),
                Answer::Busy => {}
            }
            let activity = Activity::of(self.child.id());
            if let Some(alarm) = watchdog.look(&self.progress()?, activity) {
                self.end()?;
                return Ok(Some(Death::Watchdog(alarm)));
            }
        }
    }

    fn send(&mut self, head: &[u8], body: &[u8]) -> std::io::Result<()> {
        let length = (head.len() + body.len()) as u32;
        let message = [&length.to_le_bytes(), head, body].concat();
        let pipe = self.child.stdin.as_mut().expect("it is piped");
        pipe.write_all(&message)
    }

    fn answer(&mut self, limit: Duration) -> Result<Answer> {
        let limit = Timespec::try_from(limit)?;
        let pipe = self.child.stdout.as_mut().expect("it is piped");
        let ready = rustix::io::retry_on_intr(|| {
            poll(&mut [PollFd::new(&*pipe, PollFlags::IN)], Some(&limit))
        })?;
        if ready == 0 {
            return Ok(Answer::Busy);
        }
        match pipe.read(&mut [0])? {
            0 => Ok(Answer::Dead),
            _ => Ok(Answer::Ready),
        }
    }

    fn progress(&self) -> Result<Progress> {
        let mut bytes = [0; Progress::BYTES];
        self.shared.read_exact_at(&mut bytes, 0)?;
        Ok(Progress::from_bytes(&bytes))
    }

    fn reports(&self, progress: &Progress) -> Result<Vec<Report>> {
        // Unsafe code under test can overwrite the length.
        let length = (progress.length as usize).min(SHARED_BYTES - Progress::BYTES);
        let mut bytes = vec![0; length];
        self.shared
            .read_exact_at(&mut bytes, Progress::BYTES as u64)?;
        let mut rest = &bytes[..];
        Ok(std::iter::from_fn(|| Report::get(&mut rest)).collect())
    }

    fn end(&mut self) -> Result<ExitStatus> {
        self.child.kill()?;
        Ok(self.child.wait()?)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        _ = self.end();
    }
}
