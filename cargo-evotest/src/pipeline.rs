//! The stages of a run, in order.

use std::time::Instant;

use anyhow::{Result, bail};

use crate::cargo::Workspace;
use crate::cargo::support::Support;
use crate::exec::confine::Confinement;
use crate::exec::pool::{Launch, WorkerPool};
use crate::goals::coverage::Coverage;
use crate::harness::selection::Part;
use crate::measure;
use crate::mirror::Mirror;
use crate::options::{Options, Usage, Verb};
use crate::output::earlier::{self, EarlierFile};
use crate::output::tree::Changes;
use crate::output::{self, Fate};
use crate::report::functions::{self, Results};
use crate::report::{Report, Reproduced};
use crate::search::{self, Settings};
use crate::subject::{self, Brief, Subject};
use crate::suite::{self, Purpose};
use crate::ui::{self, Ui};

const UNASSERTABLE: &str = "it gives nothing that can be asserted on every run";

pub struct Run<'a> {
    pub options: &'a Options,
    pub ui: &'a Ui,
    pub workspace: &'a Workspace,
    report: Report,
    changes: Changes,
}

pub fn run(options: &Options, ui: &Ui) -> Result<()> {
    let (started, selection) = (Instant::now(), options.selection.compile()?);
    let workspace = Workspace::load(&options.cargo)?;
    let mut run = Run {
        options,
        ui,
        workspace: &workspace,
        report: Report::new(options.search.seed),
        changes: Changes::default(),
    };
    let confinement = Confinement::new(!options.search.no_sandbox && !matches!(options.verb, Some(Verb::List)))?;
    let _turn = workspace.take_turn(|| ui.status("Waiting", "for another run in this target directory"))?;
    ui.status("Building", &workspace.root().display().to_string());
    let (units, unsuitable) = workspace.build()?;
    run.report
        .warnings
        .extend(unsuitable.iter().map(|target| format!("`{}` is skipped: {}", target.name, target.reason)));

    let mut is_any_selected = false;
    for package in units.chunk_by(|a, b| a.package.id == b.package.id) {
        let support = Support::ensure(&package[0].rustc, &options.cargo, &workspace.work, || {
            ui.status("Building", "the probes, once for this toolchain")
        })?;
        let mirrors: Vec<Mirror> = package
            .iter()
            .map(|unit| subject::mirror(&workspace, unit, &options.search.criterion))
            .collect::<Result<_>>()?;
        if matches!(options.verb, Some(Verb::SelfCheck)) {
            package.iter().try_for_each(|unit| measure::self_check(&run, unit, &support))?;
            continue;
        }
        let has_marks = mirrors
            .iter()
            .flat_map(|mirror| &mirror.sites)
            .any(|it| it.site.mark.as_ref().is_some_and(|mark| !mark.skip));
        let brief = Brief { selection: &selection, criteria: &options.search.criterion, has_marks };
        let mut subjects = Vec::new();
        for (unit, mirror) in package.iter().zip(mirrors) {
            ui.status("Probing", &unit.title());
            subjects.push(Subject::build(&workspace, unit, mirror, &support, &brief)?);
        }
        is_any_selected |=
            subjects.iter().flat_map(|subject| &subject.choices).any(|choice| choice.part == Part::Target);
        let busy = subjects.iter().filter(|subject| !subject.problem.catalog.targets().is_empty()).count();
        let search = &options.search;
        let settings = Settings {
            algorithm: search.algorithm,
            path_order: search.path_order,
            budget: search.budget(busy.max(1)),
            seed: search.seed,
        };
        for subject in &mut subjects {
            let earlier = earlier::read(subject)?;
            subject.problem.seeds = earlier.iter().flat_map(|file| file.programs.iter().flatten().cloned()).collect();
            let launch = Launch {
                confinement: confinement.clone(),
                program: subject.worker.clone(),
                folder: subject.unit.folder().to_owned(),
            };
            let new_pool = || WorkerPool::new(launch.clone(), &subject.problem.goals.setup, options.cargo.jobs());
            let pool = new_pool();
            match options.verb {
                Some(Verb::List) => run.list(subject),
                Some(Verb::Trials { seeds }) => measure::trials(subject, &new_pool, settings, seeds)?,
                Some(Verb::Sample { count }) => measure::sample(subject, &pool, &confinement, settings.seed, count)?,
                Some(Verb::Update) => run.update(subject, &earlier, &pool, &confinement)?,
                _ => run.generate(subject, &earlier, &pool, settings, &confinement)?,
            }
        }
    }
    if !is_any_selected && !selection.only.is_empty() {
        bail!(Usage("no function matches `--function`; `cargo evotest list` shows their names".to_owned()));
    }
    if matches!(options.verb, None | Some(Verb::Update)) {
        let seconds = &mut run.report.seconds;
        seconds.build = started.elapsed().as_secs_f64() - seconds.search - seconds.write;
        run.finish()?;
    }
    Ok(())
}

impl Run<'_> {
    fn list(&self, subject: &Subject<'_>) {
        for index in functions::listed(subject) {
            let function = &subject.api.functions[index];
            let place = format!("{}:{}", self.workspace.relative(&function.file), function.line);
            self.ui.listing(
                &function.full_name(&subject.api, &subject.unit.crate_name()),
                &place,
                functions::obstacle(subject, index).as_deref(),
            );
        }
    }

    fn update(
        &mut self,
        subject: &Subject<'_>,
        earlier: &[EarlierFile],
        pool: &WorkerPool,
        confinement: &Confinement,
    ) -> Result<()> {
        let mut replayed = suite::replay(&subject.problem, pool, subject)?.earlier.into_iter();
        let mut fresh = |file: &EarlierFile| {
            file.programs.iter().map(|program| program.as_ref().and_then(|_| replayed.next()?)).collect()
        };
        let updated =
            output::update::update(subject, earlier, &earlier.iter().map(&mut fresh).collect::<Vec<_>>(), confinement)?;
        self.report.warnings.extend(
            updated.left.iter().map(|name| format!("`{name}` fails, and is left alone since you have edited it")),
        );
        self.report.tests.rewritten += updated.rewritten;
        self.report.tests.removed += updated.removed;
        self.changes.0.extend(updated.changes.0);
        Ok(())
    }

    fn generate(
        &mut self,
        subject: &Subject<'_>,
        earlier: &[EarlierFile],
        pool: &WorkerPool,
        settings: Settings,
        confinement: &Confinement,
    ) -> Result<()> {
        let (problem, started) = (&subject.problem, Instant::now());
        self.ui.status("Searching", &subject.unit.title());
        let progress = self.ui.progress(problem.goals.total());
        let archive = search::search(problem, settings, pool, &|archive| {
            progress.show(archive.coverage.met, archive.evaluations)
        })?;
        drop(progress);
        let searched = Instant::now();

        self.ui.status("Shrinking", &format!("{} programs, from {} cases", archive.entries.len(), archive.evaluations));
        let suite = suite::build(problem, &archive, pool, subject, self.options.search.minimizer)?;
        self.ui.status("Verifying", &format!("{} tests", suite.tests.len()));
        let written = output::prepare(subject, &suite.tests, earlier, confinement)?;

        let (report, fated) = (&mut self.report, || suite.tests.iter().zip(&written.fates));
        let dropped = || {
            fated().filter_map(|(test, fate)| {
                if let Fate::Dropped(reason) = fate { Some((&test.footprint, reason.as_str())) } else { None }
            })
        };
        let tests = |is_wanted: fn(&Fate) -> bool| {
            suite.earlier.iter().flatten().chain(fated().filter(move |(_, fate)| is_wanted(fate)).map(|(test, _)| test))
        };
        let lost = dropped().chain(suite.unassertable.iter().map(|footprint| (footprint, UNASSERTABLE))).collect();
        let coverage = Coverage::of(
            &problem.goals,
            tests(|fate| matches!(fate, Fate::Added | Fate::Present)).map(|test| &test.footprint),
        );
        report.functions.extend(functions::describe(
            subject,
            &Results {
                archive: &archive,
                coverage,
                lost,
                approached: &suite.approached,
                path_order: settings.path_order,
            },
        ));
        for test in tests(|fate| *fate != Fate::Refuted) {
            let Purpose::Reproduces(finding) = &test.purpose else { continue };
            let text = subject.mirror.text_of(&self.workspace.root().join(&finding.file)).unwrap_or_default();
            let source = text.lines().nth((finding.line as usize).saturating_sub(1)).unwrap_or_default().to_owned();
            report.findings.push(Reproduced {
                finding: finding.clone(),
                reproducer: output::reproducer(subject, test),
                source,
            });
        }
        report.tests.added += written.fates.iter().filter(|fate| **fate == Fate::Added).count();
        report.tests.present += earlier.iter().map(|file| file.programs.len()).sum::<usize>();
        report.tests.unread.extend(earlier.iter().flat_map(EarlierFile::unread));
        report.tests.failing.extend(written.failing);
        report.tests.dropped.extend(dropped().map(|(_, reason)| reason.to_owned()));
        report.warnings.extend(written.warnings);
        report.evaluations += archive.evaluations;
        report.seconds.search += (searched - started).as_secs_f64();
        report.seconds.write += searched.elapsed().as_secs_f64();
        self.changes.0.extend(written.changes.0);
        Ok(())
    }

    fn finish(mut self) -> Result<()> {
        let workspace = self.workspace;
        self.report.tests.files = self.changes.real().map(|(path, _)| workspace.relative(path)).collect();
        self.report.findings.sort_by(|a, b| (&a.finding.file, a.finding.line).cmp(&(&b.finding.file, b.finding.line)));
        self.report.findings.dedup_by(|a, b| {
            (&a.finding.file, a.finding.line, a.finding.kind) == (&b.finding.file, b.finding.line, b.finding.kind)
        });
        let place = workspace.work.join("report.json");
        self.report.save(&place)?;
        let is_update = self.options.verb.is_some();
        if self.options.output.dry_run || is_update && !self.options.output.quiet {
            ui::print_verbatim(&self.changes.diff(|path| workspace.relative(path)));
        }
        if !self.options.output.dry_run {
            self.changes.apply()?;
        }
        if is_update {
            self.ui.update_summary(&self.report)
        } else {
            self.ui.summary(&self.report, &workspace.relative(&place))
        }
        Ok(())
    }
}
