//! Turns an instance of a function into operations, written as people call it.

use heck::ToSnakeCase;

use super::Lowering;
use super::syntax::{in_prelude, narrow_opaque};
use crate::api::ty::{Head, Substitution, Ty};
use crate::api::{Function, FunctionId, Input};
use crate::catalog::code::{Code, code};
use crate::catalog::{Kind, Op, Param, View};
use crate::selection::Part;
use crate::syntax::identifier;

const OPERATORS: &[(&str, &str)] = &[
    ("Add", "+"),
    ("Sub", "-"),
    ("Mul", "*"),
    ("Div", "/"),
    ("Rem", "%"),
    ("BitAnd", "&"),
    ("BitOr", "|"),
    ("BitXor", "^"),
    ("Shl", "<<"),
    ("Shr", ">>"),
];
const COMPARISONS: &[(&str, &str)] = &[
    ("eq", "=="),
    ("ne", "!="),
    ("lt", "<"),
    ("le", "<="),
    ("gt", ">"),
    ("ge", ">="),
];
const FORMATS: &[(&str, &str)] = &[
    ("Display", ""),
    ("Debug", "?"),
    ("LowerHex", "x"),
    ("UpperHex", "X"),
    ("Binary", "b"),
    ("Octal", "o"),
    ("LowerExp", "e"),
    ("UpperExp", "E"),
];
/// Methods that the prelude's traits give to most types.
const PRELUDE_METHODS: &[&str] = &["from", "into", "max", "min", "clamp"];
const FLAGS: &[&str] = &["#", ">12", "<12", "^12", ".2", "+08"];

fn look_up(table: &[(&str, &'static str)], name: &str) -> Option<&'static str> {
    table
        .iter()
        .find(|(key, _)| *key == name)
        .map(|(_, value)| *value)
}

/// One way to make a call.
pub struct Call {
    pub name: String,
    pub kind: Kind,
    pub code: Code,
    pub inputs: Vec<Input>,
    pub output: Ty,
    pub view: Option<View>,
}

impl Input {
    pub fn plain(name: &str, ty: Ty) -> Self {
        Self {
            name: name.to_owned(),
            ty,
            lends_to_result: true,
            lends_to_others: true,
        }
    }
}

impl Lowering<'_> {
    pub fn add_call(&mut self, index: FunctionId, known: &Substitution) -> Result<(), String> {
        let (function, choice) = (&self.api.functions[index], &self.choices[index]);
        let concrete = |ty: &Ty| self.api.normalize(ty, known);
        let inputs = function.inputs.iter().map(|input| {
            let (ty, by_value) = (concrete(&input.ty), input.ty.pointee().is_none());
            let range = choice
                .mark
                .ranges
                .iter()
                .find(|range| range.0 == input.name && ty.is_integer());
            let ty = range.map_or(ty.clone(), |range| {
                Ty::new(Head::Within(range.1, range.2), [ty])
            });
            // A parameter may stand for a reference, and then nothing is known of its lifetime.
            if by_value {
                Input::plain(&input.name, ty)
            } else {
                Input {
                    ty,
                    ..input.clone()
                }
            }
        });
        let (owner, of_trait) = (
            function.owner.as_ref().map(concrete),
            function.of_trait.as_ref().map(concrete),
        );
        let mut call = Call {
            name: function.name.to_lowercase(),
            kind: Kind::Call,
            code: code!(""),
            inputs: inputs.collect(),
            output: concrete(&function.output),
            view: None,
        };
        let special = owner
            .as_ref()
            .zip(of_trait.as_ref())
            .and_then(|(owner, of_trait)| self.idioms(owner, of_trait, &call));
        let calls = match special {
            Some(calls) => calls,
            None => {
                call.code = self
                    .call_code(function, known, owner.as_ref(), of_trait.as_ref())
                    .ok_or("a test cannot name its types")?;
                let reads = matches!(&call.inputs[..], [only] if only.name == "self" && only.ty.head != Head::RefMut);
                // A trait's methods say less about an object than its own, but may be all that it has.
                let is_mute = |owner: &Ty| {
                    self.api.types.contains_key(owner.name())
                        && !self.api.implements(owner, "std::fmt::Debug")
                };
                call.view = match of_trait {
                    None => reads.then_some(View::Part),
                    Some(_) => {
                        (reads && owner.as_ref().is_some_and(is_mute)).then_some(View::Other)
                    }
                };
                vec![awaited(call, function.is_async)]
            }
        };
        for mut call in calls {
            self.keep_opaque(&mut call);
            let shown = owner
                .as_ref()
                .map(|owner| owner.peeled().short_name().to_snake_case())
                .filter(|name| !name.is_empty());
            call.name = shown.map_or(call.name.clone(), |shown| format!("{shown}_{}", call.name));
            let mut op = self
                .op(call, &choice.home)
                .ok_or("no module can name all of its types")?;
            for (param, declared) in op.params.iter_mut().zip(&function.inputs) {
                let overloaded = of_trait.as_ref().is_some_and(|of| !of.args.is_empty())
                    || declared.name == "self";
                let is_open = |it: &crate::api::Param| {
                    !it.is_on_impl
                        || function
                            .owner
                            .as_ref()
                            .is_none_or(|owner| !owner.mentions(&it.name))
                };
                param.is_exact = overloaded
                    || function
                        .generics
                        .params
                        .iter()
                        .any(|it| is_open(it) && declared.ty.mentions(&it.name));
            }
            (op.function, op.is_target, op.wants_static) = (
                Some(index),
                choice.part == Part::Target,
                function.mentions_static,
            );
            self.catalog.ops.push(op);
        }
        Ok(())
    }

    pub fn op(&mut self, call: Call, home: &crate::api::Home) -> Option<Op> {
        let param = |input: Input| Param {
            absorbs: self.api.can_store_borrows(&input.ty),
            ty: self.intern(&input.ty),
            name: input.name,
            is_exact: true,
            needs_slot: false,
            lends_to_result: input.lends_to_result,
            lends_to_others: input.lends_to_others,
        };
        let (params, result): (Vec<Param>, _) = (
            call.inputs.into_iter().map(param).collect(),
            self.intern(&call.output),
        );
        let mut types = params.iter().map(|param| param.ty).chain([result]);
        let home = types.try_fold(self.home_of(&call.code, home)?, |home, ty| {
            home.meet(&self.catalog[ty].home).cloned()
        })?;
        if matches!(&home, crate::api::Home::Module(path) if !self.api.modules.contains_key(path)) {
            return None;
        }
        let Call {
            name,
            kind,
            code,
            view,
            ..
        } = call;
        Some(Op {
            name,
            kind,
            code,
            params,
            result,
            home,
            function: None,
            is_target: false,
            view,
            wants_static: false,
            withdrawn: None,
            cost: 0,
        })
    }

    /// The harness cannot name an `impl Trait`, so it boxes the value.
    fn keep_opaque(&mut self, call: &mut Call) {
        call.output = narrow_opaque(&call.output);
        let wrapped = ["Option", "Result"].contains(&call.output.std_name());
        let opaque = if wrapped {
            &call.output.args[0]
        } else {
            &call.output
        };
        if let Some(boxed) = self.spell(opaque).filter(|_| opaque.head == Head::Impl) {
            call.code = match wrapped {
                true => code!("{}⟦.map(|it| Box::new(it) as {boxed})¦⟧", call.code),
                false => code!("⟦Box::new(¦⟧{}⟦)¦⟧", call.code),
            };
        }
    }

    fn call_code(
        &mut self,
        function: &Function,
        known: &Substitution,
        owner: Option<&Ty>,
        of_trait: Option<&Ty>,
    ) -> Option<Code> {
        let own: Vec<_> = function
            .generics
            .params
            .iter()
            .filter(|param| !param.is_on_impl && !param.is_synthetic)
            .collect();
        let inferred = |name: &str| {
            function.inputs.iter().any(|input| input.ty.mentions(name))
                || function.generics.bounds.iter().any(|(subject, bound)| {
                    !subject.mentions(name) && bound.bindings().any(|(_, ty)| ty.mentions(name))
                })
        };
        let mut turbofish = String::new();
        if !own.iter().all(|param| inferred(&param.name)) {
            let spelled = own.iter().map(|param| {
                if inferred(&param.name) {
                    Some(code!("_"))
                } else {
                    self.spell(&known[&param.name])
                }
            });
            turbofish = format!(
                "::<{}>",
                spelled
                    .map(|code| Some(code?.0))
                    .collect::<Option<Vec<String>>>()?
                    .join(", ")
            );
        }
        let arguments = |first: usize| match function.is_constant {
            true => String::new(),
            false => format!(
                "({})",
                (first..function.inputs.len())
                    .map(|n| format!("${n}"))
                    .collect::<Vec<String>>()
                    .join(", ")
            ),
        };
        let name = format!("{}{turbofish}", identifier(&function.name));
        let Some(owner) = owner else {
            let borrow = if function.is_static { "&" } else { "" };
            return Some(code!(
                "{borrow}{}{turbofish}{}",
                self.item(&function.path)?,
                arguments(0)
            ));
        };
        // Another trait's method hides this one too, once a file imports both. The prelude's are always there.
        let shadowed = |other: &Function| {
            other.name == function.name
                && other.of_trait.as_ref().map(Ty::name) != of_trait.map(Ty::name)
                && other
                    .owner
                    .as_ref()
                    .is_some_and(|it| it.name() == owner.name())
        };
        let is_custom = self.api.types.contains_key(owner.name())
            || matches!(owner.head, Head::StandIn | Head::Dyn);
        let is_ordered_iterator = ["cmp", "max", "min"].contains(&function.name.as_str())
            && ["std::iter::Iterator", "std::cmp::Ord"]
                .iter()
                .all(|name| self.api.implements(owner, name));
        let import = match of_trait {
            None => Some(String::new()),
            Some(_) if !is_custom || self.api.functions.iter().any(shadowed) => None,
            Some(of) if !in_prelude(of) && PRELUDE_METHODS.contains(&function.name.as_str()) => {
                None
            }
            // These differ only in what they return, which a method call cannot say.
            Some(of)
                if of.inputs().next().is_some()
                    && function.inputs.len() == usize::from(function.has_receiver()) =>
            {
                None
            }
            Some(of) if in_prelude(of) && is_ordered_iterator => None,
            Some(of) if in_prelude(of) => Some(String::new()),
            Some(of) => Some(self.item(of.name())?.0.replace('«', "‹").replace('»', "›")),
        };
        let is_other_from = |other: &Function| {
            other.name == "from"
                && other
                    .of_trait
                    .as_ref()
                    .is_some_and(|of| of.std_name() != "From")
        };
        Some(match (import, function.has_receiver()) {
            (Some(import), true) => code!("{import}@0.{name}{}", arguments(1)),
            (None, true) => code!("{}::{name}{}", self.qualifier(of_trait?)?, arguments(0)),
            _ if self.is_anonymous(&Ty::named(owner.name())) => return None,
            (Some(import), false) => {
                code!("{import}{}::{name}{}", self.qualifier(owner)?, arguments(0))
            }
            (None, false)
                if of_trait?.std_name() == "From"
                    && !self.api.functions.iter().any(is_other_from) =>
            {
                code!("{}::from($0)", self.qualifier(owner)?)
            }
            (None, false) => code!(
                "<{} as {}>::{name}{}",
                self.spell(owner)?,
                self.spell(of_trait?)?,
                arguments(0)
            ),
        })
    }

    /// The calls for a method of one of std's traits that has a syntax of its own.
    fn idioms(&mut self, owner: &Ty, of_trait: &Ty, plain: &Call) -> Option<Vec<Call>> {
        let like = |code: Code| Call {
            name: plain.name.clone(),
            kind: Kind::Call,
            code,
            inputs: plain.inputs.clone(),
            output: plain.output.clone(),
            view: None,
        };
        let name = of_trait.std_name();
        if let Some(format) = look_up(FORMATS, name) {
            let flags = FLAGS
                .iter()
                .filter(|flag| self.reads_format_flags && (name != "Debug" || **flag == "#"));
            let call = |flag: &&str| Call {
                name: name.to_snake_case(),
                inputs: vec![Input::plain("self", owner.clone().shared())],
                output: Ty::string(),
                view: [("Display", View::Display), ("Debug", View::Debug)]
                    .into_iter()
                    .find(|it| it.0 == name && flag.is_empty())
                    .map(|it| it.1),
                ..like(if name == "Display" && flag.is_empty() {
                    code!("@0.to_string()")
                } else {
                    code!("format!(\"{{:{flag}{format}}}\", ~0)")
                })
            };
            return Some([""].iter().chain(flags).map(call).collect());
        }
        let operator = look_up(OPERATORS, name.trim_end_matches("Assign"));
        Some(vec![match name {
            _ if name.ends_with("Assign") => like(code!("~0 {}= $1", operator?)),
            _ if operator.is_some() => like(code!("$0 {} $1", operator?)),
            "Neg" => like(code!("-$0")),
            "Not" => like(code!("!$0")),
            "PartialEq" | "PartialOrd" => {
                like(code!("~0 {} ~1", look_up(COMPARISONS, &plain.name)?))
            }
            "Index" => Call {
                kind: Kind::Place,
                ..like(code!("@0[$1]"))
            },
            "IndexMut" if plain.output.pointee()?.is_scalar() => {
                let inputs = plain
                    .inputs
                    .iter()
                    .cloned()
                    .chain([Input::plain("value", plain.output.pointee()?.clone())])
                    .collect();
                Call {
                    inputs,
                    output: Ty::unit(),
                    ..like(code!("@0[$1] = $2"))
                }
            }
            "IndexMut" => like(code!("&mut @0[$1]")),
            "Deref" => Call {
                view: Some(View::Items),
                ..like(code!("&*~0"))
            },
            "DerefMut" => like(code!("&mut *~0")),
            "FromStr" if !self.is_anonymous(owner) => {
                like(code!("⟦a0¦@0⟧.parse::<{}>()", self.spell(owner)?))
            }
            // The hash itself may change with std, so only the relation is asserted.
            "Hash" if plain.name == "hash" => {
                let inputs = ["self", "other"]
                    .map(|name| Input::plain(name, owner.clone().shared()))
                    .into();
                Call {
                    inputs,
                    output: Ty::named("bool"),
                    ..like(code!("«helper::hash_of»($0) == «helper::hash_of»($1)"))
                }
            }
            _ => return None,
        }])
    }
}

/// Polls the result if it is a future.
fn awaited(call: Call, is_async: bool) -> Call {
    // `async_trait` gives a `Pin<Box<dyn Future>>`.
    let boxed = call
        .output
        .args
        .first()
        .filter(|inner| call.output.std_name() == "Pin" && inner.std_name() == "Box");
    let opaque = boxed
        .and_then(|boxed| boxed.args.first())
        .unwrap_or(&call.output);
    let future = opaque.args.iter().find(|bound| {
        matches!(opaque.head, Head::Impl | Head::Dyn) && bound.std_name() == "Future"
    });
    match future
        .and_then(|future| future.binding("Output"))
        .or(is_async.then_some(&call.output))
        .cloned()
    {
        Some(output) => Call {
            code: code!("«helper::block_on»({})", call.code),
            output,
            ..call
        },
        None => call,
    }
}
