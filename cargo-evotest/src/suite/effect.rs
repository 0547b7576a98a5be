//! Tells whether the options that a test sets make a difference to what it sees.

use anyhow::Result;

use super::runner::Runner;
use super::{Seen, idiom};
use crate::program::Program;

/// Whether a program would end in the same result without one of its builder's steps.
pub fn has_idle_option(runner: &Runner<'_>, program: &Program) -> Result<bool> {
    let last_result = |program: &Program| -> Result<Option<Seen>> {
        let report = runner.returned_values(program)?;
        Ok(report.and_then(|report| Seen::all_of(&report).pop()))
    };
    let others = idiom::without_one_option(&runner.problem.catalog, program);
    if others.is_empty() {
        return Ok(false);
    }
    let own = last_result(program)?;
    for other in &others {
        if last_result(other)? == own {
            return Ok(true);
        }
    }
    Ok(false)
}
