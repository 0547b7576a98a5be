//! Walks an activity graph into a decision tree, whose leaves are the rows of its table.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::algo::has_path_connecting;
use petgraph::graph::DiGraph;

use super::condition::Condition;
use super::flow::{Edge, Flowchart, Node, answer};
use super::model::ROW_LIMIT;
use super::text::{Flaw, Parsed};
use crate::project::source::snippet;

/// The most decisions on one path through an activity diagram.
const DEPTH_LIMIT: usize = 64;

#[derive(Debug, PartialEq)]
pub struct Tree {
    /// The assignments that run before the decision, each with its line in the diagram.
    pub statements: Vec<(String, u32)>,
    /// The decision's branches. The first branch whose condition holds is taken.
    pub branches: Vec<(Option<Condition>, Tree)>,
    /// The row of the table, if this is a leaf of the tree.
    pub rule: Option<DecisionRule>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DecisionRule {
    /// The text of each condition along the path, and whether it holds.
    pub conditions: Vec<(String, bool)>,
    pub statements: Vec<String>,
    /// The text and the line of each end node that the path reaches.
    pub outcomes: Vec<(String, u32)>,
    pub edges: Vec<u32>,
}

/// The nodes that control has reached, keyed by topological position, each with the last value computed on the way.
type Tokens = BTreeMap<usize, Option<(String, u32)>>;

struct Walk<'a> {
    flow: &'a Flowchart,
    /// The nodes in topological order, so that a join is visited after all its branches.
    order: Vec<usize>,
    places: Vec<usize>,
    rows: usize,
}

/// Builds the decision tree of a flowchart. `line` is the diagram's first line, for errors.
pub fn tree(flow: &Flowchart, line: u32) -> Parsed<Tree> {
    let is_start = |node: &usize| {
        flow.edges.iter().any(|edge| edge.from == *node)
            && flow.edges.iter().all(|edge| edge.to != *node)
    };
    let starts: Vec<usize> = (0..flow.nodes.len()).filter(is_start).collect();
    let order = topological_order(flow, &starts)?;
    if starts.is_empty() {
        return Err(Flaw(line, "the diagram has no edge".to_owned()));
    }
    if let Some(&second) = starts.get(1) {
        let Node { text, line, .. } = &flow.nodes[second];
        let cause = format!("no edge leads to `{text}`, and the diagram has a start already");
        return Err(Flaw(*line, cause));
    }
    let mut places = vec![0; flow.nodes.len()];
    for (place, &node) in order.iter().enumerate() {
        places[node] = place;
    }
    let mut walk = Walk {
        flow,
        order,
        places,
        rows: 0,
    };
    walk.from(Tokens::from([(0, None)]), DecisionRule::default())
}

fn topological_order(flow: &Flowchart, starts: &[usize]) -> Parsed<Vec<usize>> {
    let mut waiting = vec![0; flow.nodes.len()];
    for edge in &flow.edges {
        waiting[edge.to] += 1;
    }
    let mut ready = BTreeSet::from_iter(starts.iter().copied());
    let mut order = Vec::new();
    while let Some(node) = ready.pop_first() {
        order.push(node);
        for edge in flow.edges.iter().filter(|edge| edge.from == node) {
            waiting[edge.to] -= 1;
            if waiting[edge.to] == 0 {
                ready.insert(edge.to);
            }
        }
    }
    let stuck = || flow.edges.iter().filter(|edge| waiting[edge.from] > 0);
    let graph = DiGraph::<(), (), usize>::from_edges(stuck().map(|edge| (edge.from, edge.to)));
    let is_on_loop =
        |edge: &&Edge| has_path_connecting(&graph, edge.to.into(), edge.from.into(), None);
    // The loop is blamed on whichever of its edges is written last.
    match stuck().rfind(is_on_loop) {
        Some(edge) => Err(Flaw(edge.line, "a loop is not supported".to_owned())),
        None => Ok(order),
    }
}

/// The condition under which a decision takes `edge`, or `None` for the edge that is taken if no other is.
fn condition_of(decision: &Node, edge: &Edge) -> Parsed<Option<Condition>> {
    let subject = decision.text.trim_end_matches(['?', ' ']);
    let unbracketed = edge
        .label
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'));
    let label = unbracketed.unwrap_or(&edge.label).trim();
    match answer(label) {
        Some(true) => return Condition::new(subject, decision.line).map(Some),
        Some(false) => return Ok(None),
        None => {}
    }
    if ["", "else", "otherwise", "default", "_"].contains(&label) {
        return Ok(None);
    }
    let text = if snippet::pattern(label).is_some() {
        format!("matches!({subject}, {label})")
    } else if label.starts_with(['<', '>', '=']) {
        format!("{subject} {label}")
    } else {
        label.to_owned()
    };
    Condition::new(&text, edge.line).map(Some)
}

/// Whether a node's text only marks structure, such as `start` or `join`, and so gives no value.
fn is_blank(text: &str) -> bool {
    [
        "", "start", "begin", "end", "stop", "done", "finish", "fork", "join",
    ]
    .contains(&text.to_lowercase().as_str())
}

impl Walk<'_> {
    fn edges(&self, node: usize) -> Vec<(u32, &Edge)> {
        (0..)
            .zip(&self.flow.edges)
            .filter(|(_, edge)| edge.from == node)
            .collect()
    }

    fn pass(
        &self,
        index: u32,
        latest: &Option<(String, u32)>,
        tokens: &mut Tokens,
        rule: &mut DecisionRule,
    ) {
        rule.edges.push(index);
        let target = self.flow.edges[index as usize].to;
        let token = tokens.entry(self.places[target]).or_default();
        if latest.is_some() {
            token.clone_from(latest);
        }
    }

    fn from(&mut self, mut tokens: Tokens, mut rule: DecisionRule) -> Parsed<Tree> {
        let mut statements = Vec::new();
        while let Some((place, mut latest)) = tokens.pop_first() {
            let index = self.order[place];
            let node = &self.flow.nodes[index];
            let edges = self.edges(index);
            if node.is_decision && edges.len() > 1 {
                return Ok(Tree {
                    statements,
                    branches: self.decide(index, &latest, &tokens, rule)?,
                    rule: None,
                });
            }
            if node.is_decision && !is_blank(&node.text) {
                let cause = "a decision needs an edge for each answer".to_owned();
                return Err(Flaw(node.line, cause));
            }
            if let Some((statement, name)) = snippet::assignment(&node.text) {
                rule.statements.push(statement.clone());
                statements.push((statement, node.line));
                latest = Some((name, node.line));
            } else if !is_blank(&node.text) {
                let value = node.text.trim_start_matches("return ").trim();
                latest = Some((value.to_owned(), node.line));
            }
            for (edge, _) in &edges {
                self.pass(*edge, &latest, &mut tokens, &mut rule);
            }
            if edges.is_empty() {
                let Some((value, line)) = latest else {
                    let cause = "no value is given on the way to this end".to_owned();
                    return Err(Flaw(node.line, cause));
                };
                if rule.outcomes.iter().all(|(other, _)| *other != value) {
                    rule.outcomes.push((value, line));
                }
            }
        }
        self.rows += 1;
        Ok(Tree {
            statements,
            branches: Vec::new(),
            rule: Some(rule),
        })
    }

    fn decide(
        &mut self,
        node: usize,
        latest: &Option<(String, u32)>,
        tokens: &Tokens,
        mut rule: DecisionRule,
    ) -> Parsed<Vec<(Option<Condition>, Tree)>> {
        let decision = &self.flow.nodes[node];
        if self.rows >= ROW_LIMIT || rule.conditions.len() >= DEPTH_LIMIT {
            let cause = format!(
                "the table has more than {ROW_LIMIT} rows, or a row more than {DEPTH_LIMIT} \
                 conditions"
            );
            return Err(Flaw(decision.line, cause));
        }
        let mut ways: Vec<(Option<Condition>, u32)> = Vec::new();
        let mut answers = BTreeSet::new();
        for (index, edge) in self.edges(node) {
            let condition = condition_of(decision, edge)?;
            if !answers.insert(condition.as_ref().map(|it| it.code.clone())) {
                let cause =
                    "another edge of this decision has the same answer; label them `yes` and `no`";
                return Err(Flaw(edge.line, cause.to_owned()));
            }
            ways.push((condition, index));
        }
        ways.sort_by_key(|(condition, _)| condition.is_none());
        let mut branches = Vec::new();
        for (condition, index) in ways {
            let mut tokens = tokens.clone();
            let mut own = rule.clone();
            if let Some(condition) = &condition {
                own.conditions.push((condition.text.clone(), true));
                rule.conditions.push((condition.text.clone(), false));
            }
            self.pass(index, latest, &mut tokens, &mut own);
            branches.push((condition, self.from(tokens, own)?));
        }
        Ok(branches)
    }
}
