//! Spells types as code, and finds from where that code can be written.

use super::Lowering;
use crate::api::Home;
use crate::api::ty::{Head, Ty};
use crate::catalog::code::{Code, Dialect, HELPER_PREFIX, code};
use crate::source::mark::WrittenType;
use crate::syntax::identifier;

const PRELUDE: &[&str] = &[
    "AsMut",
    "AsRef",
    "Box",
    "Clone",
    "Default",
    "DoubleEndedIterator",
    "ExactSizeIterator",
    "Extend",
    "Fn",
    "FnMut",
    "FnOnce",
    "From",
    "Into",
    "IntoIterator",
    "Iterator",
    "Option",
    "Ord",
    "PartialEq",
    "PartialOrd",
    "Result",
    "Send",
    "String",
    "Sync",
    "ToOwned",
    "ToString",
    "Vec",
];

/// The modules of std in which `types(..)` looks for a name.
const WRITTEN: &[&str] = &[
    "std::string::String",
    "std::vec::Vec",
    "std::option::Option",
    "std::boxed::Box",
    "std::time::Duration",
];

pub fn in_prelude(ty: &Ty) -> bool {
    PRELUDE.contains(&ty.std_name())
}

/// The one trait by which the harness keeps a value of an opaque type.
fn boxed_as(opaque: &Ty) -> Option<&Ty> {
    let usable = [
        "DoubleEndedIterator",
        "ExactSizeIterator",
        "Iterator",
        "Error",
        "Display",
        "Debug",
    ];
    usable
        .iter()
        .find_map(|name| opaque.args.iter().find(|bound| bound.std_name() == *name))
}

/// An opaque type with only the trait that the harness keeps.
pub fn narrow_opaque(ty: &Ty) -> Ty {
    ty.map(
        &mut |part| match boxed_as(&part).filter(|_| part.head == Head::Impl) {
            Some(bound) => {
                let item = part
                    .args
                    .iter()
                    .flat_map(|other| &other.args)
                    .find(|arg| arg.head == Head::Binding("Item".to_owned()));
                Ty::new(
                    Head::Impl,
                    [Ty::new(bound.head.clone(), Vec::from_iter(item.cloned()))],
                )
            }
            None => part,
        },
    )
}

impl Lowering<'_> {
    /// The path of a type, a trait or a function, without arguments.
    pub fn item(&self, key: &str) -> Option<Code> {
        let ty = Ty::named(key);
        if !key.contains("::") || in_prelude(&ty) {
            return Some(code!("{}", ty.short_name()));
        }
        if key.starts_with("std::") || key.starts_with(HELPER_PREFIX) {
            return Some(code!("«{key}»"));
        }
        let import = self.api.imports.get(key)?;
        let path = import
            .path
            .split("::")
            .map(identifier)
            .collect::<Vec<String>>()
            .join("::");
        match &import.home {
            Home::Module(module) if !self.allows_private => {
                module.is_empty().then(|| code!("⟦{path}¦_⟧"))
            }
            _ => Some(code!("«{path}»")),
        }
    }

    /// Whether a test has no name for the type.
    pub fn is_anonymous(&self, ty: &Ty) -> bool {
        let hidden =
            |import: &crate::api::Import| import.home != Home::Public && !self.allows_private;
        ty.any(&|part| {
            matches!(part.head, Head::Closure | Head::Impl)
                || self.api.imports.get(part.name()).is_some_and(hidden)
        })
    }

    fn all(&mut self, types: &[Ty]) -> Option<Vec<String>> {
        types.iter().map(|ty| Some(self.spell(ty)?.0)).collect()
    }

    /// `(A, B) -> R`, from a tuple and an output.
    fn signature(&mut self, inputs: &Ty, output: &Ty) -> Option<String> {
        let output = if *output == Ty::unit() {
            String::new()
        } else {
            format!(" -> ⟦(¦⟧{}⟦)¦⟧", self.spell(output)?)
        };
        Some(format!("({}){output}", self.all(&inputs.args)?.join(", ")))
    }

    /// The trait object as which the harness keeps a closure.
    pub fn closure_object(&mut self, closure: &Ty) -> Option<String> {
        Some(format!(
            "dyn Fn{} + Send + Sync",
            self.signature(&closure.args[0], &closure.args[1])?
        ))
    }

    pub fn spell(&mut self, ty: &Ty) -> Option<Code> {
        let first = ty.args.first();
        Some(match &ty.head {
            Head::Name(_) if ty.std_name().starts_with("Fn") => {
                code!(
                    "{}{}",
                    ty.std_name(),
                    self.signature(first?, ty.binding("Output")?)?
                )
            }
            Head::Name(key) if ty.args.is_empty() => self.item(key)?,
            Head::Name(key) => match self.item(key)? {
                hidden if hidden.0.starts_with('⟦') => {
                    code!("⟦{hidden}<{}>¦_⟧", self.all(&ty.args)?.join(", "))
                }
                path => code!("{path}<{}>", self.all(&ty.args)?.join(", ")),
            },
            Head::Ref | Head::RefMut => {
                let (mutable, inner) = (
                    if ty.head == Head::RefMut { "mut " } else { "" },
                    self.spell(first?)?,
                );
                if first?.head == Head::Dyn && first?.args.len() > 1 {
                    code!("&{mutable}({inner})")
                } else {
                    code!("&{mutable}{inner}")
                }
            }
            Head::Slice | Head::Array => code!("[{}]", self.all(&ty.args)?.join("; ")),
            Head::Tuple => code!(
                "({}{})",
                self.all(&ty.args)?.join(", "),
                if ty.args.len() == 1 { "," } else { "" }
            ),
            Head::FnPointer => code!("fn{}", self.signature(first?, &ty.args[1])?),
            Head::Closure => code!("⟦&({})¦_⟧", self.closure_object(ty)?),
            Head::Dyn => code!("dyn {}", self.all(&ty.args)?.join(" + ")),
            Head::Impl => code!("⟦Box<dyn {}>¦_⟧", self.spell(boxed_as(ty)?)?),
            Head::Binding(name) => code!("{name} = {}", self.spell(first?)?),
            Head::Within(..) => self.spell(first?)?,
            Head::StandIn => code!("«{HELPER_PREFIX}{}»", self.stand_in(ty)?.0),
            Head::Unknown(pointer @ ("*const" | "*mut")) => {
                code!("{pointer} {}", self.spell(first?)?)
            }
            Head::Param(_) | Head::Projection(_) | Head::Unknown(_) => return None,
        })
    }

    /// A type or a trait as it stands before `::function`.
    pub fn qualifier(&mut self, ty: &Ty) -> Option<Code> {
        let inputs: Vec<Ty> = ty.inputs().cloned().collect();
        Some(match &ty.head {
            Head::Name(key) if inputs.is_empty() => self.item(key)?,
            Head::Name(key) => code!("{}::<{}>", self.item(key)?, self.all(&inputs)?.join(", ")),
            _ => code!("<{}>", self.spell(ty)?),
        })
    }

    /// The widest place from which all that `code` names is visible.
    pub fn home_of(&self, code: &Code, start: &Home) -> Option<Home> {
        code.paths(Dialect::Exact)
            .chain(code.paths(Dialect::Harness))
            .try_fold(start.clone(), |home, path| {
                let helper = path
                    .strip_prefix(HELPER_PREFIX)
                    .and_then(|name| self.catalog.helpers.get(name));
                let own = helper
                    .map(|helper| &helper.home)
                    .or_else(|| self.homes.get(&*path.replace("r#", "")).copied());
                home.meet(own.unwrap_or(&Home::Public)).cloned()
            })
    }

    /// The type that `types(..)` names.
    pub fn resolve_written(&self, text: &str) -> Option<Ty> {
        self.resolve(&WrittenType::parse(text)?)
    }

    fn resolve(&self, WrittenType(name, args): &WrittenType) -> Option<Ty> {
        let args: Vec<Ty> = args
            .iter()
            .map(|arg| self.resolve(arg))
            .collect::<Option<_>>()?;
        let primitive = Ty::named(name);
        let head = match name.as_str() {
            "&" => Head::Ref,
            "[]" => Head::Slice,
            "()" => Head::Tuple,
            _ if primitive.is_scalar() || name == "str" || name.parse::<i128>().is_ok() => {
                primitive.head
            }
            _ => {
                let mut keys = self
                    .api
                    .types
                    .keys()
                    .map(String::as_str)
                    .chain(WRITTEN.iter().copied());
                Head::Name(
                    keys.find(|key| key.rsplit("::").next() == Some(name))?
                        .to_owned(),
                )
            }
        };
        Some(Ty::new(head, args))
    }
}
