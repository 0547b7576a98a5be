//! The features of a package, and the `cfg` under which a test is compiled.

use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct Features {
    /// Each of the package's, with those that it turns on.
    pub declared: BTreeMap<String, Vec<String>>,
    pub enabled: BTreeSet<String>,
    /// The `cfg` predicates that hold on this system.
    pub system: BTreeSet<String>,
    /// Those without which cargo does not build the target.
    pub of_target: Vec<String>,
}

/// When a test is compiled.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gate {
    pub on: BTreeSet<String>,
    pub off: BTreeSet<String>,
    pub needs_64_bits: bool,
    /// Predicates of the system, such as `unix` or `not(target_os = "macos")`.
    pub system: BTreeSet<String>,
    /// It runs in a temporary directory, which keeps it from the user's files only on Linux.
    pub is_isolated: bool,
}

impl Gate {
    /// Whether an item that the test names may be missing where the gate is shut.
    pub fn may_hide_items(&self) -> bool {
        !self.on.is_empty() || !self.off.is_empty() || !self.system.is_empty() || self.needs_64_bits
    }
}
