//! Remembers what cases have done, to tell which of them did something new.
//!
//! The subcommand keeps one [`Novelty`] for the whole search, and each worker has its own. A worker sees a subset of
//! the earlier test cases, so what it does not report is never new to the subcommand.

use std::collections::BTreeSet;

use crate::basis::Basis;
use crate::protocol::{Ending, FlowPlan, Panic};

/// A bit for each bucket of hit counts, so that running a loop a new number of times counts as progress.
#[inline]
pub fn count_class(count: u32) -> u8 {
    match count {
        0..=1 => 1,
        2 => 2,
        3 => 4,
        4..=7 => 8,
        8..=15 => 16,
        16..=31 => 32,
        32..=127 => 64,
        _ => 128,
    }
}

#[derive(Clone, Copy)]
struct Seen {
    count_classes: u8,
    in_success: bool,
    before_panic: bool,
    nearest: f64,
}

#[derive(Clone)]
struct Paths {
    basis: Option<Basis>,
    full_rank: usize,
    signatures: BTreeSet<u64>,
    limit: usize,
}

#[derive(Clone)]
pub struct Novelty {
    targets: Vec<Seen>,
    paths: Vec<Paths>,
    /// The file and line of each known panic.
    panics: Vec<(String, u32)>,
    /// The targets from this number on are def-use pairs, whose hit counts do not matter.
    first_pair: u32,
}

impl Novelty {
    pub fn new(targets: usize, plan: &FlowPlan) -> Self {
        let paths = plan.frames.iter().map(|frame| Paths {
            basis: plan.basis_paths.then(|| Basis::new(frame.edges as usize)),
            full_rank: frame.rank as usize,
            signatures: BTreeSet::new(),
            limit: if plan.all_paths {
                frame.path_limit as usize
            } else {
                0
            },
        });
        let unseen = Seen {
            count_classes: 0,
            in_success: false,
            before_panic: false,
            nearest: f64::INFINITY,
        };
        Self {
            targets: vec![unseen; targets],
            paths: paths.collect(),
            panics: Vec::new(),
            first_pair: targets as u32 - plan.pairs,
        }
    }

    /// Whether a case that ended cleanly reached `target`.
    #[inline]
    pub fn is_covered(&self, target: u32) -> bool {
        self.targets[target as usize].count_classes != 0
    }

    /// Whether a test case that ended cleanly has new hits, not counting def-use pairs.
    pub fn has_new_hits(&self, hits: &[(u32, u32)], has_failed_call: bool) -> bool {
        let is_new = |&(target, count): &(u32, u32)| {
            let seen = &self.targets[target as usize];
            seen.count_classes & count_class(count) == 0 || !(has_failed_call || seen.in_success)
        };
        hits.iter()
            .filter(|(target, _)| *target < self.first_pair)
            .any(is_new)
    }

    /// Remembers one test case, and tells whether anything about it was new. Each path is a body, its edge counts and
    /// its signature. A test case that was stopped or killed is always new, and so is the first to reach a target with
    /// no failed call.
    #[inline]
    pub fn learn<'a>(
        &mut self,
        ending: &Ending,
        has_failed_call: bool,
        hits: impl Iterator<Item = (u32, u32)>,
        near: impl Iterator<Item = (u32, f64)>,
        paths: impl Iterator<Item = (u32, &'a [u32], u64)>,
    ) -> bool {
        if let Ending::Panicked(panic) = ending {
            return self.learn_panic(panic, hits);
        }
        if !ending.is_clean() {
            return true;
        }
        let mut novel = false;
        for (target, count) in hits {
            let class = if target < self.first_pair {
                count_class(count)
            } else {
                1
            };
            let seen = &mut self.targets[target as usize];
            novel |= seen.count_classes & class == 0;
            seen.count_classes |= class;
            novel |= !(has_failed_call | seen.in_success);
            seen.in_success |= !has_failed_call;
        }
        for (target, distance) in near {
            let seen = &mut self.targets[target as usize];
            if seen.count_classes == 0 && distance < seen.nearest {
                seen.nearest = distance;
                novel = true;
            }
        }
        for (body, edges, signature) in paths {
            novel |= self.learn_path(body, edges, signature);
        }
        novel
    }

    /// A panic is new if its place is, or if it came after a target that no case had reached.
    #[inline]
    fn learn_panic(&mut self, panic: &Panic, hits: impl Iterator<Item = (u32, u32)>) -> bool {
        let is_same = |(file, line): &(String, u32)| *line == panic.line && *file == panic.file;
        let mut novel = !self.panics.iter().any(is_same);
        if novel {
            self.panics.push((panic.file.clone(), panic.line));
        }
        for (target, _) in hits.filter(|(target, _)| *target < self.first_pair) {
            let seen = &mut self.targets[target as usize];
            novel |= seen.count_classes == 0 && !seen.before_panic;
            seen.before_panic = true;
        }
        novel
    }

    /// Remembers a path. True if it is linearly independent of the body's earlier paths, or has a new signature.
    #[inline]
    pub(super) fn learn_path(&mut self, body: u32, edges: &[u32], signature: u64) -> bool {
        let seen = &mut self.paths[body as usize];
        let raises_rank = match &mut seen.basis {
            Some(basis) if basis.rank() < seen.full_rank => basis.insert(edges),
            _ => false,
        };
        let is_new_class = seen.signatures.len() < seen.limit && seen.signatures.insert(signature);
        raises_rank || is_new_class
    }
}
