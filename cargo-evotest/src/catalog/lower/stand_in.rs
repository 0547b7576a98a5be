//! Items that are written beside the tests: stand-ins for traits, and a few fixed helpers.

use super::Lowering;
use crate::api::Home;
use crate::api::ty::{Head, Substitution, Ty};
use crate::catalog::code::{Code, HELPER_PREFIX, code};
use crate::catalog::{Form, Helper};
use crate::syntax::identifier;

/// `⟦pub(crate) ¦⟧` lets the harness of any module use an item.
const FIXED: &[(&str, &str)] = &[
    (
        "FailingReader",
        "⟦pub(crate) ¦⟧struct FailingReader;

        impl std::io::Read for FailingReader {
            fn read(&mut self, _: &mut [u8]) -> std::io::Result<usize> { Err(std::io::ErrorKind::Other.into()) }
        }

        impl std::io::BufRead for FailingReader {
            fn fill_buf(&mut self) -> std::io::Result<&[u8]> { Err(std::io::ErrorKind::Other.into()) }

            fn consume(&mut self, _: usize) {}
        }",
    ),
    (
        "FailingWriter",
        "⟦pub(crate) ¦⟧struct FailingWriter { ⟦pub(crate) ¦⟧room: usize }

        impl std::io::Write for FailingWriter {
            fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
                self.room = self.room.checked_sub(bytes.len()).ok_or(std::io::ErrorKind::Other)?;
                Ok(bytes.len())
            }

            fn flush(&mut self) -> std::io::Result<()> { Ok(()) }
        }

        impl std::fmt::Write for FailingWriter {
            fn write_str(&mut self, text: &str) -> std::fmt::Result {
                self.room = self.room.checked_sub(text.len()).ok_or(std::fmt::Error)?;
                Ok(())
            }
        }",
    ),
    (
        "hash_of",
        "⟦pub(crate) ¦⟧fn hash_of<T: std::hash::Hash + ?Sized>(value: &T) -> u64 {
            let mut hasher = std::collections::hash_map::DefaultHasher::new();
            value.hash(&mut hasher);
            std::hash::Hasher::finish(&hasher)
        }",
    ),
    (
        "block_on",
        "⟦pub(crate) ¦⟧fn block_on<F: std::future::Future>(future: F) -> F::Output {
            let mut future = Box::pin(future);
            let mut context = std::task::Context::from_waker(std::task::Waker::noop());
            for _ in 0..100 {
                if let std::task::Poll::Ready(output) = future.as_mut().poll(&mut context) { return output; }
            }
            panic!(\"the future needs a reactor\");
        }",
    ),
];

pub fn fixed_helpers() -> impl Iterator<Item = (String, Helper)> {
    FIXED.iter().map(|&(name, text)| {
        (
            name.to_owned(),
            Helper {
                code: code!("{text}"),
                home: Home::Public,
                withdrawn: false,
            },
        )
    })
}

impl Lowering<'_> {
    /// Defines a struct whose methods return its fields. Gives its name and its literal.
    pub fn stand_in(&mut self, ty: &Ty) -> Option<(String, Form)> {
        let of_trait = &ty.args[0];
        let mut traits = vec![of_trait.clone()];
        let (mut fields, mut impls) = (Vec::new(), String::new());
        let words: String = of_trait
            .to_string()
            .split(|c: char| !c.is_alphanumeric())
            .map(heck::ToUpperCamelCase::to_upper_camel_case)
            .collect();
        let name = format!("Stub{words}");
        while let Some(of_trait) = traits.pop() {
            let definition = self.api.traits.get(of_trait.name())?;
            let arguments = definition
                .params
                .iter()
                .map(|param| param.name.clone())
                .zip(of_trait.inputs().cloned());
            let known: Substitution = arguments.chain([("Self".to_owned(), ty.clone())]).collect();
            let inherited = definition
                .supertraits
                .iter()
                .filter(|supertrait| self.api.traits.contains_key(supertrait.name()));
            traits.extend(inherited.map(|supertrait| supertrait.substitute(&known)));

            let mut members = Vec::new();
            for associated in &definition.associated_types {
                members.push(format!(
                    "type {associated} = {};",
                    self.spell(of_trait.binding(associated).unwrap_or(&Ty::named("i32")))?
                ));
            }
            for method in &definition.required {
                members.push(self.stand_in_method(method, &known, &mut fields)?);
            }
            let header = self.spell(&Ty::new(
                of_trait.head.clone(),
                Vec::from_iter(of_trait.inputs().cloned()),
            ))?;
            impls += &format!(
                "\n\nimpl {header} for {name} {{ {} }}",
                members.join("\n\n")
            );
        }
        let (mut declared, mut given, mut types) = (Vec::new(), Vec::new(), Vec::new());
        for (n, (field, ty)) in fields.iter().enumerate() {
            declared.push(format!(
                "⟦pub(crate) ¦⟧{field}: {}",
                self.spell(ty)?.0.replace('&', "&'static ")
            ));
            given.push(format!("{field}: ${n}"));
            types.push(self.intern(ty));
        }
        let (declared, given) = match fields.len() {
            0 => (";".to_owned(), String::new()),
            _ => (
                format!(" {{ {} }}", declared.join(", ")),
                format!(" {{ {} }}", given.join(", ")),
            ),
        };
        let code = code!("#[derive(Clone, Debug)]\n⟦pub(crate) ¦⟧struct {name}{declared}{impls}");
        let home = self.home_of(&code, &Home::Public)?;
        self.catalog.helpers.insert(
            name.clone(),
            Helper {
                code,
                home,
                withdrawn: false,
            },
        );
        let literal: Code = code!("«{HELPER_PREFIX}{name}»{given}");
        Some((
            name,
            Form {
                is_sealed: true,
                ..Form::new(literal, types)
            },
        ))
    }

    fn stand_in_method(
        &mut self,
        method: &crate::api::Function,
        known: &Substitution,
        fields: &mut Vec<(String, Ty)>,
    ) -> Option<String> {
        let own = &known["Self"];
        let resolve = |ty: &Ty| {
            self.api.normalize(ty, known).map(&mut |part| {
                if part == *own {
                    Ty::named("Self")
                } else {
                    part
                }
            })
        };
        let (name, output) = (identifier(&method.name), resolve(&method.output));
        let inputs: Vec<Ty> = method
            .inputs
            .iter()
            .map(|input| resolve(&input.ty))
            .collect();
        let mut parameters = Vec::new();
        for (input, ty) in method.inputs.iter().zip(&inputs) {
            let spelled = self.spell(ty)?.0;
            parameters.push(if input.name == "self" {
                spelled.replace("Self", "self")
            } else {
                format!("_: {spelled}")
            });
        }
        let body = match () {
            _ if method.is_async
                || method.is_unsafe
                || output.any(&|part| part.head == Head::StandIn) =>
            {
                return None;
            }
            _ if output == Ty::unit() => {
                return Some(format!("fn {name}({}) {{}}", parameters.join(", ")));
            }
            _ if output.name() == "Self" && method.has_receiver() => "self.clone()".to_owned(),
            _ if !method.has_receiver() => "Default::default()".to_owned(),
            _ => {
                // An error is seldom `Clone`, so such a method always succeeds.
                let succeeds = output.std_name() == "Result"
                    && !self.api.implements(&output, "std::clone::Clone");
                let stored = if succeeds { &output.args[0] } else { &output };
                let value = match () {
                    _ if *stored == Ty::unit() => "()".to_owned(),
                    _ if self.api.implements(stored, "std::marker::Copy") => format!("self.{name}"),
                    _ => format!("self.{name}.clone()"),
                };
                fields.extend((*stored != Ty::unit()).then(|| (name.clone(), stored.clone())));
                if succeeds {
                    format!("Ok({value})")
                } else {
                    value
                }
            }
        };
        Some(format!(
            "fn {name}({}) -> {} {{ {body} }}",
            parameters.join(", "),
            self.spell(&output)?
        ))
    }
}
