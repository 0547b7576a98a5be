//! Moves the values of a shrunk program toward those of real use, as far as its job allows.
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

use super::runner::Runner;
use super::shrink::Job;
use crate::goals::PointId;
use crate::program::Program;
pub use exemplars::Exemplars;
pub use relatives::{Noise, has_usual_texts, noise, relatives};
use trial::Trial;

/// `mutants` are those that the job asks about. Only literals change, and no call comes to fail.
pub fn make_typical(
    runner: &Runner<'_>,
    program: Program,
    mutants: &[PointId],
    job: Job<'_>,
) -> Result<Program> {
    let Some(mut trial) = Trial::start(runner, &program, mutants, job)? else {
        return Ok(program);
    };
    lists::fill(&mut trial)?;
    // A capacity or a width may have to grow before a text fits, and a text before an index does.
    numbers::vary(&mut trial)?;
    let before = trial.program().clone();
    texts::make_natural(&mut trial)?;
    texts::make_characters_familiar(&mut trial)?;
    if before != program || *trial.program() != before {
        numbers::vary(&mut trial)?;
    }
    Ok(trial.program().clone())
}
