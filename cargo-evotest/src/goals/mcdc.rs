//! MC/DC: the decision table of each compound condition, and which operands it shows to matter alone.
//!
//! A row is one way through the operands, of which some are never evaluated. A call finds its row by
//! adding up numbers along its way, as in the path profiling of Ball and Larus.

use std::collections::BTreeMap;

use evotest_runtime::model::{Compound, End};
use evotest_runtime::protocol::Action;

use super::graph::Graph;
use super::{BodyId, Point, PointId, PointKind};

/// A condition with more rows has no table.
pub const ROW_LIMIT: usize = 256;

pub struct Table {
    pub line: u32,
    pub label: String,
    pub terms: Vec<String>,
    pub rows: Vec<Vector>,
}

pub struct Vector {
    pub point: PointId,
    /// `None` for an operand that is not evaluated.
    pub values: Vec<Option<bool>>,
    pub outcome: bool,
}

/// What each block does to the counter of its condition.
#[derive(Default)]
pub struct Counters(BTreeMap<(BodyId, u32), Vec<Action>>);

/// Where a term leads: to another, or to the outcome.
type Next = Result<usize, bool>;

fn successors(graph: &Graph<'_>, compound: &Compound) -> Vec<[Next; 2]> {
    let next = |exit: u32| {
        let End::Goto(block) = graph.body.blocks[exit as usize].end else {
            unreachable!("an exit goes on")
        };
        compound
            .terms
            .iter()
            .skip(1)
            .position(|term| term.start == block)
            .map(|index| index + 1)
            .ok_or(block == compound.holds)
    };
    compound
        .terms
        .iter()
        .map(|term| [next(term.exits.0), next(term.exits.1)])
        .collect()
}

impl Counters {
    /// Gives the tables of a body, and adds a point for each of their rows.
    pub fn add(&mut self, body: BodyId, graph: &Graph<'_>, points: &mut Vec<Point>) -> Vec<Table> {
        let live = graph
            .body
            .compounds
            .iter()
            .filter(|compound| graph.is_live(compound.terms[0].start));
        (graph.body.variables.len() as u32..)
            .zip(live)
            .map(|(counter, compound)| self.table(body, graph, compound, counter, points))
            .collect()
    }

    fn table(
        &mut self,
        body: BodyId,
        graph: &Graph<'_>,
        compound: &Compound,
        counter: u32,
        points: &mut Vec<Point>,
    ) -> Table {
        let (next, base, terms) = (
            successors(graph, compound),
            points.len() as u32,
            &compound.terms,
        );
        let mut table = Table {
            line: compound.line,
            label: compound.label.clone(),
            terms: terms.iter().map(|term| term.label.clone()).collect(),
            rows: Vec::new(),
        };
        let mut ways: Vec<usize> = vec![0; terms.len()];
        let count = |ways: &[usize], next: Next| next.map_or(1, |term| ways[term]);
        (0..terms.len()).rev().for_each(|term| {
            ways[term] = count(&ways, next[term][0]).saturating_add(count(&ways, next[term][1]))
        });
        if ways[0] > ROW_LIMIT {
            return table;
        }
        for (index, term) in terms.iter().enumerate() {
            for (exit, amount, next) in [
                (term.exits.0, 0, next[index][0]),
                (
                    term.exits.1,
                    count(&ways, next[index][0]) as u32,
                    next[index][1],
                ),
            ] {
                let step = if index == 0 {
                    Action::Define(counter, amount)
                } else {
                    Action::Add(counter, amount)
                };
                self.0.insert(
                    (body, exit),
                    [step]
                        .into_iter()
                        .chain(next.is_err().then_some(Action::Use(counter, base)))
                        .collect(),
                );
            }
        }
        for number in 0..ways[0] {
            let (mut values, mut rest, mut at, mut last) =
                (vec![None; terms.len()], number, Ok(0), 0);
            while let Ok(term) = at {
                let holds = rest < count(&ways, next[term][0]);
                rest -= if holds {
                    0
                } else {
                    count(&ways, next[term][0])
                };
                (values[term], at, last) = (
                    Some(holds),
                    next[term][usize::from(!holds)],
                    if holds {
                        terms[term].exits.0
                    } else {
                        terms[term].exits.1
                    },
                );
            }
            table.rows.push(Vector {
                point: PointId::new(points.len()),
                values,
                outcome: at == Err(true),
            });
            let label = format!("`{}` is {}", compound.label, at == Err(true));
            points.push(Point {
                kind: PointKind::Vector,
                body,
                parent: graph.guard(last),
                line: compound.line,
                label,
            });
        }
        table
    }

    pub fn actions(&self, body: BodyId, blocks: &[u32]) -> Vec<Action> {
        blocks
            .iter()
            .filter_map(|&block| self.0.get(&(body, block)))
            .flatten()
            .copied()
            .collect()
    }
}

impl Table {
    /// Whether two of the rows that `is_met` differ in the outcome and in this operand, and in no other that both evaluate.
    pub fn shows(&self, term: usize, is_met: impl Fn(PointId) -> bool) -> bool {
        let with = |value: bool| {
            self.rows
                .iter()
                .filter(move |row| row.values[term] == Some(value))
                .filter(|row| is_met(row.point))
        };
        let differences = |a: &Vector, b: &Vector| {
            a.values
                .iter()
                .zip(&b.values)
                .filter(|(a, b)| a.zip(**b).is_some_and(|(a, b)| a != b))
                .count()
        };
        with(true).any(|a| with(false).any(|b| a.outcome != b.outcome && differences(a, b) == 1))
    }
}
