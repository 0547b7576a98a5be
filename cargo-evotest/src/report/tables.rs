//! The tables of a report: those of diagrams, and those of compound conditions.

use std::collections::BTreeMap;

use serde::Serialize;

use super::results::Results;
use super::test_index::TestNames;
use crate::api::Api;
use crate::cargo::Workspace;
use crate::goals::{PointId, mcdc};
use crate::models::{Drawing, Kind, Model, Models, Row, RowKind};
use crate::tally::Tally;

#[derive(Serialize)]
pub struct Diagram {
    pub kind: Kind,
    pub name: String,
    pub file: String,
    /// `transitions`, `pairs` and `ignored` events, or `rows`.
    pub goals: BTreeMap<&'static str, Tally>,
    pub rows: Vec<DiagramRow>,
    /// The lines of the two edges of each pair that was not reached.
    pub pairs_not_reached: Vec<[u32; 2]>,
    #[serde(skip)]
    pub drawing: Drawing,
}

#[derive(Serialize)]
pub struct DiagramRow {
    pub kind: RowKind,
    pub line: u32,
    pub from: Option<String>,
    pub function: String,
    pub conditions: Vec<(String, bool)>,
    pub outcome: String,
    pub covered: bool,
    #[serde(flatten)]
    pub tests: TestNames,
    #[serde(skip)]
    pub links: Vec<u32>,
}

/// The decision table of a compound condition.
#[derive(Serialize)]
pub struct Condition {
    pub line: u32,
    pub text: String,
    /// Each with whether it is shown to change the outcome alone.
    pub operands: Vec<(String, bool)>,
    pub rows: Vec<ConditionRow>,
}

#[derive(Serialize)]
pub struct ConditionRow {
    /// `None` for an operand that is not evaluated.
    pub values: Vec<Option<bool>>,
    pub outcome: bool,
    pub covered: bool,
    #[serde(flatten)]
    pub tests: TestNames,
}

pub fn condition(table: &mcdc::Table, results: &Results<'_>) -> Condition {
    let row = |it: &mcdc::Vector| ConditionRow {
        values: it.values.clone(),
        outcome: it.outcome,
        covered: results.coverage.has(it.point),
        tests: results.tests.passing(it.point),
    };
    let operand = |(term, text): (usize, &String)| {
        (
            text.clone(),
            table.shows(term, |point| results.coverage.has(point)),
        )
    };
    Condition {
        line: table.line,
        text: table.label.clone(),
        operands: table.terms.iter().enumerate().map(operand).collect(),
        rows: table.rows.iter().map(row).collect(),
    }
}

/// What MC/DC asks of one operand, in words.
pub fn operand_goal(table: &mcdc::Table, term: usize) -> String {
    format!("`{}` alone changes `{}`", table.terms[term], table.label)
}

pub fn diagrams(
    models: &Models,
    api: &Api,
    workspace: &Workspace,
    results: &Results<'_>,
) -> Vec<Diagram> {
    let goals = results.goals();
    let mut diagrams: Vec<Diagram> = models
        .all
        .iter()
        .map(|model| Diagram::new(model, workspace))
        .collect();
    // The points of the pairs follow those of the rows.
    let mut points = (goals.first_row..).map(PointId);
    for (row, point) in models.rows.iter().zip(&mut points) {
        if goals.is_goal(point) {
            diagrams[row.model].add_row(DiagramRow {
                kind: row.kind,
                line: row.line,
                from: models.start_of(row).map(str::to_owned),
                function: api.functions[row.function].name.clone(),
                conditions: row.conditions.clone(),
                outcome: row.outcome.clone(),
                covered: results.coverage.has(point),
                tests: results.tests.passing(point),
                links: row.links.clone(),
            });
        }
    }
    for ((first, second), point) in models.pairs().into_iter().zip(points) {
        if goals.is_goal(point) {
            let first = &models.rows[first as usize];
            let second = &models.rows[second as usize];
            diagrams[first.model].add_pair(first, second, results.coverage.has(point));
        }
    }
    for diagram in &mut diagrams {
        diagram.rows.sort_by_key(|row| (row.from.clone(), row.kind));
    }
    diagrams
}

impl Diagram {
    fn new(model: &Model, workspace: &Workspace) -> Self {
        Self {
            kind: model.kind,
            name: model.name.clone(),
            file: workspace.relative(&model.file),
            goals: BTreeMap::new(),
            rows: Vec::new(),
            pairs_not_reached: Vec::new(),
            drawing: model.drawing.clone(),
        }
    }

    fn add_row(&mut self, row: DiagramRow) {
        let name = match row.kind {
            RowKind::Transition => "transitions",
            RowKind::Rule => "rows",
            RowKind::Ignored | RowKind::Unnamed => "ignored",
        };
        self.count(name, row.covered);
        for &link in &row.links {
            self.drawing.links[link as usize].is_covered |= row.covered;
        }
        self.rows.push(row);
    }

    fn add_pair(&mut self, first: &Row, second: &Row, is_covered: bool) {
        self.count("pairs", is_covered);
        if !is_covered {
            self.pairs_not_reached.push([first.line, second.line]);
        }
    }

    fn count(&mut self, name: &'static str, is_covered: bool) {
        let tally = self.goals.entry(name).or_default();
        tally.add(Tally::new(is_covered.into(), 1));
    }
}
