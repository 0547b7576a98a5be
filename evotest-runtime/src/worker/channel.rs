//! The worker's end of its two pipes and its shared file.

use std::fs::File;

use super::os;
use crate::protocol::{Progress, SHARED_BYTES};

pub struct Channel {
    pub requests: File,
    pub done: File,
    shared: *mut u8,
    progress: Progress,
}

impl Channel {
    /// Moves the channel off the standard streams, where it arrives, so that the user's code cannot
    /// disturb it. Standard error is the shared file.
    pub fn take_over() -> Self {
        let streams = os::take_streams();
        Self {
            requests: streams.input,
            done: streams.output,
            shared: streams.shared,
            progress: Progress::default(),
        }
    }

    #[inline]
    fn publish(&mut self) {
        // SAFETY: the mapping is page-aligned, longer than `Progress`, and never unmapped.
        unsafe { self.shared.cast::<Progress>().write_volatile(self.progress) }
    }

    pub fn start_batch(&mut self) {
        self.progress = Progress::default();
        self.publish();
    }

    #[inline]
    pub fn start_statement(&mut self, statement: u32) {
        os::start_statement(statement);
        self.progress.statement = statement.into();
        self.publish();
    }

    pub fn start_mutant(&mut self, mutant: u32) {
        self.progress.mutant = u64::from(mutant) + 1;
        self.publish();
    }

    /// The next mutant to start is one that has run out of its first allowance.
    pub fn start_confirming(&mut self) {
        self.progress.confirming = 1;
    }

    pub fn end_mutant(&mut self) {
        self.progress.mutant = 0;
        self.progress.confirming = 0;
        self.publish();
    }

    /// False if there is no room for the report; the subcommand then sends the rest again.
    #[inline]
    pub fn finish_case(&mut self, report: &[u8], fuel: u64) -> bool {
        let start = Progress::BYTES + self.progress.length as usize;
        if start + report.len() > SHARED_BYTES {
            return false;
        }
        // SAFETY: the range was just checked to lie in the mapping, which `report` is no part of.
        unsafe {
            self.shared
                .add(start)
                .copy_from_nonoverlapping(report.as_ptr(), report.len())
        };
        self.progress.length += report.len() as u64;
        self.progress.finished += 1;
        self.progress.fuel += fuel;
        self.publish();
        true
    }
}
