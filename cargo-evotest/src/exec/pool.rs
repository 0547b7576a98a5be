//! The worker pool. Batches go round a fixed number of seats, each with its own processes.
//!
//! What a case does can depend on what its process ran before: a cache is warm, or a buffer has grown. So a batch's
//! seat follows from its number alone, and the threads only limit how many batches run at once.

use std::cell::Cell;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::{Context, Result};
use evotest_runtime::protocol::{BatchHeader, Ending, Report, Setup};
use evotest_runtime::wire::Wire;

use super::screen::screen;
use super::worker::Worker;
use crate::executor::{Batch, Executor, LANES, Outcome, Ticket};
use crate::secrets::Secrets;
use crate::system::confine::Confinement;

/// The rest of a batch is given up when it has lost this many workers, or has timed out once.
const DEATH_LIMIT: usize = 4;
/// Variables that steer the loader or an allocator, and so cannot be given a made-up value.
const SYSTEM_PREFIXES: [&str; 6] = ["LD_", "DYLD_", "GLIBC_", "MALLOC_", "Malloc", "MIMALLOC_"];

struct Job {
    number: usize,
    batch: Batch,
    reply: SyncSender<Result<Outcome>>,
}

/// A mutant may corrupt its process, so mutants have a worker of their own.
#[derive(Default)]
struct Seat {
    plain: Option<Worker>,
    mutated: Option<Worker>,
}

pub struct WorkerPool {
    jobs: Sender<Job>,
    submitted: Cell<usize>,
}

#[derive(Clone)]
pub struct Launch {
    pub confinement: Confinement,
    pub program: PathBuf,
    /// Where cargo would run the tests.
    pub folder: PathBuf,
    pub secrets: Secrets,
}

struct Shared {
    launch: Launch,
    setup: Vec<u8>,
    jobs: Mutex<Receiver<Job>>,
    seats: [Mutex<Seat>; LANES],
}

impl WorkerPool {
    pub fn new(launch: Launch, setup: &Setup, threads: usize) -> Self {
        let (jobs, queue) = channel();
        let mut encoded = Vec::new();
        setup.put(&mut encoded);
        let shared = Arc::new(Shared {
            launch,
            setup: encoded,
            jobs: Mutex::new(queue),
            seats: Default::default(),
        });
        for shared in std::iter::repeat_n(shared, threads) {
            std::thread::spawn(move || {
                while let Some((job, mut seat)) = shared.next_job() {
                    let worker = match seat.as_deref_mut() {
                        None => &mut None,
                        Some(seat) if job.batch.header.mutants.is_empty() => &mut seat.plain,
                        Some(seat) => &mut seat.mutated,
                    };
                    _ = job.reply.send(shared.run(&job, worker));
                }
            });
        }
        Self {
            jobs,
            submitted: Cell::new(0),
        }
    }
}

impl Executor for WorkerPool {
    fn submit(&self, batch: Batch) -> Ticket {
        let (reply, answer) = sync_channel(1);
        let number = self.submitted.replace(self.submitted.get() + 1);
        _ = self.jobs.send(Job {
            number,
            batch,
            reply,
        });
        Box::new(move || answer.recv().context("a worker's thread has ended")?)
    }
}

impl Shared {
    /// With its seat, unless it runs alone. The queue is held until the seat is free, so that no later job overtakes.
    fn next_job(&self) -> Option<(Job, Option<MutexGuard<'_, Seat>>)> {
        let queue = self.jobs.lock().ok()?;
        let job = queue.recv().ok()?;
        let seat = (!job.batch.is_alone)
            .then(|| self.seats[job.number % LANES].lock())
            .transpose()
            .ok()?;
        Some((job, seat))
    }

    fn command(&self, batch: &Batch) -> Command {
        let mut command = self.launch.confinement.command(&self.launch.program);
        command.current_dir(&self.launch.folder);
        // Code that lists the variables must be seen to depend on them, so a worker has their names.
        let names = std::env::vars_os().map(|(name, _)| name);
        let is_inert = |name: &OsString| {
            !SYSTEM_PREFIXES
                .iter()
                .any(|it| name.to_string_lossy().starts_with(it))
        };
        command.envs(names.filter(is_inert).map(|name| (name, "1")));
        // A test sees the arguments of its harness, which can be anything.
        if batch.is_alone && batch.header.world > 0 {
            command.args(["filter", "--nocapture"]);
        }
        command
    }

    fn run(&self, Job { number, batch, .. }: &Job, slot: &mut Option<Worker>) -> Result<Outcome> {
        let (mut outcome, mut deaths) = (Outcome::default(), 0);
        while outcome.cases < batch.starts.len() && deaths < DEATH_LIMIT {
            let first = outcome.cases as u32;
            let seed = (*number as u64) << 32 | u64::from(first);
            let mut worker = slot
                .take()
                .map_or_else(|| Worker::start(self.command(batch), &self.setup, seed), Ok)?;
            let mut header = BatchHeader {
                cases: batch.header.cases - first,
                ..batch.header.clone()
            };
            header.unfinished = header.unfinished.saturating_sub(first);
            header.lethal.extend(&outcome.lethal);
            let served = worker.serve(header, &batch.cases[batch.starts[outcome.cases]..])?;
            outcome
                .reports
                .extend(served.reports.into_iter().map(|report| Report {
                    case: first + report.case,
                    ..report
                }));
            outcome.cases += served.progress.finished as usize;
            outcome.fuel += served.progress.fuel;
            match served.death {
                // One report can be too large for the shared file.
                None if served.progress.finished == 0 => deaths = DEATH_LIMIT,
                None => *slot = Some(worker),
                Some(_) if outcome.cases == batch.starts.len() => {}
                Some(_) if served.progress.mutant != 0 => {
                    outcome.lethal.push(served.progress.mutant as u32 - 1)
                }
                Some(ending) => {
                    deaths += if ending == Ending::TimedOut {
                        DEATH_LIMIT
                    } else {
                        1
                    };
                    let (case, statement) =
                        (outcome.cases as u32, served.progress.statement as u32);
                    outcome.reports.push(Report {
                        case,
                        ending,
                        statement,
                        ..Report::default()
                    });
                    outcome.cases += 1;
                }
            }
        }
        for report in &mut outcome.reports {
            screen(
                &self.launch.secrets,
                batch.case(report.case as usize),
                report,
            );
        }
        Ok(outcome)
    }
}
