//! Runs the programs that may become tests.

use anyhow::Result;
use evotest_runtime::protocol::{Detail, Report};

use super::Seen;
use crate::program::Program;
use crate::search::Problem;
use crate::search::executor::{AMPLE_FUEL, Batch, Executor};

pub struct Runner<'a> {
    pub problem: &'a Problem,
    pub executor: &'a dyn Executor,
}

pub fn results(report: &Report) -> Vec<Seen> {
    report
        .results
        .iter()
        .map(|result| Seen { value: result.value.clone().into(), needs_drop: result.needs_drop })
        .collect()
}

impl Runner<'_> {
    /// The reports of each batch. Those of a batch that was cut short are fewer than its cases.
    pub fn run(&self, batches: impl IntoIterator<Item = Batch>) -> Result<Vec<Vec<Report>>> {
        let tickets: Vec<_> = batches.into_iter().map(|batch| self.executor.submit(batch)).collect();
        tickets.into_iter().map(|ticket| Ok(ticket()?.reports)).collect()
    }

    /// One run, with the result of each statement.
    pub fn values(&self, program: &Program) -> Result<Option<Report>> {
        Ok(self.executor.submit(Batch::new([program], Detail::Values, AMPLE_FUEL))()?.reports.pop())
    }
}
