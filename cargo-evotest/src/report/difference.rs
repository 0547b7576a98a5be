//! What `diff` reports.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::diff::signatures::ApiChanges;

/// How many ranges of lines one entry of a list names. `report.json` has them all.
const RANGE_LIMIT: usize = 12;

#[derive(Serialize)]
pub struct Difference {
    pub kind: DifferenceKind,
    /// The public function that is called.
    pub function: String,
    /// The first line of the edits that cause it, or else the function's own.
    pub file: String,
    pub line: u32,
    pub reproducer: String,
    pub before: String,
    pub after: String,
    /// The lines of those edits, in either revision.
    pub changes: Vec<ChangedLine>,
    /// A whole file for `tests/`, which passes on the revision and fails now. Empty if running it could do harm.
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

#[derive(Serialize)]
pub struct NotCompared {
    pub file: String,
    /// For a line that has gone, the line of the working tree at which it stood.
    pub line: u32,
    pub reason: String,
}

/// All about a comparison but its differences.
#[derive(Default, Serialize)]
pub struct Comparison {
    pub revision: String,
    pub commit: String,
    /// How many ran on both, and could be compared.
    #[serde(rename = "programs")]
    pub cases: u64,
    /// In code, in included files and in the settings of the build. Lines that were removed in one place count as one.
    pub changed_lines: usize,
    pub not_reached: Vec<ChangedLine>,
    /// The changed lines that neither differ nor were seen to agree, in order.
    pub not_compared: Vec<NotCompared>,
    #[serde(flatten)]
    pub api: ApiChanges,
    /// The functions that are left out, since what differed in them could not be confirmed.
    #[serde(rename = "unsteady")]
    pub nondeterministic: BTreeSet<String>,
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
        let compared = self.changed_lines - self.not_compared.len();
        format!(
            "{} test cases ran on both, and compared {compared} of {} changed lines",
            self.cases, self.changed_lines
        )
    }

    /// One entry for the lines of a file that have the same reason and follow each other in the list.
    fn not_compared_in_words(&self) -> Vec<String> {
        let groups = self
            .not_compared
            .chunk_by(|a, b| (&a.file, &a.reason) == (&b.file, &b.reason));
        let entry = |group: &[NotCompared]| {
            let ranges = group
                .chunk_by(|a, b| a.line + 1 == b.line)
                .map(|run| match run {
                    [first, .., last] => format!("{}-{}", first.line, last.line),
                    _ => run[0].line.to_string(),
                });
            let mut ranges = Vec::from_iter(ranges);
            if ranges.len() > RANGE_LIMIT {
                ranges.splice(RANGE_LIMIT.., ["…".to_owned()]);
            }
            format!(
                "{}:{}: {}",
                group[0].file,
                ranges.join(", "),
                group[0].reason
            )
        };
        groups.map(entry).collect()
    }

    /// Each list that stands apart from the differences, with its heading.
    pub fn lists(&self) -> Vec<(&'static str, Vec<String>)> {
        let mut lists = vec![
            ("Added", self.api.added.clone()),
            ("Removed", self.api.removed.clone()),
            ("Signature", self.api.changed.clone()),
            ("Not compared", self.not_compared_in_words()),
            ("Varying", self.nondeterministic.iter().cloned().collect()),
        ];
        lists.retain(|(_, items)| !items.is_empty());
        lists
    }
}
