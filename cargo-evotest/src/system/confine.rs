//! Starts a program with limits on it.
//!
//! The subcommand starts itself, sets the limits, and then becomes the program. So no code runs
//! between `fork` and `exec`, and the large parent is never copied.

use std::convert::Infallible;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

#[cfg(target_os = "linux")]
use super::sandbox::check as check_sandbox;

/// The first argument of such a start, with the sandbox and without.
const SANDBOXED: &str = "--internal-sandboxed";
const LIMITED: &str = "--internal-limited";

/// Far more than a unit test needs, and little enough that a runaway does not make the machine swap.
const MEMORY_LIMIT: u64 = 1 << 30;

const LIBRARY_PATHS: [&str; 3] = [
    "LD_LIBRARY_PATH",
    "DYLD_LIBRARY_PATH",
    "DYLD_FALLBACK_LIBRARY_PATH",
];

#[derive(Clone)]
pub struct Confinement {
    launcher: PathBuf,
    is_sandboxed: bool,
}

impl Confinement {
    /// Fails if a sandbox is wanted and this system has none.
    pub fn new(is_sandboxed: bool) -> Result<Self> {
        if is_sandboxed {
            check_sandbox().context(
                "there is no sandbox here; pass --no-sandbox to run the crate's code unconfined",
            )?;
        }
        Ok(Self {
            launcher: std::env::current_exe()?,
            is_sandboxed,
        })
    }

    /// The child dies with the thread that starts it. Of our variables it gets only those that find its libraries.
    pub fn command(&self, program: &Path) -> Command {
        let mode = if self.is_sandboxed {
            SANDBOXED
        } else {
            LIMITED
        };
        let mut command = Command::new(&self.launcher);
        command.arg(mode).arg(program).stdin(Stdio::null());
        command.env_clear();
        for name in LIBRARY_PATHS {
            if let Some(value) = std::env::var_os(name) {
                command.env(name, value);
            }
        }
        command
    }
}

/// `Some` if [`Confinement::command`] started this process, and it could not become the program.
pub fn act_as_launcher() -> Option<Result<Infallible>> {
    let mut words = std::env::args_os().skip(1);
    let mode = words
        .next()
        .filter(|mode| mode == SANDBOXED || mode == LIMITED)?;
    Some(launch(mode == SANDBOXED, &words.collect::<Vec<OsString>>()))
}

fn launch(is_sandboxed: bool, words: &[OsString]) -> Result<Infallible> {
    let (program, arguments) = words.split_first().context("no program is named")?;
    lower_limit(Resource::Data, MEMORY_LIMIT)?;
    lower_limit(Resource::Core, 0)?;
    #[cfg(target_os = "linux")]
    {
        rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
        if is_sandboxed {
            return super::sandbox::enter(words);
        }
    }
    anyhow::ensure!(!is_sandboxed, "there is no sandbox here");
    Err(Command::new(program).args(arguments).exec().into())
}

/// Only root may raise a limit, so one that is lower already stays.
fn lower_limit(resource: Resource, wanted: u64) -> Result<()> {
    let allowed = getrlimit(resource).maximum.unwrap_or(u64::MAX);
    let limit = Rlimit {
        current: Some(wanted.min(allowed)),
        maximum: Some(wanted.min(allowed)),
    };
    Ok(setrlimit(resource, limit)?)
}

#[cfg(not(target_os = "linux"))]
fn check_sandbox() -> Result<()> {
    anyhow::bail!("it needs Linux")
}
