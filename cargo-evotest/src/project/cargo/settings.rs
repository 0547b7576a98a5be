//! Holds the user's options that are passed on to cargo.

use std::num::NonZero;
use std::path::PathBuf;

/// Each field means what cargo's flag of that name does.
#[derive(Clone, Default)]
pub struct CargoSettings {
    pub packages: Vec<String>,
    pub workspace: bool,
    pub exclude: Vec<String>,
    pub manifest_path: Option<PathBuf>,
    pub features: Vec<String>,
    pub all_features: bool,
    pub no_default_features: bool,
    pub locked: bool,
    pub offline: bool,
    pub target_dir: Option<PathBuf>,
    pub jobs: Option<NonZero<usize>>,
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
