//! Walks an activity graph into a decision tree, whose leaves are the rows of its table.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::algo::has_path_connecting;
use petgraph::graph::DiGraph;

use super::ROW_LIMIT;
use super::condition::Condition;
use super::flow::{Edge, Flow, answer};
use super::text::{Flaw, Parsed};
use crate::source::snippet;

/// The most decisions in one row.
const DEPTH_LIMIT: usize = 64;

#[derive(Debug, PartialEq)]
pub struct Tree {
    /// Assignments, each with its line.
    pub statements: Vec<(String, u32)>,
    /// The first whose condition holds is taken.
    pub branches: Vec<(Option<Condition>, Tree)>,
    /// Set if there are no branches.
    pub rule: Option<Rule>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rule {
    /// The text of each condition on the way, and whether it holds.
    pub conditions: Vec<(String, bool)>,
    pub statements: Vec<String>,
    /// The text and the line of each end that is reached.
    pub outcomes: Vec<(String, u32)>,
    pub edges: Vec<u32>,
}

/// For each node that control has come to, by its place in the order, the latest action on the way.
type Tokens = BTreeMap<usize, Option<(String, u32)>>;

struct Walk<'a> {
    flow: &'a Flow,
    /// Nodes, each after all that lead to it, so that a join waits for its branches.
    order: Vec<usize>,
    places: Vec<usize>,
    rows: usize,
}

/// `line` is the diagram's first.
pub fn tree(flow: &Flow, line: u32) -> Parsed<Tree> {
    let mut waiting = vec![0; flow.nodes.len()];
    flow.edges.iter().for_each(|edge| waiting[edge.to] += 1);
    let starts: Vec<usize> = (0..flow.nodes.len())
        .filter(|&node| waiting[node] == 0 && flow.edges.iter().any(|edge| edge.from == node))
        .collect();
    let (mut ready, mut order, mut places) = (
        BTreeSet::from_iter(starts.iter().copied()),
        Vec::new(),
        vec![0; flow.nodes.len()],
    );
    while let Some(node) = ready.pop_first() {
        places[node] = order.len();
        order.push(node);
        for edge in flow.edges.iter().filter(|edge| edge.from == node) {
            waiting[edge.to] -= 1;
            ready.extend((waiting[edge.to] == 0).then_some(edge.to));
        }
    }
    let stuck = || flow.edges.iter().filter(|edge| waiting[edge.from] > 0);
    let graph = DiGraph::<(), (), usize>::from_edges(stuck().map(|edge| (edge.from, edge.to)));
    // Of the edges on a loop, the one that is written last has closed it.
    if let Some(edge) = stuck()
        .rev()
        .find(|edge| has_path_connecting(&graph, edge.to.into(), edge.from.into(), None))
    {
        return Err(Flaw(edge.line, "a loop is not supported".to_owned()));
    }
    match starts[..] {
        [] => Err(Flaw(line, "the diagram has no edge".to_owned())),
        [_] => Walk {
            flow,
            order,
            places,
            rows: 0,
        }
        .from(Tokens::from([(0, None)]), Rule::default()),
        [_, second, ..] => Err(Flaw(
            flow.nodes[second].line,
            format!(
                "no edge leads to `{}`, and the diagram has a start already",
                flow.nodes[second].text
            ),
        )),
    }
}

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
        rule: &mut Rule,
    ) {
        rule.edges.push(index);
        let token = tokens
            .entry(self.places[self.flow.edges[index as usize].to])
            .or_default();
        *token = latest.clone().or(token.take());
    }

    fn from(&mut self, mut tokens: Tokens, mut rule: Rule) -> Parsed<Tree> {
        let mut statements = Vec::new();
        while let Some((place, mut latest)) = tokens.pop_first() {
            let (node, edges) = (
                &self.flow.nodes[self.order[place]],
                self.edges(self.order[place]),
            );
            if node.is_decision && edges.len() > 1 {
                return Ok(Tree {
                    statements,
                    branches: self.decide(self.order[place], &latest, &tokens, rule)?,
                    rule: None,
                });
            }
            if node.is_decision && !is_blank(&node.text) {
                return Err(Flaw(
                    node.line,
                    "a decision needs an edge for each answer".to_owned(),
                ));
            }
            if let Some((statement, name)) = snippet::assignment(&node.text) {
                rule.statements.push(statement.clone());
                statements.push((statement, node.line));
                latest = Some((name, node.line));
            } else if !is_blank(&node.text) {
                latest = Some((
                    node.text.trim_start_matches("return ").trim().to_owned(),
                    node.line,
                ));
            }
            edges
                .iter()
                .for_each(|(index, _)| self.pass(*index, &latest, &mut tokens, &mut rule));
            if edges.is_empty() {
                let outcome = latest.ok_or_else(|| {
                    Flaw(
                        node.line,
                        "no value is given on the way to this end".to_owned(),
                    )
                })?;
                rule.outcomes.extend(
                    rule.outcomes
                        .iter()
                        .all(|(other, _)| *other != outcome.0)
                        .then_some(outcome),
                );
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
        mut rule: Rule,
    ) -> Parsed<Vec<(Option<Condition>, Tree)>> {
        let (subject, line) = (
            self.flow.nodes[node].text.trim_end_matches(['?', ' ']),
            self.flow.nodes[node].line,
        );
        if self.rows >= ROW_LIMIT || rule.conditions.len() >= DEPTH_LIMIT {
            return Err(Flaw(
                line,
                format!(
                    "the table has more than {ROW_LIMIT} rows, or a row more than {DEPTH_LIMIT} conditions"
                ),
            ));
        }
        let mut ways: Vec<(Option<Condition>, u32)> = Vec::new();
        for (index, edge) in self.edges(node) {
            let label = edge
                .label
                .strip_prefix('[')
                .and_then(|rest| rest.strip_suffix(']'))
                .unwrap_or(&edge.label)
                .trim();
            let condition = match answer(label) {
                Some(true) => Some(Condition::new(subject, line)?),
                _ if answer(label).is_some()
                    || ["", "else", "otherwise", "default", "_"].contains(&label) =>
                {
                    None
                }
                _ if snippet::pattern(label).is_some() => Some(Condition::new(
                    &format!("matches!({subject}, {label})"),
                    edge.line,
                )?),
                _ if label.starts_with(['<', '>', '=']) => {
                    Some(Condition::new(&format!("{subject} {label}"), edge.line)?)
                }
                _ => Some(Condition::new(label, edge.line)?),
            };
            if ways.iter().any(|(other, _)| {
                other.as_ref().map(|it| &it.code) == condition.as_ref().map(|it| &it.code)
            }) {
                return Err(Flaw(
                    edge.line,
                    "another edge of this decision has the same answer; label them `yes` and `no`"
                        .to_owned(),
                ));
            }
            ways.push((condition, index));
        }
        ways.sort_by_key(|(condition, _)| condition.is_none());
        let mut branches = Vec::new();
        for (condition, index) in ways {
            let (mut tokens, mut own) = (tokens.clone(), rule.clone());
            own.conditions
                .extend(condition.iter().map(|it| (it.text.clone(), true)));
            rule.conditions
                .extend(condition.iter().map(|it| (it.text.clone(), false)));
            self.pass(index, latest, &mut tokens, &mut own);
            branches.push((condition, self.from(tokens, own)?));
        }
        Ok(branches)
    }
}
