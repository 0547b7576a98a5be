//! All that a search is given: what it can call, and what it is to cover.

use std::collections::BTreeMap;

use crate::api::FunctionId;
use crate::catalog::{Catalog, OpId};
use crate::goals::coverage::Footprint;
use crate::goals::{BodyId, Goals};
use crate::program::Program;
use crate::program::literal::Dictionary;

pub struct Problem {
    pub catalog: Catalog,
    pub goals: Goals,
    pub dictionary: Dictionary,
    /// The body that each operation calls.
    pub callees: Vec<Option<BodyId>>,
    /// For each function that is a step of a state chart, the one that gives the state.
    pub observers: BTreeMap<FunctionId, FunctionId>,
    /// The programs of the tests that are already written.
    pub seeds: Vec<Program>,
    /// What an earlier search has found. They are run first too, but are no tests.
    pub remembered: Vec<Program>,
    /// What the crate's own tests cover, if no test is to be written for that.
    pub baseline: Option<Vec<Footprint>>,
}

impl Problem {
    /// How much there is to search for. Zero if nothing can be called.
    pub fn size(&self) -> usize {
        match self.catalog.targets().len() {
            0 => 0,
            targets => targets + self.goals.total(),
        }
    }

    pub fn callee(&self, op: OpId) -> Option<BodyId> {
        self.callees[op.0 as usize]
    }
}
