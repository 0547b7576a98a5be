//! Lists the public functions that were added, were removed or changed their signature.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::project::api::{Api, Home};
use crate::project::selection::Choice;

/// The signatures of the public functions, by full name. A trait's impls for several types may share a name.
pub type Signatures = BTreeMap<String, Vec<String>>;

#[derive(Default, Serialize)]
pub struct ApiChanges {
    pub added: Vec<String>,
    pub removed: Vec<String>,
    /// One line for each function whose signature changed, with the old and the new signature.
    pub changed: Vec<String>,
}

pub fn of(api: &Api, choices: &[Choice], crate_name: &str) -> Signatures {
    let mut signatures = Signatures::new();
    for (function, choice) in api.functions.iter().zip(choices) {
        let mut types = function.owner.iter().chain(&function.of_trait);
        let is_named = types.all(|it| !api.is_private(it));
        if function.is_local
            && choice.is_callable
            && choice.home == Home::Public
            && is_named
            && !function.is_hidden
        {
            let inputs: Vec<String> = function.inputs.iter().map(|it| it.ty.to_string()).collect();
            let own = signatures
                .entry(function.full_name(api, crate_name))
                .or_default();
            own.push(format!("({}) -> {}", inputs.join(", "), function.output));
            own.sort();
        }
    }
    signatures
}

impl ApiChanges {
    pub fn add(&mut self, old: &Signatures, new: &Signatures) {
        self.removed
            .extend(old.keys().filter(|it| !new.contains_key(*it)).cloned());
        for (name, now) in new {
            match old.get(name) {
                None => self.added.push(name.clone()),
                Some(before) if before != now => self.changed.push(format!(
                    "{name}: {} is now {}",
                    before.join(" or "),
                    now.join(" or ")
                )),
                Some(_) => {}
            }
        }
    }
}
