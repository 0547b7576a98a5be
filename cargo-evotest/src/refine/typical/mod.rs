//! Moves the values of a shrunk test case toward those of real use, as far as its job allows.
//!
//! A text becomes an exemplar, which is a valid input of its function, or else an exemplar with as
//! few changes as will do. Zeros, ones and empty lists hide faults, and become small distinct values.

mod align;
mod exemplars;
mod filler;
mod lists;
mod numbers;
mod outcome;
mod relatives;
mod site;
mod stock;
#[cfg(test)]
mod tests;
mod texts;
mod trial;

use anyhow::Result;

use super::candidates::Job;
use super::runner::Runner;
use crate::model::test_case::TestCase;
pub use relatives::{has_usual_texts, relatives, unusualness};
use trial::ValueTrial;

/// `mutants` are those that the job asks about. Only literals change, and no call comes to fail.
pub fn make_typical(runner: &Runner<'_>, case: TestCase, job: Job<'_>) -> Result<TestCase> {
    let Some(mut trial) = ValueTrial::start(runner, &case, job)? else {
        return Ok(case);
    };
    lists::fill(&mut trial)?;
    // A capacity or a width may have to grow before a text fits, and a text before an index does.
    numbers::vary(&mut trial)?;
    let before = trial.case().clone();
    texts::make_natural(&mut trial)?;
    texts::make_characters_familiar(&mut trial)?;
    if before != case || *trial.case() != before {
        numbers::vary(&mut trial)?;
    }
    Ok(trial.case().clone())
}
