//! Finds the functions and constants of one revision that the other does not have, token for token.
//!
//! Layout, comments and the place of an item are no edit.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::RangeInclusive;
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};

use crate::mirror::Mirror;
use crate::source::SiteId;
use crate::source::definitions::{Definition, Kind, reached};

/// An edit, as one site is affected by it.
pub struct Edit<'a> {
    pub site: SiteId,
    /// The constant, static, alias or macro that has changed, if it is not the site itself.
    pub through: Option<&'a Definition>,
    pub file: &'a Path,
    /// There are none if lines have only gone.
    pub lines: Vec<u32>,
}

/// A revision's tokens, joined line by line.
pub struct Text<'a> {
    mirror: &'a Mirror,
    lines: BTreeMap<&'a Path, BTreeMap<u32, String>>,
}

/// A function or a constant.
struct Piece<'a> {
    site: Option<SiteId>,
    definition: Option<&'a Definition>,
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
    pub fn of(mirror: &'a Mirror) -> Self {
        let mut files = BTreeMap::new();
        for (file, text) in mirror.files() {
            add_tokens(
                text.parse().unwrap_or_default(),
                files.entry(file).or_default(),
            );
        }
        Self {
            mirror,
            lines: files,
        }
    }

    fn pieces(&self) -> Vec<Piece<'a>> {
        let mirror = self.mirror;
        let sites = SiteId::enumerate(&mirror.sites).map(|(site, probed)| Piece {
            site: Some(site),
            definition: mirror.definition_of(site),
            file: &probed.file,
            lines: probed.site.lines.clone(),
        });
        let mut values = mirror.all_definitions();
        values.retain(|(file, it)| is_value(it) && self.lines.contains_key(file));
        let values = values.into_iter().map(|(file, it)| Piece {
            site: None,
            definition: Some(it),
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

    /// Those that `other` lacks.
    fn new_pieces(&self, other: &Text<'_>) -> Vec<Piece<'a>> {
        let known: BTreeSet<String> = other.pieces().iter().map(|it| other.key(it)).collect();
        let mut pieces = self.pieces();
        pieces.retain(|it| !known.contains(&self.key(it)));
        pieces
    }

    pub fn edits(&self, other: &Text<'_>) -> Vec<Edit<'a>> {
        let counterparts = other.new_pieces(self);
        let mut edits = Vec::new();
        for piece in self.new_pieces(other) {
            let name = |it: &Piece<'_>| it.definition.map(|it| it.name.clone());
            let namesakes = counterparts.iter().filter(|it| name(it) == name(&piece));
            let known: BTreeSet<&String> = namesakes
                .flat_map(|it| other.lines_of(it))
                .map(|(_, it)| it)
                .collect();
            let fresh = self
                .lines_of(&piece)
                .filter(|(_, it)| !known.contains(it) && it.contains(char::is_alphanumeric));
            let lines: Vec<u32> = fresh.map(|(&line, _)| line).collect();
            let edit = |site, through| Edit {
                site,
                through,
                file: piece.file,
                lines: lines.clone(),
            };
            match (piece.site, piece.definition) {
                (Some(site), _) => edits.push(edit(site, None)),
                (None, Some(value)) => {
                    edits.extend(self.users_of(value).map(|site| edit(site, Some(value))))
                }
                (None, None) => {}
            }
        }
        edits
    }

    /// The sites that name a value, or another that is made from it.
    fn users_of(&self, value: &'a Definition) -> impl Iterator<Item = SiteId> {
        let mirror = self.mirror;
        let mut values = mirror.all_definitions();
        values.retain(|(_, it)| is_value(it));
        let uses = move |own: &Definition| {
            reached(&values, &own.words, is_value)
                .iter()
                .any(|(_, it)| std::ptr::eq(*it, value))
        };
        (0..mirror.sites.len())
            .map(SiteId::new)
            .filter(move |&site| mirror.definition_of(site).is_some_and(&uses))
    }

    /// All the words outside functions and constants, such as those of types and their derives.
    pub fn rest(&self) -> Vec<&str> {
        let pieces = self.pieces();
        let mut words = Vec::new();
        for (file, lines) in &self.lines {
            let is_outside = |line: &u32| {
                !pieces
                    .iter()
                    .any(|it| it.file == *file && it.lines.contains(line))
            };
            words.extend(
                lines
                    .iter()
                    .filter(|(line, _)| is_outside(line))
                    .flat_map(|(_, it)| it.split(' ')),
            );
        }
        words
    }
}

fn is_value(definition: &Definition) -> bool {
    matches!(definition.kind, Kind::Inlined | Kind::Static)
}
