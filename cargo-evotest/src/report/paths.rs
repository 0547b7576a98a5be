//! Chooses the paths that the report lists for a body. A path is covered only if one test takes exactly that path.

use std::collections::BTreeSet;

use evotest_runtime::basis::Basis;
use evotest_runtime::protocol::TakenPath;

use super::results::Results;
use super::test_index::TestNames;
use crate::model::goals::{BodyId, Criterion, Goals, GraphPath, TargetId};

pub struct Listed {
    pub path: GraphPath,
    /// How often the path takes each edge of the body.
    pub counts: Vec<u32>,
    /// The tests that take the path, or `None` if there are none.
    pub tests: Option<TestNames>,
}

/// A set of basis paths that contains as many of the tests' own paths as are linearly independent.
///
/// The ranked basis paths come first. One that is a combination of taken paths is left out, since it may be
/// infeasible, and the taken paths that replace it come last.
pub fn basis(results: &Results<'_>, body: BodyId) -> Vec<Listed> {
    let goals = results.goals();
    let info = &goals.bodies[body];
    if !goals.has(Criterion::Path) || !info.is_followed {
        return Vec::new();
    }
    let paths = goals.basis_paths(body, results.settings.path_order);
    let ranked: Vec<Vec<u32>> = paths.iter().map(|it| goals.edge_counts(it)).collect();
    let mut basis = Basis::new(info.edges.len());
    let mut raises_rank = |counts: &[u32]| basis.rank() < info.cyclomatic && basis.insert(counts);

    let mut taken = results.tests.paths_of(body).to_vec();
    taken.sort_by_key(|path| !ranked.contains(&path.edges));
    taken.retain(|path| raises_rank(&path.edges));

    let mut listed = Vec::new();
    for (graph_path, counts) in paths.into_iter().zip(ranked) {
        let position = taken.iter().position(|path| path.edges == counts);
        let tests = position.map(|it| results.tests.taking(taken.remove(it)));
        if tests.is_some() || raises_rank(&counts) {
            listed.push(Listed {
                path: graph_path,
                counts,
                tests,
            });
        }
    }
    listed.extend(taken.into_iter().map(|path| Listed::taken(results, path)));
    listed
}

/// One taken path from each class that `all-paths` counts. The classes that no test takes are known only by a hash.
pub fn classes(results: &Results<'_>, body: BodyId) -> Vec<Listed> {
    let mut left = results.goals().bodies[body].paths.clone();
    let taken = results.tests.paths_of(body).iter();
    taken
        .filter(|path| left.remove(&path.signature))
        .map(|path| Listed::taken(results, path))
        .collect()
}

impl Listed {
    fn taken(results: &Results<'_>, path: &TakenPath) -> Self {
        Self {
            path: path_of(results.goals(), path),
            counts: path.edges.clone(),
            tests: Some(results.tests.taking(path)),
        }
    }
}

/// Orders the edges of a taken path, so that each comes once and after the edges that lead to it.
fn path_of(goals: &Goals, path: &TakenPath) -> GraphPath {
    let body = BodyId(path.body);
    let edges = goals.bodies[body].edges.iter().zip(&path.edges);
    let taken = edges.filter(|&(_, &count)| count > 0);
    let mut unseen: BTreeSet<TargetId> = taken.map(|(&target, _)| target).collect();
    let mut graph_path = GraphPath::new();
    visit(goals, goals.entry(body), &mut unseen, &mut graph_path);
    graph_path.reverse();
    graph_path
}

/// Adds the edges after `target` and then `target` itself. A loop's exit is its last outcome, and so is visited first.
fn visit(goals: &Goals, target: TargetId, unseen: &mut BTreeSet<TargetId>, path: &mut GraphPath) {
    unseen.remove(&target);
    let step = |target: TargetId| goals.setup.flow.steps[target].as_ref();
    if let Some(decision) = step(target).and_then(|it| it.to) {
        let follows = |next: &&TargetId| step(**next).is_some_and(|it| it.from == Some(decision));
        while let Some(&next) = unseen.iter().rfind(follows) {
            visit(goals, next, unseen, path);
        }
    }
    path.push(target);
}
