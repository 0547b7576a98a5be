//! The interface by which the later stages have batches of test cases run.

#[cfg(test)]
pub mod fake;

use anyhow::Result;
use evotest_runtime::protocol::{BatchHeader, Detail, LongValues, Omission, Repeats, Report};
use evotest_runtime::wire::put_bytes;

use crate::model::test_case::TestCase;

/// How many batches are under way at once.
pub const BATCHES_IN_FLIGHT: usize = 4;

/// How many probes a case may pass in the search.
pub const STEP_LIMIT: u64 = 40_000;

pub struct Batch {
    pub header: BatchHeader,
    pub cases: Vec<u8>,
    /// The offset in `cases` at which each test case begins.
    pub starts: Vec<usize>,
    pub process: Process,
}

/// Which process runs a batch.
#[derive(Clone, Copy, PartialEq)]
pub enum Process {
    /// A worker that has run other batches.
    Shared,
    /// A process that runs nothing else. It may be a fork of an idle worker, which is far quicker to start.
    Own,
    /// A newly started worker that runs nothing else, so that its memory addresses differ too.
    New,
}

#[derive(Default)]
pub struct BatchOutcome {
    pub reports: Vec<Report>,
    /// How many cases were run. A batch that kills too many workers is cut short.
    pub cases: usize,
    pub steps: u64,
    /// The mutants that were found to end a worker.
    pub crashing: Vec<u32>,
}

/// A function that waits for a submitted batch, and gives its outcome.
pub type Ticket = Box<dyn FnOnce() -> Result<BatchOutcome>>;

pub trait Executor {
    fn submit(&self, batch: Batch) -> Ticket;
}

impl Batch {
    pub fn new<'a>(
        test_cases: impl IntoIterator<Item = &'a TestCase>,
        detail: Detail,
        steps: u64,
    ) -> Self {
        let mut cases = Vec::new();
        let mut starts = Vec::new();
        let mut case = Vec::new();
        for test_case in test_cases {
            case.clear();
            test_case.encode(&mut case);
            starts.push(cases.len());
            put_bytes(&case, &mut cases);
        }
        Self {
            header: BatchHeader {
                cases: starts.len() as u32,
                detail,
                steps,
                environment: 0,
                mutants: Vec::new(),
                crashing: Vec::new(),
                follows: true,
                seeks_faults: false,
                omits: Omission::Nothing,
                unfinished: 0,
                repeats: Repeats::default(),
                copy: None,
                long_values: LongValues::Opaque,
                captures: false,
            },
            cases,
            starts,
            process: Process::Shared,
        }
    }

    /// The encoding of one case.
    pub fn case(&self, index: usize) -> &[u8] {
        let next = self.starts.get(index + 1);
        let end = next.copied().unwrap_or(self.cases.len());
        &self.cases[self.starts[index]..end]
    }
}
