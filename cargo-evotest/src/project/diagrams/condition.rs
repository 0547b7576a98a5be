//! Parses the Rust in a diagram's guard or decision, and resolves its names in the function that the diagram describes.

use super::text::{Flaw, Parsed, quoted_start};
use crate::project::api::{Api, Function, Ty};
use crate::project::source::snippet;

#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub text: String,
    pub(super) code: String,
    line: u32,
    /// Set if the code is a pattern for the argument at this position, as `Fin` is in `handle(Fin)`.
    argument: Option<usize>,
}

impl Condition {
    pub fn new(text: &str, line: u32) -> Parsed<Self> {
        let code = snippet::expression(text).ok_or_else(|| not_rust(text, line))?;
        Ok(Self {
            text: text.to_owned(),
            code,
            line,
            argument: None,
        })
    }

    /// Makes a condition for each argument of an event that is a real pattern and not just a name.
    pub fn of_arguments(arguments: &str, line: u32) -> impl Iterator<Item = Self> {
        let condition = move |(position, code): (usize, String)| Self {
            text: code.clone(),
            code,
            line,
            argument: Some(position),
        };
        snippet::argument_patterns(arguments)
            .into_iter()
            .map(condition)
    }

    /// Rewrites the condition for the body of `function`, or gives `None` for an argument that only names its type.
    pub fn inside(&self, api: &Api, function: &Function) -> Parsed<Option<Self>> {
        let mut text = self.text.clone();
        let mut code = self.code.clone();
        if let Some(position) = self.argument {
            let position = position + usize::from(function.has_receiver());
            let Some(input) = function.inputs.get(position) else {
                let cause = format!("`{}` has no parameter for `{text}`", function.name);
                return Err(Flaw(self.line, cause));
            };
            if input.ty.peeled().short_name() == text {
                return Ok(None);
            }
            text = format!("matches!({}, {text})", input.name);
            code = format!("matches!(&{}, {code})", input.name);
        }
        code = with_enums(api, &code, &types_in_reach(api, function), &str::to_owned);
        if code.contains("matches") {
            code = without_bindings(&code, function);
        }
        Ok(Some(Self {
            text,
            code,
            line: self.line,
            argument: None,
        }))
    }

    /// The condition's code, with a comment such as `/*@12*/` that traces a compile error to the diagram's line.
    pub fn marked(&self) -> String {
        format!("/*@{}*/({})", self.line, self.code)
    }
}

/// The types of a function's parameters, and those of their fields.
fn types_in_reach<'a>(api: &'a Api, function: &'a Function) -> Vec<&'a Ty> {
    let own = || function.inputs.iter().map(|input| &input.ty);
    let mut types: Vec<&Ty> = own().collect();
    for (key, definition) in &api.types {
        if own().any(|ty| ty.any(&|part| part.name() == key)) {
            let fields = definition.variants.iter().flat_map(|it| &it.fields);
            types.extend(fields.map(|field| &field.ty));
        }
    }
    types
}

pub fn not_rust(text: &str, line: u32) -> Flaw {
    let start = quoted_start(text);
    let limit = snippet::LENGTH_LIMIT;
    let cause = format!("`{start}` is not a Rust expression of at most {limit} bytes");
    Flaw(line, cause)
}

/// Qualifies each bare variant name in `code` with its enum, for the enums in `types`. `path` spells an enum's path.
pub fn with_enums(api: &Api, code: &str, types: &[&Ty], path: &dyn Fn(&str) -> String) -> String {
    let is_used = |is_it: &dyn Fn(&Ty) -> bool| types.iter().any(|ty| ty.any(&|part| is_it(part)));
    snippet::with_lone_names(code, |name| {
        let is_of_std = match name {
            "Some" | "None" => is_used(&|ty| ty.std_name() == "Option"),
            "Ok" | "Err" => is_used(&|ty| ty.std_name() == "Result"),
            _ => false,
        };
        if is_of_std {
            return None;
        }
        let mut enums = api
            .types
            .iter()
            .filter(|(key, it)| it.is_enum && is_used(&|ty| ty.name() == *key));
        let (key, _) =
            enums.find(|(_, it)| it.variants.iter().any(|variant| variant.name == name))?;
        Some(format!("{}::{name}", path(&api.imports.get(key)?.path)))
    })
}

/// Prefixes bare capitalized names with `self::`, so that a misspelled variant is an error and not a binding.
pub fn without_bindings(code: &str, function: &Function) -> String {
    let is_given = |name: &str| {
        ["Some", "None", "Ok", "Err", "Self"].contains(&name)
            || function.generics.params.iter().any(|it| it.name == name)
    };
    snippet::with_lone_names(code, |name| {
        (!is_given(name)).then(|| format!("self::{name}"))
    })
}
