//! Finds the stored tests that could touch the user's files, and moves them into a temporary directory or removes them.
//!
//! An earlier release wrote such tests, and a test also becomes one when the code that it calls starts to use files.

use std::collections::BTreeMap;

use anyhow::Result;

use super::author::Author;
use super::read::{CaseId, StoredFile};
use super::repair::{Fresh, RevisedFile};
use super::splice::CaseEdit;
use crate::build::lower::temp_dir::MARK;
use crate::model::catalog::FileAccess;
use crate::model::catalog::environment::EMPTY;
use crate::project::api::FunctionId;
use crate::write::plan::{Action, Step, why_case_is_unsafe};
use crate::write::{Changes, Failures, Revised};

/// The edits that make each unsafe test safe, keyed by the test's full name.
type Remedies = BTreeMap<String, Vec<(CaseId, CaseEdit)>>;

fn left_alone(test: &str, reason: &str) -> String {
    format!(
        "`{test}` could touch files outside a temporary directory, and is left alone since {reason}; read it before you run it"
    )
}

impl Author<'_> {
    /// Isolates or removes the unsafe tests, changing no expected value. A test that the user has edited, or that would
    /// fail in isolation, only gets a warning.
    pub fn make_safe(&self, changes: &mut Changes) -> Result<Revised> {
        let stored = self.read(changes)?;
        let mut revised = Revised::default();
        let mut remedies = self.remedies(&stored, &mut revised.warnings);
        while !remedies.is_empty() {
            let mut tried = changes.clone();
            let failures = self.apply(&stored, &remedies, &mut tried)?;
            let is_moved =
                |(_, edit): &(CaseId, CaseEdit)| matches!(edit, CaseEdit::Isolate(Some(_)));
            let mut failing = failures.into_keys();
            let broken = failing.find(|it| {
                remedies
                    .get(it)
                    .is_some_and(|edits| edits.iter().any(is_moved))
            });
            let Some(name) = broken else {
                *changes = tried;
                break;
            };
            remedies.remove(&name);
            revised
                .warnings
                .push(left_alone(&name, "it does not pass in one"));
        }
        for (_, edit) in remedies.values().flatten() {
            match edit {
                CaseEdit::Remove => revised.removed += 1,
                _ => revised.rewritten += 1,
            }
        }
        Ok(revised)
    }

    fn remedies(&self, stored: &[StoredFile], warnings: &mut Vec<String>) -> Remedies {
        let mut remedies = Remedies::new();
        for file in stored {
            for (number, test) in file.outline.tests.iter().enumerate() {
                let name = file.full_name(&test.name);
                let cases = file.case_ids(number);
                let edits =
                    Vec::from_iter(cases.filter_map(|id| Some((id, self.remedy(file, id)?))));
                if edits.is_empty() && self.is_unknown(file, number) {
                    warnings.push(format!(
                        "`{name}` is not checked for what it can do to your files; `cargo evotest update` does that"
                    ));
                } else if edits.is_empty() {
                    continue;
                } else if file.case_ids(number).all(|id| file.is_removable(id)) {
                    remedies.insert(name, edits);
                } else {
                    warnings.push(left_alone(&name, "you have edited it"));
                }
            }
        }
        remedies
    }

    /// Applies the edits and runs the tests. Returns the tests that then fail, without rewriting them.
    fn apply(
        &self,
        stored: &[StoredFile],
        remedies: &Remedies,
        changes: &mut Changes,
    ) -> Result<Failures> {
        let nothing = Fresh::new();
        let mut revisions = Vec::new();
        for file in stored {
            let mut revision = RevisedFile::new(&self.planner, file, Some(&nothing));
            revision.unselected = (0..file.outline.tests.len()).collect();
            let names = file.outline.tests.iter().map(|it| file.full_name(&it.name));
            revision.edit(
                names
                    .filter_map(|it| remedies.get(&it))
                    .flatten()
                    .cloned()
                    .collect(),
            );
            revisions.push(revision);
        }
        let (failures, _) = self.verify(&mut revisions, changes)?;
        Ok(failures)
    }

    /// The edit that makes a stored case safe, or `None` if it is safe already.
    fn remedy(&self, file: &StoredFile, id: CaseId) -> Option<CaseEdit> {
        let catalog = self.planner.catalog;
        let test = &file.outline.tests[id.test];
        let has_folder = file.text[test.bytes.clone()].contains(MARK);
        let gate = (has_folder && !test.is_only_for_unix()).then_some(CaseEdit::Isolate(None));
        let Some(case) = file.recovered(id) else {
            return match self.access_by_names(file, id.test) {
                FileAccess::Changes if test.is_reproducer => Some(CaseEdit::Remove),
                FileAccess::Changes | FileAccess::Reads if !has_folder => Some(CaseEdit::Remove),
                _ => gate,
            };
        };
        if why_case_is_unsafe(catalog, case, test.is_reproducer).is_none() {
            return gate;
        }
        // Only Linux can observe a test's file access or isolate it, so the case is left to a run on Linux.
        if case.file_access(catalog) == FileAccess::Unknown {
            return gate;
        }
        let Some((environment, isolated)) =
            catalog.environment.as_ref().zip(case.isolated(catalog))
        else {
            return Some(CaseEdit::Remove);
        };
        if why_case_is_unsafe(catalog, &isolated, test.is_reproducer).is_some() {
            return Some(CaseEdit::Remove);
        }
        let empty = &catalog[environment.temp_dir].forms()[EMPTY as usize].literal;
        Some(CaseEdit::Isolate(Some(Step::new(
            Action::Enter,
            empty.clone(),
        ))))
    }

    /// The strongest file access among the functions whose names occur in a test.
    fn access_by_names(&self, file: &StoredFile, test: usize) -> FileAccess {
        let named = self.named_in(file, test);
        let ops = self.planner.catalog.ops.iter();
        let called = ops.filter(|op| op.function.is_some_and(|it| named.contains(&it)));
        FileAccess::of(called.map(|op| op.effects))
    }

    /// Whether a test is a reproducer that names a function which this run has not built, such as a private one.
    fn is_unknown(&self, file: &StoredFile, test: usize) -> bool {
        let ops = &self.planner.catalog.ops;
        let is_built = |id: FunctionId| {
            ops.iter()
                .any(|op| op.function == Some(id) && op.is_usable())
        };
        let is_read = file.case_ids(test).all(|id| file.recovered(id).is_some());
        file.outline.tests[test].is_reproducer
            && !is_read
            && !self.named_in(file, test).into_iter().all(is_built)
    }
}
