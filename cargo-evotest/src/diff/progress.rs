//! Notes for each edited line how far its comparison has come.

use std::collections::BTreeMap;

use evotest_runtime::protocol::{Ending, Report};

use super::cause::Marks;
use super::marks;
use crate::model::test_case::TestCase;
use crate::project::source::edits::EditId;

/// What the runs through one edited line have shown. A later variant replaces an earlier one.
#[derive(Clone, Debug)]
pub enum LineProgress {
    /// Every run through the line was stopped on one revision, with this ending.
    Stopped(Ending),
    /// A run through the line differs between the revisions, perhaps by chance.
    Suspected,
    /// A run through the line gave a value of this type, which no test can inspect.
    Unreadable(String),
    Agreed,
    /// A run through the line differs every time, but its test did not show that without instrumentation.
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

/// The progress of each edited line, keyed by revision (0 is the old one), edit and line number.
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
                    let place = (side, mark.edit, line);
                    let known = self.0.entry(place).or_insert_with(|| progress.clone());
                    if progress.weight() > known.weight() {
                        *known = progress.clone();
                    }
                }
            }
        }
    }

    /// What the runs through an edited line have shown, or `None` if no run has passed it.
    pub fn of(&self, side: usize, edit: EditId, line: u32) -> Option<&LineProgress> {
        self.0.get(&(side, edit, line))
    }
}
