//! Compiles the final bytes against the plain crate, and runs them in the sandbox.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use tempfile::TempDir;

use super::variant::BuildVariant;
use crate::build::instrumented::InstrumentedCopy;
use crate::build::lower::temp_dir;
use crate::execute::system::confine::Confinement;
use crate::execute::system::{Allowance, output_within};
use crate::project::cargo::diagnostic::{Compiled, Complaint, compile};
use crate::project::cargo::invocation::Invocation;
use crate::project::cargo::{TestBuild, TestBuilds, Tested, Unit, Workspace};
use crate::project::secrets::Secrets;
use crate::util::files::write_file;
use crate::util::regex::regex;
use crate::write::layout::{Layout, TARGET};
use crate::write::tree::Changes;

/// Each run has another order.
const RUNS: u32 = 3;
/// For each test.
const TIME_LIMIT: Duration = Duration::from_secs(20);
/// Several times what the plain crate needs for the work at which a case is taken to hang.
const HANG_LIMIT: Duration = Duration::from_millis(1500);

/// Stands for the output of a test that was killed, by the sandbox or for its time.
pub const UNFINISHED: &str = "it did not finish";

/// What tests are built and run with.
#[derive(Clone, Copy)]
pub struct Toolchain<'a> {
    pub workspace: &'a Workspace,
    /// Holds all that is built for the unit.
    pub folder: &'a std::path::Path,
    pub confinement: &'a Confinement,
    pub secrets: &'a Secrets,
    pub test_builds: Option<&'a TestBuilds<'a>>,
}

impl Toolchain<'_> {
    /// `None` if the plain build stands for it.
    fn test_build(
        &self,
        tested: Tested,
        with_dev_dependencies: bool,
    ) -> Result<Option<Arc<TestBuild>>> {
        let builds = self.test_builds;
        builds.map_or(Ok(None), |it| it.get(tested, with_dev_dependencies))
    }
}

/// A plain copy of what one test binary is compiled from.
pub struct Stage<'a> {
    tools: Toolchain<'a>,
    unit: &'a Unit,
    call: Invocation,
    copy: InstrumentedCopy,
    root: PathBuf,
    /// What an integration test links.
    library: Option<PathBuf>,
    /// What an integration test starts.
    program: Option<PathBuf>,
    compiler: PathBuf,
    /// The temporary folder of the tests, once any has been compiled that makes a temporary directory.
    temp_dir: OnceCell<TempDir>,
    /// Holds the copy of a variant, since several are built at once.
    _folder: Option<TempDir>,
}

impl<'a> Stage<'a> {
    /// For the integration test, or else for the crate's unit tests.
    pub fn new(tools: Toolchain<'a>, layout: &Layout<'a>, is_public: bool) -> Result<Self> {
        let unit = layout.unit;
        let (call, root, copy);
        let (mut library, mut program) = (None, None);
        if is_public {
            root = layout.public_root();
            let needs_dev = names_dev_dependency(unit, &root)?;
            let build = tools.test_build(Tested::Package, needs_dev)?;
            let built = build.as_ref().map_or(unit, |it| &it.unit);
            let harness = build
                .as_ref()
                .filter(|_| needs_dev)
                .and_then(|it| it.harness(&root));
            call = built
                .rustc
                .clone()
                .with_dependencies_of(harness.as_ref().unwrap_or(&built.rustc));
            library = built.rlib.clone();
            program = built.executable.clone();
            copy = InstrumentedCopy::plain(tools.folder.join("public"), &root, Vec::new())?;
        } else {
            call = tools.workspace.test_invocation(unit)?;
            root = call.source.clone();
            copy = InstrumentedCopy::plain(tools.folder.join("private"), &root, call.inputs()?)?;
        }
        let clippy = call.sibling("clippy-driver");
        let version = call.command(&clippy).arg("--version").output();
        let has_clippy = version.is_ok_and(|output| output.status.success());
        Ok(Self {
            compiler: if has_clippy {
                clippy
            } else {
                call.rustc.clone()
            },
            tools,
            unit,
            call,
            copy,
            root,
            library,
            program,
            temp_dir: OnceCell::new(),
            _folder: None,
        })
    }

    /// The same, for the crate as `variant` builds it. `None` if the library does not build so.
    pub fn of_variant(
        tools: Toolchain<'a>,
        layout: &Layout<'a>,
        is_public: bool,
        variant: &BuildVariant,
    ) -> Result<Option<Self>> {
        let unit = layout.unit;
        let own = if is_public {
            unit.rustc.clone()
        } else {
            tools.workspace.test_invocation(unit)?
        };
        let folder = tempfile::tempdir_in(tools.folder)?;
        let copy =
            InstrumentedCopy::plain(folder.path().join("variant"), &own.source, own.inputs()?)?;
        for (file, text) in layout.instrumented.files() {
            write_file(&copy.copy_of(file), variant.source(text))?;
        }
        for (file, text) in &variant.texts {
            write_file(&copy.copy_of(file), text)?;
        }
        let mut call = variant.call(own, &copy.copy_of(unit.folder()))?;
        let mut build = None;
        if let Some(tested) = variant.tested {
            build = tools.test_build(tested, !is_public)?;
            let other = build.as_ref().and_then(|it| match is_public {
                true => Some(it.unit.rustc.clone()),
                false => it.harness(&call.source),
            });
            let Some(other) = other else {
                return Ok(None);
            };
            call = call.with_dependencies_of(&other);
        }
        let mut stage = Self {
            compiler: call.rustc.clone(),
            root: call.source.clone(),
            library: None,
            program: None,
            temp_dir: OnceCell::new(),
            _folder: Some(folder),
            tools,
            unit,
            call,
            copy,
        };
        if is_public && (build.is_some() || *variant == BuildVariant::default()) {
            let built = build.as_ref().map_or(unit, |it| &it.unit);
            stage.library = built.rlib.clone();
            stage.program = built.executable.clone();
            stage.root = layout.public_root();
        } else if is_public {
            let (kind, name, built) = match unit.executable {
                Some(_) => ("--crate-type=bin", "variant", &mut stage.program),
                None => ("--crate-type=rlib", "libvariant.rlib", &mut stage.library),
            };
            let built = built.insert(stage.copy.folder.join(name));
            let mut rustc = stage.call.replay(&stage.compiler, &[]);
            rustc.args([kind, "--cap-lints=allow", "-Cdebuginfo=0", "-o"]);
            rustc.arg(built).arg(stage.copy.copy_of(&stage.root));
            if !compile(&mut rustc)?.succeeded {
                return Ok(None);
            }
            stage.root = layout.public_root();
        }
        Ok(Some(stage))
    }

    /// Whether there is anything to compile after `changes`.
    pub fn has_root(&self, changes: &Changes) -> bool {
        match changes.0.get(&self.root) {
            Some(change) => !change.new.is_empty(),
            None => self.root.exists(),
        }
    }

    fn binary(&self) -> PathBuf {
        let binary = self.copy.folder.join("tests");
        binary.with_extension(std::env::consts::EXE_EXTENSION)
    }

    /// Lints are all warnings here. The places of complaints are those of the user's tree.
    pub fn compile(&self, changes: &Changes) -> Result<Compiled> {
        for (path, change) in &changes.0 {
            write_file(&self.copy.copy_of(path), &change.new)?;
            if change.new.contains(temp_dir::MARK) && self.temp_dir.get().is_none() {
                _ = self.temp_dir.set(tempfile::tempdir()?);
            }
        }
        let mut compiler = self.compiler();
        self.run(
            compiler
                .args(["--cap-lints=warn", "-Cdebuginfo=0", "-o"])
                .arg(self.binary()),
        )
    }

    /// Of the lints that the text compiled last allows, those that the package forbids.
    pub fn forbidden_lints(&self) -> Result<BTreeSet<String>> {
        if !self.may_forbid()? {
            return Ok(BTreeSet::new());
        }
        let mut compiler = self.compiler();
        let metadata = self.binary().with_extension("rmeta");
        let compiled = self.run(compiler.args(["--emit=metadata", "-o"]).arg(metadata))?;
        let refusal = regex!(r"^allow\((.+)\) incompatible with previous forbid");
        let lint = |it: &Complaint| Some(refusal.captures(&it.message)?[1].to_owned());
        Ok(compiled.complaints.iter().filter_map(lint).collect())
    }

    /// In a unit test, any module above may do so.
    fn may_forbid(&self) -> Result<bool> {
        let root = fs_err::read(self.copy.copy_of(&self.root))?;
        let is_unit_test = self.library.is_none() && self.program.is_none();
        Ok(
            is_unit_test
                || self.call.forbids()
                || String::from_utf8_lossy(&root).contains("forbid"),
        )
    }

    fn compiler(&self) -> Command {
        let mut compiler = match &self.library {
            Some(rlib) => {
                let mut compiler = self.call.replay(&self.compiler, &["--crate-name"]);
                let library = format!("{}={}", self.unit.crate_name(), rlib.display());
                compiler.args(["--crate-name", TARGET, "--extern", &library]);
                compiler
            }
            None if self.program.is_some() => {
                let mut compiler = self.call.replay(&self.compiler, &["--crate-name"]);
                compiler.args(["--crate-name", TARGET]);
                compiler
            }
            None => self.call.replay(&self.compiler, &[]),
        };
        // The tests that start another binary are only compiled here.
        for binary in self.unit.package.targets.iter().filter(|it| it.is_bin()) {
            let path = self.program.clone().unwrap_or_default();
            compiler.env(format!("CARGO_BIN_EXE_{}", binary.name), path);
        }
        compiler.arg("--test").arg(self.copy.copy_of(&self.root));
        compiler
    }

    fn run(&self, compiler: &mut Command) -> Result<Compiled> {
        let mut compiled = compile(compiler)?;
        for (file, _) in compiled.complaints.iter_mut().flat_map(|it| &mut it.places) {
            *file = self.copy.source_of(file).unwrap_or_default();
        }
        Ok(compiled)
    }

    /// Whether a test with this text can be run here.
    pub fn can_run(&self, test: &str) -> bool {
        self.tools.confinement.runs_isolated_tests() || !test.contains(temp_dir::MARK)
    }

    fn command(&self) -> Result<Command> {
        let libraries = self.call.library_folders(&self.tools.workspace.work);
        let confinement = self.tools.confinement.with_libraries(libraries);
        let mut command = match self.temp_dir.get().filter(|_| confinement.can_isolate) {
            Some(folder) => {
                let allowance = Allowance {
                    temp_dir: folder.path().canonicalize()?,
                    program: self.program.clone(),
                };
                confinement.supervised(&self.binary(), &allowance)
            }
            None => confinement.command(&self.binary()),
        };
        command
            .current_dir(self.unit.folder())
            .env("RUST_BACKTRACE", "0");
        command.args([
            "--test-threads=1",
            "--color=never",
            "--exact",
            "--include-ignored",
        ]);
        // Shuffling is unstable in the test harness.
        command
            .env("RUSTC_BOOTSTRAP", "1")
            .arg("-Zunstable-options");
        Ok(command)
    }

    /// Whether a test that was taken to hang is only slow.
    pub fn returns(&self, name: &str) -> Result<bool> {
        let output = output_within(self.command()?.arg(name), HANG_LIMIT, |_| 0)?;
        Ok(results(&output) == [(name, true)])
    }

    /// Those of the named tests that fail in any order, each with what it printed.
    pub fn failures(&self, names: &[String]) -> Result<BTreeMap<String, String>> {
        let mut failures = BTreeMap::new();
        for seed in 0..RUNS {
            let all = names.iter().map(String::as_str);
            let mut pending: BTreeSet<&str> =
                all.filter(|it| !failures.contains_key(*it)).collect();
            // A test may end the process, and then the rest are run in another.
            while !pending.is_empty() {
                let mut command = self.command()?;
                command.arg(format!("--shuffle-seed={seed}")).args(&pending);
                let output = output_within(&mut command, TIME_LIMIT, |it| results(it).len())?;
                let results = results(&output);
                // A test that is behind a `cfg` is not in the binary.
                if results.is_empty() && output.contains("running 0 tests") {
                    break;
                }
                ensure!(
                    results.iter().any(|(name, _)| pending.contains(name)),
                    "the tests cannot be run: {}",
                    self.tools.secrets.redact(&output)
                );
                for (name, has_passed) in results {
                    if pending.remove(name) && !has_passed {
                        let said = self.tools.secrets.redact(printed(&output, name));
                        failures.insert(name.to_owned(), said);
                    }
                }
            }
        }
        Ok(failures)
    }
}

/// Whether a file of the integration test does. We write no such name, but the user may have added one.
fn names_dev_dependency(unit: &Unit, root: &std::path::Path) -> Result<bool> {
    let name =
        |it: &cargo_metadata::Dependency| it.rename.as_ref().unwrap_or(&it.name).replace('-', "_");
    let names: Vec<String> = unit.dev_dependencies().map(name).collect();
    let files = walkdir::WalkDir::new(root.with_file_name(""))
        .into_iter()
        .flatten();
    for file in files.filter(|it| it.path().extension().is_some_and(|it| it == "rs")) {
        let text = fs_err::read_to_string(file.path())?;
        if names.iter().any(|name| text.contains(name)) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn printed<'a>(output: &'a str, test: &str) -> &'a str {
    match output.split_once(&format!("---- {test} stdout ----\n")) {
        Some((_, rest)) => rest.split("\n\n").next().unwrap_or(rest).trim(),
        None => UNFINISHED,
    }
}

/// Each test that the harness started, and whether it passed. One that ended the process did not.
fn results<'a>(output: &'a str) -> Vec<(&'a str, bool)> {
    let parts = output.split("\ntest ").skip(1);
    let started: Vec<(&str, &str)> = parts.filter_map(|part| part.split_once(" ...")).collect();
    let has_ended = output.contains("\ntest result:");
    let result = |(index, (name, rest)): (usize, &(&'a str, &str))| {
        // A test may write to the standard output itself, between its name and its result.
        let is_ok = |line: &str| line.ends_with("ok") && !line.contains("FAILED");
        let says_ok = rest.lines().any(is_ok) && !rest.trim_start().starts_with("FAILED");
        let has_returned = has_ended || index + 1 < started.len();
        (
            name.trim_end_matches(" - should panic"),
            says_ok && has_returned,
        )
    };
    started.iter().enumerate().map(result).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_that_ends_the_process_counts_as_failed() {
        let output = "\nrunning 3 tests\ntest a - should panic ... ok\ntest b ... FAILED\ntest c ... in a hook";
        assert_eq!(results(output), [("a", true), ("b", false), ("c", false)]);
    }
}
