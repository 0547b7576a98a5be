//! Reads types, generics and signatures from rustdoc's JSON.

use serde_json::Value;

use super::rustdoc::{Reader, list, tagged, text};
use super::ty::{Head, Substitution, Ty};
use super::{Generics, Input, Param};

const ELIDED: &str = "'_";

impl Param {
    pub fn of_type(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            constant: None,
            default: None,
            is_synthetic: false,
            is_on_impl: false,
            may_be_unsized: false,
        }
    }
}

/// A literal or a parameter. A computed value cannot be known here.
fn constant(expression: &str) -> Ty {
    let expression = expression.trim_end_matches("usize");
    if expression.parse::<i128>().is_ok() || ["true", "false"].contains(&expression) {
        Ty::named(expression)
    } else if let Ok(character) = syn::parse_str::<syn::LitChar>(expression).map(|it| it.value()) {
        // Code templates give these a meaning.
        let is_plain = character.is_ascii() && !"$@~".contains(character);
        Ty::named(&if is_plain {
            format!("{character:?}")
        } else {
            format!("'{}'", character.escape_unicode())
        })
    } else if expression.starts_with(char::is_alphabetic)
        && expression.chars().all(|c| c.is_alphanumeric() || c == '_')
    {
        Ty::param(expression)
    } else {
        Ty::new(Head::Unknown("a computed constant"), [])
    }
}

/// The lifetimes in a type.
fn lifetimes<'a>(value: &'a Value, found: &mut Vec<&'a str>) {
    match value {
        Value::Object(fields) => {
            if let Some(reference) = fields.get("borrowed_ref") {
                found.push(reference["lifetime"].as_str().unwrap_or(ELIDED));
            }
            if fields.contains_key("impl_trait") {
                found.push("captured");
            }
            fields.values().for_each(|inner| lifetimes(inner, found));
        }
        Value::Array(items) => items.iter().for_each(|inner| lifetimes(inner, found)),
        Value::String(name) if name.starts_with('\'') => found.push(name),
        _ => {}
    }
}

impl Reader<'_> {
    pub fn ty(&mut self, value: &Value) -> Ty {
        match tagged(value) {
            ("resolved_path", path) => self.path(path),
            ("generic", name) => Ty::param(text(name)),
            ("primitive", name) => Ty::named(text(name)),
            ("tuple", items) => Ty::new(Head::Tuple, self.types(list(items).iter())),
            ("slice", item) => self.ty(item).slice(),
            ("array", array) => Ty::new(
                Head::Array,
                [self.ty(&array["type"]), constant(text(&array["len"]))],
            ),
            ("borrowed_ref", reference) if reference["is_mutable"] == true => {
                self.ty(&reference["type"]).mutable()
            }
            ("borrowed_ref", reference) => self.ty(&reference["type"]).shared(),
            ("dyn_trait", object) => Ty::new(
                Head::Dyn,
                list(&object["traits"])
                    .iter()
                    .map(|poly| self.path(&poly["trait"]))
                    .collect::<Vec<Ty>>(),
            ),
            ("impl_trait", bounds) => {
                let direct = self
                    .bounds(&Ty::unit(), bounds)
                    .into_iter()
                    .filter(|(ty, _)| *ty == Ty::unit());
                Ty::new(
                    Head::Impl,
                    direct.map(|(_, bound)| bound).collect::<Vec<Ty>>(),
                )
            }
            ("function_pointer", pointer) => {
                let inputs = self.types(
                    list(&pointer["sig"]["inputs"])
                        .iter()
                        .map(|input| &input[1]),
                );
                Ty::new(
                    Head::FnPointer,
                    [
                        Ty::new(Head::Tuple, inputs),
                        self.ty(&pointer["sig"]["output"]),
                    ],
                )
            }
            ("qualified_path", path) => Ty::new(
                Head::Projection(text(&path["name"]).to_owned()),
                [self.ty(&path["self_type"]), self.path(&path["trait"])],
            ),
            ("raw_pointer", pointer) if pointer["is_mutable"] == true => {
                Ty::new(Head::Unknown("*mut"), [self.ty(&pointer["type"])])
            }
            ("raw_pointer", pointer) => {
                Ty::new(Head::Unknown("*const"), [self.ty(&pointer["type"])])
            }
            ("", _) => Ty::unit(),
            _ => Ty::new(Head::Unknown("an unknown type"), []),
        }
    }

    fn types<'v>(&mut self, values: impl Iterator<Item = &'v Value>) -> Vec<Ty> {
        values.map(|value| self.ty(value)).collect()
    }

    /// A type or a trait, with aliases expanded and defaults filled in.
    pub fn path(&mut self, path: &Value) -> Ty {
        let Some(key) = self.key(&path["id"]) else {
            return Ty::new(Head::Unknown("an unknown type"), []);
        };
        let mut args = Vec::new();
        match tagged(&path["args"]) {
            ("parenthesized", call) => {
                args.push(Ty::new(
                    Head::Tuple,
                    self.types(list(&call["inputs"]).iter()),
                ));
                args.push(Ty::new(
                    Head::Binding("Output".to_owned()),
                    [self.ty(&call["output"])],
                ));
            }
            (_, angled) => {
                for argument in list(&angled["args"]) {
                    match tagged(argument) {
                        ("type", ty) => args.push(self.ty(ty)),
                        ("const", value) => args.push(constant(
                            value["value"].as_str().unwrap_or(text(&value["expr"])),
                        )),
                        ("lifetime", _) => drop(self.api.borrowing.insert(key.clone())),
                        _ => {}
                    }
                }
                for constraint in list(&angled["constraints"])
                    .iter()
                    .filter(|it| it["binding"]["equality"].is_object())
                {
                    let bound = self.ty(&constraint["binding"]["equality"]["type"]);
                    args.push(Ty::new(
                        Head::Binding(text(&constraint["name"]).to_owned()),
                        [bound],
                    ));
                }
            }
        }
        let (kind, definition) = tagged(&self.document.item(&path["id"])["inner"]);
        let mut known = Substitution::new();
        let params = list(&definition["generics"]["params"])
            .iter()
            .filter(|param| tagged(&param["kind"]).0 != "lifetime");
        for (index, param) in params.enumerate().filter(|_| kind != "trait") {
            if index == args.len() {
                let default = &tagged(&param["kind"]).1["default"];
                args.push(
                    default
                        .as_str()
                        .map_or_else(|| self.ty(default), constant)
                        .substitute(&known),
                );
            }
            known.insert(text(&param["name"]).to_owned(), args[index].clone());
        }
        if kind == "type_alias" {
            return self.ty(&definition["type"]).substitute(&known);
        }
        let result =
            |ok: Ty, error: &str| Ty::generic("std::result::Result", [ok, Ty::named(error)]);
        match (key.as_str(), args.first()) {
            ("std::fmt::Result", _) => result(Ty::unit(), "std::fmt::Error"),
            ("std::io::Result", Some(ok)) => result(ok.clone(), "std::io::Error"),
            _ => match key
                .strip_prefix("std::num::NonZero")
                .filter(|width| !width.is_empty())
            {
                Some(width) => Ty::generic("std::num::NonZero", [Ty::named(&width.to_lowercase())]),
                None => Ty::generic(&key, args),
            },
        }
    }

    /// What `bounds` ask of `subject`, and of its associated types.
    pub fn bounds(&mut self, subject: &Ty, bounds: &Value) -> Vec<(Ty, Ty)> {
        let mut pairs = Vec::new();
        for bound in list(bounds)
            .iter()
            .map(|bound| &bound["trait_bound"])
            .filter(|bound| bound["modifier"] == "none")
        {
            let of_trait = self.path(&bound["trait"]);
            pairs.push((subject.clone(), of_trait.clone()));
            for constraint in list(&bound["trait"]["args"]["angle_bracketed"]["constraints"]) {
                let projection = Ty::new(
                    Head::Projection(text(&constraint["name"]).to_owned()),
                    [subject.clone(), of_trait.clone()],
                );
                pairs.extend(self.bounds(&projection, &constraint["binding"]["constraint"]));
            }
        }
        pairs
    }

    /// The named parameters. `impl Trait` arguments are added by [`Self::signature`].
    pub fn generics(&mut self, value: &Value) -> Generics {
        let mut generics = Generics::default();
        let relaxes = |bounds: &Value| {
            list(bounds)
                .iter()
                .any(|bound| bound["trait_bound"]["modifier"] == "maybe")
        };
        for param in list(&value["params"]) {
            let (name, (kind, content)) = (text(&param["name"]), tagged(&param["kind"]));
            if kind == "const" {
                let default = content["default"].as_str().map(constant);
                generics.params.push(Param {
                    constant: Some(self.ty(&content["type"])),
                    default,
                    ..Param::of_type(name)
                });
            } else if kind == "type" && content["is_synthetic"] != true {
                let default = (!content["default"].is_null()).then(|| self.ty(&content["default"]));
                generics.params.push(Param {
                    default,
                    may_be_unsized: relaxes(&content["bounds"]),
                    ..Param::of_type(name)
                });
                generics
                    .bounds
                    .extend(self.bounds(&Ty::param(name), &content["bounds"]));
            }
        }
        for predicate in list(&value["where_predicates"])
            .iter()
            .map(|predicate| &predicate["bound_predicate"])
        {
            let subject = self.ty(&predicate["type"]);
            generics
                .bounds
                .extend(self.bounds(&subject, &predicate["bounds"]));
            for param in generics
                .params
                .iter_mut()
                .filter(|param| subject == Ty::param(&param.name))
            {
                param.may_be_unsized |= relaxes(&predicate["bounds"]);
            }
        }
        generics
    }

    pub fn signature(&mut self, function: &Value, generics: &mut Generics) -> (Vec<Input>, Ty) {
        let declared = list(&function["sig"]["inputs"]);
        let of = |value| {
            let mut found = Vec::new();
            lifetimes(value, &mut found);
            found
        };
        let in_output = of(&function["sig"]["output"]);
        let borrows_self = declared
            .first()
            .is_some_and(|input| input[0] == "self" && input[1]["borrowed_ref"].is_object());
        let mut inputs = Vec::new();
        for (index, input) in declared.iter().enumerate() {
            let ty = self.ty(&input[1]).map(&mut |ty| {
                if ty.head != Head::Impl {
                    return ty;
                }
                let name = format!("impl{}", generics.params.len());
                generics.params.push(Param {
                    is_synthetic: true,
                    ..Param::of_type(&name)
                });
                generics
                    .bounds
                    .extend(ty.args.into_iter().map(|bound| (Ty::param(&name), bound)));
                Ty::param(&name)
            });
            // A named lifetime may be the impl's, and so be hidden in `Self` or an associated type.
            let (lends_to_result, lends_to_others) = match input[1]["borrowed_ref"]
                .as_object()
                .map(|it| it["lifetime"].as_str())
            {
                Some(None | Some(ELIDED)) => {
                    let elided_here = in_output.contains(&ELIDED) && (index == 0 || !borrows_self);
                    (elided_here || in_output.contains(&"captured"), false)
                }
                _ => (true, true),
            };
            inputs.push(Input {
                name: text(&input[0]).to_owned(),
                ty,
                lends_to_result,
                lends_to_others,
            });
        }
        (inputs, self.ty(&function["sig"]["output"]))
    }
}
