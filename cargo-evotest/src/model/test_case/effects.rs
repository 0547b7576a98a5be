//! What a test case can do to files, and whether it names any outside its own folder.

use super::case::TestCase;
use super::environment::Given;
use super::value::Value;
use crate::model::catalog::{Catalog, FileAccess};

impl TestCase {
    pub fn file_access(&self, catalog: &Catalog) -> FileAccess {
        FileAccess::of(self.statements.iter().map(|it| catalog[it.op].effects))
    }

    /// Whether the written test must run in a temporary directory: the test case has one, or its calls can touch files.
    pub fn needs_temp_dir(&self, catalog: &Catalog) -> bool {
        self.isolation.has_temp_dir() || self.file_access(catalog) >= FileAccess::Reads
    }

    /// Whether the test case gives an outside path to code that can touch files. Such a case is neither run nor
    /// written.
    pub fn endangers_files(&self, catalog: &Catalog) -> bool {
        self.file_access(catalog) >= FileAccess::Reads && self.names_outside_path(catalog)
    }

    /// Whether an argument or a variable is a path that leaves the temporary directory. Contents and input are ignored.
    fn names_outside_path(&self, catalog: &Catalog) -> bool {
        let mut entries = self.temp_dir_entries();
        entries.retain(|(entry, _)| !matches!(entry, Given::Variable(_)));
        let is_content = |text: &[u8]| entries.iter().any(|(_, it)| std::ptr::eq(*it, text));
        self.nodes(catalog).into_iter().any(|(_, value)| {
            matches!(value, Value::Text(text) if leads_outside(text) && !is_content(text))
        })
    }
}

/// Whether a text is an absolute path or one that leads up, or has one in a list or as the value of a flag.
fn leads_outside(text: &[u8]) -> bool {
    let mut paths = text.split(|byte| b"=,;\n".contains(byte));
    paths.any(|path| {
        let path = path.trim_ascii();
        let mut parts = path.split(|&byte| byte == b'/');
        path.starts_with(b"/") || parts.any(|part| part == b"..")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_leads_outside_if_it_is_absolute_or_goes_up() {
        for text in [
            "/",
            "//",
            "/.",
            "..",
            "a/../..",
            "--out=/etc",
            "a, /b",
            " /",
        ] {
            assert!(leads_outside(text.as_bytes()), "{text}");
        }
        for text in ["", ".", "logs/a", "1..5", "6 / 2", "https://example.org/a"] {
            assert!(!leads_outside(text.as_bytes()), "{text}");
        }
    }
}
