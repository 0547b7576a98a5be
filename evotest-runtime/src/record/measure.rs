//! Turns the operands that probes report into distances, for decisions that are still open.

use super::distance::{self, Operand, K};
use super::mutation::Mode;
use super::trace::{Counts, TargetState};
use super::Recorder;
use crate::model::{ConditionTest, Constant, Relation, Row};
use crate::protocol::{Detail, Miss, Setup};

/// The most pairs of operands in one report, which must stay small.
const OPERAND_LIMIT: usize = 400;
/// The most from one decision, so that a loop does not crowd out the rest.
const OPERANDS_PER_TARGET: u8 = 24;

/// How the operands at a point are turned into distances.
#[derive(Clone)]
pub(super) enum Rule {
    None,
    Comparison {
        relation: Relation,
        /// For each side.
        is_literal: [bool; 2],
        /// The first point of its boundary.
        boundary: Option<u32>,
    },
    Patterns(Vec<Pattern>),
}

/// A row of a shadow.
#[derive(Clone)]
pub(super) struct Pattern {
    outcome: u32,
    /// For each value, the alternatives that match it.
    leaves: Vec<Vec<Operand>>,
}

impl Pattern {
    fn new(row: &Row) -> Self {
        let leaf = |options: &Vec<Constant>| options.iter().map(Operand::from).collect();
        Self {
            outcome: row.target,
            leaves: row.leaves.iter().map(leaf).collect(),
        }
    }

    fn gap(&self, values: &[Operand]) -> f64 {
        let gaps = values.iter().zip(&self.leaves).map(|(value, options)| {
            distance::least(options.iter().map(|option| distance::gap(value, option)))
        });
        gaps.flatten().sum()
    }
}

/// The rule of each point.
pub(super) fn rules(setup: &Setup, targets: usize) -> Vec<Rule> {
    let mut rules = vec![Rule::None; targets];
    for body in &setup.bodies {
        for decision in &body.decisions {
            if let ConditionTest::Relation(relation) = decision.test {
                rules[decision.target as usize] = Rule::Comparison {
                    relation,
                    is_literal: [decision.left.is_some(), decision.right.is_some()],
                    boundary: if setup.boundaries {
                        decision.boundary
                    } else {
                        None
                    },
                };
            }
        }
        for shadow in &body.shadows {
            let patterns = shadow.rows.iter().map(Pattern::new).collect();
            rules[shadow.target as usize] = Rule::Patterns(patterns);
        }
    }
    rules
}

/// For each point, the operand that no probe will report.
pub(super) fn literal_operands(setup: &Setup, targets: usize) -> Vec<Vec<Operand>> {
    let mut operands = vec![Vec::new(); targets];
    for decision in setup.bodies.iter().flat_map(|body| &body.decisions) {
        if let ConditionTest::Relation(_) = decision.test {
            let target = decision.target as usize;
            operands[target].extend(decision.left.iter().map(Operand::from));
            operands[target + 1].extend(decision.right.iter().map(Operand::from));
        }
    }
    operands
}

impl Recorder {
    #[inline(always)]
    fn measures(&self, target: u32) -> bool {
        self.detail != Detail::Novel || self.trace.targets[target as usize].open
    }

    /// Where to put an operand of the decision at `target`, if it is wanted.
    #[inline(always)]
    pub fn operand(&mut self, target: u32, side: u32) -> Option<&mut Vec<Operand>> {
        if !self.measures(target) {
            return None;
        }
        let operands = &mut self.operands[(target + side) as usize];
        operands.clear();
        Some(operands)
    }

    /// Gives the outcome to take, which is `holds` unless a mutant changes it.
    #[inline(always)]
    pub fn decide(&mut self, target: u32, mut holds: bool) -> bool {
        if self.measures(target) {
            if self.mutation.mode == Mode::Off {
                self.measure(target, holds);
            } else {
                let left = &self.operands[target as usize];
                let right = &self.operands[target as usize + 1];
                holds = self.mutation.decide(target, holds, [left, right]);
            }
        }
        self.reach(target + u32::from(!holds));
        holds
    }

    fn measure(&mut self, target: u32, holds: bool) {
        let Rule::Comparison {
            relation,
            is_literal,
            boundary,
        } = self.rules[target as usize]
        else {
            self.trace.targets[target as usize].open = false;
            return;
        };
        let left = &self.operands[target as usize];
        let right = &self.operands[target as usize + 1];
        if let (Some(first), [Operand::Int(left)], [Operand::Int(right)]) =
            (boundary, &left[..], &right[..])
        {
            let beside = right.saturating_add(relation.step());
            measure_boundary(&mut self.trace, first, *left, *right);
            measure_boundary(&mut self.trace, first + 1, *left, beside);
        }
        let other = target + u32::from(holds);
        let Some(distance) = distance::to_other_outcome(relation, left, right, holds) else {
            return;
        };
        self.trace.approach(other, distance);
        if self.detail < Detail::Operands {
            return;
        }
        if self.detail == Detail::Misses {
            // The right side of a class is our own encoding of its ranges.
            let shown = if relation == Relation::InClass { 1 } else { 2 };
            let sides = [&left[..], &right[..]];
            let edges = boundary.into_iter().flat_map(|first| [first, first + 1]);
            for missed in edges.chain([other]) {
                log_miss(&mut self.misses, &self.trace, missed, &sides[..shown]);
            }
        }
        let state = &mut self.trace.targets[other as usize];
        for a in left {
            for b in right {
                if !is_literal[0] {
                    log_operands(&mut self.compared, state, a, b);
                }
                if !is_literal[1] {
                    log_operands(&mut self.compared, state, b, a);
                }
            }
        }
    }

    /// Measures the values that `inspect` gives against each pattern of the shadow at `target`.
    #[inline]
    pub fn leaves(&mut self, target: u32, inspect: &dyn Fn(&mut Vec<Operand>)) {
        if self.mutation.mode != Mode::Off {
            return;
        }
        let Some(values) = self.operand(target, 0) else {
            return;
        };
        inspect(values);
        let Rule::Patterns(patterns) = &self.rules[target as usize] else {
            return;
        };
        let values = &self.operands[target as usize];
        let mut open = false;
        for pattern in patterns {
            let covered = self.novelty.is_covered(pattern.outcome);
            open |= !covered;
            if covered && self.detail == Detail::Novel {
                continue;
            }
            let gap = pattern.gap(values);
            if !gap.is_finite() {
                continue;
            }
            self.trace.approach(pattern.outcome, gap + K);
            if self.detail == Detail::Misses {
                log_miss(&mut self.misses, &self.trace, pattern.outcome, &[values]);
            }
            if self.detail >= Detail::Operands {
                let state = &mut self.trace.targets[pattern.outcome as usize];
                for (value, options) in values.iter().zip(&pattern.leaves) {
                    for option in options {
                        log_operands(&mut self.compared, state, value, option);
                    }
                }
            }
        }
        self.trace.targets[target as usize].open = open;
    }

    /// Stops measuring each comparison of the last case whose outcomes and boundary are all covered.
    pub(super) fn close_covered_decisions(&mut self) {
        let is_met = |first| self.novelty.is_covered(first) && self.novelty.is_covered(first + 1);
        for &target in &self.trace.reached {
            // The point may be either outcome.
            for first in [target, target.wrapping_sub(1)] {
                if let Some(&Rule::Comparison { boundary, .. }) = self.rules.get(first as usize) {
                    let is_closed = is_met(first) && boundary.is_none_or(is_met);
                    self.trace.targets[first as usize].open = !is_closed;
                }
            }
        }
    }
}

/// `target` is reached when `value` is `wanted`.
#[inline(always)]
fn measure_boundary(trace: &mut Counts, target: u32, value: i128, wanted: i128) {
    // How often a boundary is met says nothing new.
    if trace.targets[target as usize].count > 0 {
        return;
    }
    if value == wanted {
        trace.count(target);
    } else {
        trace.approach(target, distance::integer_gap(value, wanted) + K);
    }
}

/// Keeps `sides` if they have just brought the case nearer to `target`.
#[cold]
fn log_miss(log: &mut Vec<Miss>, trace: &Counts, target: u32, sides: &[&[Operand]]) {
    let distance = trace.targets[target as usize].near;
    let known = log.iter().find(|miss| miss.target == target);
    if distance >= known.map_or(f64::INFINITY, |miss| miss.distance) {
        return;
    }
    let read = |side: &&[Operand]| side.iter().map(Operand::whole).collect();
    let mut sides: Vec<Vec<Constant>> = sides.iter().filter_map(read).collect();
    sides.retain(|side| !side.is_empty());
    log.retain(|miss| miss.target != target);
    log.push(Miss {
        target,
        distance,
        sides,
    });
}

fn log_operands(
    log: &mut Vec<(Constant, Constant)>,
    state: &mut TargetState,
    had: &Operand,
    wanted: &Operand,
) {
    if had == wanted || state.operands_logged >= OPERANDS_PER_TARGET || log.len() >= OPERAND_LIMIT {
        return;
    }
    let Some(pair) = had.constant().zip(wanted.constant()) else {
        return;
    };
    if !log.contains(&pair) {
        state.operands_logged += 1;
        log.push(pair);
    }
}
