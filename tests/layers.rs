//! The top-level modules of `cargo-evotest/src` depend on each other one way only.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, ImplItem, Item, UseTree};

use crate::project::repository;

/// The modules that turn the command line into each stage's own settings.
const TOP: [&str; 2] = ["main", "pipeline"];

/// For each top-level module, the others that it names.
type Graph = BTreeMap<String, BTreeSet<String>>;

/// Collects the first segment, from the crate's root, of each path that starts with `crate` or
/// `super`.
struct Imports {
    /// The path of the module that is being read.
    module: Vec<String>,
    found: BTreeSet<String>,
    /// The paths of the modules that are declared for tests only.
    test_modules: Vec<Vec<String>>,
}

impl Imports {
    fn of(module: &[String], source: &str) -> Self {
        let mut imports = Self {
            module: module.to_vec(),
            found: BTreeSet::new(),
            test_modules: Vec::new(),
        };
        let file = syn::parse_file(source).unwrap();
        if !is_for_tests(&file.attrs) {
            imports.visit_file(&file);
        }
        imports
    }

    fn add(&mut self, path: &[String]) {
        if !matches!(
            path.first().map(String::as_str),
            Some("crate" | "super" | "self")
        ) {
            return;
        }
        let mut absolute = self.module.clone();
        for segment in path {
            match segment.as_str() {
                "crate" => absolute.clear(),
                "super" => drop(absolute.pop()),
                "self" => {}
                _ => absolute.push(segment.clone()),
            }
        }
        self.found.extend(absolute.into_iter().next());
    }

    fn add_use(&mut self, mut path: Vec<String>, tree: &UseTree) {
        match tree {
            UseTree::Path(inner) => {
                path.push(inner.ident.to_string());
                return self.add_use(path, &inner.tree);
            }
            UseTree::Group(group) => {
                for item in &group.items {
                    self.add_use(path.clone(), item);
                }
                return;
            }
            UseTree::Name(name) => path.push(name.ident.to_string()),
            UseTree::Rename(rename) => path.push(rename.ident.to_string()),
            UseTree::Glob(_) => path.push("*".to_owned()),
        }
        self.add(&path);
    }

    /// A macro's input need not parse, so any names that are joined by `::` count as a path.
    fn add_tokens(&mut self, tokens: TokenStream) {
        let mut path: Vec<String> = Vec::new();
        let mut colons = 0;
        for token in tokens {
            if matches!(&token, TokenTree::Punct(punct) if punct.as_char() == ':') {
                colons += 1;
                continue;
            }
            if colons != 2 {
                self.add(&path);
                path.clear();
            }
            colons = 0;
            match token {
                TokenTree::Ident(ident) => path.push(ident.to_string()),
                TokenTree::Group(group) if path.is_empty() => self.add_tokens(group.stream()),
                TokenTree::Group(group) => {
                    if let Ok(tree) = syn::parse_str(&group.to_string()) {
                        self.add_use(path.clone(), &tree);
                    }
                }
                TokenTree::Punct(_) | TokenTree::Literal(_) => {}
            }
        }
        self.add(&path);
    }
}

impl Visit<'_> for Imports {
    fn visit_item(&mut self, item: &Item) {
        let attributes: &[Attribute] = match item {
            Item::Const(it) => &it.attrs,
            Item::Enum(it) => &it.attrs,
            Item::Fn(it) => &it.attrs,
            Item::Impl(it) => &it.attrs,
            Item::Macro(it) => &it.attrs,
            Item::Static(it) => &it.attrs,
            Item::Struct(it) => &it.attrs,
            Item::Trait(it) => &it.attrs,
            Item::Type(it) => &it.attrs,
            Item::Use(it) => &it.attrs,
            _ => &[],
        };
        if !is_for_tests(attributes) {
            visit::visit_item(self, item);
        }
    }

    fn visit_impl_item(&mut self, item: &ImplItem) {
        if !matches!(item, ImplItem::Fn(it) if is_for_tests(&it.attrs)) {
            visit::visit_impl_item(self, item);
        }
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        self.module.push(item.ident.to_string());
        if is_for_tests(&item.attrs) {
            self.test_modules.push(self.module.clone());
        } else {
            visit::visit_item_mod(self, item);
        }
        self.module.pop();
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(Vec::new(), &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let segments: Vec<String> = path
            .segments
            .iter()
            .map(|it| it.ident.to_string())
            .collect();
        self.add(&segments);
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.add_tokens(call.tokens.clone());
    }
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| {
        matches!(&attribute.meta, syn::Meta::List(list)
            if list.path.is_ident("cfg") && list.tokens.to_string() == "test")
    })
}

fn graph() -> Graph {
    let root = repository().join("cargo-evotest/src");
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(&root) {
        let path = entry.unwrap().into_path();
        if path.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let relative = path.strip_prefix(&root).unwrap().with_extension("");
        let mut module: Vec<String> = relative.iter().map(|it| it.display().to_string()).collect();
        module.retain(|part| part != "mod" && part != "main");
        files.push(Imports::of(&module, &fs::read_to_string(&path).unwrap()));
    }
    let test_modules: Vec<&Vec<String>> = files.iter().flat_map(|it| &it.test_modules).collect();
    let mut graph = Graph::new();
    for file in &files {
        if !test_modules.iter().any(|it| file.module.starts_with(it)) {
            let name = file.module.first().map_or("main", String::as_str);
            let others = file.found.iter().filter(|other| *other != name);
            graph
                .entry(name.to_owned())
                .or_default()
                .extend(others.cloned());
        }
    }
    graph
}

/// A shortest way from `start` back to itself, such as `a -> b -> a`.
fn ring_through(graph: &Graph, start: &str) -> Option<String> {
    let mut seen = BTreeSet::new();
    let mut pending = VecDeque::from([(start, start.to_owned())]);
    while let Some((module, way)) = pending.pop_front() {
        for next in graph.get(module).into_iter().flatten() {
            let way = format!("{way} -> {next}");
            if next == start {
                return Some(way);
            }
            if seen.insert(next) {
                pending.push_back((next, way));
            }
        }
    }
    None
}

fn rings(graph: &Graph) -> Vec<String> {
    graph
        .keys()
        .filter_map(|it| ring_through(graph, it))
        .collect()
}

#[test]
fn no_modules_import_each_other_directly_or_in_a_ring() {
    let graph = graph();
    assert!(graph["pipeline"].contains("search"), "{graph:#?}");
    let rings = rings(&graph);
    assert!(rings.is_empty(), "{rings:#?}");
}

#[test]
fn only_the_top_imports_the_options() {
    let mut graph = graph();
    assert!(graph["pipeline"].contains("options"), "{graph:#?}");
    graph.retain(|name, imports| imports.contains("options") && !TOP.contains(&name.as_str()));
    assert!(graph.is_empty(), "{:?}", graph.keys());
}

#[test]
fn a_ring_is_found_and_a_diamond_is_none() {
    let mut graph = Graph::new();
    for (from, to) in [("a", "b"), ("a", "c"), ("b", "d"), ("c", "d"), ("d", "e")] {
        graph
            .entry(from.to_owned())
            .or_default()
            .insert(to.to_owned());
    }
    assert!(rings(&graph).is_empty());
    graph.insert("e".to_owned(), BTreeSet::from(["b".to_owned()]));
    assert_eq!(
        rings(&graph),
        ["b -> d -> e -> b", "d -> e -> b -> d", "e -> b -> d -> e"]
    );
}

#[test]
fn every_way_to_name_a_module_is_seen_but_not_in_tests() {
    let source = r#"
        use crate::{a, b::{One, Two}, c as renamed};
        use super::super::d::*;
        use super::sibling::Three;
        use std::fmt;
        mod inner { use super::super::super::e; }
        pub(crate) fn function(_: Vec<crate::f::Four>) {
            crate::g::call();
            crate::h::shout!("crate::text {}", [Five { field: crate::i::SIX }]);
        }
        macro_rules! rule { () => { use $crate::{j, k::Seven}; } }
        #[cfg(test)] use crate::x;
        #[cfg(test)] mod tests { use crate::y; }
        impl One { #[cfg(test)] fn helper() { crate::z::call() } }
    "#;
    let imports = Imports::of(&["own".to_owned(), "file".to_owned()], source);
    assert_eq!(
        Vec::from_iter(imports.found).join(" "),
        "a b c d e f g h i j k own"
    );
    assert_eq!(imports.test_modules, [["own", "file", "tests"]]);
}
