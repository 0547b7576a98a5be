//! From a suite to files: render, format, verify on the plain crate, and write.

pub mod earlier;
mod expression;
mod file;
mod gate;
pub mod layout;
mod literal;
mod name;
pub mod portable;
mod recover;
mod render;
mod syntax;
pub mod update;
mod verify;
mod written;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use crate::cargo::diagnostic::Complaint;
use crate::findings::Symptom;
use crate::output::written::Outline;
use crate::subject::Subject;
use crate::suite::{Purpose, Test};
use crate::system::confine::Confinement;
use crate::tree::Changes;
use earlier::EarlierFile;
use file::{Entry, Existing, Namespace};
use layout::Destination;
use verify::Stage;

/// Each round of errors hides those of the compiler's later passes, and a fix may raise a lint.
const ROUNDS: usize = 10;

const NO_STD_PREAMBLE: &str = "extern crate std;\n\n#[allow(unused_imports)]\nuse self::std::{format, prelude::v1::*, vec};\n";

#[derive(Clone, Debug, PartialEq)]
pub enum Fate {
    Added,
    /// An earlier run wrote it.
    Present,
    /// With the reason.
    Dropped(String),
    /// It is a reproducer, and the plain crate has no such fault.
    Refuted,
}

pub struct Written {
    /// One for each test of the suite.
    pub fates: Vec<Fate>,
    /// The full name of each that is added.
    pub names: BTreeMap<usize, String>,
    pub changes: Changes,
    pub warnings: BTreeSet<String>,
    /// The tests of earlier runs that fail now, each with what it printed.
    pub failing: BTreeMap<String, String>,
}

struct Candidate {
    index: usize,
    entry: Entry,
    is_pedantic: bool,
}

/// The tests that go into one file.
struct Sheet {
    destination: Destination,
    path: PathBuf,
    existing: Existing,
    candidates: Vec<Candidate>,
    /// Lints that are raised outside any test.
    allowed: BTreeSet<String>,
}

struct Author<'a> {
    subject: &'a Subject<'a>,
    tests: &'a [Test],
    fates: Vec<Fate>,
    warnings: BTreeSet<String>,
    failing: BTreeMap<String, String>,
}

/// A test's statements on one line, as a report shows them.
pub fn reproducer(subject: &Subject<'_>, test: &Test) -> String {
    let mut lines = render::statements(subject, test, false);
    lines.last_mut().into_iter().for_each(|last| {
        *last = last
            .trim_start_matches("let _ = ")
            .trim_end_matches(';')
            .to_owned()
    });
    Namespace::new(
        &subject.problem.catalog,
        &subject.unit.crate_name(),
        &Outline::default(),
    )
    .resolve(&lines.join(" "))
}

/// The changes that add `tests` to the tree. They have been compiled and run, but are not yet made.
pub fn prepare(
    subject: &Subject<'_>,
    tests: &[Test],
    earlier: &[EarlierFile],
    confinement: &Confinement,
) -> Result<Written> {
    let mut author = Author {
        subject,
        tests,
        fates: vec![Fate::Added; tests.len()],
        warnings: BTreeSet::new(),
        failing: BTreeMap::new(),
    };
    let (mut sheets, mut changes) = (author.sheets()?, Changes::default());
    let named = |sheet: &Sheet| {
        Vec::from_iter(
            sheet
                .candidates
                .iter()
                .map(|it| (it.index, sheet.destination.prefix() + &it.entry.name)),
        )
    };
    let mut names: BTreeMap<usize, String> = sheets.iter().flat_map(named).collect();
    for is_public in [true, false] {
        let is_here =
            |destination: &Destination| matches!(destination, Destination::Public(_)) == is_public;
        let own: Vec<Sheet> = sheets
            .extract_if(.., |sheet| is_here(&sheet.destination))
            .collect();
        let names = |file: &'_ EarlierFile| {
            Vec::from_iter(
                file.existing
                    .outline
                    .tests
                    .iter()
                    .filter(|test| !test.is_ignored)
                    .map(|test| file.destination.prefix() + &test.name),
            )
        };
        let old: Vec<String> = earlier
            .iter()
            .filter(|file| is_here(&file.destination))
            .flat_map(names)
            .collect();
        if !own.is_empty() || !old.is_empty() {
            let stage = Stage::new(subject, is_public)?;
            changes
                .0
                .extend(author.verified(own, &stage, confinement)?.0);
            author.failing.extend(stage.failures(confinement, &old)?);
        }
    }
    names.retain(|&index, _| author.fates[index] == Fate::Added);
    Ok(Written {
        fates: author.fates,
        names,
        changes,
        warnings: author.warnings,
        failing: author.failing,
    })
}

impl Author<'_> {
    fn sheets(&mut self) -> Result<Vec<Sheet>> {
        let (subject, catalog) = (self.subject, &self.subject.problem.catalog);
        let mut groups: BTreeMap<Destination, Vec<usize>> = BTreeMap::new();
        for (index, test) in self.tests.iter().enumerate() {
            groups
                .entry(Destination::of(subject, test).context("a test does not pass the checker")?)
                .or_default()
                .push(index);
        }
        let mut sheets = Vec::new();
        for (destination, mut indexes) in groups {
            let path = destination.file(subject);
            let existing = earlier::existing(&path)?.unwrap_or_default();
            // In the order of the source, and then from the simplest.
            indexes.sort_by_key(|&index| {
                let test = &self.tests[index];
                (
                    catalog[test.program.statements[test.subject].op].function,
                    test.purpose != Purpose::Passes,
                    test.program.weight(),
                )
            });
            let mut candidates: Vec<Candidate> = indexes
                .into_iter()
                .map(|index| Candidate {
                    index,
                    entry: render::entry(subject, &self.tests[index], false),
                    is_pedantic: false,
                })
                .collect();
            let (root, mut known) = (
                destination.root(subject),
                &existing.ledger | &existing.outline.fingerprints(),
            );
            let mut texts = Namespace::new(catalog, &root, &existing.outline)
                .tests(candidates.iter().map(|it| &it.entry))
                .into_iter();
            candidates.retain(|candidate| {
                self.fates[candidate.index] = match Outline::of(&texts.next().unwrap_or_default()) {
                    Ok(outline) if known.insert(outline.tests[0].fingerprint) => Fate::Added,
                    Ok(_) => Fate::Present,
                    Err(error) => Fate::Dropped(format!("it does not parse: {error}")),
                };
                self.fates[candidate.index] == Fate::Added
            });
            let tests: Vec<&Test> = candidates
                .iter()
                .map(|candidate| &self.tests[candidate.index])
                .collect();
            let names = name::names(
                subject.problem,
                &tests,
                existing
                    .outline
                    .names
                    .iter()
                    .map(|(name, _)| name.clone())
                    .collect(),
            );
            candidates
                .iter_mut()
                .zip(names)
                .for_each(|(candidate, name)| candidate.entry.name = name);
            sheets.extend((!candidates.is_empty()).then(|| Sheet {
                destination,
                path,
                existing,
                candidates,
                allowed: BTreeSet::new(),
            }));
        }
        Ok(sheets)
    }

    fn text(&mut self, sheet: &Sheet) -> Result<String> {
        let (root, old) = (sheet.destination.root(self.subject), &sheet.existing.text);
        let mut namespace = Namespace::new(
            &self.subject.problem.catalog,
            &root,
            &sheet.existing.outline,
        );
        let tests = namespace.tests(sheet.candidates.iter().map(|candidate| &candidate.entry));
        let needs_std =
            root == "crate" && self.subject.mirror.is_no_std && !sheet.existing.outline.has("std");
        let block = [
            if needs_std { NO_STD_PREAMBLE } else { "" },
            "\n",
            &namespace.block(&tests),
        ]
        .concat();
        let block = verify::formatted(self.subject, &sheet.path, block.trim_start())?
            .unwrap_or_else(|| {
                self.warnings
                    .insert("rustfmt did not run, so the tests are not formatted".to_owned());
                block.trim_start().to_owned()
            });
        let ledger = file::ledger(
            Outline::of(&block)?
                .tests
                .iter()
                .map(|test| test.fingerprint),
        );
        let allowed: String = sheet
            .allowed
            .iter()
            .map(|lint| format!("#![allow({lint})]\n"))
            .collect();
        let start = if old.is_empty() {
            file::header()
        } else {
            old.clone()
        };
        let (head, rest) = start.split_at(
            start
                .split_inclusive('\n')
                .take_while(|line| line.trim_start_matches('\u{feff}').starts_with("//"))
                .map(str::len)
                .sum(),
        );
        let start = layout::appended(head, &allowed) + rest;
        // rustfmt may be set to write CRLF.
        let start = if old.is_empty() && block.contains("\r\n") {
            start.replace('\n', "\r\n")
        } else {
            start
        };
        Ok(layout::appended(&start, &format!("\n{block}\n{ledger}")))
    }

    fn changes(&mut self, sheets: &mut [Sheet]) -> Result<Changes> {
        let (subject, mut changes) = (self.subject, Changes::default());
        for sheet in sheets
            .iter_mut()
            .filter(|sheet| !sheet.candidates.is_empty())
        {
            let parent = changes.of(&sheet.destination.parent(subject))?;
            if parent.new.is_empty() && matches!(sheet.destination, Destination::Public(_)) {
                parent.new = layout::new_root(subject);
            }
            match sheet.destination.tie(
                subject,
                parent.old.as_deref().unwrap_or_default(),
                &parent.new,
            ) {
                Ok(text) => parent.new = text,
                Err(error) => {
                    sheet.candidates.drain(..).for_each(|candidate| {
                        self.fates[candidate.index] = Fate::Dropped(error.to_string())
                    });
                    continue;
                }
            }
            changes.of(&sheet.path)?.new = self.text(sheet)?;
            if matches!(sheet.destination, Destination::Public(_)) {
                let manifest = changes.of(subject.unit.package.manifest_path.as_std_path())?;
                manifest.new = layout::declared(&manifest.new, subject.unit.edition())?
                    .unwrap_or_else(|| manifest.new.clone());
            }
        }
        Ok(changes)
    }

    /// Mends or drops tests until all that are left compile without a warning, and pass.
    fn verified(
        &mut self,
        mut sheets: Vec<Sheet>,
        stage: &Stage<'_>,
        confinement: &Confinement,
    ) -> Result<Changes> {
        let mut has_tried_hangs = false;
        for _ in 0..ROUNDS {
            let changes = self.changes(&mut sheets)?;
            if changes.0.is_empty() && !stage.has_root() {
                return Ok(changes);
            }
            let (compiled, mut has_changed) = (stage.compile(&changes)?, false);
            for sheet in sheets
                .iter_mut()
                .filter(|sheet| !sheet.candidates.is_empty())
            {
                has_changed |=
                    self.mend(sheet, &changes.0[&sheet.path].new, &compiled.complaints)?;
            }
            if !has_changed && !compiled.succeeded {
                bail!(
                    "the tests that are already there do not compile; `cargo evotest update` mends those that it wrote:\n\n{}",
                    compiled.explain()
                );
            }
            if has_changed {
                continue;
            }
            has_changed = !std::mem::replace(&mut has_tried_hangs, true)
                && self.drop_slow(&mut sheets, stage, confinement)?;
            if !(self.drop_failures(&mut sheets, stage, confinement)? || has_changed) {
                return Ok(changes);
            }
        }
        bail!("the written tests still do not compile after {ROUNDS} rounds; please report this")
    }

    /// Answers the complaints about the new part of a file. False if there are none.
    fn mend(&mut self, sheet: &mut Sheet, text: &str, complaints: &[Complaint]) -> Result<bool> {
        let (outline, old_lines) = (
            Outline::of(text)?,
            sheet.existing.text.lines().count() as u32,
        );
        let (mut errors, mut has_changed): (BTreeMap<String, &str>, bool) =
            (BTreeMap::new(), false);
        for complaint in complaints {
            let Some((_, line)) = complaint
                .places
                .iter()
                .find(|(file, line)| *file == sheet.path && *line > old_lines)
            else {
                continue;
            };
            let name = outline
                .tests
                .iter()
                .find(|test| test.lines.contains(line))
                .map(|test| &test.name);
            let mut blamed = sheet
                .candidates
                .iter_mut()
                .filter(|candidate| name.is_none_or(|name| *name == candidate.entry.name));
            match complaint.code.clone().filter(|_| !complaint.is_error) {
                Some(lint) if name.is_none() => has_changed |= sheet.allowed.insert(lint),
                Some(lint) => {
                    has_changed |= blamed
                        .next()
                        .is_some_and(|candidate| candidate.entry.allowed.insert(lint))
                }
                None if complaint.is_error => {
                    // An error in an import or a helper is that of the tests which name it.
                    let source = text.lines().nth(*line as usize - 1).unwrap_or_default();
                    let named: Vec<&str> = complaint
                        .message
                        .split('`')
                        .skip(1)
                        .step_by(2)
                        .filter_map(|path| path.rsplit("::").next())
                        .collect();
                    let uses =
                        |candidate: &&mut Candidate| match source.starts_with("use ")
                            || source.ends_with(',')
                        {
                            true => candidate.entry.statements.iter().any(|it| {
                                named.iter().any(|name| it.contains(&format!("::{name}")))
                            }),
                            false => candidate
                                .entry
                                .statements
                                .iter()
                                .any(|it| it.contains("«helper::")),
                        };
                    errors.extend(
                        blamed
                            .filter(|candidate| name.is_some() || uses(candidate))
                            .map(|it| (it.entry.name.clone(), complaint.message.as_str())),
                    );
                }
                None => {}
            }
        }
        sheet
            .candidates
            .retain_mut(|candidate| match errors.get(&candidate.entry.name) {
                Some(error) if std::mem::replace(&mut candidate.is_pedantic, true) => {
                    self.fates[candidate.index] =
                        Fate::Dropped(format!("it does not compile: {error}"));
                    false
                }
                Some(_) => {
                    candidate.entry.statements =
                        render::statements(self.subject, &self.tests[candidate.index], true);
                    true
                }
                None => true,
            });
        Ok(has_changed || !errors.is_empty())
    }

    /// Drops each reproducer of a hang that returns after all. False if there is none.
    fn drop_slow(
        &mut self,
        sheets: &mut [Sheet],
        stage: &Stage<'_>,
        confinement: &Confinement,
    ) -> Result<bool> {
        let mut has_dropped = false;
        for sheet in sheets {
            for Candidate { index, entry, .. } in &sheet.candidates {
                let is_hang = matches!(&self.tests[*index].purpose, Purpose::Reproduces(it) if it.kind.symptom() == Symptom::Hangs);
                if is_hang
                    && stage.returns(confinement, &(sheet.destination.prefix() + &entry.name))?
                {
                    (self.fates[*index], has_dropped) = (Fate::Refuted, true);
                }
            }
            sheet
                .candidates
                .retain(|candidate| self.fates[candidate.index] != Fate::Refuted);
        }
        Ok(has_dropped)
    }

    /// Drops each test that fails, and each reproducer that does not. False if there is none.
    fn drop_failures(
        &mut self,
        sheets: &mut [Sheet],
        stage: &Stage<'_>,
        confinement: &Confinement,
    ) -> Result<bool> {
        let must_pass = |candidate: &Candidate| match &self.tests[candidate.index].purpose {
            Purpose::Reproduces(finding) => {
                (finding.kind.symptom() == Symptom::Fails).then_some(false)
            }
            _ => Some(true),
        };
        let names = |sheet: &Sheet| {
            Vec::from_iter(
                sheet
                    .candidates
                    .iter()
                    .filter(|it| must_pass(it).is_some())
                    .map(|it| sheet.destination.prefix() + &it.entry.name),
            )
        };
        let (failures, mut has_dropped) = (
            stage.failures(
                confinement,
                &sheets.iter().flat_map(names).collect::<Vec<String>>(),
            )?,
            false,
        );
        for sheet in sheets {
            let failure = |candidate: &Candidate| {
                failures.get(&(sheet.destination.prefix() + &candidate.entry.name))
            };
            for candidate in sheet.candidates.extract_if(.., |candidate| {
                must_pass(candidate) == Some(failure(candidate).is_some())
            }) {
                self.fates[candidate.index] =
                    match (failure(&candidate), &self.tests[candidate.index].purpose) {
                        (Some(said), _) => {
                            Fate::Dropped(format!("the plain crate behaves otherwise: {said}"))
                        }
                        (None, Purpose::Reproduces(finding)) => {
                            match finding.kind.why_a_reproducer_may_pass() {
                                Some(reason) => Fate::Dropped(reason.to_owned()),
                                None => Fate::Refuted,
                            }
                        }
                        (None, _) => Fate::Refuted,
                    };
                has_dropped = true;
            }
        }
        Ok(has_dropped)
    }
}
