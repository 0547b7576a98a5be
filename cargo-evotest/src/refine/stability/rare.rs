//! Looks for results that differ only once in thousands of runs.
//!
//! A worker repeats a test by itself, which costs microseconds. All tests get a few such runs, since nothing tells
//! that one depends on an address or on its thread. Tests that are seen to draw random bytes or to read the clock get
//! many more. If a static keeps what was drawn, only a new process draws again.
//!
//! The limits are of time, and so differ between runs. That changes nothing for a test that is deterministic.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use evotest_runtime::protocol::{Chance, Ending, Repeats, Report};

use super::trial::StabilityTrial;
use crate::execute::executor::{Batch, Process};
use crate::model::catalog::OpId;
use crate::model::goals::CoverageSet;
use crate::refine::runner::{Runner, isolated_batch, values_batch};
use crate::refine::test::{Purpose, Test};

/// How often each of some tests is run, unless the CPU time for all of them runs out.
struct Effort {
    runs: u32,
    time: Duration,
}

const FOR_ALL: Effort = Effort {
    runs: 10_000,
    time: Duration::from_millis(200),
};

/// A result that differs once in 2,000 runs is missed by a chance of one in three million.
const FOR_CHANCE: Effort = Effort {
    runs: 30_000,
    time: Duration::from_secs(3),
};

/// One test's repeats must end before the watchdog takes them for a hang.
const TEST_TIME: Duration = Duration::from_millis(400);

/// A result that differs in one process of 200 is missed by a chance of one in 400.
const PROCESSES: u32 = 1200;
const PROCESSES_AT_ONCE: u32 = 40;
const PROCESS_TIME: Duration = Duration::from_secs(8);

/// Repeats the tests thousands of times. Gives each without what varied, or its coverage set if no assertion is left.
pub fn confirm_at_length(
    runner: &Runner<'_>,
    tests: Vec<Test>,
) -> Result<Vec<Result<Test, CoverageSet>>> {
    let mut trial = StabilityTrial::new(runner, tests);
    // A reproducer is ignored, and may take long to fail.
    let mut all: Vec<usize> = (0..trial.tests.len()).collect();
    all.retain(|&index| !matches!(trial.tests[index].purpose, Purpose::Reproduces(_)));

    let chances = trial.repeat(&all, &FOR_ALL)?;
    let having = |wanted: &[Chance]| -> Vec<usize> {
        let found = chances.iter().filter(|(_, chance)| wanted.contains(chance));
        found.map(|(&index, _)| index).collect()
    };
    trial.repeat(&having(&[Chance::Once, Chance::Again]), &FOR_CHANCE)?;
    trial.run_in_new_processes(having(&[Chance::Once]))?;
    // The other tests of what has varied may only have been lucky.
    let mut suspects = trial.suspects(&trial.variations);
    suspects.retain(|index| all.contains(index));
    trial.repeat(&suspects, &FOR_CHANCE)?;

    for variation in std::mem::take(&mut trial.variations) {
        trial.forget_kills(variation.test);
    }
    Ok(trial.verdicts())
}

impl StabilityTrial<'_> {
    /// Repeats each of the chosen tests in a process of its own, and reports whether it drew on randomness or the
    /// clock.
    fn repeat(&mut self, chosen: &[usize], effort: &Effort) -> Result<BTreeMap<usize, Chance>> {
        let mut chosen = chosen.to_vec();
        chosen.retain(|&index| self.can_fail(index));
        // Each function has the same share, however many tests it has.
        let mut counts: BTreeMap<OpId, u32> = BTreeMap::new();
        for &index in &chosen {
            *counts.entry(self.tests[index].subject_op()).or_default() += 1;
        }
        let batches = chosen.iter().map(|&index| {
            let test = &self.tests[index];
            let share = effort.time / counts.len() as u32 / counts[&test.subject_op()];
            let mut batch = isolated_batch(&test.case, 0);
            batch.header.repeats = Repeats {
                runs: effort.runs,
                micros: share.min(TEST_TIME).as_micros() as u64,
            };
            batch
        });
        let runs = self.runner.run(batches)?;
        let mut chances = BTreeMap::new();
        for (index, reports) in chosen.into_iter().zip(runs) {
            for report in reports {
                chances.insert(index, report.chance);
                self.compare_unless_exhausted(index, &report);
            }
        }
        Ok(chances)
    }

    fn run_in_new_processes(&mut self, mut chosen: Vec<usize>) -> Result<()> {
        let started = Instant::now();
        for first in (0..PROCESSES).step_by(PROCESSES_AT_ONCE as usize) {
            chosen.retain(|&index| self.can_fail(index));
            if chosen.is_empty() || started.elapsed() > PROCESS_TIME {
                break;
            }
            let cases = chosen.iter().map(|&index| &self.tests[index].case);
            let batches = (first..first + PROCESSES_AT_ONCE).map(|environment| Batch {
                process: Process::Own,
                ..values_batch(cases.clone(), environment)
            });
            for report in self.runner.run(batches)?.iter().flatten() {
                self.compare_unless_exhausted(chosen[report.case as usize], report);
            }
        }
        Ok(())
    }

    /// A slow test, or one that leaks, may not last for so many runs. That says nothing against one run.
    fn compare_unless_exhausted(&mut self, index: usize, report: &Report) {
        if !matches!(report.ending, Ending::TimedOut | Ending::OutOfMemory) {
            self.compare(index, report);
        }
    }
}
