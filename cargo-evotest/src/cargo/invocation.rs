//! Records how cargo calls rustc, so that the same call can be made on other sources.
//!
//! The subcommand is cargo's `RUSTC_WRAPPER` for its own build. That gives it the features, flags,
//! dependencies and build-script output of every crate, without a copy of any manifest.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result};
use cargo_metadata::Artifact;
use serde::{Deserialize, Serialize};

const FOLDER_VARIABLE: &str = "EVOTEST_RECORD_FOLDER";

/// Names the variables that cargo inherits. They may hold secrets, so they are not written down.
const INHERITED_VARIABLE: &str = "EVOTEST_INHERITED";

/// The user's own wrapper, whose place ours takes.
const WRAPPER_VARIABLE: &str = "EVOTEST_WRAPPER";
/// The folder whose crates get LLVM's coverage counters.
pub const COUNTED_VARIABLE: &str = "EVOTEST_COUNTED";

/// Options that say what to produce, and not what the crate is.
const OUTPUT_OPTIONS: &[&str] = &[
    "--crate-type",
    "--emit",
    "--out-dir",
    "--error-format",
    "--json",
    "--cap-lints",
    "--test",
];
const OUTPUT_CODEGEN: &[&str] = &[
    "extra-filename",
    "incremental",
    "opt-level",
    "embed-bitcode",
    "strip",
    "prefer-dynamic",
];
const RUSTDOC_OPTIONS: &[&str] = &[
    "--crate-name",
    "--edition",
    "--cfg",
    "--extern",
    "-L",
    "--target",
    "--sysroot",
];
const SWITCHES: &[&str] = &["--test", "-O", "-g", "-v", "--verbose"];

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Invocation {
    pub rustc: PathBuf,
    /// The user's wrappers of rustc, the outermost first.
    #[serde(default)]
    wrappers: Vec<PathBuf>,
    pub folder: PathBuf,
    pub environment: Vec<(String, String)>,
    pub source: PathBuf,
    /// Each option with its value, which is empty for a switch.
    options: Vec<(String, String)>,
}

pub fn record_into(cargo: &mut Command, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    let names: Vec<String> = std::env::vars_os()
        .map(|(name, _)| name.to_string_lossy().into_owned())
        .collect();
    cargo.env("RUSTC_WRAPPER", std::env::current_exe()?);
    let wrapper = cargo_config2::Config::load()
        .context("cannot read cargo's configuration")?
        .build
        .rustc_wrapper;
    cargo.env(WRAPPER_VARIABLE, wrapper.unwrap_or_default());
    cargo
        .env(FOLDER_VARIABLE, folder)
        .env(INHERITED_VARIABLE, names.join("="));
    Ok(())
}

/// `Some` if cargo started this process as its wrapper.
pub fn act_as_wrapper() -> Option<Result<ExitCode>> {
    let folder = PathBuf::from(std::env::var_os(FOLDER_VARIABLE)?);
    let wrapper = std::env::var_os(WRAPPER_VARIABLE).filter(|wrapper| !wrapper.is_empty());
    let words: Vec<OsString> = wrapper
        .into_iter()
        .chain(std::env::args_os().skip(1))
        .collect();
    let (program, arguments) = words.split_first()?;
    let run = || {
        let mut command = Command::new(program);
        command.args(arguments);
        if let Some(call) = Invocation::parse(&words) {
            fs::write(
                folder.join(format!("{}.json", call.stem())),
                serde_json::to_vec(&call)?,
            )?;
            let is_counted = std::env::var_os(COUNTED_VARIABLE)
                .is_some_and(|root| call.source.starts_with(root));
            command.args(is_counted.then_some("-Cinstrument-coverage"));
        }
        let status = command
            .status()
            .with_context(|| format!("cannot run {}", program.display()))?;
        Ok(ExitCode::from(status.code().unwrap_or(101) as u8))
    };
    Some(run())
}

impl Invocation {
    /// `None` for a call that compiles no crate of cargo's, such as a query of the version.
    fn parse(words: &[OsString]) -> Option<Self> {
        let (programs, arguments) = words.split_at(
            words
                .iter()
                .position(|word| word.as_encoded_bytes().starts_with(b"-"))?,
        );
        let mut wrappers: Vec<PathBuf> = programs.iter().map(PathBuf::from).collect();
        let rustc = wrappers.pop()?;
        let folder = std::env::current_dir().ok()?;
        let (mut options, mut source) = (Vec::new(), None);
        let mut words = arguments
            .iter()
            .map(|word| word.to_string_lossy().into_owned());
        while let Some(word) = words.next() {
            let (name, value) = match word.split_once('=') {
                _ if !word.starts_with('-') => {
                    source = Some(folder.join(word));
                    continue;
                }
                _ if SWITCHES.contains(&word.as_str()) => (word, String::new()),
                Some((name, value)) if word.starts_with("--") => {
                    (name.to_owned(), value.to_owned())
                }
                _ if !word.starts_with("--") && word.len() > 2 => {
                    (word.get(..2)?.to_owned(), word[2..].to_owned())
                }
                _ => (word, words.next()?),
            };
            options.push((name, value));
        }
        let inherited = std::env::var(INHERITED_VARIABLE).ok()?;
        let from_cargo = |name: &str| {
            let overwritten = [
                "CARGO_PKG_",
                "CARGO_MANIFEST_",
                "OUT_DIR",
                "LD_LIBRARY_PATH",
            ];
            let passing = name.starts_with("EVOTEST_")
                || name.starts_with("RUSTC_W")
                || name == "CARGO_MAKEFLAGS";
            overwritten.iter().any(|start| name.starts_with(start))
                || !passing && inherited.split('=').all(|old| old != name)
        };
        let text = |(name, value): (OsString, OsString)| {
            name.into_string().ok().zip(value.into_string().ok())
        };
        let environment = std::env::vars_os()
            .filter_map(text)
            .filter(|(name, _)| from_cargo(name))
            .collect();
        let call = Self {
            rustc,
            wrappers,
            folder,
            environment,
            source: source?,
            options,
        };
        call.codegen("metadata").is_some().then_some(call)
    }

    fn values(&self, option: &str) -> impl Iterator<Item = &str> {
        self.options
            .iter()
            .filter(move |(name, _)| name == option)
            .map(|(_, value)| value.as_str())
    }

    fn codegen(&self, key: &str) -> Option<&str> {
        self.values("-C")
            .find_map(|value| value.strip_prefix(key)?.strip_prefix('='))
    }

    pub fn features(&self) -> impl Iterator<Item = &str> {
        self.values("--cfg")
            .filter_map(|cfg| cfg.strip_prefix("feature=\"")?.strip_suffix('"'))
    }

    pub fn crate_name(&self) -> &str {
        self.values("--crate-name").next().unwrap_or_default()
    }

    /// What rustc's output files are called, without `lib` and the extension.
    fn stem(&self) -> String {
        format!(
            "{}{}",
            self.crate_name(),
            self.codegen("extra-filename").unwrap_or_default()
        )
    }

    /// The direct dependencies: the name by which the crate knows each, and its file.
    pub fn externs(&self) -> impl Iterator<Item = (&str, &Path)> {
        self.values("--extern")
            .filter_map(|value| value.split_once('='))
            .map(|(name, file)| (name, Path::new(file)))
    }

    /// The same call, with another file for one dependency.
    pub fn with_extern(mut self, name: &str, file: &Path) -> Self {
        let is_named = |(option, value): &&mut (String, String)| {
            option == "--extern" && value.split('=').next() == Some(name)
        };
        self.options
            .iter_mut()
            .filter(is_named)
            .for_each(|(_, value)| *value = format!("{name}={}", file.display()));
        self
    }

    /// Whether rustc adds the test harness.
    pub fn has_harness(&self) -> bool {
        self.values("--test").next().is_some()
    }

    fn dep_info(&self) -> Result<String> {
        let list =
            Path::new(self.values("--out-dir").next().unwrap_or_default()).join(self.stem() + ".d");
        fs::read_to_string(&list).with_context(|| format!("cannot read {}", list.display()))
    }

    /// The variables that the crate read with `env!` or `option_env!`, as rustc listed them.
    pub fn compiled_in(&self) -> Result<BTreeMap<String, String>> {
        let text = self.dep_info()?;
        let pairs = text
            .lines()
            .filter_map(|line| line.strip_prefix("# env-dep:")?.split_once('='));
        let unescaped = |value: &str| {
            let parts = value
                .split("\\\\")
                .map(|part| part.replace("\\n", "\n").replace("\\r", "\r"));
            parts.collect::<Vec<String>>().join("\\")
        };
        Ok(pairs
            .map(|(name, value)| (name.to_owned(), unescaped(value)))
            .collect())
    }

    /// The same call, with other values for some variables.
    pub fn with_variables(mut self, variables: &BTreeMap<String, String>) -> Self {
        self.environment.extend(variables.clone());
        self
    }

    /// The files that the crate was compiled from, as rustc listed them.
    pub fn inputs(&self) -> Result<Vec<PathBuf>> {
        let text = self.dep_info()?;
        let files = text
            .lines()
            .filter(|line| !line.starts_with('#'))
            .filter_map(|line| line.strip_suffix(':'));
        Ok(files
            .map(|file| self.folder.join(file.replace("\\ ", " ")))
            .collect())
    }

    /// `program`, in the folder and with the variables that cargo gave rustc.
    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.folder)
            .envs(self.environment.iter().cloned())
            .stdin(Stdio::null());
        command
    }

    /// A program of the same toolchain as rustc.
    pub fn sibling(&self, name: &str) -> PathBuf {
        self.rustc
            .with_file_name(format!("{name}{}", std::env::consts::EXE_SUFFIX))
    }

    fn with_options(&self, mut command: Command, keep: impl Fn(&str, &str) -> bool) -> Command {
        for (name, value) in self
            .options
            .iter()
            .filter(|(name, value)| keep(name, value))
        {
            command.arg(name);
            // A library needs only its dependencies' metadata; a program needs their code.
            match value.strip_suffix(".rmeta").filter(|_| name == "--extern") {
                Some(stem) => command.arg(format!("{stem}.rlib")),
                None => command.args((!value.is_empty()).then_some(value)),
            };
        }
        command.arg("--error-format=json");
        command
    }

    /// The same compilation by `compiler`, but for the options in `without`. The caller adds a
    /// source file and says what to produce.
    pub fn replay(&self, compiler: &Path, without: &[&str]) -> Command {
        let mut programs = self.wrappers.iter().map(PathBuf::as_path).chain([compiler]);
        let mut command = self.command(programs.next().unwrap_or(compiler));
        command.args(programs);
        self.with_options(command, |name, value| {
            let codegen = name == "-C" && OUTPUT_CODEGEN.iter().any(|key| value.starts_with(key));
            !codegen && !OUTPUT_OPTIONS.contains(&name) && !without.contains(&name)
        })
    }

    /// rustdoc, set to print the crate's items as JSON. The caller adds a source file.
    pub fn rustdoc(&self) -> Command {
        let mut command = self.with_options(self.command(&self.sibling("rustdoc")), |name, _| {
            RUSTDOC_OPTIONS.contains(&name)
        });
        command.env("RUSTC_BOOTSTRAP", "1").args([
            "-Zunstable-options",
            "--output-format=json",
            "--output=-",
        ]);
        command.args([
            "--crate-type=lib",
            "--cap-lints=allow",
            "--cfg=debug_assertions",
        ]);
        command
    }
}

/// The recorded calls, latest first.
pub struct Records(Vec<Invocation>);

impl Records {
    pub fn read(folder: &Path) -> Result<Self> {
        let mut calls = Vec::new();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            // A record that a killed run left half written is made again with its crate.
            if let Ok(call) = serde_json::from_slice::<Invocation>(&fs::read(entry.path())?) {
                calls.push((entry.metadata()?.modified()?, call));
            }
        }
        calls.sort_by_key(|(time, _)| std::cmp::Reverse(*time));
        Ok(Self(calls.into_iter().map(|(_, call)| call).collect()))
    }

    pub fn of_file(&self, file: &Path) -> Option<&Invocation> {
        let stem = file.file_stem()?.to_str()?;
        self.0
            .iter()
            .find(|call| call.stem() == stem || stem.strip_prefix("lib") == Some(&call.stem()))
    }

    pub fn of(&self, artifact: &Artifact) -> Result<Invocation> {
        // The file of a binary has no hash in its name.
        let alike = |call: &&Invocation| {
            call.source == artifact.target.src_path
                && call.has_harness() == artifact.profile.test
                && call.features().eq(&artifact.features)
        };
        let hashed = artifact
            .filenames
            .iter()
            .rev()
            .find_map(|file| self.of_file(file.as_std_path()));
        let call = hashed.or_else(|| self.0.iter().find(alike)).cloned();
        call.with_context(|| {
            format!(
                "no record of how `{}` was compiled; run `cargo clean`",
                artifact.target.name
            )
        })
    }
}
