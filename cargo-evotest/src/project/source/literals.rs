//! Collects the literals of a file, and the samples quoted in its docs, as seeds for the search.

use std::collections::BTreeSet;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::Lit;

use super::tokens::{is_braces, is_punct, is_word};

/// The longest string that is kept as a seed. Longer ones are prose, or too long to read in a test.
const TEXT_LIMIT: usize = 120;

/// The most files of integration tests that are read. Some packages have thousands of generated ones, which add little.
const TEST_FILE_LIMIT: usize = 200;

#[derive(Default)]
pub struct Literals {
    pub integers: BTreeSet<i128>,
    /// The string, byte and character literals in the code, which are likely to be parts of an input.
    pub tokens: BTreeSet<Vec<u8>>,
    /// The strings that the docs quote, which are likely to be whole inputs.
    pub samples: BTreeSet<String>,
    /// The keys of each chain of look-ups, as in `event["data"]["id"]`, in the order of the source.
    pub key_paths: Vec<Vec<String>>,
}

impl Literals {
    pub fn collect(&mut self, stream: TokenStream) {
        self.collect_key_paths(&Vec::from_iter(stream.clone()));
        let mut in_doc = false;
        for token in stream {
            match token {
                TokenTree::Group(group) => self.collect(group.stream()),
                TokenTree::Ident(name) => in_doc = name == "doc",
                TokenTree::Literal(literal) => match Lit::new(literal) {
                    Lit::Str(text) if in_doc => self.collect_samples(&text.value()),
                    Lit::Str(text) => self.add_token(text.value().into_bytes()),
                    Lit::ByteStr(bytes) => self.add_token(bytes.value()),
                    Lit::Byte(byte) => self.add_token(vec![byte.value()]),
                    Lit::Char(character) => {
                        self.add_token(character.value().to_string().into_bytes())
                    }
                    Lit::Int(number) => self.integers.extend(number.base10_parse::<i128>()),
                    _ => {}
                },
                TokenTree::Punct(_) => {}
            }
        }
    }

    fn collect_key_paths(&mut self, tokens: &[TokenTree]) {
        let ends_chain =
            |it: &TokenTree| is_punct(Some(it), ';') || is_punct(Some(it), ',') || is_braces(it);
        for chain in tokens.split(ends_chain) {
            let path: Vec<String> = chain
                .windows(2)
                .filter_map(|it| key_of(&it[0], &it[1]))
                .collect();
            if !path.is_empty() && !self.key_paths.contains(&path) {
                self.key_paths.push(path);
            }
        }
    }

    /// Adds the string literals in a package's own integration tests to the samples.
    pub fn collect_tests(&mut self, folder: &Path) {
        let entries = walkdir::WalkDir::new(folder)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(|entry| entry.file_name() != "evotest");
        let files = entries
            .flatten()
            .filter(|entry| entry.path().extension().is_some_and(|it| it == "rs"));
        let mut tests = Self::default();
        for entry in files.take(TEST_FILE_LIMIT) {
            // A file under `tests/` may be data, or be meant not to compile.
            let text = std::fs::read_to_string(entry.path()).unwrap_or_default();
            tests.collect(super::tokenize(&text));
        }
        for token in tests.tokens {
            self.samples.extend(String::from_utf8(token));
        }
    }

    /// Adds the strings that a package's README quotes to the samples.
    pub fn collect_readme(&mut self, file: &Path) {
        let text = std::fs::read_to_string(file).unwrap_or_default();
        for line in text.lines() {
            self.collect_samples(line);
        }
    }

    fn add_token(&mut self, bytes: Vec<u8>) {
        if (1..=TEXT_LIMIT).contains(&bytes.len()) {
            self.tokens.insert(bytes);
        }
    }

    fn collect_samples(&mut self, line: &str) {
        for quote in ['"', '`'] {
            let quoted = line
                .split(quote)
                .skip(1)
                .step_by(2)
                .filter(|text| (1..=TEXT_LIMIT).contains(&text.len()));
            self.samples.extend(quoted.filter_map(unescaped));
        }
    }
}

/// The key of a look-up such as `["key"]` or `get("key")`.
fn key_of(before: &TokenTree, token: &TokenTree) -> Option<String> {
    let TokenTree::Group(group) = token else {
        return None;
    };
    let is_index =
        group.delimiter() == Delimiter::Bracket && !matches!(before, TokenTree::Punct(_));
    if !is_index && !is_word(Some(before), &["get", "get_mut", "contains_key"]) {
        return None;
    }
    Some(syn::parse2::<syn::LitStr>(group.stream()).ok()?.value())
}

fn unescaped(text: &str) -> Option<String> {
    let literal: syn::LitStr = syn::parse_str(&format!("\"{text}\"")).ok()?;
    Some(literal.value())
}
