//! The Rust in a guard or a decision, and what its names mean in the function that it is about.

use super::text::{Flaw, Parsed};
use crate::api::ty::Ty;
use crate::api::{Api, Function};
use crate::source::snippet;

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

    /// One for each of the `arguments` of an event that says more than a name.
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

    /// As it reads inside `function`. `None` for an argument that only names its parameter's type.
    pub fn inside(&self, api: &Api, function: &Function) -> Parsed<Option<Self>> {
        let (mut text, mut code) = (self.text.clone(), self.code.clone());
        if let Some(position) = self.argument {
            let input = function
                .inputs
                .get(position + usize::from(function.has_receiver()));
            let input = input.ok_or_else(|| {
                Flaw(
                    self.line,
                    format!("`{}` has no parameter for `{text}`", function.name),
                )
            })?;
            if input.ty.peeled().short_name() == text {
                return Ok(None);
            }
            (text, code) = (
                format!("matches!({}, {text})", input.name),
                format!("matches!(&{}, {code})", input.name),
            );
        }
        let own = || function.inputs.iter().map(|input| &input.ty);
        let definitions = api
            .types
            .iter()
            .filter(|(key, _)| own().any(|ty| ty.any(&|part| part.name() == *key)));
        let fields = definitions
            .flat_map(|(_, it)| &it.variants)
            .flat_map(|it| &it.fields)
            .map(|field| &field.ty);
        let types: Vec<&Ty> = own().chain(fields).collect();
        let code = with_enums(api, &code, &types, &str::to_owned);
        let code = if code.contains("matches") {
            without_bindings(&code, function)
        } else {
            code
        };
        Ok(Some(Self {
            text,
            code,
            line: self.line,
            argument: None,
        }))
    }

    /// With a comment by which a compiler's error is traced to the diagram's line.
    pub fn marked(&self) -> String {
        format!("/*@{}*/({})", self.line, self.code)
    }
}

pub fn not_rust(text: &str, line: u32) -> Flaw {
    let start: String = text.chars().take(60).collect();
    Flaw(
        line,
        format!(
            "`{start}` is not a Rust expression of at most {} bytes",
            snippet::LENGTH_LIMIT
        ),
    )
}

/// Puts its enum before each variant that stands alone, for the enums in `types`. `path` writes the enum's.
pub fn with_enums(api: &Api, code: &str, types: &[&Ty], path: &dyn Fn(&str) -> String) -> String {
    let is_used = |is_it: &dyn Fn(&Ty) -> bool| types.iter().any(|ty| ty.any(&|part| is_it(part)));
    snippet::with_lone_names(code, |name| {
        let std_enum = [("Option", ["Some", "None"]), ("Result", ["Ok", "Err"])];
        if std_enum
            .iter()
            .any(|(owner, names)| names.contains(&name) && is_used(&|ty| ty.std_name() == *owner))
        {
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

/// In a pattern, a misspelled variant or constant would be a variable, and match everything. As a path it is an error.
pub fn without_bindings(code: &str, function: &Function) -> String {
    let is_given = |name: &str| {
        ["Some", "None", "Ok", "Err", "Self"].contains(&name)
            || function.generics.params.iter().any(|it| it.name == name)
    };
    snippet::with_lone_names(code, |name| {
        (!is_given(name)).then(|| format!("self::{name}"))
    })
}
