//! Finds the functions for which `update` has to search again, since they may have lost coverage.

use std::collections::BTreeSet;

use super::author::Author;
use super::follow::Followed;
use super::items::Declarations;
use super::read::StoredFile;
use crate::project::api::FunctionId;
use crate::project::selection::Part;

impl Author<'_> {
    /// The functions to search again: those that the given `tests` name, and any new ones that may have replaced them.
    pub(super) fn uncovered(
        &self,
        followed: &Followed,
        tests: &BTreeSet<usize>,
        all: &[&StoredFile],
    ) -> BTreeSet<FunctionId> {
        let file = &followed.file;
        if tests.is_empty() {
            return BTreeSet::new();
        }
        let named = tests.iter().flat_map(|&test| self.named_in(file, test));
        let mut uncovered: BTreeSet<FunctionId> = named.collect();
        if followed.has_lost_item {
            uncovered.extend(self.newcomers(file, all));
        }
        uncovered.retain(|&it| self.planner.choices[it].part == Part::Target);
        uncovered
    }

    /// The functions that belong in this test file, but that neither the lock file nor any stored case mentions.
    fn newcomers(&self, file: &StoredFile, all: &[&StoredFile]) -> Vec<FunctionId> {
        let cases = all.iter().flat_map(|it| &it.cases);
        let statements = cases.flat_map(|(_, it)| &it.case.statements);
        let called = statements.filter_map(|it| self.planner.catalog[it.op].function);
        let called: BTreeSet<FunctionId> = called.collect();
        let sources = self.layout.sources(&file.destination);
        let has_module = !sources.is_empty() && !file.is_orphan;

        let now = Declarations::of(&self.layout);
        let mut newcomers = Vec::new();
        for (path, declared) in &now.0 {
            let is_here = !has_module || declared.is_in(&sources);
            let is_alike = declared.is_public == file.destination.is_public();
            if is_here && is_alike && !all.iter().any(|it| it.notes.knows(path)) {
                newcomers.extend(declared.function.filter(|it| !called.contains(it)));
            }
        }
        newcomers
    }
}
