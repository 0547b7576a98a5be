//! Models a crate's diagrams as table rows, each bound to one of its functions.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;

use super::drawing::Drawing;
use crate::project::api::{Function, FunctionId};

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
    /// The variant names of a state chart's enum. The `observer` method returns the current variant.
    pub states: Vec<String>,
    pub observer: Option<FunctionId>,
    pub drawing: Drawing,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RowKind {
    /// An edge of a state chart, including the edge from its start.
    #[default]
    Transition,
    /// An event for which the current state has no enabled edge, and which must leave the state unchanged.
    Ignored,
    /// A method that the chart does not name. It must not change the state, but is not a coverage goal.
    Unnamed,
    /// One path through an activity diagram.
    Rule,
}

#[derive(Clone, Default)]
pub struct DiagramRow {
    pub model: usize,
    pub kind: RowKind,
    pub function: FunctionId,
    pub line: u32,
    /// The states before and after the call, as indexes into the diagram's `states`.
    pub from: Option<u32>,
    pub to: Option<u32>,
    pub conditions: Vec<(String, bool)>,
    /// The expected state or value, as the diagram has it.
    pub outcome: String,
    /// For a path through an activity diagram, the code that a test runs before the call, and its assertion on `ret`.
    pub check: (String, String),
    /// The links of the drawing that this row follows.
    pub links: Vec<u32>,
}

#[derive(Default)]
pub struct Diagrams {
    pub all: Vec<BoundDiagram>,
    pub rows: Vec<DiagramRow>,
    /// The checking code for each function that a diagram describes.
    pub(super) checks: BTreeMap<FunctionId, DiagramCheck>,
}

/// The code that the probe macro puts around a function to check it against a diagram.
pub struct DiagramCheck {
    pub(super) model: usize,
    /// An expression that runs before the call, and evaluates to the row that the call should follow.
    pub(super) before: String,
    /// A closure that runs after the call, and returns the observed outcome.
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
