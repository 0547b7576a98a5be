//! The diagrams of a crate, as rows that are tied to its functions.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;

use super::drawing::Drawing;
use crate::project::api::{Function, FunctionId};

/// The most rows in the table of one diagram.
pub(super) const ROW_LIMIT: usize = 1000;
pub(super) const PROBES: &str = "__evotest_runtime::probe";

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DiagramKind {
    Statechart,
    Activity,
}

pub struct BoundDiagram {
    pub kind: DiagramKind,
    pub name: String,
    pub file: PathBuf,
    pub line: u32,
    /// The variants of a state chart's enum, and the function that gives them.
    pub states: Vec<String>,
    pub observer: Option<FunctionId>,
    pub drawing: Drawing,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RowKind {
    /// An edge of a state chart, or the one from its start.
    #[default]
    Transition,
    /// An event with no enabled edge.
    Ignored,
    /// A method that the chart does not name. It is checked, but is no goal.
    Unnamed,
    /// A way through an activity diagram.
    Rule,
}

#[derive(Clone, Default)]
pub struct DiagramRow {
    pub model: usize,
    pub kind: RowKind,
    pub function: FunctionId,
    pub line: u32,
    /// Indexes into the model's states.
    pub from: Option<u32>,
    pub to: Option<u32>,
    pub conditions: Vec<(String, bool)>,
    /// The expected state or value, as the diagram has it.
    pub outcome: String,
    /// For a rule, what a test says before the call, and the condition on `ret` that it then
    /// asserts.
    pub check: (String, String),
    /// The links of the drawing that it takes.
    pub links: Vec<u32>,
}

#[derive(Default)]
pub struct Diagrams {
    pub all: Vec<BoundDiagram>,
    pub rows: Vec<DiagramRow>,
    /// For each function that is checked.
    pub(super) checks: BTreeMap<FunctionId, DiagramCheck>,
}

/// The code that goes around a function.
pub struct DiagramCheck {
    pub(super) model: usize,
    /// It gives the row.
    pub(super) before: String,
    /// A closure that gives what came of the call.
    pub(super) after: String,
}

impl std::fmt::Display for DiagramKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Statechart => "state chart",
            Self::Activity => "activity diagram",
        })
    }
}

pub(super) fn owner(function: &Function) -> &str {
    function.owner.as_ref().map_or("", |owner| owner.name())
}
