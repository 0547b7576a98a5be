//! A copy of a revision that cargo can build, and the files in which it differs from the working tree.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use fs_err as fs;

use super::checkout::Repository;
use crate::project::source::edits::ChangedFile;
use crate::util::files::{self, tidy, write_file};
use crate::util::usage_error::UsageError;

/// The names of cargo's config in a folder. Cargo reads the first that is there.
const CONFIGS: [&str; 2] = [".cargo/config", ".cargo/config.toml"];

pub struct Export {
    /// That of the workspace in the copy.
    pub manifest: PathBuf,
    /// The top folders of the copy and of the user's files.
    tree: PathBuf,
    top: PathBuf,
    /// All that either has, from its top folder.
    files: BTreeSet<PathBuf>,
    /// What the revision has in the files that we or cargo change in the copy.
    originals: BTreeMap<PathBuf, String>,
}

impl Export {
    /// `prefix` leads from the top folder to the workspace.
    pub(super) fn new(
        repository: &Repository,
        prefix: &Path,
        commit: &str,
        folder: &Path,
    ) -> Result<Self> {
        let tree = folder.join("tree");
        let lock = prefix.join("Cargo.lock");
        _ = fs::remove_file(tree.join(&lock));
        let mut export = Self {
            files: repository.check_out(commit, &tree, &folder.join("index"))?,
            manifest: tree.join(prefix).join("Cargo.toml"),
            top: repository.top.clone(),
            originals: BTreeMap::new(),
            tree,
        };
        if !export.manifest.exists() {
            bail!(UsageError(format!(
                "it has no {}; choose a later revision",
                prefix.join("Cargo.toml").display()
            )));
        }
        for file in export.files.clone() {
            if file.ends_with("Cargo.toml") {
                export.adapt_manifest(file)?;
            }
        }
        if let Some(text) = files::read(&export.tree.join(&lock))? {
            export.originals.insert(lock, text);
        } else if let Some(text) = files::read(&export.top.join(&lock))? {
            // With no lock of its own, it gets the same dependencies.
            write_file(&export.tree.join(&lock), text)?;
            export.files.remove(&lock);
        }
        Ok(export)
    }

    fn adapt_manifest(&mut self, file: PathBuf) -> Result<()> {
        let copy = self.tree.join(&file);
        // A manifest that cannot be read is cargo's to refuse, if it needs it.
        let Ok(original) = fs::read_to_string(&copy) else {
            return Ok(());
        };
        let table: toml::Table = original
            .trim_start_matches('\u{feff}')
            .parse()
            .unwrap_or_default();
        let mut text = original.clone();
        // A dependency that the revision does not hold is taken from where the working tree has it.
        for path in paths_in(&table) {
            let in_copy = tidy(&copy.with_file_name(path));
            let outside = tidy(&self.top.join(&file).with_file_name(path));
            let is_copied = in_copy.starts_with(&self.tree) && in_copy.join("Cargo.toml").exists();
            if !is_copied && outside.join("Cargo.toml").exists() {
                let absolute = toml::Value::from(outside.to_string_lossy().as_ref()).to_string();
                text = text.replace(&format!("\"{path}\""), &absolute);
                text = text.replace(&format!("'{path}'"), &absolute);
            }
        }
        // Or cargo would look for a workspace in the user's tree, which is around the copy.
        if copy == self.manifest && !table.contains_key("workspace") {
            let folders = paths_in(&table)
                .into_iter()
                .filter(|it| !it.starts_with(".."));
            let excluded = toml::Value::from(Vec::from_iter(folders));
            text += &format!("\n[workspace]\nexclude = {excluded}\n");
        }
        if text != original {
            write_file(&copy, text)?;
            self.originals.insert(file, original);
        }
        Ok(())
    }

    /// The files that differ, of those whose path in the working tree `is_wanted`.
    pub fn changed_files(&self, is_wanted: impl Fn(&Path) -> bool) -> Vec<ChangedFile> {
        let mut changed = Vec::new();
        for file in self.files.iter().filter(|it| is_wanted(&self.top.join(it))) {
            let paths = [self.tree.join(file), self.top.join(file)];
            let mut contents = paths.each_ref().map(|it| fs::read(it).unwrap_or_default());
            if let Some(original) = self.originals.get(file) {
                contents[0] = original.clone().into_bytes();
            }
            if contents[0] != contents[1] {
                let texts = contents.map(|bytes| {
                    String::from_utf8(bytes)
                        .unwrap_or_else(|it| it.as_bytes().escape_ascii().to_string())
                });
                changed.push(ChangedFile { paths, texts });
            }
        }
        changed
    }

    /// The path in the working tree for one in the copy.
    pub fn original_of(&self, copy: &Path) -> Option<PathBuf> {
        Some(self.top.join(tidy(copy).strip_prefix(&self.tree).ok()?))
    }

    /// Cargo reads its config from the folders around its working directory, which are the user's. If the revision has
    /// another config there, this gives a folder outside the repository to start cargo in, and the revision's files.
    pub fn own_config(&self, working_directory: &Path) -> Option<(PathBuf, Vec<PathBuf>)> {
        let below_top = working_directory.strip_prefix(&self.top).ok()?;
        let configs_in = |top: &Path| {
            let config = |folder: &Path| {
                let candidates = CONFIGS.map(|it| top.join(folder).join(it));
                candidates.into_iter().find(|it| it.is_file())
            };
            // Of the files that cargo is given, the last has the last word.
            let mut files: Vec<PathBuf> = below_top.ancestors().filter_map(config).collect();
            files.reverse();
            files
        };
        let old = configs_in(&self.tree);
        let mut new = configs_in(&self.top);
        let is_known = |it: &PathBuf| {
            it.strip_prefix(&self.top)
                .is_ok_and(|it| self.files.contains(it))
        };
        // A config that git ignores is the machine's, and so holds for both.
        let ignored: Vec<PathBuf> = new.extract_if(.., |it| !is_known(it)).collect();
        let contents = |files: &[PathBuf]| Vec::from_iter(files.iter().map(|it| fs::read(it).ok()));
        if contents(&old) == contents(&new) {
            return None;
        }
        Some((self.top.parent()?.to_owned(), [ignored, old].concat()))
    }
}

/// The value of each key `path` in a manifest, at any depth.
fn paths_in(table: &toml::Table) -> Vec<&str> {
    let mut paths = Vec::from_iter(table.get("path").and_then(toml::Value::as_str));
    for inner in table.values().filter_map(toml::Value::as_table) {
        paths.extend(paths_in(inner));
    }
    paths
}
