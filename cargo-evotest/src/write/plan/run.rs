//! Titles a test that runs the package's binary, in the words of the binary's `--help`.

use super::phrase;
use crate::model::catalog::Catalog;
use crate::model::catalog::environment::Binary;
use crate::model::test_case::{Given, Value};
use crate::refine::Test;

/// The most characters of a test's name that are taken from the help text.
const SUMMARY_ROOM: usize = 50;

/// The name of the test that a passing run belongs in.
pub fn title(catalog: &Catalog, binary: &Binary, test: &Test) -> String {
    let line = test.case.command_line(catalog);
    let entries = test.case.temp_dir_entries();
    if test
        .results
        .get(1)
        .is_some_and(|it| it.value != Value::Int(0))
    {
        return "bad input gives an error".to_owned();
    }
    let usage = &binary.usage;
    let command = usage.commands.iter().find(|(name, _)| line.contains(name));
    let prefix = command.map_or("", |(name, _)| name);
    // The search puts each new flag before the earlier ones, so the first flag is what this case is about.
    let flag = line
        .iter()
        .find_map(|word| usage.flags.iter().find(|it| it.is_in(word)));
    let unlisted = line
        .iter()
        .find(|word| word.starts_with("--") && word.len() > 2);
    let variable = entries.iter().find_map(|(entry, _)| match entry {
        Given::Variable(name) => Some(String::from_utf8_lossy(name).to_lowercase()),
        _ => None,
    });
    let has = |test: fn(&Given<'_>) -> bool| entries.iter().any(|(entry, _)| test(entry));
    match (variable, flag, unlisted, command) {
        (Some(name), ..) => format!("{prefix} follows the variable {name}"),
        (_, Some(flag), ..) => described(&format!("{prefix} {} flag", flag.name), &flag.summary),
        (_, _, Some(word), _) => described(&format!("{prefix} {word} flag"), ""),
        (.., Some((name, summary))) => described(&format!("{name} command"), summary),
        _ if has(|it| matches!(it, Given::File(_))) => "reads a file".to_owned(),
        _ if has(|it| *it == Given::Input) => "reads standard input".to_owned(),
        _ if line.is_empty() => "runs without arguments".to_owned(),
        _ => "takes its arguments".to_owned(),
    }
}

fn described(subject: &str, summary: &str) -> String {
    match phrase::summary(summary, SUMMARY_ROOM) {
        Some(words) if !words.iter().any(|it| it == "returns") => {
            format!("{subject} {}", words.join(" "))
        }
        _ => format!("{subject} gives its output"),
    }
}
