//! Runs cases one by one against another build of the crate.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::stage::{Stage, Toolchain};
use super::variant::BuildVariant;
use crate::util::identifier::identifier;
use crate::write::layout::{Destination, Layout};
use crate::write::plan::{Gate, PlannedCase, Planner, Section};
use crate::write::print::namespace::Namespace;
use crate::write::print::{self, TestFunction};
use crate::write::tree::Changes;

/// Errors in imports hide those in types, and those hide errors in borrows.
const COMPILE_ROUNDS: usize = 4;

/// The module that holds the cases which need private items.
const MODULE: &str = "evotest_trial";

/// The positions of some cases in the list of all.
pub type Numbers = BTreeSet<usize>;

/// A case, and where it is to go.
pub struct Placed<'a> {
    pub destination: &'a Destination,
    pub case: &'a mut PlannedCase,
}

#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub planner: &'a Planner<'a>,
    pub layout: &'a Layout<'a>,
    pub tools: Toolchain<'a>,
    /// Whether all its cases are tests of the public API, or else none.
    pub is_public: bool,
}

impl Trial<'_> {
    /// Those of the numbered cases that compile and pass. `None` if the crate does not build so.
    pub fn passing(
        &self,
        variant: &BuildVariant,
        cases: &[Placed<'_>],
        numbers: Numbers,
    ) -> Result<Option<Numbers>> {
        Ok(self
            .run(variant, cases, numbers)?
            .map(|[passing, _]| passing))
    }

    /// Of those that compile, the ones that pass and the ones that fail.
    pub fn run(
        &self,
        variant: &BuildVariant,
        cases: &[Placed<'_>],
        mut numbers: Numbers,
    ) -> Result<Option<[Numbers; 2]>> {
        if numbers.is_empty() {
            return Ok(Some(Default::default()));
        }
        let Some(stage) = Stage::of_variant(self.tools, self.layout, self.is_public, variant)?
        else {
            return Ok(None);
        };
        for _ in 0..COMPILE_ROUNDS {
            let changes = self.changes(variant, cases, &numbers)?;
            let compiled = stage.compile(&changes)?;
            if compiled.succeeded {
                let full_name = |&number: &usize| full_name(cases[number].destination, number);
                let failures = stage.failures(&Vec::from_iter(numbers.iter().map(full_name)))?;
                let (failing, passing) = numbers
                    .iter()
                    .partition(|number| failures.contains_key(&full_name(number)));
                return Ok(Some([passing, failing]));
            }
            let places = compiled.errors().flat_map(|error| &error.places);
            let blamed: Numbers = places
                .filter_map(|(file, line)| number_at(&changes, file, *line))
                .collect();
            if blamed.is_empty() {
                break;
            }
            numbers = &numbers - &blamed;
        }
        Ok(None)
    }

    /// Those that pass in the build as it is, and not in `variant`. `None` if that does not build.
    pub fn broken_by(
        &self,
        variant: &BuildVariant,
        cases: &[Placed<'_>],
        numbers: Numbers,
    ) -> Result<Option<Numbers>> {
        let Some(passing) = self.passing(variant, cases, numbers.clone())? else {
            return Ok(None);
        };
        let failing = &numbers - &passing;
        let control = self.passing(&BuildVariant::default(), cases, failing.clone())?;
        Ok(Some(control.unwrap_or(failing)))
    }

    /// The files that hold the cases.
    fn changes(
        &self,
        variant: &BuildVariant,
        cases: &[Placed<'_>],
        numbers: &Numbers,
    ) -> Result<Changes> {
        let mut changes = Changes::default();
        // The stored tests have no part in this, and may not compile until they are updated.
        for file in self.layout.declared_files(&changes) {
            changes.of(&file)?.remove();
        }
        let mut modules: BTreeMap<&Vec<String>, String> = BTreeMap::new();
        let mut public = String::new();
        for &number in numbers {
            let text = match cases[number].destination {
                Destination::Public(_) => &mut public,
                Destination::Private(path) => modules.entry(path).or_default(),
            };
            *text += &self.line(&cases[number], number);
        }
        if self.is_public {
            changes.of(&self.layout.public_root())?.new = public + &self.layout.extern_crates();
        }
        for (file, text) in self.with_modules(variant, modules) {
            changes.of(&file)?.new = variant.source(&text);
        }
        Ok(changes)
    }

    /// The sources of the modules, each with a child that holds its cases.
    fn with_modules(
        &self,
        variant: &BuildVariant,
        cases: BTreeMap<&Vec<String>, String>,
    ) -> BTreeMap<PathBuf, String> {
        let mut insertions = Vec::new();
        for (path, lines) in cases {
            let module = &self.layout.api.modules[path];
            let text = self
                .layout
                .instrumented
                .text_of(&module.file)
                .unwrap_or_default();
            let other = variant.texts.get(&module.file);
            // Where an inline module ends in another text is not known.
            if other.is_some() && module.closing.is_some() {
                continue;
            }
            let text = other.map_or(text, String::as_str);
            let offset = module.closing.map_or(text.len(), |(_, offset)| offset);
            insertions.push((offset, &module.file, text, lines));
        }
        insertions.sort();
        let mut files: BTreeMap<PathBuf, String> = BTreeMap::new();
        for (offset, file, text, lines) in insertions.into_iter().rev() {
            let prelude = if self.layout.instrumented.is_no_std {
                NO_STD_PRELUDE
            } else {
                ""
            };
            let module = format!("\nmod {MODULE} {{ {prelude}\n{lines}}}\n");
            let text = files.entry(file.clone()).or_insert(text.to_owned());
            text.insert_str(offset, &module);
        }
        files
    }

    /// A case on one line, with its own imports.
    fn line(&self, placed: &Placed<'_>, number: usize) -> String {
        let root = self.layout.root(placed.destination);
        let namespace = Namespace::new(self.planner.catalog, &root, Vec::new());
        let function = TestFunction {
            name: name(number),
            gate: Gate::default(),
            expectation: placed.case.expectation.clone(),
            allowed: BTreeSet::new(),
            sections: vec![Section::Plain(placed.case.steps.clone())],
        };
        let text = print::self_contained(&namespace, &function, self.layout.unit.edition());
        let code = text
            .lines()
            .filter(|it| !it.trim_start().starts_with("///"));
        Vec::from_iter(code).join(" ") + "\n"
    }
}

/// What the tests in a crate without std need.
const NO_STD_PRELUDE: &str = "extern crate std; use self::std::{prelude::v1::*, format, vec};";

fn name(number: usize) -> String {
    format!("case_{number}")
}

fn full_name(destination: &Destination, number: usize) -> String {
    let Destination::Private(path) = destination else {
        return name(number);
    };
    let modules: String = path.iter().map(|it| identifier(it) + "::").collect();
    format!("{modules}{MODULE}::{}", name(number))
}

/// The case that is on a line of a file.
fn number_at(changes: &Changes, file: &Path, line: u32) -> Option<usize> {
    let text = &changes.0.get(file)?.new;
    let line = text.lines().nth((line as usize).checked_sub(1)?)?;
    let found = crate::util::regex::regex!(r"^#\[(?:tokio::)?test\b.*? fn case_(\d+)\(\)")
        .captures(line)?;
    found[1].parse().ok()
}
