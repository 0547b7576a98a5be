//! Works out by which path each item can be imported. rustdoc gives only where it is defined.

use std::collections::{BTreeSet, VecDeque};

use serde_json::Value;

use super::rustdoc::{Origin, Reader, is_hidden, place, tagged, text};
use super::{Home, Import, Module};

/// The path by which std exports an item that it defines under `module::inner::..::name`.
pub fn in_std(module: &str, inner: &str, name: &str) -> String {
    const COLLECTIONS: [&str; 7] = [
        "BTreeMap",
        "BTreeSet",
        "BinaryHeap",
        "HashMap",
        "HashSet",
        "LinkedList",
        "VecDeque",
    ];
    match (module, inner) {
        ("sync", "atomic" | "mpsc") => format!("std::sync::{inner}::{name}"),
        ("collections", "vec_deque" | "binary_heap" | "linked_list")
            if !COLLECTIONS.contains(&name) =>
        {
            format!("std::collections::{inner}::{name}")
        }
        _ => format!("std::{module}::{name}"),
    }
}

/// One way to reach the members of a module.
struct Route<'a> {
    module: &'a Value,
    prefix: String,
    home: Home,
    through_glob: bool,
}

/// Fills in the modules and the imports of a crate.
pub fn resolve(reader: &mut Reader<'_>) {
    let document = reader.document;
    let root = document.item(&document.root);
    note_definitions(reader, root, Vec::new());

    let (prefix, home) = match reader.origin {
        Origin::Local { is_linkable: false } => ("crate", Home::Module(Vec::new())),
        Origin::Local { is_linkable: true } => ("crate", Home::Public),
        Origin::Dependency(name) => (name, Home::Public),
    };
    // Breadth first, so that the first path found for each home is a shortest one.
    let mut queue = VecDeque::from([Route {
        module: root,
        prefix: prefix.to_owned(),
        home,
        through_glob: false,
    }]);
    let mut visited = BTreeSet::new();
    while let Some(route) = queue.pop_front() {
        let id = route.module["id"].to_string();
        if visited.insert((id, route.home.clone(), route.through_glob)) {
            for member in document.items(&route.module["inner"]["module"]["items"]) {
                queue.extend(follow(reader, &route, member));
            }
        }
    }
}

/// Notes the path of a member, or gives the route to it if it is a module.
fn follow<'a>(reader: &mut Reader<'a>, route: &Route<'_>, member: &Value) -> Option<Route<'a>> {
    let home = route.home.meet(&own_home(reader, member)?)?.clone();
    let (kind, import) = tagged(&member["inner"]);
    let named = if kind == "use" { import } else { member };
    let is_glob = named["is_glob"] == true;
    let name = text(&named["name"]);
    let path = format!("{}::{name}", route.prefix);

    let target = reader.document.item(&named["id"]);
    if target["inner"]["module"].is_object() {
        return Some(Route {
            module: target,
            prefix: if is_glob { route.prefix.clone() } else { path },
            home,
            through_glob: is_glob,
        });
    }
    let key = reader.key(&named["id"])?;
    if is_glob || name == "_" || key.starts_with("std::") {
        return None;
    }
    let known = reader.api.imports.get(&key);
    let is_wider = known.is_none_or(|known| known.home != home && home.contains(&known.home));
    if is_wider {
        reader.api.imports.insert(key, Import { path, home });
    }
    None
}

fn own_home(reader: &Reader<'_>, member: &Value) -> Option<Home> {
    let module = reader.module_of(&member["id"]).unwrap_or_default();
    // What is hidden from the docs is no part of the public API.
    if is_hidden(member) && member["inner"]["function"].is_null() {
        reader.is_local().then(|| Home::Module(module.to_vec()))
    } else {
        reader.home(member, module)
    }
}

fn note_definitions(reader: &mut Reader<'_>, module: &Value, path: Vec<String>) {
    if reader.is_local() {
        let (file, line) = place(module);
        let entry = Module {
            file,
            line,
            closing: None,
        };
        reader.api.modules.insert(path.clone(), entry);
    }
    for member in reader.document.items(&module["inner"]["module"]["items"]) {
        reader
            .parents
            .insert(member["id"].to_string(), path.clone());
        if member["inner"]["module"].is_object() {
            let mut inner = path.clone();
            inner.push(text(&member["name"]).to_owned());
            note_definitions(reader, member, inner);
        }
    }
}
