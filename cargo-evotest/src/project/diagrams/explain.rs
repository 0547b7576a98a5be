//! Reports a compile error in the code generated from a diagram at the diagram's own line.

use anyhow::anyhow;

use super::model::{Diagrams, owner};
use crate::project::api::{Api, Function};
use crate::project::cargo::Complaint;
use crate::project::source::SiteId;
use crate::util::regex::regex;
use crate::util::usage_error::nearest;

/// Rustc's errors for a value, a path, a pattern, a method and a field that it does not know.
const UNKNOWN_NAME_CODES: [&str; 5] = ["E0425", "E0433", "E0531", "E0599", "E0609"];

impl Diagrams {
    /// Rewrites a compile error in the function at `site` to point at its diagram. Returns `None` if it has no diagram.
    pub fn explain(&self, api: &Api, site: SiteId, error: &Complaint) -> Option<anyhow::Error> {
        let (&id, check) = self
            .checks
            .iter()
            .find(|&(&id, _)| api.functions[id].body.is_some_and(|(own, _)| own == site))?;
        let function = &api.functions[id];
        let model = &self.all[check.model];
        Some(anyhow!(
            "{}:{}: this does not compile in `{}`: {}{}",
            model.file.display(),
            marked_line(&error.before).unwrap_or(model.line),
            function.name,
            error.message,
            hint(api, function, error).unwrap_or_default()
        ))
    }
}

/// The diagram line that the last marker comment in `code` names: 12 for `/*@12*/`.
fn marked_line(code: &str) -> Option<u32> {
    let found = regex!(r"/\*@(\d+)\*/").captures_iter(code).last()?;
    found[1].parse().ok()
}

/// Suggests the most similar known name, if the compile error is about an unknown name.
fn hint(api: &Api, function: &Function, error: &Complaint) -> Option<String> {
    if !UNKNOWN_NAME_CODES.contains(&error.code.as_deref()?) {
        return None;
    }
    let unknown = error.message.split('`').nth(1)?;
    let mut known: Vec<&String> = function.inputs.iter().map(|it| &it.name).collect();
    if let Some(definition) = api.types.get(owner(function)) {
        let fields = definition.variants.iter().flat_map(|it| &it.fields);
        known.extend(fields.map(|field| &field.name));
    }
    let methods = api
        .functions
        .iter()
        .filter(|it| owner(it) == owner(function));
    known.extend(methods.map(|method| &method.name));
    for definition in api.types.values().filter(|it| it.is_enum) {
        known.extend(definition.variants.iter().map(|variant| &variant.name));
    }
    Some(nearest(unknown, known.into_iter().map(String::as_str)))
}
