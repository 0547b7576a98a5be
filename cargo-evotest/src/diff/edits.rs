//! Fingerprints of the functions and constants of a crate, by which a run tells how many have changed since the last.
//!
//! Layout, comments and the position of an item do not affect its fingerprint. The saved archive stores the
//! fingerprints, so a change to how tokens are spelled here makes every item look changed once.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use proc_macro2::{TokenStream, TokenTree};

use crate::build::instrumented::InstrumentedCopy;
use crate::project::source::definitions::DefinitionKind;

/// The tokens of each function and constant of a crate, as one string for each item.
pub struct Text(Vec<String>);

/// Appends each token to the text of its line, leaving out doc comments and commas, which depend on layout.
fn add_tokens(tokens: TokenStream, lines: &mut BTreeMap<u32, String>) {
    for token in tokens {
        let line = token.span().start().line as u32;
        match token {
            TokenTree::Group(group) if group.stream().to_string().starts_with("doc =") => {}
            TokenTree::Group(group) => {
                *lines.entry(line).or_default() += "( ";
                add_tokens(group.stream(), lines);
                *lines.entry(group.span().end().line as u32).or_default() += ") ";
            }
            TokenTree::Punct(punct) if [',', '#'].contains(&punct.as_char()) => {}
            other => *lines.entry(line).or_default() += &format!("{other} "),
        }
    }
}

impl Text {
    pub fn of(instrumented: &InstrumentedCopy) -> Self {
        let mut files = BTreeMap::new();
        for (file, text) in instrumented.files() {
            let tokens = text.parse().unwrap_or_default();
            add_tokens(tokens, files.entry(file).or_default());
        }
        let sites = instrumented.sites.iter();
        let mut items = Vec::from_iter(sites.map(|it| (it.file.as_path(), &it.site.lines)));
        for (file, it) in instrumented.all_definitions() {
            let is_value = matches!(it.kind, DefinitionKind::Inlined | DefinitionKind::Static);
            if is_value && files.contains_key(file) {
                items.push((file, &it.lines));
            }
        }
        let texts = items.into_iter().map(|(file, lines)| {
            let lines = files[file].range(lines.clone());
            lines.map(|(_, text)| text.as_str()).collect()
        });
        Self(texts.collect())
    }

    pub fn fingerprints(&self) -> BTreeSet<u64> {
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        self.0.iter().map(|it| hasher.hash_one(it)).collect()
    }
}
