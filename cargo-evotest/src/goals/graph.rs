//! One body's control-flow graph: its dominators, its loops, and the steps between its points.

use std::collections::{BTreeMap, BTreeSet};

use evotest_runtime::model::{Body, BodyKind, Change, Decision, End};
use evotest_runtime::protocol::Step;
use petgraph::Direction;
use petgraph::algo::dominators::{Dominators, simple_fast};
use petgraph::graphmap::DiGraphMap;

use super::{BodyId, Point, PointId, PointKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Node {
    Point(u32),
    Block(u32),
}

pub struct Graph<'a> {
    pub body: &'a Body,
    links: DiGraphMap<Node, ()>,
    dominators: Dominators<Node>,
    /// The nodes of each loop, by the block at its head.
    loops: BTreeMap<u32, BTreeSet<Node>>,
    /// For each outcome that can be reached, its decision.
    outcomes: BTreeMap<u32, &'a Decision>,
    silent: BTreeSet<u32>,
}

impl<'a> Graph<'a> {
    pub fn new(body: &'a Body) -> Self {
        let mut links = DiGraphMap::new();
        links.add_edge(Node::Point(body.entry), Node::Block(0), ());
        for (index, block) in (0..).zip(&body.blocks) {
            match block.end {
                End::Goto(next) => _ = links.add_edge(Node::Block(index), Node::Block(next), ()),
                End::Decide(decision) => {
                    let decision = &body.decisions[decision as usize];
                    for (point, outcome) in decision.points().zip(&decision.outcomes) {
                        links.add_edge(Node::Block(index), Node::Point(point), ());
                        links.add_edge(Node::Point(point), Node::Block(outcome.block), ());
                    }
                }
                End::Exit => {}
            }
        }
        let dominators = simple_fast(&links, Node::Point(body.entry));
        let silent = body
            .decisions
            .iter()
            .filter_map(Decision::silent_point)
            .collect();
        let mut graph = Self {
            body,
            links,
            dominators,
            loops: BTreeMap::new(),
            outcomes: BTreeMap::new(),
            silent,
        };
        let branching = body
            .decisions
            .iter()
            .filter(|decision| decision.branches && graph.is_live(decision.block));
        graph.outcomes = branching
            .flat_map(|decision| decision.points().map(move |point| (point, decision)))
            .collect();
        graph.loops = graph.find_loops();
        graph
    }

    pub fn is_live(&self, block: u32) -> bool {
        self.dominators.dominators(Node::Block(block)).is_some()
    }

    fn dominates(&self, head: Node, node: Node) -> bool {
        self.dominators
            .dominators(node)
            .is_some_and(|mut all| all.any(|dominator| dominator == head))
    }

    fn find_loops(&self) -> BTreeMap<u32, BTreeSet<Node>> {
        let mut loops: BTreeMap<u32, BTreeSet<Node>> = BTreeMap::new();
        for (from, to, ()) in self.links.all_edges() {
            let is_join = || {
                self.links
                    .neighbors_directed(to, Direction::Incoming)
                    .nth(1)
                    .is_some()
            };
            let Node::Block(head) = to else { continue };
            if is_join() && self.dominates(to, from) {
                let (nodes, mut pending) = (
                    loops.entry(head).or_insert_with(|| BTreeSet::from([to])),
                    vec![from],
                );
                while let Some(node) = pending.pop() {
                    if nodes.insert(node) {
                        pending.extend(self.links.neighbors_directed(node, Direction::Incoming));
                    }
                }
            }
        }
        loops
    }

    /// A step has one bit for each loop.
    pub fn has_few_loops(&self) -> bool {
        self.loops.len() <= u64::BITS as usize
    }

    /// The entry, and then every outcome at which control divides.
    pub fn edges(&self) -> Vec<PointId> {
        [self.body.entry]
            .into_iter()
            .chain(self.outcomes.keys().copied())
            .map(PointId)
            .collect()
    }

    pub fn cyclomatic(&self) -> usize {
        1 + self
            .outcomes
            .iter()
            .filter(|(point, decision)| **point != decision.point)
            .count()
    }

    /// The nearest reported point that every run passes before `block`.
    pub fn guard(&self, block: u32) -> Option<PointId> {
        let has_entry = self.body.kind != BodyKind::Macro;
        self.dominators
            .dominators(Node::Block(block))?
            .find_map(|node| match node {
                Node::Point(point)
                    if !self.silent.contains(&point) && (has_entry || point != self.body.entry) =>
                {
                    Some(PointId(point))
                }
                _ => None,
            })
    }

    /// Fills in this body's points.
    pub fn describe(&self, body: BodyId, has_boundaries: bool, points: &mut [Point]) {
        if self.body.kind != BodyKind::Macro {
            let label = if self.body.kind == BodyKind::Closure {
                "the closure is called"
            } else {
                "it is called"
            };
            points[self.body.entry as usize] = Point {
                kind: PointKind::Entry,
                body,
                parent: None,
                line: self.body.line,
                label: label.to_owned(),
            };
        }
        for decision in self
            .body
            .decisions
            .iter()
            .filter(|decision| self.is_live(decision.block))
        {
            let (kind, parent) = (
                if decision.branches {
                    PointKind::Branch
                } else {
                    PointKind::Value
                },
                self.guard(decision.block),
            );
            for (point, outcome) in decision.points().zip(&decision.outcomes) {
                let kind = if self.silent.contains(&point) {
                    PointKind::Unused
                } else {
                    kind
                };
                points[point as usize] = Point {
                    kind,
                    body,
                    parent,
                    line: outcome.line,
                    label: outcome.label.clone(),
                };
            }
            let subject = decision.outcomes[0].label.trim_end_matches(" is true");
            for (point, words) in decision
                .boundary
                .filter(|_| has_boundaries)
                .into_iter()
                .flat_map(|first| (first..).zip(["is at its edge", "is one past its edge"]))
            {
                let (line, label) = (decision.outcomes[0].line, format!("{subject} {words}"));
                points[point as usize] = Point {
                    kind: PointKind::Boundary,
                    body,
                    parent,
                    line,
                    label,
                };
            }
        }
        let edges: BTreeMap<u32, u32> = self
            .body
            .decisions
            .iter()
            .filter_map(|it| Some((it.point, it.boundary.filter(|_| has_boundaries)?)))
            .collect();
        for mutant in self
            .body
            .mutants
            .iter()
            .filter(|mutant| self.is_live(mutant.block))
        {
            // Only a run that passes the parent can notice the mutant.
            let parent = match mutant.change {
                Change::Always(decision, outcome) => Some(PointId(decision + u32::from(outcome))),
                Change::Edge(decision) => edges
                    .get(&decision)
                    .copied()
                    .map(PointId)
                    .or(self.guard(mutant.block)),
                _ => self.guard(mutant.block),
            };
            points[mutant.point as usize] = Point {
                kind: PointKind::Mutant,
                body,
                parent,
                line: mutant.line,
                label: mutant.label.clone(),
            };
        }
    }

    /// The blocks that control can pass to from `block`.
    pub fn successors(&self, block: u32) -> Vec<u32> {
        match self.body.blocks[block as usize].end {
            End::Goto(next) => vec![next],
            End::Decide(decision) => self.body.decisions[decision as usize]
                .outcomes
                .iter()
                .map(|outcome| outcome.block)
                .collect(),
            End::Exit => Vec::new(),
        }
    }

    /// What follows `point`, without its actions, and the blocks that it runs through.
    pub fn step(&self, body: BodyId, edge: usize, PointId(point): PointId) -> (Step, Vec<u32>) {
        let from = self.outcomes.get(&point);
        let mut blocks = vec![from.map_or(0, |decision| {
            decision.outcomes[(point - decision.point) as usize].block
        })];
        let to = loop {
            match self.body.blocks[blocks[blocks.len() - 1] as usize].end {
                End::Goto(next) if !blocks.contains(&next) => blocks.push(next),
                End::Decide(decision) => break Some(&self.body.decisions[decision as usize]),
                _ => break None,
            }
        };
        let nodes: Vec<Node> = [Node::Point(point)]
            .into_iter()
            .chain(blocks.iter().map(|&block| Node::Block(block)))
            .collect();
        let (mut repeats, mut stays) = (None, 0);
        for (number, (&head, members)) in (0..).zip(&self.loops) {
            stays |= u64::from(nodes.iter().all(|node| members.contains(node))) << number;
            if nodes
                .windows(2)
                .any(|link| link[1] == Node::Block(head) && members.contains(&link[0]))
            {
                repeats = repeats.or(Some(number));
            }
        }
        let step = Step {
            body: body.0,
            edge: edge as u32,
            from: from.map(|decision| decision.point),
            to: to.map(|decision| decision.point),
            to_rest: to.and_then(Decision::silent_point),
            repeats,
            stays,
            actions: Vec::new(),
        };
        (step, blocks)
    }
}
