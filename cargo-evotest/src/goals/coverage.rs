//! The goals that a set of runs covers.

use std::collections::{BTreeMap, BTreeSet};

use evotest_runtime::basis::Basis;
use evotest_runtime::protocol::{Path, Report};

use super::{BodyId, Criterion, Goals, PointId, PointKind};

/// The goals that one run meets.
#[derive(Clone, Debug, Default)]
pub struct Footprint {
    /// Sorted.
    pub points: Vec<PointId>,
    pub paths: Vec<Path>,
    /// No call of the run failed, so what its branches chose can reach an assertion.
    pub is_success: bool,
}

#[derive(Clone)]
pub struct Coverage<'a> {
    pub goals: &'a Goals,
    points: Vec<bool>,
    /// The points that a successful run has passed.
    in_success: Vec<bool>,
    bases: BTreeMap<BodyId, Basis>,
    /// The classes of paths that are met.
    classes: BTreeSet<(BodyId, u64)>,
    /// The number of goals that are met, of every criterion together.
    pub met: usize,
}

impl Footprint {
    pub fn of(report: &Report, goals: &Goals) -> Self {
        let mut points: Vec<PointId> = PointId::hits(report)
            .filter(|&point| goals.is_goal(point))
            .collect();
        points.sort_unstable();
        Self {
            points,
            paths: report.paths.clone(),
            is_success: report.is_success(),
        }
    }

    pub fn has(&self, point: PointId) -> bool {
        self.points.binary_search(&point).is_ok()
    }

    /// Keeps what `other` meets too. That run tried no mutants, so those stay.
    pub fn intersect(&mut self, other: &Footprint, goals: &Goals) {
        self.points
            .retain(|&point| other.has(point) || goals.is_mutant(point));
        self.paths.retain(|path| other.paths.contains(path));
    }
}

fn class(path: &Path) -> (BodyId, u64) {
    (BodyId(path.body), path.signature)
}

impl<'a> Coverage<'a> {
    pub fn new(goals: &'a Goals) -> Self {
        Self {
            points: vec![false; goals.points.len()],
            in_success: vec![false; goals.points.len()],
            ..Self::of_paths_only(goals)
        }
    }

    fn of_paths_only(goals: &'a Goals) -> Self {
        Self {
            goals,
            points: Vec::new(),
            in_success: Vec::new(),
            bases: BTreeMap::new(),
            classes: BTreeSet::new(),
            met: 0,
        }
    }

    pub fn of<'b>(goals: &'a Goals, footprints: impl IntoIterator<Item = &'b Footprint>) -> Self {
        let mut coverage = Self::new(goals);
        for footprint in footprints {
            coverage.add(footprint);
        }
        coverage
    }

    pub fn has(&self, point: PointId) -> bool {
        self.points[point]
    }

    /// Whether a run that passes `point` adds to this. A success is better than a failure.
    pub fn lacks(&self, point: PointId, is_success: bool) -> bool {
        !self.has(point)
            || is_success && !self.in_success[point] && self.goals.is_control_flow(point)
    }

    /// How many independent paths of the body were taken.
    pub fn rank(&self, body: BodyId) -> usize {
        self.bases.get(&body).map_or(0, Basis::rank)
    }

    /// Whether the paths that were taken add up to one with these edge counts.
    pub fn spans(&self, body: BodyId, edges: &[u32]) -> bool {
        self.bases
            .get(&body)
            .is_some_and(|basis| basis.spans(edges))
    }

    /// Whether a path with these edge counts would raise the body's rank.
    pub fn wants(&self, body: BodyId, edges: &[u32]) -> bool {
        self.goals.has(Criterion::Path)
            && self.rank(body) < self.goals.bodies[body].cyclomatic
            && !self.spans(body, edges)
    }

    fn is_independent(&self, path: &Path) -> bool {
        self.wants(BodyId(path.body), &path.edges)
    }

    fn is_new_class(&self, path: &Path) -> bool {
        let counted = &self.goals.bodies[BodyId(path.body)].paths;
        counted.contains(&path.signature) && !self.classes.contains(&class(path))
    }

    /// The part of `footprint` that is not covered yet.
    pub fn uncovered(&self, footprint: &Footprint) -> Footprint {
        let points = footprint
            .points
            .iter()
            .filter(|&&point| self.lacks(point, footprint.is_success));
        let paths = footprint
            .paths
            .iter()
            .filter(|path| self.is_independent(path) || self.is_new_class(path));
        Footprint {
            points: points.copied().collect(),
            paths: paths.cloned().collect(),
            is_success: footprint.is_success,
        }
    }

    /// How many goals [`Self::add`] would meet.
    pub fn gain(&self, footprint: &Footprint) -> usize {
        let uncovered = self.uncovered(footprint);
        // New paths may depend on each other, so they are added to a copy of as much as bears on them.
        let mut trial = Self::of_paths_only(self.goals);
        for path in &uncovered.paths {
            let body = BodyId(path.body);
            if let Some(basis) = self.bases.get(&body) {
                trial.bases.entry(body).or_insert_with(|| basis.clone());
            }
            if self.classes.contains(&class(path)) {
                trial.classes.insert(class(path));
            }
            trial.add_path(path);
        }
        uncovered.points.len() + trial.met
    }

    /// Gives the number of goals that are newly met, or met in a success for the first time.
    pub fn add(&mut self, footprint: &Footprint) -> usize {
        let before = self.met;
        let mut improved = 0;
        for &point in &footprint.points {
            if !self.points[point] {
                self.points[point] = true;
                self.met += 1;
            } else if self.lacks(point, footprint.is_success) {
                improved += 1;
            }
            self.in_success[point] |= footprint.is_success;
        }
        for path in &footprint.paths {
            self.add_path(path);
        }
        self.met - before + improved
    }

    pub fn add_path(&mut self, path: &Path) {
        if self.is_independent(path) {
            let basis = self
                .bases
                .entry(BodyId(path.body))
                .or_insert_with(|| Basis::new(path.edges.len()));
            if basis.insert(&path.edges) {
                self.met += 1;
            }
        }
        if self.is_new_class(path) {
            self.classes.insert(class(path));
            self.met += 1;
        }
    }

    /// The goals of one body that are met, and all of them. `points` are the body's own.
    pub fn tally(&self, criterion: Criterion, body: BodyId, points: &[PointId]) -> (usize, usize) {
        let goals = &self.goals.bodies[body];
        match criterion {
            Criterion::Branch => match self.tally_points(PointKind::Branch, points) {
                // A body with no decision has one way through.
                (_, 0) => self.tally_points(PointKind::Entry, points),
                tally => tally,
            },
            Criterion::Dataflow => self.tally_points(PointKind::Pair, points),
            Criterion::Boundary => self.tally_points(PointKind::Boundary, points),
            Criterion::Mutation => self.tally_points(PointKind::Mutant, points),
            Criterion::Mcdc => self.tally_terms(body),
            Criterion::Path if goals.is_followed => (self.rank(body), goals.cyclomatic),
            Criterion::Path => (self.rank(body), 0),
            Criterion::AllPaths => {
                let met = self.classes.range((body, 0)..=(body, u64::MAX));
                (met.count(), goals.paths.len())
            }
        }
    }

    fn tally_points(&self, kind: PointKind, points: &[PointId]) -> (usize, usize) {
        let of_kind = points
            .iter()
            .filter(|&&point| self.goals.point(point).kind == kind);
        let met = of_kind.clone().filter(|&&point| self.has(point));
        (met.count(), of_kind.count())
    }

    fn tally_terms(&self, body: BodyId) -> (usize, usize) {
        let mut met = 0;
        let mut total = 0;
        for table in &self.goals.bodies[body].tables {
            let is_shown = |&term: &usize| table.shows(term, |point| self.has(point));
            met += (0..table.terms.len()).filter(is_shown).count();
            total += table.terms.len();
        }
        (met, total)
    }
}
