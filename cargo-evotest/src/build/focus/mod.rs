//! Narrows a run to some of the selected functions: those that a diff touches, or a shard's share.

pub mod diff;
mod shard;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use evotest_runtime::model::{Body, Level};

use super::instrumented::{InstrumentedCopy, Probed};
use crate::project::api::{Api, Function};
use crate::project::selection::{Choice, Part};
use crate::project::source::SiteId;
use crate::project::source::outline::OutlineKind;
use crate::project::source::users::Users;
pub use shard::Shard;

#[derive(Default)]
pub struct Focus {
    pub diff: Option<diff::Touched>,
    pub shard: Option<Shard>,
}

/// The probe sites that get no coverage targets in this run, each with the reason.
pub type Unfocused = BTreeMap<SiteId, Exclusion>;

#[derive(Clone, Copy)]
pub enum Exclusion {
    Untouched,
    OtherShard,
}

impl Exclusion {
    pub fn reason(self) -> &'static str {
        match self {
            Self::Untouched => "the diff does not touch it",
            Self::OtherShard => "it falls to another shard",
        }
    }
}

impl Focus {
    /// Counts the probe sites that the diff touches. Returns `None` if the run has no diff.
    pub fn count_touched(&self, copies: &[InstrumentedCopy]) -> Option<usize> {
        let diff = self.diff.as_ref()?;
        Some(copies.iter().map(|it| touched_sites(diff, it).len()).sum())
    }

    /// Narrows the run to the diff: only touched sites get mutants. An untouched function is then only called to set up
    /// tests, unless the diff touches a macro or a function that is reached only through its callers.
    pub fn keep_to_diff(
        &self,
        api: &Api,
        choices: &mut [Choice],
        instrumented: &mut InstrumentedCopy,
    ) -> Unfocused {
        let mut unfocused = Unfocused::new();
        let Some(diff) = &self.diff else {
            return unfocused;
        };
        let touched = touched_sites(diff, instrumented);
        let is_touched = |function: &Function| {
            function
                .body
                .is_some_and(|(site, _)| touched.contains(&site))
        };
        let touches_macro = touched
            .iter()
            .any(|&site| !instrumented.sites[site].site.is_function);
        let touches_callee = api
            .functions
            .iter()
            .zip(&*choices)
            .any(|(it, choice)| is_touched(it) && matches!(choice.part, Part::Callee(_)));
        if !touches_macro && !touches_callee {
            for (function, choice) in api.functions.iter().zip(choices) {
                if choice.part == Part::Target && !is_touched(function) {
                    choice.part = Part::Helper;
                }
            }
        }
        for (site, probed) in SiteId::enumerate(&mut instrumented.sites) {
            if !touched.contains(&site) {
                probed.level = probed.level.map(|level| level.max(Level::Distances));
                unfocused.insert(site, Exclusion::Untouched);
            }
        }
        unfocused
    }

    /// Divides the `wanted` functions that are not excluded yet among the shards, and excludes the other shards' share.
    pub fn keep_to_shard<'a>(
        &self,
        wanted: impl Iterator<Item = &'a Body>,
        unfocused: &mut Unfocused,
    ) {
        let Some(shard) = self.shard else {
            return;
        };
        let bodies: Vec<&Body> = wanted
            .filter(|body| !unfocused.contains_key(&SiteId(body.site)))
            .collect();
        let share = shard.share(&bodies);
        for site in bodies.iter().map(|body| SiteId(body.site)) {
            if !share.contains(&site) {
                unfocused.insert(site, Exclusion::OtherShard);
            }
        }
    }
}

/// Finds the sites that have a changed line, or that use a changed constant, type, import or included file.
fn touched_sites(diff: &diff::Touched, instrumented: &InstrumentedCopy) -> BTreeSet<SiteId> {
    let users = Users::new(instrumented.files());
    let mut lines: BTreeSet<(&Path, u32)> = BTreeSet::new();
    for (file, edit) in &diff.edits {
        if edit.kind == OutlineKind::Function {
            let changed = edit.places[1].lines.iter();
            lines.extend(changed.map(|&line| (file.as_path(), line)));
        } else if edit.kind == OutlineKind::File || instrumented.text_of(file).is_some() {
            lines.extend(users.lines(edit, file));
        }
    }
    // A changed attribute lies before its function's site, so the function's last line is marked as well.
    let ends = lines
        .iter()
        .filter_map(|&(file, line)| Some((file, users.end_of_function(file, line)?)));
    lines.extend(Vec::from_iter(ends));
    let is_touched = |probed: &Probed| {
        let (file, own) = (probed.file.as_path(), &probed.site.lines);
        let mut inside = lines.range((file, *own.start())..=(file, *own.end()));
        diff.touches(file, own) || diff.reconfigures(file) || inside.next().is_some()
    };
    instrumented.sites_where(|site| is_touched(&instrumented.sites[site]))
}
