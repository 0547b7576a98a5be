//! The fitness functions: how far one run is from one goal.

use std::rc::Rc;

use evotest_runtime::protocol::Report;

use super::dataflow::DefUsePair;
use super::goal_set::Goals;
use super::ids::{BodyId, TargetId};
use super::order::GraphPath;

/// An approach level that outweighs any count of lesser steps, which orders the two stages of a goal.
const STAGE: u32 = 1024;

/// The most that one edge adds to the distance between two paths, so that a long loop does not hide the rest.
const EDGE_DIFFERENCE_LIMIT: u32 = 64;

/// A goal, as a search pursues it.
#[derive(Clone, Debug, PartialEq)]
pub enum Objective {
    /// An entry, an outcome or a pair.
    CoverageTarget(TargetId),
    GraphPath(Rc<GraphPath>),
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
        let by_level = self.level.cmp(&other.level);
        by_level.then(self.distance.total_cmp(&other.distance))
    }

    /// The branch distance as a number from 1 down to 0. The logarithm keeps large distances apart.
    fn closeness(self) -> f64 {
        1.0 / (1.0 + self.distance.ln_1p())
    }

    fn scalar(self) -> f64 {
        f64::from(self.level) + 1.0 - self.closeness()
    }
}

/// A report whose coverage targets are sorted, so that they can be looked up.
pub struct Trace(Report);

impl Trace {
    pub fn new(mut report: Report) -> Self {
        report.hits.sort_unstable();
        report.near.sort_unstable_by_key(|(target, _)| *target);
        Self(report)
    }

    pub fn report(&self) -> &Report {
        &self.0
    }

    pub fn has(&self, target: TargetId) -> bool {
        let hits = &self.0.hits;
        hits.binary_search_by_key(&target.0, |hit| hit.0).is_ok()
    }

    fn distance(&self, target: TargetId) -> f64 {
        let near = &self.0.near;
        match near.binary_search_by_key(&target.0, |miss| miss.0) {
            Ok(index) => near[index].1,
            Err(_) => f64::INFINITY,
        }
    }
}

impl Goals {
    /// The coverage target that a run must pass for this objective: a pair's use, or a path's entry.
    pub fn anchor(&self, objective: &Objective) -> TargetId {
        match objective {
            Objective::CoverageTarget(target) => {
                self.pair(*target).map_or(*target, |pair| pair.usage.guard)
            }
            Objective::GraphPath(path) => path[0],
        }
    }

    pub fn body_of(&self, objective: &Objective) -> BodyId {
        self.target(self.anchor(objective)).body
    }

    pub fn cost(&self, objective: &Objective, trace: &Trace) -> Cost {
        // A test cannot be made of a run that panics on its way.
        if !trace.0.ending.is_clean() {
            return Cost::WORST;
        }
        match objective {
            Objective::CoverageTarget(target) => match self.pair(*target) {
                Some(pair) if !trace.has(*target) => self.pair_cost(pair, trace),
                _ => self.approach(*target, trace),
            },
            Objective::GraphPath(path) => self.path_cost(path, trace),
        }
    }

    /// How many coverage targets of the chain were missed, and the distance to the outermost of them.
    fn approach(&self, target: TargetId, trace: &Trace) -> Cost {
        let missed = self.chain(target).take_while(|&target| !trace.has(target));
        match (1..).zip(missed).last() {
            Some((level, outermost)) => Cost {
                level,
                distance: trace.distance(outermost),
            },
            None => Cost::MET,
        }
    }

    /// The definition comes first, so a step towards it is worth all those towards the use.
    fn pair_cost(&self, pair: &DefUsePair, trace: &Trace) -> Cost {
        let definition = self.approach(pair.definition.guard, trace);
        let usage = self.approach(pair.usage.guard, trace);
        let next = if definition.level > 0 {
            definition
        } else {
            usage
        };
        Cost {
            level: 1 + definition.level * STAGE + usage.level,
            distance: next.distance,
        }
    }

    /// First every coverage target of the path must be passed, and then by one call, each as often as the path does.
    fn path_cost(&self, graph_path: &GraphPath, trace: &Trace) -> Cost {
        let body = self.target(graph_path[0]).body;
        let wanted = self.edge_counts(graph_path);
        let calls = trace
            .0
            .paths
            .iter()
            .filter(|path| BodyId(path.body) == body);
        let Some(level) = calls.map(|path| difference(&path.edges, &wanted)).min() else {
            return Cost::WORST;
        };
        match graph_path.iter().position(|&target| !trace.has(target)) {
            Some(missed) => Cost {
                level: (graph_path.len() - missed) as u32 * STAGE,
                distance: trace.distance(graph_path[missed]),
            },
            None => Cost {
                level,
                distance: 0.0,
            },
        }
    }

    /// The dominance fitness of Varshney, Mehrotra and Saini, from 0 to 1. More is closer.
    pub fn dominance(&self, objective: &Objective, trace: &Trace) -> f64 {
        if !trace.0.ending.is_clean() {
            return 0.0;
        }
        match objective {
            Objective::CoverageTarget(target) => match self.pair(*target) {
                Some(pair) if !trace.has(*target) => self.pair_dominance(pair, trace),
                _ => self.target_dominance(*target, trace),
            },
            Objective::GraphPath(path) => {
                let mut cost = self.path_cost(path, trace);
                cost.level = cost.level.div_ceil(STAGE);
                1.0 / (1.0 + cost.scalar())
            }
        }
    }

    fn target_dominance(&self, target: TargetId, trace: &Trace) -> f64 {
        let cost = self.approach(target, trace);
        let depth = self.chain(target).count() as f64;
        let closeness = if cost.level == 0 {
            0.0
        } else {
            cost.closeness()
        };
        (depth - f64::from(cost.level) + closeness) / depth
    }

    fn pair_dominance(&self, pair: &DefUsePair, trace: &Trace) -> f64 {
        // A run that passed both and missed the pair went through a killing definition.
        if trace.has(pair.definition.guard) && trace.has(pair.usage.guard) {
            return 0.0;
        }
        let definition = self.target_dominance(pair.definition.guard, trace);
        let usage = self.target_dominance(pair.usage.guard, trace);
        f64::midpoint(definition, usage)
    }
}

/// How far apart the edge counts of two paths are.
fn difference(taken: &[u32], wanted: &[u32]) -> u32 {
    taken
        .iter()
        .zip(wanted)
        .map(|(taken, wanted)| taken.abs_diff(*wanted).min(EDGE_DIFFERENCE_LIMIT))
        .sum()
}
