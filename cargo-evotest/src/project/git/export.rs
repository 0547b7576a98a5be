//! Makes a copy of a revision that cargo can build, and lists the files in which it differs from the working tree.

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
    /// The path of the workspace's manifest in the copy.
    pub manifest: PathBuf,
    /// The root folder of the copy. `top` is the root folder of the user's working tree.
    tree: PathBuf,
    top: PathBuf,
    /// Every file of the copy or of the working tree, relative to the root folder.
    files: BTreeSet<PathBuf>,
    /// The committed contents of the files that we or cargo modify in the copy.
    originals: BTreeMap<PathBuf, String>,
}

impl Export {
    /// Checks out `commit` under `folder`. `prefix` is the workspace's path within the repository.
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
            // A revision with no `Cargo.lock` gets the working tree's, so that both use the same dependencies.
            write_file(&export.tree.join(&lock), text)?;
            export.files.remove(&lock);
        }
        Ok(export)
    }

    fn adapt_manifest(&mut self, file: PathBuf) -> Result<()> {
        let copy = self.tree.join(&file);
        // An unreadable manifest is left alone. Cargo reports it if the build needs it.
        let Ok(original) = fs::read_to_string(&copy) else {
            return Ok(());
        };
        let table = files::parse_toml(&original).unwrap_or_default();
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
        // Without a `[workspace]` table, cargo would search upwards and find the user's workspace around the copy.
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

    /// The files that differ between the revision and the working tree, among those that `is_wanted` accepts.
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

    /// Maps a path in the copy to the corresponding path in the working tree.
    pub fn original_of(&self, copy: &Path) -> Option<PathBuf> {
        Some(self.top.join(tidy(copy).strip_prefix(&self.tree).ok()?))
    }

    /// If the revision's cargo config differs from the working tree's, returns a folder outside the repository to start
    /// cargo in, and the config files to pass. Cargo would otherwise read the user's config from the folders around it.
    pub fn own_config(&self, working_directory: &Path) -> Option<(PathBuf, Vec<PathBuf>)> {
        let below_top = working_directory.strip_prefix(&self.top).ok()?;
        let configs_in = |top: &Path| {
            let config = |folder: &Path| {
                let candidates = CONFIGS.map(|it| top.join(folder).join(it));
                candidates.into_iter().find(|it| it.is_file())
            };
            // The last `--config` file takes precedence, so the innermost goes last.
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
        // A config file that git ignores belongs to the machine, and so applies to both revisions.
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
