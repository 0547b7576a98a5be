//! One worker process. A case that kills the worker costs only itself.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use evotest_runtime::names::worker_folder;
use evotest_runtime::protocol::{
    BatchHeader, MutantHistory, Progress, Report, SHARED_BYTES, WorkerStart,
};
use evotest_runtime::wire::Wire;

use super::death::Death;
use super::system::{Answer, Answers, platform};
use super::watchdog::{Alarm, CHECK_INTERVAL, POLLS_PER_CHECK, Watchdog};

/// How long a worker may take to start. It needs milliseconds, unless the crate has a constructor that hangs.
const START_LIMIT: Duration = Duration::from_secs(30);

/// How much is shown of what a worker that did not start has printed.
const START_ERROR_BYTES: usize = 1000;

pub struct Worker {
    child: Child,
    answers: Box<dyn Answers>,
    shared: File,
    /// The folder with the worker's temporary directories. A test case that is killed leaves its files there.
    folder: PathBuf,
}

/// How far a worker came with a batch.
pub struct Served {
    pub progress: Progress,
    pub reports: Vec<Report>,
    /// What ended the worker, in the case after those that are finished.
    pub death: Option<Death>,
}

impl Worker {
    pub fn start(mut command: Command, start: &WorkerStart, setup: &[u8]) -> Result<Self> {
        let shared = tempfile::tempfile().context("cannot create a temporary file")?;
        shared.set_len(SHARED_BYTES as u64)?;
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(shared.try_clone()?)
            .spawn()?;
        let answers = platform().answers(child.stdout.take().expect("it is piped"));
        let mut worker = Self {
            folder: Path::new(&start.temp_dir).join(worker_folder(child.id())),
            child,
            answers,
            shared,
        };
        let sent = worker.send(&start.to_bytes(), setup);
        if sent.is_err() || worker.answers.next_within(START_LIMIT)? != Answer::Ready {
            let status = worker.end()?;
            let mut printed = [0; START_ERROR_BYTES];
            worker.shared_at(0)?.read_exact(&mut printed)?;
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
        let mut head = header.to_bytes();
        history.put(&mut head);
        self.shared_at(0)?.write_all(&[0; Progress::BYTES])?;
        // A thread of an earlier case may have ended the worker. Then the pipe is broken, and `wait` sees the death.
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
        let mut polls = 0;
        loop {
            match self.answers.next_within(CHECK_INTERVAL / POLLS_PER_CHECK)? {
                Answer::Ready => return Ok(None),
                Answer::Dead => return Ok(Some(Death::Exit(platform().exit(self.end()?)))),
                Answer::Busy => {}
            }
            let progress = self.progress()?;
            let running = match progress.child {
                0 => self.child.id(),
                child => child as u32,
            };
            polls += 1;
            let alarm = if platform().is_deadlocked(running) {
                Some(Alarm::TimedOut)
            } else if polls % POLLS_PER_CHECK == 0 {
                watchdog.check(&progress, platform().activity(running))
            } else {
                None
            };
            if let Some(alarm) = alarm {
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

    fn shared_at(&self, offset: usize) -> std::io::Result<&File> {
        let mut file = &self.shared;
        file.seek(SeekFrom::Start(offset as u64))?;
        Ok(file)
    }

    fn progress(&self) -> Result<Progress> {
        let mut bytes = [0; Progress::BYTES];
        self.shared_at(0)?.read_exact(&mut bytes)?;
        Ok(Progress::from_bytes(&bytes))
    }

    fn reports(&self, progress: &Progress) -> Result<Vec<Report>> {
        // Unsafe code under test can overwrite the length.
        let length = (progress.length as usize).min(SHARED_BYTES - Progress::BYTES);
        let mut bytes = vec![0; length];
        self.shared_at(Progress::BYTES)?.read_exact(&mut bytes)?;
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
        _ = std::fs::remove_dir_all(&self.folder);
    }
}
