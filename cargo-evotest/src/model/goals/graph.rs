//! One body's control-flow graph: its dominators, its loops, and the steps between its coverage targets.

use std::collections::{BTreeMap, BTreeSet};

use evotest_runtime::model::{Body, BodyKind, Decision, End};
use evotest_runtime::protocol::FlowStep;
use petgraph::Direction;
use petgraph::algo::dominators::{Dominators, simple_fast};
use petgraph::graphmap::DiGraphMap;

use super::ids::{BodyId, TargetId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Node {
    CoverageTarget(TargetId),
    Block(u32),
}

pub struct Graph<'a> {
    pub body: &'a Body,
    links: DiGraphMap<Node, ()>,
    dominators: Dominators<Node>,
    /// The nodes of each loop, by the block at its head.
    loops: BTreeMap<u32, BTreeSet<Node>>,
    /// For each outcome that can be reached, its decision.
    outcomes: BTreeMap<TargetId, &'a Decision>,
    /// The coverage targets that no probe reports.
    silent: BTreeSet<TargetId>,
}

fn links(body: &Body) -> DiGraphMap<Node, ()> {
    let mut links = DiGraphMap::new();
    links.add_edge(
        Node::CoverageTarget(TargetId::entry(body)),
        Node::Block(0),
        (),
    );
    for (number, block) in (0..).zip(&body.blocks) {
        match block.end {
            End::Goto(next) => {
                links.add_edge(Node::Block(number), Node::Block(next), ());
            }
            End::Decide(decision) => {
                let decision = &body.decisions[decision as usize];
                for (target, outcome) in TargetId::outcomes(decision).zip(&decision.outcomes) {
                    links.add_edge(Node::Block(number), Node::CoverageTarget(target), ());
                    links.add_edge(Node::CoverageTarget(target), Node::Block(outcome.block), ());
                }
            }
            End::Exit => {}
        }
    }
    links
}

impl<'a> Graph<'a> {
    pub fn new(body: &'a Body) -> Self {
        let links = links(body);
        let entry = TargetId::entry(body);
        let mut graph = Self {
            body,
            dominators: simple_fast(&links, Node::CoverageTarget(entry)),
            links,
            loops: BTreeMap::new(),
            outcomes: BTreeMap::new(),
            silent: BTreeSet::new(),
        };
        if body.kind == BodyKind::Macro {
            graph.silent.insert(entry);
        }
        for decision in &body.decisions {
            graph.silent.extend(decision.silent_target().map(TargetId));
            if decision.branches && graph.is_live(decision.block) {
                for target in TargetId::outcomes(decision) {
                    graph.outcomes.insert(target, decision);
                }
            }
        }
        graph.loops = graph.natural_loops();
        graph
    }

    /// Whether control can come to `block`.
    pub fn is_live(&self, block: u32) -> bool {
        self.dominators.dominators(Node::Block(block)).is_some()
    }

    fn dominates(&self, head: Node, node: Node) -> bool {
        let dominators = self.dominators.dominators(node);
        dominators.is_some_and(|mut all| all.any(|dominator| dominator == head))
    }

    fn predecessors(&self, node: Node) -> impl Iterator<Item = Node> {
        self.links.neighbors_directed(node, Direction::Incoming)
    }

    fn is_back_edge(&self, from: Node, to: Node) -> bool {
        // Only a join can head a loop, and that is quicker to tell than dominance.
        self.predecessors(to).nth(1).is_some() && self.dominates(to, from)
    }

    fn natural_loops(&self) -> BTreeMap<u32, BTreeSet<Node>> {
        let mut loops = BTreeMap::new();
        for (from, to, ()) in self.links.all_edges() {
            if let Node::Block(head) = to
                && self.is_back_edge(from, to)
            {
                let members = loops.entry(head).or_insert_with(|| BTreeSet::from([to]));
                let mut pending = vec![from];
                while let Some(node) = pending.pop() {
                    if members.insert(node) {
                        pending.extend(self.predecessors(node));
                    }
                }
            }
        }
        loops
    }

    /// Whether the body's loops fit in a [`FlowStep`], which has one bit for each.
    pub fn has_few_loops(&self) -> bool {
        self.loops.len() <= u64::BITS as usize
    }

    /// The entry, and then every outcome at which control divides.
    pub fn edges(&self) -> Vec<TargetId> {
        let mut edges = vec![TargetId::entry(self.body)];
        edges.extend(self.outcomes.keys());
        edges
    }

    /// McCabe's number: one, and one more for each outcome of a decision after its first.
    pub fn cyclomatic(&self) -> usize {
        let outcomes = self.outcomes.iter();
        let later = outcomes.filter(|(target, decision)| target.0 != decision.target);
        1 + later.count()
    }

    /// The nearest reported coverage target that every run passes before `block`.
    pub fn guard(&self, block: u32) -> Option<TargetId> {
        let mut dominators = self.dominators.dominators(Node::Block(block))?;
        dominators.find_map(|node| match node {
            Node::CoverageTarget(target) if !self.silent.contains(&target) => Some(target),
            _ => None,
        })
    }

    /// The blocks that control can pass to from `block`.
    pub fn successors(&self, block: u32) -> Vec<u32> {
        match self.body.blocks[block as usize].end {
            End::Goto(next) => vec![next],
            End::Decide(decision) => {
                let outcomes = &self.body.decisions[decision as usize].outcomes;
                outcomes.iter().map(|outcome| outcome.block).collect()
            }
            End::Exit => Vec::new(),
        }
    }

    /// The blocks that run from `first` on without a choice, and the decision that ends them.
    fn straight_line(&self, first: u32) -> (Vec<u32>, Option<&'a Decision>) {
        let mut blocks = vec![first];
        let mut last = first;
        loop {
            match self.body.blocks[last as usize].end {
                End::Goto(next) if !blocks.contains(&next) => {
                    blocks.push(next);
                    last = next;
                }
                End::Decide(next) => return (blocks, Some(&self.body.decisions[next as usize])),
                End::Goto(_) | End::Exit => return (blocks, None),
            }
        }
    }

    /// The step that follows `target`, without its actions, and the blocks that the step runs through.
    pub fn step(&self, body: BodyId, edge: usize, target: TargetId) -> (FlowStep, Vec<u32>) {
        let from = self.outcomes.get(&target);
        let first = match from {
            Some(decision) => decision.outcomes[(target.0 - decision.target) as usize].block,
            None => 0,
        };
        let (blocks, to) = self.straight_line(first);
        let mut step = FlowStep {
            body: body.0,
            edge: edge as u32,
            from: from.map(|decision| decision.target),
            to: to.map(|decision| decision.target),
            to_rest: to.and_then(Decision::silent_target),
            repeats: None,
            stays: 0,
            actions: Vec::new(),
        };
        let mut nodes = vec![Node::CoverageTarget(target)];
        nodes.extend(blocks.iter().copied().map(Node::Block));
        for (number, (&head, members)) in (0..u64::BITS).zip(&self.loops) {
            if nodes.iter().all(|node| members.contains(node)) {
                step.stays |= 1 << number;
            }
            let goes_back =
                |link: &[Node]| link[1] == Node::Block(head) && members.contains(&link[0]);
            if step.repeats.is_none() && nodes.windows(2).any(goes_back) {
                step.repeats = Some(number);
            }
        }
        (step, blocks)
    }
}
