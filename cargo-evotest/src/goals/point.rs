//! A point is one thing that a run can report: an entry, an outcome, a pair, a killed mutant.

use evotest_runtime::model::{Body, BodyKind, Change, Decision, End, Mutant, Test};
use evotest_runtime::protocol::Report;

use super::BodyId;
use super::graph::Graph;
use crate::id::id;

id! {
    /// A position in [`super::Goals::points`], which is the number that a probe reports.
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
    /// An operation that may panic. It is no goal of a test, and runs only come near it.
    Hazard,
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

/// Whether a point is an outcome with no code of its own: an `else` that is left out, or the return of a `?`.
pub fn is_bare(body: &Body, point: PointId) -> bool {
    let is_its = |it: &&Decision| it.point + 1 == point.0 && !matches!(it.test, Test::Arms(_));
    let Some(decision) = body.decisions.iter().find(is_its) else {
        return false;
    };
    let mut start = decision.outcomes[1].block;
    let mut terms = body.compounds.iter().flat_map(|it| &it.terms);
    if terms.any(|it| it.exits.1 == start)
        && let End::Goto(next) = body.blocks[start as usize].end
    {
        start = next;
    }
    let block = &body.blocks[start as usize];
    let is_join = || body.blocks.iter().filter(|it| it.end == block.end).count() > 1;
    block.lines.is_empty()
        && match block.end {
            End::Exit => true,
            End::Goto(_) => is_join(),
            End::Decide(_) => false,
        }
}

/// Fills in those of `points` that belong to the live code of one body.
pub fn describe(body: BodyId, graph: &Graph<'_>, has_boundaries: bool, points: &mut [Point]) {
    let model = graph.body;
    if model.kind != BodyKind::Macro {
        points[PointId::entry(model)] = entry(body, model);
    }
    for decision in &model.decisions {
        if graph.is_live(decision.block) {
            let parent = graph.guard(decision.block);
            describe_outcomes(body, decision, parent, points);
            if has_boundaries {
                describe_boundaries(body, decision, parent, points);
            }
        }
    }
    for hazard in model.hazards.iter().filter(|it| graph.is_live(it.block)) {
        points[PointId(hazard.point)] = Point {
            kind: PointKind::Hazard,
            body,
            parent: graph.guard(hazard.block),
            line: hazard.line,
            label: String::new(),
        };
    }
    for mutant in &model.mutants {
        if graph.is_live(mutant.block) {
            points[PointId(mutant.point)] = Point {
                kind: PointKind::Mutant,
                body,
                parent: infection_point(graph, mutant, has_boundaries),
                line: mutant.line,
                label: mutant.label.clone(),
            };
        }
    }
}

fn entry(body: BodyId, model: &Body) -> Point {
    let label = match model.kind {
        BodyKind::Closure => "the closure is called",
        _ => "it is called",
    };
    Point {
        kind: PointKind::Entry,
        body,
        parent: None,
        line: model.line,
        label: label.to_owned(),
    }
}

fn describe_outcomes(
    body: BodyId,
    decision: &Decision,
    parent: Option<PointId>,
    points: &mut [Point],
) {
    for (point, outcome) in PointId::outcomes(decision).zip(&decision.outcomes) {
        let kind = if decision.silent_point() == Some(point.0) {
            PointKind::Unused
        } else if decision.branches {
            PointKind::Branch
        } else {
            PointKind::Value
        };
        points[point] = Point {
            kind,
            body,
            parent,
            line: outcome.line,
            label: outcome.label.clone(),
        };
    }
}

fn describe_boundaries(
    body: BodyId,
    decision: &Decision,
    parent: Option<PointId>,
    points: &mut [Point],
) {
    let Some(first) = decision.boundary else {
        return;
    };
    let outcome = &decision.outcomes[0];
    let condition = outcome.label.trim_end_matches(" is true");
    for (point, words) in (first..).zip(["is at its edge", "is one past its edge"]) {
        points[PointId(point)] = Point {
            kind: PointKind::Boundary,
            body,
            parent,
            line: outcome.line,
            label: format!("{condition} {words}"),
        };
    }
}

/// The point that a run must pass for the mutant to change its state.
fn infection_point(graph: &Graph<'_>, mutant: &Mutant, has_boundaries: bool) -> Option<PointId> {
    let exact = match mutant.change {
        // The first outcome is the true one, and a forced outcome shows only where the code takes the other.
        Change::Always(decision, outcome) => Some(decision + u32::from(outcome)),
        Change::Edge(point) if has_boundaries => {
            let mut decisions = graph.body.decisions.iter();
            decisions
                .find(|decision| decision.point == point)
                .and_then(|decision| decision.boundary)
        }
        _ => None,
    };
    exact.map(PointId).or_else(|| graph.guard(mutant.block))
}
