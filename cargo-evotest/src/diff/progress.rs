//! Notes for each edited line how far its comparison has come.

use std::collections::BTreeMap;

use evotest_runtime::protocol::{Ending, Report};

use super::cause::Marks;
use super::marks;
use crate::model::test_case::TestCase;
use crate::project::source::edits::EditId;

/// A later one outweighs an earlier one.
#[derive(Clone, Debug)]
pub enum LineProgress {
    /// Each run that passed it ended so on one revision.
    Stopped(Ending),
    /// A run that passed it differs, perhaps by chance.
    Suspected,
    /// A run that passed it gave a value of this type, of which no case can see anything.
    Unreadable(String),
    Agreed,
    /// A run that passed it differs in the same way each time, and no test on the plain builds showed that.
    Unconfirmed,
}

impl LineProgress {
    fn weight(&self) -> u8 {
        match self {
            Self::Stopped(_) => 0,
            Self::Suspected => 1,
            Self::Unreadable(_) => 2,
            Self::Agreed => 3,
            Self::Unconfirmed => 4,
        }
    }
}

/// By the revision, the edit and the line.
#[derive(Default)]
pub struct Lines(BTreeMap<(usize, EditId, u32), LineProgress>);

impl Lines {
    /// Notes `progress` for the lines that the two runs of a test case have passed.
    pub fn note(
        &mut self,
        marks: &Marks,
        case: &TestCase,
        reports: &[Report; 2],
        progress: &LineProgress,
    ) {
        for (side, report) in reports.iter().enumerate() {
            for mark in marks::passed(&marks.sides[side], case, report) {
                for &line in &mark.lines {
                    let known = self
                        .0
                        .entry((side, mark.edit, line))
                        .or_insert_with(|| progress.clone());
                    if progress.weight() > known.weight() {
                        *known = progress.clone();
                    }
                }
            }
        }
    }

    /// `None` if no run has passed the line.
    pub fn of(&self, side: usize, edit: EditId, line: u32) -> Option<&LineProgress> {
        self.0.get(&(side, edit, line))
    }
}
