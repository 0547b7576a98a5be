//! Follows `mod` and `include!` from a crate's root, for a crate that has not been compiled.
//!
//! `cfg` is not evaluated, so this may find more files than a build reads.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::TokenTree;

use super::tokens::{Cursor, inside, is_punct, is_word, string, walk};
use crate::util::files::tidy;

/// The file `root`, and every file that it includes directly or indirectly.
pub fn files_of_crate(root: &Path) -> BTreeSet<PathBuf> {
    let mut found = BTreeSet::new();
    let mut pending = vec![tidy(root)];
    while let Some(file) = pending.pop() {
        if let Ok(text) = fs::read_to_string(&file)
            && found.insert(file.clone())
        {
            pending.extend(candidates(&file, &text));
        }
    }
    found
}

/// Every path at which a file that `text` declares or includes might be.
fn candidates(file: &Path, text: &str) -> Vec<PathBuf> {
    let folder = file.parent().unwrap_or(file);
    let mut found = Vec::new();
    walk(super::tokenize(text), &mut |at| {
        if let Some(path) = named_file(at).filter(|it| it.ends_with(".rs")) {
            found.push(tidy(&folder.join(path)));
        } else if is_word(at.before(1), &["mod"]) && is_punct(at.after(1), ';') {
            let module = at.token.to_string().replace("r#", "");
            for parent in [folder.to_owned(), file.with_extension("")] {
                found.push(parent.join(format!("{module}.rs")));
                found.push(parent.join(&module).join("mod.rs"));
            }
        }
    });
    found
}

/// The file name at the cursor, if that is the value of a `path = ".."` or the argument of an `include!`.
fn named_file(at: Cursor<'_>) -> Option<String> {
    match at.token {
        TokenTree::Group(arguments) if at.follows_macro(&["include"]) => {
            string(inside(arguments).first()?)
        }
        value if is_word(at.before(2), &["path"]) && is_punct(at.before(1), '=') => string(value),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::files::write_file;

    #[test]
    fn modules_are_followed_by_name_by_path_and_through_includes() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        let files = [
            ("examples/show.rs", "#[path = \"../src/a.rs\"]\nmod other;"),
            ("src/a.rs", "pub mod b; include!(\"c.rs\");"),
            ("src/a/b/mod.rs", "#[path = \"../../a.rs\"] mod ring;"),
            ("src/c.rs", ""),
        ];
        for (name, text) in files {
            write_file(&at(name), text).unwrap();
        }
        write_file(&at("src/unused.rs"), "").unwrap();
        let expected = BTreeSet::from(files.map(|(name, _)| at(name)));
        assert_eq!(files_of_crate(&at("examples/show.rs")), expected);
    }
}
