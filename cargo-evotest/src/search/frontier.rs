//! The goals that are worth pursuing now: those not met whose dominators are.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::archive::Archive;
use crate::goals::aim::Aim;
use crate::goals::order::{PathOrder, Route};
use crate::goals::{BodyId, Criterion, Goals, PointId, PointKind};

/// A route, and how often it takes each edge.
type CountedRoute = (Rc<Route>, Vec<u32>);

#[derive(Default)]
pub struct Frontier {
    /// Branches, then boundaries and pairs, then each body's paths in their order.
    pub aims: Vec<Aim>,
    pub branches: usize,
    /// The living mutants that a run can come to, sorted.
    pub mutants: Vec<PointId>,
    /// The size of the corpus when the list was made.
    version: Option<usize>,
    routes: BTreeMap<BodyId, Vec<CountedRoute>>,
}

impl Archive<'_> {
    pub fn has_met(&self, goals: &Goals, aim: &Aim) -> bool {
        match aim {
            Aim::Point(point) => self.is_reached(*point),
            Aim::Route(route) => !self
                .coverage
                .wants(goals.point(route[0]).body, &goals.edge_counts(route)),
        }
    }
}

impl Frontier {
    pub fn update(&mut self, goals: &Goals, archive: &Archive<'_>, order: PathOrder) {
        if self.version.replace(archive.corpus.len()) == Some(archive.corpus.len()) {
            return;
        }
        let is_next = |&point: &PointId| match (goals.pair(point), goals.point(point)) {
            (Some(pair), _) => {
                archive.is_reached(pair.definition.guard) && archive.is_reached(pair.usage.guard)
            }
            (None, it) if it.kind == PointKind::Mutant => {
                it.parent.is_none_or(|parent| archive.is_reached(parent))
            }
            (None, it) => {
                archive.nearest[point].is_some()
                    || it.parent.is_some_and(|parent| archive.is_reached(parent))
            }
        };
        // A function of a diff or a shard may lie behind the branches of callers that have no goals.
        let is_lost = |&point: &PointId| {
            goals.point(point).kind == PointKind::Entry && !archive.is_reached(point)
        };
        let seeks_callers = goals.is_narrowed && goals.goal_points().any(|point| is_lost(&point));
        // Paths and pairs lie beyond branches, so these are pursued whatever the criteria.
        let counts = |&point: &PointId| match goals.point(point) {
            it if goals.is_pursued(it.body) => it.kind != PointKind::Unused,
            it => seeks_callers && it.kind == PointKind::Branch,
        };
        let points = goals
            .point_ids()
            .filter(|&point| !archive.is_reached(point))
            .filter(counts)
            .filter(is_next);
        let (mutants, mut points): (Vec<PointId>, Vec<PointId>) =
            points.partition(|&point| goals.is_mutant(point));
        // An ordering of anything but integers has no boundary, and no run comes near one.
        points.retain(|&point| {
            goals.point(point).kind != PointKind::Boundary || archive.nearest[point].is_some()
        });
        let is_extra = |point: &PointId| {
            matches!(
                goals.point(*point).kind,
                PointKind::Pair | PointKind::Boundary | PointKind::Vector | PointKind::Row
            ) || !goals.is_pursued(goals.point(*point).body)
        };
        points.sort_by_key(is_extra);
        (self.mutants, self.branches) = (mutants, points.partition_point(|point| !is_extra(point)));
        self.aims = points.into_iter().map(Aim::Point).collect();
        for (body, info) in BodyId::enumerate(&goals.bodies).filter(|(_, info)| info.is_followed) {
            if goals.has(Criterion::Path)
                && (1..info.cyclomatic).contains(&archive.coverage.rank(body))
            {
                let routes = self.routes.entry(body).or_insert_with(|| {
                    let basis = goals.basis_routes(body, order);
                    let all = [goals.spare_routes(body, &basis), basis]
                        .into_iter()
                        .rev()
                        .flatten();
                    all.map(|route| (Rc::new(route.clone()), goals.edge_counts(&route)))
                        .collect()
                });
                let is_walkable =
                    |route: &Route| route.iter().all(|&point| archive.is_reached(point));
                routes.retain(|(route, edges)| {
                    !is_walkable(route) || archive.coverage.wants(body, edges)
                });
                let open = routes
                    .iter()
                    .filter(|(route, _)| is_walkable(route))
                    .take(info.cyclomatic);
                self.aims
                    .extend(open.map(|(route, _)| Aim::Route(route.clone())));
            }
        }
    }
}
