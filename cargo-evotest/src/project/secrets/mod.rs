//! The values that no test, report or bundle may hold: those in the tool's environment, and in files that git ignores.
//!
//! The crate's code runs without them. But a build needs them, so a build script or a macro can compile one in.

mod ignored;
mod parts;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use aho_corasick::{AhoCorasick, MatchKind};
use anyhow::Result;

pub use ignored::Ignored;
pub use parts::Exposure;
use parts::{SHORTEST, found_in};

const REDACTED: &str = "[a value from the environment]";

/// Finds such values, in either case.
#[derive(Clone)]
pub struct Secrets {
    finder: AhoCorasick,
    /// Those of them that are whole numbers.
    pub numbers: BTreeSet<i128>,
    /// For each variable that the crate compiles in, what the worker is built with instead.
    pub substitutes: BTreeMap<String, String>,
    are_compiled_in: bool,
}

impl Secrets {
    /// `compiled_in` are the variables that the crate itself reads with `env!`.
    pub fn new(
        environment: &BTreeMap<String, String>,
        compiled_in: &BTreeMap<String, String>,
        exposure: &Exposure,
    ) -> Result<Self> {
        let parts = exposure.compiled_parts()?;
        let mut secrets = unpublished(environment.values(), exposure)?;
        secrets.extend(&parts);
        let inherited = finder(&secrets)?;

        let mut substitutes = BTreeMap::new();
        for (name, value) in compiled_in {
            let is_inherited = environment.get(name) == Some(value) || inherited.is_match(value);
            // `include!` may need a path as it is.
            if is_inherited && !is_from_manifest(name) && !Path::new(value).exists() {
                substitutes.insert(name.clone(), substitute(value));
            }
        }
        secrets.extend(unpublished(substitutes.values(), exposure)?);
        let number = |part: &&[u8]| str::from_utf8(part).ok()?.parse().ok();
        Ok(Self {
            finder: finder(&secrets)?,
            numbers: parts.iter().filter_map(number).collect(),
            are_compiled_in: !parts.is_empty() || !substitutes.is_empty(),
            substitutes,
        })
    }

    pub fn are_in(&self, bytes: &[u8]) -> bool {
        self.finder.is_match(bytes)
    }

    /// What may be shown of the output of code that was built with the real values.
    pub fn redact(&self, output: &str) -> String {
        // The code may print a part of a value that it has compiled in, or something made from it.
        if self.are_compiled_in {
            return "its output is left out, since the crate compiles in a value that may be secret".to_owned();
        }
        self.finder
            .replace_all(output, &vec![REDACTED; self.finder.patterns_len()])
    }
}

/// The tool's own variables.
pub fn environment() -> BTreeMap<String, String> {
    let text = |word: std::ffi::OsString| word.to_string_lossy().into_owned();
    std::env::vars_os()
        .map(|(name, value)| (text(name), text(value)))
        .collect()
}

/// Whether cargo sets this variable from the manifest.
pub fn is_from_manifest(name: &str) -> bool {
    name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_CRATE_")
}

/// Those of the values that are not short, and do not stand in the source.
fn unpublished<'a>(
    values: impl Iterator<Item = &'a String>,
    exposure: &Exposure,
) -> Result<BTreeSet<&'a [u8]>> {
    let long = values
        .map(String::as_bytes)
        .filter(|it| it.len() >= SHORTEST);
    let long: BTreeSet<&[u8]> = long.collect();
    Ok(&long - &found_in(&long, &exposure.public)?)
}

fn finder(values: &BTreeSet<&[u8]>) -> Result<AhoCorasick> {
    Ok(AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .match_kind(MatchKind::LeftmostLongest)
        .build(values)?)
}

/// A text of the same shape, since a `const` may parse it.
fn substitute(value: &str) -> String {
    let plain = |character: char| match character {
        '0'..='9' => '1',
        'A'..='Z' => 'A',
        _ if character.is_alphanumeric() => 'a',
        _ => character,
    };
    value.chars().map(plain).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn variables(pairs: &[(&str, &str)]) -> BTreeMap<String, String> {
        pairs
            .iter()
            .map(|(name, value)| (name.to_string(), value.to_string()))
            .collect()
    }

    #[test]
    fn a_value_is_secret_unless_it_is_short_or_in_the_source() {
        let environment = variables(&[
            ("TOKEN", "k3y-of-mine"),
            ("STAGE", "production"),
            ("CI", "true"),
        ]);
        let secrets = Secrets::new(
            &environment,
            &variables(&[]),
            &Exposure {
                public: vec![b"enum Stage { Production }".to_vec()],
                ..Exposure::default()
            },
        )
        .unwrap();
        assert_eq!(
            secrets.redact("K3Y-OF-MINE production true"),
            format!("{REDACTED} production true")
        );
    }

    #[test]
    fn what_is_compiled_in_gets_a_substitute_even_under_another_name() {
        let environment = variables(&[("PIN", "4Zq"), ("TOKEN", "k3y-of-mine")]);
        let compiled_in = variables(&[
            ("PIN", "4Zq"),
            ("HEADER", "B k3y-of-mine"),
            ("FROM_SCRIPT", "7"),
        ]);
        let secrets = Secrets::new(&environment, &compiled_in, &Exposure::default()).unwrap();
        assert_eq!(
            secrets.substitutes,
            variables(&[("PIN", "1Aa"), ("HEADER", "A a1a-aa-aaaa")])
        );
        assert!(!secrets.redact("left: 4Zq").contains("4Zq"));
    }
}
