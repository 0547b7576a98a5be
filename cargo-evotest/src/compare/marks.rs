//! Ties each edited line to the point that a run passes on its way there.

use std::collections::BTreeSet;
use std::path::PathBuf;

use evotest_runtime::model::{Body, BodyKind, Test};
use evotest_runtime::protocol::Report;

use super::edits::Edit;
use crate::goals::graph::Graph;
use crate::goals::{BodyId, Goals, PointId};

pub struct Mark {
    pub point: PointId,
    pub body: BodyId,
    /// The name of the function or the constant that has changed.
    pub cause: String,
    pub line: Option<(PathBuf, u32)>,
}

/// `name` gives that of the function which a body is, or is in.
pub fn of(edits: &[Edit<'_>], goals: &Goals, name: impl Fn(BodyId) -> Option<String>) -> Vec<Mark> {
    let mut marks = Vec::new();
    for edit in edits {
        let bodies: Vec<BodyId> = goals
            .body_ids()
            .filter(|&it| goals.site(it) == edit.site)
            .collect();
        let is_outer = |&&body: &&BodyId| goals.model(body).kind != BodyKind::Closure;
        for &outer in bodies.iter().filter(is_outer) {
            let is_within =
                |&&body: &&BodyId| goals.model(body).occurrence == goals.model(outer).occurrence;
            let starts: Vec<(u32, PointId)> = bodies
                .iter()
                .filter(is_within)
                .flat_map(|&it| starts(goals.model(it)))
                .collect();
            let cause = match edit.through {
                Some(value) => value.name.clone(),
                None => name(outer).unwrap_or_else(|| goals.model(outer).name.clone()),
            };
            let lines = edit.lines.iter().map(|&it| Some(it));
            for line in lines.chain(edit.lines.is_empty().then_some(None)) {
                let own = line.filter(|_| edit.through.is_none()).unwrap_or(0);
                let before = starts
                    .iter()
                    .rev()
                    .filter(|(start, _)| *start <= own)
                    .max_by_key(|(start, _)| *start);
                marks.extend(before.or(starts.first()).map(|&(_, point)| Mark {
                    point,
                    body: outer,
                    cause: cause.clone(),
                    line: line.map(|it| (edit.file.to_owned(), it)),
                }));
            }
        }
    }
    marks
}

/// The lines on which something starts, each with the point before it. Of those on one line, the first runs first.
fn starts(body: &Body) -> Vec<(u32, PointId)> {
    let graph = Graph::new(body);
    let mut starts =
        Vec::from_iter((body.kind != BodyKind::Macro).then(|| (body.line, PointId::entry(body))));
    for (number, block) in (0..)
        .zip(&body.blocks)
        .filter(|(number, _)| graph.is_live(*number))
    {
        let Some(guard) = graph.guard(number) else {
            continue;
        };
        starts.extend(block.lines.iter().map(|&line| (line, guard)));
        for decision in body.decisions.iter().filter(|it| it.block == number) {
            for (point, outcome) in PointId::outcomes(decision).zip(&decision.outcomes) {
                let is_arm = matches!(decision.test, Test::Arms(_))
                    && decision.silent_point() != Some(point.0);
                starts.push((outcome.line, if is_arm { point } else { guard }));
            }
        }
    }
    starts
}

/// Those that a run has passed.
pub fn passed<'a>(marks: &'a [Mark], report: &Report) -> impl Iterator<Item = &'a Mark> + use<'a> {
    let hits: BTreeSet<PointId> = PointId::hits(report).collect();
    marks.iter().filter(move |it| hits.contains(&it.point))
}
