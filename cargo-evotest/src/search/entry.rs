//! A test case as the archive keeps it.

use std::sync::Arc;

use evotest_runtime::basis::scramble;
use evotest_runtime::protocol::Ending;

use crate::model::goals::CoverageSet;
use crate::model::test_case::TestCase;

pub struct Entry {
    pub case: Arc<TestCase>,
    pub coverage_set: CoverageSet,
    /// How many evaluations the search had made when it found the test case.
    pub found_at: u64,
}

/// A test case that panicked, or had to be stopped, in its last statement.
pub struct Fault {
    pub entry: Entry,
    pub ending: Ending,
}

/// Adds to a list that keeps its first item and a spread of the later ones.
pub fn add_bounded<T>(list: &mut Vec<T>, item: T, limit: usize, turn: u64) {
    if list.len() < limit {
        list.push(item);
    } else {
        list[1 + scramble(turn) as usize % (limit - 1)] = item;
    }
}
