//! What the ledger keeps of the crate's items, so that `update` can tell what has become of each.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use super::layout::Destination;
use super::ledger;
use crate::api::ty::Ty;
use crate::api::{Api, Function, FunctionId, Home, Style, Variant};
use crate::mirror::Mirror;
use crate::source::regex;

const SEPARATOR: &str = " | ";
const KINDS: [(Kind, &str); 5] = [
    (Kind::Module, "mod"),
    (Kind::Type, "type"),
    (Kind::Trait, "trait"),
    (Kind::Variant, "variant"),
    (Kind::Function, "fn"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// The one that private tests are a child of.
    Module,
    Type,
    Trait,
    Variant,
    /// Also a method or a constant.
    Function,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    pub kind: Kind,
    /// As a test names it, from `crate` on.
    pub path: String,
    /// Its parameters or its fields.
    pub inputs: Vec<Input>,
    pub output: String,
    /// A hash of a function's body without its names, or the position of a variant.
    pub shape: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    /// Empty for a field of a tuple.
    pub name: String,
    pub ty: String,
}

/// An item that the crate has now.
pub struct Declared<'a> {
    pub declaration: Declaration,
    pub function: Option<FunctionId>,
    /// Those of its inputs.
    pub types: Vec<&'a Ty>,
    /// Whether a test outside the crate can name it.
    pub is_public: bool,
    file: Option<&'a Path>,
}

/// The crate's items, by their paths.
pub struct Declarations<'a>(pub BTreeMap<String, Declared<'a>>);

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let parts = text.split(|it: char| !it.is_alphanumeric() && it != '_');
    parts.filter(|it| !it.is_empty())
}

impl Declaration {
    pub fn bare(kind: Kind, path: String) -> Self {
        Self {
            kind,
            path,
            inputs: Vec::new(),
            output: String::new(),
            shape: 0,
        }
    }

    pub fn name(&self) -> &str {
        self.path.rsplit("::").next().unwrap_or_default()
    }

    /// The path of its module, or of its type.
    pub fn parent(&self) -> &str {
        self.path.rsplit_once("::").map_or("", |(parent, _)| parent)
    }

    pub fn has_receiver(&self) -> bool {
        self.inputs.first().is_some_and(|it| it.name == "self")
    }

    pub fn parse(line: &str) -> Option<Self> {
        let parts: Vec<&str> = line.trim_end().split(SEPARATOR).collect();
        let [head, inputs @ .., output, shape] = &parts[..] else {
            return None;
        };
        let (word, path) = head.split_once(' ')?;
        let input = |text: &&str| {
            let (name, ty) = text.split_once(": ")?;
            Some(Input {
                name: name.to_owned(),
                ty: ty.to_owned(),
            })
        };
        Some(Self {
            kind: KINDS.iter().find(|(_, own)| *own == word)?.0,
            path: path.to_owned(),
            inputs: inputs.iter().map(input).collect::<Option<_>>()?,
            output: output.strip_prefix("->")?.trim().to_owned(),
            shape: u32::from_str_radix(shape, 16).ok()?,
        })
    }
}

impl fmt::Display for Declaration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = KINDS.iter().find(|(kind, _)| *kind == self.kind);
        write!(f, "{} {}", word.map_or("", |it| it.1), self.path)?;
        for Input { name, ty } in &self.inputs {
            write!(f, "{SEPARATOR}{name}: {ty}")?;
        }
        let output = format!("-> {}", self.output);
        let output = output.trim_end();
        write!(f, "{SEPARATOR}{output}{SEPARATOR}{:x}", self.shape)
    }
}

impl<'a> Declared<'a> {
    pub fn is_in(&self, sources: &[&Path]) -> bool {
        self.file.is_some_and(|it| sources.contains(&it))
    }

    fn new(kind: Kind, path: String, inputs: Vec<(&str, &'a Ty)>) -> Self {
        let mut declaration = Declaration::bare(kind, path);
        declaration
            .inputs
            .extend(inputs.iter().map(|(name, ty)| Input {
                name: (*name).to_owned(),
                ty: ty.to_string(),
            }));
        Self {
            declaration,
            function: None,
            types: inputs.into_iter().map(|(_, ty)| ty).collect(),
            is_public: true,
            file: None,
        }
    }
}

fn fields(variant: &Variant) -> Vec<(&str, &Ty)> {
    let all = variant.fields.iter();
    match variant.style {
        Style::Named => all.map(|it| (it.name.as_str(), &it.ty)).collect(),
        Style::Unit | Style::Tuple => all.map(|it| ("", &it.ty)).collect(),
    }
}

/// `None` for an item of another crate.
fn path_of(api: &Api, key: &str) -> Option<String> {
    let path = api.imports.get(key).map_or(key, |import| &import.path);
    key.starts_with("crate::").then(|| path.replace("r#", ""))
}

/// `None` if another crate gives it its name and its parameters.
fn function_path(api: &Api, function: &Function) -> Option<String> {
    let Some(owner) = &function.owner else {
        return path_of(api, &function.path);
    };
    let owner = path_of(api, owner.peeled().name());
    let parent = match &function.of_trait {
        Some(of_trait) => {
            let of_trait = path_of(api, of_trait.name())?;
            owner.unwrap_or(of_trait)
        }
        None => owner?,
    };
    Some(format!("{parent}::{}", function.name))
}

/// It stays the same when anything is renamed, and when the layout changes.
fn shape(mirror: &Mirror, function: &Function) -> Option<u32> {
    let probed = mirror.sites.get(function.body?.0.index())?;
    let lines = (1..).zip(mirror.text_of(&probed.file)?.lines());
    let own = lines.filter(|(number, _)| probed.site.lines.contains(number));
    let text: String = own.map(|(_, line)| format!("{line}\n")).collect();
    let (_, body) = text.split_once('{')?;
    let shape = regex!(r"//.*|\b[A-Za-z_]\w*|[\s,{}]").replace_all(body, "");
    Some(ledger::stamp(&shape, std::iter::empty()))
}

impl<'a> Declarations<'a> {
    pub fn of(api: &'a Api, mirror: &Mirror) -> Self {
        let mut all = Vec::new();
        for (key, definition) in &api.types {
            let Some(path) = path_of(api, key) else {
                continue;
            };
            if !definition.is_enum {
                let inputs = definition.variants.iter().flat_map(fields).collect();
                all.push(Declared::new(Kind::Type, path, inputs));
                continue;
            }
            for (position, variant) in (0..).zip(&definition.variants) {
                let path = format!("{path}::{}", variant.name);
                let mut declared = Declared::new(Kind::Variant, path, fields(variant));
                declared.declaration.shape = position;
                all.push(declared);
            }
            all.push(Declared::new(Kind::Type, path, Vec::new()));
        }
        let traits = api.traits.keys().filter_map(|key| path_of(api, key));
        all.extend(traits.map(|path| Declared::new(Kind::Trait, path, Vec::new())));
        for (id, function) in FunctionId::enumerate(&api.functions) {
            let Some(path) = function_path(api, function).filter(|_| function.is_local) else {
                continue;
            };
            let inputs = function.inputs.iter().map(|it| (it.name.as_str(), &it.ty));
            let mut declared = Declared::new(Kind::Function, path, inputs.collect());
            declared.declaration.output = function.output.to_string();
            declared.declaration.shape = shape(mirror, function).unwrap_or_default();
            declared.function = Some(id);
            declared.is_public = function.home == Home::Public;
            declared.file = Some(&function.file);
            all.push(declared);
        }
        let private = api.imports.values().filter(|it| it.home != Home::Public);
        let private: BTreeSet<String> = private.map(|it| it.path.replace("r#", "")).collect();
        for declared in &mut all {
            let declaration = &declared.declaration;
            declared.is_public &=
                !private.contains(&declaration.path) && !private.contains(declaration.parent());
        }
        let with_path = |it: Declared<'a>| (it.declaration.path.clone(), it);
        Self(all.into_iter().map(with_path).collect())
    }

    fn owner<'d>(&'d self, declared: &'d Declared<'a>) -> &'d Declaration {
        let parent = self.0.get(declared.declaration.parent());
        let owner = parent.filter(|it| it.declaration.kind != Kind::Function);
        &owner.unwrap_or(declared).declaration
    }

    /// Those that the ledger keeps for a file with this `text`: what it names, what those calls
    /// give, and what the `sources` of its module declare. A type goes with all of its members.
    pub fn kept_for(&self, text: &str, place: &Destination, sources: &[&Path]) -> Vec<Declaration> {
        let written: BTreeSet<&str> = words(text).collect();
        let mut named = written.clone();
        for Declared { declaration, .. } in self.0.values() {
            if written.contains(declaration.name()) {
                named.extend(words(&declaration.output));
            }
        }
        let is_wanted =
            |it: &&Declared<'_>| named.contains(self.owner(it).name()) || it.is_in(sources);
        let wanted = self.0.values().filter(is_wanted);
        let owners: BTreeSet<&str> = wanted.map(|it| self.owner(it).path.as_str()).collect();
        let is_kept = |it: &&Declared<'_>| owners.contains(self.owner(it).path.as_str());
        let kept = self.0.values().filter(is_kept);
        let mut kept = Vec::from_iter(kept.map(|it| it.declaration.clone()));
        if let Destination::Private(module) = place {
            let path = module
                .iter()
                .fold("crate".to_owned(), |it, name| it + "::" + name);
            kept.push(Declaration::bare(Kind::Module, path));
        }
        kept
    }
}
