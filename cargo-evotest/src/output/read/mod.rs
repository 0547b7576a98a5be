//! Reads the tests that earlier runs wrote, as they stand in the tree.

mod cases;
mod outline;
mod recover;
mod skeleton;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::format;
use super::layout::{Destination, Layout};
use super::ledger::{self, Entry};
use crate::catalog::Catalog;
use crate::files;
use crate::program::Program;
pub use cases::StoredCase;
pub use outline::{Outline, StoredTest};
use recover::{Recovered, Recovery};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CaseId {
    pub test: usize,
    pub case: usize,
}

pub struct StoredFile {
    pub destination: Destination,
    pub path: PathBuf,
    /// What its tests call the crate.
    pub root: String,
    /// In today's format.
    pub text: String,
    /// It is not in the tree yet.
    pub is_new: bool,
    pub outline: Outline,
    /// Its part of the ledger.
    pub entries: Vec<Entry>,
    /// Each case that a program can say, with that program.
    pub programs: Vec<(CaseId, Recovered)>,
}

/// Every file of ours that the unit has.
pub fn all(layout: &Layout<'_>, catalog: &Catalog) -> Result<Vec<StoredFile>> {
    let mut files = Vec::new();
    for destination in layout.destinations()? {
        // The user may keep modules of their own beside ours.
        if files::read(&layout.file(&destination))?.is_some_and(|text| format::is_ours(&text)) {
            let mut file = StoredFile::read(layout, destination)?;
            file.programs = programs(catalog, &file.outline);
            files.push(file);
        }
    }
    Ok(files)
}

pub fn programs(catalog: &Catalog, outline: &Outline) -> Vec<(CaseId, Recovered)> {
    let mut recovery = Recovery::new(catalog);
    let mut programs = Vec::new();
    for (test, stored) in outline.tests.iter().enumerate() {
        let mut first_rows: Vec<Option<Program>> = vec![None; stored.tables.len()];
        for (case, own) in stored.cases.iter().enumerate() {
            let above = own.table.and_then(|table| first_rows[table].as_ref());
            let Some(recovered) = recovery.program(&own.steps, above) else {
                continue;
            };
            if let Some(table) = own.table {
                first_rows[table].get_or_insert_with(|| recovered.program.clone());
            }
            programs.push((CaseId { test, case }, recovered));
        }
    }
    programs
}

impl StoredFile {
    /// Without programs. A file that is not there reads as one with no tests.
    pub fn read(layout: &Layout<'_>, destination: Destination) -> Result<Self> {
        let path = layout.file(&destination);
        let stored = files::read(&path)?;
        let mut file = Self {
            root: layout.root(&destination),
            is_new: stored.is_none(),
            text: stored.unwrap_or_else(format::header),
            outline: Outline::default(),
            entries: Vec::new(),
            programs: Vec::new(),
            destination,
            path,
        };
        let parsed = file.parse(layout);
        parsed.with_context(|| format!("cannot use {}", file.path.display()))?;
        Ok(file)
    }

    fn parse(&mut self, layout: &Layout<'_>) -> Result<()> {
        if format::version(&self.text)? < format::FORMAT {
            let (text, fingerprints) = format::migrated(&self.text);
            self.text = text;
            self.entries.push(Entry {
                file: self.name(),
                test: ledger::MIGRATED.to_owned(),
                stamp: layout.stamp(None),
                fingerprints,
            });
        } else if !self.is_new {
            let text = files::read(&ledger::path_beside(&self.path))?.unwrap_or_default();
            let name = self.name();
            self.entries = ledger::read(&text).context("its ledger cannot be read")?;
            self.entries.retain(|entry| entry.file == name);
        }
        self.outline = self.outline_of(&self.text)?;
        Ok(())
    }

    /// Of this file's text, now or after a change.
    pub fn outline_of(&self, text: &str) -> Result<Outline> {
        Outline::of(text, &self.root, &self.recorded())
    }

    pub fn name(&self) -> String {
        self.path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }

    /// The fingerprints in the ledger.
    pub fn recorded(&self) -> BTreeSet<u32> {
        self.entries
            .iter()
            .flat_map(|entry| entry.fingerprints.iter().copied())
            .collect()
    }

    pub fn case(&self, id: CaseId) -> &StoredCase {
        &self.outline.tests[id.test].cases[id.case]
    }

    pub fn case_ids(&self, test: usize) -> impl Iterator<Item = CaseId> + use<> {
        (0..self.outline.tests[test].cases.len()).map(move |case| CaseId { test, case })
    }

    pub fn program(&self, id: CaseId) -> Option<&Program> {
        let found = self
            .programs
            .binary_search_by_key(&id, |(own, _)| *own)
            .ok()?;
        Some(&self.programs[found].1.program)
    }

    pub fn is_edited(&self, id: CaseId) -> bool {
        let case = self.case(id);
        let has_it = |entry: &Entry| entry.fingerprints.contains(&case.fingerprint);
        case.is_annotated || !self.entries.iter().any(has_it)
    }

    pub fn full_name(&self, test: &str) -> String {
        self.destination.prefix() + test
    }

    /// For each of its programs, the name of the test that has it.
    pub fn names_of_programs(&self) -> impl Iterator<Item = String> {
        let tests = self
            .programs
            .iter()
            .map(|(id, _)| &self.outline.tests[id.test]);
        tests.map(|test| self.full_name(&test.name))
    }

    /// The names of the tests that have a case with no program.
    pub fn unread(&self) -> Vec<String> {
        let tests = self.outline.tests.iter().enumerate();
        let unread =
            tests.filter(|&(test, _)| self.case_ids(test).any(|id| self.program(id).is_none()));
        unread.map(|(_, test)| self.full_name(&test.name)).collect()
    }

    /// The stamps of the entries from which the user has deleted a case, and not just edited one.
    pub fn pruned_stamps(&self) -> BTreeSet<u32> {
        let recorded = self.recorded();
        let tests = &self.outline.tests;
        let present: BTreeSet<u32> = tests.iter().flat_map(StoredTest::fingerprints).collect();
        let is_pruned = |entry: &&Entry| {
            let missing = entry.fingerprints.iter().filter(|it| !present.contains(it));
            let own = tests
                .iter()
                .filter(|it| it.name == entry.test || entry.test == ledger::MIGRATED);
            let edited = own
                .flat_map(StoredTest::fingerprints)
                .filter(|it| !recorded.contains(it));
            missing.count() > edited.count()
        };
        self.entries
            .iter()
            .filter(is_pruned)
            .map(|entry| entry.stamp)
            .collect()
    }
}
