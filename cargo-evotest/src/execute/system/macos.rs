//! macOS, with its Seatbelt sandbox.
//!
//! The launcher enters it by `sandbox_init`. `sandbox-exec` would do the same, but as a program of the system it is not
//! given the variables that find a crate's libraries.

use std::convert::Infallible;
use std::ffi::{CStr, CString, OsString, c_char, c_int};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{ChildStdout, Command, ExitStatus};

use anyhow::{Context, Result, bail};
use rustix::process::Signal;

use super::platform::{Answers, Exit, Launcher, Platform};
use super::unix;

/// The Seatbelt profile, in which the last matching rule decides. The loader opens `dtracehelper` for writing in each
/// process. Any signal but `SIGKILL` would leave a crash report.
const PROFILE: &str = r#"(version 1)
(allow default)
(deny file-write* network* process-fork process-exec signal sysctl-write appleevent-send (with send-signal SIGKILL))
(allow signal (target self))
(allow file-write-data (literal "/dev/dtracehelper"))
"#;

unsafe extern "C" {
    fn sandbox_init(profile: *const c_char, flags: u64, error: *mut *mut c_char) -> c_int;
}

pub struct MacOs;

impl Platform for MacOs {
    fn library_variable(&self) -> &'static str {
        "DYLD_FALLBACK_LIBRARY_PATH"
    }

    fn needed_variables(&self) -> &'static [&'static str] {
        &["DYLD_LIBRARY_PATH"]
    }

    fn launcher(&self) -> Option<&dyn Launcher> {
        Some(self)
    }

    fn answers(&self, pipe: ChildStdout) -> Box<dyn Answers> {
        Box::new(pipe)
    }

    fn exit(&self, status: ExitStatus) -> Exit {
        unix::exit(status, Signal::KILL)
    }
}

impl Launcher for MacOs {
    fn limit(&self) {
        unix::limit();
    }

    fn enter_sandbox(&self, program: &Path) -> Result<()> {
        // Rules are matched against paths with no links in them.
        let program = program.canonicalize()?;
        let program = program.to_str().context("the path is not Unicode")?;
        let quoted = program.replace('\\', "\\\\").replace('"', "\\\"");
        let rule = format!("(allow process-exec (literal \"{quoted}\"))");
        let profile = CString::new(PROFILE.to_owned() + &rule)?;
        let mut error = std::ptr::null_mut();
        // SAFETY: the profile is terminated, and with no flags it is taken as the text of one.
        if unsafe { sandbox_init(profile.as_ptr(), 0, &mut error) } == 0 {
            return Ok(());
        }
        if error.is_null() {
            bail!("the system refuses the sandbox");
        }
        // SAFETY: a failed call leaves a terminated message there.
        bail!("{}", unsafe { CStr::from_ptr(error) }.to_string_lossy())
    }

    fn execute(&self, program: &Path, arguments: &[OsString]) -> Result<Infallible> {
        Err(Command::new(program).args(arguments).exec().into())
    }
}
