//! Turns the options into each stage's own settings, so that no stage depends on the command line.

use std::num::NonZero;
use std::path::Path;
use std::time::Duration;

use clap::ColorChoice;
use globset::{Glob, GlobSet};

use super::{CargoOptions, MessageFormat, Options, OutputOptions, SearchOptions, Verb};
use crate::goals::Criterion;
use crate::search::Budget;
use crate::selection::Selection;
use crate::suite::{self, Thrift};
use crate::ui::Verbosity;
use crate::usage::Usage;
use crate::{cargo, report, search, ui};

/// About as long as one cares to wait at a terminal.
const DEFAULT_TIME: Duration = Duration::from_secs(60);

/// So that the check of a small change is quick.
const TIME_PER_TOUCHED_FUNCTION: Duration = Duration::from_secs(5);

impl Options {
    /// The crate's own tests are not run against mutants, so those are left out where these tests
    /// count.
    pub fn criteria(&self) -> Vec<Criterion> {
        use Criterion::{Boundary, Branch, Dataflow, Mutation, Path};
        if !self.search.criterion.is_empty() {
            self.search.criterion.clone()
        } else if matches!(self.verb, Some(Verb::Coverage { .. })) {
            vec![Branch, Path, Dataflow]
        } else if self.compares() {
            vec![Branch, Boundary, Mutation]
        } else if self.selection.fill_gaps {
            vec![Branch, Path, Dataflow, Boundary]
        } else {
            vec![Branch, Path, Dataflow, Boundary, Mutation]
        }
    }

    pub fn design(&self) -> suite::Settings {
        let names_criteria = !self.search.criterion.is_empty();
        suite::Settings {
            minimizer: self.search.minimizer,
            thrift: if names_criteria {
                Thrift::Off
            } else {
                Thrift::On
            },
        }
    }

    /// Whether only the crate's own tests are run.
    pub fn only_measures(&self) -> bool {
        matches!(self.verb, Some(Verb::Coverage { .. } | Verb::SelfCheck))
    }

    pub fn compares(&self) -> bool {
        matches!(self.verb, Some(Verb::Diff { .. }))
    }

    /// Whether the run makes new tests, by a search or from bundles.
    pub fn generates(&self) -> bool {
        matches!(self.verb, None | Some(Verb::Merge { .. }))
    }

    /// Whether the run may change the user's tree.
    pub fn changes_tree(&self) -> bool {
        let has_changes = self.generates() || matches!(self.verb, Some(Verb::Update | Verb::Clean));
        has_changes && !self.output.dry_run && self.output.bundle.is_none()
    }

    /// The files that the flags ask for.
    pub fn output_files(&self) -> impl Iterator<Item = &Path> {
        let of_verb = match &self.verb {
            Some(Verb::Coverage { lcov }) => lcov,
            Some(Verb::Diff { markdown, .. }) => markdown,
            _ => &None,
        };
        let output = &self.output;
        let files = [&output.html, &output.sarif, &output.bundle, of_verb];
        files.into_iter().filter_map(Option::as_deref)
    }

    /// Whether the search starts from the last one, and leaves its archive for the next.
    pub fn remembers(&self) -> bool {
        let is_whole = self.selection.in_diff.is_none() && self.selection.shard.is_none();
        self.verb.is_none() && self.search.max_evals.is_none() && is_whole && !self.output.dry_run
    }

    /// Whether the run may be left out if nothing has changed: it has no gate, and gives nothing but tests.
    pub fn may_be_fresh(&self) -> bool {
        let output = &self.output;
        let has_gate =
            output.fail_under.is_some() || output.deny_findings || output.deny_new_findings;
        let has_file = self.output_files().next().is_some();
        let has_diagram = self.selection.statechart.len() + self.selection.activity.len() > 0;
        let is_plain = output.message_format == MessageFormat::Human && !output.verbose;
        self.remembers()
            && is_plain
            && !has_gate
            && !has_file
            && !has_diagram
            && output.max_tests.is_none()
    }

    pub fn needs_sandbox(&self) -> bool {
        let runs_cases = !self.only_measures() && !matches!(self.verb, Some(Verb::List));
        runs_cases && !self.search.no_sandbox
    }

    pub fn selection(&self) -> Result<Selection, Usage> {
        let set = |globs: &[Glob]| GlobSet::new(globs).map_err(|error| Usage(error.to_string()));
        Ok(Selection {
            only: set(&self.selection.function)?,
            skip: set(&self.selection.skip)?,
            all: self.selection.all || self.only_measures() || self.compares(),
            private: self.selection.private || self.only_measures(),
        })
    }

    pub fn report_settings(&self) -> report::results::Settings {
        let wants_lcov = matches!(self.verb, Some(Verb::Coverage { lcov: Some(_) }));
        report::results::Settings {
            path_order: self.search.path_order,
            only_measures: self.only_measures(),
            wants_anatomy: self.output.html.is_some() || wants_lcov,
        }
    }
}

impl SearchOptions {
    /// For a unit with this `share` of its package's budget. `touched` counts the functions of a
    /// diff.
    pub fn settings(&self, share: f64, touched: Option<usize>) -> search::Settings {
        search::Settings {
            algorithm: self.algorithm,
            path_order: self.path_order,
            budget: self.budget(share, touched),
            seed: self.seed,
            redundancy: self.redundancy,
            without: None,
        }
    }

    fn budget(&self, share: f64, touched: Option<usize>) -> Budget {
        let time = if self.time.is_some() || self.max_evals.is_some() {
            self.time
        } else if let Some(count) = touched {
            Some(DEFAULT_TIME.min(TIME_PER_TOUCHED_FUNCTION * count as u32))
        } else {
            Some(DEFAULT_TIME)
        };
        Budget {
            time: time.map(|time| time.mul_f64(share)),
            evaluations: self
                .max_evals
                .map(|limit| (limit.get() as f64 * share).ceil() as u64),
        }
    }
}

impl OutputOptions {
    pub fn settings(&self) -> ui::Settings {
        let verbosity = if self.quiet {
            Verbosity::Quiet
        } else if self.verbose {
            Verbosity::Verbose
        } else {
            Verbosity::Normal
        };
        let color = match self.color {
            ColorChoice::Auto => anstream::ColorChoice::Auto,
            ColorChoice::Always => anstream::ColorChoice::Always,
            ColorChoice::Never => anstream::ColorChoice::Never,
        };
        ui::Settings {
            verbosity,
            color,
            is_json: self.message_format == MessageFormat::Json,
            is_dry_run: self.dry_run,
        }
    }
}

impl CargoOptions {
    pub fn jobs(&self) -> usize {
        self.jobs
            .or(std::thread::available_parallelism().ok())
            .map_or(1, NonZero::get)
    }

    pub fn settings(&self) -> cargo::Settings {
        cargo::Settings {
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

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[test]
    fn a_count_alone_turns_the_clock_off_and_a_diff_shortens_only_the_default_time() {
        for (flags, touched, seconds, evaluations) in [
            ("", None, Some(30), None),
            ("", Some(2), Some(5), None),
            ("", Some(100), Some(30), None),
            ("--max-evals 7", None, None, Some(4)),
            ("--time 40s --max-evals 8", Some(2), Some(20), Some(4)),
        ] {
            let options = Options::parse_from(format!("evotest {flags}").split_whitespace());
            let budget = options.search.budget(0.5, touched);
            assert_eq!(budget.time, seconds.map(Duration::from_secs), "{flags}");
            assert_eq!(budget.evaluations, evaluations, "{flags}");
        }
    }
}
