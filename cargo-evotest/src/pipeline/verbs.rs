//! What each verb does with one library or binary.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::time::Instant;

use anyhow::{Result, ensure};

use super::Run;
use crate::cargo::support::Support;
use crate::exec::pool::{Launch, WorkerPool};
use crate::goals::coverage::{Coverage, Footprint};
use crate::options::Verb;
use crate::output::earlier::{self, EarlierFile};
use crate::output::{self, Fate, Written, portable};
use crate::report::functions::{self, Results};
use crate::report::{Progress, Reproduced, tables};
use crate::search::archive::Archive;
use crate::search::{self, Settings};
use crate::subject::Subject;
use crate::suite::{self, Purpose, Suite};
use crate::{measure, own};

const UNASSERTABLE: &str = "it gives nothing that can be asserted on every run";

impl Run<'_> {
    pub(super) fn unit(
        &mut self,
        subject: &mut Subject<'_>,
        support: &Support,
        settings: Settings,
    ) -> Result<()> {
        let (options, mut approached) = (self.options, BTreeSet::new());
        if options.only_measures()
            || options.selection.fill_gaps
                && matches!(options.verb, None | Some(Verb::Merge { .. }))
        {
            self.ui
                .status("Running", &format!("the tests of {}", subject.unit.title()));
            let measured = own::measure(subject, support)?;
            ensure!(
                measured.troubles.is_empty() || !matches!(options.verb, Some(Verb::SelfCheck)),
                measured.troubles.join("\n")
            );
            self.report.tests.own += measured.passed;
            self.report.warnings.extend(measured.troubles);
            (subject.problem.baseline, approached) =
                (Some(measured.footprints), measured.approached);
        }
        if options.only_measures() {
            let archive = Archive::new(&subject.problem);
            let results = Results {
                coverage: archive.coverage.clone(),
                approached,
                ..self.results(&archive)
            };
            self.report
                .functions
                .extend(functions::describe(subject, &results));
            return Ok(());
        }

        let earlier = earlier::read(subject)?;
        subject.problem.seeds = earlier
            .iter()
            .flat_map(|file| file.programs.iter().flatten().cloned())
            .collect();
        let launch = Launch {
            confinement: self.confinement.clone(),
            program: subject.worker.clone(),
            folder: subject.unit.folder().to_owned(),
            secrets: subject.secrets.clone(),
        };
        let new_pool = || {
            WorkerPool::new(
                launch.clone(),
                &subject.problem.goals.setup,
                options.cargo.jobs(),
            )
        };
        let (pool, started) = (new_pool(), Instant::now());
        let archive = match options.verb {
            Some(Verb::List) => return self.list(subject),
            Some(Verb::Trials {
                seeds,
                ref without,
                minimizers,
            }) => {
                let variants = [None].into_iter().chain(without.iter().copied().map(Some));
                let mut all = (1..=seeds).flat_map(|seed| {
                    variants.clone().map(move |without| Settings {
                        seed,
                        without,
                        ..settings
                    })
                });
                return all.try_for_each(|settings| {
                    measure::trial(subject, &new_pool(), settings, minimizers)
                });
            }
            Some(Verb::Sample { count }) => {
                return measure::sample(subject, &pool, &self.confinement, settings.seed, count);
            }
            Some(Verb::Update) => return self.update(subject, &earlier, &pool),
            Some(Verb::Merge { .. }) => self.gather(subject, &pool)?,
            _ => self.search(subject, &pool, settings)?,
        };
        let searched = Instant::now();

        self.ui
            .status("Shrinking", &format!("{} programs", archive.entries.len()));
        let mut suite = suite::build(
            &subject.problem,
            &archive,
            &pool,
            subject,
            options.search.minimizer,
        )?;
        suite.approached.extend(approached);
        self.ui
            .status("Verifying", &format!("{} tests", suite.tests.len()));
        let written = output::prepare(subject, &suite.tests, &earlier, &self.confinement)?;
        if options.output.bundle.is_some() {
            self.bundle.add(
                subject,
                portable::write(subject, &suite.tests),
                archive.evaluations,
            );
        }
        self.record(subject, &archive, &suite, &earlier, written);
        self.report.seconds.search += (searched - started).as_secs_f64();
        self.report.seconds.write += searched.elapsed().as_secs_f64();
        Ok(())
    }

    fn list(&self, subject: &Subject<'_>) -> Result<()> {
        for index in functions::listed(subject) {
            let function = &subject.api.functions[index];
            let (name, file) = (
                function.full_name(&subject.api, &subject.unit.crate_name()),
                self.workspace.relative(&function.file),
            );
            self.ui.listing(
                &name,
                &file,
                function.line,
                functions::obstacle(subject, index).as_deref(),
            );
        }
        Ok(())
    }

    fn update(
        &mut self,
        subject: &Subject<'_>,
        earlier: &[EarlierFile],
        pool: &WorkerPool,
    ) -> Result<()> {
        let mut replayed = suite::replay(&subject.problem, pool, subject)?
            .earlier
            .into_iter();
        let mut fresh = |file: &EarlierFile| {
            file.programs
                .iter()
                .map(|program| program.as_ref().and_then(|_| replayed.next()?))
                .collect()
        };
        let updated = output::update::update(
            subject,
            earlier,
            &earlier.iter().map(&mut fresh).collect::<Vec<_>>(),
            &self.confinement,
        )?;
        self.report.warnings.extend(
            updated
                .left
                .iter()
                .map(|name| format!("`{name}` fails, and is left alone since you have edited it")),
        );
        self.report.tests.rewritten += updated.rewritten;
        self.report.tests.removed += updated.removed;
        self.changes.0.extend(updated.changes.0);
        Ok(())
    }

    fn search<'s>(
        &mut self,
        subject: &'s Subject<'_>,
        pool: &WorkerPool,
        settings: Settings,
    ) -> Result<Archive<'s>> {
        self.ui.status("Searching", &subject.unit.title());
        let (total, started) = (subject.problem.goals.total(), Instant::now());
        let (bar, samples) = (
            self.ui.progress(total),
            RefCell::new(Vec::<(f64, usize)>::new()),
        );
        let archive = search::search(&subject.problem, settings, pool, &|archive| {
            bar.show(archive.coverage.met, archive.evaluations);
            let mut samples = samples.borrow_mut();
            if samples
                .last()
                .is_none_or(|(_, met)| *met < archive.coverage.met)
            {
                samples.push((started.elapsed().as_secs_f64(), archive.coverage.met));
            }
        })?;
        let mut samples = samples.into_inner();
        samples.push((started.elapsed().as_secs_f64(), archive.coverage.met));
        self.report.progress.push(Progress {
            unit: subject.unit.title(),
            total,
            samples,
        });
        self.report.evaluations += archive.evaluations;
        Ok(archive)
    }

    fn gather<'s>(&mut self, subject: &'s Subject<'_>, pool: &WorkerPool) -> Result<Archive<'s>> {
        self.ui.status("Merging", &subject.unit.title());
        let mut programs = Vec::new();
        for bundle in self.bundles {
            programs.extend(portable::read(subject, bundle.tests(subject)?)?);
        }
        let unread = programs.iter().filter(|program| program.is_none()).count();
        self.report.warnings.extend(
            (unread > 0).then(|| {
                format!("{unread} of the bundles' tests cannot be read, and are left out")
            }),
        );
        self.report.evaluations = self.bundles.iter().map(|bundle| bundle.evaluations).sum();
        search::gather(
            &subject.problem,
            &programs.into_iter().flatten().collect::<Vec<_>>(),
            pool,
        )
    }

    /// Results with no test in them.
    fn results<'r>(&self, archive: &'r Archive<'r>) -> Results<'r> {
        Results {
            archive,
            coverage: Coverage::new(archive.coverage.goals),
            before: None,
            tests: Vec::new(),
            lost: Vec::new(),
            approached: BTreeSet::new(),
            path_order: self.options.search.path_order,
            only_measures: self.options.only_measures(),
            wants_anatomy: self.options.output.html.is_some()
                || matches!(self.options.verb, Some(Verb::Coverage { lcov: Some(_) })),
        }
    }

    fn record(
        &mut self,
        subject: &Subject<'_>,
        archive: &Archive<'_>,
        suite: &Suite,
        earlier: &[EarlierFile],
        written: Written,
    ) {
        let (problem, fated) = (&subject.problem, || suite.tests.iter().zip(&written.fates));
        let dropped = || {
            fated().filter_map(|(test, fate)| {
                if let Fate::Dropped(reason) = fate {
                    Some((&test.footprint, reason.as_str()))
                } else {
                    None
                }
            })
        };
        let tests = |is_wanted: fn(&Fate) -> bool| {
            suite.earlier.iter().flatten().chain(
                fated()
                    .filter(move |(_, fate)| is_wanted(fate))
                    .map(|(test, _)| test),
            )
        };
        let in_tree =
            tests(|fate| matches!(fate, Fate::Added | Fate::Present)).map(|test| &test.footprint);
        let old = earlier
            .iter()
            .flat_map(EarlierFile::read_names)
            .zip(&suite.earlier)
            .filter_map(|(name, test)| Some((name, &test.as_ref()?.footprint)));
        let new = written
            .names
            .iter()
            .map(|(&index, name)| (name.clone(), &suite.tests[index].footprint));
        let results = Results {
            coverage: Coverage::of(
                &problem.goals,
                problem.baseline.iter().flatten().chain(in_tree),
            ),
            before: problem
                .baseline
                .as_ref()
                .map(|own: &Vec<Footprint>| Coverage::of(&problem.goals, own)),
            tests: old.chain(new).collect(),
            lost: dropped()
                .chain(
                    suite
                        .unassertable
                        .iter()
                        .map(|footprint| (footprint, UNASSERTABLE)),
                )
                .collect(),
            approached: suite.approached.clone(),
            ..self.results(archive)
        };
        let report = &mut self.report;
        report
            .functions
            .extend(functions::describe(subject, &results));
        report.diagrams.extend(tables::diagrams(subject, &results));
        for test in tests(|fate| *fate != Fate::Refuted) {
            let Purpose::Reproduces(finding) = &test.purpose else {
                continue;
            };
            let text = subject
                .mirror
                .text_of(&self.workspace.root().join(&finding.file))
                .unwrap_or_default();
            let source = text
                .lines()
                .nth((finding.line as usize).saturating_sub(1))
                .unwrap_or_default()
                .to_owned();
            report.findings.push(Reproduced {
                finding: finding.clone(),
                reproducer: output::reproducer(subject, test),
                source,
            });
        }
        report.tests.added += written.names.len();
        report.tests.present += earlier
            .iter()
            .map(|file| file.programs.len())
            .sum::<usize>();
        report
            .tests
            .unread
            .extend(earlier.iter().flat_map(EarlierFile::unread));
        report
            .tests
            .dropped
            .extend(dropped().map(|(_, reason)| reason.to_owned()));
        report.tests.failing.extend(written.failing);
        report.warnings.extend(written.warnings);
        self.changes.0.extend(written.changes.0);
    }
}
