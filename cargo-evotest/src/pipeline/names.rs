//! Refuses a `--function`, `--statechart` or `--activity` that names nothing in the selected packages.

use anyhow::{Result, ensure};

use super::reading::Reading;
use super::request::Request;
use crate::project::cargo::Unit;
use crate::project::diagrams::{DiagramRequest, is_named};
use crate::project::selection::{Part, Selection};
use crate::util::usage_error::{UsageError, nearest};

#[derive(Default)]
pub struct KnownNames {
    /// The full names of the functions that tests may be about.
    targets: Vec<String>,
    /// The full names of all functions that have a body.
    functions: Vec<String>,
}

impl KnownNames {
    pub fn add(&mut self, unit: &Unit, reading: &Reading) {
        let crate_name = unit.crate_name();
        for (function, choice) in reading.api.functions.iter().zip(&reading.choices) {
            let name = function.full_name(&reading.api, &crate_name);
            if choice.part == Part::Target {
                self.targets.push(name.clone());
            }
            if function.body.is_some() {
                self.functions.push(name);
            }
        }
    }

    pub fn check(&self, selection: &Selection, request: &Request) -> Result<()> {
        ensure!(
            selection.only.is_empty() || self.targets.iter().any(|it| selection.admits(it)),
            UsageError(
                "no function matches `--function`; `cargo evotest list` shows their names"
                    .to_owned()
            )
        );
        let functions: Vec<&str> = self.functions.iter().map(String::as_str).collect();
        let owners: Vec<&str> = functions
            .iter()
            .filter_map(|name| Some(name.rsplit_once("::")?.0))
            .filter(|owner| owner.contains("::") && !owner.ends_with('>'))
            .collect();
        check_requests("type with methods", &request.statechart, &owners)?;
        check_requests("function", &request.activity, &functions)
    }
}

fn check_requests(noun: &str, requests: &[DiagramRequest], known: &[&str]) -> Result<()> {
    for name in requests.iter().map(DiagramRequest::item) {
        if !known.iter().any(|full| is_named(full, name)) {
            let hint = nearest(name, known.iter().filter_map(|it| it.rsplit("::").next()));
            return Err(UsageError(format!("there is no {noun} `{name}`{hint}")).into());
        }
    }
    Ok(())
}
