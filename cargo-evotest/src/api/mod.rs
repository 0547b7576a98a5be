//! The API model: a crate's functions, types and impls, and what can be proved about them.

pub mod builtin;
pub mod instantiate;
mod paths;
pub mod rustdoc;
mod signature;
mod solve;
#[cfg(test)]
mod testing;
pub mod ty;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use crate::id::id;
use crate::source::SiteId;
use ty::Ty;

id! {
    /// A position in [`Api::functions`].
    FunctionId
}

/// Where a name can be used from.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Home {
    /// Anywhere, also outside the crate.
    #[default]
    Public,
    /// In this module, given by its path from the crate's root, and those inside it.
    Module(Vec<String>),
}

impl Home {
    /// Whether all that is visible here is also visible at `inner`.
    pub fn contains(&self, inner: &Home) -> bool {
        match (self, inner) {
            (Home::Public, _) => true,
            (Home::Module(_), Home::Public) => false,
            (Home::Module(outer), Home::Module(inner)) => inner.starts_with(outer),
        }
    }

    /// The widest place from which both are visible.
    pub fn meet<'a>(&'a self, other: &'a Home) -> Option<&'a Home> {
        if self.contains(other) {
            Some(other)
        } else {
            other.contains(self).then_some(self)
        }
    }
}

/// How to name an item in code.
#[derive(Clone, Debug)]
pub struct Import {
    /// Starts with `crate` for the crate under test.
    pub path: String,
    pub home: Home,
}

#[derive(Default)]
pub struct Api {
    pub functions: Vec<Function>,
    /// These three are keyed by defining path.
    pub types: BTreeMap<String, TypeDefinition>,
    pub traits: BTreeMap<String, Trait>,
    pub imports: BTreeMap<String, Import>,
    /// By trait.
    pub impls: BTreeMap<String, Vec<Impl>>,
    /// The concrete types that the crate has aliases for. They show how its generic types are meant to be used.
    pub aliased: Vec<Ty>,
    /// The types that have a lifetime parameter.
    pub borrowing: BTreeSet<String>,
    pub modules: BTreeMap<Vec<String>, Module>,
}

pub struct Module {
    pub file: PathBuf,
    /// The line on which it starts.
    pub line: u32,
    /// Set for an inline module: the line of its closing brace, and the offset of that.
    pub closing: Option<(u32, usize)>,
}

#[derive(Clone, Debug, Default)]
pub struct Generics {
    pub params: Vec<Param>,
    /// A type, and a trait that it must implement.
    pub bounds: Vec<(Ty, Ty)>,
}

#[derive(Clone, Debug)]
pub struct Param {
    pub name: String,
    /// The type of a const parameter.
    pub constant: Option<Ty>,
    pub default: Option<Ty>,
    /// An `impl Trait` argument, which a turbofish leaves out.
    pub is_synthetic: bool,
    pub is_on_impl: bool,
    pub may_be_unsized: bool,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    /// The defining path of a free function.
    pub path: String,
    /// The type of the `impl` block that it is in.
    pub owner: Option<Ty>,
    pub of_trait: Option<Ty>,
    pub generics: Generics,
    pub inputs: Vec<Input>,
    pub output: Ty,
    /// How visible the name is, apart from its type and its trait.
    pub home: Home,
    /// The site and occurrence of its body. Derived and foreign functions have none.
    pub body: Option<(SiteId, u32)>,
    pub file: PathBuf,
    pub line: u32,
    pub is_local: bool,
    /// A constant, which is read and not called.
    pub is_constant: bool,
    pub is_static: bool,
    pub is_unsafe: bool,
    pub is_async: bool,
    pub is_hidden: bool,
    pub is_derived: bool,
    pub documents_panics: bool,
    pub mentions_static: bool,
}

#[derive(Clone, Debug)]
pub struct Input {
    pub name: String,
    pub ty: Ty,
    /// The result may keep the borrow that is made for this argument.
    pub lends_to_result: bool,
    /// Another argument may keep it.
    pub lends_to_others: bool,
}

pub struct TypeDefinition {
    pub params: Vec<Param>,
    pub is_enum: bool,
    /// A struct has one.
    pub variants: Vec<Variant>,
}

pub struct Variant {
    pub name: String,
    pub style: Style,
    pub fields: Vec<Field>,
    /// It has fields that are not listed, or may get more.
    pub is_open: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Unit,
    Tuple,
    Named,
}

pub struct Field {
    pub name: String,
    pub ty: Ty,
    pub home: Home,
}

pub struct Trait {
    pub params: Vec<Param>,
    pub supertraits: Vec<Ty>,
    pub associated_types: Vec<String>,
    /// The methods that an impl must have.
    pub required: Vec<Function>,
    /// It is unsafe, or has a constant with no default, or a supertrait in std that needs code.
    pub resists_stand_in: bool,
}

pub struct Impl {
    pub generics: Generics,
    pub of_trait: Ty,
    pub owner: Ty,
    pub associated_types: Vec<(String, Ty)>,
}

impl Function {
    pub fn has_receiver(&self) -> bool {
        self.inputs
            .first()
            .is_some_and(|input| input.name == "self")
    }

    /// Such as `demo::Account::open` or `<demo::Cents as Display>::fmt`.
    pub fn full_name(&self, api: &Api, crate_name: &str) -> String {
        let qualified = |key: &str| {
            let path = api.imports.get(key).map_or(key, |import| &import.path);
            path.strip_prefix("crate::")
                .map(|rest| format!("{crate_name}::{rest}"))
        };
        let owner = self
            .owner
            .as_ref()
            .map(|owner| qualified(owner.name()).unwrap_or_else(|| owner.to_string()));
        match (owner, &self.of_trait) {
            (Some(owner), Some(of)) if owner == "Self" => {
                format!(
                    "{}::{}",
                    qualified(of.name()).unwrap_or_else(|| of.to_string()),
                    self.name
                )
            }
            (Some(owner), Some(of)) => format!("<{owner} as {of}>::{}", self.name),
            (Some(owner), None) => format!("{owner}::{}", self.name),
            (None, _) => qualified(&self.path).unwrap_or_else(|| self.path.clone()),
        }
    }
}

impl std::ops::Index<FunctionId> for Api {
    type Output = Function;

    fn index(&self, id: FunctionId) -> &Function {
        &self.functions[id]
    }
}

impl Api {
    pub fn function_ids(&self) -> impl DoubleEndedIterator<Item = FunctionId> + use<> {
        (0..self.functions.len()).map(FunctionId::new)
    }

    /// Whether a callee may store other arguments' borrows in an argument of this type.
    pub fn can_store_borrows(&self, ty: &Ty) -> bool {
        ty.head == ty::Head::RefMut && self.borrows(&ty.args[0])
    }

    /// Whether a value of this type may hold a borrow.
    pub fn borrows(&self, ty: &Ty) -> bool {
        use ty::Head;
        match ty.head {
            Head::Closure | Head::FnPointer | Head::StandIn => false,
            Head::Ref | Head::RefMut | Head::Impl | Head::Dyn => true,
            _ => self.borrowing.contains(ty.name()) || ty.args.iter().any(|arg| self.borrows(arg)),
        }
    }
}
