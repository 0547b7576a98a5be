//! One file of tests: its header, imports, helpers and fingerprints.
//!
//! A file only grows. A later run adds a block of imports, helpers and tests at its end.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};

use super::expression::Writer;
use crate::catalog::Catalog;
use crate::catalog::code::{Dialect, HELPER_PREFIX};
use crate::output::written::Outline;

const FORMAT: u32 = 1;
const SIGNATURE: &str = "// Written by cargo-evotest, format ";
const EXPLANATION: &str =
    "// These tests record what the code does now, which may not be what it should do.";

/// Starts a line that lists the fingerprints of tests as they were written.
const LEDGER: &str = "// evotest:";
const PRINTS_PER_LINE: usize = 7;

/// An import must not hide these.
const PRELUDE: &str = "AsMut AsRef Box Clone Copy Default Drop Eq Err Extend Fn From Into IntoIterator Iterator None Ok Option Ord \
    PartialEq PartialOrd Result Send Sized Some String Sync ToOwned ToString Vec drop std";

/// A test as text, with its paths still marked.
#[derive(Clone, Default)]
pub struct Entry {
    pub name: String,
    /// Its `#[cfg(..)]` line, or nothing.
    pub gate: String,
    pub attributes: String,
    pub allowed: BTreeSet<String>,
    pub statements: Vec<String>,
}

/// A file as an earlier run and the user left it.
#[derive(Default)]
pub struct Existing {
    pub text: String,
    pub outline: Outline,
    /// A test that is not in here was edited or added by the user. One that is only in here was deleted.
    pub ledger: BTreeSet<u32>,
}

pub fn header() -> String {
    format!("{SIGNATURE}{FORMAT}.\n{EXPLANATION}\n")
}

impl Existing {
    pub fn is_ours(text: &str) -> bool {
        text.contains(SIGNATURE)
    }

    pub fn read(text: String) -> Result<Self> {
        let version = text.lines().find_map(|line| {
            line.trim_start_matches('\u{feff}')
                .strip_prefix(SIGNATURE)?
                .trim_end_matches('.')
                .parse::<u32>()
                .ok()
        });
        let version = version.context(
            "cargo-evotest did not write it, or its first comment is gone; move it away",
        )?;
        ensure!(
            version <= FORMAT,
            "it is in format {version}, which needs a later cargo-evotest"
        );
        let prints = text
            .lines()
            .filter_map(|line| line.strip_prefix(LEDGER))
            .flat_map(str::split_whitespace);
        let ledger = prints
            .filter_map(|print| u32::from_str_radix(print, 16).ok())
            .collect();
        Ok(Self {
            outline: Outline::of(&text)?,
            ledger,
            text,
        })
    }
}

pub fn ledger(prints: impl IntoIterator<Item = u32>) -> String {
    let prints: Vec<String> = prints
        .into_iter()
        .map(|print| format!("{print:08x}"))
        .collect();
    prints
        .chunks(PRINTS_PER_LINE)
        .map(|line| format!("{LEDGER} {}\n", line.join(" ")))
        .collect()
}

/// A line of a file, in which a fingerprint gives way to its successor, or goes.
pub fn revised_ledger(line: &str, successors: &BTreeMap<u32, Option<u32>>) -> String {
    let Some(prints) = line.strip_prefix(LEDGER) else {
        return line.to_owned();
    };
    let prints = prints
        .split_whitespace()
        .filter_map(|print| u32::from_str_radix(print, 16).ok());
    super::layout::like(
        line,
        &ledger(prints.filter_map(|print| successors.get(&print).copied().unwrap_or(Some(print)))),
    )
}

/// `use` items for paths, each with the name that it is to have.
pub fn imports<'a>(paths: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let mut groups: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for ((module, own), name) in
        paths.filter_map(|(path, name)| Some((path.rsplit_once("::")?, name)))
    {
        groups.entry(module).or_default().push(if own == name {
            own.to_owned()
        } else {
            format!("{own} as {name}")
        });
    }
    let list = |names: &[String]| {
        if let [only] = names {
            only.clone()
        } else {
            format!("{{{}}}", names.join(", "))
        }
    };
    groups
        .into_iter()
        .map(|(module, names)| format!("use {module}::{};\n", list(&names)))
        .collect()
}

/// Decides what the items of a block are called, and collects what it must import and define.
#[derive(Clone)]
pub struct Namespace<'a> {
    catalog: &'a Catalog,
    /// What stands for `crate` at the start of a path.
    root: &'a str,
    existing: &'a Outline,
    /// The path behind each name that this block imports.
    imports: BTreeMap<String, String>,
    /// Traits that are needed in scope, but whose names are taken.
    anonymous: BTreeSet<String>,
    helpers: BTreeMap<String, String>,
}

impl<'a> Namespace<'a> {
    pub fn new(catalog: &'a Catalog, root: &'a str, existing: &'a Outline) -> Self {
        Self {
            catalog,
            root,
            existing,
            imports: BTreeMap::new(),
            anonymous: BTreeSet::new(),
            helpers: BTreeMap::new(),
        }
    }

    /// The text of each test. One that is gated has its own imports and helpers, which are there only when it is.
    pub fn tests<'e>(&mut self, entries: impl Iterator<Item = &'e Entry> + Clone) -> Vec<String> {
        entries
            .clone()
            .filter(|entry| entry.gate.is_empty())
            .for_each(|entry| _ = self.resolve(&entry.text("")));
        let text = |entry: &Entry| {
            let mut own = self.clone();
            let statements = entry
                .statements
                .iter()
                .map(|statement| own.resolve(statement))
                .collect();
            own.imports
                .retain(|name, _| !self.imports.contains_key(name));
            own.anonymous.retain(|path| !self.anonymous.contains(path));
            own.helpers
                .retain(|name, _| !self.helpers.contains_key(name));
            let items = own.block(&[]);
            Entry {
                statements,
                ..entry.clone()
            }
            .text(&if items.is_empty() {
                items
            } else {
                items + "\n"
            })
        };
        entries.map(text).collect()
    }

    /// Replaces the marked paths of `code` by names.
    pub fn resolve(&mut self, code: &str) -> String {
        let (mut text, mut rest) = (String::new(), code);
        while let Some((before, marked)) = rest.split_once(['«', '‹']) {
            let is_trait = rest[before.len()..].starts_with('‹');
            let (path, after) = marked.split_once(['»', '›']).unwrap_or((marked, ""));
            let name = self.name(path);
            if is_trait
                && name.contains("::")
                && !self
                    .existing
                    .names
                    .contains(&("_".to_owned(), name.clone()))
            {
                self.anonymous.insert(name.clone());
            }
            text.extend([before, if is_trait { "" } else { &name }]);
            rest = after;
        }
        text + rest
    }

    fn name(&mut self, path: &str) -> String {
        if let Some(name) = path.strip_prefix(HELPER_PREFIX) {
            if !self.existing.has(name) && !self.helpers.contains_key(name) {
                // A helper may name itself.
                self.helpers.insert(name.to_owned(), String::new());
                let writer = Writer {
                    catalog: self.catalog,
                    slots: Vec::new(),
                    is_pedantic: false,
                };
                let code = self.resolve(&writer.expand(
                    &self.catalog.helpers[name].code,
                    Dialect::Exact,
                    &|_, _| Default::default(),
                ));
                self.helpers.insert(name.to_owned(), code);
            }
            return name.to_owned();
        }
        let path = path
            .strip_prefix("crate::")
            .map_or(path.to_owned(), |rest| format!("{}::{rest}", self.root));
        let name = path.rsplit("::").next().unwrap_or_default().to_owned();
        let is_free = !PRELUDE.split_whitespace().any(|word| word == name)
            && !self.catalog.helpers.contains_key(&name);
        let holder = match self.existing.names.iter().find(|(known, _)| *known == name) {
            Some((_, holder)) => holder,
            None if is_free => self.imports.entry(name.clone()).or_insert(path.clone()),
            None => "",
        };
        if holder == path { name } else { path }
    }

    /// The imports and helpers of all that has been resolved, and then `tests`.
    pub fn block(self, tests: &[String]) -> String {
        let named = self
            .imports
            .iter()
            .map(|(name, path)| (path.as_str(), name.as_str()));
        let all = named.chain(self.anonymous.iter().map(|path| (path.as_str(), "_")));
        let sections = [true, false].map(|is_std| {
            imports(
                all.clone()
                    .filter(|(path, _)| path.starts_with("std::") == is_std),
            )
        });
        let helpers = self.helpers.into_values().map(|helper| helper + "\n");
        sections
            .into_iter()
            .chain(helpers)
            .chain(tests.iter().cloned())
            .filter(|part| !part.is_empty())
            .collect::<Vec<String>>()
            .join("\n")
    }
}

impl Entry {
    fn text(&self, items: &str) -> String {
        let allowed: String = self
            .allowed
            .iter()
            .map(|lint| format!("#[allow({lint})]\n"))
            .collect();
        let body: String = self
            .statements
            .iter()
            .map(|statement| format!("    {statement}\n"))
            .collect();
        format!(
            "#[test]\n{}{}{allowed}fn {}() {{\n{items}{body}}}\n",
            self.gate, self.attributes, self.name
        )
    }
}
