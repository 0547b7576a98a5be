//! Diagrams that say what the code should do: state charts, and activity diagrams or flowcharts.
//!
//! Each becomes a table of rows, and code that the probe macro puts around the functions that it is about.

mod activity;
mod chart;
mod condition;
mod drawing;
mod flow;
mod goals;
mod machine;
mod table;
mod text;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, anyhow};

use serde::Serialize;

use crate::api::{Api, Function, FunctionId};
use crate::cargo::diagnostic::Complaint;
use crate::source::mark::Mark;
use crate::source::regex;
use crate::usage::nearest;
pub use drawing::{Drawing, Link};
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

/// `NAME=FILE`, from the command line.
#[derive(Clone, Debug)]
pub struct Request {
    pub name: String,
    pub file: PathBuf,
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
    /// For a rule, what a test says before the call, and the condition on `ret` that it then asserts.
    pub check: (String, String),
    /// The links of the drawing that it takes.
    pub links: Vec<u32>,
}

#[derive(Default)]
pub struct Models {
    pub all: Vec<Model>,
    pub rows: Vec<Row>,
    /// For each function that is checked.
    pub checks: BTreeMap<FunctionId, Check>,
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
        f.write_str(if *self == Kind::Statechart {
            "state chart"
        } else {
            "activity diagram"
        })
    }
}

impl FromStr for Request {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, file) = text
            .split_once('=')
            .filter(|(name, file)| !name.is_empty() && !file.is_empty())
            .ok_or("expected a name, `=` and a file")?;
        Ok(Self {
            name: name.to_owned(),
            file: file.into(),
        })
    }
}

/// Whether `name` is `full`, or its last segments.
pub fn is_named(full: &str, name: &str) -> bool {
    full == name
        || full
            .strip_suffix(name)
            .is_some_and(|start| start.ends_with("::"))
}

fn owner(function: &Function) -> &str {
    function.owner.as_ref().map_or("", |owner| owner.name())
}

/// Where the diagrams of one unit are asked for.
pub struct Sources<'a> {
    pub statecharts: &'a [Request],
    pub activities: &'a [Request],
    /// One for each function.
    pub marks: &'a [Option<Mark>],
    pub crate_name: &'a str,
    /// The package's folder, and the workspace's.
    pub folders: [&'a Path; 2],
}

impl Models {
    pub fn load(api: &Api, sources: &Sources<'_>) -> Result<Self> {
        let (mut models, mut charts, mut activities) =
            (Self::default(), BTreeMap::new(), BTreeMap::new());
        for (index, function) in
            FunctionId::enumerate(&api.functions).filter(|(_, function)| function.body.is_some())
        {
            let (full, mark) = (
                function.full_name(api, sources.crate_name),
                sources.marks[index].clone().unwrap_or_default(),
            );
            let beside = |file: String| {
                first_of(
                    [
                        sources.folders[0],
                        function.file.parent().unwrap_or(sources.folders[0]),
                    ],
                    file.as_ref(),
                )
            };
            let typed =
                |request: &Request| first_of([Path::new(""), sources.folders[1]], &request.file);
            let is_owner = |request: &&Request| {
                function.owner.is_some()
                    && full.rsplit_once("::").is_some_and(|(owner, _)| {
                        is_named(owner, request.name.split('.').next().unwrap_or_default())
                    })
            };
            let chart = sources.statecharts.iter().find(is_owner).map(|it| {
                (
                    typed(it),
                    it.name.split_once('.').map(|(_, name)| name.to_owned()),
                )
            });
            charts.extend(
                chart
                    .or(mark.statechart.map(|file| (beside(file), mark.observer)))
                    .map(|chart| (owner(function), chart)),
            );
            let activity = sources
                .activities
                .iter()
                .find(|request| is_named(&full, &request.name))
                .map(typed);
            activities.extend(
                activity
                    .or(mark.activity.map(beside))
                    .map(|file| (index, file)),
            );
        }
        for (owner, (file, observer)) in charts {
            let name = owner.rsplit("::").next().unwrap_or(owner);
            models.add(Kind::Statechart, name, file, |models, diagram| {
                machine::bind(
                    models,
                    api,
                    owner,
                    observer.as_deref().unwrap_or("state"),
                    diagram,
                )
            })?;
        }
        for (index, file) in activities {
            models.add(
                Kind::Activity,
                &api.functions[index].name,
                file,
                |models, diagram| activity::bind(models, api, index, diagram),
            )?;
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
        let (model, line) = (self.all.len() - 1, self.all[self.all.len() - 1].line);
        let earlier = self.checks.insert(
            function,
            Check {
                model,
                before,
                after,
            },
        );
        earlier.map_or(Ok(()), |Check { model: other, .. }| {
            Err(Flaw(
                line,
                format!(
                    "the function is in {} already, and can have only one diagram",
                    self.all[other].file.display()
                ),
            ))
        })
    }

    /// Such as "`coin` in `Idle`", or the conditions of a rule.
    pub fn label(&self, api: &Api, row: &Row) -> String {
        let state = row.from.map_or(String::new(), |from| {
            format!(" in `{}`", self.all[row.model].states[from as usize])
        });
        let conditions: Vec<String> = row
            .conditions
            .iter()
            .map(|(text, holds)| format!("`{text}` is {holds}"))
            .collect();
        let conditions = if conditions.is_empty() {
            String::new()
        } else {
            format!(", where {},", conditions.join(" and "))
        };
        format!("`{}`{state}{conditions}", api.functions[row.function].name)
    }

    /// The compiler's error about the checks of `function`, at the diagram's line.
    pub fn explain(&self, api: &Api, function: FunctionId, error: &Complaint) -> anyhow::Error {
        let (model, function) = (
            &self.all[self.checks[&function].model],
            &api.functions[function],
        );
        let marker = regex!(r"/\*@(\d+)\*/")
            .captures_iter(&error.before)
            .last()
            .and_then(|found| found[1].parse().ok());
        let fields = api
            .types
            .get(owner(function))
            .into_iter()
            .flat_map(|it| &it.variants)
            .flat_map(|it| &it.fields)
            .map(|it| it.name.as_str());
        let methods = api
            .functions
            .iter()
            .filter(|it| owner(it) == owner(function))
            .map(|it| it.name.as_str());
        let variants = api
            .types
            .values()
            .filter(|it| it.is_enum)
            .flat_map(|it| &it.variants)
            .map(|it| it.name.as_str());
        let known = function
            .inputs
            .iter()
            .map(|it| it.name.as_str())
            .chain(fields)
            .chain(methods)
            .chain(variants);
        let is_unknown = matches!(
            error.code.as_deref(),
            Some("E0425" | "E0433" | "E0531" | "E0599" | "E0609")
        );
        let hint = error
            .message
            .split('`')
            .nth(1)
            .filter(|_| is_unknown)
            .map_or(String::new(), |name| nearest(name, known));
        anyhow!(
            "{}:{}: this does not compile in `{}`: {}{hint}",
            model.file.display(),
            marker.unwrap_or(model.line),
            function.name,
            error.message
        )
    }
}

/// The file in the first of the folders that has it.
fn first_of(folders: [&Path; 2], file: &Path) -> PathBuf {
    let [first, second] = folders.map(|folder| folder.join(file));
    if first.exists() || !second.exists() {
        first
    } else {
        second
    }
}

#[cfg(test)]
mod tests;
