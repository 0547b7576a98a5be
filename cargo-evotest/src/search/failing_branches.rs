//! The branches that only failed runs have taken, and how often the search has tried to pass each with success.

use std::sync::Arc;

use super::archive::Archive;
use super::settings::{Algorithm, Method, SearchSettings};
use crate::model::goals::{Goals, TargetId};
use crate::model::test_case::TestCase;

/// A branch gets this many rounds, since many lead only to an error.
const ROUNDS: u8 = 4;

/// For each coverage target, how many rounds of splicing it has left.
pub struct Splices(Vec<u8>);

impl Splices {
    pub fn note_attempt(&mut self, target: TargetId) {
        self.0[target] -= 1;
    }

    pub fn new(goals: &Goals, settings: &SearchSettings) -> Self {
        let is_on =
            settings.algorithm == Algorithm::Auto && settings.without != Some(Method::Splice);
        let rounds = |target| {
            if is_on && goals.is_goal(target) && goals.is_control_flow(target) {
                ROUNDS
            } else {
                0
            }
        };
        Self(goals.target_ids().map(rounds).collect())
    }

    /// The open coverage target with the most rounds left, and the successful test case that comes nearest.
    pub fn next(&self, goals: &Goals, archive: &Archive<'_>) -> Option<(TargetId, Arc<TestCase>)> {
        let is_open = |&target: &TargetId| {
            self.0[target] > 0
                && archive.succeeding[target].is_none()
                && !archive.reaching[target].is_empty()
        };
        let with_host = |target| {
            let mut dominators = goals.chain(target);
            Some((
                target,
                dominators.find_map(|it| archive.succeeding[it].as_ref())?,
            ))
        };
        let open = goals.target_ids().filter(is_open).filter_map(with_host);
        let (target, host) = open.max_by_key(|&(target, _)| self.0[target])?;
        Some((target, host.clone()))
    }
}
