//! Evaluates const generic arguments. rustdoc gives them as source text, so named constants are looked up here.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde_json::Value;

use super::json::{Document, list, place, text};
use super::ty::{Ty, TyHead};

pub(super) struct Constants {
    /// For each name, the file and the value of every constant with that name.
    values: BTreeMap<String, BTreeSet<(PathBuf, Ty)>>,
    /// The file of the item that is being read. A constant in this file wins over others with the same name.
    file: PathBuf,
    pub params: BTreeSet<String>,
}

fn literal(expression: &str) -> Option<Ty> {
    match syn::parse_str(expression).ok()? {
        syn::Lit::Int(number) => Some(Ty::named(number.base10_digits())),
        syn::Lit::Bool(_) => Some(Ty::named(expression)),
        syn::Lit::Char(it) => Some(Ty::named(&format!("'{}'", it.value().escape_default()))),
        _ => None,
    }
}

impl Constants {
    pub fn of(document: &Document) -> Self {
        let mut values: BTreeMap<String, BTreeSet<(PathBuf, Ty)>> = BTreeMap::new();
        for item in document.index.values() {
            let constant = &item["inner"]["constant"]["const"];
            let written = [&constant["value"], &constant["expr"]].map(Value::as_str);
            if let Some(value) = written.into_iter().flatten().find_map(literal) {
                let (file, _) = place(item);
                let name = text(&item["name"]).to_owned();
                values.entry(name).or_default().insert((file, value));
            }
        }
        Self {
            values,
            file: PathBuf::new(),
            params: BTreeSet::new(),
        }
    }

    pub fn enter(&mut self, item: &Value) {
        (self.file, _) = place(item);
        self.params.clear();
    }

    /// Brings the const parameters among `generics` into scope.
    pub fn declare(&mut self, generics: &Value) {
        let params = list(&generics["params"]).iter();
        let constants = params.filter(|param| param["kind"]["const"].is_object());
        self.params
            .extend(constants.map(|param| text(&param["name"]).to_owned()));
    }

    /// Evaluates a const argument: a literal, a const parameter or a named constant. Anything else is unknown.
    pub fn argument(&self, expression: &str) -> Ty {
        let expression = expression.trim_matches(['{', '}', ' ']);
        if let Some(value) = literal(expression) {
            return value;
        }
        if self.params.contains(expression) {
            return Ty::param(expression);
        }
        let name = expression.rsplit("::").next().unwrap_or(expression);
        let namesakes = self.values.get(name).into_iter().flatten();
        match namesakes.min_by_key(|(file, _)| *file != self.file) {
            Some((_, value)) => value.clone(),
            None => Ty::new(TyHead::Unknown("a computed constant"), []),
        }
    }
}
