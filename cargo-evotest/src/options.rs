//! The command line.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ColorChoice, Parser, Subcommand};
use globset::{Glob, GlobSet};

use crate::goals::Criterion;
use crate::goals::order::PathOrder;
use crate::harness::selection::Selection;
use crate::search::{Algorithm, Budget};
use crate::suite::minimize::Minimizer;

const DEFAULT_TIME: Duration = Duration::from_secs(60);

/// An error in what the user asked for.
#[derive(Debug)]
pub struct Usage(pub String);

impl std::fmt::Display for Usage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

/// Writes a crate's unit tests by evolving inputs and call sequences.
#[derive(Parser)]
#[command(name = "cargo-evotest", bin_name = "cargo evotest", version, styles = clap_cargo::style::CLAP_STYLING)]
pub struct Options {
    #[command(subcommand)]
    pub verb: Option<Verb>,
    #[command(flatten, next_help_heading = "Selection")]
    pub selection: SelectionOptions,
    #[command(flatten, next_help_heading = "Search")]
    pub search: SearchOptions,
    #[command(flatten, next_help_heading = "Output")]
    pub output: OutputOptions,
    #[command(flatten, next_help_heading = "Cargo")]
    pub cargo: CargoOptions,
}

#[derive(Clone, Copy, Subcommand)]
pub enum Verb {
    /// Show what would be tested, and what is skipped and why
    List,
    /// Make the written tests say what the code does now
    Update,
    /// Internal: run the crate's own tests with probes in
    #[command(hide = true)]
    SelfCheck,
    /// Internal: search once for each seed from 1, and print a line of JSON for each search
    #[command(hide = true)]
    Trials { seeds: u64 },
    /// Internal: write random programs as tests, and print which of them fail to compile, pass or read back
    #[command(hide = true)]
    Sample { count: usize },
}

#[derive(Args)]
pub struct SelectionOptions {
    /// Test only the functions that match, private ones too
    #[arg(long, value_name = "GLOB", global = true)]
    function: Vec<Glob>,
    /// Never call the functions that match
    #[arg(long, value_name = "GLOB", global = true)]
    skip: Vec<Glob>,
    /// Test the whole public API, even if some functions are marked
    #[arg(long, global = true)]
    all: bool,
    /// Also call private functions directly
    #[arg(long, global = true)]
    private: bool,
}

#[derive(Args)]
pub struct SearchOptions {
    /// Seed of every random choice
    #[arg(long, value_name = "N", default_value_t = 0, global = true)]
    pub seed: u64,
    /// Longest search time for one package [default: 60s]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration, global = true)]
    time: Option<Duration>,
    /// Most cases to run for one package; without --time, the clock is ignored
    #[arg(long, value_name = "N", global = true)]
    max_evals: Option<NonZero<u64>>,
    /// How to search
    #[arg(long, value_enum, default_value_t, global = true)]
    pub algorithm: Algorithm,
    /// What to cover
    #[arg(
        long,
        value_enum,
        value_delimiter = ',',
        default_value = "branch,path,dataflow,boundary,mutation",
        global = true
    )]
    pub criterion: Vec<Criterion>,
    /// How to rank basis paths
    #[arg(long, value_enum, default_value_t, global = true)]
    pub path_order: PathOrder,
    /// How to drop redundant tests
    #[arg(long, value_enum, default_value_t, global = true)]
    pub minimizer: Minimizer,
    /// Run the crate's code unconfined, with all your rights
    #[arg(long, global = true)]
    pub no_sandbox: bool,
}

#[derive(Args)]
pub struct OutputOptions {
    /// Print a diff and change no source file
    #[arg(long, global = true)]
    pub dry_run: bool,
    /// Print only errors
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    pub quiet: bool,
    /// Print every function, and every goal that was not reached
    #[arg(short, long, global = true)]
    pub verbose: bool,
    /// When to use colour
    #[arg(long, value_name = "WHEN", default_value_t, global = true)]
    pub color: ColorChoice,
}

#[derive(Args, Clone)]
pub struct CargoOptions {
    /// Package to test
    #[arg(short, long, value_name = "NAME", global = true)]
    pub package: Vec<String>,
    /// Test every package of the workspace
    #[arg(long, global = true)]
    pub workspace: bool,
    /// Package to leave out of --workspace
    #[arg(long, value_name = "NAME", requires = "workspace", global = true)]
    pub exclude: Vec<String>,
    /// Path to Cargo.toml
    #[arg(long, value_name = "PATH", global = true)]
    pub manifest_path: Option<PathBuf>,
    /// Features to turn on, separated by commas or spaces
    #[arg(short = 'F', long, global = true)]
    features: Vec<String>,
    /// Turn on every feature
    #[arg(long, global = true)]
    all_features: bool,
    /// Do not turn on the default features
    #[arg(long, global = true)]
    no_default_features: bool,
    /// Fail if Cargo.lock would change
    #[arg(long, global = true)]
    locked: bool,
    /// Do not use the network
    #[arg(long, global = true)]
    pub offline: bool,
    /// Folder for everything that is built
    #[arg(long, value_name = "FOLDER", global = true)]
    pub target_dir: Option<PathBuf>,
    /// Number of compilers and workers [default: one for each core]
    #[arg(short, long, value_name = "N", global = true)]
    jobs: Option<NonZero<usize>>,
}

impl Options {
    /// Exits with status 2 on bad usage.
    pub fn from_command_line() -> Self {
        // Cargo passes the subcommand's name first.
        let words = std::env::args_os().enumerate().filter(|(index, word)| *index != 1 || word != "evotest");
        Self::parse_from(words.map(|(_, word)| word))
    }
}

impl SelectionOptions {
    pub fn compile(&self) -> Result<Selection, Usage> {
        let set = |globs: &[Glob]| GlobSet::new(globs).map_err(|error| Usage(error.to_string()));
        Ok(Selection { only: set(&self.function)?, skip: set(&self.skip)?, all: self.all, private: self.private })
    }
}

impl SearchOptions {
    /// The budget of one of a package's `units`.
    pub fn budget(&self, units: usize) -> Budget {
        let time = self.time.or(self.max_evals.is_none().then_some(DEFAULT_TIME));
        let evaluations = self.max_evals.map(|limit| limit.get().div_ceil(units as u64));
        Budget { time: time.map(|time| time / units as u32), evaluations }
    }
}

impl CargoOptions {
    pub fn jobs(&self) -> usize {
        self.jobs.or(std::thread::available_parallelism().ok()).map_or(1, NonZero::get)
    }

    pub fn network_flags(&self) -> Vec<String> {
        switches([("--locked", self.locked), ("--offline", self.offline)])
    }

    pub fn build_flags(&self) -> Vec<String> {
        let mut flags = self.network_flags();
        flags.extend(switches([
            ("--all-features", self.all_features),
            ("--no-default-features", self.no_default_features),
        ]));
        flags.extend(self.features.iter().map(|features| format!("--features={features}")));
        flags.extend(self.manifest_path.iter().map(|path| format!("--manifest-path={}", path.display())));
        flags.extend(self.jobs.map(|jobs| format!("--jobs={jobs}")));
        flags
    }
}

fn switches(all: [(&str, bool); 2]) -> Vec<String> {
    all.into_iter().filter(|(_, is_on)| *is_on).map(|(flag, _)| flag.to_owned()).collect()
}
