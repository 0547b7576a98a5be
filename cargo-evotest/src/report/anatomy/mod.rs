//! A closer look at one function, for the HTML page and lcov: its lines, its graph, and the tests
//! that meet its goals.

mod drawing;
mod goal;

use std::collections::{BTreeMap, BTreeSet};

use evotest_runtime::model::{BodyKind, Decision, End};

use super::results::Results;
use crate::goals::coverage::Coverage;
use crate::goals::graph::Graph;
use crate::goals::{BodyId, Criterion, PointId};
use crate::mirror::Mirror;
use crate::models::Drawing;
use crate::source::SiteId;
pub use goal::Goal;
use goal::Lister;

#[derive(Default)]
pub struct Anatomy {
    pub source: Vec<Line>,
    /// Of the function and its closures.
    pub graph: Drawing,
    /// Those that the function's tallies count, but for the paths that cannot be spelled out.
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
        if matches!(graph.body.kind, BodyKind::Function | BodyKind::Closure) {
            drawing::add_body(&mut anatomy.graph, &graph, &edges);
        }
        let lister = Lister {
            results,
            bodies,
            body,
            edges: &edges,
            points: &points[body],
        };
        for &criterion in &goals.criteria {
            anatomy.goals.extend(lister.goals(criterion));
        }
    }
    anatomy.goals.sort_by_key(Goal::order);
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
