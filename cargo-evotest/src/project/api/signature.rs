//! Reads types, generics and signatures from rustdoc's JSON.

use serde_json::Value;

use super::json::{list, tagged, text};
use super::reader::JsonReader;
use super::ty::{Substitution, Ty, TyHead};
use super::{ForeignType, GenericParam, Generics, Input, Lifetimes};

const ELIDED: &str = "'_";
/// A pseudo-lifetime that stands for all the lifetimes that an `impl Trait` may capture.
const CAPTURED: &str = "captured";

fn unknown() -> Ty {
    Ty::new(TyHead::Unknown("an unknown type"), [])
}

/// Collects the lifetimes that occur in a piece of rustdoc JSON.
fn lifetimes<'a>(value: &'a Value, found: &mut Vec<&'a str>) {
    match value {
        Value::Object(fields) => {
            if let Some(reference) = fields.get("borrowed_ref") {
                found.push(reference["lifetime"].as_str().unwrap_or(ELIDED));
            }
            if fields.contains_key("impl_trait") {
                found.push(CAPTURED);
            }
            for inner in fields.values() {
                lifetimes(inner, found);
            }
        }
        Value::Array(items) => {
            for inner in items {
                lifetimes(inner, found);
            }
        }
        Value::String(name) if name.starts_with('\'') => found.push(name),
        _ => {}
    }
}

fn lifetimes_in(value: &Value) -> Vec<&str> {
    let mut found = Vec::new();
    lifetimes(value, &mut found);
    found
}

impl Lifetimes {
    pub(super) fn of(function: &Value) -> Self {
        let params = list(&function["generics"]["params"]);
        let mut in_bounds = lifetimes_in(&function["generics"]["where_predicates"]);
        for param in params {
            lifetimes(&param["kind"], &mut in_bounds);
        }
        let in_inputs = lifetimes_in(&function["sig"]["inputs"]);
        let in_output = lifetimes_in(&function["sig"]["output"]);
        let is_early = |param: &&Value| {
            let name = text(&param["name"]);
            in_bounds.contains(&name)
                || !list(&param["kind"]["lifetime"]["outlives"]).is_empty()
                || in_output.contains(&name) && !in_inputs.contains(&name)
        };
        let early = params.iter().filter(is_early);
        let of_receiver = text(&function["sig"]["inputs"][0][1]["borrowed_ref"]["lifetime"]);
        let is_unrelated = |name: &&str| ![ELIDED, CAPTURED, of_receiver].contains(name);
        Self {
            early_bound: early.map(|it| text(&it["name"]).to_owned()).collect(),
            is_output_unrelated: in_output.iter().any(is_unrelated),
        }
    }
}

/// Builds the type `key<args>`, expanding the std aliases that rustdoc does not, such as `io::Result`.
fn std_alias(key: &str, args: Vec<Ty>) -> Ty {
    let result = |ok: Ty, error: &str| Ty::generic("std::result::Result", [ok, Ty::named(error)]);
    if key == "std::fmt::Result" {
        result(Ty::unit(), "std::fmt::Error")
    } else if key == "std::io::Result"
        && let Some(ok) = args.first()
    {
        result(ok.clone(), "std::io::Error")
    } else if let ([ok], true) = (
        &args[..],
        key.starts_with("std::") && key.ends_with("::Result"),
    ) {
        // Another `Result` alias, such as `thread::Result`, has an error type that we do not model.
        Ty::generic("std::result::Result", [ok.clone(), unknown()])
    } else if let Some(width) = key.strip_prefix("std::num::NonZero")
        && !width.is_empty()
    {
        Ty::generic("std::num::NonZero", [Ty::named(&width.to_lowercase())])
    } else {
        Ty::generic(key, args)
    }
}

impl ForeignType {
    /// The type that `key<args>` stands for, with default arguments filled in and an alias expanded.
    fn applied(&self, key: &str, mut args: Vec<Ty>) -> Ty {
        let mut known = Substitution::new();
        for (index, param) in self.params.iter().enumerate() {
            if index == args.len() {
                let default = param.default.as_ref();
                args.push(default.map_or_else(unknown, |it| it.substitute(&known)));
            }
            known.insert(param.name.clone(), args[index].clone());
        }
        match &self.aliased {
            Some(aliased) => aliased.substitute(&known),
            None => Ty::generic(key, args),
        }
    }
}

/// Whether the bounds have a `?Sized`.
fn relaxes(bounds: &Value) -> bool {
    list(bounds)
        .iter()
        .any(|bound| bound["trait_bound"]["modifier"] == "maybe")
}

/// Replaces each `impl Trait` in an argument's type with a new generic parameter, which is added to `generics`.
fn name_opaque_types(ty: &Ty, generics: &mut Generics) -> Ty {
    ty.map(&mut |part| {
        if part.head != TyHead::Impl {
            return part;
        }
        let name = format!("impl{}", generics.params.len());
        generics.params.push(GenericParam {
            is_synthetic: true,
            ..GenericParam::of_type(&name)
        });
        for bound in part.args {
            generics.bounds.push((Ty::param(&name), bound));
        }
        Ty::param(&name)
    })
}

impl JsonReader<'_> {
    pub fn ty(&mut self, value: &Value) -> Ty {
        let (kind, content) = tagged(value);
        let is_mutable = content["is_mutable"] == true;
        match kind {
            "resolved_path" => self.path(content),
            "generic" => Ty::param(text(content)),
            "primitive" => Ty::named(text(content)),
            "tuple" => self.tuple(list(content)),
            "slice" => self.ty(content).slice(),
            "array" => {
                let length = self.constants.argument(text(&content["len"]));
                Ty::new(TyHead::Array, [self.ty(&content["type"]), length])
            }
            "borrowed_ref" if is_mutable => self.ty(&content["type"]).mutable(),
            "borrowed_ref" => self.ty(&content["type"]).shared(),
            "dyn_trait" => {
                let listed = list(&content["traits"]).iter();
                let traits: Vec<Ty> = listed.map(|it| self.path(&it["trait"])).collect();
                Ty::new(TyHead::Dyn, traits)
            }
            "impl_trait" => Ty::new(TyHead::Impl, self.traits_among(content)),
            "function_pointer" => {
                let signature = &content["sig"];
                let inputs = self.tuple(list(&signature["inputs"]).iter().map(|it| &it[1]));
                Ty::new(TyHead::FnPointer, [inputs, self.ty(&signature["output"])])
            }
            "qualified_path" => {
                let head = TyHead::Projection(text(&content["name"]).to_owned());
                let subject = self.ty(&content["self_type"]);
                Ty::new(head, [subject, self.path(&content["trait"])])
            }
            "raw_pointer" => {
                let sigil = if is_mutable { "*mut" } else { "*const" };
                Ty::new(TyHead::Unknown(sigil), [self.ty(&content["type"])])
            }
            "" => Ty::unit(),
            _ => unknown(),
        }
    }

    fn tuple<'v>(&mut self, items: impl IntoIterator<Item = &'v Value>) -> Ty {
        let items: Vec<Ty> = items.into_iter().map(|item| self.ty(item)).collect();
        Ty::new(TyHead::Tuple, items)
    }

    /// Reads the path of a type or a trait, with aliases expanded and default arguments filled in.
    pub fn path(&mut self, path: &Value) -> Ty {
        let Some(key) = self.key(&path["id"]) else {
            return unknown();
        };
        let mut args = self.arguments(&key, &path["args"]);
        let (kind, definition) = tagged(&self.document.item(&path["id"])["inner"]);
        if let (true, Some(declaration)) = (kind.is_empty(), self.api.declarations.get(&key)) {
            return declaration.applied(&key, args);
        }
        if kind != "trait" {
            let outer = self.constants.params.clone();
            self.constants.declare(&definition["generics"]);
            let known = self.fill_defaults(&definition["generics"], &mut args);
            let aliased = (kind == "type_alias").then(|| self.ty(&definition["type"]));
            self.constants.params = outer;
            if let Some(aliased) = aliased {
                return aliased.substitute(&known);
            }
        }
        std_alias(&key, args)
    }

    /// Reads the generic arguments of the item `key`, followed by its bindings, such as `Item = u8`.
    fn arguments(&mut self, key: &str, written: &Value) -> Vec<Ty> {
        let (style, content) = tagged(written);
        if style == "parenthesized" {
            let inputs = self.tuple(list(&content["inputs"]));
            let output = self.ty(&content["output"]);
            return vec![
                inputs,
                Ty::new(TyHead::Binding("Output".to_owned()), [output]),
            ];
        }
        let mut args = Vec::new();
        for argument in list(&content["args"]) {
            match tagged(argument) {
                ("type", ty) => args.push(self.ty(ty)),
                ("const", given) => {
                    let value = given["value"].as_str().unwrap_or(text(&given["expr"]));
                    args.push(self.constants.argument(value));
                }
                ("lifetime", _) => {
                    self.api.borrowing.insert(key.to_owned());
                }
                _ => {}
            }
        }
        for constraint in list(&content["constraints"]) {
            let equality = &constraint["binding"]["equality"];
            if equality.is_object() {
                let head = TyHead::Binding(text(&constraint["name"]).to_owned());
                args.push(Ty::new(head, [self.ty(&equality["type"])]));
            }
        }
        args
    }

    /// Appends the default for each generic argument that was left out, and returns the argument of each parameter.
    fn fill_defaults(&mut self, generics: &Value, args: &mut Vec<Ty>) -> Substitution {
        let mut known = Substitution::new();
        let params = list(&generics["params"]).iter();
        let params = params.filter(|param| param["kind"]["lifetime"].is_null());
        for (index, param) in params.enumerate() {
            if index == args.len() {
                let (_, content) = tagged(&param["kind"]);
                let default = match &content["default"] {
                    Value::String(expression) => self.constants.argument(expression),
                    ty => self.ty(ty),
                };
                args.push(default.substitute(&known));
            }
            known.insert(text(&param["name"]).to_owned(), args[index].clone());
        }
        known
    }

    /// The traits that `bounds` require of a type itself, leaving out bounds on its associated types.
    pub fn traits_among(&mut self, bounds: &Value) -> Vec<Ty> {
        let subject = Ty::unit();
        let mut bounds = self.bounds(&subject, bounds);
        bounds.retain(|(ty, _)| *ty == subject);
        bounds.into_iter().map(|(_, bound)| bound).collect()
    }

    /// Reads `bounds` as pairs of a type and a trait, for `subject` and for its associated types.
    pub fn bounds(&mut self, subject: &Ty, bounds: &Value) -> Vec<(Ty, Ty)> {
        let mut pairs = Vec::new();
        for bound in list(bounds) {
            let bound = &bound["trait_bound"];
            if bound["modifier"] != "none" {
                continue;
            }
            let of_trait = self.path(&bound["trait"]);
            pairs.push((subject.clone(), of_trait.clone()));
            for constraint in list(&bound["trait"]["args"]["angle_bracketed"]["constraints"]) {
                let head = TyHead::Projection(text(&constraint["name"]).to_owned());
                let projection = Ty::new(head, [subject.clone(), of_trait.clone()]);
                pairs.extend(self.bounds(&projection, &constraint["binding"]["constraint"]));
            }
        }
        pairs
    }

    /// Reads the named generic parameters and their bounds. [`Self::signature`] adds the `impl Trait` arguments.
    pub fn generics(&mut self, value: &Value) -> Generics {
        self.constants.declare(value);
        let mut generics = Generics::default();
        for declared in list(&value["params"]) {
            let mut param = GenericParam::of_type(text(&declared["name"]));
            let (kind, content) = tagged(&declared["kind"]);
            if kind == "const" {
                param.constant = Some(self.ty(&content["type"]));
                param.default = content["default"]
                    .as_str()
                    .map(|it| self.constants.argument(it));
                generics.params.push(param);
            } else if kind == "type" && content["is_synthetic"] != true {
                if !content["default"].is_null() {
                    param.default = Some(self.ty(&content["default"]));
                }
                param.may_be_unsized = relaxes(&content["bounds"]);
                let bounds = self.bounds(&Ty::param(&param.name), &content["bounds"]);
                generics.bounds.extend(bounds);
                generics.params.push(param);
            }
        }
        for predicate in list(&value["where_predicates"]) {
            let predicate = &predicate["bound_predicate"];
            let subject = self.ty(&predicate["type"]);
            let bounds = self.bounds(&subject, &predicate["bounds"]);
            generics.bounds.extend(bounds);
            for param in &mut generics.params {
                if subject == Ty::param(&param.name) {
                    param.may_be_unsized |= relaxes(&predicate["bounds"]);
                }
            }
        }
        generics
    }

    /// Reads a function's parameters and its return type.
    pub fn signature(&mut self, function: &Value, generics: &mut Generics) -> (Vec<Input>, Ty) {
        let declared = list(&function["sig"]["inputs"]);
        let output = &function["sig"]["output"];
        let in_output = lifetimes_in(output);
        let borrows_self = declared
            .first()
            .is_some_and(|input| input[0] == "self" && input[1]["borrowed_ref"].is_object());
        let mut inputs = Vec::new();
        for (index, input) in declared.iter().enumerate() {
            let reference = &input[1]["borrowed_ref"];
            let is_elided =
                reference.is_object() && reference["lifetime"].as_str().unwrap_or(ELIDED) == ELIDED;
            // An elided lifetime in the output is that of `self`, if `self` is borrowed.
            let gives_its_lifetime = in_output.contains(&ELIDED) && (index == 0 || !borrows_self);
            // A named lifetime may be the impl's, and so be hidden in `Self` or an associated type.
            inputs.push(Input {
                name: text(&input[0]).to_owned(),
                ty: name_opaque_types(&self.ty(&input[1]), generics),
                lends_to_result: !is_elided || gives_its_lifetime || in_output.contains(&CAPTURED),
                lends_to_others: !is_elided,
            });
        }
        (inputs, self.ty(output))
    }
}
