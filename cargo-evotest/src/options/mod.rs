//! The command line.

pub mod preset;

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgAction, Args, ColorChoice, Parser, Subcommand, ValueEnum};
use globset::{Glob, GlobSet};

use crate::focus::Shard;
use crate::goals::Criterion;
use crate::goals::order::PathOrder;
use crate::models::Request;
use crate::search::neural::Redundancy;
use crate::search::{Algorithm, Budget};
use crate::selection::Selection;
use crate::suite::minimize::Minimizer;
use crate::usage::Usage;

const DEFAULT_TIME: Duration = Duration::from_secs(60);
const TIME_PER_TOUCHED_FUNCTION: Duration = Duration::from_secs(5);

const EXAMPLES: &str = "\
Examples:
  cargo evotest                                  Test the public API for a minute
  cargo evotest --fill-gaps --html report.html   Add only what your own tests miss
  git diff main | cargo evotest --in-diff -      Test what a branch changes
  cargo evotest coverage --lcov lcov.info        Measure the tests that you have

Defaults come from .cargo/evotest.toml, whose keys are the flags' names.";

/// Writes a crate's unit tests by evolving inputs and call sequences.
#[derive(Parser)]
#[command(name = "cargo-evotest", bin_name = "cargo evotest", version, styles = clap_cargo::style::CLAP_STYLING)]
#[command(disable_help_flag = true, disable_help_subcommand = true, after_help = EXAMPLES)]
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
    /// Print help
    #[arg(short, long, action = ArgAction::HelpShort, global = true, help_heading = "Options")]
    help: (),
}

#[derive(Subcommand)]
pub enum Verb {
    /// Show what would be tested, and what is skipped and why
    List,
    /// Make the written tests say what the code does now
    Update,
    /// Measure the crate's own tests, and write none
    Coverage {
        /// Write line coverage in lcov's format
        #[arg(long, value_name = "FILE")]
        lcov: Option<PathBuf>,
    },
    /// Make one suite from the bundles of all shards
    Merge {
        #[arg(value_name = "FILES", required = true)]
        bundles: Vec<PathBuf>,
    },
    /// Internal: run the crate's own tests with probes in
    #[command(hide = true)]
    SelfCheck,
    /// Internal: search once for each seed from 1, and print a line of JSON for each search
    #[command(hide = true)]
    Trials {
        seeds: u64,
        /// Search again without each of these methods
        #[arg(long, value_delimiter = ',')]
        without: Vec<crate::search::Method>,
        /// Compare the minimizers too
        #[arg(long)]
        minimizers: bool,
    },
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
    /// Test only the functions that this diff touches; `-` is standard input
    #[arg(long, value_name = "FILE", global = true)]
    pub in_diff: Option<PathBuf>,
    /// Run the crate's own tests, and write tests only for what they miss
    #[arg(long, global = true)]
    pub fill_gaps: bool,
    /// Test a type against its state chart; TYPE.METHOD names the observer
    #[arg(long, value_name = "TYPE=FILE", global = true)]
    pub statechart: Vec<Request>,
    /// Test a function against its flowchart or activity diagram
    #[arg(long, value_name = "FUNCTION=FILE", global = true)]
    pub activity: Vec<Request>,
    /// Do share K of N, counting from 0
    #[arg(long, value_name = "K/N", global = true)]
    pub shard: Option<Shard>,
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
    /// What to cover [default: branch,path,dataflow,boundary,mutation]
    #[arg(
        long,
        value_enum,
        value_name = "LIST",
        value_delimiter = ',',
        global = true
    )]
    criterion: Vec<Criterion>,
    /// How to rank basis paths
    #[arg(long, value_enum, default_value_t, global = true)]
    pub path_order: PathOrder,
    /// How to drop redundant tests
    #[arg(long, value_enum, default_value_t, global = true)]
    pub minimizer: Minimizer,
    /// How to tell that a case repeats earlier ones
    #[arg(long, value_enum, default_value_t, global = true)]
    pub redundancy: Redundancy,
    /// Run the crate's code unconfined, with all your rights
    #[arg(long, global = true)]
    pub no_sandbox: bool,
}

#[derive(Args)]
pub struct OutputOptions {
    /// Print a diff and change no source file
    #[arg(long, global = true)]
    pub dry_run: bool,
    /// Write the results as one HTML page
    #[arg(long, value_name = "FILE", global = true)]
    pub html: Option<PathBuf>,
    /// Write the findings as SARIF 2.1.0
    #[arg(long, value_name = "FILE", global = true)]
    pub sarif: Option<PathBuf>,
    /// Store the tests here for `merge`, and change no source file
    #[arg(long, value_name = "FILE", global = true)]
    pub bundle: Option<PathBuf>,
    /// How to print results
    #[arg(
        long,
        value_enum,
        value_name = "FORMAT",
        default_value_t,
        global = true
    )]
    pub message_format: MessageFormat,
    /// Exit with 100 if less of the branches is covered
    #[arg(long, value_name = "PERCENT", value_parser = percent, global = true)]
    pub fail_under: Option<f64>,
    /// Exit with 100 if there is a finding
    #[arg(long, global = true)]
    pub deny_findings: bool,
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

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum MessageFormat {
    #[default]
    Human,
    Json,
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

fn percent(text: &str) -> Result<f64, &'static str> {
    text.trim_end_matches('%')
        .parse()
        .ok()
        .filter(|it| (0.0..=100.0).contains(it))
        .ok_or("expected a number from 0 to 100")
}

impl Options {
    /// The crate's own tests are not run against mutants, so those are left out where these tests count.
    pub fn criteria(&self) -> Vec<Criterion> {
        use Criterion::{Boundary, Branch, Dataflow, Mutation, Path};
        match self.verb {
            _ if !self.search.criterion.is_empty() => self.search.criterion.clone(),
            Some(Verb::Coverage { .. }) => vec![Branch, Path, Dataflow],
            _ if self.selection.fill_gaps => vec![Branch, Path, Dataflow, Boundary],
            _ => vec![Branch, Path, Dataflow, Boundary, Mutation],
        }
    }

    /// Whether only the crate's own tests are run.
    pub fn only_measures(&self) -> bool {
        matches!(self.verb, Some(Verb::Coverage { .. } | Verb::SelfCheck))
    }

    /// Refuses flags that the verb would pass over.
    fn check(&self) -> Result<(), Usage> {
        let is_searching = matches!(self.verb, None | Some(Verb::List));
        let refused = [
            (
                self.output.bundle.is_some() && self.verb.is_some(),
                "`--bundle` goes with no verb",
            ),
            (
                self.selection.shard.is_some() && !is_searching,
                "`--shard` goes with `list` or with no verb",
            ),
            (
                self.selection.in_diff.is_some() && matches!(self.verb, Some(Verb::Update)),
                "`update` takes no `--in-diff`",
            ),
            (
                matches!(self.verb, Some(Verb::Coverage { .. }))
                    && self.search.criterion.contains(&Criterion::Mutation),
                "`coverage` cannot measure `mutation`",
            ),
        ];
        refused
            .into_iter()
            .find(|(is_wrong, _)| *is_wrong)
            .map_or(Ok(()), |(_, cause)| Err(Usage(cause.to_owned())))
    }
}

impl SelectionOptions {
    pub fn compile(&self) -> Result<Selection, Usage> {
        let set = |globs: &[Glob]| GlobSet::new(globs).map_err(|error| Usage(error.to_string()));
        Ok(Selection {
            only: set(&self.function)?,
            skip: set(&self.skip)?,
            all: self.all,
            private: self.private,
        })
    }
}

impl SearchOptions {
    /// A `share` of a package's budget. `touched` counts the functions of a diff.
    pub fn budget(&self, share: f64, touched: Option<usize>) -> Budget {
        let usual = touched.map_or(DEFAULT_TIME, |count| {
            DEFAULT_TIME.min(TIME_PER_TOUCHED_FUNCTION * count as u32)
        });
        let time = self.time.or(self.max_evals.is_none().then_some(usual));
        let evaluations = self
            .max_evals
            .map(|limit| (limit.get() as f64 * share).ceil() as u64);
        Budget {
            time: time.map(|time| time.mul_f64(share)),
            evaluations,
        }
    }
}

impl CargoOptions {
    pub fn jobs(&self) -> usize {
        self.jobs
            .or(std::thread::available_parallelism().ok())
            .map_or(1, NonZero::get)
    }

    pub fn settings(&self) -> crate::cargo::Settings {
        crate::cargo::Settings {
            packages: self.package.clone(),
            workspace: self.workspace,
            exclude: self.exclude.clone(),
            manifest_path: self.manifest_path.clone(),
            features: self.features.clone(),
            all_features: self.all_features,
            no_default_features: self.no_default_features,
            locked: self.locked,
            offline: self.offline,
            target_dir: self.target_dir.clone(),
            jobs: self.jobs,
        }
    }
}
