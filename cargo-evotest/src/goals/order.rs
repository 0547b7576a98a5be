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
/// What an edge attracts with no pheromone left, so that none is ever closed.
const BASE_ATTRACTION: f64 = 0.01;
/// Ants repeat each other, so it takes many to find a basis. What they miss is filled in.
const ANTS_PER_PATH: usize = 40;
/// Flipping decisions gives exponentially many routes, and a search has time for few.
const SPARE_LIMIT: usize = 48;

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

/// The classes of paths that `all-paths` counts in one body.
pub struct PathClasses {
    pub signatures: BTreeSet<u64>,
    /// There are more than [`PATH_CAP`].
    pub is_capped: bool,
}

/// A body's graph with only its points as nodes.
struct PointGraph<'a> {
    flow: &'a FlowPlan,
    entry: PointId,
    /// The points that can follow each point on a way to the exit.
    next: BTreeMap<PointId, Vec<PointId>>,
    /// The fewest decisions between each point and the exit.
    to_exit: BTreeMap<PointId, usize>,
}

impl<'a> PointGraph<'a> {
    fn new(flow: &'a FlowPlan, body: &Body) -> Self {
        let mut graph = Self {
            flow,
            entry: PointId::entry(body),
            next: BTreeMap::new(),
            to_exit: BTreeMap::new(),
        };
        let mut pending = vec![graph.entry];
        while let Some(point) = pending.pop() {
            let to = graph.step(point).to;
            let decision = body.decisions.iter().find(|it| Some(it.point) == to);
            let next: Vec<PointId> = decision.into_iter().flat_map(PointId::outcomes).collect();
            pending.extend(next.iter().filter(|point| !graph.next.contains_key(point)));
            graph.next.insert(point, next);
        }
        graph.to_exit = distances_to_exit(&graph.next);
        for next in graph.next.values_mut() {
            next.retain(|point| graph.to_exit.contains_key(point));
        }
        graph
    }

    fn step(&self, point: PointId) -> &'a Step {
        self.flow.steps[point]
            .as_ref()
            .expect("the body is followed")
    }

    fn nearest_to_exit(&self, points: &[PointId]) -> Option<PointId> {
        points
            .iter()
            .copied()
            .min_by_key(|point| self.to_exit[point])
    }

    /// Carries `route` on to the exit. `pick` is offered the points that it has not been to.
    /// Once it picks none, the route takes the shortest way out.
    fn complete(
        &self,
        mut route: Route,
        mut pick: impl FnMut(&[PointId]) -> Option<PointId>,
    ) -> Route {
        let next = |route: &Route| &self.next[&route[route.len() - 1]];
        loop {
            let mut unvisited = next(&route).clone();
            unvisited.retain(|point| !route.contains(point));
            let Some(point) = pick(&unvisited) else { break };
            route.push(point);
        }
        while let Some(point) = self.nearest_to_exit(next(&route)) {
            route.push(point);
        }
        route
    }

    /// Adds each route that leaves one of `routes` at one decision, and so on from those that `keep` takes.
    fn flip(
        &self,
        routes: &mut Vec<Route>,
        pick: impl Fn(&[PointId]) -> Option<PointId> + Copy,
        mut keep: impl FnMut(&Route) -> bool,
    ) {
        let mut index = 0;
        while let Some(route) = routes.get(index).cloned() {
            for length in 1..route.len() {
                for &other in &self.next[&route[length - 1]] {
                    if other == route[length] {
                        continue;
                    }
                    let flipped = self.complete([&route[..length], &[other]].concat(), pick);
                    if keep(&flipped) {
                        routes.push(flipped);
                    }
                }
            }
            index += 1;
        }
    }

    /// Up to `wanted` routes that ants walk and `keep` takes.
    fn ant_routes(&self, wanted: usize, mut keep: impl FnMut(&Route) -> bool) -> Vec<Route> {
        let mut random = Random::seed_from_u64(0);
        let mut pheromone: BTreeMap<PointId, f64> = BTreeMap::new();
        let mut routes = Vec::new();
        for _ in 0..ANTS_PER_PATH * wanted {
            let weight = |point: &PointId| pheromone.get(point).unwrap_or(&1.0) + BASE_ATTRACTION;
            let route = self.complete(vec![self.entry], |options| {
                options.choose_weighted(&mut random, weight).ok().copied()
            });
            for &point in &route {
                *pheromone.entry(point).or_insert(1.0) *= EVAPORATION;
            }
            if keep(&route) {
                routes.push(route);
            }
            if routes.len() == wanted {
                break;
            }
        }
        routes
    }

    /// Falls with the distance from the exit.
    fn smell(&self, point: PointId) -> f64 {
        let distance = self.to_exit.get(&point);
        distance.map_or(0.0, |&distance| 1.0 / (1.0 + distance as f64))
    }

    /// Strongest first, by the mean over a route's points of their smell times the routes that share them.
    fn sorted_by_smell(&self, routes: &[Route]) -> Vec<Route> {
        let strength = |point: &PointId| {
            let agents = routes.iter().filter(|route| route.contains(point)).count();
            self.smell(*point) * agents as f64
        };
        let mean = |route: &Route| route.iter().map(strength).sum::<f64>() / route.len() as f64;
        let mut ranked: Vec<(f64, &Route)> =
            routes.iter().map(|route| (mean(route), route)).collect();
        ranked.sort_by(|(a, _), (b, _)| b.total_cmp(a));
        ranked.into_iter().map(|(_, route)| route.clone()).collect()
    }
}

/// Leaves out the points from which no way leads to the exit.
fn distances_to_exit(next: &BTreeMap<PointId, Vec<PointId>>) -> BTreeMap<PointId, usize> {
    let mut distances = BTreeMap::new();
    for distance in 0.. {
        let is_known = |point: &PointId| distances.contains_key(point);
        let mut layer = Vec::new();
        for (point, next) in next {
            if !is_known(point) && (next.is_empty() || next.iter().any(is_known)) {
                layer.push((*point, distance));
            }
        }
        if layer.is_empty() {
            break;
        }
        distances.extend(layer);
    }
    distances
}

impl Goals {
    /// How often a route takes each edge of its body.
    pub fn edge_counts(&self, route: &[PointId]) -> Vec<u32> {
        let edges = &self.bodies[self.point(route[0]).body].edges;
        let count = |edge: &PointId| route.iter().filter(|&point| point == edge).count() as u32;
        edges.iter().map(count).collect()
    }

    /// A basis of a followed body's paths, in the order in which to test them.
    pub fn basis_routes(&self, body: BodyId, order: PathOrder) -> Vec<Route> {
        let graph = PointGraph::new(&self.setup.flow, self.model(body));
        let cyclomatic = self.bodies[body].cyclomatic;
        let mut basis = Basis::new(self.bodies[body].edges.len());
        let mut raises_rank =
            |route: &Route| basis.rank() < cyclomatic && basis.insert(&self.edge_counts(route));
        let pick = |options: &[PointId]| match order {
            PathOrder::Baseline => options.first().copied(),
            PathOrder::Sda | PathOrder::Aco => graph.nearest_to_exit(options),
        };
        let mut routes = Vec::new();
        if order == PathOrder::Aco {
            routes = graph.ant_routes(cyclomatic, &mut raises_rank);
        }
        let baseline = graph.complete(vec![graph.entry], pick);
        if raises_rank(&baseline) {
            routes.push(baseline);
        }
        graph.flip(&mut routes, pick, raises_rank);
        if order == PathOrder::Sda {
            routes = graph.sorted_by_smell(&routes);
        }
        routes
    }

    /// Other routes, to stand in for those of `basis` that no input is found for.
    pub fn spare_routes(&self, body: BodyId, basis: &[Route]) -> Vec<Route> {
        let graph = PointGraph::new(&self.setup.flow, self.model(body));
        let mut routes = basis.to_vec();
        let mut seen: BTreeSet<Route> = basis.iter().cloned().collect();
        graph.flip(
            &mut routes,
            |options| options.last().copied(),
            |route| seen.len() < basis.len() + SPARE_LIMIT && seen.insert(route.clone()),
        );
        routes.split_off(basis.len())
    }
}

/// Where there are too many classes, those that make for the exit soonest are counted.
pub fn all_paths(flow: &FlowPlan, body: &Body) -> PathClasses {
    let graph = PointGraph::new(flow, body);
    let mut classes = PathClasses {
        signatures: BTreeSet::new(),
        is_capped: false,
    };
    let mut seen = BTreeSet::new();
    let mut pending = vec![(graph.entry, Tour::default())];
    while let Some((point, mut tour)) = pending.pop() {
        let step = graph.step(point);
        tour.advance(step);
        if step.to.is_none() && !classes.signatures.contains(&tour.signature) {
            if classes.signatures.len() == PATH_CAP {
                classes.is_capped = true;
                break;
            }
            classes.signatures.insert(tour.signature);
        }
        let mut next = graph.next[&point].clone();
        next.retain(|&next| seen.insert((next, tour)));
        next.sort_by_key(|point| std::cmp::Reverse(graph.to_exit[point]));
        pending.extend(next.into_iter().map(|point| (point, tour)));
    }
    classes
}
