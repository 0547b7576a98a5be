//! The tables of a report: those of diagrams, and those of compound conditions.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Tally;
use super::functions::Results;
use crate::goals::PointId;
use crate::goals::mcdc;
use crate::models::{Drawing, Kind, Row, RowKind};
use crate::subject::Subject;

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
    pub tests: Vec<String>,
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
    pub tests: Vec<String>,
}

pub fn condition(table: &mcdc::Table, results: &Results<'_>) -> Condition {
    let row = |it: &mcdc::Vector| ConditionRow {
        values: it.values.clone(),
        outcome: it.outcome,
        covered: results.coverage.has(it.point),
        tests: results.tests_of(it.point),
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

pub fn diagrams(subject: &Subject<'_>, results: &Results<'_>) -> Vec<Diagram> {
    let (models, first) = (&subject.models, subject.problem.goals.first_row);
    let mut diagrams: Vec<Diagram> = models
        .all
        .iter()
        .map(|model| Diagram {
            kind: model.kind,
            name: model.name.clone(),
            file: subject.workspace.relative(&model.file),
            goals: BTreeMap::new(),
            rows: Vec::new(),
            pairs_not_reached: Vec::new(),
            drawing: model.drawing.clone(),
        })
        .collect();
    let is_goal = |(point, _): &(PointId, &Row)| subject.problem.goals.is_goal(*point);
    for (point, row) in (first..).map(PointId).zip(&models.rows).filter(is_goal) {
        let (diagram, covered) = (&mut diagrams[row.model], results.coverage.has(point));
        let name = match row.kind {
            RowKind::Transition => "transitions",
            RowKind::Rule => "rows",
            RowKind::Ignored | RowKind::Unnamed => "ignored",
        };
        diagram
            .goals
            .entry(name)
            .or_default()
            .add(Tally::new(covered.into(), 1));
        row.links
            .iter()
            .for_each(|&link| diagram.drawing.links[link as usize].is_covered |= covered);
        diagram.rows.push(DiagramRow {
            kind: row.kind,
            line: row.line,
            from: row
                .from
                .map(|from| models.all[row.model].states[from as usize].clone()),
            function: subject.api.functions[row.function].name.clone(),
            conditions: row.conditions.clone(),
            outcome: row.outcome.clone(),
            covered,
            tests: results.tests_of(point),
            links: row.links.clone(),
        });
    }
    for (point, pair) in (first + models.rows.len() as u32..)
        .map(PointId)
        .zip(models.pairs())
        .filter(|(point, _)| subject.problem.goals.is_goal(*point))
    {
        let (rows, covered) = (
            [pair.0, pair.1].map(|row| &models.rows[row as usize]),
            results.coverage.has(point),
        );
        let diagram = &mut diagrams[rows[0].model];
        diagram
            .goals
            .entry("pairs")
            .or_default()
            .add(Tally::new(covered.into(), 1));
        diagram
            .pairs_not_reached
            .extend((!covered).then(|| rows.map(|row| row.line)));
    }
    diagrams
        .iter_mut()
        .for_each(|diagram| diagram.rows.sort_by_key(|row| (row.from.clone(), row.kind)));
    diagrams
}
