//! Programs as one file of Rust source and back, for bundles.

use anyhow::Result;

use super::file::{Entry, Namespace};
use super::recover::Reader;
use super::render;
use crate::output::written::Outline;
use crate::program::Program;
use crate::subject::Subject;
use crate::suite::{Purpose, Test};

pub fn write(subject: &Subject<'_>, tests: &[Test]) -> String {
    let entry = |(index, test): (usize, &Test)| {
        let statements = render::statements(
            subject,
            &Test {
                purpose: Purpose::Passes,
                ..test.clone()
            },
            false,
        );
        Entry {
            name: format!("test_{index}"),
            statements,
            ..Entry::default()
        }
    };
    let (entries, outline): (Vec<Entry>, _) = (
        tests.iter().enumerate().map(entry).collect(),
        Outline::default(),
    );
    let mut namespace = Namespace::new(&subject.problem.catalog, "crate", &outline);
    let tests = namespace.tests(entries.iter());
    namespace.block(&tests)
}

/// For each test, its program if that can be read.
pub fn read(subject: &Subject<'_>, text: &str) -> Result<Vec<Option<Program>>> {
    let (catalog, outline) = (&subject.problem.catalog, Outline::of(text)?);
    let mut reader = Reader::new(catalog, Namespace::new(catalog, "crate", &outline));
    Ok(outline
        .tests
        .iter()
        .map(|test| reader.program(test.steps.as_ref()?))
        .collect())
}
