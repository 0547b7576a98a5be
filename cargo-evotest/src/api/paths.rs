//! Works out by which path each item can be imported. rustdoc gives only where it is defined.

use std::collections::{BTreeSet, VecDeque};

use serde_json::Value;

use super::rustdoc::{Origin, Reader, has_attribute, list, place, tagged, text};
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

pub fn resolve(reader: &mut Reader<'_>) {
    let document = reader.document;
    let root = document.item(&document.root);
    note_definitions(reader, root, Vec::new());

    let (start, home) = match reader.origin {
        Origin::Local { is_linkable: false } => ("crate", Home::Module(Vec::new())),
        Origin::Local { is_linkable: true } => ("crate", Home::Public),
        Origin::Dependency(name) => (name, Home::Public),
    };
    // Breadth first, so that the first path found for each home is a shortest one.
    let mut queue = VecDeque::from([(root, start.to_owned(), home, false)]);
    let mut visited = BTreeSet::new();
    while let Some((module, prefix, outer, through_glob)) = queue.pop_front() {
        if !visited.insert((module["id"].to_string(), outer.clone(), through_glob)) {
            continue;
        }
        for member in list(&module["inner"]["module"]["items"])
            .iter()
            .map(|id| document.item(id))
        {
            let defined_in = reader
                .parents
                .get(&member["id"].to_string())
                .cloned()
                .unwrap_or_default();
            // What is hidden from the docs is no part of the public API.
            let own =
                if has_attribute(member, "doc(hidden)") && member["inner"]["function"].is_null() {
                    reader.is_local().then_some(Home::Module(defined_in))
                } else {
                    reader.home(member, &defined_in)
                };
            let Some(home) = own.and_then(|own| outer.meet(&own).cloned()) else {
                continue;
            };
            let (id, name, is_glob) = match tagged(&member["inner"]) {
                ("use", import) => (
                    &import["id"],
                    text(&import["name"]),
                    import["is_glob"] == true,
                ),
                _ => (&member["id"], text(&member["name"]), false),
            };
            let path = format!("{prefix}::{name}");
            if document.item(id)["inner"]["module"].is_object() {
                queue.push_back((
                    document.item(id),
                    if is_glob { prefix.clone() } else { path },
                    home,
                    is_glob,
                ));
            } else if let Some(key) = reader
                .key(id)
                .filter(|key| !is_glob && name != "_" && !key.starts_with("std::"))
            {
                let known = reader.api.imports.get(&key);
                if known.is_none_or(|known| known.home != home && home.contains(&known.home)) {
                    reader.api.imports.insert(key, Import { path, home });
                }
            }
        }
    }
}

fn note_definitions(reader: &mut Reader<'_>, module: &Value, path: Vec<String>) {
    if reader.is_local() {
        let (file, line) = place(module);
        reader.api.modules.insert(
            path.clone(),
            Module {
                file,
                line,
                closing: None,
            },
        );
    }
    for member in list(&module["inner"]["module"]["items"])
        .iter()
        .map(|id| reader.document.item(id))
    {
        reader
            .parents
            .insert(member["id"].to_string(), path.clone());
        if member["inner"]["module"].is_object() {
            note_definitions(
                reader,
                member,
                [&path[..], &[text(&member["name"]).to_owned()]].concat(),
            );
        }
    }
}
