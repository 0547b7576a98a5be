//! The interface by which a run tells the user how it goes, and what has come of it.

use anyhow::Result;

use crate::report::RunReport;

/// What a run did, and so how it is summed up.
#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    Wrote,
    Bundled,
    Updated,
    Measured,
    Compared,
}

/// Is told how many things are done, how many there are, and what they are called.
pub type ProgressBar = Box<dyn Fn(usize, usize, &dyn std::fmt::Display)>;

pub trait Console: Send + Sync {
    /// A line such as cargo's: `Searching shop`.
    fn status(&self, verb: &str, text: &str);

    /// The bar is shown until it is dropped.
    fn progress(&self) -> ProgressBar;

    /// One line of `list`. `reason` says why no test would call the function.
    fn listing(&self, name: &str, file: &str, line: u32, reason: Option<&str>);

    /// Prints a unified diff. Fails if it is lost, as on a full disk.
    fn diff(&self, diff: &str) -> Result<()>;

    /// `place` is where the report was saved.
    fn results(&self, report: &RunReport, work: Work, place: &str);

    /// For a run that would only repeat the last one.
    fn fresh(&self, findings: usize, place: &str);

    /// One line of a hidden verb, for the project's own benchmarks.
    fn measurement(&self, value: &serde_json::Value);
}
