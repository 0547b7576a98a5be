//! What is known of a library or binary once it has been read.

use crate::build::focus::Unfocused;
use crate::build::lower::Tokio;
use crate::project::api::Api;
use crate::project::cargo::invocation::Invocation;
use crate::project::diagrams::Diagrams;
use crate::project::selection::Choice;

pub struct Reading {
    /// How the worker is to be compiled.
    pub rustc: Invocation,
    pub tokio: Option<Tokio>,
    pub api: Api,
    /// The dependencies whose types its functions take or give.
    pub dependencies: Vec<String>,
    pub diagrams: Diagrams,
    /// One for each function of `api`.
    pub choices: Vec<Choice>,
    /// The sites that the diff leaves out.
    pub unfocused: Unfocused,
}
