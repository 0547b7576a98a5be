//! Converts test cases to Rust source and back, for bundles and reports.

use std::collections::BTreeSet;

use anyhow::Result;

use super::read::{self, Outline};
use crate::model::catalog::Catalog;
use crate::model::test_case::{Given, TestCase};
use crate::refine::{Purpose, Test};
use crate::write::plan::{Action, Expectation, Gate, Planner, Section, Style};
use crate::write::print::namespace::Namespace;
use crate::write::print::{self, TestFunction};

/// Prints one function for each test. Each is marked `#[ignore]`, so that it is read back as a single case.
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

/// Reads test cases from Rust source. Also returns the number of cases that could not be read.
pub fn read(catalog: &Catalog, text: &str) -> Result<(Vec<TestCase>, usize)> {
    let outline = Outline::names(text)?;
    let test_cases = read::cases(catalog, &outline).into_iter();
    let test_cases: Vec<TestCase> = test_cases.map(|(_, it)| it.case).collect();
    let cases: usize = outline.tests.iter().map(|test| test.cases.len()).sum();
    let unread = cases - test_cases.len();
    Ok((test_cases, unread))
}

/// Prints a test's statements on one line, as a report shows them.
pub fn reproducer(planner: &Planner<'_>, crate_name: &str, test: &Test) -> String {
    if let Some(binary) = planner.catalog.run_by(test.case.statements[0].op) {
        return shell_line(planner.catalog, &binary.name, &test.case);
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

/// Prints a run of the crate's binary as a shell command, to be run in an empty folder.
fn shell_line(catalog: &Catalog, name: &str, case: &TestCase) -> String {
    let quoted = |text: &[u8]| {
        let text = String::from_utf8_lossy(text);
        shlex::try_quote(&text).map_or(format!("{text:?}"), |it| it.into_owned())
    };
    // `printf` escapes keep line breaks and other control characters out of the command line.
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
    for (entry, text) in case.temp_dir_entries() {
        match entry {
            Given::File(path) => {
                if let Some(end) = path.iter().rposition(|it| *it == b'/') {
                    setup += &format!("mkdir -p {}; ", quoted(&path[..end]));
                }
                setup += &format!("{} >{}; ", printed(text), quoted(path));
            }
            Given::Variable(name) => words.push(format!("{}={}", quoted(name), quoted(text))),
            Given::Input => input = format!("{} | ", printed(text)),
        }
    }
    words.push(name.to_owned());
    words.extend(
        case.command_line(catalog)
            .iter()
            .map(|it| quoted(it.as_bytes())),
    );
    format!("{setup}{input}{}", words.join(" "))
}
