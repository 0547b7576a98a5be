//! What came of one unit's search and tests, as the report is given it.

use std::collections::BTreeSet;

use evotest_runtime::protocol::{Ending, Resource};

use super::compared::Compared;
use super::test_index::TestIndex;
use crate::model::catalog::Catalog;
use crate::model::finding::Finding;
use crate::model::goals::coverage::{Coverage, CoverageSet};
use crate::model::goals::order::PathOrder;
use crate::model::goals::{Goals, TargetId, TargetKind};
use crate::project::api::FunctionId;
use crate::search::archive::Archive;

pub struct ReportSettings {
    pub path_order: PathOrder,
    /// Only the crate's own tests were run.
    pub only_measures: bool,
    pub wants_anatomy: bool,
}

pub struct Results<'a> {
    pub archive: &'a Archive<'a>,
    pub compared: &'a Compared,
    /// Of the tests that are in the tree.
    pub coverage: Coverage<'a>,
    /// Of the crate's own tests, if the run fills their gaps.
    pub before: Option<Coverage<'a>>,
    pub tests: TestIndex<'a>,
    pub findings: Vec<&'a Finding>,
    pub lost: Vec<Lost<'a>>,
    /// The points that some test came near.
    pub approached: &'a BTreeSet<TargetId>,
    pub settings: ReportSettings,
}

/// A test that could not be written.
pub struct Lost<'a> {
    pub coverage_set: &'a CoverageSet,
    pub reason: &'a str,
}

impl Results<'_> {
    pub(super) fn goals(&self) -> &Goals {
        self.coverage.goals
    }

    /// Types are not known when probes are put in. A boundary or a mutant that runs pass by without
    /// a word is not of numbers, and so is no goal after all.
    pub(super) fn exists(&self, id: TargetId) -> bool {
        let target = self.goals().target(id);
        match target.kind {
            TargetKind::Unused | TargetKind::PanicSite => false,
            TargetKind::Boundary | TargetKind::Mutant => {
                let is_reported = self.archive.is_reached(id)
                    || self.coverage.has(id)
                    || self.archive.nearest[id].is_some()
                    || self.approached.contains(&id);
                let is_passed = target
                    .parent
                    .is_some_and(|parent| self.coverage.has(parent));
                is_reported || !is_passed
            }
            _ => true,
        }
    }

    /// Why a function has no test, although the search called it. `entry` is its first point.
    pub(super) fn why_calls_failed(
        &self,
        catalog: &Catalog,
        function: FunctionId,
        entry: Option<TargetId>,
    ) -> Option<String> {
        let archive = self.archive;
        let stops = archive.stops.iter();
        let mut stops = stops.filter(|((op, _), _)| catalog[*op].function == Some(function));
        let stop = stops.next().map(|(_, fault)| &fault.ending);
        // If a static keeps what it has read, its later calls were taken for tests, and lost.
        if let Some(ending @ Ending::Consulted(_)) = stop {
            return Some(why_stopped(ending));
        }
        let enters =
            |coverage_set: &CoverageSet| entry.is_some_and(|entry| coverage_set.has(entry));
        if let Some(lost) = self.lost.iter().find(|lost| enters(lost.coverage_set)) {
            return Some(lost.reason.to_owned());
        }
        if let Some(ending) = stop {
            return Some(why_stopped(ending));
        }
        if archive
            .panics
            .iter()
            .any(|it| enters(&it.entry.coverage_set))
        {
            return Some("each call that was tried panics".to_owned());
        }
        let unreached = entry.filter(|&entry| !archive.is_reached(entry))?;
        let resource = name_of(*archive.consulted.get(&unreached)?);
        Some(format!(
            "it is reached only by cases that depend on {resource}"
        ))
    }
}

fn name_of(resource: Resource) -> &'static str {
    match resource {
        Resource::Cores => "the number of cores",
        Resource::Machine => "the user, the name or the state of this machine",
        Resource::Process => "the id of the process or of a thread",
        Resource::Arguments => "the arguments of the process",
        Resource::Variables => "environment variables",
        Resource::WorkingDirectory => "the working directory",
        Resource::Files => "the files of this machine",
        Resource::Streams => "the terminal or the standard streams",
    }
}

pub fn why_stopped(ending: &Ending) -> String {
    let reason = match ending {
        Ending::Denied => {
            "it changes files, uses the network, starts a program or reads standard input"
        }
        Ending::Exited => "it exits the process",
        Ending::Consulted(resource) => return format!("it depends on {}", name_of(*resource)),
        Ending::HeldSecret => "it holds a value from the environment",
        Ending::Slept => "it sleeps",
        Ending::OutOfMemory => "it runs out of memory",
        Ending::HitStepLimit | Ending::TimedOut => "it does not return in time",
        _ => "it crashes",
    };
    reason.to_owned()
}
