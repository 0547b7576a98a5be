//! A difference between two revisions as Rust: the call, what it gave, and a test file that tells them apart.

use std::collections::BTreeSet;

use anyhow::Result;

use super::plan::value::{Context, Writer};
use super::plan::{Gate, Section, Style};
use super::print::namespace::Namespace;
use super::print::{self, TestFunction};
use super::{Author, portable, verify};
use crate::catalog::{Catalog, Shape, TypeId};
use crate::program::Value;
use crate::suite::{Contrast, Observation, Purpose, Test};
use crate::syntax::{Expr, Head, Printer};

/// Well below the time after which a test is taken to hang.
const WAIT_MILLIS: u32 = 500;

impl Author<'_> {
    fn namespace<'a>(&'a self, crate_name: &'a str) -> Namespace<'a> {
        Namespace::new(self.planner.catalog, crate_name, Vec::new())
    }

    /// The call and its set-up, on one line.
    pub fn call_of(&self, contrast: &Contrast) -> String {
        portable::reproducer(
            &self.planner,
            &self.layout.unit.crate_name(),
            &bare(&contrast.test),
        )
    }

    /// What the last statement of a contrast did, in a few words or as a value.
    pub fn words_for(&self, contrast: &Contrast, observation: &Observation) -> String {
        let catalog = self.planner.catalog;
        let op = &catalog[contrast.test.program.statements[contrast.test.subject].op];
        match observation {
            Observation::Gives(_) if op.law.is_some() => "holds".to_owned(),
            Observation::Panics if op.law.is_some() => "fails".to_owned(),
            Observation::Gives(Value::Unknown) => "returns".to_owned(),
            Observation::Gives(value) => {
                let crate_name = self.layout.unit.crate_name();
                let shown = Printer(&mut self.namespace(&crate_name))
                    .expr(&shown(catalog, op.result, value));
                // The command line does not say which part of a run is meant.
                match &op.call.head {
                    Head::Field(part) if contrast.test.program.is_run(catalog) => {
                        format!("{part} {shown}")
                    }
                    _ => shown,
                }
            }
            Observation::Panics => "panics".to_owned(),
            Observation::Hangs => "does not return".to_owned(),
            Observation::Crashes => "crashes".to_owned(),
        }
    }

    /// A whole file for `tests/`, with one test that passes on the old revision.
    pub fn test_file(&self, contrast: &Contrast) -> String {
        self.layout.extern_crates() + &self.test_function(contrast, "behaves_as_before")
    }

    fn test_function(&self, contrast: &Contrast, name: &str) -> String {
        let case = self.planner.case(&contrast.test, Style::Plain);
        let function = TestFunction {
            name: name.to_owned(),
            gate: Gate::default(),
            expectation: case.expectation,
            allowed: BTreeSet::new(),
            sections: vec![Section::Plain(case.steps)],
        };
        let crate_name = self.layout.unit.crate_name();
        let text = print::self_contained(
            &self.namespace(&crate_name),
            &function,
            self.layout.unit.edition(),
        );
        match text
            .split_once('\n')
            .filter(|_| contrast.divergence.before == Observation::Hangs)
        {
            Some((_, inner)) => hanging(name, inner),
            None => text,
        }
    }

    /// The positions of the contrasts whose tests pass on `old`, and compile and fail on this revision.
    pub fn confirm(&self, old: &Author<'_>, contrasts: &[&Contrast]) -> Result<BTreeSet<usize>> {
        let names: Vec<String> = (0..contrasts.len())
            .map(|number| format!("case_{number}"))
            .collect();
        let tests: Vec<(&str, String)> = names
            .iter()
            .zip(contrasts)
            .map(|(name, it)| (name.as_str(), self.test_function(it, name)))
            .collect();
        let root = self.layout.extern_crates();
        let run = |layout, tools| verify::run_alone(layout, tools, &root, &tests);
        let (old_side, side) = ((&old.layout, old.tools), (&self.layout, self.tools));
        let (before, after) = rayon::join(|| run(old_side.0, old_side.1), || run(side.0, side.1));
        let (before, after) = (before?, after?);
        Ok((0..tests.len())
            .filter(|&it| before[it] == Some(true) && after[it] == Some(false))
            .collect())
    }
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

/// With `_` for the parts that are not known.
fn shown(catalog: &Catalog, ty: TypeId, value: &Value) -> Expr {
    let part = |index: usize| {
        shown(
            catalog,
            value.child_type(catalog, ty, index),
            &value.children()[index],
        )
    };
    match value {
        Value::Unknown | Value::Slot(_) => Head::Wildcard.into(),
        Value::List(items) => Expr::new(Head::Array, Vec::from_iter((0..items.len()).map(part))),
        Value::Form(..) if catalog[ty].equals_text || catalog[ty].is_reference() => part(0),
        Value::Form(form, _) => catalog[ty].forms()[*form as usize]
            .literal
            .without_hints()
            .fill(&mut |index, _| part(index)),
        Value::Text(text) if matches!(catalog[ty].shape, Shape::Text) => {
            Expr::text(&String::from_utf8_lossy(text))
        }
        _ => Writer::new(catalog, Style::Plain).value(ty, value, Context::Coercing),
    }
}

/// A test that passes if `function`, which has the same name, does not return.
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
