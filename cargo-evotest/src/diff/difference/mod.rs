//! A difference between two revisions as Rust: the call, what it gave, and a test file that tells them apart.

mod part;
mod subprocess;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;

use super::contrast::Contrast;
use super::divergence::Observation;
use crate::maintain::{Author, portable};
use crate::model::syntax::{Expr, Head, Printer};
use crate::model::test_case::Value;
use crate::refine::check::Check;
use crate::refine::{Purpose, Test};
use crate::write::plan::{Action, Gate, PlannedCase, Section, Step, Style};
use crate::write::print::namespace::Namespace;
use crate::write::print::{self, TestFunction};
use crate::write::verify::alone;
use part::DifferingPart;

/// How long a test waits to see that a call hangs. This is well below the time limit for a whole test.
const WAIT_MILLIS: u32 = 500;

impl Author<'_> {
    fn namespace<'a>(&'a self, crate_name: &'a str) -> Namespace<'a> {
        Namespace::new(self.planner.catalog, crate_name, Vec::new())
    }

    /// The call and its set-up, on one line.
    pub fn call_of(&self, contrast: &Contrast) -> String {
        let crate_name = self.layout.unit.crate_name();
        portable::reproducer(&self.planner, &crate_name, &bare(&contrast.test))
    }

    /// What the last statement of a contrast did on the old revision and on the new, in a few words or as values.
    pub fn words_for(&self, contrast: &Contrast) -> [String; 2] {
        let catalog = self.planner.catalog;
        let divergence = &contrast.divergence;
        let op = &catalog[contrast.test.case.statements[contrast.test.subject].op];
        let crate_name = self.layout.unit.crate_name();
        let mut namespace = self.namespace(&crate_name);
        let mut print = |expr: &Expr| Printer(&mut namespace).expr(expr);
        // For a run of the binary, the reproducer does not show whether the status or a stream differs.
        let label = match (&op.call.head, divergence.stream) {
            (_, Some(stream)) => format!("{stream} "),
            (Head::Field(part), _) if contrast.test.case.is_run(catalog) => format!("{part} "),
            _ => String::new(),
        };
        let observations = [&divergence.before, &divergence.after];
        let words = match observations {
            [Observation::Gives(old), Observation::Gives(new)] if divergence.stream.is_some() => {
                part::excerpts([old, new], true).map(|it| print(&it))
            }
            [Observation::Gives(old), Observation::Gives(new)] => {
                DifferingPart::whole(catalog, op.result, [old, new]).words(&mut print)
            }
            _ => observations.map(|observation| match observation {
                Observation::Gives(_) if op.property.is_some() => "holds".to_owned(),
                Observation::Panics if op.property.is_some() => "fails".to_owned(),
                Observation::Gives(Value::Unknown) => "returns".to_owned(),
                Observation::Gives(value) => print(&part::shown(catalog, op.result, value)),
                Observation::Panics => "panics".to_owned(),
                Observation::Hangs => "does not return".to_owned(),
                Observation::Crashes => "crashes".to_owned(),
                Observation::Exits => "exits the process".to_owned(),
            }),
        };
        words.map(|it| label.clone() + &it)
    }

    /// A whole file for `tests/`, with one test that passes on the old revision.
    /// The text is empty if the test could do harm outside the sandbox.
    pub fn test_file(&self, contrast: &Contrast) -> String {
        if self.case(contrast).why_unsafe.is_some() {
            return String::new();
        }
        self.layout.extern_crates() + &self.test_function(contrast, "behaves_as_before")
    }

    fn test_function(&self, contrast: &Contrast, name: &str) -> String {
        let case = self.case(contrast);
        let function = TestFunction {
            name: name.to_owned(),
            gate: Gate {
                is_isolated: case.gate.is_isolated,
                ..Gate::default()
            },
            expectation: case.expectation,
            allowed: BTreeSet::new(),
            sections: vec![Section::Plain(case.steps)],
        };
        let crate_name = self.layout.unit.crate_name();
        let namespace = self.namespace(&crate_name);
        let text = print::self_contained(&namespace, &function, self.layout.unit.edition());
        let hangs = contrast.divergence.before == Observation::Hangs;
        match text.split_once('\n').filter(|_| hangs) {
            Some((_, inner)) => hanging(name, inner),
            None => text,
        }
    }

    fn case(&self, contrast: &Contrast) -> PlannedCase {
        let catalog = self.planner.catalog;
        let (test, divergence) = (&contrast.test, &contrast.divergence);
        let ends_process = matches!(divergence.before, Observation::Crashes | Observation::Exits);
        if (divergence.stream.is_some() || ends_process)
            && let Some(case) = subprocess::case(&self.planner, contrast)
        {
            return case;
        }
        let ty = catalog[test.case.statements[test.subject].op].result;
        if let (Observation::Gives(old), Observation::Gives(new)) =
            (&divergence.before, &divergence.after)
            && divergence.stream.is_none()
            && Check::of(catalog, ty, old) != Some(Check::Equal)
        {
            // No literal equals the whole value, so the test asserts the part that differs.
            let mut case = self.planner.case(&bare(test), Style::Plain);
            let is_unused = |it: &mut Step| matches!(it.action, Action::Evaluate | Action::Discard);
            if let Some(mut call) = case.steps.pop_if(is_unused) {
                let part = DifferingPart::whole(catalog, ty, [old, new]);
                case.steps.extend(part.assertion(call.operands.remove(0)));
                return case;
            }
        }
        self.planner.case(test, Style::Plain)
    }

    /// For each contrast, whether its test passes on `old`, and compiles and fails on this revision.
    pub fn confirm(&self, old: &Author<'_>, contrasts: &[&Contrast]) -> Result<Vec<bool>> {
        let (names, root) = (names(contrasts), self.layout.extern_crates());
        let tests = self.tests(&names, contrasts);
        let run = |layout, tools| alone::run_alone(layout, tools, BTreeMap::new(), &root, &tests);
        let (old_side, side) = ((&old.layout, old.tools), (&self.layout, self.tools));
        let (before, after) = rayon::join(|| run(old_side.0, old_side.1), || run(side.0, side.1));
        let verdicts = before?.into_iter().zip(after?);
        Ok(verdicts.map(|it| it == (Some(true), Some(false))).collect())
    }

    /// For each contrast, whether its test passes when `file` is replaced by `text`, or `None` if it does not compile.
    pub fn passes_with(
        &self,
        file: PathBuf,
        text: String,
        contrasts: &[&Contrast],
    ) -> Result<Vec<Option<bool>>> {
        let (names, root) = (names(contrasts), self.layout.extern_crates());
        let tests = self.tests(&names, contrasts);
        let texts = BTreeMap::from([(file, text)]);
        alone::run_alone(&self.layout, self.tools, texts, &root, &tests)
    }

    fn tests<'n>(&self, names: &'n [String], contrasts: &[&Contrast]) -> Vec<(&'n str, String)> {
        let named = names.iter().zip(contrasts);
        named
            .map(|(name, it)| (name.as_str(), self.test_function(it, name)))
            .collect()
    }
}

fn names(contrasts: &[&Contrast]) -> Vec<String> {
    (0..contrasts.len())
        .map(|number| format!("case_{number}"))
        .collect()
}

/// The test without its assertion.
fn bare(test: &Test) -> Test {
    let mut bare = Test {
        purpose: Purpose::Passes,
        ..test.clone()
    };
    for seen in &mut bare.results {
        seen.value = Value::Unknown;
    }
    bare
}

/// Wraps `function` in a test of the same name, which passes if the function does not return.
fn hanging(name: &str, function: &str) -> String {
    let function = print::indented(function);
    format!(
        "#[test]\nfn {name}() {{\n{function}    \
         let (sender, receiver) = std::sync::mpsc::channel();\n    \
         std::thread::spawn(move || {{\n        {name}();\n        sender.send(())\n    }});\n    \
         let answer = receiver.recv_timeout(std::time::Duration::from_millis({WAIT_MILLIS}));\n    \
         assert_eq!(answer, Err(std::sync::mpsc::RecvTimeoutError::Timeout));\n}}\n"
    )
}
