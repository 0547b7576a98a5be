//! Why a goal was not reached, as far as the search can tell.

use evotest_runtime::model::BodyKind;
use serde::Serialize;

use super::results::Results;
use crate::model::goals::{Criterion, TargetId, TargetKind, mcdc};

/// A larger distance is easier to read with an exponent.
const PLAIN_DISTANCE_LIMIT: f64 = 1e6;

#[derive(Serialize)]
pub struct MissCause {
    /// The least branch distance of any run at the decision that stands in the way.
    pub distance: Option<f64>,
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocker: Option<Blocker>,
}

/// The first branch outcome on the way to a goal that no run took.
#[derive(Serialize)]
pub struct Blocker {
    pub line: u32,
    pub condition: String,
    /// The sides of the comparison in the nearest run, if they can be read.
    pub values: Vec<String>,
}

impl MissCause {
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

pub fn of_target(results: &Results<'_>, id: TargetId) -> MissCause {
    let goals = results.goals();
    if goals.is_mutant(id) {
        let blocked = first_blocked(results, goals.target(id).parent);
        let cause =
            blocked.unwrap_or_else(|| MissCause::plain("no assertion tells it from the code"));
        return MissCause {
            distance: None,
            ..cause
        };
    }
    if results.archive.is_reached(id) {
        return MissCause::plain("the search reached it, but no test was written of that run");
    }
    match goals.pair(id) {
        Some(pair) => first_blocked(results, [pair.definition.guard, pair.usage.guard])
            .unwrap_or_else(|| MissCause::plain("no run brought the value from there to this use")),
        None => {
            first_blocked(results, [id]).unwrap_or_else(|| MissCause::plain("no test reaches it"))
        }
    }
}

pub fn of_path(results: &Results<'_>, path: &[TargetId]) -> MissCause {
    first_blocked(results, path.iter().copied())
        .unwrap_or_else(|| MissCause::plain("no test takes all of these steps in one call"))
}

pub fn of_operand(results: &Results<'_>, table: &mcdc::DecisionTable) -> MissCause {
    if table.rows.iter().any(|it| results.coverage.has(it.target)) {
        return MissCause::plain(
            "no two covered rows of its table differ only in it and the outcome",
        );
    }
    MissCause::plain("no test covers a row of its table")
}

/// Finds what blocks the way to one of `targets`, preferring a cause that has a branch distance.
fn first_blocked(
    results: &Results<'_>,
    targets: impl IntoIterator<Item = TargetId>,
) -> Option<MissCause> {
    let barriers = targets.into_iter().filter_map(|it| barrier(results, it));
    let first = barriers.min_by_key(|&it| results.archive.nearest[it].is_none())?;
    Some(of_barrier(results, first))
}

/// The outermost coverage target that no run passed, among `target` and the targets that dominate it.
fn barrier(results: &Results<'_>, target: TargetId) -> Option<TargetId> {
    let goals = results.goals();
    // The crate's own tests record only goals, so they say nothing about branches unless those are a criterion.
    let has_own_tests = results.settings.only_measures || results.before.is_some();
    let knows_branches = goals.has(Criterion::Branch) || !has_own_tests;
    let is_known = |it: &TargetId| match goals.target(*it).kind {
        TargetKind::Unused => false,
        TargetKind::Branch | TargetKind::Value => {
            knows_branches || results.archive.nearest[*it].is_some()
        }
        _ => true,
    };
    let is_missed = |it: &TargetId| !results.archive.is_reached(*it) && !results.coverage.has(*it);
    goals
        .chain(target)
        .filter(is_known)
        .take_while(is_missed)
        .last()
}

fn of_barrier(results: &Results<'_>, id: TargetId) -> MissCause {
    let goals = results.goals();
    let target = goals.target(id);
    let line = target.line;
    let mut panics = results.archive.panics.iter();
    let has_panicked = panics.any(|it| it.entry.coverage_set.has(id));
    let run = if has_panicked {
        "run without a panic"
    } else {
        "run"
    };
    if target.kind == TargetKind::Entry {
        return MissCause::plain(match goals.model(target.body).kind {
            BodyKind::Closure => format!("no {run} calls the closure on line {line}"),
            _ => format!("no {run} calls the function on line {line}"),
        });
    }
    let condition = target.label.clone();
    let values = results.compared.at(id);
    let mut reason = format!("line {line} has no {run} in which {condition}");
    if !values.is_empty() {
        // In a reason, backticks enclose code.
        let seen = values.join(" and ").replace('`', "\\x60");
        reason += &format!("; the nearest saw {seen}");
    }
    let nearest = results.archive.nearest[id].as_ref();
    MissCause {
        distance: nearest.map(|(distance, _)| *distance),
        reason,
        blocker: Some(Blocker {
            line,
            condition,
            values,
        }),
    }
}
