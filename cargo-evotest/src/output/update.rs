//! `update`: makes the written tests say what the code does now. A test that the user edited is left alone.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use anyhow::{Result, bail};

use super::earlier::EarlierFile;
use super::file::{self, Entry, Namespace};
use super::layout::{Destination, appended, like};
use super::verify::{Stage, formatted};
use super::{ROUNDS, name, render};
use crate::cargo::diagnostic::Complaint;
use crate::output::written::Outline;
use crate::subject::Subject;
use crate::suite::{Purpose, Test};
use crate::system::confine::Confinement;
use crate::tree::Changes;

#[derive(Default)]
pub struct Updated {
    pub changes: Changes,
    pub rewritten: usize,
    pub removed: usize,
    /// Edited tests that fail.
    pub left: Vec<String>,
}

#[derive(Clone)]
enum Edit {
    Keep,
    Rewrite(Entry),
    Remove,
}

struct Revision<'a> {
    file: &'a EarlierFile,
    /// For each test, what it would be if it were written now.
    fresh: &'a [Option<Test>],
    edits: Vec<Edit>,
    /// Imports that no longer resolve, or are no longer used.
    stale: BTreeSet<String>,
}

/// `fresh` has an entry for each test of each file.
pub fn update(
    subject: &Subject<'_>,
    files: &[EarlierFile],
    fresh: &[Vec<Option<Test>>],
    confinement: &Confinement,
) -> Result<Updated> {
    let mut updated = Updated::default();
    for is_public in [true, false] {
        let own = files
            .iter()
            .zip(fresh)
            .filter(|(file, _)| matches!(file.destination, Destination::Public(_)) == is_public);
        let mut revisions: Vec<Revision<'_>> = own
            .map(|(file, fresh)| Revision::new(subject, file, fresh))
            .collect();
        if !revisions.is_empty() {
            settle(
                subject,
                &mut revisions,
                &Stage::new(subject, is_public)?,
                confinement,
                &mut updated,
            )?;
        }
        for edit in revisions.iter().flat_map(|revision| &revision.edits) {
            updated.rewritten += usize::from(matches!(edit, Edit::Rewrite(_)));
            updated.removed += usize::from(matches!(edit, Edit::Remove));
        }
    }
    Ok(updated)
}

fn settle(
    subject: &Subject<'_>,
    revisions: &mut [Revision<'_>],
    stage: &Stage<'_>,
    confinement: &Confinement,
    updated: &mut Updated,
) -> Result<()> {
    for _ in 0..ROUNDS {
        let (mut changes, mut has_changed) = (Changes::default(), false);
        for revision in revisions.iter() {
            changes.of(&revision.file.path)?.new = revision.text(subject)?;
        }
        let compiled = stage.compile(&changes)?;
        for revision in revisions.iter_mut() {
            has_changed |= revision.mend(
                subject,
                &Outline::of(&changes.0[&revision.file.path].new)?,
                &compiled.complaints,
            );
        }
        if has_changed {
            continue;
        }
        if !compiled.succeeded {
            bail!(
                "a test that you have edited does not compile; fix it or delete it:\n\n{}",
                compiled.explain()
            );
        }
        let failures = stage.failures(
            confinement,
            &revisions
                .iter()
                .flat_map(Revision::running)
                .map(|(_, name)| name)
                .collect::<Vec<String>>(),
        )?;
        let mut left = Vec::new();
        for revision in revisions.iter_mut() {
            for (index, name) in revision
                .running()
                .into_iter()
                .filter(|(_, name)| failures.contains_key(name))
            {
                if revision.give_up(subject, index) {
                    has_changed = true
                } else {
                    left.push(name)
                }
            }
        }
        if !has_changed {
            updated.left.extend(left);
            updated.changes.0.extend(changes.0);
            return Ok(());
        }
    }
    bail!("the tests still do not compile after {ROUNDS} rounds; please report this")
}

impl<'a> Revision<'a> {
    fn new(subject: &Subject<'_>, file: &'a EarlierFile, fresh: &'a [Option<Test>]) -> Self {
        let mut revision = Self {
            file,
            fresh,
            edits: vec![Edit::Keep; fresh.len()],
            stale: BTreeSet::new(),
        };
        // The reproducer of a fault that has been fixed becomes an ordinary test.
        for (index, test) in file.existing.outline.tests.iter().enumerate() {
            if test.is_reproducer
                && fresh[index]
                    .as_ref()
                    .is_some_and(|fresh| !matches!(fresh.purpose, Purpose::Reproduces(_)))
            {
                revision.give_up(subject, index);
            }
        }
        revision
    }

    fn name(&self, index: usize) -> &str {
        if let Edit::Rewrite(entry) = &self.edits[index] {
            &entry.name
        } else {
            &self.file.existing.outline.tests[index].name
        }
    }

    /// The tests that must pass, with their full names.
    fn running(&self) -> Vec<(usize, String)> {
        let runs = |&index: &usize| match &self.edits[index] {
            Edit::Keep => !self.file.existing.outline.tests[index].is_ignored,
            Edit::Rewrite(entry) => !entry.attributes.contains("#[ignore"),
            Edit::Remove => false,
        };
        (0..self.edits.len())
            .filter(runs)
            .map(|index| (index, self.file.destination.prefix() + self.name(index)))
            .collect()
    }

    /// Rewrites a test, or removes it if that cannot be done or has not helped. False if it is the user's.
    fn give_up(&mut self, subject: &Subject<'_>, index: usize) -> bool {
        let outline = &self.file.existing.outline;
        if self.file.is_edited(&outline.tests[index]) {
            return false;
        }
        self.edits[index] = match (&self.edits[index], &self.fresh[index]) {
            (Edit::Keep, Some(test)) => {
                let names = outline
                    .names
                    .iter()
                    .map(|(name, _)| name.as_str())
                    .chain((0..self.edits.len()).map(|other| self.name(other)));
                let taken = names
                    .filter(|name| *name != self.name(index))
                    .map(str::to_owned)
                    .collect();
                let name = name::names(subject.problem, &[test], taken).concat();
                Edit::Rewrite(Entry {
                    name,
                    ..render::entry(subject, test, false)
                })
            }
            _ => Edit::Remove,
        };
        true
    }

    /// Answers the compiler's complaints about the text that `outline` is of. False if none can be.
    fn mend(&mut self, subject: &Subject<'_>, outline: &Outline, complaints: &[Complaint]) -> bool {
        let (mut broken, mut has_changed) = (BTreeSet::new(), false);
        for complaint in complaints {
            let Some((_, line)) = complaint
                .places
                .iter()
                .find(|(file, _)| *file == self.file.path)
            else {
                continue;
            };
            let test = outline.tests.iter().find(|test| test.lines.contains(line));
            match test
                .and_then(|test| (0..self.edits.len()).find(|&index| self.name(index) == test.name))
            {
                Some(index) if complaint.is_error => _ = broken.insert(index),
                Some(index) => {
                    if let (Edit::Rewrite(entry), Some(lint)) =
                        (&mut self.edits[index], &complaint.code)
                    {
                        has_changed |= entry.allowed.insert(lint.clone());
                    }
                }
                None if complaint.is_error
                    || complaint.code.as_deref() == Some("unused_imports") =>
                {
                    let named = complaint
                        .message
                        .split('`')
                        .skip(1)
                        .step_by(2)
                        .map(|path| path.trim_end_matches(" as _"));
                    let imports = outline
                        .imports
                        .iter()
                        .filter(|import| import.lines.contains(line))
                        .flat_map(|import| &import.paths);
                    let is_named = |(_, path): &&(String, String)| {
                        named
                            .clone()
                            .any(|name| format!("::{path}::").contains(&format!("::{name}::")))
                    };
                    imports
                        .filter(is_named)
                        .for_each(|(_, path)| has_changed |= self.stale.insert(path.clone()));
                }
                None => {}
            }
        }
        broken.into_iter().fold(has_changed, |has_changed, index| {
            self.give_up(subject, index) | has_changed
        })
    }

    fn text(&self, subject: &Subject<'_>) -> Result<String> {
        let (existing, root) = (&self.file.existing, self.file.destination.root(subject));
        let format = |code: String| {
            Ok::<String, anyhow::Error>(formatted(subject, &self.file.path, &code)?.unwrap_or(code))
        };
        let mut namespace = Namespace::new(&subject.problem.catalog, &root, &existing.outline);
        let mut splices: Vec<(RangeInclusive<u32>, String)> = Vec::new();
        let mut prints: BTreeMap<u32, Option<u32>> = BTreeMap::new();
        for (test, edit) in existing.outline.tests.iter().zip(&self.edits) {
            let code = match edit {
                Edit::Keep => continue,
                Edit::Rewrite(entry) => format(namespace.tests(std::iter::once(entry)).concat())?,
                Edit::Remove => String::new(),
            };
            prints.insert(
                test.fingerprint,
                Outline::of(&code)?
                    .tests
                    .first()
                    .map(|test| test.fingerprint),
            );
            splices.push((test.lines.clone(), code));
        }
        for import in existing.outline.imports.iter().filter(|import| {
            import
                .paths
                .iter()
                .any(|(_, path)| self.stale.contains(path))
        }) {
            let kept = import
                .paths
                .iter()
                .filter(|(_, path)| !self.stale.contains(path));
            splices.push((
                import.lines.clone(),
                format(file::imports(
                    kept.map(|(name, path)| (path.as_str(), name.as_str())),
                ))?,
            ));
        }
        let (mut text, mut is_gap) = (String::new(), false);
        for (number, line) in (1..).zip(existing.text.split_inclusive('\n')) {
            match splices.iter().find(|(lines, _)| lines.contains(&number)) {
                Some((lines, code)) if number == *lines.start() => {
                    (text, is_gap) = (text + &like(&existing.text, code), code.is_empty())
                }
                Some(_) => {}
                None if std::mem::take(&mut is_gap)
                    && line.trim().is_empty()
                    && text
                        .lines()
                        .last()
                        .is_some_and(|last| last.trim().is_empty()) => {}
                None => text += &file::revised_ledger(line, &prints),
            }
        }
        let additions = namespace.block(&[]);
        Ok(if additions.is_empty() {
            text
        } else {
            appended(&text, &format!("\n{}", format(additions)?))
        })
    }
}
