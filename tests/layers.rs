//! The shape of the source: the order of the stage folders, no ring of imports among files, and one type for each name.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, ImplItem, Item, UseTree, Visibility};

use crate::project::repository;

/// A folder of `cargo-evotest/src` may use only those before it.
const STAGES: &str = "util project model build execute search refine findings write maintain diff report pipeline cli";

const CRATES: [&str; 3] = ["cargo-evotest", "evotest-macros", "evotest-runtime"];

/// For each file, by the path of its module, the others that it names.
type Graph = BTreeMap<String, BTreeSet<String>>;

/// What a file names and defines, but for its tests.
struct Imports {
    /// The path of the module that is being read.
    module: Vec<String>,
    /// Paths from the crate's root. One that may start at a child module is given as if it did.
    found: BTreeSet<Vec<String>>,
    public_types: Vec<String>,
    /// The paths of the modules that are declared for tests only.
    test_modules: Vec<Vec<String>>,
}

impl Imports {
    fn of(module: &[String], source: &str) -> Self {
        let mut imports = Self {
            module: module.to_vec(),
            found: BTreeSet::new(),
            public_types: Vec::new(),
            test_modules: Vec::new(),
        };
        let file = syn::parse_file(source).unwrap();
        if !is_for_tests(&file.attrs) {
            imports.visit_file(&file);
        }
        imports
    }

    fn add(&mut self, path: &[String]) {
        if path.len() < 2 {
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
        self.found.insert(absolute);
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
        if is_for_tests(attributes) {
            return;
        }
        let defined = match item {
            Item::Enum(it) => Some((&it.vis, &it.ident)),
            Item::Struct(it) => Some((&it.vis, &it.ident)),
            Item::Trait(it) => Some((&it.vis, &it.ident)),
            Item::Type(it) => Some((&it.vis, &it.ident)),
            _ => None,
        };
        let public = defined.filter(|(visibility, _)| !matches!(visibility, Visibility::Inherited));
        self.public_types
            .extend(public.map(|(_, name)| name.to_string()));
        // The types that go between the processes are declared inside this macro.
        if let Item::Macro(call) = item
            && call.mac.path.is_ident("wire")
        {
            let tokens: Vec<String> = call
                .mac
                .tokens
                .clone()
                .into_iter()
                .map(|it| it.to_string())
                .collect();
            let definitions = tokens
                .windows(2)
                .filter(|it| it[0] == "struct" || it[0] == "enum");
            self.public_types
                .extend(definitions.map(|it| it[1].clone()));
        }
        visit::visit_item(self, item);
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

    /// `pub(super)` names no item.
    fn visit_visibility(&mut self, _: &Visibility) {}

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

/// The files of a crate that are not for its tests alone.
fn files(name: &str) -> Vec<Imports> {
    let root = repository().join(name).join("src");
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(&root) {
        let path = entry.unwrap().into_path();
        if path.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let relative = path.strip_prefix(&root).unwrap().with_extension("");
        let mut module: Vec<String> = relative.iter().map(|it| it.display().to_string()).collect();
        module.retain(|part| !["mod", "main", "lib"].contains(&part.as_str()));
        files.push(Imports::of(&module, &fs::read_to_string(&path).unwrap()));
    }
    let test_modules: Vec<Vec<String>> = files
        .iter()
        .flat_map(|it| it.test_modules.clone())
        .collect();
    files.retain(|file| !test_modules.iter().any(|it| file.module.starts_with(it)));
    files
}

/// A path leads to the last file along it. So a name that a `mod.rs` exports again counts as that file's.
fn graph(files: &[Imports]) -> Graph {
    let modules: BTreeSet<&[String]> = files.iter().map(|it| &it.module[..]).collect();
    let mut graph = Graph::new();
    for file in files {
        let file_of = |path: &Vec<String>| {
            let mut starts = (1..=path.len()).rev().map(|length| &path[..length]);
            starts
                .find(|it| modules.contains(it))
                .map(|it| it.join("/"))
        };
        let own = file.module.join("/");
        let others = file
            .found
            .iter()
            .filter_map(file_of)
            .filter(|it| *it != own)
            .collect();
        graph.insert(own, others);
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
fn a_stage_uses_only_those_before_it_and_findings_do_not_use_the_search() {
    let graph = graph(&files("cargo-evotest"));
    assert!(graph["pipeline/stages"].contains("search"), "{graph:#?}");
    let stage = |file: &str| file.split('/').next().unwrap().to_owned();
    let position = |file: &str| {
        let position = STAGES.split(' ').position(|it| it == stage(file));
        position.unwrap_or_else(|| panic!("`{file}` is in no stage"))
    };
    let mut wrong = Vec::new();
    for (file, others) in graph.iter().filter(|(file, _)| !file.is_empty()) {
        for other in others {
            let is_forbidden = stage(file) == "findings" && stage(other) == "search";
            if is_forbidden || position(other) > position(file) {
                wrong.push(format!("{file} -> {other}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn no_files_import_each_other_directly_or_in_a_ring() {
    let rings: Vec<String> = CRATES
        .iter()
        .flat_map(|it| rings(&graph(&files(it))))
        .collect();
    assert!(rings.is_empty(), "{rings:#?}");
}

#[test]
fn no_two_public_types_share_a_name() {
    let mut places: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for name in CRATES {
        for file in files(name) {
            for ty in file.public_types {
                places
                    .entry(ty)
                    .or_default()
                    .push(format!("{name}/{}", file.module.join("/")));
            }
        }
    }
    assert!(places.contains_key("TestCase") && places.contains_key("Ending"));
    places.retain(|_, all| all.len() > 1);
    assert!(places.is_empty(), "{places:?}");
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
    let starts = BTreeSet::from_iter(imports.found.iter().map(|path| path[0].as_str()));
    assert_eq!(
        Vec::from_iter(starts).join(" "),
        "a b c d e f g h i j k own"
    );
    assert_eq!(imports.test_modules, [["own", "file", "tests"]]);
}
