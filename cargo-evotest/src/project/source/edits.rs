//! Finds the edits between two revisions of some source files.
//!
//! Changes to layout or comments, moving an item, and renaming a private function do not count as edits. In every pair,
//! the old revision comes first.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};

use super::outline::{OutlineItem, OutlineKind, TokenLine, outline};
use crate::util::id::id;

id! {
    /// A position among the [`SourceEdit`]s of a comparison.
    EditId
}

pub struct ChangedFile {
    pub paths: [PathBuf; 2],
    /// The file's old and new text. A text is empty if that revision lacks the file.
    pub texts: [String; 2],
}

/// A run of lines within one item that were added, removed or changed together.
pub struct SourceEdit {
    pub kind: OutlineKind,
    /// The names of the edited item.
    pub names: Vec<String>,
    pub places: [EditPlace; 2],
}

/// The location of an edit in one of the two revisions.
pub struct EditPlace {
    /// The index of the file in the list of changed files.
    pub file: usize,
    /// The lines of the whole edited item, or `None` if this revision lacks the item.
    pub item: Option<RangeInclusive<u32>>,
    /// The edited lines. Empty if the edit has lines only in the other revision.
    pub lines: Vec<u32>,
    /// The first edited line, or the line at which the other revision's lines would be inserted.
    pub line: u32,
    pub bytes: Range<usize>,
}

/// An item, with the index of its file in the list of changed files.
type Located = (usize, OutlineItem);

/// Says whether an old item and a new one are the same item.
type Rule<'a> = &'a dyn Fn(&Located, &Located) -> bool;

pub fn edits(files: &[ChangedFile]) -> Vec<SourceEdit> {
    let [mut old, mut new] = [0, 1].map(|side| {
        let items = |(number, file): (usize, &ChangedFile)| {
            let items = outline(&file.paths[side], &file.texts[side]);
            items.into_iter().map(move |it| (number, it))
        };
        Vec::from_iter(files.iter().enumerate().flat_map(items))
    });
    follow_renames(&mut old, &new);
    let is_namesake = |a: &OutlineItem, b: &OutlineItem| a.kind == b.kind && a.names == b.names;
    let is_in_place =
        |a: &Located, b: &Located| a.0 == b.0 && a.1.scope == b.1.scope && is_namesake(&a.1, &b.1);
    let is_same =
        |a: &Located, b: &Located| is_namesake(&a.1, &b.1) && a.1.tokens().eq(b.1.tokens());
    // An import means something else in another file, so it is never treated as moved.
    let may_move = |it: &Located| {
        matches!(
            it.1.kind,
            OutlineKind::Function | OutlineKind::Definition | OutlineKind::Head
        )
    };
    let rules: [Rule<'_>; 4] = [
        &|a, b| is_in_place(a, b) && is_same(a, b),
        &is_in_place,
        &|a, b| may_move(a) && is_same(a, b),
        &|a, b| may_move(a) && is_namesake(&a.1, &b.1),
    ];
    let mut edits = Vec::new();
    for is_pair in rules {
        new.retain(|item| {
            let Some(position) = old.iter().position(|it| is_pair(it, item)) else {
                return true;
            };
            edits.extend(within(&old.remove(position), item));
            false
        });
    }
    edits.extend(old.iter().map(|it| alone(it, 0)));
    edits.extend(new.iter().map(|it| alone(it, 1)));
    edits.sort_by_key(|it| (it.places[1].file, it.places[1].line));
    edits
}

/// Gives the old items the new name of each private function that has only been renamed.
fn follow_renames(old: &mut [Located], new: &[Located]) {
    let words =
        |items: &[Located]| BTreeSet::from_iter(items.iter().flat_map(|it| it.1.tokens().cloned()));
    let (old_words, new_words) = (words(old), words(new));
    let mut renames = BTreeMap::new();
    for before in old
        .iter()
        .filter_map(|it| private_function(&it.1, &new_words))
    {
        let is_renamed = |(name, item): &(&String, &OutlineItem)| {
            let renamed = before
                .1
                .tokens()
                .map(|it| if it == before.0 { *name } else { it });
            item.scope == before.1.scope && renamed.eq(item.tokens())
        };
        let mut candidates = new
            .iter()
            .filter_map(|it| private_function(&it.1, &old_words));
        if let Some((name, _)) = candidates.find(is_renamed) {
            renames.insert(before.0.clone(), name.clone());
        }
    }
    for (_, item) in old {
        let tokens = item.lines.iter_mut().flat_map(|it| &mut it.tokens);
        for token in tokens.chain(&mut item.names) {
            if let Some(name) = renames.get(token) {
                token.clone_from(name);
            }
        }
    }
}

/// Returns the item with its name, if it is a private function whose name is not among the other revision's `words`.
fn private_function<'a>(
    item: &'a OutlineItem,
    words: &BTreeSet<String>,
) -> Option<(&'a String, &'a OutlineItem)> {
    let is_private =
        item.kind == OutlineKind::Function && item.tokens().next().is_some_and(|it| it == "fn");
    let name = item
        .names
        .first()
        .filter(|it| is_private && !words.contains(*it))?;
    Some((name, item))
}

fn within(old: &Located, new: &Located) -> Vec<SourceEdit> {
    if old.1.tokens().eq(new.1.tokens()) {
        return Vec::new();
    }
    let text = |item: &OutlineItem| -> String {
        item.lines
            .iter()
            .map(|it| format!("{:?}\n", it.tokens))
            .collect()
    };
    let (old_text, new_text) = (text(&old.1), text(&new.1));
    let patch = diffy::DiffOptions::new()
        .set_context_len(0)
        .create_patch(&old_text, &new_text);
    let mut ranges = Vec::new();
    for hunk in patch.hunks() {
        let [before, after] = [hunk.old_range(), hunk.new_range()].map(|range| {
            // A diff locates an empty range by the line before it.
            let first = range.start() - usize::from(!range.is_empty());
            first..first + range.len()
        });
        let tokens =
            |lines: &[TokenLine]| Vec::from_iter(lines.iter().flat_map(|it| it.tokens.clone()));
        if tokens(&old.1.lines[before.clone()]) == tokens(&new.1.lines[after.clone()]) {
            continue;
        }
        if before.len() == after.len() {
            ranges.extend(before.zip(after).map(|(a, b)| (a..a + 1, b..b + 1)));
        } else {
            ranges.push((before, after));
        }
    }
    let edit = |(before, after)| SourceEdit {
        kind: new.1.kind,
        names: new.1.names.clone(),
        places: [place(old, before), place(new, after)],
    };
    ranges.into_iter().map(edit).collect()
}

/// The edit that adds or removes a whole item, which only the revision `side` has.
fn alone(located: &Located, side: usize) -> SourceEdit {
    let (file, item) = located;
    let mut places = [0, 1].map(|_| place(located, 0..item.lines.len()));
    places[1 - side] = EditPlace {
        file: *file,
        item: None,
        lines: Vec::new(),
        line: *item.span().start(),
        bytes: 0..0,
    };
    SourceEdit {
        kind: item.kind,
        names: item.names.clone(),
        places,
    }
}

/// Locates an edit within an item. `range` indexes the item's token lines.
fn place((file, item): &Located, range: Range<usize>) -> EditPlace {
    let last = &item.lines[item.lines.len() - 1];
    let next = item.lines.get(range.start);
    let start = next.map_or(last.bytes.end, |it| it.bytes.start);
    let mut lines = Vec::from_iter(&item.lines[range]);
    let end = lines.last().map_or(start, |it| it.bytes.end);
    // A line of nothing but brackets is left out if the edit has other lines.
    let says_more = |line: &&TokenLine| {
        line.tokens
            .iter()
            .any(|it| !"{}[]();,".contains(it.as_str()))
    };
    if lines.iter().any(says_more) {
        lines.retain(says_more);
    }
    EditPlace {
        file: *file,
        item: Some(item.span()),
        line: lines.first().copied().or(next).unwrap_or(last).number,
        lines: lines.iter().map(|it| it.number).collect(),
        bytes: start..end,
    }
}

impl SourceEdit {
    /// The file's new text with only this edit reverted. Returns `None` if the edit adds or removes a whole item.
    pub fn undone(&self, files: &[ChangedFile]) -> Option<String> {
        let [old, new] = &self.places;
        old.item.as_ref().and(new.item.as_ref())?;
        let mut text = files[new.file].texts[1].clone();
        text.replace_range(
            new.bytes.clone(),
            &files[old.file].texts[0][old.bytes.clone()],
        );
        Some(text)
    }
}

/// The folder whose crates `file` configures, if it is a manifest, `Cargo.lock`, build script or cargo config.
pub fn configured_folder(file: &Path) -> Option<&Path> {
    let folder = file.parent()?;
    match file.file_name()?.to_str()? {
        "Cargo.toml" | "Cargo.lock" => Some(folder),
        "build.rs" if folder.join("Cargo.toml").exists() => Some(folder),
        "config" | "config.toml" if folder.ends_with(".cargo") => folder.parent(),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(name: &str, old: &str, new: &str) -> ChangedFile {
        ChangedFile {
            paths: [name.into(), name.into()],
            texts: [old.to_owned(), new.to_owned()],
        }
    }

    fn lines(files: &[ChangedFile]) -> Vec<[Vec<u32>; 2]> {
        edits(files)
            .into_iter()
            .map(|it| it.places.map(|it| it.lines))
            .collect()
    }

    #[test]
    fn another_name_for_a_private_function_is_no_edit_and_a_call_of_another_one_is() {
        let old = "fn a() { 1 }\nfn c() { 2 }\npub fn f() { a() }\npub fn g() { a() }";
        let new = "fn b() { 1 }\nfn c() { 2 }\npub fn f() { b() }\npub fn g() { c() }";
        assert_eq!(lines(&[file("a.rs", old, new)]), [[[4], [4]]]);
    }

    #[test]
    fn layout_comments_and_a_move_to_another_file_are_no_edit() {
        let files = [
            file(
                "a.rs",
                "fn f(a: u8) { g(a) }\nfn g() {}\n",
                "/// Docs.\nfn f(\r\n a: u8,\n) { g(a) } // Why.\n",
            ),
            file("b.rs", "", "fn g() {}\n"),
        ];
        assert!(lines(&files).is_empty());
    }

    #[test]
    fn two_lines_of_a_function_are_two_edits_and_each_can_be_undone() {
        let files = [file(
            "a.rs",
            "fn f() {\n a(1);\n b(2);\n}\n",
            "\nfn f() {\n a(10);\n b(20);\n}\n",
        )];
        assert_eq!(lines(&files), [[[2], [3]], [[3], [4]]]);
        assert_eq!(
            edits(&files)[1].undone(&files).unwrap(),
            "\nfn f() {\n a(10);\n b(2);\n}\n"
        );
    }

    #[test]
    fn a_derive_a_removed_statement_and_a_line_of_a_long_literal_are_edits() {
        let old = "#[derive(Eq)]\nstruct S;\nfn f() {\n a();\n b();\n}\nconst T: &str = \"x\ny\";";
        let new = "#[derive(Ord)]\nstruct S;\nfn f() {\n b();\n}\nconst T: &str = \"x\nz\";";
        let expected = [[vec![1], vec![1]], [vec![4], vec![]], [vec![8], vec![7]]];
        assert_eq!(lines(&[file("a.rs", old, new)]), expected);
    }
}
