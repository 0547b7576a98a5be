//! Pairs each item recorded in the lock file with the item that it has become, where the evidence is clear.

use std::collections::{BTreeMap, BTreeSet};

use crate::maintain::declaration::{Declaration, DeclarationKind, DeclaredInput};
use crate::maintain::type_text;

/// The similarity, from 0 to 1, at which a new name is taken for a rewording of an old one.
const ALIKE_NAMES: f64 = 0.6;

#[derive(Clone)]
pub struct Match {
    pub old: Declaration,
    pub new: Declaration,
    /// For each current parameter or field, its old position, or `None` if it is new.
    pub sources: Vec<Option<usize>>,
}

#[derive(Clone, Default)]
pub struct Matching {
    /// Each item that the lock file knows, by its old path.
    pub old: BTreeMap<String, Declaration>,
    /// The recorded items that still exist, changed or not, keyed by their old paths.
    pub pairs: BTreeMap<String, Match>,
}

/// The evidence that a new item is an old one. The fields are compared in order, so the strongest comes first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Evidence {
    has_name: bool,
    has_shape: bool,
    has_signature: bool,
    has_labels: bool,
    /// Whether the new item has the same output and all the old inputs, perhaps among more.
    keeps_inputs: bool,
    has_parent: bool,
    likeness: f64,
}

impl Match {
    pub fn has_same_inputs(&self) -> bool {
        let positions = (0..self.old.inputs.len()).map(Some);
        self.sources.iter().copied().eq(positions)
    }

    /// The current name of the field or parameter that was called `old`.
    pub fn new_name(&self, old: &str) -> Option<&str> {
        let position = self.old.inputs.iter().position(|it| it.name == old)?;
        let new = self.sources.iter().position(|it| *it == Some(position))?;
        Some(&self.new.inputs[new].name)
    }
}

impl Matching {
    /// Pairs the `old` items with those that exist `now`. A path in `known` is not new, so it is no renamed item.
    pub fn new(old: &[Declaration], now: &[&Declaration], known: &BTreeSet<String>) -> Self {
        let mut matching = Self {
            old: old.iter().map(|it| (it.path.clone(), it.clone())).collect(),
            pairs: BTreeMap::new(),
        };
        // Types are paired first, so that signatures and members can be compared under the types' new names.
        for kind in [
            DeclarationKind::Type,
            DeclarationKind::Trait,
            DeclarationKind::Variant,
            DeclarationKind::Function,
        ] {
            let mut free: Vec<&Declaration> = now.to_vec();
            free.retain(|it| it.kind == kind);
            let mut gone = Vec::new();
            for item in old.iter().filter(|it| it.kind == kind) {
                let path = format!("{}::{}", matching.new_parent(item), item.name());
                match free.iter().position(|it| it.path == path) {
                    Some(position) => matching.pair(item, free.remove(position)),
                    None => gone.push(item),
                }
            }
            free.retain(|it| !known.contains(&it.path));
            matching.pair_likeliest(&gone, &free, now);
        }
        for (path, pair) in matching.pairs.clone() {
            let sources = matching.sources(&pair.old.inputs, &pair.new.inputs);
            matching.pairs.insert(path, Match { sources, ..pair });
        }
        matching
    }

    /// The inverse matching, from new names to old. It only renames, and never adds, removes or reorders inputs.
    pub fn reversed(&self) -> Self {
        let mut reversed = Self::default();
        for pair in self.pairs.values() {
            let mut renamed = pair.new.clone();
            renamed.path = pair.old.path.clone();
            for (input, source) in renamed.inputs.iter_mut().zip(&pair.sources) {
                if let Some(source) = source {
                    input.name = pair.old.inputs[*source].name.clone();
                }
            }
            reversed.old.insert(pair.new.path.clone(), pair.new.clone());
            reversed.pair(&pair.new, &renamed);
        }
        reversed
    }

    /// The recorded items that match no current item.
    pub fn gone(&self) -> impl Iterator<Item = &Declaration> {
        let items = self
            .old
            .values()
            .filter(|it| it.kind != DeclarationKind::Module);
        items.filter(|it| !self.pairs.contains_key(&it.path))
    }

    /// Whether the item with this old path is now in another module. A method or variant moves only with its type.
    pub fn has_moved(&self, path: &str) -> bool {
        let old = &self.old[path];
        let outermost = self.owner(old).unwrap_or(old);
        let pair = self.pairs.get(&outermost.path);
        pair.is_some_and(|it| it.old.parent() != it.new.parent())
    }

    fn pair(&mut self, old: &Declaration, new: &Declaration) {
        let pair = Match {
            old: old.clone(),
            new: new.clone(),
            sources: (0..new.inputs.len()).map(Some).collect(),
        };
        self.pairs.insert(old.path.clone(), pair);
    }

    fn owner(&self, item: &Declaration) -> Option<&Declaration> {
        let parent = self.old.get(item.parent());
        parent.filter(|it| matches!(it.kind, DeclarationKind::Type | DeclarationKind::Trait))
    }

    fn new_parent<'a>(&'a self, item: &'a Declaration) -> &'a str {
        let pair = self.owner(item).and_then(|it| self.pairs.get(&it.path));
        pair.map_or(item.parent(), |it| &it.new.path)
    }

    /// Rewrites a type from the lock file with the current name of each type in it.
    pub fn respelled(&self, ty: &str) -> String {
        type_text::renamed(ty, |name| {
            let is_it = |it: &&Match| it.old.kind == DeclarationKind::Type && it.old.name() == name;
            Some(self.pairs.values().find(is_it)?.new.name())
        })
    }

    fn pair_likeliest(
        &mut self,
        gone: &[&Declaration],
        free: &[&Declaration],
        now: &[&Declaration],
    ) {
        let mut options = Vec::new();
        for &old in gone {
            for &new in free {
                let evidence = self.evidence(old, new, now);
                if self.is_clear_match(old, new, evidence, now) {
                    options.push((evidence, old, new));
                }
            }
        }
        options.sort_by(|a, b| b.0.partial_cmp(&a.0).expect("a likeness is a number"));
        let mut taken = BTreeSet::new();
        for (_, old, new) in options {
            if !self.pairs.contains_key(&old.path) && taken.insert(&new.path) {
                self.pair(old, new);
            }
        }
    }

    fn evidence(&self, old: &Declaration, new: &Declaration, now: &[&Declaration]) -> Evidence {
        let old_types = old.inputs.iter().map(|it| self.respelled(&it.ty));
        let old_labels = old.inputs.iter().map(|it| &it.name);
        let is_kept = |input: &DeclaredInput| {
            let ty = self.respelled(&input.ty);
            new.inputs
                .iter()
                .any(|it| it.name == input.name && it.ty == ty)
        };
        let has_output = self.respelled(&old.output) == new.output;
        Evidence {
            keeps_inputs: has_output && !old.inputs.is_empty() && old.inputs.iter().all(is_kept),
            has_name: old.name() == new.name(),
            has_shape: match old.kind {
                DeclarationKind::Type | DeclarationKind::Trait => {
                    self.keeps_most_members(old, new, now)
                }
                // A shape of 0 means that no body was read, as for a constant or a dependency's function.
                DeclarationKind::Function if old.shape == 0 => false,
                _ => old.shape == new.shape,
            },
            has_signature: old_types.eq(new.inputs.iter().map(|it| it.ty.clone())) && has_output,
            has_labels: old_labels.eq(new.inputs.iter().map(|it| &it.name)),
            has_parent: self.new_parent(old) == new.parent(),
            likeness: strsim::normalized_levenshtein(old.name(), new.name()),
        }
    }

    /// Whether `new` has at least half of the fields, variants and methods that `old` had.
    fn keeps_most_members(
        &self,
        old: &Declaration,
        new: &Declaration,
        now: &[&Declaration],
    ) -> bool {
        let before = members(old, self.old.values());
        let after = members(new, now.iter().copied());
        !before.is_empty() && before.intersection(&after).count() * 2 >= before.len()
    }

    fn is_clear_match(
        &self,
        old: &Declaration,
        new: &Declaration,
        evidence: Evidence,
        now: &[&Declaration],
    ) -> bool {
        let Evidence {
            has_name,
            has_shape,
            has_signature,
            has_labels,
            keeps_inputs,
            has_parent,
            likeness,
        } = evidence;
        let is_alike = likeness >= ALIKE_NAMES;
        let is_owner =
            |it: &&Declaration| it.kind != DeclarationKind::Function && it.path == new.parent();
        match old.kind {
            DeclarationKind::Module => false,
            DeclarationKind::Variant => has_parent && (has_shape || has_signature && is_alike),
            DeclarationKind::Type | DeclarationKind::Trait if has_parent => {
                has_shape || has_signature || is_alike
            }
            DeclarationKind::Type | DeclarationKind::Trait => {
                has_name || has_shape && has_signature && has_labels
            }
            DeclarationKind::Function if has_parent => {
                let has_head = keeps_inputs || has_signature && has_labels;
                has_shape || has_head || is_alike && (has_signature || has_labels)
            }
            // A method on a different type is never assumed to be the same method.
            DeclarationKind::Function if self.owner(old).is_some() || now.iter().any(is_owner) => {
                false
            }
            DeclarationKind::Function if has_name => {
                has_shape || has_signature || has_labels || keeps_inputs
            }
            DeclarationKind::Function => has_shape && (keeps_inputs || has_signature && has_labels),
        }
    }

    /// For each `new` input, the position of the matching `old` one. Inputs match by name, or else by type in order.
    fn sources(&self, old: &[DeclaredInput], new: &[DeclaredInput]) -> Vec<Option<usize>> {
        let namesake = |input: &DeclaredInput| {
            let is_named = !input.name.trim_start_matches('_').is_empty();
            old.iter().position(|it| is_named && it.name == input.name)
        };
        let mut sources: Vec<Option<usize>> = new.iter().map(namesake).collect();
        for (position, input) in new.iter().enumerate() {
            let fits = |it: &usize| {
                !sources.contains(&Some(*it)) && self.respelled(&old[*it].ty) == input.ty
            };
            sources[position] = sources[position].or((0..old.len()).find(fits));
        }
        // A tuple field whose type has changed is assumed to have kept its position.
        for position in 0..new.len() {
            let is_free = old.len() == new.len() && !sources.contains(&Some(position));
            let is_unnamed = new[position].name.is_empty();
            if is_free && is_unnamed && sources[position].is_none() {
                sources[position] = Some(position);
            }
        }
        sources
    }
}

fn members<'a>(
    owner: &'a Declaration,
    all: impl Iterator<Item = &'a Declaration>,
) -> BTreeSet<&'a str> {
    let fields = owner.inputs.iter().map(|it| it.name.as_str());
    let own = all.filter(|it| it.parent() == owner.path);
    let names = fields.chain(own.map(Declaration::name));
    names.filter(|it| !it.is_empty()).collect()
}
