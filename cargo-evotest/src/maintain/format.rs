//! What marks a file of tests as ours, and its version.
//!
//! Format 1 has one case in each test, and lines of fingerprints among the tests. Format 2 has
//! tables, and keeps the fingerprints in the [lock file](super::lock file).

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};

use crate::build::lower::temp_dir::is_own_comment;

pub const FORMAT: u32 = 2;
const SIGNATURE: &str = "// Written by cargo-evotest, format ";
const EXPLANATION: &str =
    "// These tests record what the code does now, which may not be what it should do.";
/// Stands in a file with tests that run only on Linux, since elsewhere nothing uses their helpers and imports.
const ONLY_ON_LINUX: &str = "#![cfg_attr(not(target_os = \"linux\"), allow(unused))]";
/// Starts a line of fingerprints in format 1.
const FINGERPRINTS: &str = "// evotest:";
const BYTE_ORDER_MARK: char = '\u{feff}';

pub fn signature() -> String {
    format!("{SIGNATURE}{FORMAT}.\n")
}

pub fn header() -> String {
    format!("{}{EXPLANATION}\n", signature())
}

pub fn is_ours(text: &str) -> bool {
    text.contains(SIGNATURE)
}

/// Fails for a file that is not ours, or is of a later format.
pub fn version(text: &str) -> Result<u32> {
    let version = text.lines().find_map(|line| {
        let rest = line
            .trim_start_matches(BYTE_ORDER_MARK)
            .strip_prefix(SIGNATURE)?;
        rest.trim_end().trim_end_matches('.').parse().ok()
    });
    let version = version
        .context("cargo-evotest did not write it, or its first comment is gone; move it away")?;
    ensure!(
        version <= FORMAT,
        "it is in format {version}, which needs a later cargo-evotest"
    );
    Ok(version)
}

/// A file of format 1 in format 2, and the fingerprints that it had.
pub fn migrated(text: &str) -> (String, Vec<u32>) {
    let mut kept = String::new();
    let mut fingerprints = Vec::new();
    for line in text.split_inclusive('\n') {
        let words = line.strip_prefix(FINGERPRINTS).map(str::split_whitespace);
        let own = words.and_then(|words| {
            words
                .map(|word| u32::from_str_radix(word, 16).ok())
                .collect::<Option<Vec<u32>>>()
        });
        let Some(own) = own else {
            kept += line;
            continue;
        };
        fingerprints.extend(own);
        // The blank line before them goes too.
        if kept.lines().last().is_some_and(|last| last.is_empty()) {
            kept.truncate(kept.len() - like(text, "\n").len());
        }
    }
    let old = format!("{SIGNATURE}1.");
    (kept.replacen(&old, signature().trim_end(), 1), fingerprints)
}

/// Whether a line has nothing that the user could have typed.
pub fn is_boilerplate(line: &str) -> bool {
    let line = line.trim_start_matches(BYTE_ORDER_MARK).trim();
    line.is_empty()
        || line.starts_with(SIGNATURE)
        || [EXPLANATION, ONLY_ON_LINUX].contains(&line)
        || is_own_comment(line)
}

/// The file with these lints allowed, after its first comment.
pub fn with_allowed(text: &str, lints: &BTreeSet<String>) -> String {
    let allowed: String = lints
        .iter()
        .map(|lint| format!("#![allow({lint})]\n"))
        .collect();
    after_first_comment(text, &allowed)
}

/// The file, made to compile without a warning where its tests in temporary directories are left out.
pub fn with_linux_tests(text: &str) -> String {
    if text.contains(ONLY_ON_LINUX) {
        return text.to_owned();
    }
    after_first_comment(text, &format!("{ONLY_ON_LINUX}\n"))
}

fn after_first_comment(text: &str, lines: &str) -> String {
    let is_comment = |line: &&str| line.trim_start_matches(BYTE_ORDER_MARK).starts_with("//");
    let comment = text.split_inclusive('\n').take_while(is_comment);
    let (head, rest) = text.split_at(comment.map(str::len).sum());
    appended(head, lines) + rest
}

/// `addition` on new lines at the end of `text`.
pub fn appended(text: &str, addition: &str) -> String {
    let is_open = !text.is_empty() && !text.ends_with('\n');
    let gap = if is_open { "\n" } else { "" };
    text.to_owned() + &like(text, &format!("{gap}{addition}"))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn migration_takes_out_the_fingerprints_and_nothing_else() {
        let old = "// Written by cargo-evotest, format 1.\n\nfn a() {}\n\n// evotest: 0000000a\n\
            // evotest: 0000000b\n\n// evotest: my note\nfn b() {}\n\n// evotest: 0000000c\n";
        let new = "// Written by cargo-evotest, format 2.\n\nfn a() {}\n\n// evotest: my note\nfn b() {}\n";
        for ending in ["\n", "\r\n"] {
            let (text, fingerprints) = migrated(&old.replace('\n', ending));
            assert_eq!(text, new.replace('\n', ending));
            assert_eq!(fingerprints, [10, 11, 12]);
        }
    }
}
