//! `cargo evotest` writes a crate's unit tests. [`pipeline`] shows the stages in order.

mod api;
mod cargo;
mod exec;
mod goals;
mod harness;
mod measure;
mod mirror;
mod options;
mod output;
mod pipeline;
mod program;
mod report;
mod search;
mod source;
mod subject;
mod suite;
mod ui;

use std::process::ExitCode;

use anyhow::Result;

use options::{Options, Usage};

const USAGE: u8 = 2;
const UNFINISHED: u8 = 101;

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        ui::error(&error);
        ExitCode::from(if error.is::<Usage>() { USAGE } else { UNFINISHED })
    })
}

fn run() -> Result<ExitCode> {
    if let Some(Err(error)) = exec::confine::act_as_launcher() {
        return Err(error);
    }
    if let Some(result) = cargo::invocation::act_as_wrapper() {
        return result;
    }
    let options = Options::from_command_line();
    exec::exit_on_interrupt()?;
    pipeline::run(&options, &ui::Ui::new(&options.output))?;
    Ok(ExitCode::SUCCESS)
}
