//! Describes how an item has changed. Each phrase completes a message that starts with "Followed".

use super::matching::Match;
use crate::maintain::declaration::{Declaration, DeclarationKind};

pub fn change(pair: &Match) -> Vec<String> {
    let shown = |it: &Declaration| it.path.trim_start_matches("crate::").to_owned();
    let Match { old, new, sources } = pair;
    let item = shown(new);
    let mut notes = Vec::new();
    if old.path != new.path {
        notes.push(format!("`{}` to `{item}`", shown(old)));
    }
    let noun = match new.kind {
        DeclarationKind::Function => "parameter",
        _ => "field",
    };
    let label = |declaration: &Declaration, position: usize| {
        let name = &declaration.inputs[position].name;
        match name.as_str() {
            "" => format!("{noun} {position} of `{item}`"),
            _ => format!("{noun} `{name}` of `{item}`"),
        }
    };
    for (position, source) in sources.iter().enumerate() {
        match source.map(|it| &old.inputs[it].name) {
            None => notes.push(format!("the new {}", label(new, position))),
            Some(name)
                if new.kind != DeclarationKind::Function && *name != new.inputs[position].name =>
            {
                notes.push(format!("`{name}` to the {}", label(new, position)));
            }
            Some(_) => {}
        }
    }
    let dropped = (0..old.inputs.len()).filter(|it| !sources.contains(&Some(*it)));
    notes.extend(dropped.map(|it| format!("the removal of the {}", label(old, it))));
    if !sources.iter().flatten().is_sorted() {
        notes.push(format!("the new order of the {noun}s of `{item}`"));
    }
    if notes.is_empty() && old.output != new.output {
        notes.push(format!("the new result type of `{item}`"));
    }
    notes
}
