//! Reads rustdoc's JSON into the API model.
//!
//! Only the fields that are needed are looked up, by name, so a format that adds others still works.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use evotest_runtime::model::DOC_MARKER;
use serde::Deserialize;
use serde_json::Value;

use super::ty::{Head, Substitution, Ty};
use super::{
    Api, Field, Function, Generics, Home, Impl, Style, Trait, TypeDefinition, Variant, paths,
};
use crate::source::SiteId;

/// Which crate a document is about, and how tests see it.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    /// The crate under test. Unless other crates can link it, nothing in it is public.
    Local { is_linkable: bool },
    /// A dependency, with the name by which the crate under test knows it.
    Dependency(&'a str),
}

#[derive(Deserialize)]
pub(super) struct Document {
    pub root: Value,
    pub index: HashMap<String, Value>,
    paths: HashMap<String, Summary>,
}

#[derive(Deserialize)]
struct Summary {
    crate_id: u32,
    path: Vec<String>,
}

pub(super) struct Reader<'a> {
    pub document: &'a Document,
    pub origin: Origin<'a>,
    pub api: &'a mut Api,
    /// The module in which each item is defined, by id.
    pub parents: HashMap<String, Vec<String>>,
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The name and the content of an enum's variant.
pub(super) fn tagged(value: &Value) -> (&str, &Value) {
    match value.as_object().and_then(|object| object.iter().next()) {
        Some((tag, content)) => (tag, content),
        None => (text(value), &Value::Null),
    }
}

pub(super) fn has_attribute(item: &Value, word: &str) -> bool {
    list(&item["attrs"])
        .iter()
        .any(|attribute| attribute.to_string().contains(word))
}

/// Adds a crate to `api`.
pub fn read(json: &[u8], origin: Origin<'_>, api: &mut Api) -> Result<()> {
    const ADVICE: &str = "this toolchain's rustdoc writes a format that cargo-evotest cannot read; update cargo-evotest";
    let document: Document = serde_json::from_slice(json).context(ADVICE)?;
    ensure!(
        document.item(&document.root)["inner"]["module"].is_object(),
        ADVICE
    );
    let mut reader = Reader {
        document: &document,
        origin,
        api,
        parents: HashMap::new(),
    };
    paths::resolve(&mut reader);
    let mut items: Vec<&Value> = document
        .index
        .values()
        .filter(|item| item["crate_id"] == 0)
        .collect();
    items.sort_by_cached_key(|item| (place(item), item["id"].as_u64()));
    items.into_iter().for_each(|item| reader.item(item));
    Ok(())
}

pub(super) fn place(item: &Value) -> (PathBuf, u32) {
    (
        text(&item["span"]["filename"]).into(),
        item["span"]["begin"][0].as_u64().unwrap_or(0) as u32,
    )
}

impl Document {
    pub fn item(&self, id: &Value) -> &Value {
        self.index.get(&id.to_string()).unwrap_or(&Value::Null)
    }
}

impl Reader<'_> {
    pub fn is_local(&self) -> bool {
        matches!(self.origin, Origin::Local { .. })
    }

    /// The defining path of an item. Those of std are cut to the module that exports them.
    pub fn key(&self, id: &Value) -> Option<String> {
        let Summary { crate_id, path } = self.document.paths.get(&id.to_string())?;
        Some(match (path[0].as_str(), &path[1..]) {
            (_, rest) if *crate_id == 0 && self.is_local() => format!("crate::{}", rest.join("::")),
            ("core" | "alloc" | "std", [module, .., name]) => paths::in_std(module, &path[2], name),
            _ => path.join("::"),
        })
    }

    /// Where an item that is defined in `module` may be named, going by its own visibility.
    pub fn home(&self, item: &Value, module: &[String]) -> Option<Home> {
        match (tagged(&item["visibility"]), self.origin) {
            (("public", _), Origin::Local { is_linkable: true } | Origin::Dependency(_)) => {
                Some(Home::Public)
            }
            (_, Origin::Dependency(_)) => None,
            (("public" | "crate", _), _) => Some(Home::Module(Vec::new())),
            (("restricted", within), _) => {
                let summary = self.document.paths.get(&within["parent"].to_string());
                Some(Home::Module(
                    summary
                        .map_or(module, |summary| &summary.path[1..])
                        .to_vec(),
                ))
            }
            _ => Some(Home::Module(module.to_vec())),
        }
    }

    fn item(&mut self, item: &Value) {
        let (kind, content) = tagged(&item["inner"]);
        let key = self
            .key(&item["id"])
            .filter(|_| self.parents.contains_key(&item["id"].to_string()));
        match (kind, key) {
            ("impl", _) if content["blanket_impl"].is_null() && content["is_negative"] != true => {
                self.impl_block(item, content)
            }
            ("struct" | "enum", Some(key)) => self.type_definition(key, item, content),
            ("type_alias", Some(_)) if self.is_local() => {
                let ty = self.ty(&content["type"]);
                self.api.aliased.extend(ty.is_concrete().then_some(ty));
            }
            ("trait", Some(key)) => self.trait_definition(key, content),
            ("function" | "constant" | "static", Some(key)) if content["is_mutable"] != true => {
                let function = self.function(item, &Generics::default(), &Substitution::new());
                self.api.functions.push(Function {
                    path: key,
                    ..function
                });
            }
            _ => {}
        }
    }

    /// `outer` are the generics of the enclosing block, and `own_type` says what `Self` is.
    fn function(&mut self, item: &Value, outer: &Generics, own_type: &Substitution) -> Function {
        let (kind, content) = tagged(&item["inner"]);
        let docs = text(&item["docs"]);
        let marker = docs
            .lines()
            .find_map(|line| line.trim().strip_prefix(DOC_MARKER)?.split_once(':'));
        let mut generics = self.generics(&content["generics"]);
        let (mut inputs, output) = match kind {
            "function" => self.signature(content, &mut generics),
            "static" => (Vec::new(), self.ty(&content["type"]).shared()),
            _ => (Vec::new(), self.ty(&content["type"])),
        };
        inputs
            .iter_mut()
            .for_each(|input| input.ty = input.ty.substitute(own_type));
        let own_bounds = generics
            .bounds
            .iter()
            .map(|(ty, bound)| (ty.substitute(own_type), bound.substitute(own_type)));
        let bounds = outer.bounds.iter().cloned().chain(own_bounds).collect();
        let on_impl = outer.params.iter().map(|param| super::Param {
            is_on_impl: true,
            ..param.clone()
        });
        let (file, line) = place(item);
        Function {
            name: text(&item["name"]).to_owned(),
            path: String::new(),
            owner: None,
            of_trait: None,
            generics: Generics {
                params: on_impl.chain(generics.params).collect(),
                bounds,
            },
            inputs,
            output: output.substitute(own_type),
            home: Home::Public,
            body: marker.and_then(|(site, occurrence)| {
                site.parse().ok().map(SiteId).zip(occurrence.parse().ok())
            }),
            file,
            line,
            is_local: self.is_local(),
            is_constant: kind != "function",
            is_static: kind == "static",
            is_unsafe: content["header"]["is_unsafe"] == true || content["is_unsafe"] == true,
            is_async: content["header"]["is_async"] == true,
            is_hidden: has_attribute(item, "doc(hidden)"),
            is_derived: false,
            documents_panics: docs.to_lowercase().contains("panic"),
            mentions_static: [&content["sig"]["inputs"], &content["generics"]]
                .iter()
                .any(|part| part.to_string().contains("'static")),
        }
    }

    fn impl_block(&mut self, item: &Value, content: &Value) {
        let document = self.document;
        let owner = self.ty(&content["for"]);
        let own_type = Substitution::from([("Self".to_owned(), owner.clone())]);
        let mut generics = self.generics(&content["generics"]);
        generics
            .bounds
            .iter_mut()
            .for_each(|pair| *pair = (pair.0.substitute(&own_type), pair.1.substitute(&own_type)));
        let of_trait = content["trait"]
            .is_object()
            .then(|| self.path(&content["trait"]).substitute(&own_type));
        let module = self
            .parents
            .get(&content["for"]["resolved_path"]["id"].to_string())
            .cloned()
            .unwrap_or_default();
        let is_derived = has_attribute(item, "automatically_derived");
        let members = || list(&content["items"]).iter().map(|id| document.item(id));
        let associated_types: Vec<(String, Ty)> = members()
            .filter(|member| tagged(&member["inner"]).0 == "assoc_type")
            .map(|member| {
                (
                    text(&member["name"]).to_owned(),
                    self.ty(&member["inner"]["assoc_type"]["type"])
                        .substitute(&own_type),
                )
            })
            .collect();
        // rustdoc leaves the trait's arguments out of `Self::Output`, so the solver might pick another impl.
        let mut own = |ty: Ty| match &ty.head {
            Head::Projection(name) if ty.args[0] == owner => associated_types
                .iter()
                .find(|(known, _)| known == name)
                .map_or(ty.clone(), |(_, defined)| defined.clone()),
            _ => ty,
        };
        for member in members() {
            let home = if of_trait.is_some() {
                Some(Home::Public)
            } else {
                self.home(member, &module)
            };
            if let (("function" | "assoc_const", _), Some(home)) = (tagged(&member["inner"]), home)
            {
                let function = self.function(member, &generics, &own_type);
                let (owner, of_trait, output) = (
                    Some(owner.clone()),
                    of_trait.clone(),
                    function.output.map(&mut own),
                );
                let is_hidden = function.is_hidden || has_attribute(item, "doc(hidden)");
                self.api.functions.push(Function {
                    owner,
                    of_trait,
                    output,
                    home,
                    is_derived,
                    is_hidden,
                    ..function
                });
            }
        }
        if let Some(of_trait) = of_trait {
            let impls = self
                .api
                .impls
                .entry(of_trait.name().to_owned())
                .or_default();
            impls.push(Impl {
                generics,
                of_trait,
                owner,
                associated_types,
            });
        }
    }

    fn trait_definition(&mut self, key: String, content: &Value) {
        let mut generics = self.generics(&content["generics"]);
        let params = generics.params.clone();
        let of_trait = Ty::generic(
            &key,
            params
                .iter()
                .map(|param| Ty::param(&param.name))
                .collect::<Vec<Ty>>(),
        );
        generics.params.insert(0, super::Param::of_type("Self"));
        generics.bounds.push((Ty::param("Self"), of_trait.clone()));
        let mut definition = Trait {
            params,
            supertraits: self
                .bounds(&Ty::param("Self"), &content["bounds"])
                .into_iter()
                .map(|(_, bound)| bound)
                .collect(),
            associated_types: Vec::new(),
            required: Vec::new(),
            resists_stand_in: content["is_unsafe"] == true,
        };
        for member in list(&content["items"])
            .iter()
            .map(|id| self.document.item(id))
        {
            match tagged(&member["inner"]) {
                ("assoc_type", _) => definition
                    .associated_types
                    .push(text(&member["name"]).to_owned()),
                ("assoc_const", constant) => {
                    definition.resists_stand_in |= constant["value"].is_null()
                }
                ("function", method) => {
                    let function = self.function(member, &generics, &Substitution::new());
                    let function = Function {
                        owner: Some(Ty::param("Self")),
                        of_trait: Some(of_trait.clone()),
                        ..function
                    };
                    if method["has_body"] == true {
                        &mut self.api.functions
                    } else {
                        &mut definition.required
                    }
                    .push(function);
                }
                _ => {}
            }
        }
        let is_derivable = |it: &Ty| {
            [
                "", "Clone", "Debug", "Send", "Sized", "Sync", "Any", "Unpin",
            ]
            .contains(&it.std_name())
        };
        definition.resists_stand_in |= !definition.supertraits.iter().all(is_derivable);
        self.api.traits.insert(key, definition);
    }

    fn type_definition(&mut self, key: String, item: &Value, content: &Value) {
        let module = self.parents[&item["id"].to_string()].clone();
        let is_enum = content["variants"].is_array();
        let variants = if is_enum {
            list(&content["variants"])
                .iter()
                .map(|id| self.document.item(id))
                .collect()
        } else {
            vec![item]
        };
        let shown = variants
            .into_iter()
            .filter(|variant| !is_enum || !has_attribute(variant, "doc(hidden)"));
        let variants = shown
            .map(|variant| self.variant(variant, &module, is_enum))
            .collect();
        if list(&content["generics"]["params"])
            .iter()
            .any(|param| tagged(&param["kind"]).0 == "lifetime")
        {
            self.api.borrowing.insert(key.clone());
        }
        let params = self.generics(&content["generics"]).params;
        self.api.types.insert(
            key,
            TypeDefinition {
                params,
                is_enum,
                variants,
            },
        );
    }

    fn variant(&mut self, item: &Value, module: &[String], in_enum: bool) -> Variant {
        let (style, ids) = match tagged(&tagged(&item["inner"]).1["kind"]) {
            ("tuple", ids) => (Style::Tuple, list(ids)),
            (_, Value::Null) => (Style::Unit, &[][..]),
            (_, named) => (Style::Named, list(&named["fields"])),
        };
        let mut fields = Vec::new();
        for field in ids
            .iter()
            .map(|id| self.document.item(id))
            .filter(|field| !has_attribute(field, "doc(hidden)"))
        {
            if let Some(home) = if in_enum {
                Some(Home::Public)
            } else {
                self.home(field, module)
            } {
                fields.push(Field {
                    name: text(&field["name"]).to_owned(),
                    ty: self.ty(&field["inner"]["struct_field"]),
                    home,
                });
            }
        }
        let stripped = tagged(&tagged(&item["inner"]).1["kind"]).1["has_stripped_fields"] == true;
        let is_open = stripped || fields.len() < ids.len() || has_attribute(item, "non_exhaustive");
        Variant {
            name: text(&item["name"]).to_owned(),
            style,
            fields,
            is_open,
        }
    }
}
