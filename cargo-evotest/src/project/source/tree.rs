//! Follows `mod` and `include!` from a crate's root, for a crate that has not been compiled.
//!
//! `cfg` is not evaluated, so this may find more files than a build reads.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::util::files::tidy;
use crate::util::regex::regex;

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
    for named in regex!(r#"(?:\bpath\s*=|\binclude!\s*\()\s*"([^"]+\.rs)""#).captures_iter(text) {
        found.push(tidy(&folder.join(&named[1])));
    }
    for module in regex!(r"\bmod\s+(?:r#)?(\w+)\s*;").captures_iter(text) {
        for parent in [folder.to_owned(), file.with_extension("")] {
            found.push(parent.join(format!("{}.rs", &module[1])));
            found.push(parent.join(&module[1]).join("mod.rs"));
        }
    }
    found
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
