//! The goals that are worth pursuing now: those that are not met, but whose dominators are.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::archive::Archive;
use crate::model::goals::{
    BodyId, Criterion, Goals, GraphPath, Objective, PathOrder, TargetId, TargetKind,
};

/// A path, and how often it takes each edge.
struct CountedPath {
    path: Rc<GraphPath>,
    edges: Vec<u32>,
}

#[derive(Default)]
pub struct Frontier {
    /// Branches, then boundaries and pairs, then each body's paths in their order.
    pub objectives: Vec<Objective>,
    /// How many of the `objectives` are branches.
    pub branches: usize,
    /// The live mutants that a run can come to, sorted.
    pub mutants: Vec<TargetId>,
    /// The size of the corpus when the list was made.
    version: Option<usize>,
    paths: BTreeMap<BodyId, Vec<CountedPath>>,
}

impl Frontier {
    pub fn update(&mut self, goals: &Goals, archive: &Archive<'_>, order: PathOrder) {
        let version = Some(archive.corpus.len());
        if self.version == version {
            return;
        }
        self.version = version;
        self.list_targets(goals, archive);
        if goals.has(Criterion::Path) {
            for (body, info) in BodyId::enumerate(&goals.bodies) {
                if info.is_followed && (1..info.cyclomatic).contains(&archive.coverage.rank(body)) {
                    self.list_paths(goals, archive, body, order);
                }
            }
        }
    }

    fn list_targets(&mut self, goals: &Goals, archive: &Archive<'_>) {
        // A function of a diff or a shard may lie behind the branches of callers that have no goals.
        let is_unreached_entry =
            |target| goals.target(target).kind == TargetKind::Entry && !archive.is_reached(target);
        let seeks_callers = goals.is_narrowed && goals.goal_targets().any(is_unreached_entry);
        self.objectives.clear();
        self.mutants.clear();
        let mut others = Vec::new();
        for (id, target) in TargetId::enumerate(&goals.targets) {
            if archive.is_reached(id) || !is_within_reach(goals, archive, id) {
                continue;
            }
            if !goals.is_pursued(target.body) {
                if seeks_callers && target.kind == TargetKind::Branch {
                    others.push(Objective::CoverageTarget(id));
                }
                continue;
            }
            match target.kind {
                TargetKind::Unused | TargetKind::PanicSite => {}
                TargetKind::Mutant => self.mutants.push(id),
                // Paths and pairs lie beyond branches, so these are pursued whatever the criteria.
                TargetKind::Entry | TargetKind::Branch | TargetKind::Value => {
                    self.objectives.push(Objective::CoverageTarget(id))
                }
                TargetKind::Pair | TargetKind::Boundary | TargetKind::Vector | TargetKind::Row => {
                    others.push(Objective::CoverageTarget(id))
                }
            }
        }
        self.branches = self.objectives.len();
        self.objectives.extend(others);
    }

    /// Adds the paths that would raise the body's rank, and of which each edge has been taken.
    fn list_paths(&mut self, goals: &Goals, archive: &Archive<'_>, body: BodyId, order: PathOrder) {
        let paths = self
            .paths
            .entry(body)
            .or_insert_with(|| candidate_paths(goals, body, order));
        let is_walkable =
            |it: &CountedPath| it.path.iter().all(|&target| archive.is_reached(target));
        paths.retain(|it| !is_walkable(it) || archive.coverage.wants(body, &it.edges));
        let walkable = paths.iter().filter(|it| is_walkable(it));
        for open in walkable.take(goals.bodies[body].cyclomatic) {
            self.objectives
                .push(Objective::GraphPath(open.path.clone()));
        }
    }
}

fn is_within_reach(goals: &Goals, archive: &Archive<'_>, id: TargetId) -> bool {
    let is_reached = |target| archive.is_reached(target);
    if let Some(pair) = goals.pair(id) {
        return is_reached(pair.definition.guard) && is_reached(pair.usage.guard);
    }
    let target = goals.target(id);
    let is_approached = archive.nearest[id].is_some();
    match target.kind {
        TargetKind::Mutant => target.parent.is_none_or(is_reached),
        // An ordering of anything but integers has no boundary, and no run comes near one.
        TargetKind::Boundary => is_approached,
        _ => is_approached || target.parent.is_some_and(is_reached),
    }
}

/// The body's basis paths, followed by spare paths for any that prove infeasible.
fn candidate_paths(goals: &Goals, body: BodyId, order: PathOrder) -> Vec<CountedPath> {
    let basis = goals.basis_paths(body, order);
    let spares = goals.spare_paths(body, &basis);
    let counted = |path: GraphPath| CountedPath {
        edges: goals.edge_counts(&path),
        path: Rc::new(path),
    };
    basis.into_iter().chain(spares).map(counted).collect()
}
