//! The worker pool: a thread for each process, taking batches in the order in which they were submitted.

use std::path::PathBuf;
use std::process::Command;
use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use evotest_runtime::protocol::{BatchHeader, Ending, Report, Setup};
use evotest_runtime::wire::Wire;

use super::confine::Confinement;
use super::worker::Worker;
use crate::search::executor::{Batch, Executor, Outcome, Ticket};

/// The rest of a batch is given up when it has lost this many workers, or has timed out once.
const DEATH_LIMIT: usize = 4;

type Job = (Batch, SyncSender<Result<Outcome>>);

pub struct WorkerPool {
    jobs: Sender<Job>,
}

#[derive(Clone)]
pub struct Launch {
    pub confinement: Confinement,
    pub program: PathBuf,
    /// Where cargo would run the tests.
    pub folder: PathBuf,
}

struct Shared {
    launch: Launch,
    setup: Vec<u8>,
    jobs: Mutex<Receiver<Job>>,
}

impl WorkerPool {
    pub fn new(launch: Launch, setup: &Setup, size: usize) -> Self {
        let (jobs, queue) = channel();
        let mut encoded = Vec::new();
        setup.put(&mut encoded);
        let shared = Arc::new(Shared { launch, setup: encoded, jobs: Mutex::new(queue) });
        for shared in std::iter::repeat_n(shared, size) {
            std::thread::spawn(move || {
                // A mutant may corrupt its process, so mutants have a worker of their own.
                let mut workers = [None, None];
                while let Some((batch, reply)) = shared.next_job() {
                    let worker = &mut workers[usize::from(!batch.header.mutants.is_empty())];
                    let outcome =
                        if batch.is_alone { shared.run(&batch, &mut None) } else { shared.run(&batch, worker) };
                    _ = reply.send(outcome);
                }
            });
        }
        Self { jobs }
    }
}

impl Executor for WorkerPool {
    fn submit(&self, batch: Batch) -> Ticket {
        let (reply, answer) = sync_channel(1);
        _ = self.jobs.send((batch, reply));
        Box::new(move || answer.recv().context("a worker's thread has ended")?)
    }
}

impl Shared {
    fn next_job(&self) -> Option<Job> {
        self.jobs.lock().ok()?.recv().ok()
    }

    fn command(&self, batch: &Batch) -> Command {
        let mut command = self.launch.confinement.command(&self.launch.program);
        command.current_dir(&self.launch.folder);
        // A test sees the arguments of its harness, which can be anything.
        if batch.is_alone && batch.header.world > 0 {
            command.args(["filter", "--nocapture"]);
        }
        command
    }

    fn run(&self, batch: &Batch, slot: &mut Option<Worker>) -> Result<Outcome> {
        let (mut outcome, mut deaths) = (Outcome::default(), 0);
        while outcome.cases < batch.starts.len() && deaths < DEATH_LIMIT {
            let mut worker = slot.take().map_or_else(|| Worker::start(self.command(batch), &self.setup), Ok)?;
            let first = outcome.cases as u32;
            let mut header = BatchHeader { cases: batch.header.cases - first, ..batch.header.clone() };
            header.unfinished = header.unfinished.saturating_sub(first);
            header.lethal.extend(&outcome.lethal);
            let served = worker.serve(header, &batch.cases[batch.starts[outcome.cases]..])?;
            outcome
                .reports
                .extend(served.reports.into_iter().map(|report| Report { case: first + report.case, ..report }));
            outcome.cases += served.progress.finished as usize;
            outcome.fuel += served.progress.fuel;
            match served.death {
                // One report can be too large for the shared file.
                None if served.progress.finished == 0 => deaths = DEATH_LIMIT,
                None => *slot = Some(worker),
                Some(_) if outcome.cases == batch.starts.len() => {}
                Some(_) if served.progress.mutant != 0 => outcome.lethal.push(served.progress.mutant as u32 - 1),
                Some(ending) => {
                    deaths += if ending == Ending::TimedOut { DEATH_LIMIT } else { 1 };
                    let (case, statement) = (outcome.cases as u32, served.progress.statement as u32);
                    outcome.reports.push(Report { case, ending, statement, ..Report::default() });
                    outcome.cases += 1;
                }
            }
        }
        Ok(outcome)
    }
}
