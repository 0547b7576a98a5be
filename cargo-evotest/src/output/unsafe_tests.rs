//! Finds the stored tests that could touch the user's files, and moves them into a scratch folder or removes them.
//!
//! An earlier release wrote such tests, and a test becomes one when its code starts to use files.

use anyhow::Result;

use super::plan::{Action, Step, why_program_is_unsafe};
use super::read::{CaseId, StoredFile};
use super::splice::Edit;
use super::verify::{Fresh, Revision};
use super::{Author, Revised};
use crate::api::FunctionId;
use crate::catalog::FileAccess;
use crate::catalog::lower::scratch::MARK;
use crate::catalog::world::EMPTY;
use crate::tree::Changes;

impl Author<'_> {
    /// Changes no expectation. A test that the user has edited is only named in a warning.
    pub fn make_safe(&self, changes: &mut Changes) -> Result<Revised> {
        let stored = self.read(changes)?;
        let nothing = Fresh::new();
        let mut revisions = Vec::new();
        let mut warnings = Vec::new();
        let mut has_edits = false;
        for file in &stored {
            let mut revision = Revision::new(&self.planner, file, Some(&nothing));
            // One that fails is left to the verb.
            revision.unselected = (0..file.outline.tests.len()).collect();
            for (number, test) in file.outline.tests.iter().enumerate() {
                let name = file.full_name(&test.name);
                let edits = file
                    .case_ids(number)
                    .filter_map(|id| Some((id, self.remedy(file, id)?)));
                let edits: Vec<(CaseId, Edit)> = edits.collect();
                if edits.is_empty() {
                    warnings.extend(self.is_unknown(file, number).then(|| {
                        format!("`{name}` is not checked for what it can do to your files; `cargo evotest update` does that")
                    }));
                } else if file.case_ids(number).all(|id| file.is_removable(id)) {
                    has_edits = true;
                    revision.edit(edits);
                } else {
                    warnings.push(format!(
                        "`{name}` could touch files outside a scratch folder, and is left alone since you have edited it; \
                         read it before you run it"
                    ));
                }
            }
            revisions.push(revision);
        }
        let mut revised = Revised::default();
        if has_edits {
            revised = self.revise(&mut revisions, changes)?;
        }
        Ok(Revised {
            warnings,
            ..revised
        })
    }

    /// What makes a stored case safe. `None` if it is.
    fn remedy(&self, file: &StoredFile, id: CaseId) -> Option<Edit> {
        let catalog = self.planner.catalog;
        let test = &file.outline.tests[id.test];
        let has_folder = file.text[test.bytes.clone()].contains(MARK);
        let gate = (has_folder && !test.is_only_for_unix()).then_some(Edit::Isolate(None));
        let Some(program) = file.program(id) else {
            return match self.access_by_names(file, id.test) {
                FileAccess::Changes if test.is_reproducer => Some(Edit::Remove),
                FileAccess::Changes | FileAccess::Reads if !has_folder => Some(Edit::Remove),
                _ => gate,
            };
        };
        if why_program_is_unsafe(catalog, program, test.is_reproducer).is_none() {
            return gate;
        }
        // Another system can neither judge a test nor give it a folder, so it is left to a run on Linux.
        if program.file_access(catalog) == FileAccess::Unknown {
            return gate;
        }
        let Some((world, isolated)) = catalog.world.as_ref().zip(program.in_world(catalog)) else {
            return Some(Edit::Remove);
        };
        if why_program_is_unsafe(catalog, &isolated, test.is_reproducer).is_some() {
            return Some(Edit::Remove);
        }
        let empty = &catalog[world.scratch].forms()[EMPTY as usize].literal;
        Some(Edit::Isolate(Some(Step::new(Action::Enter, empty.clone()))))
    }

    /// The most that the functions can do whose names stand in a test.
    fn access_by_names(&self, file: &StoredFile, test: usize) -> FileAccess {
        let named = self.named_in(file, test);
        let ops = self.planner.catalog.ops.iter();
        let called = ops.filter(|op| op.function.is_some_and(|it| named.contains(&it)));
        FileAccess::of(called.map(|op| op.effects))
    }

    /// Whether it is a reproducer of a function that this run has not built, such as a private one.
    fn is_unknown(&self, file: &StoredFile, test: usize) -> bool {
        let ops = &self.planner.catalog.ops;
        let is_built = |id: FunctionId| {
            ops.iter()
                .any(|op| op.function == Some(id) && op.is_usable())
        };
        let is_read = file.case_ids(test).all(|id| file.program(id).is_some());
        file.outline.tests[test].is_reproducer
            && !is_read
            && !self.named_in(file, test).into_iter().all(is_built)
    }
}
