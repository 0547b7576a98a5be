//! The stages of a run, in order.

mod finish;
mod verbs;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, bail, ensure};

use crate::bundle::Bundle;
use crate::cargo::support::Support;
use crate::cargo::{Unit, Workspace};
use crate::focus::diff::Touched;
use crate::focus::{Focus, Shard};
use crate::mirror::Mirror;
use crate::models::is_named;
use crate::options::preset::CommandLine;
use crate::options::{Options, Verb};
use crate::report::Report;
use crate::search::Settings;
use crate::selection::{Part, Selection};
use crate::subject::{self, Brief, Subject};
use crate::system::confine::Confinement;
use crate::tree::Changes;
use crate::ui::Ui;
use crate::usage::Usage;
use crate::usage::nearest;
pub use finish::Gate;

struct Run<'a> {
    options: &'a Options,
    ui: &'a Ui,
    workspace: &'a Workspace,
    confinement: Confinement,
    /// Those that are being merged.
    bundles: &'a [Bundle],
    /// The one that is being made.
    bundle: Bundle,
    report: Report,
    changes: Changes,
    /// Every file with probes.
    sources: Vec<PathBuf>,
    is_any_selected: bool,
    /// The full names of all functions, for a diagram that is given for none of them.
    names: Vec<String>,
}

pub fn run(mut command_line: CommandLine) -> Result<()> {
    let clock = crate::timing::Clock::start();
    let (started, typed) = (Instant::now(), command_line.options()?);
    let ui = Ui::new(&typed.output);
    let mut workspace = Workspace::load(&typed.cargo.settings())?;
    let bundles = if let Some(Verb::Merge { bundles }) = &typed.verb {
        Bundle::read_all(bundles)?
    } else {
        Vec::new()
    };
    bundles
        .first()
        .map_or(Ok(()), |bundle| command_line.add_bundled(&bundle.flags))?;
    command_line.add_config(workspace.root())?;
    let options = command_line.options()?;
    workspace.configure(&options.cargo.settings());

    let mut selection = options.selection.compile()?;
    (selection.all, selection.private) = (
        selection.all || options.only_measures(),
        selection.private || options.only_measures(),
    );
    let diff = options
        .selection
        .in_diff
        .as_ref()
        .map(|file| Touched::read(file, workspace.root()))
        .transpose()?;
    let focus = Focus {
        diff,
        shard: options.selection.shard,
    };
    let runs_cases = !options.only_measures() && !matches!(options.verb, Some(Verb::List));
    let mut run = Run {
        options: &options,
        ui: &ui,
        workspace: &workspace,
        confinement: Confinement::new(runs_cases && !options.search.no_sandbox)?,
        bundles: &bundles,
        bundle: Bundle::new(focus.shard.unwrap_or(Shard::WHOLE), command_line.bundled()),
        report: Report::new(options.search.seed),
        changes: Changes::default(),
        sources: Vec::new(),
        is_any_selected: false,
        names: Vec::new(),
    };

    let _turn =
        workspace.take_turn(|| ui.status("Waiting", "for another run in this target directory"))?;
    ui.status("Building", &workspace.root().display().to_string());
    let (units, unsuitable) = workspace.build()?;
    run.report.warnings.extend(
        unsuitable
            .iter()
            .map(|target| format!("`{}` is skipped: {}", target.name, target.reason)),
    );
    for package in units.chunk_by(|a, b| a.package.id == b.package.id) {
        run.package(package, &selection, &focus)?;
    }
    if focus.diff.is_none() {
        run.check_names(&selection)?;
    }
    run.finish(&units, started, &clock)
}

impl<'a> Run<'a> {
    /// Refuses a name on the command line that no package has.
    fn check_names(&self, selection: &Selection) -> Result<()> {
        if !self.is_any_selected && !selection.only.is_empty() {
            bail!(Usage(
                "no function matches `--function`; `cargo evotest list` shows their names"
                    .to_owned()
            ));
        }
        let owners: Vec<&str> = self
            .names
            .iter()
            .filter_map(|name| Some(name.rsplit_once("::")?.0))
            .filter(|it| it.contains("::") && !it.ends_with('>'))
            .collect();
        let (given, functions) = (
            &self.options.selection,
            self.names.iter().map(String::as_str).collect(),
        );
        for (noun, requests, known) in [
            ("type with methods", &given.statechart, owners),
            ("function", &given.activity, functions),
        ] {
            for name in requests
                .iter()
                .filter_map(|request| request.name.split('.').next())
            {
                let hint = || {
                    nearest(
                        name,
                        known.iter().filter_map(|full| full.rsplit("::").next()),
                    )
                };
                ensure!(
                    known.iter().any(|full| is_named(full, name)),
                    Usage(format!("there is no {noun} `{name}`{}", hint()))
                );
            }
        }
        Ok(())
    }

    fn package(&mut self, units: &'a [Unit], selection: &Selection, focus: &Focus) -> Result<()> {
        let (options, workspace, criteria) =
            (self.options, self.workspace, self.options.criteria());
        let mirrors: Vec<Mirror> = units
            .iter()
            .map(|unit| subject::mirror(workspace, unit, &criteria))
            .collect::<Result<_>>()?;
        let has_marks = mirrors
            .iter()
            .flat_map(|mirror| &mirror.sites)
            .any(|it| it.site.mark.as_ref().is_some_and(|mark| !mark.skip));
        let touched: Option<usize> = mirrors
            .iter()
            .map(|mirror| Some(focus.touched(mirror)?.len()))
            .sum();
        if touched == Some(0) {
            self.ui.status(
                "Skipping",
                &format!(
                    "{}: the diff touches none of its functions",
                    units[0].package.name
                ),
            );
            return Ok(());
        }
        let support = Support::ensure(
            &units[0].rustc,
            &options.cargo.settings(),
            &workspace.work,
            || {
                self.ui
                    .status("Building", "the probes, once for this toolchain")
            },
        )?;
        let brief = Brief {
            selection,
            criteria: &criteria,
            has_marks,
            statecharts: &options.selection.statechart,
            activities: &options.selection.activity,
            focus,
            only_measures: options.only_measures(),
        };
        let mut subjects = Vec::new();
        for (unit, mirror) in units.iter().zip(mirrors) {
            self.ui.status("Probing", &unit.title());
            self.sources
                .extend(mirror.files().map(|(file, _)| file.to_owned()));
            subjects.push(Subject::build(workspace, unit, mirror, &support, &brief)?);
        }
        self.is_any_selected |= subjects
            .iter()
            .flat_map(|subject| &subject.choices)
            .any(|choice| choice.part == Part::Target);

        for subject in &subjects {
            let own = subject
                .api
                .functions
                .iter()
                .filter(|function| function.body.is_some());
            self.names.extend(
                own.map(|function| function.full_name(&subject.api, &subject.unit.crate_name())),
            );
        }
        let shares = shares(subjects.iter().map(|subject| subject.problem.size()));
        let search = &options.search;
        let settings = |share: f64| Settings {
            algorithm: search.algorithm,
            path_order: search.path_order,
            budget: search.budget(share, touched),
            seed: search.seed,
            redundancy: search.redundancy,
            without: None,
        };
        subjects
            .iter_mut()
            .zip(shares)
            .try_for_each(|(subject, share)| self.unit(subject, &support, settings(share)))
    }
}

/// How a package's budget is parted among its units. It goes by the root of their sizes, so that a small binary beside
/// a large library neither takes half nor starves.
fn shares(sizes: impl Iterator<Item = usize>) -> Vec<f64> {
    let roots: Vec<f64> = sizes.map(|size| (size as f64).sqrt()).collect();
    let sum: f64 = roots.iter().sum();
    roots.iter().map(|root| root / sum.max(1.0)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_larger_unit_gets_more_of_the_budget_and_an_idle_one_none() {
        assert_eq!(shares([900, 0, 100].into_iter()), [0.75, 0.0, 0.25]);
        assert_eq!(shares([7].into_iter()), [1.0]);
        assert_eq!(shares([0].into_iter()), [0.0]);
    }
}
