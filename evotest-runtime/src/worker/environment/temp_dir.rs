//! What a case finds in its world when it starts, and a look at the files that it leaves.

use std::fs;
use std::path::Path;

use super::child_run::{self, ChildRun};
use crate::names::{is_free_variable, is_portable_path, FOLDER_VARIABLES, TIME_ZONE};
use crate::protocol::Ending;
use crate::wire::Wire;
use crate::worker::channel::publish_child;
use crate::worker::os::{child, clock, usage};

/// A test has some of these too, so they are there in some worlds. No result that lists the variables is deterministic.
const PASSED_ON: [&str; 3] = ["EVOTEST_CASE", "LD_LIBRARY_PATH", "LLVM_PROFILE_FILE"];

pub(super) type Files = Vec<(&'static str, &'static str)>;

#[derive(Default)]
pub struct Scratch {
    files: Files,
    variables: Vec<(&'static str, &'static str)>,
    input: &'static str,
}

impl Scratch {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn file(mut self, path: &'static str, text: &'static str) -> Self {
        self.files.push((path, text));
        self
    }

    pub fn var(mut self, name: &'static str, value: &'static str) -> Self {
        self.variables.push((name, value));
        self
    }

    pub fn stdin(self, input: &'static str) -> Self {
        Self { input, ..self }
    }

    /// True in the child, which is to run the rest of the case.
    pub(super) fn enter(self) -> bool {
        let Some(outcome) = child::split(publish_child) else {
            if self.set_up().is_none() {
                child_run::leave_stuck();
            }
            usage::take_touches();
            return true;
        };
        publish_child(0);
        let whole = |mut bytes| ChildRun::get(&mut bytes).ok_or(Ending::OutOfMemory);
        child_run::store(outcome.and_then(whole).unwrap_or_else(ChildRun::ended));
        false
    }

    /// `None` if no test could.
    fn set_up(self) -> Option<()> {
        for (path, text) in self.files {
            let path = is_portable_path(path).then(|| Path::new(path))?;
            fs::create_dir_all(path.parent()?).ok()?;
            fs::write(path, text).ok()?;
        }
        for name in FOLDER_VARIABLES {
            std::env::set_var(name, child::folder());
        }
        std::env::set_var(TIME_ZONE.0, TIME_ZONE.1);
        for name in &PASSED_ON[..clock::environment() as usize % (PASSED_ON.len() + 1)] {
            std::env::set_var(name, clock::environment().to_string());
        }
        for (name, value) in self.variables {
            let is_valid = is_free_variable(name) && !value.contains('\0');
            is_valid.then(|| std::env::set_var(name, value))?;
        }
        child::give_input(self.input.as_bytes());
        Some(())
    }
}

/// The statements after this one run in the temporary directory.
pub fn isolated(temp_dir: Scratch) {
    temp_dir.enter();
}

/// Each file below a folder with its text, in the order of their paths.
pub fn files_in(folder: &str) -> Files {
    let mut files = Files::new();
    let mut pending = vec![String::new()];
    while let Some(prefix) = pending.pop() {
        let entries = fs::read_dir(Path::new(folder).join(&prefix));
        for entry in entries.into_iter().flatten().flatten() {
            let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
            if entry.path().is_dir() {
                pending.push(name + "/");
            } else {
                let text = fs::read_to_string(entry.path()).unwrap_or("(not text)".to_owned());
                files.push((name.leak(), text.leak()));
            }
        }
    }
    files.sort_unstable();
    files
}
