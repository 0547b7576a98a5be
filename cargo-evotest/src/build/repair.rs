//! The loop that compiles generated code and repairs it, and the record that traces an error to a part of that code.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::project::cargo::{Compiled, Complaint};

/// Compiles `code` until `repair` returns false, which means that it changed nothing, and returns the last compilation.
///
/// Errors of one compiler pass hide those of later passes, so this takes several rounds. If `repair` still changes the
/// code in the last round, the result counts as failed.
pub fn compile_and_repair<Code>(
    code: &mut Code,
    rounds: usize,
    mut compile: impl FnMut(&mut Code) -> Result<Compiled>,
    mut repair: impl FnMut(&mut Code, &mut Compiled) -> Result<bool>,
) -> Result<Compiled> {
    let mut compiled = Compiled::default();
    for _ in 0..rounds {
        compiled = compile(code)?;
        if !repair(code, &mut compiled)? {
            return Ok(compiled);
        }
    }
    compiled.succeeded = false;
    Ok(compiled)
}

/// Generated source files that remember which part, such as a test or an operation, was printed on which lines.
pub struct Listing<Part>(BTreeMap<PathBuf, ListedFile<Part>>);

struct ListedFile<Part> {
    text: String,
    next_line: u32,
    parts: Vec<(Range<u32>, Option<Part>)>,
}

impl<Part> Default for Listing<Part> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<Part> Listing<Part> {
    /// Appends `text` to `file`. The text of a part must be whole lines, each with its line break.
    pub fn push(&mut self, file: &Path, part: Option<Part>, text: &str) {
        let file = self.0.entry(file.to_owned()).or_insert(ListedFile {
            text: String::new(),
            next_line: 1,
            parts: Vec::new(),
        });
        let first_line = file.next_line;
        file.next_line += text.matches('\n').count() as u32;
        file.parts.push((first_line..file.next_line, part));
        file.text += text;
    }

    pub fn files(&self) -> impl Iterator<Item = (&PathBuf, &String)> {
        self.0.iter().map(|(path, file)| (path, &file.text))
    }

    /// Returns the first part that `error` points into.
    pub fn blame(&self, error: &Complaint) -> Option<&Part> {
        error.trace(|file, line| {
            let mut parts = self.0.get(file)?.parts.iter();
            parts.find(|(lines, _)| lines.contains(&line))?.1.as_ref()
        })
    }
}
