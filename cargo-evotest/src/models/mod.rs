//! Diagrams that say what the code should do: state charts, and activity diagrams or flowcharts.
//!
//! Each becomes a table of rows, and code that the probe macro puts around the functions that it is
//! about.

mod activity;
mod chart;
mod condition;
mod drawing;
mod explain;
mod flow;
mod machine;
mod queries;
mod sources;
mod table;
mod text;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use serde::Serialize;

use crate::api::{Api, Function, FunctionId};
pub use drawing::{Drawing, Link};
pub use sources::{Request, Sources, is_named};
use text::{Flaw, Parsed};

/// The most rows in the table of one diagram.
const ROW_LIMIT: usize = 1000;
const PROBES: &str = "__evotest_runtime::probe";

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Statechart,
    Activity,
}

pub struct Model {
    pub kind: Kind,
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
pub struct Row {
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
pub struct Models {
    pub all: Vec<Model>,
    pub rows: Vec<Row>,
    /// For each function that is checked.
    checks: BTreeMap<FunctionId, Check>,
}

/// The code that goes around a function.
pub struct Check {
    model: usize,
    /// It gives the row.
    before: String,
    /// A closure that gives what came of the call.
    after: String,
}

impl std::fmt::Display for Kind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Statechart => "state chart",
            Self::Activity => "activity diagram",
        })
    }
}

fn owner(function: &Function) -> &str {
    function.owner.as_ref().map_or("", |owner| owner.name())
}

impl Models {
    pub fn load(api: &Api, sources: &Sources<'_>) -> Result<Self> {
        let mut charts = BTreeMap::new();
        let mut activities = Vec::new();
        for (id, function) in FunctionId::enumerate(&api.functions) {
            if function.body.is_none() {
                continue;
            }
            if let Some(chart) = sources.chart(api, id) {
                charts.insert(owner(function), chart);
            }
            if let Some(file) = sources.activity(api, id) {
                activities.push((id, file));
            }
        }
        let mut models = Self::default();
        for (owner, chart) in charts {
            let name = owner.rsplit("::").next().unwrap_or(owner);
            models.add(Kind::Statechart, name, chart.file, |models, diagram| {
                machine::bind(models, api, owner, &chart.observer, diagram)
            })?;
        }
        for (id, file) in activities {
            let name = &api.functions[id].name;
            models.add(Kind::Activity, name, file, |models, diagram| {
                activity::bind(models, api, id, diagram)
            })?;
        }
        Ok(models)
    }

    fn add(
        &mut self,
        kind: Kind,
        name: &str,
        file: PathBuf,
        bind: impl FnOnce(&mut Self, &text::Diagram) -> Parsed<()>,
    ) -> Result<()> {
        let text = std::fs::read_to_string(&file)
            .with_context(|| format!("cannot read the {kind} {}", file.display()))?;
        let bound = text::find(&text, kind, name).and_then(|diagram| {
            self.all.push(Model {
                kind,
                name: name.to_owned(),
                file: file.clone(),
                line: diagram.line,
                states: Vec::new(),
                observer: None,
                drawing: Drawing::default(),
            });
            bind(self, &diagram)
        });
        bound.map_err(|Flaw(line, cause)| anyhow!("{}:{line}: {cause}", file.display()))
    }

    /// Adds a row to the latest model, and gives its number.
    fn push(&mut self, row: Row) -> usize {
        self.rows.push(Row {
            model: self.all.len() - 1,
            ..row
        });
        self.rows.len() - 1
    }

    /// Has a function checked by the latest model.
    fn check(&mut self, function: FunctionId, before: String, after: String) -> Parsed<()> {
        let model = self.all.len() - 1;
        let check = Check {
            model,
            before,
            after,
        };
        if let Some(earlier) = self.checks.insert(function, check) {
            let other = self.all[earlier.model].file.display();
            let cause =
                format!("the function is in {other} already, and can have only one diagram");
            return Err(Flaw(self.all[model].line, cause));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
