//! The API model: a crate's functions, types and impls, and what can be proved about them.

mod borrows;
mod builtin;
mod constants;
mod derivable;
mod documents;
mod fixtures;
mod formats;
mod implementors;
mod instantiate;
mod items;
pub mod json;
mod paths;
mod reader;
pub mod rustdoc;
mod signature;
mod solve;
pub mod std_paths;
pub mod stub;
pub mod suggestions;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
pub mod ty;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::source::SiteId;
use crate::util::id::id;
pub use ty::Ty;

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
        } else if other.contains(self) {
            Some(self)
        } else {
            None
        }
    }
}

/// How to name an item in code.
#[derive(Clone, Debug)]
pub struct Import {
    /// Starts with `crate` for the crate under test.
    pub path: String,
    pub home: Home,
    /// Set if the path is that of a type alias: the type that it stands for.
    pub alias_of: Option<Ty>,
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
    /// The modules in which no test can stand, nor in those inside them.
    pub barred: BTreeMap<Vec<String>, TestObstacle>,
    /// How other crates declare their types and aliases. rustdoc tells that only in their own documents.
    pub declarations: BTreeMap<String, ForeignType>,
    /// The modules of other crates that a dependency exports: the defining path, and the path there.
    gateways: Vec<(String, String)>,
    std_paths: std_paths::StdPaths,
}

#[derive(Clone)]
pub struct ForeignType {
    pub params: Vec<GenericParam>,
    /// What it stands for, if it is an alias.
    pub aliased: Option<Ty>,
}

/// Why a module can hold no tests.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TestObstacle {
    /// Its file is compiled elsewhere too, where other names are in scope.
    SharedFile,
    /// Its target has `test = false`.
    NotTested,
    /// Its target has `harness = false`.
    NoHarness,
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
    pub params: Vec<GenericParam>,
    /// A type, and a trait that it must implement.
    pub bounds: Vec<(Ty, Ty)>,
}

#[derive(Clone, Debug)]
pub struct GenericParam {
    pub name: String,
    /// The type of a const parameter.
    pub constant: Option<Ty>,
    pub default: Option<Ty>,
    /// An `impl Trait` argument, which a turbofish leaves out.
    pub is_synthetic: bool,
    pub is_on_impl: bool,
    pub may_be_unsized: bool,
}

impl GenericParam {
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
    /// It is test code of the crate's own, which makes a value.
    pub is_fixture: bool,
    /// Also if its block or its module is.
    pub is_deprecated: bool,
    pub mentions_static: bool,
    pub lifetimes: Lifetimes,
    /// Its doc comment, as the user wrote it.
    pub docs: String,
}

/// What an impl of a trait's method must know of its lifetimes, which types leave out.
#[derive(Clone, Debug)]
pub struct Lifetimes {
    /// The parameters that a bound names, or only the output.
    pub early_bound: Vec<String>,
    /// The output has a named lifetime that is not the receiver's.
    pub is_output_unrelated: bool,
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
    pub params: Vec<GenericParam>,
    pub is_enum: bool,
    /// Its fields may be unaligned, and then cannot be borrowed.
    pub is_packed: bool,
    /// A struct has one.
    pub variants: Vec<Variant>,
    /// The types of all its fields, also of those that a test cannot name.
    pub field_types: Vec<Ty>,
    pub serde: SerdeOptions,
    /// Its doc comment, as the user wrote it.
    pub docs: String,
}

pub struct Variant {
    pub name: String,
    pub style: FieldStyle,
    pub fields: Vec<Field>,
    /// It has fields that are not listed, or may get more.
    pub is_open: bool,
    pub serde: SerdeOptions,
}

#[derive(Clone, Copy, PartialEq)]
pub enum FieldStyle {
    Unit,
    Tuple,
    Named,
}

pub struct Field {
    pub name: String,
    pub ty: Ty,
    pub home: Home,
    pub serde: SerdeOptions,
}

/// The arguments of an item's `#[serde(..)]` attributes. One that stands alone has an empty value.
pub type SerdeOptions = BTreeMap<String, String>;

pub struct Trait {
    pub params: Vec<GenericParam>,
    pub supertraits: Vec<Ty>,
    /// Each with its bounds.
    pub associated_types: Vec<(String, Vec<Ty>)>,
    /// The methods that an impl must have.
    pub required: Vec<Function>,
    /// The constants that it must have, with their types.
    pub required_constants: Vec<(String, Ty)>,
    pub is_unsafe: bool,
}

pub struct Impl {
    pub generics: Generics,
    pub of_trait: Ty,
    pub owner: Ty,
    pub associated_types: Vec<(String, Ty)>,
}

impl Function {
    pub fn is_main(&self) -> bool {
        self.path == "crate::main"
    }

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
        let Some(owner) = &self.owner else {
            return qualified(&self.path).unwrap_or_else(|| self.path.clone());
        };
        let shown = |ty: &Ty| qualified(ty.name()).unwrap_or_else(|| ty.to_string());
        let name = &self.name;
        match &self.of_trait {
            Some(of) if *owner == Ty::param("Self") => format!("{}::{name}", shown(of)),
            Some(of) => format!("<{} as {of}>::{name}", shown(owner)),
            None => format!("{}::{name}", shown(owner)),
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

    /// Why no test can stand in this module.
    pub fn bar(&self, module: &[String]) -> Option<TestObstacle> {
        (0..=module.len()).find_map(|length| self.barred.get(&module[..length]).copied())
    }

    fn impls_of(&self, trait_path: &str) -> std::slice::Iter<'_, Impl> {
        self.impls
            .get(trait_path)
            .map_or(&[][..], Vec::as_slice)
            .iter()
    }

    /// Whether a type or a trait, behind any references, can be named only inside the crate.
    pub fn is_private(&self, ty: &Ty) -> bool {
        let import = self.imports.get(ty.peeled().name());
        import.is_some_and(|import| import.home != Home::Public)
    }
}
