//! Types and trait references, with lifetimes erased.

use std::collections::BTreeMap;
use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ty {
    pub head: TyHead,
    pub args: Vec<Ty>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TyHead {
    /// A primitive, a constant, or the defining path of a type or a trait.
    Name(String),
    Param(String),
    Ref,
    RefMut,
    Slice,
    /// An array. The arguments are the item type and the length.
    Array,
    Tuple,
    /// A function pointer. The arguments are the parameter types as a tuple, and the return type.
    FnPointer,
    /// A closure that a test writes. The arguments are a function pointer's, and then `AsyncFn` if it is `async`.
    Closure,
    /// A `dyn Trait`. The arguments are its traits.
    Dyn,
    /// An `impl Trait`. The arguments are its traits.
    Impl,
    /// The associated type `<args[0] as args[1]>::name`.
    Projection(String),
    /// The binding `name = args[0]` among a trait's arguments, as in `Iterator<Item = u8>`.
    Binding(String),
    /// The integer type `args[0]`, limited to the values between these two bounds.
    Within(i128, i128),
    /// A type that a test defines to implement the trait `args[0]`.
    Stub,
    /// A raw pointer, or something that this tool cannot express.
    Unknown(&'static str),
}

pub type Substitution = BTreeMap<String, Ty>;

pub const INTEGERS: [&str; 12] = [
    "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32", "u64", "u128", "usize",
];

impl Ty {
    pub fn new(head: TyHead, args: impl Into<Vec<Ty>>) -> Self {
        Self {
            head,
            args: args.into(),
        }
    }

    pub fn named(name: &str) -> Self {
        Self::generic(name, [])
    }

    pub fn generic(name: &str, args: impl Into<Vec<Ty>>) -> Self {
        Self::new(TyHead::Name(name.to_owned()), args)
    }

    pub fn param(name: &str) -> Self {
        Self::new(TyHead::Param(name.to_owned()), [])
    }

    pub fn unit() -> Self {
        Self::new(TyHead::Tuple, [])
    }

    pub fn text() -> Self {
        Self::named("str").shared()
    }

    pub fn bytes() -> Self {
        Self::named("u8").slice().shared()
    }

    pub fn string() -> Self {
        Self::named("std::string::String")
    }

    pub fn shared(self) -> Self {
        Self::new(TyHead::Ref, [self])
    }

    pub fn mutable(self) -> Self {
        Self::new(TyHead::RefMut, [self])
    }

    pub fn slice(self) -> Self {
        Self::new(TyHead::Slice, [self])
    }

    pub fn vec(self) -> Self {
        Self::generic("std::vec::Vec", [self])
    }

    pub fn option(self) -> Self {
        Self::generic("std::option::Option", [self])
    }

    /// The path of a named type or trait, or an empty string for any other kind of type.
    pub fn name(&self) -> &str {
        match &self.head {
            TyHead::Name(name) => name,
            _ => "",
        }
    }

    pub fn short_name(&self) -> &str {
        self.name().rsplit("::").next().unwrap_or_default()
    }

    /// The name of a primitive, or the last path segment of a std item. Any other type gives an empty string.
    pub fn std_name(&self) -> &str {
        if self.name().starts_with("std::") || !self.name().contains("::") {
            self.short_name()
        } else {
            ""
        }
    }

    /// Whether the type is a primitive or an item of std.
    pub fn is_in_std(&self) -> bool {
        !self.std_name().is_empty()
    }

    /// Whether the type or trait is defined in the crate under test.
    pub fn is_local(&self) -> bool {
        self.name().starts_with("crate::")
    }

    /// Whether this is one of the `Fn` or `AsyncFn` traits.
    pub fn is_call_trait(&self) -> bool {
        let name = self.std_name().trim_start_matches("Async");
        matches!(name, "Fn" | "FnMut" | "FnOnce")
    }

    pub fn async_closure(inputs: Ty, output: Ty) -> Self {
        Self::new(
            TyHead::Closure,
            [inputs, output, Self::named("std::ops::AsyncFn")],
        )
    }

    pub fn is_async_closure(&self) -> bool {
        self.head == TyHead::Closure && self.args.len() > 2
    }

    /// Whether the type is a stub that takes each call's result from a list.
    pub fn is_scripted(&self) -> bool {
        self.is_stub_with(SCRIPT)
    }

    /// Whether the type is a stub that records its calls.
    pub fn is_mock(&self) -> bool {
        self.is_stub_with(CALLS)
    }

    fn is_stub_with(&self, helper: &str) -> bool {
        self.head == TyHead::Stub && self.args.iter().any(|it| it.name() == helper)
    }

    pub fn is_integer(&self) -> bool {
        INTEGERS.contains(&self.name())
    }

    pub fn is_float(&self) -> bool {
        matches!(self.name(), "f32" | "f64")
    }

    pub fn is_scalar(&self) -> bool {
        self.is_integer() || self.is_float() || matches!(self.name(), "bool" | "char")
    }

    pub fn is_sized(&self) -> bool {
        !matches!(self.head, TyHead::Slice | TyHead::Dyn)
            && !matches!(self.std_name(), "str" | "Path" | "OsStr" | "CStr")
    }

    pub fn pointee(&self) -> Option<&Ty> {
        matches!(self.head, TyHead::Ref | TyHead::RefMut).then(|| &self.args[0])
    }

    /// The type with all outer references removed: `T` for `&&mut T`.
    pub fn peeled(&self) -> &Ty {
        self.pointee().map_or(self, Ty::peeled)
    }

    /// The `T` of an `Option<T>` or a `Result<T, E>`. Any other type is returned as it is.
    pub fn success(&self) -> &Ty {
        match self.std_name() {
            "Option" | "Result" => self.args.first().unwrap_or(self),
            _ => self,
        }
    }

    /// The `T` of an `impl Future<Output = T>` or a `dyn Future<Output = T>`.
    pub fn future_output(&self) -> Option<&Ty> {
        if !matches!(self.head, TyHead::Impl | TyHead::Dyn) {
            return None;
        }
        let future = self.args.iter().find(|it| it.std_name() == "Future")?;
        future.binding("Output")
    }

    /// The `T` of a `Pin<Box<dyn Future<Output = T>>>`.
    pub fn boxed_future_output(&self) -> Option<&Ty> {
        match (self.std_name(), &self.args[..]) {
            ("Pin", [boxed]) if boxed.std_name() == "Box" => boxed.args.first()?.future_output(),
            _ => None,
        }
    }

    /// A trait's generic arguments, without bindings such as `Item = u8`.
    pub fn inputs(&self) -> impl Iterator<Item = &Ty> {
        self.args
            .iter()
            .filter(|arg| !matches!(arg.head, TyHead::Binding(_)))
    }

    pub fn bindings(&self) -> impl Iterator<Item = (&str, &Ty)> {
        self.args.iter().filter_map(|arg| match &arg.head {
            TyHead::Binding(name) => Some((&**name, &arg.args[0])),
            _ => None,
        })
    }

    pub fn binding(&self, name: &str) -> Option<&Ty> {
        self.bindings()
            .find(|(bound, _)| *bound == name)
            .map(|(_, ty)| ty)
    }

    pub fn any(&self, test: &dyn Fn(&Ty) -> bool) -> bool {
        test(self) || self.args.iter().any(|arg| arg.any(test))
    }

    pub fn mentions(&self, param: &str) -> bool {
        self.any(&|ty| matches!(&ty.head, TyHead::Param(name) if name == param))
    }

    pub fn is_concrete(&self) -> bool {
        !self.any(&|ty| matches!(ty.head, TyHead::Param(_) | TyHead::Projection(_)))
    }

    pub fn depth(&self) -> usize {
        1 + self.args.iter().map(Ty::depth).max().unwrap_or(0)
    }

    /// Rebuilds the type by applying `change` to each part, innermost first.
    pub fn map(&self, change: &mut dyn FnMut(Ty) -> Ty) -> Ty {
        let args: Vec<Ty> = self.args.iter().map(|arg| arg.map(change)).collect();
        change(Ty::new(self.head.clone(), args))
    }

    pub fn substitute(&self, known: &Substitution) -> Ty {
        self.map(&mut |ty| match &ty.head {
            TyHead::Param(name) => known.get(name).cloned().unwrap_or(ty),
            _ => ty,
        })
    }

    /// Binds this type's parameters so that it equals `other`. A parameter or a projection in
    /// `other`, a projection in this type, and an argument that one side leaves out match anything.
    pub fn unify(&self, other: &Ty, known: &mut Substitution) -> bool {
        match (&self.head, &other.head) {
            (_, TyHead::Param(_) | TyHead::Projection(_)) | (TyHead::Projection(_), _) => true,
            (TyHead::Param(name), _) => {
                !other.is_concrete()
                    || known.entry(name.clone()).or_insert_with(|| other.clone()) == other
            }
            (head, _) => {
                let counts_agree = *head != TyHead::Tuple || self.args.len() == other.args.len();
                *head == other.head
                    && counts_agree
                    && self
                        .inputs()
                        .zip(other.inputs())
                        .all(|(a, b)| a.unify(b, known))
            }
        }
    }
}

/// Prints the type as a person would write it, with short names. The lock file stores this text.
impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let args: Vec<String> = self.args.iter().map(Ty::to_string).collect();
        match &self.head {
            TyHead::Name(_) if args.is_empty() => f.write_str(self.short_name()),
            TyHead::Name(_) => write!(f, "{}<{}>", self.short_name(), args.join(", ")),
            TyHead::Param(name) => f.write_str(name),
            TyHead::Ref => write!(f, "&{}", args[0]),
            TyHead::RefMut => write!(f, "&mut {}", args[0]),
            TyHead::Slice | TyHead::Array => write!(f, "[{}]", args.join("; ")),
            TyHead::Tuple => write!(f, "({})", args.join(", ")),
            TyHead::FnPointer | TyHead::Closure => write!(f, "fn{} -> {}", args[0], args[1]),
            TyHead::Dyn => write!(f, "dyn {}", args.join(" + ")),
            TyHead::Impl | TyHead::Stub => write!(f, "impl {}", args.join(" + ")),
            TyHead::Projection(name) => write!(f, "{}::{name}", args[0]),
            TyHead::Binding(name) => write!(f, "{name} = {}", args[0]),
            TyHead::Within(..) => f.write_str(&args[0]),
            TyHead::Unknown(what) => f.write_str(what),
        }
    }
}

/// The pseudo-module of the helper types that are written beside the tests. No real crate can have this name.
pub const HELPERS: &str = "{helper}::";
pub const FAILING_READER: &str = "{helper}::FailingReader";
pub const FAILING_WRITER: &str = "{helper}::FailingWriter";
/// A helper type that can hold any value of serde's data model.
pub const DATA_MODEL: &str = "{helper}::Serde";
/// A helper type that holds a list of results. Listed among a stub's traits, it marks the stub as scripted.
pub const SCRIPT: &str = "{helper}::Script";
/// A helper type that holds a shared list of calls. Listed among a stub's traits, it marks the stub as a mock.
pub const CALLS: &str = "{helper}::Calls";
