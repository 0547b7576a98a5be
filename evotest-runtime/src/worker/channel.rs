//! The worker's end of its two pipes and its shared file.

use std::ffi::{c_int, c_long, c_void};
use std::fs::File;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};

use crate::protocol::{Progress, SHARED_BYTES};

extern "C" {
    fn mmap(
        address: *mut c_void,
        length: usize,
        protection: c_int,
        flags: c_int,
        fd: c_int,
        offset: c_long,
    ) -> *mut u8;
    fn dup2(from: c_int, to: c_int) -> c_int;
}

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
        const READ_WRITE: c_int = 3;
        const SHARED: c_int = 1;
        let copy = |stream: BorrowedFd<'_>| {
            File::from(stream.try_clone_to_owned().expect("the stream is open"))
        };
        let requests = copy(std::io::stdin().as_fd());
        let done = copy(std::io::stdout().as_fd());
        // SAFETY: a new mapping at an address of the kernel's choice overlaps nothing.
        let shared = unsafe { mmap(std::ptr::null_mut(), SHARED_BYTES, READ_WRITE, SHARED, 2, 0) };
        assert!(shared.addr() != usize::MAX, "cannot map the shared file");
        // The sandbox allows no file to be opened for writing. Printing to a stream that is open
        // only for reading fails with EBADF, which std takes for success.
        let null = File::open("/dev/null").expect("/dev/null can be read");
        for stream in 0..3 {
            // SAFETY: both descriptors are open, and the standard streams stay so.
            unsafe { dup2(null.as_raw_fd(), stream) };
        }
        Self {
            requests,
            done,
            shared,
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
