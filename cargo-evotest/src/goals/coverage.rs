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
}

#[derive(Clone)]
pub struct Coverage<'a> {
    pub goals: &'a Goals,
    points: Vec<bool>,
    bases: BTreeMap<BodyId, Basis>,
    signatures: BTreeSet<(BodyId, u64)>,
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

impl<'a> Coverage<'a> {
    pub fn new(goals: &'a Goals) -> Self {
        Self {
            goals,
            points: vec![false; goals.points.len()],
            bases: BTreeMap::new(),
            signatures: BTreeSet::new(),
            met: 0,
        }
    }

    pub fn of<'b>(goals: &'a Goals, footprints: impl IntoIterator<Item = &'b Footprint>) -> Self {
        let mut coverage = Self::new(goals);
        footprints
            .into_iter()
            .for_each(|footprint| _ = coverage.add(footprint));
        coverage
    }

    pub fn has(&self, point: PointId) -> bool {
        self.points[point]
    }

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
        self.goals.bodies[BodyId(path.body)]
            .paths
            .contains(&path.signature)
            && !self
                .signatures
                .contains(&(BodyId(path.body), path.signature))
    }

    /// The part of `footprint` that is not covered yet.
    pub fn news(&self, footprint: &Footprint) -> Footprint {
        let points = footprint
            .points
            .iter()
            .copied()
            .filter(|&point| !self.has(point))
            .collect();
        Footprint {
            points,
            paths: footprint
                .paths
                .iter()
                .filter(|path| self.is_independent(path) || self.is_new_class(path))
                .cloned()
                .collect(),
        }
    }

    /// How many goals [`Self::add`] would meet.
    pub fn gain(&self, footprint: &Footprint) -> usize {
        let news = self.news(footprint);
        let bases = news
            .paths
            .iter()
            .filter_map(|path| {
                Some((
                    BodyId(path.body),
                    self.bases.get(&BodyId(path.body))?.clone(),
                ))
            })
            .collect();
        let signatures = news
            .paths
            .iter()
            .map(|path| (BodyId(path.body), path.signature))
            .filter(|it| self.signatures.contains(it))
            .collect();
        let mut trial = Self {
            goals: self.goals,
            points: Vec::new(),
            bases,
            signatures,
            met: 0,
        };
        news.points.len()
            + trial.add(&Footprint {
                points: Vec::new(),
                ..news
            })
    }

    /// Gives the number of goals that are newly met.
    pub fn add(&mut self, footprint: &Footprint) -> usize {
        let before = self.met;
        for &point in &footprint.points {
            self.met += usize::from(!std::mem::replace(&mut self.points[point], true));
        }
        footprint.paths.iter().for_each(|path| self.add_path(path));
        self.met - before
    }

    pub fn add_path(&mut self, path: &Path) {
        if self.is_independent(path) {
            self.met += usize::from(
                self.bases
                    .entry(BodyId(path.body))
                    .or_insert_with(|| Basis::new(path.edges.len()))
                    .insert(&path.edges),
            );
        }
        if self.is_new_class(path) {
            self.met += usize::from(self.signatures.insert((BodyId(path.body), path.signature)));
        }
    }

    /// The goals of one body that are met, and all of them. `points` are the body's own.
    pub fn tally(&self, criterion: Criterion, body: BodyId, points: &[PointId]) -> (usize, usize) {
        let info = &self.goals.bodies[body];
        let count = |kind: PointKind| {
            let of_kind = || {
                points
                    .iter()
                    .filter(|&&point| self.goals.point(point).kind == kind)
            };
            (
                of_kind().filter(|&&point| self.has(point)).count(),
                of_kind().count(),
            )
        };
        match criterion {
            // A body with no decision has one way through.
            Criterion::Branch if count(PointKind::Branch).1 == 0 => count(PointKind::Entry),
            Criterion::Branch => count(PointKind::Branch),
            Criterion::Dataflow => count(PointKind::Pair),
            Criterion::Boundary => count(PointKind::Boundary),
            Criterion::Mutation => count(PointKind::Mutant),
            Criterion::Mcdc => {
                let terms = || {
                    info.tables
                        .iter()
                        .flat_map(|table| (0..table.terms.len()).map(move |term| (table, term)))
                };
                (
                    terms()
                        .filter(|(table, term)| table.shows(*term, |point| self.has(point)))
                        .count(),
                    terms().count(),
                )
            }
            Criterion::Path => (
                self.rank(body),
                if info.is_followed { info.cyclomatic } else { 0 },
            ),
            Criterion::AllPaths => (
                self.signatures.range((body, 0)..=(body, u64::MAX)).count(),
                info.paths.len(),
            ),
        }
    }
}

impl Goals {
    /// The number of goals of every criterion together.
    pub fn total(&self) -> usize {
        let followed = self.bodies.iter().filter(|info| info.is_followed);
        let paths = followed.map(|info| {
            info.paths.len()
                + if self.has(Criterion::Path) {
                    info.cyclomatic
                } else {
                    0
                }
        });
        self.goal_points().count() + paths.sum::<usize>()
    }
}
