//! What `output` needs to know about one library or binary.

use std::path::Path;

use crate::api::Api;
use crate::cargo::{Unit, Workspace};
use crate::mirror::Mirror;
use crate::models::Models;
use crate::search::Problem;
use crate::secrets::Secrets;
use crate::selection::Choice;

pub struct Subject<'a> {
    pub workspace: &'a Workspace,
    pub unit: &'a Unit,
    /// Holds all that is built for it.
    pub folder: &'a Path,
    pub mirror: &'a Mirror,
    pub api: &'a Api,
    /// The dependencies whose types its functions take or give.
    pub dependencies: &'a [String],
    /// One for each function of `api`.
    pub choices: &'a [Choice],
    pub models: &'a Models,
    pub problem: &'a Problem,
    pub secrets: &'a Secrets,
}
