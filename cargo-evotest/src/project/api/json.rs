//! The parts of rustdoc's JSON, and small helpers that read them.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

/// The rustdoc JSON format of Rust 1.88, the oldest supported toolchain.
pub(super) const OLDEST_FORMAT: u32 = 45;
/// The rustdoc JSON format of Rust 1.95. Newer ones are still tried, since most changes affect no field we read.
pub(super) const NEWEST_FORMAT: u32 = 57;

/// Which crate a rustdoc document describes, relative to the crate under test.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    /// The crate under test. If other crates cannot link it, none of its items count as public.
    Local { is_linkable: bool },
    /// A dependency, with the name by which the crate under test knows it.
    Dependency(&'a str),
    /// A dependency of a dependency. Its items can be named only through a direct dependency's re-exports.
    Indirect,
}

#[derive(Deserialize)]
pub(super) struct Header {
    pub(super) format_version: u32,
}

#[derive(Deserialize)]
pub struct Document {
    pub(super) format_version: u32,
    pub(super) root: Value,
    pub(super) index: HashMap<String, Value>,
    pub(super) paths: HashMap<String, Summary>,
}

#[derive(Deserialize)]
pub(super) struct Summary {
    pub(super) crate_id: u32,
    pub(super) path: Vec<String>,
    #[serde(default)]
    pub(super) kind: String,
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Splits a JSON-encoded enum value into the variant's name and its content.
pub(super) fn tagged(value: &Value) -> (&str, &Value) {
    match value.as_object().and_then(|object| object.iter().next()) {
        Some((tag, content)) => (tag, content),
        None => (text(value), &Value::Null),
    }
}

pub(super) fn has_attribute(item: &Value, word: &str) -> bool {
    list(&item["attrs"])
        .iter()
        .any(|attribute| attribute.to_string().contains(word))
}

pub(super) fn is_hidden(item: &Value) -> bool {
    has_attribute(item, "doc(hidden)")
}

/// The file and the line at which an item starts.
pub(super) fn place(item: &Value) -> (PathBuf, u32) {
    let span = &item["span"];
    let line = span["begin"][0].as_u64().unwrap_or(0);
    (text(&span["filename"]).into(), line as u32)
}
