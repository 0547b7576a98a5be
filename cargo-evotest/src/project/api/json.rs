//! The parts of rustdoc's JSON, and small helpers that read them.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

/// The format of Rust 1.88, the oldest toolchain that is supported.
pub(super) const OLDEST_FORMAT: u32 = 45;
/// The format of Rust 1.95. A newer one is tried, since most changes leave what is read alone.
pub(super) const NEWEST_FORMAT: u32 = 57;

/// Which crate a document is about, and how tests see it.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    /// The crate under test. Unless other crates can link it, nothing in it is public.
    Local { is_linkable: bool },
    /// A dependency, with the name by which the crate under test knows it.
    Dependency(&'a str),
    /// A dependency of those, whose items can be named only as they export them.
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

/// The name and the content of an enum's variant.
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
