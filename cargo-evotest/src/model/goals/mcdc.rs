//! MC/DC: the decision table of each compound condition, and which operands it shows to matter alone.
//!
//! A row is one way through the operands, of which some are never evaluated. A call finds its row by
//! adding up numbers along its way, as in the path profiling of Ball and Larus.

use std::collections::BTreeMap;

use evotest_runtime::model::{Compound, End};
use evotest_runtime::protocol::FlowAction;

use super::graph::Graph;
use super::ids::{BodyId, TargetId};
use super::target::{CoverageTarget, TargetKind};

/// A condition with more rows has no table.
pub const ROW_LIMIT: usize = 256;

pub struct DecisionTable {
    pub line: u32,
    pub label: String,
    pub terms: Vec<String>,
    pub rows: Vec<Vector>,
}

pub struct Vector {
    pub target: TargetId,
    /// `None` for an operand that is not evaluated.
    pub values: Vec<Option<bool>>,
    pub outcome: bool,
}

/// What each block does to the counter of its condition.
#[derive(Default)]
pub struct Counters(BTreeMap<(BodyId, u32), Vec<FlowAction>>);

/// Where a term leads.
#[derive(Clone, Copy)]
enum Next {
    Term(usize),
    Outcome(bool),
}

/// One value of a term.
#[derive(Clone, Copy)]
struct Exit {
    block: u32,
    next: Next,
}

/// A compound condition as a graph of its terms.
struct Condition {
    /// For each term, its exit when true, and when false.
    exits: Vec<[Exit; 2]>,
    /// For each term, the number of ways from it to an outcome.
    ways: Vec<usize>,
}

impl Condition {
    fn new(graph: &Graph<'_>, compound: &Compound) -> Self {
        let terms = &compound.terms;
        let exit = |block: u32| {
            let End::Goto(target) = graph.body.blocks[block as usize].end else {
                unreachable!("an exit goes on")
            };
            let next = match (1..terms.len()).find(|&term| terms[term].start == target) {
                Some(term) => Next::Term(term),
                None => Next::Outcome(target == compound.holds),
            };
            Exit { block, next }
        };
        let exits = terms
            .iter()
            .map(|term| [exit(term.exits.0), exit(term.exits.1)]);
        let mut condition = Self {
            exits: exits.collect(),
            ways: vec![0; terms.len()],
        };
        for term in (0..terms.len()).rev() {
            let [if_true, if_false] = condition.exits[term].map(|exit| condition.ways_after(exit));
            condition.ways[term] = if_true.saturating_add(if_false);
        }
        condition
    }

    fn ways_after(&self, exit: Exit) -> usize {
        match exit.next {
            Next::Term(term) => self.ways[term],
            Next::Outcome(_) => 1,
        }
    }

    /// The row with this number, and the last block on its way.
    fn row(&self, mut number: usize, target: TargetId) -> (Vector, u32) {
        let mut values = vec![None; self.exits.len()];
        let mut term = 0;
        loop {
            let [if_true, if_false] = self.exits[term];
            let holds = number < self.ways_after(if_true);
            values[term] = Some(holds);
            let exit = if holds {
                if_true
            } else {
                number -= self.ways_after(if_true);
                if_false
            };
            match exit.next {
                Next::Term(next) => term = next,
                Next::Outcome(outcome) => {
                    return (
                        Vector {
                            target,
                            values,
                            outcome,
                        },
                        exit.block,
                    );
                }
            }
        }
    }
}

impl Counters {
    /// Gives the tables of a body, and adds a coverage target for each of their rows.
    pub fn add(
        &mut self,
        body: BodyId,
        graph: &Graph<'_>,
        targets: &mut Vec<CoverageTarget>,
    ) -> Vec<DecisionTable> {
        let mut tables = Vec::new();
        for compound in &graph.body.compounds {
            if !graph.is_live(compound.terms[0].start) {
                continue;
            }
            let condition = Condition::new(graph, compound);
            let mut rows = Vec::new();
            if condition.ways[0] <= ROW_LIMIT {
                let counter = (graph.body.variables.len() + tables.len()) as u32;
                self.add_actions(body, &condition, counter, TargetId::new(targets.len()));
                for number in 0..condition.ways[0] {
                    let (row, last_block) = condition.row(number, TargetId::new(targets.len()));
                    targets.push(CoverageTarget {
                        kind: TargetKind::Vector,
                        body,
                        parent: graph.guard(last_block),
                        line: compound.line,
                        label: format!("`{}` is {}", compound.label, row.outcome),
                    });
                    rows.push(row);
                }
            }
            tables.push(DecisionTable {
                line: compound.line,
                label: compound.label.clone(),
                terms: compound
                    .terms
                    .iter()
                    .map(|term| term.label.clone())
                    .collect(),
                rows,
            });
        }
        tables
    }

    /// Adds the counting for one condition. A false term skips the rows in which it is true.
    fn add_actions(
        &mut self,
        body: BodyId,
        condition: &Condition,
        counter: u32,
        first_row: TargetId,
    ) {
        for (term, &[if_true, if_false]) in condition.exits.iter().enumerate() {
            let skipped = condition.ways_after(if_true) as u32;
            for (exit, amount) in [(if_true, 0), (if_false, skipped)] {
                let mut actions = match term {
                    0 => vec![FlowAction::Define(counter, amount)],
                    _ => vec![FlowAction::Add(counter, amount)],
                };
                if matches!(exit.next, Next::Outcome(_)) {
                    actions.push(FlowAction::Use(counter, first_row.0));
                }
                self.0.insert((body, exit.block), actions);
            }
        }
    }

    pub fn actions(&self, body: BodyId, blocks: &[u32]) -> Vec<FlowAction> {
        let in_blocks = blocks
            .iter()
            .filter_map(|&block| self.0.get(&(body, block)));
        in_blocks.flatten().copied().collect()
    }
}

impl Vector {
    /// How many of the operands that both rows evaluate differ.
    fn differences(&self, other: &Vector) -> usize {
        let pairs = self.values.iter().zip(&other.values);
        pairs
            .filter(|pair| matches!(pair, (Some(a), Some(b)) if a != b))
            .count()
    }
}

impl DecisionTable {
    /// Whether two of the rows that `is_met` differ in the outcome and in this operand, and in no other that both
    /// evaluate.
    pub fn shows(&self, term: usize, is_met: impl Fn(TargetId) -> bool) -> bool {
        let rows_with = |value: bool| {
            self.rows
                .iter()
                .filter(move |row| row.values[term] == Some(value))
                .filter(|row| is_met(row.target))
        };
        let is_independence_pair =
            |a: &Vector, b: &Vector| a.outcome != b.outcome && a.differences(b) == 1;
        rows_with(true).any(|a| rows_with(false).any(|b| is_independence_pair(a, b)))
    }
}
