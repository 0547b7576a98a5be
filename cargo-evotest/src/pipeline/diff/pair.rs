//! One library or binary as two revisions have it.

use super::changes::SourceChanges;
use crate::diff::cause::Marks;
use crate::pipeline::cargo_target::CargoTarget;

pub(super) struct UnitPair<'a> {
    /// The unit in the git revision.
    pub(super) old: CargoTarget<'a>,
    /// The unit in the working tree.
    pub(super) new: CargoTarget<'a>,
    pub(super) changes: &'a SourceChanges,
    pub(super) marks: Marks,
}
