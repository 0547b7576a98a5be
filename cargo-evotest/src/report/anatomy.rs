//! A closer look at one function, for the HTML page and lcov: its lines, its graph, and the tests
//! that meet its goals.

use std::collections::{BTreeMap, BTreeSet};

use evotest_runtime::model::{BodyKind, Decision, End};

use super::functions::criterion_of;
use super::results::Results;
use crate::goals::coverage::Coverage;
use crate::goals::graph::Graph;
use crate::goals::{BodyId, Criterion, PointId, PointKind};
use crate::mirror::Mirror;
use crate::models::{Drawing, Link};
use crate::source::SiteId;

/// The first two nodes of a function's drawing.
const ENTRY_NODE: usize = 0;
const EXIT_NODE: usize = 1;

#[derive(Default)]
pub struct Anatomy {
    pub source: Vec<Line>,
    pub graph: Drawing,
    /// Every branch and pair, and the other goals that are met.
    pub goals: Vec<Goal>,
}

pub struct Line {
    pub number: u32,
    pub text: String,
    /// `None` if no probe says anything about it.
    pub shade: Option<Shade>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shade {
    Covered,
    Partial,
    Missed,
}

pub struct Goal {
    pub kind: PointKind,
    pub criterion: Criterion,
    pub label: String,
    pub is_covered: bool,
    /// Its own line last, after that of a definition.
    pub lines: Vec<u32>,
    /// The links of the graph that lead to it.
    pub points: Vec<PointId>,
    pub tests: Vec<String>,
}

/// An edge of the graph, and the straight code behind it.
struct Edge {
    point: PointId,
    /// The first point of the decision at each end. `None` for the entry or the exit.
    from: Option<u32>,
    to: Option<u32>,
    blocks: Vec<u32>,
    is_covered: bool,
}

/// By the number of the line.
#[derive(Default)]
struct Shades(BTreeMap<u32, Shade>);

/// `bodies` are the function's own and its closures. `points` has the goals of every body.
pub fn of(
    mirror: &Mirror,
    results: &Results<'_>,
    bodies: &[BodyId],
    points: &[Vec<PointId>],
) -> Anatomy {
    let goals = results.goals();
    let mut anatomy = Anatomy::default();
    let mut shades = Shades::default();
    for &body in bodies {
        let graph = Graph::new(goals.model(body));
        let edges = edges(&graph, body, &results.coverage);
        if goals.has(Criterion::Branch) {
            shades.add_body(&graph, &edges, &results.coverage);
        }
        if graph.body.kind == BodyKind::Function {
            anatomy.graph = drawing(&graph, &edges);
        }
        anatomy
            .goals
            .extend(points[body].iter().filter_map(|&it| goal(results, it)));
    }
    anatomy
        .goals
        .sort_by_key(|goal| (goal.criterion, goal.lines.last().copied()));
    if let Some(&body) = bodies.first() {
        anatomy.source = source(mirror, goals.site(body), &shades);
    }
    anatomy
}

fn source(mirror: &Mirror, site: SiteId, shades: &Shades) -> Vec<Line> {
    let probed = &mirror.sites[site];
    let numbers = probed.site.lines.clone();
    let text = mirror.text_of(&probed.file).unwrap_or_default();
    let texts = text.lines().skip(*numbers.start() as usize - 1);
    let line = |(number, text): (u32, &str)| Line {
        number,
        text: text.to_owned(),
        shade: shades.0.get(&number).copied(),
    };
    numbers.zip(texts).map(line).collect()
}

fn goal(results: &Results<'_>, id: PointId) -> Option<Goal> {
    let goals = results.goals();
    let point = goals.point(id);
    let is_covered = results.coverage.has(id);
    let is_shown = is_covered || matches!(point.kind, PointKind::Branch | PointKind::Pair);
    if !goals.is_goal(id) || !is_shown {
        return None;
    }
    let criterion = match point.kind {
        PointKind::Entry => Criterion::Branch,
        kind => criterion_of(kind)?,
    };
    let mut lines = vec![point.line];
    let mut points = Vec::new();
    if let Some(pair) = goals.pair(id) {
        lines.insert(0, pair.definition.line);
        points = vec![pair.definition.guard, pair.usage.guard];
    } else if criterion == Criterion::Branch {
        points = vec![id];
    }
    Some(Goal {
        kind: point.kind,
        criterion,
        label: point.label.clone(),
        is_covered,
        lines,
        points,
        tests: results.tests_of(id),
    })
}

fn edges(graph: &Graph<'_>, body: BodyId, coverage: &Coverage<'_>) -> Vec<Edge> {
    let mut edges = Vec::new();
    for (index, point) in graph.edges().into_iter().enumerate() {
        let (step, blocks) = graph.step(body, index, point);
        edges.push(Edge {
            point,
            from: step.from,
            to: step.to,
            blocks,
            is_covered: coverage.has(point),
        });
    }
    // No probe reports the way to a later arm. It is taken if an edge behind it is.
    let decisions = graph.body.decisions.iter();
    let silent: BTreeSet<PointId> = decisions
        .filter_map(Decision::silent_point)
        .map(PointId)
        .collect();
    for index in (0..edges.len()).rev() {
        if silent.contains(&edges[index].point) {
            let end = edges[index].to;
            edges[index].is_covered =
                end.is_some() && edges.iter().any(|next| next.from == end && next.is_covered);
        }
    }
    edges
}

impl Shades {
    fn add_body(&mut self, graph: &Graph<'_>, edges: &[Edge], coverage: &Coverage<'_>) {
        let body = graph.body;
        let run: BTreeSet<u32> = edges
            .iter()
            .filter(|edge| edge.is_covered)
            .flat_map(|edge| edge.blocks.iter().copied())
            .collect();
        for (number, block) in (0..).zip(&body.blocks) {
            if !graph.is_live(number) {
                continue;
            }
            for &line in &block.lines {
                self.add(line, run.contains(&number));
            }
            if let End::Decide(decision) = block.end {
                self.add_decision(&body.decisions[decision as usize], coverage);
            }
        }
        self.add(body.line, coverage.has(PointId::entry(body)));
    }

    fn add_decision(&mut self, decision: &Decision, coverage: &Coverage<'_>) {
        for (point, outcome) in decision.points().zip(&decision.outcomes) {
            if decision.silent_point() != Some(point) {
                self.add(outcome.line, coverage.has(PointId(point)));
            }
        }
    }

    fn add(&mut self, line: u32, is_covered: bool) {
        let new = if is_covered {
            Shade::Covered
        } else {
            Shade::Missed
        };
        let shade = self.0.entry(line).or_insert(new);
        if *shade != new {
            *shade = Shade::Partial;
        }
    }
}

/// The entry, the exit, and a node for each decision.
fn drawing(graph: &Graph<'_>, edges: &[Edge]) -> Drawing {
    let mut nodes = vec!["entry".to_owned(), "exit".to_owned()];
    let mut node_of: BTreeMap<u32, usize> = BTreeMap::new();
    let mut labels: BTreeMap<PointId, String> = BTreeMap::new();
    for decision in &graph.body.decisions {
        if !decision.branches || !graph.is_live(decision.block) {
            continue;
        }
        let first = &decision.outcomes[0];
        node_of.insert(decision.point, nodes.len());
        nodes.push(format!("{}: {}", first.line, condition_in(&first.label)));
        for (point, outcome) in PointId::outcomes(decision).zip(&decision.outcomes) {
            labels.insert(point, outcome_in(&outcome.label));
        }
    }
    let link = |edge: &Edge| Link {
        from: edge.from.map_or(ENTRY_NODE, |point| node_of[&point]),
        to: edge.to.map_or(EXIT_NODE, |point| node_of[&point]),
        point: edge.point.0,
        label: labels.get(&edge.point).cloned().unwrap_or_default(),
        is_covered: edge.is_covered,
    };
    let links = edges.iter().map(link).collect();
    Drawing { nodes, links }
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
