//! Starts a program with limits on it.
//!
//! The subcommand starts itself, sets the limits, and then becomes the program. So no code runs
//! between `fork` and `exec`, and the large parent is never copied.

use std::convert::Infallible;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use evotest_runtime::names::TEMP_DIR_PREFIX;
use evotest_runtime::protocol::Traps;
use fs_err as fs;

use super::platform;
use super::platform::{Allowance, Exit, Launcher};

/// The first argument with which the subcommand starts itself: to run a program in the sandbox, to run it with limits
/// only, or to prove that the sandbox stops a write.
const SANDBOXED: &str = "--internal-sandboxed";
const LIMITED: &str = "--internal-limited";
const PROOF: &str = "--internal-proof";
/// The first argument for a worker and for supervised tests. The program follows, and then the paths that it may use.
const WORKER: &str = "--internal-worker";
const SUPERVISED: &str = "--internal-supervised";
/// The first argument for proving that a write in a temporary directory passes, and that one beside it is stopped.
const TEMP_DIR_PROOF: &str = "--internal-scratch-proof";

/// Printed just before the write of the proof, so that an earlier death proves nothing.
const ABOUT_TO_WRITE: &str = "writing";

#[derive(Clone)]
pub struct Confinement {
    launcher: PathBuf,
    is_sandboxed: bool,
    /// The folders in which the program's shared libraries are.
    libraries: Vec<PathBuf>,
    /// The system calls that a worker in the sandbox is to watch.
    pub traps: Option<Traps>,
    /// Whether a case, and then its test, can be kept to a temporary directory.
    pub can_isolate: bool,
}

impl Confinement {
    /// Fails if a sandbox is wanted and this system has none that works.
    pub fn new(is_sandboxed: bool) -> Result<Self> {
        let mut confinement = Self {
            launcher: std::env::current_exe()?,
            is_sandboxed,
            libraries: Vec::new(),
            traps: None,
            can_isolate: false,
        };
        if is_sandboxed {
            confinement.prove_sandbox().context(
                "there is no sandbox here; pass --no-sandbox to run the crate's code unconfined",
            )?;
            confinement.traps = platform().traps()?;
            confinement.can_isolate =
                confinement.traps.is_some() && confinement.prove_temp_dir()?;
        }
        Ok(confinement)
    }

    /// A copy of this confinement for programs that also need the shared libraries in `folders`.
    pub fn with_libraries(&self, folders: Vec<PathBuf>) -> Self {
        let mut confinement = self.clone();
        confinement.libraries.extend(folders);
        confinement
    }

    /// A command that runs `program` confined. It gets only the environment variables that it needs to start.
    pub fn command(&self, program: &Path) -> Command {
        self.launched(SANDBOXED, program, &[])
    }

    /// A command that runs a worker confined. Its test cases get their temporary directories in `temp_dir`.
    pub fn worker(&self, program: &Path, temp_dir: &Path) -> Command {
        self.launched(WORKER, program, &[temp_dir])
    }

    /// A command that runs tests confined, and lets them make temporary directories and start the allowed program.
    pub fn supervised(&self, tests: &Path, allowance: &Allowance) -> Command {
        let program = allowance.program.as_deref().unwrap_or(tests);
        self.launched(SUPERVISED, tests, &[&allowance.temp_dir, program])
    }

    /// Whether tests that make temporary directories can be run at all.
    pub fn runs_isolated_tests(&self) -> bool {
        self.can_isolate || !self.is_sandboxed
    }

    fn launched(&self, mode: &str, program: &Path, allowed: &[&Path]) -> Command {
        let mut command = Command::new(program);
        if self.is_sandboxed {
            command = Command::new(&self.launcher);
            command.arg(mode).arg(program).args(allowed);
        } else if platform().launcher().is_some() {
            command = Command::new(&self.launcher);
            command.arg(LIMITED).arg(program);
        }
        command.stdin(Stdio::null()).env_clear();
        for name in platform().needed_variables() {
            if let Some(value) = std::env::var_os(name) {
                command.env(name, value);
            }
        }
        add_libraries(&mut command, &self.libraries);
        command
    }

    /// Has a process in the sandbox write to a temporary file, and checks that it is killed for that.
    fn prove_sandbox(&self) -> Result<()> {
        ensure!(platform().launcher().is_some(), "it needs Linux or macOS");
        let file = tempfile::NamedTempFile::new().context("cannot create a temporary file")?;
        let mut command = Command::new(&self.launcher);
        let output = command.arg(PROOF).arg(file.path()).output()?;
        ensure!(
            output.stdout.starts_with(ABOUT_TO_WRITE.as_bytes()),
            "it cannot be entered ({}): {}",
            output.status,
            String::from_utf8_lossy(&output.stderr).trim()
        );
        let is_untouched = fs::read(file.path())?.is_empty();
        ensure!(
            is_untouched && platform().exit(output.status) == Exit::Denied,
            "it did not stop a process that wrote to a temporary file"
        );
        Ok(())
    }

    /// Whether a supervised process can write in its own folder, and is stopped from writing beside it.
    fn prove_temp_dir(&self) -> Result<bool> {
        let folder = tempfile::tempdir().context("cannot create a temporary folder")?;
        let allowance = Allowance {
            temp_dir: folder.path().canonicalize()?,
            program: None,
        };
        let mut command = self.supervised(&self.launcher, &allowance);
        command
            .arg(TEMP_DIR_PROOF)
            .arg(&allowance.temp_dir)
            .output()?;
        let has = |name: &str| folder.path().join(name).exists();
        Ok(has(TEMP_DIR_PREFIX) && !has(ABOUT_TO_WRITE))
    }
}

/// Has `command` look for shared libraries in `folders`, and then where it would have.
pub fn add_libraries(command: &mut Command, folders: &[PathBuf]) {
    let variable = platform().library_variable();
    let given = command.get_envs().find(|(name, _)| *name == variable);
    let given = given.and_then(|(_, value)| value.map(OsString::from));
    let old = given.or_else(|| std::env::var_os(variable));
    let old = old.iter().flat_map(std::env::split_paths);
    // A folder with the separator in its name cannot be listed, by cargo either.
    let new = folders
        .iter()
        .filter(|it| std::env::join_paths([it]).is_ok());
    if let Ok(list) = std::env::join_paths(new.cloned().chain(old))
        && !list.is_empty()
    {
        command.env(variable, list);
    }
}

/// If a [`Confinement`] started this process, becomes the program, and returns only an error. Otherwise `None`.
pub fn act_as_launcher() -> Option<Result<Infallible>> {
    let mut words = std::env::args_os().skip(1);
    let mode = words.next()?;
    let path = PathBuf::from(words.next()?);
    let arguments: Vec<OsString> = words.collect();
    let launcher = platform().launcher()?;
    Some(match (mode.to_str()?, &arguments[..]) {
        (SANDBOXED, all) => launch(launcher, &path, all, || launcher.enter_sandbox(&path)),
        (LIMITED, all) => launch(launcher, &path, all, || Ok(())),
        (WORKER, [temp_dir, rest @ ..]) => launch(launcher, &path, rest, || {
            launcher.enter_sandbox_as_worker(&path, temp_dir.as_ref())
        }),
        (SUPERVISED, [temp_dir, program, rest @ ..]) => {
            let allowance = Allowance {
                temp_dir: temp_dir.into(),
                program: Some(program.into()),
            };
            launcher.supervise(&allowance, &path, rest)
        }
        (PROOF, _) => try_to_write(launcher, &path),
        (TEMP_DIR_PROOF, _) => try_to_write_beside(&path),
        _ => return None,
    })
}

fn launch(
    launcher: &dyn Launcher,
    program: &Path,
    arguments: &[OsString],
    enter: impl FnOnce() -> Result<()>,
) -> Result<Infallible> {
    launcher.limit();
    enter()?;
    launcher
        .execute(program, arguments)
        .context("cannot start the confined program")
}

fn try_to_write_beside(temp_dir: &Path) -> Result<Infallible> {
    fs::create_dir(temp_dir.join(TEMP_DIR_PREFIX))?;
    fs::create_dir(temp_dir.join(ABOUT_TO_WRITE))?;
    bail!("the write was let through")
}

fn try_to_write(launcher: &dyn Launcher, file: &Path) -> Result<Infallible> {
    launcher.limit();
    launcher.expect_death();
    launcher.enter_sandbox(&std::env::current_exe()?)?;
    println!("{ABOUT_TO_WRITE}");
    fs::write(file, ABOUT_TO_WRITE)?;
    bail!("the write was let through")
}
