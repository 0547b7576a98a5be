//! How far one run is from one goal.

use std::rc::Rc;

use evotest_runtime::protocol::Report;

use super::order::Route;
use super::{Goals, PointId};

#[derive(Clone, Debug, PartialEq)]
pub enum Aim {
    /// An entry, an outcome or a pair.
    Point(PointId),
    Route(Rc<Route>),
}

/// The approach level, and the branch distance where the run turned away. Less is closer.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Cost {
    pub level: u32,
    pub distance: f64,
}

impl Cost {
    pub const MET: Cost = Cost {
        level: 0,
        distance: 0.0,
    };
    pub const WORST: Cost = Cost {
        level: u32::MAX,
        distance: f64::INFINITY,
    };

    pub fn order(self, other: Cost) -> std::cmp::Ordering {
        self.level
            .cmp(&other.level)
            .then(self.distance.total_cmp(&other.distance))
    }

    /// As one number. The logarithm keeps large distances apart.
    pub fn scalar(self) -> f64 {
        f64::from(self.level) + 1.0 - 1.0 / (1.0 + self.distance.ln_1p())
    }
}

/// A report whose points are sorted, so that they can be looked up.
pub struct Trace(Report);

impl Trace {
    pub fn new(mut report: Report) -> Self {
        report.hits.sort_unstable();
        report.near.sort_unstable_by_key(|(point, _)| *point);
        Self(report)
    }

    pub fn report(&self) -> &Report {
        &self.0
    }

    pub fn has(&self, point: PointId) -> bool {
        self.0
            .hits
            .binary_search_by_key(&point.0, |hit| hit.0)
            .is_ok()
    }

    fn distance(&self, point: PointId) -> f64 {
        self.0
            .near
            .binary_search_by_key(&point.0, |near| near.0)
            .map_or(f64::INFINITY, |index| self.0.near[index].1)
    }
}

impl Goals {
    /// The point that a run must pass last for this aim.
    pub fn anchor(&self, aim: &Aim) -> PointId {
        match aim {
            Aim::Point(point) => self.pair(*point).map_or(*point, |pair| pair.usage.guard),
            Aim::Route(route) => route[0],
        }
    }

    /// How many points of the chain were missed, and the distance to the outermost of them.
    fn approach(&self, point: PointId, trace: &Trace) -> Cost {
        let missed = (1..)
            .zip(self.chain(point).take_while(|&point| !trace.has(point)))
            .last();
        missed.map_or(Cost::MET, |(level, point)| Cost {
            level,
            distance: trace.distance(point),
        })
    }

    pub fn cost(&self, aim: &Aim, trace: &Trace) -> Cost {
        match aim {
            // A test cannot be made of a run that panics on its way.
            _ if !trace.0.ending.is_clean() => Cost::WORST,
            Aim::Point(point) => match self.pair(*point).filter(|_| !trace.has(*point)) {
                Some(pair) => {
                    let [first, second] = [pair.definition, pair.usage]
                        .map(|place| self.approach(place.guard, trace));
                    let distance = if first.level > 0 {
                        first.distance
                    } else {
                        second.distance
                    };
                    // The definition comes first, so a step towards it is worth all those towards the use.
                    Cost {
                        level: 1 + first.level * 1024 + second.level,
                        distance,
                    }
                }
                None => self.approach(*point, trace),
            },
            Aim::Route(route) => {
                let (body, wanted) = (self.point(route[0]).body.0, self.edge_counts(route));
                let differences = |edges: &[u32]| {
                    edges
                        .iter()
                        .zip(&wanted)
                        .map(|(had, wanted)| had.abs_diff(*wanted).min(64))
                        .sum::<u32>()
                };
                let taken = trace.0.paths.iter().filter(|path| path.body == body);
                match (
                    taken.map(|path| differences(&path.edges)).min(),
                    route.iter().position(|&point| !trace.has(point)),
                ) {
                    (None, _) => Cost::WORST,
                    (Some(level), None) => Cost {
                        level,
                        distance: 0.0,
                    },
                    (_, Some(at)) => Cost {
                        level: (route.len() - at) as u32 * 1024,
                        distance: trace.distance(route[at]),
                    },
                }
            }
        }
    }

    /// The dominance fitness of Varshney, Mehrotra and Saini, from 0 to 1. More is closer.
    pub fn dominance(&self, aim: &Aim, trace: &Trace) -> f64 {
        let score = |point: PointId| {
            let (cost, all) = (
                self.approach(point, trace),
                self.chain(point).count() as f64,
            );
            let closeness = if cost.level == 0 {
                0.0
            } else {
                1.0 / (1.0 + cost.distance.ln_1p())
            };
            (all - f64::from(cost.level) + closeness) / all
        };
        match aim {
            _ if !trace.0.ending.is_clean() => 0.0,
            Aim::Point(point) => match self.pair(*point).filter(|_| !trace.has(*point)) {
                Some(pair) if trace.has(pair.definition.guard) && trace.has(pair.usage.guard) => {
                    0.0
                }
                Some(pair) => f64::midpoint(score(pair.definition.guard), score(pair.usage.guard)),
                None => score(*point),
            },
            Aim::Route(_) => {
                let cost = self.cost(aim, trace);
                1.0 / (1.0
                    + Cost {
                        level: cost.level.div_ceil(1024),
                        ..cost
                    }
                    .scalar())
            }
        }
    }
}
