//! The paths of a body as they are listed. One is covered only if a test takes that very path.

use std::collections::BTreeSet;

use evotest_runtime::basis::Basis;
use evotest_runtime::protocol::Path;

use super::results::Results;
use super::test_index::TestNames;
use crate::goals::order::Route;
use crate::goals::{BodyId, Criterion, Goals, PointId};

pub struct Listed {
    pub route: Route,
    /// How often it takes each edge of the body.
    pub counts: Vec<u32>,
    /// `None` if no test takes it.
    pub tests: Option<TestNames>,
}

/// A basis with as many taken paths as the tests have independent ones.
///
/// The ranked routes come first. Those that the taken paths add up to are left out, since no input
/// need exist for them, and the paths that stand in for them come last.
pub fn basis(results: &Results<'_>, body: BodyId) -> Vec<Listed> {
    let goals = results.goals();
    let info = &goals.bodies[body];
    if !goals.has(Criterion::Path) || !info.is_followed {
        return Vec::new();
    }
    let routes = goals.basis_routes(body, results.settings.path_order);
    let ranked: Vec<Vec<u32>> = routes.iter().map(|it| goals.edge_counts(it)).collect();
    let mut basis = Basis::new(info.edges.len());
    let mut raises_rank = |counts: &[u32]| basis.rank() < info.cyclomatic && basis.insert(counts);

    let mut taken = results.tests.paths_of(body).to_vec();
    taken.sort_by_key(|path| !ranked.contains(&path.edges));
    taken.retain(|path| raises_rank(&path.edges));

    let mut listed = Vec::new();
    for (route, counts) in routes.into_iter().zip(ranked) {
        let position = taken.iter().position(|path| path.edges == counts);
        let tests = position.map(|it| results.tests.taking(taken.remove(it)));
        if tests.is_some() || raises_rank(&counts) {
            listed.push(Listed {
                route,
                counts,
                tests,
            });
        }
    }
    listed.extend(taken.into_iter().map(|path| Listed::taken(results, path)));
    listed
}

/// One taken path of each class that `all-paths` counts. The other classes are known only by a hash.
pub fn classes(results: &Results<'_>, body: BodyId) -> Vec<Listed> {
    let mut left = results.goals().bodies[body].paths.clone();
    let taken = results.tests.paths_of(body).iter();
    taken
        .filter(|path| left.remove(&path.signature))
        .map(|path| Listed::taken(results, path))
        .collect()
}

impl Listed {
    fn taken(results: &Results<'_>, path: &Path) -> Self {
        Self {
            route: route_of(results.goals(), path),
            counts: path.edges.clone(),
            tests: Some(results.tests.taking(path)),
        }
    }
}

/// Each edge of a path once, after those that lead to it.
fn route_of(goals: &Goals, path: &Path) -> Route {
    let body = BodyId(path.body);
    let edges = goals.bodies[body].edges.iter().zip(&path.edges);
    let taken = edges.filter(|&(_, &count)| count > 0);
    let mut unseen: BTreeSet<PointId> = taken.map(|(&point, _)| point).collect();
    let mut route = Route::new();
    visit(goals, goals.entry(body), &mut unseen, &mut route);
    route.reverse();
    route
}

/// Adds the points behind `point`, and then itself. The way out of a loop is its last outcome, and
/// so is visited first.
fn visit(goals: &Goals, point: PointId, unseen: &mut BTreeSet<PointId>, route: &mut Route) {
    unseen.remove(&point);
    let step = |point: PointId| goals.setup.flow.steps[point].as_ref();
    if let Some(decision) = step(point).and_then(|it| it.to) {
        let follows = |next: &&PointId| step(**next).is_some_and(|it| it.from == Some(decision));
        while let Some(&next) = unseen.iter().rfind(follows) {
            visit(goals, next, unseen, route);
        }
    }
    route.push(point);
}
