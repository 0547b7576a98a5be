//! Holds the state that is needed while one crate's rustdoc JSON is read, and looks up where its items are.

use std::collections::HashMap;

use serde_json::Value;

use super::constants::Constants;
use super::json::{Document, Origin, Summary, tagged};
use super::{Api, Home};

pub(super) struct JsonReader<'a> {
    pub document: &'a Document,
    pub origin: Origin<'a>,
    pub api: &'a mut Api,
    /// The module in which each item is defined, by id.
    pub parents: HashMap<String, Vec<String>>,
    pub constants: Constants,
}

impl JsonReader<'_> {
    pub fn is_local(&self) -> bool {
        matches!(self.origin, Origin::Local { .. })
    }

    /// The key of an item in [`Api`]: its defining path, or its public path for an item of std.
    pub fn key(&self, id: &Value) -> Option<String> {
        let Summary { crate_id, path, .. } = self.document.paths.get(&id.to_string())?;
        if *crate_id == 0 && self.is_local() {
            return Some(format!("crate::{}", path.get(1..)?.join("::")));
        }
        let in_std = self.api.std_paths.public(path);
        Some(in_std.unwrap_or_else(|| path.join("::")))
    }

    /// The scope in which an item of `module` can be named, going by the item's own visibility alone.
    pub fn home(&self, item: &Value, module: &[String]) -> Option<Home> {
        let (visibility, within) = tagged(&item["visibility"]);
        let path = match (visibility, self.origin) {
            ("public", Origin::Local { is_linkable: false }) | ("crate", Origin::Local { .. }) => {
                &[]
            }
            ("public", _) => return Some(Home::Public),
            (_, Origin::Dependency(_) | Origin::Indirect) => return None,
            ("restricted", _) => {
                let parent = self.document.paths.get(&within["parent"].to_string());
                parent.map_or(module, |parent| &parent.path[1..])
            }
            _ => module,
        };
        Some(Home::Module(path.to_vec()))
    }

    /// The module in which an item is defined, or `None` for a member of an impl or a trait.
    pub fn module_of(&self, id: &Value) -> Option<&[String]> {
        self.parents.get(&id.to_string()).map(Vec::as_slice)
    }
}
