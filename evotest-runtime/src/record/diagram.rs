//! Checks the calls that a test case makes against the rows of a diagram.

use std::ops::Range;

use super::trace::Counts;
use crate::model::{DIAGRAM, IN_TRANSIT, NO_VERDICT};
use crate::protocol::{DiagramPlan, Panic};

pub struct DiagramRecord {
    plan: DiagramPlan,
    first_target: u32,
    /// The steps that were left at the harness's last call. If as many are left now, no probe has run since.
    pub(super) steps_at_call: i64,
    /// Whether the guards of a diagram are being evaluated, and not the code under test.
    pub is_consulted: bool,
    latest: Vec<LastRow>,
}

/// The row of a state chart that an object took last.
struct LastRow {
    object: usize,
    row: u32,
}

impl DiagramRecord {
    pub fn new(plan: DiagramPlan, first_target: u32) -> Self {
        Self {
            plan,
            first_target,
            steps_at_call: i64::MIN,
            is_consulted: false,
            latest: Vec::new(),
        }
    }

    pub fn clear(&mut self) {
        self.steps_at_call = i64::MIN;
        self.is_consulted = false;
        self.latest.clear();
    }

    pub fn forget_objects(&mut self, memory: &Range<usize>) {
        self.latest.retain(|last| !memory.contains(&last.object));
    }

    fn position(&self, object: usize) -> Option<usize> {
        self.latest.iter().position(|last| last.object == object)
    }

    fn take_last_row(&mut self, object: usize) -> Option<u32> {
        let index = self.position(object)?;
        Some(self.latest.swap_remove(index).row)
    }

    /// Notes an argument of a statement. The first known object passes its last row to the result, so a move keeps it.
    pub fn note_argument(&mut self, address: usize) {
        if let (Some(index), None) = (self.position(address), self.position(IN_TRANSIT)) {
            let row = self.latest[index].row;
            self.latest.push(LastRow {
                object: IN_TRANSIT,
                row,
            });
        }
    }

    /// Notes that a statement's result is now stored at `address`, or was dropped if that is `None`.
    pub fn note_result(&mut self, address: Option<usize>) {
        let row = self.take_last_row(IN_TRANSIT);
        if let (Some(object), Some(row)) = (address, row) {
            self.latest.push(LastRow { object, row });
        }
    }

    /// Records that a call on `object` took `row` and ended with the state or verdict `actual`. Fails on a mismatch.
    pub(super) fn conform(
        &mut self,
        row: u32,
        object: usize,
        actual: u32,
        trace: &mut Counts,
    ) -> Result<(), Panic> {
        if actual == NO_VERDICT {
            return Ok(());
        }
        trace.count(self.first_target + row);
        if self.plan.expected[row as usize].is_some_and(|expected| expected != actual) {
            return Err(Panic {
                file: DIAGRAM.to_owned(),
                line: row,
                message: actual.to_string(),
            });
        }
        let before = self.take_last_row(object);
        self.latest.push(LastRow { object, row });
        let Some(before) = before else {
            return Ok(());
        };
        if let Ok(pair) = self.plan.pairs.binary_search(&(before, row)) {
            let first_pair = self.first_target + self.plan.expected.len() as u32;
            trace.count(first_pair + pair as u32);
        }
        Ok(())
    }
}
