//! Finds the lines whose meaning may be changed by an edit outside a function body, such as to a constant.
//!
//! Names are not resolved, so this may find too many lines.

use std::collections::BTreeSet;
use std::path::Path;

use super::edits::SourceEdit;
use super::outline::{OutlineItem, OutlineKind, outline};

/// The items of all of a crate's files.
pub struct Users<'a>(Vec<(&'a Path, OutlineItem)>);

impl<'a> Users<'a> {
    pub fn new(files: impl Iterator<Item = (&'a Path, &'a str)>) -> Self {
        let items = |(file, text)| outline(file, text).into_iter().map(move |it| (file, it));
        Self(files.flat_map(items).collect())
    }

    /// The names of the edited item in `file`, and of all definitions that depend on it.
    pub fn names<'e>(&'e self, edit: &'e SourceEdit, file: &Path) -> BTreeSet<&'e str> {
        let mut names: BTreeSet<&str> = edit.names.iter().map(String::as_str).collect();
        loop {
            let known = names.len();
            for (_, item) in self.items_that_see(edit, file) {
                let passes_on = matches!(item.kind, OutlineKind::Definition);
                if passes_on && item.lines.iter().any(|it| it.mentions(&names)) {
                    names.extend(item.names.iter().map(String::as_str));
                }
            }
            if names.len() == known {
                return names;
            }
        }
    }

    /// The lines that mention a name affected by `edit`, and the first line of each method of an affected type.
    pub fn lines(&self, edit: &SourceEdit, file: &Path) -> Vec<(&'a Path, u32)> {
        let mut lines = Vec::new();
        if edit.kind == OutlineKind::Head {
            // The header of a module, an impl or a trait affects only the items inside it.
            let is_under =
                |it: &OutlineItem| !edit.names.is_empty() && it.scope.ends_with(&edit.names);
            let items = self.0.iter().filter(|it| it.0 == file && is_under(&it.1));
            return items
                .map(|(file, item)| (*file, *item.span().start()))
                .collect();
        }
        let names = self.names(edit, file);
        for (file, item) in self.items_that_see(edit, file) {
            let has_name = |words: &[String]| words.iter().any(|it| names.contains(it.as_str()));
            let is_method = item.kind == OutlineKind::Function && has_name(&item.scope);
            // The functions that a macro call generates have their lines in the macro's definition.
            let is_made = item.kind == OutlineKind::Definition && has_name(&item.names);
            for (index, line) in item.lines.iter().enumerate() {
                if line.mentions(&names) || is_made || is_method && index == 0 {
                    lines.push((*file, line.number));
                }
            }
        }
        lines
    }

    fn items_that_see(
        &self,
        edit: &SourceEdit,
        file: &Path,
    ) -> impl Iterator<Item = &(&'a Path, OutlineItem)> {
        self.0
            .iter()
            .filter(move |it| edit.kind != OutlineKind::Import || it.0 == file)
    }

    /// The last line of the function that contains `line`, counting the function's attributes as part of it.
    pub fn end_of_function(&self, file: &Path, line: u32) -> Option<u32> {
        let is_function =
            |it: &&(&Path, OutlineItem)| it.0 == file && it.1.kind == OutlineKind::Function;
        let mut spans = self.0.iter().filter(is_function).map(|it| it.1.span());
        Some(*spans.find(|it| it.contains(&line))?.end())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project::source::edits::{ChangedFile, edits};

    const SOURCE: &str = "const BASE: u8 = 1;\nconst STEP: u8 = BASE;\nfn f() {\n show(\"{STEP}\");\n}\n\
                          #[derive(Eq)]\nstruct S;\nimpl S {\n fn g() {}\n}\nfn h() { include_str!(\"../a.txt\"); }\n";

    fn users(file: &str, old: &str, new: &str) -> Vec<u32> {
        let edit = edits(&[ChangedFile {
            paths: [file.into(), file.into()],
            texts: [old.to_owned(), new.to_owned()],
        }])
        .remove(0);
        let users = Users::new([(Path::new("lib.rs"), SOURCE)].into_iter());
        users
            .lines(&edit, Path::new(file))
            .iter()
            .map(|it| it.1)
            .collect()
    }

    #[test]
    fn a_constant_a_derive_and_an_included_file_each_have_their_users() {
        assert_eq!(
            users("lib.rs", &SOURCE.replace('1', "2"), SOURCE),
            [1, 2, 4]
        );
        assert_eq!(
            users("lib.rs", &SOURCE.replace("Eq", "Ord"), SOURCE),
            [6, 7, 8, 9]
        );
        assert_eq!(users("a.txt", "old", "new"), [11]);
    }
}
