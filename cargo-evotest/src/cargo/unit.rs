//! One crate of the workspace that can be tested.

use std::path::{Path, PathBuf};

use cargo_metadata::{Package, Target};

use super::invocation::Invocation;
use crate::syntax::RustVersion;

/// A library or a binary, as cargo builds it.
pub struct Unit {
    pub package: Package,
    pub target: Target,
    pub rustc: Invocation,
    /// The compiled library, if this is one that tests can link.
    pub rlib: Option<PathBuf>,
}

impl Unit {
    pub fn crate_name(&self) -> String {
        self.target.name.replace('-', "_")
    }

    pub fn folder(&self) -> &Path {
        let manifest = self.package.manifest_path.as_std_path();
        manifest.parent().expect("a manifest is in a folder")
    }

    pub fn edition(&self) -> &str {
        self.target.edition.as_str()
    }

    pub fn rust_version(&self) -> RustVersion {
        let declared = self.package.rust_version.as_ref();
        declared.map_or(RustVersion::LATEST, |it| RustVersion(it.minor))
    }

    pub fn title(&self) -> String {
        if self.target.is_bin() {
            format!("{} (bin)", self.target.name)
        } else {
            self.target.name.clone()
        }
    }

    /// A name that no other unit of the workspace has.
    pub fn key(&self) -> String {
        let kind = if self.target.is_bin() { "bin" } else { "lib" };
        format!("{}-{kind}-{}", self.package.name, self.target.name)
    }
}
