//! `cargo evotest` writes a crate's unit tests. [`pipeline`] shows the stages in order.

mod build;
mod cli;
mod diff;
mod execute;
mod findings;
mod maintain;
mod model;
mod pipeline;
mod project;
mod refine;
mod report;
mod search;
mod util;
mod write;

use std::process::ExitCode;

use anyhow::Result;

use cli::terminal;
use execute::system::confine;
use project::cargo::wrapper;
use util::usage_error::UsageError;

const USAGE: u8 = 2;
const GATE_FAILED: u8 = 100;
const UNFINISHED: u8 = 101;

/// A quick allocator, since the search makes and drops a test case for each evaluation.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        terminal::error(&error);
        ExitCode::from(exit_code(&error))
    })
}

fn exit_code(error: &anyhow::Error) -> u8 {
    if error.is::<UsageError>() {
        USAGE
    } else if error.is::<pipeline::GateFailure>() {
        GATE_FAILED
    } else {
        UNFINISHED
    }
}

fn run() -> Result<ExitCode> {
    if let Some(Err(error)) = confine::act_as_launcher() {
        return Err(error);
    }
    if let Some(result) = wrapper::act_as_wrapper() {
        return result;
    }
    cli::run()?;
    Ok(ExitCode::SUCCESS)
}
