//! One library or binary as two revisions have it.

use super::changes::SourceChanges;
use crate::diff::cause::Marks;
use crate::pipeline::cargo_target::CargoTarget;
use crate::pipeline::context::Context;

/// One revision of a unit.
pub(super) struct Side<'a> {
    pub(super) context: &'a Context,
    pub(super) target: CargoTarget<'a>,
}

pub(super) struct UnitPair<'a> {
    pub(super) old: Side<'a>,
    pub(super) new: Side<'a>,
    pub(super) changes: &'a SourceChanges,
    pub(super) marks: Marks,
}
