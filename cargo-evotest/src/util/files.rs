//! Reads and writes files, with errors that name them.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fs4::FileExt;

/// Removes `.` and `..` from a path, without looking at the file system.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(tidy.pop()),
            Component::CurDir => {}
            other => tidy.push(other),
        }
    }
    tidy
}

pub fn write_file(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    let write =
        || fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| fs::write(path, bytes));
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Fails if [`write_file`] would, as far as that can be told without changing anything.
pub fn check_writable(path: &Path) -> Result<()> {
    let check = || match fs::metadata(path) {
        Ok(metadata) => {
            ensure!(!metadata.is_dir(), "it is a directory");
            // A pipe is not opened: that would wait for a reader, and closing it would end the reader's input.
            if metadata.is_file() {
                ensure!(!metadata.permissions().readonly(), "it is read-only");
                fs::OpenOptions::new().write(true).open(path)?;
            }
            Ok(())
        }
        Err(error) if error.kind() == ErrorKind::NotFound => check_folder_of(path),
        Err(error) => Err(error.into()),
    };
    check().with_context(|| format!("cannot write {}", path.display()))
}

/// Fails if no file can be made in the nearest folder above `path` that exists.
pub fn check_folder_of(path: &Path) -> Result<()> {
    let path = std::path::absolute(path)?;
    let mut folders = path.ancestors().skip(1);
    let folder = folders.find(|it| it.symlink_metadata().is_ok());
    tempfile::tempfile_in(folder.context("it is in no folder")?)?;
    Ok(())
}

/// Reads a text file, or returns `None` if it does not exist.
pub fn read(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result
            .map(Some)
            .with_context(|| format!("cannot read {}", path.display())),
    }
}

/// Parses the text of a TOML file, which may start with a byte order mark.
pub fn parse_toml(text: &str) -> Result<toml::Table> {
    Ok(text.trim_start_matches('\u{feff}').parse()?)
}

/// Takes an exclusive lock, which lasts until `file` is closed.
pub fn lock(file: &File, on_wait: impl FnOnce()) -> Result<()> {
    if FileExt::try_lock(file).is_err() {
        on_wait();
        FileExt::lock(file)?;
    }
    Ok(())
}

pub fn write_json(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    write_file(path, serde_json::to_string_pretty(value)? + "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_cannot_be_written_is_named_and_nothing_is_made() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("file");
        write_file(&file, "kept").unwrap();
        check_writable(&file).unwrap();
        check_writable(&folder.path().join("new/page.html")).unwrap();

        let mut permissions = fs::metadata(&file).unwrap().permissions();
        permissions.set_readonly(true);
        fs::set_permissions(&file, permissions).unwrap();
        for path in [folder.path(), &file, &file.join("page.html")] {
            let error = check_writable(path).unwrap_err().to_string();
            assert_eq!(error, format!("cannot write {}", path.display()));
        }
        assert_eq!(read(&file).unwrap().unwrap(), "kept");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
