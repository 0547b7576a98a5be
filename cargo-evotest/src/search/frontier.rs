//! The goals that are worth pursuing now: those not met whose dominators are.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::archive::Archive;
use crate::goals::fitness::Objective;
use crate::goals::order::{PathOrder, Route};
use crate::goals::{BodyId, Criterion, Goals, PointId, PointKind};

/// A route, and how often it takes each edge.
struct CountedRoute {
    route: Rc<Route>,
    edges: Vec<u32>,
}

#[derive(Default)]
pub struct Frontier {
    /// Branches, then boundaries and pairs, then each body's paths in their order.
    pub objectives: Vec<Objective>,
    /// How many of those are branches.
    pub branches: usize,
    /// The live mutants that a run can come to, sorted.
    pub mutants: Vec<PointId>,
    /// The size of the corpus when the list was made.
    version: Option<usize>,
    routes: BTreeMap<BodyId, Vec<CountedRoute>>,
}

impl Frontier {
    pub fn update(&mut self, goals: &Goals, archive: &Archive<'_>, order: PathOrder) {
        let version = Some(archive.corpus.len());
        if self.version == version {
            return;
        }
        self.version = version;
        self.list_points(goals, archive);
        if goals.has(Criterion::Path) {
            for (body, info) in BodyId::enumerate(&goals.bodies) {
                if info.is_followed && (1..info.cyclomatic).contains(&archive.coverage.rank(body)) {
                    self.list_routes(goals, archive, body, order);
                }
            }
        }
    }

    fn list_points(&mut self, goals: &Goals, archive: &Archive<'_>) {
        // A function of a diff or a shard may lie behind the branches of callers that have no goals.
        let is_unreached_entry =
            |point| goals.point(point).kind == PointKind::Entry && !archive.is_reached(point);
        let seeks_callers = goals.is_narrowed && goals.goal_points().any(is_unreached_entry);
        self.objectives.clear();
        self.mutants.clear();
        let mut others = Vec::new();
        for (id, point) in PointId::enumerate(&goals.points) {
            if archive.is_reached(id) || !is_within_reach(goals, archive, id) {
                continue;
            }
            if !goals.is_pursued(point.body) {
                if seeks_callers && point.kind == PointKind::Branch {
                    others.push(Objective::Point(id));
                }
                continue;
            }
            match point.kind {
                PointKind::Unused | PointKind::Hazard => {}
                PointKind::Mutant => self.mutants.push(id),
                // Paths and pairs lie beyond branches, so these are pursued whatever the criteria.
                PointKind::Entry | PointKind::Branch | PointKind::Value => {
                    self.objectives.push(Objective::Point(id))
                }
                PointKind::Pair | PointKind::Boundary | PointKind::Vector | PointKind::Row => {
                    others.push(Objective::Point(id))
                }
            }
        }
        self.branches = self.objectives.len();
        self.objectives.extend(others);
    }

    /// Adds the routes that would raise the body's rank, and of which each edge has been taken.
    fn list_routes(
        &mut self,
        goals: &Goals,
        archive: &Archive<'_>,
        body: BodyId,
        order: PathOrder,
    ) {
        let routes = self
            .routes
            .entry(body)
            .or_insert_with(|| candidate_routes(goals, body, order));
        let is_walkable =
            |it: &CountedRoute| it.route.iter().all(|&point| archive.is_reached(point));
        routes.retain(|it| !is_walkable(it) || archive.coverage.wants(body, &it.edges));
        let walkable = routes.iter().filter(|it| is_walkable(it));
        for open in walkable.take(goals.bodies[body].cyclomatic) {
            self.objectives.push(Objective::Route(open.route.clone()));
        }
    }
}

fn is_within_reach(goals: &Goals, archive: &Archive<'_>, id: PointId) -> bool {
    let is_reached = |point| archive.is_reached(point);
    if let Some(pair) = goals.pair(id) {
        return is_reached(pair.definition.guard) && is_reached(pair.usage.guard);
    }
    let point = goals.point(id);
    let is_approached = archive.nearest[id].is_some();
    match point.kind {
        PointKind::Mutant => point.parent.is_none_or(is_reached),
        // An ordering of anything but integers has no boundary, and no run comes near one.
        PointKind::Boundary => is_approached,
        _ => is_approached || point.parent.is_some_and(is_reached),
    }
}

/// A basis, and then the spares.
fn candidate_routes(goals: &Goals, body: BodyId, order: PathOrder) -> Vec<CountedRoute> {
    let basis = goals.basis_routes(body, order);
    let spares = goals.spare_routes(body, &basis);
    let counted = |route: Route| CountedRoute {
        edges: goals.edge_counts(&route),
        route: Rc::new(route),
    };
    basis.into_iter().chain(spares).map(counted).collect()
}
