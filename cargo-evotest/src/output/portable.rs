//! Programs as Rust source and back, for bundles and reports.

use std::collections::BTreeSet;

use anyhow::Result;

use super::plan::{Action, Expectation, Gate, Planner, Section, Style};
use super::print::namespace::Namespace;
use super::print::{self, TestFunction};
use super::read::{self, Outline};
use crate::catalog::Catalog;
use crate::program::Program;
use crate::program::world::{self, Entry};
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
    if let Some(binary) = planner.catalog.run_by(test.program.statements[0].op) {
        return shell_line(planner.catalog, &binary.name, &test.program);
    }
    let mut steps = planner.case(test, Style::Plain).steps;
    if let Some(last) = steps.last_mut().filter(|it| it.action == Action::Discard) {
        last.action = Action::Evaluate;
    }
    let mut namespace = Namespace::new(planner.catalog, crate_name, Vec::new());
    print::line(&mut namespace, &steps)
        .trim_end_matches(';')
        .to_owned()
}

/// A run of the binary as a line for a shell, in an empty folder.
fn shell_line(catalog: &Catalog, name: &str, program: &Program) -> String {
    let quoted = |text: &[u8]| {
        let text = String::from_utf8_lossy(text);
        shlex::try_quote(&text).map_or(format!("{text:?}"), |it| it.into_owned())
    };
    // A format keeps line breaks and other controls off the line.
    let printed = |text: &[u8]| {
        let escaped = |&byte: &u8| match byte {
            b'\n' => "\\n".to_owned(),
            b'%' | b'\\' | b'-' | ..b' ' | 0x7f.. => format!("\\{byte:03o}"),
            _ => char::from(byte).to_string(),
        };
        format!(
            "printf {}",
            quoted(text.iter().map(escaped).collect::<String>().as_bytes())
        )
    };
    let (mut setup, mut input, mut words) = (String::new(), String::new(), Vec::new());
    for (entry, text) in program.scratch().into_iter().flat_map(world::entries) {
        match entry {
            Entry::File(path) => {
                if let Some(end) = path.iter().rposition(|it| *it == b'/') {
                    setup += &format!("mkdir -p {}; ", quoted(&path[..end]));
                }
                setup += &format!("{} >{}; ", printed(text), quoted(path));
            }
            Entry::Variable(name) => words.push(format!("{}={}", quoted(name), quoted(text))),
            Entry::Input => input = format!("{} | ", printed(text)),
        }
    }
    words.push(name.to_owned());
    words.extend(
        program
            .command_line(catalog)
            .iter()
            .map(|it| quoted(it.as_bytes())),
    );
    format!("{setup}{input}{}", words.join(" "))
}
