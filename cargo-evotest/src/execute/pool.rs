//! The worker pool. Batches go round a fixed number of slots, each with its own processes.
//!
//! What a case does can depend on what its process ran before: a cache is warm, or a buffer has grown. So a batch's
//! slot follows from its number alone, and the threads only limit how many batches run at once.

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::process::Command;
use std::rc::Rc;
use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use evotest_runtime::protocol::{
    ARGUMENT_LIMIT, Ending, MutantHistory, Report, Setup, WorkerStart,
};
use evotest_runtime::wire::Wire;

use super::death::DeathVerdict;
use super::executor::{BATCHES_IN_FLIGHT, Batch, BatchOutcome, Executor, Process, Ticket};
use super::screen::screen;
use super::system::confine::Confinement;
use super::worker::Worker;
use crate::project::secrets::Secrets;

/// The rest of a batch is given up when it has lost this many workers, since each costs a start.
const DEATH_LIMIT: usize = 4;

/// Variables that steer the loader, an allocator or std, and so cannot be given a made-up value.
const SYSTEM_PREFIXES: [&str; 7] = [
    "LD_",
    "DYLD_",
    "GLIBC_",
    "MALLOC_",
    "Malloc",
    "MIMALLOC_",
    "RUST_",
];

pub struct WorkerPool {
    jobs: Sender<Job>,
    submitted: Cell<usize>,
    /// What is known of mutants. It grows when a ticket is called, not when a batch ends, so timing cannot affect it.
    history: Rc<RefCell<MutantHistory>>,
    temp_dir: PathBuf,
}

#[derive(Clone)]
pub struct Launch {
    pub confinement: Confinement,
    pub program: PathBuf,
    /// The working directory, which is where cargo would run the tests.
    pub folder: PathBuf,
    /// The folder that holds the temporary directories. Its path has no symbolic links.
    pub temp_dir: PathBuf,
    pub secrets: Secrets,
}

struct Job {
    number: usize,
    batch: Batch,
    history: MutantHistory,
    reply: SyncSender<Result<Reply>>,
}

struct Reply {
    outcome: BatchOutcome,
    /// The job's history of mutants, with what the batch has added.
    history: MutantHistory,
}

/// The workers of one slot. A mutant may corrupt its process, so batches with mutants have a worker of their own.
#[derive(Default)]
struct Slot {
    plain: Option<Worker>,
    mutated: Option<Worker>,
}

/// What the pool's threads have in common.
struct Shared {
    launch: Launch,
    setup: Vec<u8>,
    jobs: Mutex<Receiver<Job>>,
    slots: [Mutex<Slot>; BATCHES_IN_FLIGHT],
}

/// One thread's workers that run nothing themselves, and only fork. The second has varied variables and arguments.
type Originals = [Option<Worker>; 2];

impl WorkerPool {
    pub fn new(launch: Launch, setup: &Setup, threads: usize) -> Self {
        let (jobs, queue) = channel();
        let temp_dir = launch.temp_dir.clone();
        let shared = Arc::new(Shared {
            launch,
            setup: setup.to_bytes(),
            jobs: Mutex::new(queue),
            slots: Default::default(),
        });
        for shared in std::iter::repeat_n(shared, threads) {
            std::thread::spawn(move || {
                let mut originals = Originals::default();
                while shared.do_next_job(&mut originals).is_some() {}
            });
        }
        Self {
            jobs,
            submitted: Cell::new(0),
            history: Rc::default(),
            temp_dir,
        }
    }
}

impl Drop for WorkerPool {
    /// Each worker removes its own folder, but the run may end before all have.
    fn drop(&mut self) {
        for entry in self.temp_dir.read_dir().into_iter().flatten().flatten() {
            _ = std::fs::remove_dir_all(entry.path());
        }
    }
}

impl Executor for WorkerPool {
    fn submit(&self, batch: Batch) -> Ticket {
        let (reply, answer) = sync_channel(1);
        let number = self.submitted.get();
        self.submitted.set(number + 1);
        let history = if batch.header.mutants.is_empty() {
            MutantHistory::default()
        } else {
            self.history.borrow().clone()
        };
        // If no thread is left to take the job, the ticket returns an error.
        _ = self.jobs.send(Job {
            number,
            batch,
            history,
            reply,
        });

        let history = Rc::clone(&self.history);
        Box::new(move || {
            let reply = answer.recv().context("a worker's thread has ended")??;
            let mut history = history.borrow_mut();
            add_new(&mut history.runaway, &reply.history.runaway);
            add_new(&mut history.abandoned, &reply.history.abandoned);
            Ok(reply.outcome)
        })
    }
}

fn add_new(known: &mut Vec<u32>, mutants: &[u32]) {
    for mutant in mutants {
        if !known.contains(mutant) {
            known.push(*mutant);
        }
    }
}

impl Job {
    /// The random seed of the process that starts at `first_case` of this job.
    fn seed(&self, first_case: u32) -> u64 {
        (self.number as u64) << 32 | u64::from(first_case)
    }
}

fn has_varied_environment(batch: &Batch) -> bool {
    batch.process != Process::Shared && batch.header.environment > 0
}

/// Changes a worker's variables and arguments. That shows results which depend on them where the worker cannot see them
/// being read: without hooks, before `main`, and in std's own choice to capture backtraces.
fn vary_environment(command: &mut Command) {
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        let is_needed = command
            .get_envs()
            .any(|(it, _)| it.eq_ignore_ascii_case(&name));
        if !is_needed && !SYSTEM_PREFIXES.iter().any(|it| text.starts_with(it)) {
            command.env(&name, "1");
        }
    }
    command.env("RUST_BACKTRACE", "1");
    command.args(["filter", "--nocapture"]);
}

impl Shared {
    /// Waits for a job and runs it. `None` when the pool is gone.
    fn do_next_job(&self, originals: &mut Originals) -> Option<()> {
        let queue = self.jobs.lock().ok()?;
        let job = queue.recv().ok()?;
        let mut reply = if job.batch.process != Process::Shared {
            drop(queue);
            self.run_alone(&job, originals)
        } else {
            // The queue is held until the slot is free, so that no later job overtakes.
            let mut slot = self.slots[job.number % BATCHES_IN_FLIGHT].lock().ok()?;
            drop(queue);
            if job.batch.header.mutants.is_empty() {
                self.run(&job, &mut slot.plain)
            } else {
                self.run(&job, &mut slot.mutated)
            }
        };
        if let Ok(reply) = &mut reply {
            for report in &mut reply.outcome.reports {
                let case = job.batch.case(report.case as usize);
                screen(&self.launch.secrets, case, report);
            }
        }
        _ = job.reply.send(reply);
        Some(())
    }

    /// Runs a batch in a process of its own. If a fork does not finish it, a new worker runs it again to learn why.
    fn run_alone(&self, job: &Job, originals: &mut Originals) -> Result<Reply> {
        let batch = &job.batch;
        if batch.process == Process::New || !self.launch.confinement.can_isolate {
            return self.run(job, &mut None);
        }
        let idle = &mut originals[usize::from(has_varied_environment(batch))];
        let mut original = idle.take().map_or_else(|| self.start(job, 0), Ok)?;
        let mut header = batch.header.clone();
        header.copy = Some(job.seed(0));
        let served = original.serve(&header, &job.history, &batch.cases)?;
        if served.death.is_none() {
            *idle = Some(original);
        }
        if served.progress.finished < header.cases.into() {
            return self.run(job, &mut None);
        }
        let outcome = BatchOutcome {
            reports: served.reports,
            cases: batch.starts.len(),
            steps: served.progress.steps,
            crashing: Vec::new(),
        };
        let history = job.history.clone();
        Ok(Reply { outcome, history })
    }

    fn start(&self, job: &Job, first_case: u32) -> Result<Worker> {
        let launch = &self.launch;
        let start = WorkerStart {
            seed: job.seed(first_case),
            traps: launch.confinement.traps.clone(),
            temp_dir: launch.temp_dir.to_string_lossy().into_owned(),
        };
        let mut command = launch.confinement.worker(&launch.program, &launch.temp_dir);
        command.current_dir(&launch.folder);
        if launch.confinement.can_isolate {
            command.args(["-"; ARGUMENT_LIMIT]);
        }
        if has_varied_environment(&job.batch) {
            vary_environment(&mut command);
        }
        Worker::start(command, &start, &self.setup)
    }

    /// Runs a batch on the `idle` worker, and on a new one after each death. One that lives is put back.
    fn run(&self, job: &Job, idle: &mut Option<Worker>) -> Result<Reply> {
        let batch = &job.batch;
        let mut header = batch.header.clone();
        let mut history = job.history.clone();
        let mut outcome = BatchOutcome::default();
        let mut deaths = 0;
        while outcome.cases < batch.starts.len() && deaths < DEATH_LIMIT {
            let first = outcome.cases as u32;
            let mut worker = idle.take().map_or_else(|| self.start(job, first), Ok)?;
            header.cases = batch.header.cases - first;
            header.unfinished = batch.header.unfinished.saturating_sub(first);
            let cases = &batch.cases[batch.starts[outcome.cases]..];
            let served = worker.serve(&header, &history, cases)?;

            for mut report in served.reports {
                report.case += first;
                history.runaway.append(&mut report.runaways);
                outcome.reports.push(report);
            }
            outcome.cases += served.progress.finished as usize;
            outcome.steps += served.progress.steps;

            let Some(death) = served.death else {
                // One report can be too large for the shared file.
                if served.progress.finished == 0 {
                    break;
                }
                *idle = Some(worker);
                continue;
            };
            if outcome.cases == batch.starts.len() {
                break;
            }
            // A death under a mutant changes how that mutant is tried, so it cannot repeat for ever.
            match death.verdict(&served.progress) {
                DeathVerdict::Crashing(mutant) => {
                    header.crashing.push(mutant);
                    outcome.crashing.push(mutant);
                }
                DeathVerdict::Runaway(mutant) => history.runaway.push(mutant),
                DeathVerdict::Abandoned(mutant) => history.abandoned.push(mutant),
                DeathVerdict::Interrupted => deaths += 1,
                DeathVerdict::Ended(ending) => {
                    let has_timed_out = ending == Ending::TimedOut;
                    outcome.reports.push(Report {
                        case: outcome.cases as u32,
                        ending,
                        statement: served.progress.statement as u32,
                        ..Report::default()
                    });
                    outcome.cases += 1;
                    deaths += 1;
                    // The cases of a batch are alike, and each time-out takes long.
                    if has_timed_out {
                        break;
                    }
                }
            }
        }
        Ok(Reply { outcome, history })
    }
}
