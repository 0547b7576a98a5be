//! The values in the tool's own environment, which no test, report or bundle may hold.
//!
//! The crate's code runs without them. But a build needs them, so a build script or an `env!` can compile one in.

use std::collections::BTreeMap;
use std::path::Path;

use aho_corasick::{AhoCorasick, MatchKind};
use anyhow::Result;

/// A shorter value is found in unrelated text by chance.
const SHORTEST: usize = 8;
const REDACTED: &str = "[a value from the environment]";

/// Finds such values, in either case.
#[derive(Clone)]
pub struct Secrets {
    finder: AhoCorasick,
    /// For each variable that the crate compiles in, what the worker is built with instead.
    pub substitutes: BTreeMap<String, String>,
}

impl Secrets {
    /// `compiled_in` are the variables that the crate reads with `env!`. A value that stands in its `sources` is no
    /// secret.
    pub fn new<'a>(
        environment: &BTreeMap<String, String>,
        compiled_in: &BTreeMap<String, String>,
        sources: impl Iterator<Item = &'a str>,
    ) -> Result<Self> {
        let sources: Vec<String> = sources.map(str::to_ascii_lowercase).collect();
        let is_secret = |value: &&String| {
            let value = value.to_ascii_lowercase();
            value.len() >= SHORTEST && !sources.iter().any(|source| source.contains(&value))
        };
        let inherited = finder(environment.values().filter(is_secret))?;

        let mut substitutes = BTreeMap::new();
        for (name, value) in compiled_in {
            let is_from_cargo = name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_CRATE_");
            let is_inherited = environment.get(name) == Some(value) || inherited.is_match(value);
            // `include!` may need a path as it is.
            if is_inherited && !is_from_cargo && !Path::new(value).exists() {
                substitutes.insert(name.clone(), substitute(value));
            }
        }
        let all = environment
            .values()
            .chain(substitutes.values())
            .filter(is_secret);
        Ok(Self {
            finder: finder(all)?,
            substitutes,
        })
    }

    pub fn are_in(&self, bytes: &[u8]) -> bool {
        self.finder.is_match(bytes)
    }

    /// What may be shown of the output of code that was built with the real values.
    pub fn redact(&self, output: &str) -> String {
        // The code may print a part of a value that it has compiled in, or something made from it.
        if !self.substitutes.is_empty() {
            return "its output is left out, since the crate compiles in a value from the environment".to_owned();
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

fn finder<'a>(values: impl Iterator<Item = &'a String>) -> Result<AhoCorasick> {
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
            ["enum Stage { Production }"].into_iter(),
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
        let secrets = Secrets::new(&environment, &compiled_in, [].into_iter()).unwrap();
        assert_eq!(
            secrets.substitutes,
            variables(&[("PIN", "1Aa"), ("HEADER", "A a1a-aa-aaaa")])
        );
        assert!(!secrets.redact("left: 4Zq").contains("4Zq"));
    }
}
