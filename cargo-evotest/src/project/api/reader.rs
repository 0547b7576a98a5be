//! Holds the state that is needed while one crate's rustdoc JSON is read.

use std::collections::HashMap;

use super::Api;
use super::constants::Constants;
use super::json::{Document, Origin};

pub(super) struct JsonReader<'a> {
    pub document: &'a Document,
    pub origin: Origin<'a>,
    pub api: &'a mut Api,
    /// The module in which each item is defined, by id.
    pub parents: HashMap<String, Vec<String>>,
    pub constants: Constants,
}
