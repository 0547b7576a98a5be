//! Keeps a suite short: a path or a pair earns a test only if that test is a plain one.
//!
//! Branches, boundaries and mutants are met at any price. A path or a pair that takes an odd input, a long set-up or a
//! process of its own adds nothing that a reviewer would miss, and a pair across methods only adds a getter that has
//! nothing to do with the call. A user who names the criteria is given all their goals.

use anyhow::Result;

use super::runner::Runner;
use super::{Test, typical};
use crate::catalog::Kind;
use crate::goals::Goals;
use crate::goals::coverage::Footprint;
use crate::program::{Program, Provenance};

/// The most tests that are designed only for paths and pairs. On a large crate, those would take most of the time.
const OPTIONAL_DESIGNS: usize = 80;

/// A constructor, two changes and a getter.
const PLAIN_CALLS: usize = 4;

/// A program of the search with more statements seldom shrinks to a plain one.
const PROMISING_STATEMENTS: usize = 10;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Thrift {
    /// Every goal that was met gets its test.
    #[default]
    Off,
    On,
}

impl Thrift {
    /// How many tests may be designed for goals that are not `required`.
    pub(super) fn optional_designs(self) -> usize {
        match self {
            Self::Off => usize::MAX,
            Self::On => OPTIONAL_DESIGNS,
        }
    }

    /// Whether a test of this program may be worth designing for such goals.
    pub(super) fn is_promising(self, program: &Program) -> bool {
        self == Self::Off || !program.has_world && program.len() <= PROMISING_STATEMENTS
    }

    /// The goals for whose sake a test may be kept.
    pub(super) fn credit(self, runner: &Runner<'_>, test: &Test) -> Result<Footprint> {
        let goals = &runner.problem.goals;
        let mut footprint = test.footprint.clone();
        if self == Self::Off {
            return Ok(footprint);
        }
        if !is_plain(runner, test)? {
            return Ok(required(goals, footprint));
        }
        footprint
            .points
            .retain(|&it| goals.pair_across_methods(it).is_none());
        Ok(footprint)
    }
}

/// Without its paths and pairs.
pub(super) fn required(goals: &Goals, mut footprint: Footprint) -> Footprint {
    footprint.points.retain(|&it| goals.pair(it).is_none());
    footprint.paths.clear();
    footprint
}

fn is_plain(runner: &Runner<'_>, test: &Test) -> Result<bool> {
    let catalog = &runner.problem.catalog;
    let program = &test.program;
    let is_work = |index: &usize| {
        let op = &catalog[program.statements[*index].op];
        match op.kind {
            Kind::Call => *index <= test.subject || op.view.is_none(),
            Kind::Unwrap => false,
            _ => *index < test.subject,
        }
    };
    Ok(!program.has_world
        && (0..program.len()).filter(is_work).count() <= PLAIN_CALLS
        && program.provenance(catalog) != Provenance::Extreme
        && typical::has_usual_texts(runner, program)?)
}
