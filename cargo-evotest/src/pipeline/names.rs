//! Refuses a name on the command line that no package has.

use anyhow::{Result, ensure};

use super::read::Reading;
use crate::cargo::Unit;
use crate::models::{Request, is_named};
use crate::options::SelectionOptions;
use crate::selection::{Part, Selection};
use crate::usage::{Usage, nearest};

#[derive(Default)]
pub struct Names {
    is_any_selected: bool,
    /// The full names of all functions that have a body.
    functions: Vec<String>,
}

impl Names {
    pub fn add(&mut self, unit: &Unit, reading: &Reading) {
        self.is_any_selected |= reading.choices.iter().any(|it| it.part == Part::Target);
        let crate_name = unit.crate_name();
        for function in reading.api.functions.iter().filter(|it| it.body.is_some()) {
            self.functions
                .push(function.full_name(&reading.api, &crate_name));
        }
    }

    pub fn check(&self, selection: &Selection, options: &SelectionOptions) -> Result<()> {
        ensure!(
            self.is_any_selected || selection.only.is_empty(),
            Usage(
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
        check_requests("type with methods", &options.statechart, &owners)?;
        check_requests("function", &options.activity, &functions)
    }
}

fn check_requests(noun: &str, requests: &[Request], known: &[&str]) -> Result<()> {
    for name in requests.iter().map(Request::item) {
        if !known.iter().any(|full| is_named(full, name)) {
            let hint = nearest(name, known.iter().filter_map(|it| it.rsplit("::").next()));
            return Err(Usage(format!("there is no {noun} `{name}`{hint}")).into());
        }
    }
    Ok(())
}
