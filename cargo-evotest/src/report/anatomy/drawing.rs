//! The control flow of a body as nodes and links.

use std::collections::BTreeMap;

use evotest_runtime::model::BodyKind;

use crate::model::goals::{Graph, TargetId};
use crate::project::diagrams::{Drawing, Link};

/// Adds the entry, a node for each decision, and the exit.
pub(super) fn add_body(drawing: &mut Drawing, graph: &Graph<'_>, edges: &[DrawnEdge]) {
    let nodes = &mut drawing.nodes;
    let entry = nodes.len();
    nodes.push(match graph.body.kind {
        BodyKind::Closure => format!("{}: closure", graph.body.line),
        _ => "entry".to_owned(),
    });
    let mut node_of: BTreeMap<u32, usize> = BTreeMap::new();
    let mut labels: BTreeMap<TargetId, String> = BTreeMap::new();
    for decision in &graph.body.decisions {
        if !decision.branches || !graph.is_live(decision.block) {
            continue;
        }
        let first = &decision.outcomes[0];
        node_of.insert(decision.target, nodes.len());
        nodes.push(format!("{}: {}", first.line, condition_in(&first.label)));
        for (target, outcome) in TargetId::outcomes(decision).zip(&decision.outcomes) {
            labels.insert(target, outcome_in(&outcome.label));
        }
    }
    let exit = nodes.len();
    nodes.push("exit".to_owned());
    let link = |edge: &DrawnEdge| Link {
        from: edge.from.map_or(entry, |target| node_of[&target]),
        to: edge.to.map_or(exit, |target| node_of[&target]),
        target: edge.target.0,
        label: labels.get(&edge.target).cloned().unwrap_or_default(),
        is_covered: edge.is_covered,
    };
    drawing.links.extend(edges.iter().map(link));
}

/// The `a < b` of the label "`a < b` is true".
fn condition_in(label: &str) -> &str {
    let rest = label.strip_prefix('`').unwrap_or(label);
    rest.split_once("` ")
        .map_or(rest, |(condition, _)| condition)
}

/// The `true` of the label "`a < b` is true", or the `None` of "`a` matches `None`".
fn outcome_in(label: &str) -> String {
    let outcome = label.split_once("` ").map_or("", |(_, outcome)| outcome);
    let outcome = outcome.trim_start_matches("is ");
    let outcome = outcome.strip_prefix("matches `").unwrap_or(outcome);
    outcome.replace('`', "")
}

/// An edge of the control-flow graph, with the blocks that run between its two decisions.
pub(super) struct DrawnEdge {
    pub(super) target: TargetId,
    /// The decisions at the edge's ends, each given by its first coverage target. `None` is the entry or the exit.
    pub(super) from: Option<u32>,
    pub(super) to: Option<u32>,
    pub(super) blocks: Vec<u32>,
    pub(super) is_covered: bool,
}
