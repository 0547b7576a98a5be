//! Types and trait references, with lifetimes erased.

use std::collections::BTreeMap;
use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ty {
    pub head: Head,
    pub args: Vec<Ty>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Head {
    /// A primitive, a constant, or the defining path of a type or a trait.
    Name(String),
    Param(String),
    Ref,
    RefMut,
    Slice,
    /// The item and the length.
    Array,
    Tuple,
    /// The inputs as a tuple, and the output.
    FnPointer,
    /// A closure that a test writes: the inputs as a tuple, and the output. An `async` one has the
    /// trait `AsyncFn` after those.
    Closure,
    /// Its traits.
    Dyn,
    /// Its traits.
    Impl,
    /// `<args[0] as args[1]>::name`.
    Projection(String),
    /// `name = args[0]`, among a trait's arguments.
    Binding(String),
    /// Some of the values of the integer type `args[0]`.
    Within(i128, i128),
    /// A type that a test defines to implement the trait `args[0]`.
    StandIn,
    /// A raw pointer, or something that this tool cannot express.
    Unknown(&'static str),
}

pub type Substitution = BTreeMap<String, Ty>;

pub const INTEGERS: [&str; 12] = [
    "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32", "u64", "u128", "usize",
];

impl Ty {
    pub fn new(head: Head, args: impl Into<Vec<Ty>>) -> Self {
        Self {
            head,
            args: args.into(),
        }
    }

    pub fn named(name: &str) -> Self {
        Self::generic(name, [])
    }

    pub fn generic(name: &str, args: impl Into<Vec<Ty>>) -> Self {
        Self::new(Head::Name(name.to_owned()), args)
    }

    pub fn param(name: &str) -> Self {
        Self::new(Head::Param(name.to_owned()), [])
    }

    pub fn unit() -> Self {
        Self::new(Head::Tuple, [])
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
        Self::new(Head::Ref, [self])
    }

    pub fn mutable(self) -> Self {
        Self::new(Head::RefMut, [self])
    }

    pub fn slice(self) -> Self {
        Self::new(Head::Slice, [self])
    }

    pub fn vec(self) -> Self {
        Self::generic("std::vec::Vec", [self])
    }

    pub fn option(self) -> Self {
        Self::generic("std::option::Option", [self])
    }

    /// Empty unless the head is a name.
    pub fn name(&self) -> &str {
        if let Head::Name(name) = &self.head {
            name
        } else {
            ""
        }
    }

    pub fn short_name(&self) -> &str {
        self.name().rsplit("::").next().unwrap_or_default()
    }

    /// The name of a primitive, or the last segment for an item of std. Empty for others.
    pub fn std_name(&self) -> &str {
        if self.name().starts_with("std::") || !self.name().contains("::") {
            self.short_name()
        } else {
            ""
        }
    }

    /// Whether it is a primitive, or an item of std.
    pub fn is_in_std(&self) -> bool {
        !self.std_name().is_empty()
    }

    /// Whether it is one of the `Fn` or `AsyncFn` traits.
    pub fn is_call_trait(&self) -> bool {
        let name = self.std_name().trim_start_matches("Async");
        matches!(name, "Fn" | "FnMut" | "FnOnce")
    }

    pub fn async_closure(inputs: Ty, output: Ty) -> Self {
        Self::new(
            Head::Closure,
            [inputs, output, Self::named("std::ops::AsyncFn")],
        )
    }

    pub fn is_async_closure(&self) -> bool {
        self.head == Head::Closure && self.args.len() > 2
    }

    /// Whether it is a stand-in that answers call by call.
    pub fn is_scripted(&self) -> bool {
        self.is_stand_in_with(super::builtin::SCRIPT)
    }

    /// Whether it is a stand-in that records its calls.
    pub fn is_spy(&self) -> bool {
        self.is_stand_in_with(super::builtin::CALLS)
    }

    fn is_stand_in_with(&self, helper: &str) -> bool {
        self.head == Head::StandIn && self.args.iter().any(|it| it.name() == helper)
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
        !matches!(self.head, Head::Slice | Head::Dyn)
            && !matches!(self.std_name(), "str" | "Path" | "OsStr" | "CStr")
    }

    pub fn pointee(&self) -> Option<&Ty> {
        matches!(self.head, Head::Ref | Head::RefMut).then(|| &self.args[0])
    }

    /// The type behind any references.
    pub fn peeled(&self) -> &Ty {
        self.pointee().map_or(self, Ty::peeled)
    }

    /// A trait's arguments, without its bindings.
    pub fn inputs(&self) -> impl Iterator<Item = &Ty> {
        self.args
            .iter()
            .filter(|arg| !matches!(arg.head, Head::Binding(_)))
    }

    pub fn bindings(&self) -> impl Iterator<Item = (&str, &Ty)> {
        self.args.iter().filter_map(|arg| {
            if let Head::Binding(name) = &arg.head {
                Some((&**name, &arg.args[0]))
            } else {
                None
            }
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
        self.any(&|ty| matches!(&ty.head, Head::Param(name) if name == param))
    }

    pub fn is_concrete(&self) -> bool {
        !self.any(&|ty| matches!(ty.head, Head::Param(_) | Head::Projection(_)))
    }

    pub fn depth(&self) -> usize {
        1 + self.args.iter().map(Ty::depth).max().unwrap_or(0)
    }

    /// Rebuilds the type from the inside out.
    pub fn map(&self, change: &mut dyn FnMut(Ty) -> Ty) -> Ty {
        let args: Vec<Ty> = self.args.iter().map(|arg| arg.map(change)).collect();
        change(Ty::new(self.head.clone(), args))
    }

    pub fn substitute(&self, known: &Substitution) -> Ty {
        self.map(&mut |ty| {
            if let Head::Param(name) = &ty.head {
                known.get(name).cloned().unwrap_or(ty)
            } else {
                ty
            }
        })
    }

    /// Binds this type's parameters so that it equals `other`. A parameter or a projection in
    /// `other`, a projection in this type, and an argument that one side leaves out match anything.
    pub fn unify(&self, other: &Ty, known: &mut Substitution) -> bool {
        match (&self.head, &other.head) {
            (_, Head::Param(_) | Head::Projection(_)) | (Head::Projection(_), _) => true,
            (Head::Param(name), _) => {
                !other.is_concrete()
                    || known.entry(name.clone()).or_insert_with(|| other.clone()) == other
            }
            (head, _) => {
                let counts_agree = *head != Head::Tuple || self.args.len() == other.args.len();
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

/// As a person would write it, with short names.
impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let args: Vec<String> = self.args.iter().map(Ty::to_string).collect();
        match &self.head {
            Head::Name(_) if args.is_empty() => f.write_str(self.short_name()),
            Head::Name(_) => write!(f, "{}<{}>", self.short_name(), args.join(", ")),
            Head::Param(name) => f.write_str(name),
            Head::Ref => write!(f, "&{}", args[0]),
            Head::RefMut => write!(f, "&mut {}", args[0]),
            Head::Slice | Head::Array => write!(f, "[{}]", args.join("; ")),
            Head::Tuple => write!(f, "({})", args.join(", ")),
            Head::FnPointer | Head::Closure => write!(f, "fn{} -> {}", args[0], args[1]),
            Head::Dyn => write!(f, "dyn {}", args.join(" + ")),
            Head::Impl | Head::StandIn => write!(f, "impl {}", args.join(" + ")),
            Head::Projection(name) => write!(f, "{}::{name}", args[0]),
            Head::Binding(name) => write!(f, "{name} = {}", args[0]),
            Head::Within(..) => f.write_str(&args[0]),
            Head::Unknown(what) => f.write_str(what),
        }
    }
}
