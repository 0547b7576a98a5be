//! Reads rustdoc's JSON into the API model.
//!
//! Only the fields that are needed are looked up, by name, so a format that adds others still works.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::constants::Constants;
use super::json::{
    Document, Header, NEWEST_FORMAT, OLDEST_FORMAT, Origin, Summary, list, place, tagged,
};
use super::reader::JsonReader;
use super::{Api, Home, paths};

/// Adds the items of one crate's rustdoc JSON to `api`.
pub fn read(document: &Document, origin: Origin<'_>, api: &mut Api) {
    api.std_paths.learn(document);
    let mut reader = JsonReader {
        document,
        origin,
        api,
        parents: HashMap::new(),
        constants: Constants::of(document),
    };
    paths::resolve(&mut reader);
    let mut items: Vec<&Value> = document
        .index
        .values()
        .filter(|item| item["crate_id"] == 0)
        .collect();
    items.sort_by_cached_key(|item| (place(item), item["id"].as_u64()));
    for item in items {
        reader.item(item);
    }
}

impl Document {
    pub fn parse(json: &[u8]) -> Result<Self> {
        let parsed = serde_json::from_slice::<Self>(json);
        let version = match &parsed {
            Ok(document) => document.format_version,
            Err(_) => {
                let header: Header = serde_json::from_slice(json).context(
                    "rustdoc's output is not JSON with a `format_version`; \
                     check that `rustdoc --version` agrees with `rustc --version`",
                )?;
                header.format_version
            }
        };
        if version < OLDEST_FORMAT {
            bail!(
                "this toolchain's rustdoc writes JSON format {version}, and cargo-evotest needs \
                 {OLDEST_FORMAT} or later; use Rust 1.88 or later"
            );
        }
        let checked = parsed.map_err(anyhow::Error::from).and_then(Self::checked);
        checked.with_context(|| {
            format!(
                "cannot read JSON format {version} from this toolchain's rustdoc; cargo-evotest \
                 knows formats {OLDEST_FORMAT} to {NEWEST_FORMAT}, so update it, or use Rust 1.88 \
                 to 1.95"
            )
        })
    }

    /// Fails if a field that we rely on is missing. It would read as empty, and so silently lose part of the API.
    fn checked(self) -> Result<Self> {
        let root = self.item(&self.root);
        ensure!(
            root["inner"]["module"]["items"].is_array(),
            "it has no root module"
        );
        for item in self.index.values() {
            let (kind, content) = tagged(&item["inner"]);
            let is_understood = match kind {
                "function" => content["sig"]["inputs"].is_array(),
                "impl" => content["items"].is_array() && !content["for"].is_null(),
                "struct" => !content["kind"].is_null(),
                "enum" => content["variants"].is_array(),
                _ => true,
            };
            ensure!(is_understood, "an item of kind `{kind}` lacks a field");
        }
        Ok(self)
    }

    pub fn item(&self, id: &Value) -> &Value {
        self.index.get(&id.to_string()).unwrap_or(&Value::Null)
    }

    pub fn items<'a>(&'a self, ids: &'a Value) -> impl Iterator<Item = &'a Value> {
        list(ids).iter().map(|id| self.item(id))
    }

    pub fn members<'a>(&'a self, module: &'a Value) -> impl Iterator<Item = &'a Value> {
        self.items(&module["inner"]["module"]["items"])
    }

    /// The defining path of a module, of this crate or of another.
    pub fn module_path(&self, id: &Value) -> Option<String> {
        let summary = self.paths.get(&id.to_string())?;
        (summary.kind == "module").then(|| summary.path.join("::"))
    }

    pub fn defining_path(&self, id: &Value) -> Option<&[String]> {
        Some(&self.paths.get(&id.to_string())?.path)
    }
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The rustdoc JSON of a crate with one function, whose signature is stored under the key `signature`.
    fn document(version: u32, signature: &str) -> Value {
        json!({
            "format_version": version,
            "root": 0,
            "index": {
                "0": { "id": 0, "crate_id": 0, "inner": { "module": { "items": [1] } } },
                "1": {
                    "id": 1, "crate_id": 0, "name": "f", "visibility": "public",
                    "inner": { "function": { signature: { "inputs": [] } } },
                },
            },
            "paths": { "1": { "crate_id": 0, "path": ["demo", "f"] } },
        })
    }

    fn functions_in(document: &Value) -> Result<usize> {
        let mut api = Api::default();
        let origin = Origin::Local { is_linkable: true };
        read(
            &Document::parse(document.to_string().as_bytes())?,
            origin,
            &mut api,
        );
        Ok(api.functions.len())
    }

    #[test]
    fn the_known_formats_are_read_and_so_is_a_newer_one_of_the_same_shape() {
        for version in [OLDEST_FORMAT, NEWEST_FORMAT, NEWEST_FORMAT + 10] {
            assert_eq!(functions_in(&document(version, "sig")).unwrap(), 1);
        }
    }

    #[test]
    fn an_older_format_is_refused_whether_it_parses_or_not() {
        for document in [document(44, "sig"), json!({ "format_version": 44 })] {
            let error = functions_in(&document).unwrap_err().to_string();
            assert!(
                error.contains("format 44") && error.contains("45 or later"),
                "{error}"
            );
        }
    }

    #[test]
    fn a_newer_format_that_cannot_be_read_is_named_with_the_newest_known() {
        for document in [document(99, "signature"), json!({ "format_version": 99 })] {
            let error = functions_in(&document).unwrap_err().to_string();
            assert!(error.contains("format 99"), "{error}");
            assert!(error.contains(&format!("to {NEWEST_FORMAT}")), "{error}");
        }
    }

    #[test]
    fn output_with_no_version_is_an_error() {
        let error = functions_in(&json!([])).unwrap_err().to_string();
        assert!(error.contains("format_version"), "{error}");
    }
}
