//! The end of a run: the reports, the changes to the tree, the summary and the gates.

use std::time::Instant;

use anyhow::{Result, bail};

use super::Run;
use crate::cargo::Unit;
use crate::files::write_file;
use crate::options::Verb;
use crate::own::llvm::{ADVICE, Tools};
use crate::report::{html, lcov, sarif};

/// The run is done, and its result is not what `--fail-under` or `--deny-findings` asks for.
#[derive(Debug)]
pub struct Gate(String);

impl std::fmt::Display for Gate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Gate {}

impl Run<'_> {
    pub(super) fn finish(
        mut self,
        units: &[Unit],
        started: Instant,
        clock: &crate::timing::Clock,
    ) -> Result<()> {
        let (workspace, output, verb) = (self.workspace, &self.options.output, &self.options.verb);
        match verb {
            Some(Verb::List | Verb::Trials { .. } | Verb::Sample { .. }) => return Ok(()),
            Some(Verb::Coverage { lcov }) => {
                self.count_lines(units);
                let counted = self.report.llvm.as_ref().map(|counts| counts.lcov.clone());
                lcov.iter().try_for_each(|file| {
                    write_file(
                        file,
                        counted
                            .clone()
                            .unwrap_or_else(|| lcov::of(&self.report, workspace.root()).into()),
                    )
                })?;
            }
            _ => {}
        }
        let (report, place) = (&mut self.report, workspace.work.join("report.json"));
        report.tests.files = self
            .changes
            .real()
            .map(|(path, _)| workspace.relative(path))
            .collect();
        report
            .findings
            .sort_by(|a, b| a.finding.place().cmp(&b.finding.place()));
        report
            .findings
            .dedup_by(|a, b| a.finding.place() == b.finding.place());
        report.seconds.build =
            started.elapsed().as_secs_f64() - report.seconds.search - report.seconds.write;
        report.seconds.stages = clock.stages();
        report.save(&place)?;
        output
            .html
            .iter()
            .try_for_each(|file| write_file(file, html::page(report)))?;
        output
            .sarif
            .iter()
            .try_for_each(|file| write_file(file, sarif::log(report)))?;
        output
            .bundle
            .iter()
            .try_for_each(|file| self.bundle.save(file))?;

        let is_update = matches!(verb, Some(Verb::Update));
        if output.dry_run || is_update && !output.quiet {
            self.ui
                .diff(&self.changes.diff(|path| workspace.relative(path)));
        }
        if !output.dry_run && output.bundle.is_none() {
            self.changes.apply()?;
        }
        self.ui
            .results(report, verb.as_ref(), &workspace.relative(&place));
        if is_update { Ok(()) } else { self.gates() }
    }

    fn count_lines(&mut self, units: &[Unit]) {
        let Some(unit) = units.first().filter(|_| !self.sources.is_empty()) else {
            return;
        };
        let Some(tools) = Tools::find(&unit.rustc) else {
            return self.report.warnings.push(ADVICE.to_owned());
        };
        self.ui.status("Counting", "lines and regions with LLVM");
        match tools.count(self.workspace, &self.sources) {
            Ok(counts) => self.report.llvm = Some(counts),
            Err(error) => self
                .report
                .warnings
                .extend([format!("LLVM gave no counts: {error:#}"), ADVICE.to_owned()]),
        }
    }

    fn gates(&self) -> Result<()> {
        let (output, findings) = (&self.options.output, self.report.findings.len());
        // Branches sort first, so another criterion is judged only without them.
        if let Some((least, (criterion, tally))) =
            output.fail_under.zip(self.report.totals().pop_first())
            && tally.percent() < least
        {
            let percent = (tally.percent() * 10.0).floor() / 10.0;
            bail!(Gate(format!(
                "{criterion} coverage is {percent}%, and `--fail-under` asks for {least}%"
            )));
        }
        if output.deny_findings && findings > 0 {
            bail!(Gate(format!(
                "`--deny-findings` allows no finding, and the run has {findings}"
            )));
        }
        Ok(())
    }
}
