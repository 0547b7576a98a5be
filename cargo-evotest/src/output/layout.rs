//! Where each test goes, and the lines that tie its file into the build.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::file::header;
use crate::api::Home;
use crate::output::written::Outline;
use crate::program::draft::Draft;
use crate::subject::Subject;
use crate::suite::Test;
use crate::syntax::identifier;

/// The name of the module that holds a module's private tests.
pub const PRIVATE_MODULE: &str = "evotest_tests";

/// The name of the test target, and of the folders that hold test files.
pub const TARGET: &str = "evotest";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Destination {
    /// A module of the integration test.
    Public(String),
    /// A child of this module of the crate.
    Private(Vec<String>),
}

pub fn public_root(subject: &Subject<'_>) -> PathBuf {
    subject
        .unit
        .folder()
        .join("tests")
        .join(TARGET)
        .join("main.rs")
}

impl Destination {
    pub fn of(subject: &Subject<'_>, test: &Test) -> Option<Self> {
        let catalog = &subject.problem.catalog;
        let draft = Draft::of(catalog, test.program.statements.clone())?;
        let file = catalog[test.program.statements[test.subject].op]
            .function
            .map(|index| &subject.api.functions[index].file);
        let mut modules = subject
            .api
            .modules
            .iter()
            .filter(|(_, module)| Some(&module.file) == file && module.closing.is_none());
        let own = modules.next().map_or(&[][..], |(path, _)| path);
        Some(match draft.home() {
            Home::Public => match own.join("_").as_str() {
                "" => Self::Public("root".to_owned()),
                // These would hide a crate, or be the root itself.
                name if ["main", "root", "std", &subject.unit.crate_name()].contains(&name) => {
                    Self::Public(format!("{name}_module"))
                }
                name => Self::Public(name.to_owned()),
            },
            Home::Module(home) => {
                Self::Private(if own.starts_with(home) { own } else { home }.to_vec())
            }
        })
    }

    /// What its tests call the crate.
    pub fn root(&self, subject: &Subject<'_>) -> String {
        if matches!(self, Self::Public(_)) {
            subject.unit.crate_name()
        } else {
            "crate".to_owned()
        }
    }

    /// The module's path in the names of its tests.
    pub fn prefix(&self) -> String {
        match self {
            Self::Public(name) => format!("{}::", identifier(name)),
            Self::Private(path) => path
                .iter()
                .map(|name| identifier(name) + "::")
                .chain([format!("{PRIVATE_MODULE}::")])
                .collect(),
        }
    }

    pub fn file(&self, subject: &Subject<'_>) -> PathBuf {
        match self {
            Self::Public(name) => public_root(subject).with_file_name(format!("{name}.rs")),
            Self::Private(path) => {
                let module = &subject.api.modules[path];
                let stem = module
                    .file
                    .file_stem()
                    .unwrap_or_default()
                    .to_string_lossy();
                let inline = (0..=path.len()).rev().take_while(|&length| {
                    subject
                        .api
                        .modules
                        .get(&path[..length])
                        .is_some_and(|it| it.closing.is_some())
                });
                let names: Vec<&str> = [&*stem]
                    .into_iter()
                    .chain(
                        path[path.len() - inline.count()..]
                            .iter()
                            .map(String::as_str),
                    )
                    .collect();
                // In `src/bin`, cargo would take `evotest/main.rs` for a program.
                module
                    .file
                    .with_file_name(TARGET)
                    .join(format!("{}_tests.rs", names.join("_")))
            }
        }
    }

    /// The file that must declare the tests' module.
    pub fn parent(&self, subject: &Subject<'_>) -> PathBuf {
        match self {
            Self::Public(_) => public_root(subject),
            Self::Private(path) => subject.api.modules[path].file.clone(),
        }
    }

    /// The parent's text with that declaration in it. `original` is the text before any was added.
    pub fn tie(&self, subject: &Subject<'_>, original: &str, text: &str) -> Result<String> {
        match self {
            Self::Public(name) if Outline::of(text)?.has(&identifier(name)) => Ok(text.to_owned()),
            Self::Public(name) => Ok(with_module(text, &identifier(name))),
            Self::Private(path) => {
                let relative = format!(
                    "{:?}",
                    Path::new(TARGET).join(self.file(subject).file_name().unwrap_or_default())
                );
                match subject.api.modules[path].closing {
                    _ if text.contains(&relative) => Ok(text.to_owned()),
                    None => Ok(appended(
                        text,
                        &format!("\n#[cfg(test)]\n#[path = {relative}]\nmod {PRIVATE_MODULE};\n"),
                    )),
                    Some((line, _)) => tie_inline(original, text, line as usize, &relative),
                }
            }
        }
    }
}

/// `addition` at the end of `text`, with the line endings that `text` has.
pub fn appended(text: &str, addition: &str) -> String {
    let is_open = !text.is_empty() && !text.ends_with('\n');
    let addition = if is_open {
        format!("\n{addition}")
    } else {
        addition.to_owned()
    };
    text.to_owned() + &like(text, &addition)
}

/// `addition` with the line endings that `text` has.
pub fn like(text: &str, addition: &str) -> String {
    let addition = addition.replace("\r\n", "\n");
    if text.contains("\r\n") {
        addition.replace('\n', "\r\n")
    } else {
        addition
    }
}

/// A `#[path]` in an inline module starts from a folder that need not exist, so the file is included.
fn tie_inline(original: &str, text: &str, closing_line: usize, relative: &str) -> Result<String> {
    let (mut lines, mut old) = (
        text.split_inclusive('\n'),
        original.split_inclusive('\n').take(closing_line).peekable(),
    );
    let (mut offset, mut last) = (0, "");
    while let Some(line) = old.peek().and_then(|_| lines.next()) {
        (offset, last) = (offset + last.len(), line);
        old.next_if_eq(&line);
    }
    let indent = Some(last)
        .filter(|line| line.trim_start().starts_with('}'))
        .and_then(|line| line.split('}').next());
    let indent = indent.context("the closing brace of its module is not on a line of its own")?;
    let code = format!(
        "\n{indent}    #[cfg(test)]\n{indent}    mod {PRIVATE_MODULE} {{\n{indent}        include!({relative});\n{indent}    }}\n"
    );
    Ok([&text[..offset], &like(text, &code), &text[offset..]].concat())
}

/// Keeps the declarations sorted, as rustfmt wants them.
fn with_module(text: &str, name: &str) -> String {
    let mut offsets = text.split_inclusive('\n').scan(0, |end, line| {
        Some((std::mem::replace(end, *end + line.len()), line))
    });
    let is_later = |line: &str| {
        line.strip_prefix("mod ")
            .and_then(|rest| rest.split(';').next())
            .is_some_and(|other| other.trim_start_matches("r#") > name.trim_start_matches("r#"))
    };
    match offsets.find(|(_, line)| is_later(line)) {
        Some((at, _)) => [
            &text[..at],
            &like(text, &format!("mod {name};\n")),
            &text[at..],
        ]
        .concat(),
        None if text
            .lines()
            .last()
            .is_some_and(|line| line.starts_with("mod ")) =>
        {
            appended(text, &format!("mod {name};\n"))
        }
        None => appended(text, &format!("\nmod {name};\n")),
    }
}

/// The root of the integration test, before it has any module.
pub fn new_root(subject: &Subject<'_>) -> String {
    let crates = [subject.unit.crate_name()]
        .into_iter()
        .chain(subject.dependencies.iter().cloned());
    let mut declarations: Vec<String> = crates
        .filter(|_| subject.unit.edition() == "2015")
        .map(|name| format!("extern crate {name};\n"))
        .collect();
    declarations.sort();
    let gap = if declarations.is_empty() { "" } else { "\n" };
    format!(
        "//! Tests of the public API, a module for each source module.\n\n{}{gap}{}",
        header(),
        declarations.concat()
    )
}

/// The manifest with the test target in it, if cargo would not find that by itself.
pub fn declared(manifest: &str, edition: &str) -> Result<Option<String>> {
    let table: toml::Table = manifest.trim_start_matches('\u{feff}').parse()?;
    let tests = table
        .get("test")
        .and_then(toml::Value::as_array)
        .map_or(&[][..], Vec::as_slice);
    let is_automatic = table
        .get("package")
        .and_then(|package| package.get("autotests")?.as_bool())
        .unwrap_or(edition != "2015" || tests.is_empty());
    let is_declared = tests
        .iter()
        .any(|test| test.get("name").and_then(toml::Value::as_str) == Some(TARGET));
    let entry = format!("\n[[test]]\nname = \"{TARGET}\"\npath = \"tests/{TARGET}/main.rs\"\n");
    Ok((!is_automatic && !is_declared).then(|| appended(manifest, &entry)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn modules_stay_sorted_and_keep_their_line_endings() {
        assert_eq!(
            with_module("// x\r\n\r\nmod a;\r\nmod c;\r\n", "b"),
            "// x\r\n\r\nmod a;\r\nmod b;\r\nmod c;\r\n"
        );
        assert_eq!(with_module("// x", "a"), "// x\n\nmod a;\n");
    }

    #[test]
    fn a_tie_finds_its_brace_after_earlier_ones_have_moved_it() {
        let original = "mod a {\n}\nmod b {\n}\n";
        let both = tie_inline(
            original,
            &tie_inline(original, original, 2, "\"a\"").unwrap(),
            4,
            "\"b\"",
        )
        .unwrap();
        assert!(
            both.ends_with(
                "mod b {\n\n    #[cfg(test)]\n    mod evotest_tests {\n        include!(\"b\");\n    }\n}\n"
            ),
            "{both}"
        );
    }

    #[test]
    fn the_target_is_declared_only_where_cargo_would_miss_it() {
        assert_eq!(declared("[package]\n", "2021").unwrap(), None);
        let added = declared("[package]\nautotests = false\n", "2021")
            .unwrap()
            .unwrap();
        assert!(added.ends_with("path = \"tests/evotest/main.rs\"\n"));
        assert_eq!(declared(&added, "2021").unwrap(), None);
    }
}
