//! The tests that earlier runs wrote, as they stand in the tree.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::file::{Existing, Namespace};
use super::layout::{Destination, public_root};
use super::recover::Reader;
use crate::files;
use crate::output::written::{Outline, TestItem};
use crate::program::Program;
use crate::subject::Subject;

pub struct EarlierFile {
    pub destination: Destination,
    pub path: PathBuf,
    pub existing: Existing,
    /// One for each test of the file. `None` if it was edited beyond what a program can say, or calls what is gone.
    pub programs: Vec<Option<Program>>,
}

impl EarlierFile {
    /// The names of the tests that have no program.
    pub fn unread(&self) -> impl Iterator<Item = String> {
        let unread = self
            .existing
            .outline
            .tests
            .iter()
            .zip(&self.programs)
            .filter(|(_, program)| program.is_none());
        unread.map(|(test, _)| self.destination.prefix() + &test.name)
    }

    /// The names of the others, in the order of their programs.
    pub fn read_names(&self) -> impl Iterator<Item = String> {
        let read = self
            .existing
            .outline
            .tests
            .iter()
            .zip(&self.programs)
            .filter(|(_, program)| program.is_some());
        read.map(|(test, _)| self.destination.prefix() + &test.name)
    }

    pub fn is_edited(&self, test: &TestItem) -> bool {
        !self.existing.ledger.contains(&test.fingerprint)
    }
}

pub fn existing(path: &std::path::Path) -> Result<Option<Existing>> {
    files::read(path)?
        .map(Existing::read)
        .transpose()
        .with_context(|| format!("cannot use {}", path.display()))
}

pub fn read(subject: &Subject<'_>) -> Result<Vec<EarlierFile>> {
    let root = public_root(subject);
    let outline = files::read(&root)?
        .filter(|_| subject.unit.rlib.is_some())
        .map(|text| Outline::of(&text))
        .transpose();
    let modules = outline
        .with_context(|| format!("cannot use {}", root.display()))?
        .unwrap_or_default()
        .names;
    let public = modules
        .into_iter()
        .map(|(name, _)| Destination::Public(name.trim_start_matches("r#").to_owned()));
    let mut files = Vec::new();
    for destination in public.chain(
        subject
            .api
            .modules
            .keys()
            .cloned()
            .map(Destination::Private),
    ) {
        let path = destination.file(subject);
        // The user may keep modules of their own beside ours.
        if !files::read(&path)?.is_some_and(|text| Existing::is_ours(&text)) {
            continue;
        }
        let (existing, crate_name) = (
            existing(&path)?.unwrap_or_default(),
            destination.root(subject),
        );
        let mut reader = Reader::new(
            &subject.problem.catalog,
            Namespace::new(&subject.problem.catalog, &crate_name, &existing.outline),
        );
        let programs = existing
            .outline
            .tests
            .iter()
            .map(|test| reader.program(test.steps.as_ref()?))
            .collect();
        files.push(EarlierFile {
            destination,
            path,
            existing,
            programs,
        });
    }
    Ok(files)
}
