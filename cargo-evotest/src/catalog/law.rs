//! A law: an operation that asserts what must hold for any of its arguments.

use evotest_runtime::protocol::Panic;

use super::{Catalog, OpId};
use crate::api::FunctionId;

/// How the name of each file of the harness starts.
pub const HARNESS_FILE: &str = "harness_";

/// What a round trip expects of a way back that can fail.
pub const READS_BACK: &str = "it reads back";

#[derive(Clone)]
pub struct Law {
    /// What holds, as the name of a test.
    pub title: String,
    /// The message of a finding.
    pub breach: String,
    pub force: Force,
    /// Whether it is worth a test where it holds.
    pub is_written: bool,
    /// Those that must agree. A breach is put down to the first.
    pub functions: Vec<FunctionId>,
    /// The operation whose arguments it takes. Without one, it takes objects.
    pub stands_for: Option<OpId>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Force {
    /// The documentation of a trait demands it.
    Contract,
    /// Only names suggest it, so it may not be meant.
    Convention,
}

/// Whether a panic in a law's statement is that of its own assertion, and not of the code that it calls.
pub fn is_breach(panic: &Panic) -> bool {
    let name = panic.file.rsplit(['/', '\\']).next().unwrap_or_default();
    name.starts_with(HARNESS_FILE)
        && ["assertion", READS_BACK]
            .iter()
            .any(|it| panic.message.starts_with(it))
}

impl Catalog {
    /// Those about selected functions.
    pub fn laws(&self) -> impl Iterator<Item = (OpId, &Law)> {
        let usable = self
            .op_ids()
            .filter(|&op| self[op].is_target && self[op].is_usable());
        usable.filter_map(|op| Some((op, self[op].law.as_ref()?)))
    }
}
