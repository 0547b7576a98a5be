//! Builds an [`Api`] from a few lines of source, for unit tests.

use std::process::Command;

use super::json::{Document, Origin};
use super::{Api, rustdoc};

impl Api {
    /// Runs rustdoc on `source` as a library called `demo`, and reads its API.
    pub fn of_source(source: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("lib.rs");
        std::fs::write(&file, format!("{source}\n{}", super::std_paths::module())).unwrap();
        let output = Command::new("rustdoc")
            .env("RUSTC_BOOTSTRAP", "1")
            .args(["-Zunstable-options", "--output-format=json", "--output=-"])
            .args(["--crate-name=demo", "--crate-type=lib", "--edition=2024"])
            .args(["--document-private-items", "--document-hidden-items"])
            .arg(&file)
            .output()
            .unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{said}");
        let mut api = Self::default();
        let origin = Origin::Local { is_linkable: true };
        rustdoc::read(&Document::parse(&output.stdout).unwrap(), origin, &mut api);
        api
    }
}
