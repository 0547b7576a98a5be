//! Tries programs on both revisions, and keeps one difference for each cause.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use evotest_runtime::protocol::Report;
use rand::seq::IndexedRandom;

use super::marks::{self, Mark};
use crate::catalog::{Catalog, OpId};
use crate::goals::PointId;
use crate::program::Program;
use crate::program::generate::Builder;
use crate::search::archive::add_bounded;
use crate::suite::{Contrast, Divergence, Revisions};

/// Nobody reads more.
const DIFFERENCE_LIMIT: usize = 30;

/// An operation whose differences have come to nothing so often gives other results by chance.
const FAILURE_LIMIT: usize = 4;

/// How many programs are kept to breed from, for each set of edits that they run.
const PARENTS_PER_CAUSE: usize = 64;

/// The names of the changed functions and constants that a program runs.
type Cause = BTreeSet<String>;

pub struct Found {
    pub contrast: Contrast,
    /// The call that it is about.
    pub subject: OpId,
    pub cause: Cause,
}

pub struct Explorer<'a> {
    /// Of the old revision, and of the new.
    marks: [&'a [Mark]; 2],
    /// The full name of what each operation calls.
    names: Vec<Option<String>>,
    pub found: Vec<Found>,
    /// The marked points that a compared program has passed on the new revision.
    pub reached: BTreeSet<PointId>,
    pub compared: u64,
    /// The lightest program for each call, kind and cause.
    suspects: BTreeMap<(bool, OpId, Cause), (Program, Divergence)>,
    parents: BTreeMap<Cause, Vec<Program>>,
    failures: BTreeMap<OpId, usize>,
    pub unsteady: BTreeSet<OpId>,
}

impl<'a> Explorer<'a> {
    pub fn new(marks: [&'a [Mark]; 2], names: Vec<Option<String>>) -> Self {
        Self {
            marks,
            names,
            found: Vec::new(),
            reached: BTreeSet::new(),
            compared: 0,
            suspects: BTreeMap::new(),
            parents: BTreeMap::new(),
            failures: BTreeMap::new(),
            unsteady: BTreeSet::new(),
        }
    }

    fn cause(&self, reports: &[Report; 2]) -> Cause {
        let sides = self.marks.iter().zip(reports);
        sides
            .flat_map(|(marks, report)| marks::passed(marks, report))
            .map(|it| it.cause.clone())
            .collect()
    }

    /// The last call of a changed function, or else the last of any.
    fn subject(&self, program: &Program, cause: &Cause) -> OpId {
        let merit = |op: &OpId| {
            self.names[op.0 as usize]
                .as_ref()
                .map(|it| cause.contains(it))
        };
        let ops = program.statements.iter().map(|it| it.op);
        ops.max_by_key(merit).expect("a program has a statement")
    }

    /// Each program is followed by looks at what it has made or changed.
    pub fn try_out(
        &mut self,
        revisions: &Revisions<'_>,
        builder: &mut Builder<'_>,
        programs: &[Program],
    ) -> Result<()> {
        let catalog = builder.draft.catalog;
        let watched: Vec<Program> = programs.iter().map(|it| builder.watched(it)).collect();
        for (position, reports) in revisions.run(&watched)? {
            self.compared += 1;
            self.reached
                .extend(marks::passed(self.marks[1], &reports[1]).map(|it| it.point));
            let cause = self.cause(&reports);
            let program = &watched[position];
            if let Some(divergence) =
                Divergence::of(catalog, program, reports.each_ref(), &self.unsteady)
            {
                let program = program.prefix(divergence.statement + 1);
                let key = (divergence.is_message, self.subject(&program, &cause), cause);
                if self
                    .suspects
                    .get(&key)
                    .is_none_or(|(known, _)| program.weight() < known.weight())
                {
                    self.suspects.insert(key, (program, divergence));
                }
            } else if reports[1].ending.is_clean() {
                add_bounded(
                    self.parents.entry(cause).or_default(),
                    programs[position].clone(),
                    PARENTS_PER_CAUSE,
                    self.compared,
                );
            }
        }
        Ok(())
    }

    /// Mutants of the programs so far. Each set of edits that is still unexplained has the same share.
    pub fn offspring(
        &self,
        builder: &mut Builder<'_>,
        targets: &[OpId],
        count: usize,
    ) -> Vec<Program> {
        let is_open = |(cause, _): &(&Cause, _)| {
            cause.is_empty() || cause.iter().any(|it| !self.explains(it))
        };
        let families: Vec<&Vec<Program>> = self
            .parents
            .iter()
            .filter(is_open)
            .map(|(_, it)| it)
            .collect();
        let child = |_| {
            let parent = families
                .choose(builder.supply.random)?
                .choose(builder.supply.random)?;
            builder.mutate(parent, targets)
        };
        (0..count).filter_map(child).collect()
    }

    /// Whether a difference in behaviour is known that runs this changed function or constant.
    pub fn explains(&self, name: &str) -> bool {
        self.found
            .iter()
            .any(|it| !it.contrast.divergence.is_message && it.cause.contains(name))
    }

    /// A changed function that is called directly may hide a cause of its own behind a known one.
    fn is_known(&self, is_message: bool, subject: OpId, cause: &Cause) -> bool {
        let name = |op: OpId| self.names[op.0 as usize].as_ref();
        let is_changed = name(subject).is_some_and(|it| cause.contains(it));
        let mut as_grave = self
            .found
            .iter()
            .filter(|it| is_message || !it.contrast.divergence.is_message);
        as_grave.any(|known| {
            let is_within = known.cause.is_subset(cause);
            let is_same_call = name(known.subject) == name(subject);
            is_within && (is_same_call || !known.cause.is_empty() && !is_changed)
        })
    }

    /// Shrinks each suspect whose cause is new. `confirm` is given those, and says which of them hold on the plain crates.
    pub fn settle(
        &mut self,
        catalog: &Catalog,
        revisions: &Revisions<'_>,
        confirm: impl FnOnce(&[Found]) -> Result<BTreeSet<usize>>,
    ) -> Result<()> {
        let mut suspects = Vec::from_iter(std::mem::take(&mut self.suspects));
        suspects.sort_by_cached_key(|((is_message, subject, cause), (program, _))| {
            (
                *is_message,
                cause.len(),
                catalog[*subject].law.is_some(),
                program.provenance(catalog),
                program.weight(),
            )
        });
        let settled = self.found.len();
        for ((is_message, subject, cause), (program, divergence)) in suspects {
            let last = program.statements[divergence.statement].op;
            if self.found.len() >= DIFFERENCE_LIMIT
                || self.unsteady.contains(&last)
                || self.is_known(is_message, subject, &cause)
            {
                continue;
            }
            let Some(contrast) = revisions.contrast(&program, &divergence)? else {
                self.note_failure(last);
                continue;
            };
            let cause = self.cause(&contrast.reports);
            let subject = self.subject(&contrast.test.program, &cause);
            if !self.is_known(contrast.divergence.is_message, subject, &cause) {
                self.found.push(Found {
                    contrast,
                    subject,
                    cause,
                });
            }
        }
        let fresh = self.found.split_off(settled);
        let confirmed = confirm(&fresh)?;
        for (position, found) in fresh.into_iter().enumerate() {
            if confirmed.contains(&position) {
                self.found.push(found);
            } else {
                let test = &found.contrast.test;
                self.note_failure(test.program.statements[test.subject].op);
            }
        }
        Ok(())
    }

    fn note_failure(&mut self, op: OpId) {
        let count = self.failures.entry(op).or_default();
        *count += 1;
        if *count >= FAILURE_LIMIT {
            self.unsteady.insert(op);
        }
    }
}
