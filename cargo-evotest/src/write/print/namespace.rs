//! Decides what items are called in a file, and collects what the file must import and define.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::catalog::Catalog;
use crate::model::syntax::{Binding, FullPaths, Item, Printer, Scope};
use crate::project::rust_version::RustVersion;
use crate::util::identifier::identifier;

/// An import must not hide these.
const PRELUDE: &str = "AsMut AsRef Box Clone Copy Default Drop Eq Err Extend Fn From Into \
    IntoIterator Iterator None Ok Option Ord PartialEq PartialOrd Result Send Sized Some String \
    Sync ToOwned ToString Vec drop std";

#[derive(Clone)]
pub struct Namespace<'a> {
    pub(super) catalog: &'a Catalog,
    /// What stands for `crate` at the start of a path.
    root: &'a str,
    existing: Vec<Binding>,
    /// It may import nothing more.
    is_closed: bool,
    /// The path behind each name that is to be imported.
    imports: BTreeMap<String, String>,
    /// Traits that are needed in scope, but whose names are taken.
    anonymous: BTreeSet<String>,
    helpers: BTreeMap<String, String>,
}

impl Scope for Namespace<'_> {
    fn name(&mut self, item: &Item) -> String {
        match item {
            Item::Plain(name) => name.clone(),
            Item::Helper(name) => {
                self.define(name);
                name.clone()
            }
            Item::Imported(_) => self.import(item),
        }
    }

    fn import_trait(&mut self, item: &Item) {
        let path = self.name(item);
        let is_there = self
            .existing
            .iter()
            .any(|it| it.name == "_" && it.path == path);
        if path.contains("::") && !is_there && !self.is_closed {
            self.anonymous.insert(path);
        }
    }

    fn is_for_people(&self) -> bool {
        true
    }

    fn rust_version(&self) -> RustVersion {
        self.catalog.rust_version
    }
}

impl<'a> Namespace<'a> {
    pub fn new(catalog: &'a Catalog, root: &'a str, existing: Vec<Binding>) -> Self {
        Self {
            catalog,
            root,
            existing,
            is_closed: false,
            imports: BTreeMap::new(),
            anonymous: BTreeSet::new(),
            helpers: BTreeMap::new(),
        }
    }

    /// That of a function which has its own imports and helpers.
    pub fn nested(&self) -> Self {
        let imported = self
            .imports
            .iter()
            .map(|(name, path)| (name.as_str(), path.as_str()));
        let anonymous = self.anonymous.iter().map(|path| ("_", path.as_str()));
        let defined = self.helpers.keys().map(|name| (name.as_str(), ""));
        let added = imported
            .chain(anonymous)
            .chain(defined)
            .map(|(name, path)| Binding {
                name: name.to_owned(),
                path: path.to_owned(),
            });
        Self::new(
            self.catalog,
            self.root,
            self.existing.iter().cloned().chain(added).collect(),
        )
    }

    /// That of a function which is written already, and has these names of its own.
    pub fn closed(&self, own: &[Binding]) -> Self {
        let mut inner = self.nested();
        inner.existing.splice(0..0, own.iter().cloned());
        inner.is_closed = true;
        inner
    }

    /// Of the items that share a name, lets the one have it that stands most often in `items`.
    pub fn import_most_used(&mut self, items: &[Item]) {
        let mut counts: BTreeMap<&Item, usize> = BTreeMap::new();
        for item in items.iter().filter(|it| matches!(it, Item::Imported(_))) {
            *counts.entry(item).or_default() += 1;
        }
        let mut ranked = Vec::from_iter(counts);
        ranked.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        for (item, _) in ranked {
            self.import(item);
        }
    }

    fn define(&mut self, name: &str) {
        let is_there = self.existing.iter().any(|it| it.name == name);
        if is_there || self.helpers.contains_key(name) {
            return;
        }
        // A helper may name itself.
        self.helpers.insert(name.to_owned(), String::new());
        let definition = &self.catalog.helpers[name].definition;
        let code = Printer(self).definition(definition);
        self.helpers
            .insert(name.to_owned(), super::statement::items(&code));
    }

    fn import(&mut self, item: &Item) -> String {
        let path = FullPaths::default().name(item);
        let path = match path.strip_prefix("crate::") {
            Some(rest) => format!("{}::{rest}", self.root),
            None => path,
        };
        let name = identifier(item.name());
        let is_free = !self.is_closed
            && !PRELUDE.split(' ').any(|word| word == name)
            && !self.catalog.helpers.contains_key(&name);
        let holder = match self.existing.iter().find(|it| it.name == name) {
            Some(binding) => &binding.path,
            None if is_free => self.imports.entry(name.clone()).or_insert(path.clone()),
            None => return path,
        };
        if *holder == path { name } else { path }
    }

    /// Those that the code so far needs, which the caller then has to write.
    pub fn take_imports(&mut self) -> Vec<Binding> {
        let named = std::mem::take(&mut self.imports).into_iter();
        let anonymous = std::mem::take(&mut self.anonymous).into_iter();
        let all = named.chain(anonymous.map(|path| ("_".to_owned(), path)));
        all.map(|(name, path)| Binding { name, path }).collect()
    }

    /// The imports and helpers that the code so far needs, each paragraph followed by a blank line.
    pub fn preamble(mut self) -> String {
        let mut paragraphs = vec![imports(self.take_imports())];
        paragraphs.extend(self.helpers.into_values());
        paragraphs.retain(|paragraph| !paragraph.is_empty());
        paragraphs
            .iter()
            .map(|paragraph| format!("{paragraph}\n"))
            .collect()
    }
}

/// A paragraph for std, and one for the rest.
pub fn imports(bindings: Vec<Binding>) -> String {
    let (library, others): (Vec<_>, Vec<_>) = bindings
        .into_iter()
        .partition(|it| it.path.starts_with("std::"));
    let mut paragraphs = vec![use_items(&library), use_items(&others)];
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    paragraphs.join("\n")
}

/// One for each module.
fn use_items(bindings: &[Binding]) -> String {
    let mut modules: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for Binding { name, path } in bindings {
        let Some((module, own)) = path.rsplit_once("::") else {
            continue;
        };
        let renaming = if own == name {
            String::new()
        } else {
            format!(" as {name}")
        };
        modules
            .entry(module)
            .or_default()
            .push(format!("{own}{renaming}"));
    }
    let item = |(module, names): (&str, Vec<String>)| match &names[..] {
        [only] => format!("use {module}::{only};\n"),
        _ => format!("use {module}::{{{}}};\n", names.join(", ")),
    };
    modules.into_iter().map(item).collect()
}
