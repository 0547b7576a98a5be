//! The positions of bodies and of coverage targets in their lists.

use evotest_runtime::model::{Body, Decision};
use evotest_runtime::protocol::Report;

use crate::util::id::id;

id! {
    /// A position in [`super::Goals::targets`], which is the number that a probe reports.
    TargetId
}

impl TargetId {
    pub fn entry(body: &Body) -> Self {
        Self(body.entry)
    }

    pub fn outcomes(decision: &Decision) -> impl Iterator<Item = Self> + use<> {
        decision.targets().map(Self)
    }

    /// The coverage targets that a run passed.
    pub fn hits(report: &Report) -> impl Iterator<Item = Self> {
        report.hits.iter().map(|&(target, _)| Self(target))
    }

    /// The coverage targets that a run came near, each with its branch distance.
    pub fn near(report: &Report) -> impl Iterator<Item = (Self, f64)> {
        report
            .near
            .iter()
            .map(|&(target, distance)| (Self(target), distance))
    }

    /// The targets as plain numbers for a batch's header.
    pub fn to_wire(targets: &[Self]) -> Vec<u32> {
        targets.iter().map(|target| target.0).collect()
    }
}

id! {
    /// A position in [`Goals::bodies`].
    BodyId
}
