//! Holds the calls that a case makes against the rows of a diagram.

use std::ops::Range;

use super::Recorder;
use crate::model::{DIAGRAM, IN_TRANSIT, NO_VERDICT};
use crate::protocol::{DiagramPlan, Ending, Panic};

pub(super) struct Diagrams {
    plan: DiagramPlan,
    first_point: u32,
    /// The fuel that was left when the harness last made a call. While that is so, no probe has been passed.
    pub(super) fuel_at_call: i64,
    /// Whether a diagram's own conditions are being worked out.
    pub is_consulted: bool,
    /// Each object, and the row that it took last.
    latest: Vec<(usize, u32)>,
}

impl Diagrams {
    pub fn new(plan: DiagramPlan, first_point: u32) -> Self {
        Self {
            plan,
            first_point,
            fuel_at_call: i64::MIN,
            is_consulted: false,
            latest: Vec::new(),
        }
    }

    pub fn clear(&mut self) {
        (self.fuel_at_call, self.is_consulted) = (i64::MIN, false);
        self.latest.clear();
    }

    pub fn forget_objects(&mut self, memory: &Range<usize>) {
        self.latest.retain(|(object, _)| !memory.contains(object));
    }

    fn position(&self, object: usize) -> Option<usize> {
        self.latest.iter().position(|(known, _)| *known == object)
    }
}

impl Recorder {
    /// The first object that a statement is given hands its last row on to the result, so that a move keeps it.
    pub fn note_argument(&mut self, address: usize) {
        let diagrams = &mut self.diagrams;
        if let (Some(index), None) = (diagrams.position(address), diagrams.position(IN_TRANSIT)) {
            diagrams.latest.push((IN_TRANSIT, diagrams.latest[index].1));
        }
    }

    /// A statement's result has come to rest at `address`, or has been dropped.
    pub fn note_result(&mut self, address: Option<usize>) {
        let diagrams = &mut self.diagrams;
        let row = diagrams
            .position(IN_TRANSIT)
            .map(|index| diagrams.latest.swap_remove(index).1);
        diagrams.latest.extend(address.zip(row));
    }

    /// Whether the function that is being entered is to be checked. One that the crate itself calls is not.
    pub fn begin_consulting(&mut self) -> bool {
        let is_direct =
            self.diagrams.fuel_at_call == self.fuel && self.mutation.mode == super::Mode::Off;
        self.diagrams.is_consulted |= is_direct;
        is_direct
    }

    pub fn end_consulting(&mut self) {
        self.diagrams.is_consulted = false;
    }

    /// A call on `object` has taken `row`, and come to the state or the verdict `actual`.
    pub fn conform(&mut self, row: u32, object: usize, actual: u32) {
        let known = self.diagrams.position(object);
        let Diagrams {
            plan,
            first_point,
            latest,
            ..
        } = &mut self.diagrams;
        if actual == NO_VERDICT {
            return;
        }
        self.trace.count(*first_point + row);
        if plan.expected[row as usize].is_some_and(|expected| expected != actual) {
            return self.stop(Ending::Panicked(Panic {
                file: DIAGRAM.to_owned(),
                line: row,
                message: actual.to_string(),
            }));
        }
        let before = known.map(|index| latest.swap_remove(index).1);
        latest.push((object, row));
        if let Some(pair) = before.and_then(|before| plan.pairs.binary_search(&(before, row)).ok())
        {
            self.trace
                .count(*first_point + (plan.expected.len() + pair) as u32);
        }
    }
}
