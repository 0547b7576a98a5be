//! The ledger: a file beside the tests that has a fingerprint of each case as it was written.
//!
//! A case that is not in it was edited or added by the user. One that is only in it was deleted.

use std::path::{Path, PathBuf};

use anyhow::Result;
use proc_macro2::{Delimiter, TokenStream, TokenTree};

use super::format;
use super::plan::{Step, plain_cell};
use crate::syntax::FullPaths;

/// No module can have this name.
const NAME: &str = "evotest-ledger.rs";
const EXPLANATION: &str = "\
// @generated: by these fingerprints, a test that you edit or delete stays so. Commit this file.
";
const ENTRY: &str = "// - ";
/// Stands for the tests of a file that was migrated from format 1.
pub const MIGRATED: &str = "*";
/// 32-bit FNV-1a. Stored files hold such hashes, so it must never change.
const HASH_START: u32 = 0x811c_9dc5;
const HASH_FACTOR: u32 = 0x0100_0193;

/// What was written into one test function.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub file: String,
    pub test: String,
    /// Of the function under test and its source, as they were then.
    pub stamp: u32,
    pub fingerprints: Vec<u32>,
}

/// The ledger of a file of tests.
pub fn path_beside(file: &Path) -> PathBuf {
    file.with_file_name(NAME)
}

pub fn is_ledger(path: &Path) -> bool {
    path.ends_with(NAME)
}

pub fn read(text: &str) -> Result<Vec<Entry>> {
    if !text.is_empty() {
        format::version(text)?;
    }
    let entry = |line: &str| {
        let (file, rest) = line.strip_prefix(ENTRY)?.rsplit_once(": ")?;
        let mut words = rest.split_whitespace();
        let test = words.next()?.to_owned();
        let mut hashes = words.filter_map(|word| u32::from_str_radix(word, 16).ok());
        Some(Entry {
            file: file.to_owned(),
            test,
            stamp: hashes.next()?,
            fingerprints: hashes.collect(),
        })
    };
    Ok(text.lines().filter_map(entry).collect())
}

/// Empty if there is no entry.
pub fn text(mut entries: Vec<Entry>) -> String {
    entries.retain(|entry| !entry.fingerprints.is_empty());
    entries.sort_by(|a, b| (&a.file, &a.test).cmp(&(&b.file, &b.test)));
    let mut lines = String::new();
    for entry in &entries {
        let hashes = std::iter::once(&entry.stamp).chain(&entry.fingerprints);
        let hashes: String = hashes.map(|hash| format!(" {hash:08x}")).collect();
        lines += &format!("{ENTRY}{}: {}{hashes}\n", entry.file, entry.test);
    }
    if lines.is_empty() {
        lines
    } else {
        format::signature() + EXPLANATION + &lines
    }
}

fn add(hash: u32, text: &str) -> u32 {
    text.bytes().fold(hash, |hash, byte| {
        (hash ^ u32::from(byte)).wrapping_mul(HASH_FACTOR)
    })
}

/// Of a name and some source, whichever line endings that has.
pub fn stamp<'a>(name: &str, sources: impl Iterator<Item = &'a str>) -> u32 {
    sources
        .flat_map(str::lines)
        .fold(add(HASH_START, name), add)
}

/// The same for a case whether it stands alone or in a table, and however it is formatted.
pub fn of_steps(steps: &[Step]) -> u32 {
    let line = |step: &Step| {
        let plain = Step::of(
            step.action.clone(),
            step.operands.iter().map(plain_cell).collect(),
        );
        super::print::statement(&mut FullPaths::default(), &plain, &[])
    };
    steps
        .iter()
        .map(line)
        .fold(HASH_START, |hash, line| add(hash, &line))
}

/// Of a function's whole body, as format 1 has it. Formatting does not change it.
pub fn of_tokens(tokens: TokenStream) -> u32 {
    fn fold(tokens: TokenStream, start: u32) -> u32 {
        tokens.into_iter().fold(start, |hash, token| match token {
            // rustfmt adds and removes commas and braces.
            TokenTree::Punct(punct) if punct.as_char() == ',' => hash,
            TokenTree::Group(it) if it.delimiter() == Delimiter::Brace => fold(it.stream(), hash),
            TokenTree::Group(it) => add(fold(it.stream(), add(hash, "(")), ")"),
            other => add(add(hash, &other.to_string()), " "),
        })
    }
    fold(tokens, HASH_START)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_read_back_as_they_were_saved_on_any_system() {
        let entries = vec![Entry {
            file: "my tests.rs".to_owned(),
            test: "fee_depends_on_days".to_owned(),
            stamp: 7,
            fingerprints: vec![0, u32::MAX],
        }];
        let saved = format!(
            "\u{feff}{}\r\n",
            text(entries.clone()).replace('\n', "\r\n")
        );
        assert_eq!(read(&saved).unwrap(), entries);
    }

    #[test]
    fn a_fingerprint_survives_formatting_but_not_an_edit() {
        let of = |code: &str| of_tokens(code.parse().unwrap());
        let written = of("{ assert_eq!(f(1, 2), 3); }");
        assert_eq!(
            of("{\r\n assert_eq!(\r\n f(1, 2,),\r\n 3\r\n);\r\n}"),
            written
        );
        assert_ne!(of("{ assert_eq!(f(12), 3); }"), written);
        assert_ne!(of("{ assert_eq!(f(1, 2), 4); }"), written);
    }
}
