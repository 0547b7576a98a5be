//! What `diff` reports.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::compare::signatures::ApiChanges;

#[derive(Serialize)]
pub struct Difference {
    pub kind: DifferenceKind,
    /// The public function that is called.
    pub function: String,
    /// The first changed line that the call runs, or else the function's own.
    pub file: String,
    pub line: u32,
    pub reproducer: String,
    pub before: String,
    pub after: String,
    /// Those that the call runs, on either revision.
    pub changes: Vec<ChangedLine>,
    /// A whole file for `tests/`, which passes on the revision and fails now.
    pub test: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DifferenceKind {
    Behaviour,
    /// Only the words of an error or of a `Debug` text differ.
    Message,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct ChangedLine {
    pub file: String,
    /// If not, it is a line of the revision, and has its number there.
    pub added: bool,
    pub line: u32,
    pub text: String,
}

/// All about a comparison but its differences.
#[derive(Default, Serialize)]
pub struct Comparison {
    pub revision: String,
    pub commit: String,
    /// How many were run on both.
    pub programs: u64,
    /// In functions and constants of the working tree.
    pub changed_lines: usize,
    pub not_reached: Vec<ChangedLine>,
    #[serde(flatten)]
    pub api: ApiChanges,
    /// The functions that are left out, since what differed in them could not be confirmed.
    pub unsteady: BTreeSet<String>,
}

impl DifferenceKind {
    pub fn heading(self) -> &'static str {
        match self {
            Self::Behaviour => "difference",
            Self::Message => "other wording",
        }
    }
}

impl ChangedLine {
    /// As in a unified diff.
    pub fn signed(&self) -> String {
        format!(
            "{} {}",
            if self.added { '+' } else { '-' },
            self.text.trim()
        )
    }
}

impl Comparison {
    pub fn new(revision: &str, commit: &str) -> Self {
        Self {
            revision: revision.to_owned(),
            commit: commit.to_owned(),
            ..Self::default()
        }
    }

    /// How much was tried.
    pub fn extent(&self) -> String {
        let reached = self.changed_lines - self.not_reached.len();
        format!(
            "{} programs ran on both, and reached {reached} of {} changed lines",
            self.programs, self.changed_lines
        )
    }

    /// Each list that stands apart from the differences, with its heading.
    pub fn lists(&self) -> Vec<(&'static str, Vec<String>)> {
        let place = |it: &ChangedLine| format!("{}:{}: {}", it.file, it.line, it.text.trim());
        let mut lists = vec![
            ("Added", self.api.added.clone()),
            ("Removed", self.api.removed.clone()),
            ("Signature", self.api.changed.clone()),
            ("Not reached", self.not_reached.iter().map(place).collect()),
            ("Unsteady", self.unsteady.iter().cloned().collect()),
        ];
        lists.retain(|(_, items)| !items.is_empty());
        lists
    }
}
