//! The coverage criteria, and all the goals that they give one library or binary.

use std::collections::BTreeSet;

use clap::ValueEnum;
use evotest_runtime::model::{Body, BodyKind};
use evotest_runtime::protocol::Setup;
use serde::Serialize;

use super::dataflow::DefUsePair;
use super::ids::{BodyId, TargetId};
use super::mcdc;
use super::target::{self, CoverageTarget, TargetKind};
use crate::project::source::SiteId;

/// The most paths that `all-paths` counts in one body.
pub const PATH_CAP: usize = 256;

/// Calls of a body with more edges are not followed, so it has only branch goals.
pub const EDGE_LIMIT: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Criterion {
    /// Each outcome of each decision
    Branch,
    /// As many independent paths as the cyclomatic number
    Path,
    /// Each path, with loops taken never, once and more often
    AllPaths,
    /// Each definition of a variable to each of its uses
    Dataflow,
    /// Each ordering of integers at its edge, and one step past
    Boundary,
    /// Small changes to the code, each of which a test must notice
    Mutation,
    /// Each operand of a compound condition changes the outcome alone
    Mcdc,
}

/// What the caller knows about a body.
#[derive(Clone, Default)]
pub struct BodyScope {
    /// The body's goals are to be covered.
    pub is_wanted: bool,
    /// Bodies with the same owner share the fields of `self`.
    pub owner: Option<String>,
}

#[derive(Default)]
pub struct BodyGoals {
    pub is_wanted: bool,
    pub cyclomatic: usize,
    /// Whether a worker follows each call of the body through its graph, as paths and def-use pairs need.
    pub is_followed: bool,
    /// The coverage target of each edge.
    pub edges: Vec<TargetId>,
    /// The signatures that `all-paths` counts.
    pub paths: BTreeSet<u64>,
    pub is_capped: bool,
    pub tables: Vec<mcdc::DecisionTable>,
}

pub struct Goals {
    pub criteria: Vec<Criterion>,
    pub setup: Setup,
    /// Only some of the selected functions have goals: those of a diff, or of a shard.
    pub is_narrowed: bool,
    pub bodies: Vec<BodyGoals>,
    /// The targets of the probes, then the rows of diagrams, and then the def-use pairs and MC/DC vectors.
    pub targets: Vec<CoverageTarget>,
    pub first_row: u32,
    /// The def-use pair of each coverage target, from the first after the rows of diagrams.
    pub(super) pairs: Vec<Option<DefUsePair>>,
}

impl std::fmt::Display for Criterion {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let value = self.to_possible_value().expect("no criterion is skipped");
        f.write_str(value.get_name())
    }
}

impl Goals {
    pub fn has(&self, criterion: Criterion) -> bool {
        self.criteria.contains(&criterion)
    }

    pub fn target_ids(&self) -> impl Iterator<Item = TargetId> + use<> {
        (0..self.targets.len()).map(TargetId::new)
    }

    pub fn body_ids(&self) -> impl Iterator<Item = BodyId> + use<> {
        (0..self.bodies.len()).map(BodyId::new)
    }

    /// What the probe macro learned about a body.
    pub fn model(&self, body: BodyId) -> &Body {
        &self.setup.bodies[body]
    }

    pub fn entry(&self, body: BodyId) -> TargetId {
        TargetId::entry(self.model(body))
    }

    pub fn site(&self, body: BodyId) -> SiteId {
        SiteId(self.model(body).site)
    }

    pub fn target(&self, target: TargetId) -> &CoverageTarget {
        &self.targets[target]
    }

    pub fn pair(&self, target: TargetId) -> Option<&DefUsePair> {
        let first_pair = self.targets.len() - self.pairs.len();
        let index = target.index().checked_sub(first_pair)?;
        self.pairs.get(index)?.as_ref()
    }

    /// The pair, if it is of a field that one method defines and another uses.
    pub fn pair_across_methods(&self, target: TargetId) -> Option<&DefUsePair> {
        self.pair(target)
            .filter(|pair| pair.definition.body != pair.usage.body)
    }

    /// Whether a test is worth keeping for this coverage target.
    pub fn is_goal(&self, target: TargetId) -> bool {
        let target = self.target(target);
        let counts = match target.kind {
            TargetKind::Unused | TargetKind::PanicSite => false,
            TargetKind::Entry
            | TargetKind::Pair
            | TargetKind::Boundary
            | TargetKind::Mutant
            | TargetKind::Vector
            | TargetKind::Row => true,
            TargetKind::Branch | TargetKind::Value => self.has(Criterion::Branch),
        };
        counts && self.bodies[target.body].is_wanted
    }

    /// A contract has no goals, but the search tries each way through it.
    pub fn is_pursued(&self, body: BodyId) -> bool {
        self.bodies[body].is_wanted || self.model(body).kind == BodyKind::Contract
    }

    pub fn is_mutant(&self, target: TargetId) -> bool {
        self.target(target).kind == TargetKind::Mutant
    }

    /// Whether a coverage target is an entry or an outcome. Only a successful run is sure to show its effect.
    pub fn is_control_flow(&self, target: TargetId) -> bool {
        let kind = self.target(target).kind;
        matches!(
            kind,
            TargetKind::Entry | TargetKind::Branch | TargetKind::Value
        )
    }

    /// Whether the target is an entry, or a branch with code of its own.
    pub fn leads_to_code(&self, id: TargetId) -> bool {
        let target = self.target(id);
        matches!(target.kind, TargetKind::Entry | TargetKind::Branch)
            && !target::is_bare(self.model(target.body), id)
    }

    pub fn goal_targets(&self) -> impl Iterator<Item = TargetId> {
        self.target_ids().filter(|&target| self.is_goal(target))
    }

    /// The mutants that are goals, sorted.
    pub fn mutants(&self) -> impl Iterator<Item = TargetId> {
        self.goal_targets().filter(|&target| self.is_mutant(target))
    }

    pub fn mutants_among(&self, targets: &[TargetId]) -> Vec<TargetId> {
        let targets = targets.iter().copied();
        targets.filter(|&it| self.is_mutant(it)).collect()
    }

    /// The number of goals of every criterion together.
    pub fn total(&self) -> usize {
        let mut total = self.goal_targets().count();
        for body in self.bodies.iter().filter(|body| body.is_followed) {
            total += body.paths.len();
            if self.has(Criterion::Path) {
                total += body.cyclomatic;
            }
        }
        total
    }

    /// The coverage target, and then each that dominates it, up to its body's entry.
    pub fn chain(&self, target: TargetId) -> impl Iterator<Item = TargetId> {
        std::iter::successors(Some(target), |&target| self.target(target).parent)
    }
}
