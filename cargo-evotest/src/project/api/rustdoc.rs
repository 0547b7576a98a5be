//! Reads rustdoc's JSON into the API model.
//!
//! Only the fields that are needed are looked up, by name, so a format that adds others still works.

use std::collections::HashMap;

use serde_json::Value;

use super::constants::Constants;
use super::json::{Document, Origin, place};
use super::reader::JsonReader;
use super::{Api, paths};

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

#[cfg(test)]
mod tests {
    use anyhow::Result;
    use serde_json::json;

    use super::*;
    use crate::project::api::json::{NEWEST_FORMAT, OLDEST_FORMAT};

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
