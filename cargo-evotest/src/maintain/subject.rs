//! Works out which functions a stored test names, and which of them it tests.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use heck::ToSnakeCase;

use super::author::Author;
use super::comments;
use super::read::StoredFile;
use crate::project::api::FunctionId;
use crate::project::selection::{Part, Selection};
use crate::util::identifier::words;

impl Author<'_> {
    /// The tests of a file that are about a function which `--function` or `--skip` leaves out.
    pub(super) fn unselected(&self, file: &StoredFile, selection: &Selection) -> BTreeSet<usize> {
        let is_selected = |test: usize| match self.subject(file, test) {
            Some(function) => self.is_selected(function, selection),
            None => selection.only.is_empty(),
        };
        let tests = 0..file.outline.tests.len();
        tests.filter(|&test| !is_selected(test)).collect()
    }

    pub(super) fn is_selected(&self, function: FunctionId, selection: &Selection) -> bool {
        let api = self.planner.api;
        selection.admits(&api.functions[function].full_name(api, &self.layout.unit.crate_name()))
    }

    /// Whether a test names a function that must never be called.
    pub(super) fn names_skipped(&self, file: &StoredFile, test: usize) -> bool {
        let is_skipped =
            |id: FunctionId| matches!(self.planner.choices[id].part, Part::Excluded(_));
        self.named_in(file, test).into_iter().any(is_skipped)
    }

    /// The function that a test is about: of those it calls, the first in its name, as `withdraw` in
    /// `withdraw_changes_balance`.
    fn subject(&self, file: &StoredFile, test: usize) -> Option<FunctionId> {
        let functions = &self.planner.api.functions;
        let mut called = self.called_in(file, test);
        called.retain(|&id| functions[id].is_local && !functions[id].is_derived);
        let name = format!("_{}_", file.outline.tests[test].name);
        let merit = |&id: &FunctionId| {
            let function = &functions[id];
            let own = format!("_{}_", function.name.to_snake_case());
            let place = name.find(&own).map(|start| (Reverse(start), own.len()));
            // A test of a trait method may be named after an operator or a conversion, so such a method wins a draw.
            (place, function.of_trait.is_some())
        };
        called.into_iter().max_by_key(merit)
    }

    /// The functions that a test calls, in order, or those it names if none of its cases can be recovered.
    fn called_in(&self, file: &StoredFile, test: usize) -> Vec<FunctionId> {
        let Some(case) = file.case_ids(test).find_map(|id| file.recovered(id)) else {
            return self.named_in(file, test);
        };
        let ops = case
            .statements
            .iter()
            .map(|it| &self.planner.catalog[it.op]);
        ops.filter_map(|op| op.function).collect()
    }

    /// The functions that a test may call, judging only by the identifiers in its code.
    pub(super) fn named_in(&self, file: &StoredFile, test: usize) -> Vec<FunctionId> {
        let code = comments::bare_code(&file.text[file.outline.tests[test].bytes.clone()]);
        let named: BTreeSet<&str> = words(&code).collect();
        let mut types: BTreeSet<&str> = words(&file.text).collect();
        types.extend(file.notes.declarations.iter().map(|it| it.name()));
        let is_named = |&id: &FunctionId| {
            let function = &self.planner.api.functions[id];
            let Some(owner) = &function.owner else {
                return named.contains(&*function.name);
            };
            let owner = owner.peeled().short_name();
            // An operator or a conversion calls a trait's method without its name.
            named.contains(&*function.name) && types.contains(owner)
                || function.of_trait.is_some() && named.contains(owner)
        };
        self.planner.api.function_ids().filter(is_named).collect()
    }
}
