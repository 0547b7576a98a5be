//! Runs the tests of differences on plain builds: on both revisions, and on the working tree with one edit undone.

use std::collections::BTreeSet;

use anyhow::Result;
use tracing::info_span;

use super::pair::UnitPair;
use crate::diff::{Found, Referee};
use crate::project::source::edits::EditId;

/// Each edit that is undone takes a build of the crate, so only this many are tried at a time.
const UNDO_LIMIT: usize = 8;

/// Undoing an edit that others depend on fails to compile, which is quick. This limit counts those attempts too.
const ATTEMPT_LIMIT: usize = 24;

impl Referee for UnitPair<'_> {
    fn confirm(&self, found: &[&Found]) -> Result<Vec<bool>> {
        let _span = info_span!("verify").entered();
        let contrasts = Vec::from_iter(found.iter().map(|it| &it.contrast));
        self.new.author().confirm(&self.old.author(), &contrasts)
    }

    /// The edits that cause each difference: those without which its test passes, or else all that were suspected.
    fn blame(&self, found: &[&Found]) -> Result<Vec<BTreeSet<EditId>>> {
        let _span = info_span!("verify").entered();
        let causes = found
            .iter()
            .map(|it| &it.cause)
            .filter(|it| it.edits.len() > 1);
        let branching: BTreeSet<EditId> =
            causes.clone().flat_map(|it| it.branching.clone()).collect();
        let mut candidates =
            Vec::from_iter(BTreeSet::from_iter(causes.flat_map(|it| it.edits.clone())));
        candidates.sort_by_key(|it| !branching.contains(it));
        let undone = candidates
            .into_iter()
            .filter_map(|id| Some((id, self.changes.edits[id].undone(&self.changes.files)?)));

        let mut blamed = vec![BTreeSet::new(); found.len()];
        let mut builds = 0;
        for (id, text) in undone.take(ATTEMPT_LIMIT) {
            if builds == UNDO_LIMIT {
                break;
            }
            let positions =
                Vec::from_iter((0..found.len()).filter(|&it| found[it].cause.edits.contains(&id)));
            let contrasts = Vec::from_iter(positions.iter().map(|&it| &found[it].contrast));
            let file = self.changes.path(1, &self.changes.edits[id]).to_owned();
            let verdicts = self.new.author().passes_with(file, text, &contrasts)?;
            builds += usize::from(verdicts.iter().any(Option::is_some));
            for (position, verdict) in positions.into_iter().zip(verdicts) {
                if verdict == Some(true) {
                    blamed[position].insert(id);
                }
            }
        }
        for (edits, found) in blamed.iter_mut().zip(found) {
            if edits.is_empty() {
                edits.clone_from(&found.cause.edits);
            }
        }
        Ok(blamed)
    }
}
