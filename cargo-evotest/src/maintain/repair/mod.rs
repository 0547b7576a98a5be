//! The one repair loop: print, compile, run, mend or take out what failed, and again.

mod additions;
mod complaints;
mod levels;
mod lints;
mod refresh;
mod revision;

use anyhow::{Result, bail, ensure};

use super::items::Declarations;
use super::splice::FilePrinter;
use super::{format, lock_file};
use crate::model::finding::kind::Symptom;
use crate::project::cargo::diagnostic::Compiled;
use crate::write::layout::Layout;
use crate::write::status::{Failures, Status};
use crate::write::tree::Changes;
use crate::write::verify::stage::{Stage, Toolchain};
use additions::Phase;
use levels::Levels;
use revision::Left;
pub use revision::{Fresh, RevisedFile};

/// Each round of errors hides those of the compiler's later passes, a test that fails is first taken
/// apart, and a fix may raise a lint.
const ROUNDS: usize = 24;

const STALE: &str = "the tests that are already there do not compile; \
                     `cargo evotest update` mends those that it wrote";

pub struct Verifier<'a> {
    pub layout: &'a Layout<'a>,
    pub tools: Toolchain<'a>,
    pub printer: FilePrinter<'a>,
    pub declarations: Declarations<'a>,
}

impl Verifier<'_> {
    /// Adds the files to `changes`, once all that is in them compiles without a warning and passes.
    pub fn verify(
        &self,
        revisions: &mut [RevisedFile<'_>],
        changes: &mut Changes,
    ) -> Result<Failures> {
        let mut failures = Failures::new();
        for is_public in [true, false] {
            let is_own = |it: &&mut RevisedFile<'_>| it.stored.destination.is_public() == is_public;
            let mut own: Vec<&mut RevisedFile<'_>> = revisions.iter_mut().filter(is_own).collect();
            if !own.is_empty() {
                let stage = Stage::new(self.tools, self.layout, is_public)?;
                let levels = Levels::new(self.layout, is_public);
                failures.extend(self.repair(&mut own, &stage, levels, changes)?);
            }
        }
        Ok(failures)
    }

    fn repair(
        &self,
        revisions: &mut [&mut RevisedFile<'_>],
        stage: &Stage<'_>,
        mut levels: Levels,
        settled: &mut Changes,
    ) -> Result<Failures> {
        let mut has_tried_hangs = false;
        for _ in 0..ROUNDS {
            let mut changes = settled.clone();
            for revision in revisions.iter_mut() {
                self.print(revision, &mut changes)?;
            }
            if !stage.has_root(&changes) {
                *settled = changes;
                return Ok(Failures::new());
            }
            levels.allow_at_root(self.layout, &mut changes)?;
            let mut compiled = stage.compile(&changes)?;
            if levels.judge(self.layout, &mut compiled.complaints)
                || answer(revisions, &compiled)?
                || levels.take_back(revisions, stage)?
            {
                continue;
            }
            let (has_changed, failures) = run(revisions, stage, !has_tried_hangs)?;
            has_tried_hangs = true;
            if !has_changed {
                *settled = changes;
                return Ok(failures);
            }
        }
        bail!("the written tests are still not right after {ROUNDS} rounds; please report this")
    }

    /// Enters the file, its ties and its lock file.
    fn print(&self, revision: &mut RevisedFile<'_>, changes: &mut Changes) -> Result<()> {
        let stored = revision.stored;
        let mut text = revision.print(&self.printer)?;
        if text.is_empty() && stored.is_new {
            return Ok(());
        }
        if stored.is_new
            && let Err(error) = self.layout.declare(&stored.destination, changes)
        {
            for number in Vec::from_iter(revision.additions.candidates.keys().copied()) {
                revision
                    .additions
                    .reject(number, Status::Dropped(error.to_string()));
            }
            return Ok(());
        }
        if text.is_empty() && !self.layout.undeclare(&stored.destination, changes)? {
            text = format::header();
        }
        let page = revision.page(self.layout, &self.declarations, &text);
        lock_file::enter(&stored.path, page, changes)?;
        changes.of(&stored.path)?.set(text);
        Ok(())
    }
}

/// Fails if the integration test, or else the unit tests, do not compile as they stand in the tree.
pub fn check_stored(tools: Toolchain<'_>, layout: &Layout<'_>, is_public: bool) -> Result<()> {
    let compiled = Stage::new(tools, layout, is_public)?.compile(&Changes::default())?;
    ensure!(compiled.succeeded, "{STALE}:\n\n{}", compiled.explain());
    Ok(())
}

/// True if something has changed in answer.
fn answer(revisions: &mut [&mut RevisedFile<'_>], compiled: &Compiled) -> Result<bool> {
    let mut has_changed = false;
    for revision in revisions.iter_mut() {
        has_changed |= revision.answer(&compiled.complaints);
    }
    if !has_changed && !compiled.succeeded {
        let errors = compiled.explain();
        let mut left = revisions.iter().flat_map(|it| it.left.values());
        if left.any(|it| *it == Left::Unselected) {
            bail!(
                "a test that `--function` or `--skip` leaves out does not compile; \
                 select its function too:\n\n{errors}"
            );
        }
        if revisions.iter().any(|revision| revision.may_edit()) {
            bail!("a test that you have edited does not compile; fix it or delete it:\n\n{errors}");
        }
        bail!("{STALE}:\n\n{errors}");
    }
    Ok(has_changed || end_inquiries(revisions, Phase::Compile))
}

fn end_inquiries(revisions: &mut [&mut RevisedFile<'_>], phase: Phase) -> bool {
    let ended = revisions
        .iter_mut()
        .map(|it| it.additions.end_inquiries(phase));
    ended.filter(|&has_changed| has_changed).count() > 0
}

/// Gives whether something has changed in answer, and the failures that are left.
fn run(
    revisions: &mut [&mut RevisedFile<'_>],
    stage: &Stage<'_>,
    tries_hangs: bool,
) -> Result<(bool, Failures)> {
    let names: Vec<String> = revisions.iter().flat_map(|it| running(it, stage)).collect();
    let failures = stage.failures(&names)?;
    let mut has_changed = false;
    let mut left = Failures::new();
    for revision in revisions.iter_mut() {
        let prefix = revision.stored.destination.prefix();
        let own = failures
            .iter()
            .filter_map(|(name, said)| Some((name.strip_prefix(&prefix)?, said)));
        let mut faults: Failures = own
            .map(|(name, said)| (name.to_owned(), said.clone()))
            .collect();
        for (name, symptom, case) in revision.additions.expected() {
            let is_refuted = match symptom {
                None => false,
                Some(Symptom::Fails) => faults.remove(&name).is_none(),
                Some(Symptom::Hangs) => tries_hangs && stage.returns(&format!("{prefix}{name}"))?,
            };
            if is_refuted {
                revision.additions.refute(case);
                has_changed = true;
            }
        }
        let (has_mended, names) = revision.blame(Phase::Run, &faults);
        has_changed |= has_mended;
        for test in unrunnable(revision, stage) {
            revision.left.insert(
                test,
                Left::Unchecked("this system cannot isolate its files"),
            );
        }
        left.extend(
            names
                .iter()
                .map(|name| (format!("{prefix}{name}"), faults[name].clone())),
        );
    }
    Ok((has_changed || end_inquiries(revisions, Phase::Run), left))
}

/// The stored tests that stay in the file, and cannot be run here.
fn unrunnable(revision: &RevisedFile<'_>, stage: &Stage<'_>) -> Vec<usize> {
    let stored = revision.stored;
    let is_unrunnable = |&number: &usize| {
        let test = &stored.outline.tests[number];
        let is_to_run = !test.is_ignored && revision.outline.test(&test.name).is_some();
        is_to_run && !stage.can_run(&stored.text[test.bytes.clone()])
    };
    (0..stored.outline.tests.len())
        .filter(is_unrunnable)
        .collect()
}

/// The full names of the tests that must pass, and of the new reproducers that must fail.
fn running(revision: &RevisedFile<'_>, stage: &Stage<'_>) -> Vec<String> {
    let stored = revision.stored;
    let unrunnable = unrunnable(revision, stage);
    let can_run = |name: &str| {
        unrunnable
            .iter()
            .all(|&it| stored.outline.tests[it].name != name)
    };
    let tests = revision
        .outline
        .tests
        .iter()
        .filter(|test| !test.is_ignored && can_run(&test.name));
    let mut names: Vec<String> = tests.map(|test| test.name.clone()).collect();
    let expected = revision.additions.expected().into_iter();
    names.extend(
        expected
            .filter(|it| it.1 == Some(Symptom::Fails))
            .map(|it| it.0),
    );
    names
        .iter()
        .map(|name| revision.stored.full_name(name))
        .collect()
}
