//! Implements `--max-tests` by keeping the most valuable test functions.

use super::repair::RevisedFile;
use crate::model::goals::{Coverage, Goals};
use crate::write::Status;
use crate::write::plan::Expectation;

const CAPPED: &str = "its tests are past `--max-tests`";
/// The value of a bug reproducer, in goals. It covers nothing, but is worth about as much as a small function's test.
const REPRODUCER_WORTH: usize = 10;

/// Keeps `limit` test functions, greedily picking the one that meets the most goals not yet met.
pub fn keep_most_valuable(goals: &Goals, revisions: &mut [RevisedFile<'_>], limit: usize) {
    let groups_of = |(file, revision): (usize, &RevisedFile<'_>)| {
        (0..revision.additions.groups.len()).map(move |group| (file, group))
    };
    let mut rest: Vec<(usize, usize)> = revisions.iter().enumerate().flat_map(groups_of).collect();
    let mut coverage = Coverage::new(goals);
    for _ in 0..limit {
        let with = |(file, group): (usize, usize)| {
            let additions = &revisions[file].additions;
            let behaviour = &additions.groups[group].behaviour;
            let mut wider = coverage.clone();
            for case in &behaviour.cases {
                wider.add(&additions.candidates[case].test.coverage_set);
            }
            let is_reproducer = matches!(behaviour.expectation, Expectation::Fails(_));
            (
                wider.met + REPRODUCER_WORTH * usize::from(is_reproducer),
                wider,
            )
        };
        let Some(best) = (0..rest.len())
            .rev()
            .max_by_key(|&index| with(rest[index]).0)
        else {
            return;
        };
        coverage = with(rest.remove(best)).1;
    }
    for (file, group) in rest {
        let additions = &mut revisions[file].additions;
        for case in additions.groups[group].behaviour.cases.clone() {
            additions.reject(case, Status::Withheld(CAPPED));
        }
    }
}
