//! The one place that changes the user's tree.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::files::read;
use anyhow::{Context, Result, ensure};

pub struct Change {
    /// `None` for a new file.
    pub old: Option<String>,
    pub new: String,
}

#[derive(Default)]
pub struct Changes(pub BTreeMap<PathBuf, Change>);

impl Changes {
    /// The pending change of a file, which starts as none at all.
    pub fn of(&mut self, path: &Path) -> Result<&mut Change> {
        if !self.0.contains_key(path) {
            let old = read(path)?;
            self.0.insert(
                path.to_owned(),
                Change {
                    new: old.clone().unwrap_or_default(),
                    old,
                },
            );
        }
        Ok(self.0.get_mut(path).expect("it was just inserted"))
    }

    pub fn real(&self) -> impl Iterator<Item = (&Path, &Change)> {
        self.0
            .iter()
            .map(|(path, change)| (path.as_path(), change))
            .filter(|(_, change)| change.old.as_deref().unwrap_or_default() != change.new)
    }

    /// A unified diff. `name` gives a path as it is to be shown.
    pub fn diff(&self, name: impl Fn(&Path) -> String) -> String {
        let patch = |(path, change): (&Path, &Change)| {
            let old_name = if change.old.is_some() {
                format!("a/{}", name(path))
            } else {
                "/dev/null".to_owned()
            };
            let mut options = diffy::DiffOptions::new();
            options
                .set_original_filename(old_name)
                .set_modified_filename(format!("b/{}", name(path)));
            options
                .create_patch(change.old.as_deref().unwrap_or_default(), &change.new)
                .to_string()
        };
        self.real().map(patch).collect()
    }

    /// Writes every file beside its place, and only then renames them all. An error leaves the tree as it was.
    pub fn apply(&self) -> Result<()> {
        crate::system::without_interrupt(|| {
            let mut made = Vec::new();
            let result = self.stage(&mut made);
            if result.is_err() {
                made.iter()
                    .rev()
                    .for_each(|folder| _ = fs::remove_dir(folder));
            }
            result?.into_iter().try_for_each(|(file, path)| {
                file.persist(&path)
                    .map(drop)
                    .with_context(|| format!("cannot write {}", path.display()))
            })
        })
    }

    fn stage(&self, made: &mut Vec<PathBuf>) -> Result<Vec<(tempfile::NamedTempFile, PathBuf)>> {
        let mut staged = Vec::new();
        for (path, change) in self.real() {
            ensure!(
                read(path)? == change.old,
                "{} changed during the run, so nothing was written",
                path.display()
            );
            // A link stays a link.
            let place = if change.old.is_some() {
                fs::canonicalize(path)?
            } else {
                path.to_owned()
            };
            let folder = place.parent().unwrap_or(&place);
            let mut write = || -> Result<_> {
                made.extend(
                    folder
                        .ancestors()
                        .take_while(|folder| !folder.exists())
                        .collect::<Vec<&Path>>()
                        .into_iter()
                        .rev()
                        .map(Path::to_owned),
                );
                fs::create_dir_all(folder)?;
                let mut file =
                    tempfile::Builder::new().make_in(folder, |name| fs::File::create_new(name))?;
                file.write_all(change.new.as_bytes())?;
                if change.old.is_some() {
                    let permissions = fs::metadata(&place)?.permissions();
                    ensure!(!permissions.readonly(), "it is read-only");
                    file.as_file().set_permissions(permissions)?;
                }
                Ok(file)
            };
            staged.push((
                change.old.is_some(),
                write().with_context(|| format!("cannot write {}", path.display()))?,
                place.clone(),
            ));
        }
        // A file comes before the line that declares it.
        staged.sort_by_key(|(existed, _, place)| (*existed, place.ends_with("main.rs")));
        Ok(staged
            .into_iter()
            .map(|(_, file, place)| (file, place))
            .collect())
    }
}
