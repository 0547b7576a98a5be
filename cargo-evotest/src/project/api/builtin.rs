//! Knows which traits the types of std implement.

use super::Api;
use super::derivable::{POINTERS, RANGES, derives};
use super::ty::{DATA_MODEL, FAILING_READER, FAILING_WRITER, Ty, TyHead};

/// Evidence that a type implements a trait: the associated types of the impl that applies, by name.
pub type Proof = Vec<(String, Ty)>;

const ARITHMETIC: &[&str] = &["Add", "Sub", "Mul", "Div", "Rem", "Neg"];
const BITWISE: &[&str] = &["BitAnd", "BitOr", "BitXor", "Not", "Shl", "Shr"];

pub fn defaults_to_self(bound: &Ty) -> bool {
    let name = bound.std_name().trim_end_matches("Assign");
    ["PartialEq", "PartialOrd"].contains(&name)
        || ARITHMETIC.contains(&name)
        || BITWISE.contains(&name)
}

pub fn supertraits(name: &str) -> &'static [&'static str] {
    match name {
        "Error" => &["std::fmt::Debug", "std::fmt::Display"],
        "DoubleEndedIterator" | "ExactSizeIterator" | "FusedIterator" => &["std::iter::Iterator"],
        "BufRead" => &["std::io::Read"],
        "Eq" | "PartialOrd" => &["std::cmp::PartialEq"],
        "Ord" => &[
            "std::cmp::Eq",
            "std::cmp::PartialEq",
            "std::cmp::PartialOrd",
        ],
        _ => &[],
    }
}

fn with(name: &str, ty: Ty) -> Option<Proof> {
    Some(vec![(name.to_owned(), ty)])
}

pub fn prove(api: &Api, ty: &Ty, bound: &Ty, depth: usize) -> Option<Proof> {
    let holds = |ty: &Ty, bound: &Ty| api.prove(ty, bound, depth).is_some();
    let fits = |wanted: &Ty, actual: &Ty| wanted.unify(actual, &mut Default::default());
    let name = ty.std_name();
    let argument = bound.inputs().next();
    // Readers, writers and iterators work as well behind a `&mut` or in a box.
    let boxed = if ty.head == TyHead::RefMut || name == "Box" {
        ty.args.first()
    } else {
        None
    };
    let is_implemented = match bound.std_name() {
        "" | "Debug" if ty.name() == DATA_MODEL => {
            ["Serialize", "Debug"].contains(&bound.short_name())
        }
        "Send" | "Sync" => !ty.any(&|part| matches!(part.std_name(), "Rc" | "RefCell" | "Cell")),
        "Unpin" | "UnwindSafe" | "RefUnwindSafe" | "Any" => true,
        "Sized" => ty.is_sized(),
        "ToString" => holds(ty, &Ty::named("std::fmt::Display")),
        "ToOwned" if name == "str" => return with("Owned", Ty::string()),
        "ToOwned" if ty.head == TyHead::Slice => return with("Owned", ty.args[0].clone().vec()),
        "ToOwned" if holds(ty, &Ty::named("std::clone::Clone")) => {
            return with("Owned", ty.clone());
        }
        "FromStr" if ty.is_integer() => return with("Err", Ty::named("std::num::ParseIntError")),
        "FromStr" if ty.is_float() => return with("Err", Ty::named("std::num::ParseFloatError")),
        "Into" => holds(argument?, &Ty::generic("std::convert::From", [ty.clone()])),
        "From" => fits(argument?, ty) || converts(argument?, ty),
        "TryInto" => {
            let reverse = Ty::generic("std::convert::TryFrom", [ty.clone()]);
            return api.prove(argument?, &reverse, depth);
        }
        "TryFrom" if ty.is_integer() && argument? == ty => {
            return with("Error", Ty::named("std::convert::Infallible"));
        }
        "AsMut" if ty.head == TyHead::Ref => false,
        "AsRef" | "AsMut" if ty.pointee().is_some() => holds(&ty.args[0], bound),
        "AsRef" | "AsMut" => as_ref_targets(ty)
            .iter()
            .any(|it| argument.is_none_or(|wanted| fits(wanted, it))),
        "Borrow" | "BorrowMut" => {
            let wanted = argument?;
            fits(wanted, ty) || target(ty).is_some_and(|inner| fits(wanted, &inner))
        }
        "Deref" | "DerefMut" => return with("Target", target(ty)?),
        "Iterator" | "DoubleEndedIterator" | "ExactSizeIterator" | "FusedIterator" => {
            return match boxed {
                Some(inner) => api.prove(inner, bound, depth),
                None => with("Item", iterated(ty)?),
            };
        }
        "IntoIterator" => return prove_into_iterator(api, ty, depth),
        "FromIterator" | "Extend" => name == "Vec" && fits(argument?, &ty.args[0]),
        "RangeBounds" => {
            name == "RangeFull" || RANGES.contains(&name) && fits(argument?, &ty.args[0])
        }
        call if bound.is_call_trait()
            && matches!(ty.head, TyHead::Closure | TyHead::FnPointer)
            && call.starts_with("Async") == ty.is_async_closure()
            && fits(argument?, &ty.args[0]) =>
        {
            return with("Output", ty.args[1].clone());
        }
        "Read" | "BufRead" | "Write" | "Seek" if boxed.is_some() => holds(boxed?, bound),
        "Read" | "BufRead" => *ty == Ty::bytes() || name == "Cursor" || ty.name() == FAILING_READER,
        "Seek" => name == "Cursor",
        "Write" if ty.name() == FAILING_WRITER => true,
        "Write" if bound.name() == "std::fmt::Write" => name == "String",
        "Write" => *ty == Ty::named("u8").vec() || name == "Cursor",
        "Hasher" => name == "DefaultHasher",
        "BuildHasher" => name == "RandomState",
        "Error" => ty.name().starts_with("std::") && name.ends_with("Error"),
        "Future" | "IntoFuture" if name == "Ready" => return with("Output", ty.args[0].clone()),
        "Sum" | "Product" | "LowerExp" | "UpperExp" => ty.is_integer() || ty.is_float(),
        "LowerHex" | "UpperHex" | "Binary" | "Octal" => ty.is_integer(),
        operator if defaults_to_self(bound) && !operator.starts_with("Partial") => {
            let arithmetic = ARITHMETIC.contains(&operator.trim_end_matches("Assign"));
            let applies = (ty.is_integer() || ty.is_float() && arithmetic)
                && argument.is_none_or(|other| fits(other, ty));
            return with("Output", ty.clone()).filter(|_| applies);
        }
        derivable => {
            argument.is_none_or(|other| fits(other, ty))
                && derives(ty, derivable, &|part| holds(part, &Ty::named(bound.name())))
        }
    };
    is_implemented.then(Vec::new)
}

fn prove_into_iterator(api: &Api, ty: &Ty, depth: usize) -> Option<Proof> {
    let as_iterator = api.prove(ty, &Ty::named("std::iter::Iterator"), depth);
    let (iterator, item) = match as_iterator.as_deref() {
        Some([(_, item), ..]) => (ty.clone(), item.clone()),
        _ => into_iterator(ty)?,
    };
    Some(vec![
        ("Item".to_owned(), item),
        ("IntoIter".to_owned(), iterator),
    ])
}

/// Whether std has `impl From<from> for to`.
pub(super) fn converts(from: &Ty, to: &Ty) -> bool {
    // std assumes only that `usize` has at least 16 bits, so `From` converts to it from no wider type.
    const POINTER_WIDTH: u32 = 16 + 1;
    let width = |ty: &Ty| ty.name()[1..].parse().unwrap_or(POINTER_WIDTH);
    match to.std_name() {
        "String" | "PathBuf" | "OsString" => *from == Ty::text() || *from == Ty::string(),
        "Cow" | "Box" if to.args[0].name() == "str" || to.args[0].head == TyHead::Dyn => {
            let is_error = to.args[0].head == TyHead::Dyn && from.std_name().ends_with("Error");
            *from == Ty::text() || *from == Ty::string() || is_error
        }
        "Option" | "Box" | "Rc" | "Arc" => *from == to.args[0],
        "f64" => ["i32", "u32", "f32", "u8"].contains(&from.name()),
        _ if to.is_integer() && from.is_integer() && from.name()[1..] != *"size" => {
            width(from) < width(to) && (to.name().starts_with('i') || from.name().starts_with('u'))
        }
        _ => false,
    }
}

/// The `Deref::Target` of a std type or a reference.
fn target(ty: &Ty) -> Option<Ty> {
    match ty.std_name() {
        "String" => Some(Ty::named("str")),
        "Vec" => Some(ty.args[0].clone().slice()),
        name if POINTERS.contains(&name) => ty.args.first().cloned(),
        _ => ty.pointee().cloned(),
    }
}

/// The types `T` for which `ty` implements `AsRef<T>`.
fn as_ref_targets(ty: &Ty) -> Vec<Ty> {
    match ty.std_name() {
        "str" | "String" => {
            vec![
                Ty::named("str"),
                Ty::named("u8").slice(),
                Ty::named("std::path::Path"),
                Ty::named("std::ffi::OsStr"),
            ]
        }
        "Vec" => vec![ty.args[0].clone().slice()],
        _ if matches!(ty.head, TyHead::Slice | TyHead::Array) => vec![ty.args[0].clone().slice()],
        _ => Vec::new(),
    }
}

/// The `Item` type of one of std's iterators.
fn iterated(ty: &Ty) -> Option<Ty> {
    let first = ty.args.first().cloned();
    match ty.name() {
        "std::vec::IntoIter" | "std::vec::Drain" => first,
        "std::ops::Range" | "std::ops::RangeInclusive" => {
            first.filter(|it| it.is_integer() || it.name() == "char")
        }
        "std::slice::Iter" | "std::collections::vec_deque::Iter" => Some(first?.shared()),
        "std::slice::IterMut" => Some(first?.mutable()),
        "std::str::Chars" => Some(Ty::named("char")),
        "std::str::Bytes" => Some(Ty::named("u8")),
        "std::str::Lines" | "std::str::SplitWhitespace" => Some(Ty::text()),
        _ => None,
    }
}

/// The `IntoIter` and `Item` types of a vector, or of a borrowed slice or array.
pub(super) fn into_iterator(ty: &Ty) -> Option<(Ty, Ty)> {
    let collection = ty.pointee().unwrap_or(ty);
    let is_list = collection.std_name() == "Vec"
        || matches!(collection.head, TyHead::Slice | TyHead::Array) && ty.pointee().is_some();
    if !is_list {
        return None;
    }
    let item = collection.args.first()?.clone();
    let path = match ty.head {
        TyHead::Ref => "std::slice::Iter",
        TyHead::RefMut => "std::slice::IterMut",
        _ => "std::vec::IntoIter",
    };
    let iterator = Ty::generic(path, [item]);
    iterated(&iterator).map(|item| (iterator, item))
}
