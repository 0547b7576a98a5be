//! Reads a unified diff, checks it against the tree, and says which lines it touches.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use diffy::patch_set::{FileOperation, ParseOptions, PatchSet};
use diffy::{Line, Patch};
use fs_err as fs;

use crate::project::source::edits::{ChangedFile, SourceEdit, configured_folder, edits};
use crate::util::files::tidy;
use crate::util::regex::regex;

/// The tables of a manifest or of cargo's config that have no say in how a library or a binary is built.
const IDLE_TABLES: [&str; 7] = [
    "dev-dependencies",
    "test",
    "bench",
    "example",
    "lints",
    "badges",
    "alias",
];

#[derive(Default)]
pub struct Touched {
    /// For each Rust file, its added lines, and the lines on both sides of each removal.
    lines: BTreeMap<PathBuf, Vec<RangeInclusive<u32>>>,
    /// The text that each changed file had before the diff. New files have no entry.
    pub old_texts: BTreeMap<PathBuf, String>,
    /// The edits in files of any kind, each with the file that it is in now.
    pub edits: Vec<(PathBuf, SourceEdit)>,
    /// The folders whose crates are built in another way than before.
    reconfigured: Vec<PathBuf>,
}

/// Strips the byte order mark and trailing whitespace, which an editor may add to a line.
fn bare(line: &str) -> &str {
    line.trim_start_matches('\u{feff}').trim_end()
}

impl Touched {
    /// Reads the diff in the file `source`, or on standard input if that is `-`. `root` is the workspace root.
    pub fn read(source: &Path, root: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        let read = if source == Path::new("-") {
            std::io::copy(&mut std::io::stdin(), &mut bytes)
        } else {
            fs::File::open(source).and_then(|mut file| std::io::copy(&mut file, &mut bytes))
        };
        read.with_context(|| format!("cannot read the diff {}", source.display()))?;
        // The diff may also be about files in other encodings.
        Self::parse(&String::from_utf8_lossy(&bytes), root)
    }

    fn parse(text: &str, root: &Path) -> Result<Self> {
        let is_coloured = text.lines().any(|line| line.starts_with('\x1b'));
        let text = if is_coloured {
            regex!(r"\x1b\[[0-9;]*m").replace_all(text, "")
        } else {
            text.into()
        };
        let text: String = text
            .trim_start_matches('\u{feff}')
            .lines()
            .map(|line| line.trim_end_matches('\r').to_owned() + "\n")
            .collect();
        // A blank line at the end may be a line of context that has lost its space.
        let text = text.trim_start_matches('\n');
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        // Git's paths start at the top of the repository. Others may start in any folder above.
        let top = root.ancestors().find(|it| it.join(".git").exists());
        let mut starts = top.into_iter().chain(root.ancestors());
        let likeliest = Self::parse_from(text, starts.next().unwrap_or(root));
        likeliest.or_else(|error| {
            starts
                .find_map(|it| Self::parse_from(text, it).ok())
                .ok_or(error)
        })
    }

    /// Parses a diff whose paths are relative to the folder `start`.
    fn parse_from(text: &str, start: &Path) -> Result<Self> {
        let mut touched = Self::default();
        let is_git = text.lines().any(|line| line.starts_with("diff --git "));
        let options = if is_git {
            ParseOptions::gitdiff()
        } else {
            ParseOptions::unidiff()
        };
        let mut files = Vec::new();
        for patch in PatchSet::parse(text, options) {
            let patch =
                patch.map_err(|error| anyhow!("the diff is not a unified diff: {error}"))?;
            if let Some(hunks) = patch.patch().as_text() {
                files.extend(changed_file(patch.operation(), hunks, start));
            }
            let name = match patch.operation() {
                FileOperation::Delete(_) => continue,
                FileOperation::Create(name)
                | FileOperation::Modify { modified: name, .. }
                | FileOperation::Rename { to: name, .. }
                | FileOperation::Copy { to: name, .. } => name,
            };
            if name.ends_with(".rs")
                && let Some(hunks) = patch.patch().as_text()
            {
                let (file, lines) =
                    check(name, hunks, start).context("the diff does not match the tree")?;
                touched.lines.entry(file).or_default().extend(lines);
            }
        }
        touched.add_files(&files);
        Ok(touched)
    }

    fn add_files(&mut self, files: &[ChangedFile]) {
        for file in files {
            let [old, new] = &file.paths;
            if !file.texts[0].is_empty() {
                self.old_texts.insert(old.clone(), file.texts[0].clone());
            }
            if alters_build(file) {
                self.reconfigured
                    .extend(configured_folder(new).map(Path::to_owned));
            }
        }
        let with_file = |edit: SourceEdit| (files[edit.places[1].file].paths[1].clone(), edit);
        self.edits = edits(files).into_iter().map(with_file).collect();
    }

    /// Whether a manifest, a build script or cargo's config has changed in a way that may alter this file's code.
    pub fn reconfigures(&self, file: &Path) -> bool {
        self.reconfigured.iter().any(|it| file.starts_with(it))
    }

    pub fn touches(&self, file: &Path, lines: &RangeInclusive<u32>) -> bool {
        let changes = fs::canonicalize(file)
            .ok()
            .and_then(|file| self.lines.get(&file));
        changes
            .into_iter()
            .flatten()
            .any(|change| lines.contains(change.start()) && lines.contains(change.end()))
    }
}

/// Finds the file that a diff names, with or without a prefix such as `b/`.
fn find(name: &str, start: &Path) -> Option<PathBuf> {
    let names = match name.split_once('/') {
        Some((prefix, rest)) if prefix.len() == 1 => vec![rest, name],
        Some((_, rest)) => vec![name, rest],
        None => vec![name],
    };
    names
        .into_iter()
        .map(|name| tidy(&start.join(name)))
        .find(|file| file.is_file())
}

/// Whether a change to a manifest or config may alter the compiled code. A new description does not, for example.
fn alters_build(file: &ChangedFile) -> bool {
    let settings = |text: &String| {
        let mut table: toml::Table = text.parse().ok()?;
        table.retain(|key, _| !IDLE_TABLES.contains(&key));
        if let Some(toml::Value::Table(package)) = table.get_mut("package") {
            package.retain(|key, _| ["edition", "build"].contains(&key));
        }
        Some(table)
    };
    match file.texts.each_ref().map(settings) {
        // Cargo writes a lock file by itself, so a new one is no change of the user's.
        _ if file.paths[1].ends_with("Cargo.lock") && file.texts[0].is_empty() => false,
        [Some(old), Some(new)] => old != new,
        _ => true,
    }
}

/// Reads a file's current text, and reconstructs its old text by undoing `patch`.
fn changed_file(
    operation: &FileOperation<'_, str>,
    patch: &Patch<'_, str>,
    start: &Path,
) -> Option<ChangedFile> {
    let gone = |name: &str| tidy(&start.join(name.strip_prefix("a/").unwrap_or(name)));
    let (old, new) = match operation {
        FileOperation::Delete(name) => (gone(name), None),
        FileOperation::Rename { from, to } => (gone(from), find(to, start)),
        FileOperation::Modify { modified, .. } => (find(modified, start)?, find(modified, start)),
        FileOperation::Create(name) | FileOperation::Copy { to: name, .. } => {
            let file = find(name, start)?;
            return Some(ChangedFile {
                texts: [String::new(), fs::read_to_string(&file).ok()?],
                paths: [file.clone(), file],
            });
        }
    };
    let text = new
        .as_ref()
        .map_or(Ok(String::new()), fs::read_to_string)
        .ok()?;
    let mut lines: Vec<&str> = text.trim_start_matches('\u{feff}').lines().collect();
    for hunk in patch.hunks().iter().rev() {
        let range = hunk.new_range();
        let first = range.start().saturating_sub(usize::from(!range.is_empty()));
        let before = hunk.lines().iter().filter_map(|line| match line {
            Line::Context(text) | Line::Delete(text) => {
                Some(text.trim_start_matches('\u{feff}').trim_end_matches('\n'))
            }
            Line::Insert(_) => None,
        });
        lines.get(first..first + range.len())?;
        lines.splice(first..first + range.len(), before);
    }
    Some(ChangedFile {
        paths: [old.clone(), new.unwrap_or(old)],
        texts: [lines.join("\n") + "\n", text],
    })
}

/// Checks that a file is as the patch leaves it, and gives its path and the lines that changed.
fn check(
    name: &str,
    patch: &Patch<'_, str>,
    start: &Path,
) -> Result<(PathBuf, Vec<RangeInclusive<u32>>)> {
    let file = find(name, start).with_context(|| format!("there is no file {name}"))?;
    let text = fs::read_to_string(&file)?;
    let lines: Vec<&str> = text.lines().collect();
    let mut changes = Vec::new();
    for hunk in patch.hunks() {
        // For a hunk with no new lines, the header gives the number of the line before the hunk.
        let mut number = hunk.new_range().start() as u32 + u32::from(hunk.new_range().is_empty());
        for line in hunk.lines() {
            let (Line::Context(wanted) | Line::Insert(wanted)) = line else {
                changes.push(number.saturating_sub(1)..=number);
                continue;
            };
            let found = (number as usize)
                .checked_sub(1)
                .and_then(|index| lines.get(index));
            ensure!(
                found.map(|line| bare(line)) == Some(bare(wanted)),
                "line {number} of {name} is not `{}`",
                bare(wanted).trim_start()
            );
            if matches!(line, Line::Insert(_)) {
                changes.push(number..=number);
            }
            number += 1;
        }
    }
    Ok((fs::canonicalize(file)?, changes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hunk_may_end_in_a_blank_line_of_context_and_be_followed_by_more() {
        let root = tempfile::tempdir().unwrap();
        let file = root.path().join("a.rs");
        fs::write(&file, "old\nnew\n\nlast\n").unwrap();
        for ending in [" \n", "\n", "\n\n\n"] {
            let diff = format!("--- a.rs\n+++ a.rs\n@@ -1,2 +1,3 @@\n old\n+new\n{ending}");
            let touched = Touched::parse(&diff, root.path()).unwrap();
            assert_eq!(
                [1, 2, 3].map(|line| touched.touches(&file, &(line..=line))),
                [false, true, false]
            );
        }
    }

    #[test]
    fn a_coloured_diff_of_a_whole_repository_is_read_from_its_top() {
        let top = tempfile::tempdir().unwrap();
        let root = top.path().join("inner");
        fs::create_dir(top.path().join(".git")).unwrap();
        fs::create_dir(&root).unwrap();
        fs::write(top.path().join("a.rs"), "outer\n").unwrap();
        fs::write(root.join("a.rs"), "same\ninner\n").unwrap();
        let patch = |name: &str, line: u32, text: &str| {
            format!(
                "\x1b[1m--- a/{name}\x1b[m\n+++ b/{name}\n@@ -{},0 +{line} @@\n\x1b[32m+{text}\x1b[m\n",
                line - 1
            )
        };
        let diff = patch("a.rs", 1, "outer") + &patch("inner/a.rs", 2, "inner");
        let touched = Touched::parse(&diff, &root).unwrap();
        let touches = |line| touched.touches(&root.join("a.rs"), &(line..=line));
        assert_eq!([1, 2].map(touches), [false, true]);
    }
}
