//! Programs as Rust source and back, for bundles and reports.

use std::collections::BTreeSet;

use anyhow::Result;

use super::plan::{Action, Expectation, Gate, Planner, Section, Style};
use super::print::namespace::Namespace;
use super::print::{self, TestFunction};
use super::read::{self, Outline};
use crate::catalog::Catalog;
use crate::program::Program;
use crate::suite::{Purpose, Test};

/// One function for each test. It is marked as ignored, so that it is read back as one case.
pub fn write(planner: &Planner<'_>, tests: &[Test]) -> String {
    let function = |(index, test): (usize, &Test)| {
        let passing = Test {
            purpose: Purpose::Passes,
            ..test.clone()
        };
        TestFunction {
            name: format!("test_{index}"),
            gate: Gate::default(),
            expectation: Expectation::Fails(String::new()),
            allowed: BTreeSet::new(),
            sections: vec![Section::Plain(planner.case(&passing, Style::Plain).steps)],
        }
    };
    let functions: Vec<TestFunction> = tests.iter().enumerate().map(function).collect();
    let mut namespace = Namespace::new(planner.catalog, "crate", Vec::new());
    let texts = print::functions(&mut namespace, &functions, "2021");
    namespace.preamble() + &texts.join("\n")
}

/// The programs that can be read, and how many cases cannot.
pub fn read(catalog: &Catalog, text: &str) -> Result<(Vec<Program>, usize)> {
    let outline = Outline::names(text)?;
    let programs = read::programs(catalog, &outline).into_iter();
    let programs: Vec<Program> = programs.map(|(_, it)| it.program).collect();
    let cases: usize = outline.tests.iter().map(|test| test.cases.len()).sum();
    let unread = cases - programs.len();
    Ok((programs, unread))
}

/// A test's statements on one line, as a report shows them.
pub fn reproducer(planner: &Planner<'_>, crate_name: &str, test: &Test) -> String {
    let mut steps = planner.case(test, Style::Plain).steps;
    if let Some(last) = steps.last_mut().filter(|it| it.action == Action::Discard) {
        last.action = Action::Evaluate;
    }
    let mut namespace = Namespace::new(planner.catalog, crate_name, Vec::new());
    let lines = steps
        .iter()
        .map(|step| print::statement(&mut namespace, step, &[]));
    Vec::from_iter(lines)
        .join(" ")
        .trim_end_matches(';')
        .to_owned()
}
