//! Formats code by the user's rustfmt, and by the configuration that applies where it goes.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::project::cargo::Unit;
use crate::util::files::write_file;

pub struct Rustfmt<'a> {
    unit: &'a Unit,
    /// The file that rustfmt reads as its standard input.
    input_file: PathBuf,
    /// Earlier results by folder and code, since the repair loop formats the same code many times.
    known: RefCell<BTreeMap<(PathBuf, String), String>>,
    pub has_failed: Cell<bool>,
}

impl<'a> Rustfmt<'a> {
    pub fn new(unit: &'a Unit, work: &Path) -> Self {
        Self {
            unit,
            input_file: work.join("unformatted.rs"),
            known: RefCell::default(),
            has_failed: Cell::new(false),
        }
    }

    /// Formats code that will be written to `destination`. The code stays as it is if rustfmt is missing or fails.
    pub fn format(&self, destination: &Path, code: &str) -> Result<String> {
        let folder = destination.ancestors().find(|folder| folder.is_dir());
        let folder = folder.unwrap_or(self.unit.folder());
        let key = (folder.to_owned(), code.to_owned());
        if let Some(formatted) = self.known.borrow().get(&key) {
            return Ok(formatted.clone());
        }
        write_file(&self.input_file, code)?;
        let output = Command::new(self.unit.rustc.sibling("rustfmt"))
            .current_dir(folder)
            .args(["--edition", self.unit.edition()])
            .stdin(fs_err::File::open(&self.input_file)?.into_file())
            .output();
        let formatted = match output {
            Ok(output) if output.status.success() && !output.stdout.is_empty() => {
                String::from_utf8(output.stdout)?
            }
            _ => {
                self.has_failed.set(true);
                code.to_owned()
            }
        };
        self.known.borrow_mut().insert(key, formatted.clone());
        Ok(formatted)
    }
}
