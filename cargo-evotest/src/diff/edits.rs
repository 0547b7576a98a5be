//! Fingerprints of the functions and constants of a crate, by which a run tells how many have changed since the last.
//!
//! Layout, comments and the place of an item are no part of them.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::RangeInclusive;
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};

use crate::build::instrumented::InstrumentedCopy;
use crate::project::source::definitions::{Definition, DefinitionKind};

/// A revision's tokens, joined line by line.
pub struct Text<'a> {
    instrumented: &'a InstrumentedCopy,
    lines: BTreeMap<&'a Path, BTreeMap<u32, String>>,
}

/// A function or a constant.
struct Piece<'a> {
    file: &'a Path,
    lines: RangeInclusive<u32>,
}

/// Leaves out doc comments, and the commas that come and go with the layout.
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

impl<'a> Text<'a> {
    pub fn of(instrumented: &'a InstrumentedCopy) -> Self {
        let mut files = BTreeMap::new();
        for (file, text) in instrumented.files() {
            add_tokens(
                text.parse().unwrap_or_default(),
                files.entry(file).or_default(),
            );
        }
        Self {
            instrumented,
            lines: files,
        }
    }

    fn pieces(&self) -> Vec<Piece<'a>> {
        let instrumented = self.instrumented;
        let sites = instrumented.sites.iter().map(|probed| Piece {
            file: &probed.file,
            lines: probed.site.lines.clone(),
        });
        let mut values = instrumented.all_definitions();
        values.retain(|(file, it)| is_value(it) && self.lines.contains_key(file));
        let values = values.into_iter().map(|(file, it)| Piece {
            file,
            lines: it.lines.clone(),
        });
        sites.chain(values).collect()
    }

    fn lines_of(&self, piece: &Piece<'_>) -> impl Iterator<Item = (&u32, &String)> {
        self.lines[piece.file].range(piece.lines.clone())
    }

    fn key(&self, piece: &Piece<'_>) -> String {
        self.lines_of(piece).map(|(_, it)| it.as_str()).collect()
    }

    /// One for each function and constant.
    pub fn fingerprints(&self) -> BTreeSet<u64> {
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let pieces = self.pieces().into_iter();
        pieces.map(|it| hasher.hash_one(self.key(&it))).collect()
    }
}

fn is_value(definition: &Definition) -> bool {
    matches!(
        definition.kind,
        DefinitionKind::Inlined | DefinitionKind::Static
    )
}
