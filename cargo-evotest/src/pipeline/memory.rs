//! What a timed search leaves in the target directory, so that the next one starts from there.
//!
//! It is a cache. One that cannot be read is as good as none, and a search with a counted budget neither reads nor
//! writes it, since its result must follow from the seed alone.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::target::Target;
use crate::bundle::Flags;
use crate::compare::edits::Text;
use crate::files::write_file;
use crate::output::portable;
use crate::program::Program;
use crate::search::archive::Archive;
use crate::suite::Test;
use crate::system::without_interrupt;

/// More would take longer to print and read than to find again.
const PROGRAM_LIMIT: usize = 600;

#[derive(Deserialize, Serialize)]
pub struct Memory {
    /// Those that decide what is tested.
    flags: Flags,
    /// A fingerprint of each function and constant.
    pieces: BTreeSet<u64>,
    /// As Rust source, which outlasts a change of the API.
    programs: String,
}

impl Memory {
    fn place(target: &Target<'_>) -> PathBuf {
        target.folder.join("archive.json")
    }

    pub fn load(target: &Target<'_>, flags: &Flags) -> Option<Self> {
        let bytes = fs::read(Self::place(target)).ok()?;
        let memory: Self = serde_json::from_slice(&bytes).ok()?;
        (memory.flags == *flags).then_some(memory)
    }

    pub fn save(target: &Target<'_>, flags: &Flags, archive: &Archive<'_>) -> Result<()> {
        let programs = archive.programs().into_iter().take(PROGRAM_LIMIT);
        let tests: Vec<Test> = programs.map(Test::without_results).collect();
        let memory = Self {
            flags: flags.clone(),
            pieces: Text::of(&target.mirror).fingerprints(),
            programs: portable::write(&target.author().planner, &tests),
        };
        let bytes = serde_json::to_vec(&memory)?;
        without_interrupt(|| write_file(&Self::place(target), bytes))
    }

    /// Those that the API of today still allows.
    pub fn programs(&self, target: &Target<'_>) -> Vec<Program> {
        let read = portable::read(&target.built.problem.catalog, &self.programs);
        read.map(|(programs, _)| programs).unwrap_or_default()
    }

    /// How many functions and constants are new or have changed.
    pub fn count_changed(&self, target: &Target<'_>) -> usize {
        let pieces = Text::of(&target.mirror).fingerprints();
        pieces.difference(&self.pieces).count()
    }
}
