//! `cargo evotest` writes a crate's unit tests. [`pipeline`] shows the stages in order.

mod api;
mod bundle;
mod cargo;
mod catalog;
mod compare;
mod exec;
mod executor;
mod files;
mod findings;
mod focus;
mod git;
mod goals;
mod harness;
mod id;
mod measure;
mod mirror;
mod models;
mod options;
mod output;
mod own;
mod pipeline;
mod program;
mod random;
mod report;
mod search;
mod secrets;
mod selection;
mod source;
mod suite;
mod syntax;
mod system;
mod tally;
mod timing;
mod tree;
mod ui;
mod usage;

use std::process::ExitCode;

use anyhow::Result;

use options::CommandLine;
use usage::Usage;

const USAGE: u8 = 2;
const GATE_FAILED: u8 = 100;
const UNFINISHED: u8 = 101;

/// The search makes and drops a program for each case, so allocation is much of its work.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        ui::error(&error);
        ExitCode::from(exit_code(&error))
    })
}

fn exit_code(error: &anyhow::Error) -> u8 {
    if error.is::<Usage>() {
        USAGE
    } else if error.is::<pipeline::Gate>() {
        GATE_FAILED
    } else {
        UNFINISHED
    }
}

fn run() -> Result<ExitCode> {
    if let Some(Err(error)) = system::confine::act_as_launcher() {
        return Err(error);
    }
    if let Some(result) = cargo::wrapper::act_as_wrapper() {
        return result;
    }
    let command_line = CommandLine::read();
    system::exit_on_interrupt()?;
    pipeline::run(command_line)?;
    ui::check_output()?;
    Ok(ExitCode::SUCCESS)
}
