//! Reads and writes the lock file, which lies beside the tests and holds a fingerprint of each case as it was
//! generated.
//!
//! A case that is missing from the lock file was edited or added by the user. A case that is only there was deleted.
//!
//! Notes on each test file follow the entries, and have their own version. A release that does not know that version
//! skips them, and `update` then follows fewer refactorings.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use proc_macro2::{Delimiter, TokenStream, TokenTree};

use super::format;
use crate::model::syntax::FullPaths;
use crate::project::api::Function;
use crate::write::plan::{Step, plain_cell};
use crate::write::{Changes, Layout};

/// The lock file's name. The hyphen keeps it from clashing with any module's file.
const NAME: &str = "evotest-ledger.rs";
const EXPLANATION: &str = "\
// @generated: by these fingerprints, a test that you edit or delete stays so. Commit this file.
";
const ENTRY: &str = "// - ";
const NOTES_HEADING: &str =
    "// Notes, version 1: by these, `update` follows a change to the crate.";
const NOTE: &str = "// = ";
/// The test name in the entry that covers all tests of a file migrated from format 1.
pub const MIGRATED: &str = "*";
/// The parameters of the 32-bit FNV-1a hash. Lock files store such hashes, so these must never change.
const HASH_START: u32 = 0x811c_9dc5;
const HASH_FACTOR: u32 = 0x0100_0193;

/// The lock file's record of the cases that were written into one test function.
#[derive(Clone, Debug, PartialEq)]
pub struct LockEntry {
    pub test: String,
    /// A hash of the tested function's name and source file at the time the test was written.
    pub stamp: u32,
    pub fingerprints: Vec<u32>,
}

/// Everything that the lock file records about one test file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Page {
    pub entries: Vec<LockEntry>,
    /// The lines that hold the file's [notes](super::notes).
    pub notes: Vec<String>,
}

/// The lock file's contents, keyed by the name of the test file.
type Pages = BTreeMap<String, Page>;

/// The path of the lock file that covers a test file.
pub fn path_beside(file: &Path) -> PathBuf {
    file.with_file_name(NAME)
}

pub fn is_lock_file(path: &Path) -> bool {
    path.ends_with(NAME)
}

fn name_of(file: &Path) -> String {
    let name = file.file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}

pub fn page(file: &Path, changes: &Changes) -> Result<Page> {
    let text = changes.text(&path_beside(file))?.unwrap_or_default();
    Ok(read(&text)?.remove(&name_of(file)).unwrap_or_default())
}

/// Replaces what the lock file records about the test file `file`.
pub fn enter(file: &Path, page: Page, changes: &mut Changes) -> Result<()> {
    let lock_file = changes.of(&path_beside(file))?;
    let mut pages = read(&lock_file.new)?;
    pages.insert(name_of(file), page);
    lock_file.set(format::like(&lock_file.new, &text(pages)));
    Ok(())
}

fn entry(line: &str) -> Option<(&str, LockEntry)> {
    let (file, rest) = line.strip_prefix(ENTRY)?.rsplit_once(": ")?;
    let mut words = rest.split_whitespace();
    let test = words.next()?.to_owned();
    let mut hashes = read_hashes(words);
    let entry = LockEntry {
        test,
        stamp: hashes.next()?,
        fingerprints: hashes.collect(),
    };
    Some((file, entry))
}

fn read(text: &str) -> Result<Pages> {
    if !text.is_empty() {
        format::version(text)?;
    }
    let mut pages = Pages::new();
    for (file, entry) in text.lines().filter_map(entry) {
        let page = pages.entry(file.to_owned()).or_default();
        page.entries.push(entry);
    }
    let notes = text.lines().skip_while(|line| *line != NOTES_HEADING);
    for (file, note) in notes.filter_map(|it| it.strip_prefix(NOTE)?.split_once(": ")) {
        let page = pages.entry(file.to_owned()).or_default();
        page.notes.push(note.to_owned());
    }
    Ok(pages)
}

/// Prints the lock file. The text is empty if no test file has an entry.
fn text(pages: Pages) -> String {
    let mut entries = String::new();
    let mut notes = String::new();
    for (file, mut page) in pages {
        page.entries.retain(|it| !it.fingerprints.is_empty());
        page.entries.sort_by(|a, b| a.test.cmp(&b.test));
        for entry in &page.entries {
            let hashes = print_hashes([&entry.stamp].into_iter().chain(&entry.fingerprints));
            entries += &format!("{ENTRY}{file}: {}{hashes}\n", entry.test);
        }
        for note in page.notes.iter().filter(|_| !page.entries.is_empty()) {
            notes += &format!("{NOTE}{file}: {note}\n");
        }
    }
    if entries.is_empty() {
        return entries;
    }
    if !notes.is_empty() {
        notes.insert_str(0, &format!("{NOTES_HEADING}\n"));
    }
    format::signature() + EXPLANATION + &entries + &notes
}

fn add(hash: u32, text: &str) -> u32 {
    text.bytes().fold(hash, |hash, byte| {
        (hash ^ u32::from(byte)).wrapping_mul(HASH_FACTOR)
    })
}

pub fn hash(text: &str) -> u32 {
    add(HASH_START, text)
}

/// Prints hashes in hexadecimal, with a space before each.
pub fn print_hashes<'a>(hashes: impl IntoIterator<Item = &'a u32>) -> String {
    hashes.into_iter().map(|it| format!(" {it:08x}")).collect()
}

/// Reads the hexadecimal hashes among some words.
pub fn read_hashes<'a>(words: impl Iterator<Item = &'a str>) -> impl Iterator<Item = u32> {
    words.filter_map(|word| u32::from_str_radix(word, 16).ok())
}

/// Hashes a name and some source texts, ignoring line endings.
fn stamp<'a>(name: &str, sources: impl Iterator<Item = &'a str>) -> u32 {
    sources.flat_map(str::lines).fold(hash(name), add)
}

/// The fingerprint of a case. It does not depend on formatting, or on whether the case stands alone or in a table.
pub fn of_steps(steps: &[Step]) -> u32 {
    let line = |step: &Step| {
        let plain = Step::of(
            step.action.clone(),
            step.operands.iter().map(plain_cell).collect(),
        );
        crate::write::print::statement(&mut FullPaths::default(), &plain, &[])
    };
    steps
        .iter()
        .map(line)
        .fold(HASH_START, |hash, line| add(hash, &line))
}

/// The fingerprint of a token stream, which format 1 uses for a whole test body. Formatting does not change it.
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

impl Layout<'_> {
    /// A hash that changes whenever the source file of `function` does. Without a function, it covers all source files.
    pub fn stamp(&self, function: Option<&Function>) -> u32 {
        let Some(function) = function else {
            return stamp(MIGRATED, self.instrumented.files().map(|(_, text)| text));
        };
        let owner = function
            .owner
            .as_ref()
            .map_or("", |owner| owner.peeled().name());
        let name = format!("{owner}::{}", function.name);
        stamp(&name, self.instrumented.text_of(&function.file).into_iter())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pages(notes: &[&str]) -> Pages {
        let page = Page {
            entries: vec![LockEntry {
                test: "fee_depends_on_days".to_owned(),
                stamp: 7,
                fingerprints: vec![0, u32::MAX],
            }],
            notes: notes.iter().map(|&it| it.to_owned()).collect(),
        };
        Pages::from([("my tests.rs".to_owned(), page)])
    }

    #[test]
    fn pages_read_back_as_they_were_saved_on_any_system() {
        let pages = pages(&["fn crate::fee | days: u8 | -> u32 | 1f"]);
        let saved = format!("\u{feff}{}\r\n", text(pages.clone()).replace('\n', "\r\n"));
        assert_eq!(read(&saved).unwrap(), pages);
    }

    #[test]
    fn notes_of_another_version_are_passed_over() {
        let saved = text(pages(&["anything"])).replace("version 1", "version 2");
        assert_eq!(read(&saved).unwrap(), pages(&[]));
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
