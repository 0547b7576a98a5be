//! Why a goal was not reached, as far as the search can tell.

use evotest_runtime::model::BodyKind;
use serde::Serialize;

use super::results::Results;
use crate::goals::{Criterion, PointId, PointKind, mcdc};

/// A larger distance is easier to read with an exponent.
const PLAIN_DISTANCE_LIMIT: f64 = 1e6;

#[derive(Serialize)]
pub struct Cause {
    /// The least branch distance of any run at the decision that stands in the way.
    pub distance: Option<f64>,
    /// In words.
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocker: Option<Blocker>,
}

/// The first outcome on the way to a goal that no run had.
#[derive(Serialize)]
pub struct Blocker {
    pub line: u32,
    pub condition: String,
    /// The sides of the comparison in the nearest run, if they can be read.
    pub values: Vec<String>,
}

impl Cause {
    fn plain(reason: impl Into<String>) -> Self {
        Self {
            distance: None,
            reason: reason.into(),
            blocker: None,
        }
    }

    pub fn closest_distance(&self) -> Option<String> {
        let distance = self.distance?;
        if distance < PLAIN_DISTANCE_LIMIT {
            let rounded = (distance * 1e3).round() / 1e3;
            return Some(format!("closest distance {rounded}"));
        }
        Some(format!("closest distance {distance:.3e}"))
    }
}

pub fn of_point(results: &Results<'_>, id: PointId) -> Cause {
    let goals = results.goals();
    if goals.is_mutant(id) {
        let blocked = first_blocked(results, goals.point(id).parent);
        let cause = blocked.unwrap_or_else(|| Cause::plain("no assertion tells it from the code"));
        return Cause {
            distance: None,
            ..cause
        };
    }
    if results.archive.is_reached(id) {
        return Cause::plain("the search reached it, but no test was written of that run");
    }
    match goals.pair(id) {
        Some(pair) => first_blocked(results, [pair.definition.guard, pair.usage.guard])
            .unwrap_or_else(|| Cause::plain("no run brought the value from there to this use")),
        None => first_blocked(results, [id]).unwrap_or_else(|| Cause::plain("no test reaches it")),
    }
}

pub fn of_route(results: &Results<'_>, route: &[PointId]) -> Cause {
    first_blocked(results, route.iter().copied())
        .unwrap_or_else(|| Cause::plain("no test takes all of these steps in one call"))
}

pub fn of_operand(results: &Results<'_>, table: &mcdc::Table) -> Cause {
    if table.rows.iter().any(|row| results.coverage.has(row.point)) {
        return Cause::plain("no two covered rows of its table differ only in it and the outcome");
    }
    Cause::plain("no test covers a row of its table")
}

/// What stands in the way of one of the points. A cause with a distance says more than one without.
fn first_blocked(
    results: &Results<'_>,
    points: impl IntoIterator<Item = PointId>,
) -> Option<Cause> {
    let barriers = points.into_iter().filter_map(|it| barrier(results, it));
    let first = barriers.min_by_key(|&it| results.archive.nearest[it].is_none())?;
    Some(of_barrier(results, first))
}

/// The outermost point that no run passed, among `point` and those that dominate it.
fn barrier(results: &Results<'_>, point: PointId) -> Option<PointId> {
    let goals = results.goals();
    // The crate's own tests are recorded only at goals.
    let has_own_tests = results.settings.only_measures || results.before.is_some();
    let knows_branches = goals.has(Criterion::Branch) || !has_own_tests;
    let is_known = |it: &PointId| match goals.point(*it).kind {
        PointKind::Unused => false,
        PointKind::Branch | PointKind::Value => {
            knows_branches || results.archive.nearest[*it].is_some()
        }
        _ => true,
    };
    let is_missed = |it: &PointId| !results.archive.is_reached(*it) && !results.coverage.has(*it);
    goals
        .chain(point)
        .filter(is_known)
        .take_while(is_missed)
        .last()
}

fn of_barrier(results: &Results<'_>, id: PointId) -> Cause {
    let goals = results.goals();
    let point = goals.point(id);
    let line = point.line;
    let mut panics = results.archive.panics.iter();
    let has_panicked = panics.any(|it| it.entry.footprint.has(id));
    let run = if has_panicked {
        "run without a panic"
    } else {
        "run"
    };
    if point.kind == PointKind::Entry {
        return Cause::plain(match goals.model(point.body).kind {
            BodyKind::Closure => format!("no {run} calls the closure on line {line}"),
            _ => format!("no {run} calls the function on line {line}"),
        });
    }
    let condition = point.label.clone();
    let values = results.compared.at(id);
    let mut reason = format!("line {line} has no {run} in which {condition}");
    if !values.is_empty() {
        // In a reason, backticks enclose code.
        let seen = values.join(" and ").replace('`', "\\x60");
        reason += &format!("; the nearest saw {seen}");
    }
    let nearest = results.archive.nearest[id].as_ref();
    Cause {
        distance: nearest.map(|(distance, _)| *distance),
        reason,
        blocker: Some(Blocker {
            line,
            condition,
            values,
        }),
    }
}
