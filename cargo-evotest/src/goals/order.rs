//! Lists a body's paths: a ranked basis for `path`, and every class for `all-paths`.

use std::collections::{BTreeMap, BTreeSet};

use evotest_runtime::basis::Basis;
use evotest_runtime::model::Body;
use evotest_runtime::protocol::{FlowPlan, Step};
use evotest_runtime::tour::Tour;
use rand::SeedableRng;
use rand::seq::IndexedRandom;

use super::{BodyId, Goals, PATH_CAP, PointId};
use crate::random::Random;

/// How much of its pheromone an edge keeps when an ant has crossed it. Later ants then go elsewhere.
const EVAPORATION: f64 = 0.5;
const ANTS_PER_PATH: usize = 40;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum PathOrder {
    /// Smell detection agents: short, much-shared paths first
    #[default]
    Sda,
    /// Ant colony optimization
    Aco,
    /// One path, and then one decision flipped at a time
    Baseline,
}

/// The points from a body's entry to its exit.
pub type Route = Vec<PointId>;

struct Map<'a> {
    flow: &'a FlowPlan,
    entry: PointId,
    /// The points that can follow each point.
    next: BTreeMap<PointId, Vec<PointId>>,
    /// The fewest decisions between each point and the exit.
    to_exit: BTreeMap<PointId, usize>,
}

impl<'a> Map<'a> {
    fn new(flow: &'a FlowPlan, body: &Body) -> Self {
        let mut map = Self {
            flow,
            entry: PointId::entry(body),
            next: BTreeMap::new(),
            to_exit: BTreeMap::new(),
        };
        let mut pending = vec![PointId::entry(body)];
        while let Some(point) = pending.pop() {
            let decision = body
                .decisions
                .iter()
                .find(|decision| Some(decision.point) == map.step(point).to);
            let next: Vec<PointId> =
                decision.map_or(Vec::new(), |decision| PointId::outcomes(decision).collect());
            pending.extend(next.iter().filter(|point| !map.next.contains_key(point)));
            map.next.insert(point, next);
        }
        for distance in 0..map.next.len() {
            let is_near = |next: &Vec<PointId>| {
                next.is_empty() || next.iter().any(|point| map.to_exit.contains_key(point))
            };
            let ring: Vec<PointId> = map
                .next
                .iter()
                .filter(|(point, next)| !map.to_exit.contains_key(point) && is_near(next))
                .map(|it| *it.0)
                .collect();
            map.to_exit
                .extend(ring.into_iter().map(|point| (point, distance)));
        }
        map.next
            .values_mut()
            .for_each(|next| next.retain(|point| map.to_exit.contains_key(point)));
        map
    }

    fn step(&self, point: PointId) -> &'a Step {
        self.flow.steps[point]
            .as_ref()
            .expect("the body is followed")
    }

    /// Falls with the distance from the exit.
    fn smell(&self, point: PointId) -> f64 {
        self.to_exit
            .get(&point)
            .map_or(0.0, |distance| 1.0 / (1.0 + *distance as f64))
    }

    /// Carries `route` on to the exit. `pick` is offered the points that it has not been to.
    fn complete(
        &self,
        mut route: Route,
        mut pick: impl FnMut(&[PointId]) -> Option<PointId>,
    ) -> Route {
        let mut is_lost = false;
        loop {
            let next = &self.next[&route[route.len() - 1]];
            let new: Vec<PointId> = next
                .iter()
                .copied()
                .filter(|point| !is_lost && !route.contains(point))
                .collect();
            let picked = pick(&new);
            is_lost = picked.is_none();
            match picked.or_else(|| next.iter().copied().min_by_key(|point| self.to_exit[point])) {
                Some(point) => route.push(point),
                None => return route,
            }
        }
    }

    /// Each route that leaves one of `routes` at one decision, and so on from those that `keep` takes.
    fn flip(
        &self,
        routes: &mut Vec<Route>,
        pick: impl Fn(&[PointId]) -> Option<PointId> + Copy,
        mut keep: impl FnMut(&Route) -> bool,
    ) {
        let mut index = 0;
        while let Some(route) = routes.get(index).cloned() {
            for length in 1..route.len() {
                for &other in self.next[&route[length - 1]]
                    .iter()
                    .filter(|&&other| other != route[length])
                {
                    routes.extend(
                        Some(self.complete([&route[..length], &[other]].concat(), pick))
                            .filter(&mut keep),
                    );
                }
            }
            index += 1;
        }
    }
}

impl Goals {
    /// How often a route takes each edge of its body.
    pub fn edge_counts(&self, route: &[PointId]) -> Vec<u32> {
        let edges = &self.bodies[self.point(route[0]).body].edges;
        edges
            .iter()
            .map(|edge| route.iter().filter(|point| *point == edge).count() as u32)
            .collect()
    }

    /// A basis of a followed body's paths, in the order in which to test them.
    pub fn basis_routes(&self, body: BodyId, order: PathOrder) -> Vec<Route> {
        let (map, info) = (
            Map::new(&self.setup.flow, &self.setup.bodies[body]),
            &self.bodies[body],
        );
        let (mut basis, mut routes) = (Basis::new(info.edges.len()), Vec::new());
        let mut is_new = |route: &Route| {
            basis.rank() < info.cyclomatic && basis.insert(&self.edge_counts(route))
        };
        let pick = |options: &[PointId]| match order {
            PathOrder::Baseline => options.first().copied(),
            _ => options
                .iter()
                .copied()
                .min_by_key(|point| map.to_exit[point]),
        };
        if order == PathOrder::Aco {
            let (mut random, mut pheromone) =
                (Random::seed_from_u64(0), BTreeMap::<PointId, f64>::new());
            for _ in 0..ANTS_PER_PATH * info.cyclomatic {
                let weight = |point: &PointId| pheromone.get(point).unwrap_or(&1.0) + 0.01;
                let route = map.complete(vec![map.entry], |options| {
                    options.choose_weighted(&mut random, weight).ok().copied()
                });
                route
                    .iter()
                    .for_each(|&point| *pheromone.entry(point).or_insert(1.0) *= EVAPORATION);
                routes.extend(Some(route).filter(&mut is_new));
                if routes.len() == info.cyclomatic {
                    break;
                }
            }
        }
        routes.extend(Some(map.complete(vec![map.entry], pick)).filter(&mut is_new));
        map.flip(&mut routes, pick, is_new);
        if order == PathOrder::Sda {
            let agents = |point: &PointId| {
                routes.iter().filter(|route| route.contains(point)).count() as f64
            };
            let rank = |route: &Route| {
                route
                    .iter()
                    .map(|point| map.smell(*point) * agents(point))
                    .sum::<f64>()
                    / route.len() as f64
            };
            let mut ranked: Vec<(f64, Route)> = routes
                .iter()
                .map(|route| (rank(route), route.clone()))
                .collect();
            ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
            return ranked.into_iter().map(|(_, route)| route).collect();
        }
        routes
    }

    /// Other routes, to stand in for those of `basis` that no input is found for.
    pub fn spare_routes(&self, body: BodyId, basis: &[Route]) -> Vec<Route> {
        const LIMIT: usize = 48;
        let (map, mut routes) = (
            Map::new(&self.setup.flow, &self.setup.bodies[body]),
            basis.to_vec(),
        );
        let mut seen: BTreeSet<Route> = basis.iter().cloned().collect();
        map.flip(
            &mut routes,
            |options| options.last().copied(),
            |route| seen.len() < basis.len() + LIMIT && seen.insert(route.clone()),
        );
        routes.split_off(basis.len())
    }
}

/// The signature of each class of paths, shortest first, and whether there are more than the cap.
pub fn all_paths(flow: &FlowPlan, body: &Body) -> (BTreeSet<u64>, bool) {
    let map = Map::new(flow, body);
    let (mut signatures, mut seen) = (BTreeSet::new(), BTreeSet::new());
    let mut pending = vec![(PointId::entry(body), Tour::default())];
    while let Some((point, mut tour)) = pending.pop() {
        tour.advance(map.step(point));
        if map.step(point).to.is_none() && !signatures.contains(&tour.signature) {
            if signatures.len() == PATH_CAP {
                return (signatures, true);
            }
            signatures.insert(tour.signature);
        }
        let mut next: Vec<PointId> = map.next[&point]
            .iter()
            .copied()
            .filter(|&next| seen.insert((next, tour)))
            .collect();
        next.sort_by_key(|point| std::cmp::Reverse(map.to_exit[point]));
        pending.extend(next.into_iter().map(|point| (point, tour)));
    }
    (signatures, false)
}
