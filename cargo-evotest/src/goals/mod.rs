//! What there is to cover: branches, definition-use pairs and paths, worked out from the probes' model.

pub mod aim;
pub mod coverage;
mod dataflow;
pub mod graph;
pub mod mcdc;
pub mod order;

use std::collections::BTreeSet;

use evotest_runtime::model::{Body, BodyKind, Decision};
use evotest_runtime::protocol::{DiagramPlan, FlowPlan, FramePlan, Report, Setup};
use serde::Serialize;

use crate::id::id;
use crate::source::SiteId;
pub use dataflow::Pair;
use graph::Graph;

id! {
    /// A position in [`Goals::bodies`].
    BodyId
}

id! {
    /// A position in [`Goals::points`], which is the number that a probe reports.
    PointId
}

impl PointId {
    pub fn entry(body: &Body) -> Self {
        Self(body.entry)
    }

    /// The outcomes of a decision.
    pub fn outcomes(decision: &Decision) -> impl Iterator<Item = Self> + use<> {
        decision.points().map(Self)
    }

    /// The points that a run passed.
    pub fn hits(report: &Report) -> impl Iterator<Item = Self> {
        report.hits.iter().map(|&(point, _)| Self(point))
    }

    /// The points that a run came near, each with its branch distance.
    pub fn near(report: &Report) -> impl Iterator<Item = (Self, f64)> {
        report
            .near
            .iter()
            .map(|&(point, distance)| (Self(point), distance))
    }

    /// As a batch's header holds them.
    pub fn to_wire(points: &[Self]) -> Vec<u32> {
        points.iter().map(|point| point.0).collect()
    }
}

/// The most paths that `all-paths` counts in one body.
pub const PATH_CAP: usize = 256;

/// Calls of a body with more edges are not followed, so it has only branch goals.
pub const EDGE_LIMIT: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Criterion {
    /// Each outcome of each decision
    Branch,
    /// As many independent paths as the cyclomatic number
    Path,
    /// Each path, with loops taken never, once and more often
    AllPaths,
    /// Each definition of a variable to each of its uses
    Dataflow,
    /// Each ordering of integers at its edge, and one step past
    Boundary,
    /// Small changes to the code, each of which a test must notice
    Mutation,
    /// Each operand of a compound condition changes the outcome alone
    Mcdc,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum PointKind {
    /// No probe reports it, or it lies in dead code.
    #[default]
    Unused,
    Entry,
    Branch,
    /// An outcome of a comparison at which control does not divide.
    Value,
    Pair,
    Boundary,
    Mutant,
    /// One way through the operands of a compound condition.
    Vector,
    /// A row of a diagram's table, or two transitions one after the other.
    Row,
}

#[derive(Clone, Debug, Default)]
pub struct Point {
    pub kind: PointKind,
    pub body: BodyId,
    /// The nearest point that every run passes before this one.
    pub parent: Option<PointId>,
    pub line: u32,
    pub label: String,
}

/// What the caller knows about a body.
#[derive(Clone, Default)]
pub struct Scope {
    /// Its goals are to be covered.
    pub is_wanted: bool,
    /// Bodies with the same owner share the fields of `self`.
    pub owner: Option<String>,
}

#[derive(Default)]
pub struct BodyGoals {
    pub is_wanted: bool,
    pub cyclomatic: usize,
    /// Whether its calls are followed through the graph.
    pub is_followed: bool,
    /// The point of each edge.
    pub edges: Vec<PointId>,
    /// The signatures that `all-paths` counts.
    pub paths: BTreeSet<u64>,
    pub is_capped: bool,
    pub tables: Vec<mcdc::Table>,
}

pub struct Goals {
    pub criteria: Vec<Criterion>,
    pub setup: Setup,
    /// Only some of the selected functions have goals: those of a diff, or of a shard.
    pub is_narrowed: bool,
    pub bodies: Vec<BodyGoals>,
    /// Those of the model, then the rows of diagrams, and then the pairs and vectors.
    pub points: Vec<Point>,
    pub first_row: u32,
    /// By point, from the first after the rows.
    pairs: Vec<Option<Pair>>,
}

impl std::fmt::Display for Criterion {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        clap::ValueEnum::to_possible_value(self)
            .map_or(Ok(()), |value| f.write_str(value.get_name()))
    }
}

impl Goals {
    /// `rows` are the points of the `diagrams`.
    pub fn new(
        bodies: Vec<Body>,
        scopes: &[Scope],
        criteria: &[Criterion],
        (diagrams, rows): (DiagramPlan, Vec<Point>),
        is_narrowed: bool,
    ) -> Self {
        let has = |criterion| criteria.contains(&criterion);
        let modelled = bodies.iter().map(Body::point_limit).max().unwrap_or(0) as usize;
        let mut points = vec![Point::default(); modelled];
        points.extend(rows);
        let mut flow = FlowPlan {
            basis_paths: has(Criterion::Path),
            all_paths: has(Criterion::AllPaths),
            ..FlowPlan::default()
        };
        let graphs: Vec<Graph<'_>> = bodies.iter().map(Graph::new).collect();
        let follows = [
            Criterion::Path,
            Criterion::AllPaths,
            Criterion::Dataflow,
            Criterion::Mcdc,
        ]
        .into_iter()
        .any(has);
        let mut infos: Vec<BodyGoals> = Vec::new();
        for (index, (graph, scope)) in BodyId::enumerate(graphs.iter().zip(scopes)) {
            graph.describe(index, has(Criterion::Boundary), &mut points);
            let (edges, is_macro) = (graph.edges(), graph.body.kind == BodyKind::Macro);
            let is_followed = follows
                && scope.is_wanted
                && !is_macro
                && edges.len() <= EDGE_LIMIT
                && graph.has_few_loops();
            infos.push(BodyGoals {
                is_wanted: scope.is_wanted,
                cyclomatic: graph.cyclomatic(),
                is_followed,
                edges,
                ..BodyGoals::default()
            });
        }

        let mut pairing = dataflow::Pairing::new(points.len() as u32);
        let followed = || BodyId::enumerate(&graphs).filter(|(index, _)| infos[*index].is_followed);
        if has(Criterion::Dataflow) {
            pairing.add(
                followed()
                    .map(|(index, graph)| (index, graph, scopes[index].owner.as_deref()))
                    .collect(),
            );
        }
        points.extend(
            pairing
                .pairs
                .iter()
                .map(|pair| pair.as_ref().map_or_else(Point::default, Pair::point)),
        );
        let (first_pair, mut counters) = (
            points.len() - pairing.pairs.len(),
            mcdc::Counters::default(),
        );
        let tables: Vec<_> = followed()
            .filter(|_| has(Criterion::Mcdc))
            .map(|(index, graph)| (index, counters.add(index, graph, &mut points)))
            .collect();
        flow.steps = vec![None; if follows { modelled } else { 0 }];
        for (index, graph) in followed() {
            for (edge, &point) in infos[index].edges.iter().enumerate() {
                let (mut step, blocks) = graph.step(index, edge, point);
                step.actions = [
                    pairing.actions(index, point, &blocks),
                    counters.actions(index, &blocks),
                ]
                .concat();
                flow.steps[point] = Some(step);
            }
        }
        tables
            .into_iter()
            .for_each(|(index, tables)| infos[index].tables = tables);
        for (info, body) in infos.iter_mut().zip(&bodies) {
            if info.is_followed && flow.all_paths {
                (info.paths, info.is_capped) = order::all_paths(&flow, body);
            }
            // Past the cap, a worker cannot tell which paths are counted, so it reports a good many more.
            let path_limit = if info.is_capped {
                8 * PATH_CAP
            } else {
                info.paths.len()
            } as u32;
            let edges = if info.is_followed {
                info.edges.len() as u32
            } else {
                0
            };
            flow.frames.push(FramePlan {
                variables: (body.variables.len() + info.tables.len()) as u32,
                edges,
                rank: info.cyclomatic as u32,
                path_limit,
            });
        }
        pairing.pairs.resize(points.len() - first_pair, None);
        flow.pairs = pairing.pairs.len() as u32;
        let has_boundaries = has(Criterion::Boundary);
        let (pairs, criteria) = (
            pairing.pairs,
            BTreeSet::from_iter(criteria.iter().copied())
                .into_iter()
                .collect(),
        );
        Self {
            criteria,
            is_narrowed,
            setup: Setup {
                bodies,
                flow,
                boundaries: has_boundaries,
                diagrams,
            },
            first_row: modelled as u32,
            bodies: infos,
            points,
            pairs,
        }
    }

    pub fn has(&self, criterion: Criterion) -> bool {
        self.criteria.contains(&criterion)
    }

    pub fn point_ids(&self) -> impl Iterator<Item = PointId> + use<> {
        (0..self.points.len()).map(PointId::new)
    }

    pub fn body_ids(&self) -> impl Iterator<Item = BodyId> + use<> {
        (0..self.bodies.len()).map(BodyId::new)
    }

    /// What the probe macro learned about a body.
    pub fn model(&self, body: BodyId) -> &Body {
        &self.setup.bodies[body]
    }

    pub fn entry(&self, body: BodyId) -> PointId {
        PointId::entry(self.model(body))
    }

    pub fn site(&self, body: BodyId) -> SiteId {
        SiteId(self.model(body).site)
    }

    pub fn point(&self, point: PointId) -> &Point {
        &self.points[point]
    }

    pub fn pair(&self, point: PointId) -> Option<&Pair> {
        self.pairs
            .get(
                point
                    .index()
                    .checked_sub(self.points.len() - self.pairs.len())?,
            )?
            .as_ref()
    }

    /// Whether a test is worth keeping for this point.
    pub fn is_goal(&self, point: PointId) -> bool {
        let point = self.point(point);
        let counts = match point.kind {
            PointKind::Unused => false,
            PointKind::Entry
            | PointKind::Pair
            | PointKind::Boundary
            | PointKind::Mutant
            | PointKind::Vector
            | PointKind::Row => true,
            PointKind::Branch | PointKind::Value => self.has(Criterion::Branch),
        };
        counts && self.bodies[point.body].is_wanted
    }

    /// A contract has no goals, but the search tries each way through it.
    pub fn is_pursued(&self, body: BodyId) -> bool {
        self.bodies[body].is_wanted || self.setup.bodies[body].kind == BodyKind::Contract
    }

    pub fn is_mutant(&self, point: PointId) -> bool {
        self.point(point).kind == PointKind::Mutant
    }

    pub fn goal_points(&self) -> impl Iterator<Item = PointId> {
        self.point_ids().filter(|&point| self.is_goal(point))
    }

    /// The point, and then each that dominates it, up to its body's entry.
    pub fn chain(&self, point: PointId) -> impl Iterator<Item = PointId> {
        std::iter::successors(Some(point), |&point| self.point(point).parent)
    }
}
