//! The command line: its flags, the config file beneath them, and the terminal.

mod command_line;
mod config;
mod flags;
mod settings;
pub mod terminal;

use std::sync::Arc;

use anyhow::Result;

use crate::pipeline::{self, Verb};
use crate::project::cargo::Workspace;
use crate::util::interrupt::exit_on_interrupt;
use crate::util::timing::Clock;
use crate::write::bundle::Bundle;
use command_line::CommandLine;

/// Runs the command. The typed flags locate the workspace, and then bundles and its config file add more flags.
pub fn run() -> Result<()> {
    let mut command_line = CommandLine::read();
    exit_on_interrupt()?;
    let clock = Clock::start();
    let typed = command_line.options()?;
    typed.output.apply_color();
    let mut workspace = Workspace::load(&typed.cargo)?;
    let bundles = match &typed.verb {
        Some(Verb::Merge { bundles }) => Bundle::read_all(bundles)?,
        _ => Vec::new(),
    };
    if let Some(bundle) = bundles.first() {
        command_line.add_bundled(&bundle.flags)?;
    }
    command_line.add_config(workspace.root())?;

    let request = command_line.request()?;
    workspace.configure(&request.cargo);
    let terminal = typed.output.terminal();
    pipeline::run(request, workspace, bundles, Arc::new(terminal), &clock)?;
    terminal::check_output()
}
