//! A library or binary on its way to the worker: first copied, and then read.

use super::context::Context;
use crate::build::focus::Unfocused;
use crate::build::instrumented::InstrumentedCopy;
use crate::build::lower::Tokio;
use crate::project::api::{Api, FunctionId};
use crate::project::cargo::Unit;
use crate::project::cargo::invocation::Invocation;
use crate::project::diagrams::Diagrams;
use crate::project::selection::Choice;

/// A unit with the copy of its source that is to get probes.
pub struct CopiedUnit<'a> {
    pub context: &'a Context,
    pub unit: &'a Unit,
    pub instrumented: InstrumentedCopy,
}

/// What is known of a unit once its source and its API have been read.
pub struct Reading {
    /// How the worker is to be compiled.
    pub rustc: Invocation,
    pub tokio: Option<Tokio>,
    pub api: Api,
    /// The dependencies whose types its functions take or give.
    pub dependencies: Vec<String>,
    pub diagrams: Diagrams,
    /// For each function of `api`, whether it is tested, only called, or left alone.
    pub choices: Vec<Choice>,
    /// The functions that get no goals because `--in-diff` does not touch them.
    pub unfocused: Unfocused,
}

impl Reading {
    /// The path of a function, by which two revisions know it for the same.
    pub fn name_of(&self, unit: &Unit, function: FunctionId) -> String {
        self.api[function].full_name(&self.api, &unit.crate_name())
    }
}
