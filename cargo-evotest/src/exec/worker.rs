//! One worker process, and its watchdog. A case that kills the worker costs only itself.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::fs::FileExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus, Stdio};

use anyhow::{Context, Result, bail};
use evotest_runtime::protocol::{
    BatchHeader, Ending, OUT_OF_MEMORY_STATUS, Progress, Report, SHARED_BYTES,
};
use evotest_runtime::wire::Wire;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::Signal;

/// A case that is still running after two looks in a row has timed out.
const LOOK_INTERVAL: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 300_000_000,
};
const START_LIMIT: Timespec = Timespec {
    tv_sec: 30,
    tv_nsec: 0,
};

pub struct Worker {
    child: Child,
    shared: File,
}

/// How far a worker came with a batch.
pub struct Served {
    pub progress: Progress,
    pub reports: Vec<Report>,
    /// What ended the worker, in the case after those that are finished.
    pub death: Option<Ending>,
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
        if worker.send(&[&seed.to_le_bytes(), setup]).is_err()
            || worker.answer(&START_LIMIT)? != Some(true)
        {
            let mut said = [0; 1000];
            worker.shared.read_exact_at(&mut said, 0)?;
            let status = worker.end()?;
            bail!(
                "the worker did not start ({status}): {}",
                String::from_utf8_lossy(&said).trim_end_matches('\0')
            );
        }
        Ok(worker)
    }

    fn send(&mut self, parts: &[&[u8]]) -> std::io::Result<()> {
        let length = (parts.iter().map(|part| part.len()).sum::<usize>() as u32).to_le_bytes();
        let message = [&[&length[..]], parts].concat().concat();
        self.child
            .stdin
            .as_mut()
            .expect("it is piped")
            .write_all(&message)
    }

    /// `None` while it is busy, and false if it has died.
    fn answer(&mut self, limit: &Timespec) -> Result<Option<bool>> {
        let pipe = self.child.stdout.as_mut().expect("it is piped");
        let ready = rustix::io::retry_on_intr(|| {
            poll(&mut [PollFd::new(&*pipe, PollFlags::IN)], Some(limit))
        })?;
        Ok(if ready == 0 {
            None
        } else {
            Some(pipe.read(&mut [0])? == 1)
        })
    }

    fn progress(&self) -> Result<Progress> {
        let mut bytes = [0; Progress::BYTES];
        self.shared.read_exact_at(&mut bytes, 0)?;
        Ok(Progress::from_bytes(&bytes))
    }

    fn end(&mut self) -> Result<ExitStatus> {
        self.child.kill()?;
        Ok(self.child.wait()?)
    }

    pub fn serve(&mut self, header: BatchHeader, cases: &[u8]) -> Result<Served> {
        let mut head = Vec::new();
        header.put(&mut head);
        // A thread of an earlier case may have ended it since. Then the pipe is broken, and the answer says so.
        self.shared.write_all_at(&[0; Progress::BYTES], 0)?;
        _ = self.send(&[&head, cases]);
        let mut seen = None;
        let death = loop {
            match self.answer(&LOOK_INTERVAL)? {
                Some(true) => break None,
                Some(false) => break Some(ending_of(self.end()?)),
                None if seen == Some(self.progress()?.finished) => {
                    break self.end().map(|_| Some(Ending::TimedOut))?;
                }
                None => seen = Some(self.progress()?.finished),
            }
        };
        let progress = self.progress()?;
        let mut bytes = vec![0; (progress.length as usize).min(SHARED_BYTES - Progress::BYTES)];
        self.shared
            .read_exact_at(&mut bytes, Progress::BYTES as u64)?;
        let mut rest = &bytes[..];
        Ok(Served {
            progress,
            reports: std::iter::from_fn(|| Report::get(&mut rest)).collect(),
            death,
        })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        _ = self.end();
    }
}

fn ending_of(status: ExitStatus) -> Ending {
    match status.signal() {
        Some(signal) if signal == Signal::SYS.as_raw() => Ending::Denied,
        Some(signal) if signal == Signal::KILL.as_raw() => Ending::OutOfMemory,
        Some(signal) => Ending::Crashed(signal as u32),
        None if status.code() == Some(OUT_OF_MEMORY_STATUS) => Ending::OutOfMemory,
        None => Ending::Exited,
    }
}
