//! The flags that are passed on to cargo. The comment of each is its line in `--help`.

use std::num::NonZero;
use std::path::PathBuf;

/// The most `--jobs`. Each job is a thread, and a system lets a user start only a few thousand threads.
const JOB_LIMIT: usize = 1024;

#[derive(clap::Args, Clone, Default)]
pub struct CargoSettings {
    /// Package to test
    #[arg(short, long, value_name = "NAME")]
    pub package: Vec<String>,
    /// Test every package of the workspace
    #[arg(long)]
    pub workspace: bool,
    /// Package to leave out of --workspace
    #[arg(long, value_name = "NAME", requires = "workspace")]
    pub exclude: Vec<String>,
    /// Path to Cargo.toml
    #[arg(long, value_name = "PATH")]
    pub manifest_path: Option<PathBuf>,
    /// Features to turn on, separated by commas or spaces
    #[arg(short = 'F', long)]
    pub features: Vec<String>,
    /// Turn on every feature
    #[arg(long)]
    pub all_features: bool,
    /// Do not turn on the default features
    #[arg(long)]
    pub no_default_features: bool,
    /// Fail if Cargo.lock would change
    #[arg(long)]
    pub locked: bool,
    /// Do not use the network
    #[arg(long)]
    pub offline: bool,
    /// Folder for everything that is built
    #[arg(long, value_name = "FOLDER")]
    pub target_dir: Option<PathBuf>,
    /// Number of compilers and workers [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = jobs)]
    pub jobs: Option<NonZero<usize>>,
}

fn jobs(text: &str) -> Result<NonZero<usize>, String> {
    let jobs = text.parse::<NonZero<usize>>().ok();
    jobs.filter(|jobs| jobs.get() <= JOB_LIMIT)
        .ok_or_else(|| format!("expected a number of jobs from 1 to {JOB_LIMIT}"))
}

impl CargoSettings {
    /// How many compilers and workers run at once.
    pub fn job_count(&self) -> usize {
        let jobs = self.jobs.or(std::thread::available_parallelism().ok());
        jobs.map_or(1, NonZero::get)
    }

    pub(super) fn network_flags(&self) -> Vec<String> {
        let mut flags = Vec::new();
        if self.locked {
            flags.push("--locked".to_owned());
        }
        if self.offline {
            flags.push("--offline".to_owned());
        }
        flags
    }

    pub(super) fn build_flags(&self) -> Vec<String> {
        let mut flags = self.network_flags();
        if self.all_features {
            flags.push("--all-features".to_owned());
        }
        if self.no_default_features {
            flags.push("--no-default-features".to_owned());
        }
        for features in &self.features {
            flags.push(format!("--features={features}"));
        }
        if let Some(path) = &self.manifest_path {
            flags.push(format!("--manifest-path={}", path.display()));
        }
        if let Some(jobs) = self.jobs {
            flags.push(format!("--jobs={jobs}"));
        }
        flags
    }
}
