//! Records the crate's own tests, which no worker runs.
//!
//! A thread gets a recorder at its first probe, and appends a [`Report`] to a file when it ends.

use std::fs::OpenOptions;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::OnceLock;

use super::recorder::{Recorder, ACTIVE};
use crate::model::SETUP_FILE_VARIABLE;
use crate::protocol::{Report, Setup, REPORT_FILE_VARIABLE};
use crate::wire::Wire;

/// Set in a worker process, where no thread writes a report of its own.
pub static IS_WORKER: AtomicBool = AtomicBool::new(false);
static SETUP: OnceLock<Option<Setup>> = OnceLock::new();

thread_local! {
    static OWN: Option<Owner> = SETUP.get_or_init(Setup::from_environment).clone().map(Owner::new);
}

struct Owner(*mut Recorder);

impl Setup {
    pub fn from_environment() -> Option<Self> {
        let path = std::env::var_os(SETUP_FILE_VARIABLE)?;
        let bytes = std::fs::read(path).ok()?;
        Self::get(&mut &bytes[..])
    }
}

/// Makes this thread's own recorder the active one, and returns it. Null in a worker, or if no setup file is given.
#[cold]
pub(super) fn adopt() -> *mut Recorder {
    if IS_WORKER.load(Relaxed) {
        return std::ptr::null_mut();
    }
    let Ok(Some(recorder)) = OWN.try_with(|own| own.as_ref().map(|owner| owner.0)) else {
        return std::ptr::null_mut();
    };
    ACTIVE.set(recorder);
    recorder
}

impl Owner {
    fn new(setup: Setup) -> Self {
        let mut recorder = Box::new(Recorder::new(setup));
        recorder.kept_paths = Some(Vec::new());
        Self(Box::into_raw(recorder))
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        ACTIVE.set(std::ptr::null_mut());
        // SAFETY: the pointer came from a box in `new`, and its one copy, in `ACTIVE`, is gone.
        let mut recorder = unsafe { Box::from_raw(self.0) };
        recorder.save_paths();
        let paths = recorder.kept_paths.take().unwrap_or_default();
        // A failure to write must not fail the user's test.
        _ = append(&Report {
            paths,
            ..recorder.report()
        });
    }
}

fn append(report: &Report) -> std::io::Result<()> {
    let Some(path) = std::env::var_os(REPORT_FILE_VARIABLE) else {
        return Ok(());
    };
    OpenOptions::new()
        .append(true)
        .open(path)?
        .write_all(&report.to_bytes())
}
