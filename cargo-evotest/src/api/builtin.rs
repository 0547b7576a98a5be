//! What std's types implement, and which of them suit each of std's traits.

use super::Api;
use super::solve::Proof;
use super::ty::{Head, Ty};

pub const FAILING_READER: &str = "helper::FailingReader";
pub const FAILING_WRITER: &str = "helper::FailingWriter";

const ARITHMETIC: &[&str] = &["Add", "Sub", "Mul", "Div", "Rem", "Neg"];
const BITWISE: &[&str] = &["BitAnd", "BitOr", "BitXor", "Not", "Shl", "Shr"];
const SEQUENCES: &[&str] = &[
    "Vec",
    "VecDeque",
    "LinkedList",
    "BTreeSet",
    "HashSet",
    "BinaryHeap",
    "Option",
];
const MAPS: &[&str] = &["HashMap", "BTreeMap"];
const POINTERS: &[&str] = &["Box", "Rc", "Arc", "Cow"];
const RANGES: &[&str] = &[
    "Range",
    "RangeInclusive",
    "RangeFrom",
    "RangeTo",
    "RangeToInclusive",
];

/// Types without arguments that implement `Clone`, `Debug`, `Eq` and little else that matters here.
const PLAIN: &[&str] = &[
    "String",
    "str",
    "PathBuf",
    "Path",
    "OsString",
    "OsStr",
    "CString",
    "CStr",
    "ParseIntError",
    "ParseFloatError",
    "TryFromIntError",
    "Utf8Error",
    "FromUtf8Error",
    "ParseBoolError",
];
const PLAIN_COPY: &[&str] = &[
    "Duration",
    "SystemTime",
    "Instant",
    "Ordering",
    "Ipv4Addr",
    "Ipv6Addr",
    "IpAddr",
    "SocketAddr",
    "SocketAddrV4",
    "NonZero",
    "RangeFull",
    "ErrorKind",
    "Infallible",
    "PhantomData",
    "SeekFrom",
];

pub fn defaults_to_self(bound: &Ty) -> bool {
    let name = bound.std_name().trim_end_matches("Assign");
    ["PartialEq", "PartialOrd"].contains(&name)
        || ARITHMETIC.contains(&name)
        || BITWISE.contains(&name)
}

pub fn supertraits(name: &str) -> &'static [&'static str] {
    match name {
        "Error" => &["Debug", "Display"],
        "DoubleEndedIterator" | "ExactSizeIterator" | "FusedIterator" => &["Iterator"],
        "BufRead" => &["Read"],
        _ => &[],
    }
}

fn with(name: &str, ty: Ty) -> Option<Proof> {
    Some(vec![(name.to_owned(), ty)])
}

pub fn prove(api: &Api, ty: &Ty, bound: &Ty, depth: usize) -> Option<Proof> {
    let holds = |ty: &Ty, bound: &Ty| api.prove(ty, bound, depth).is_some();
    let fits = |wanted: &Ty, actual: &Ty| wanted.unify(actual, &mut Default::default());
    let (name, argument) = (ty.std_name(), bound.inputs().next());
    let boxed = ty
        .args
        .first()
        .filter(|_| ty.head == Head::RefMut || name == "Box");
    let yes = match bound.std_name() {
        "Send" | "Sync" => !ty.any(&|part| matches!(part.std_name(), "Rc" | "RefCell" | "Cell")),
        "Unpin" | "UnwindSafe" | "RefUnwindSafe" | "Any" => true,
        "Sized" => ty.is_sized(),
        "ToString" => holds(ty, &Ty::named("std::fmt::Display")),
        "ToOwned" if name == "str" => return with("Owned", Ty::string()),
        "ToOwned" if ty.head == Head::Slice => return with("Owned", ty.args[0].clone().vec()),
        "ToOwned" if holds(ty, &Ty::named("std::clone::Clone")) => {
            return with("Owned", ty.clone());
        }
        "FromStr" if ty.is_integer() => return with("Err", Ty::named("std::num::ParseIntError")),
        "FromStr" if ty.is_float() => return with("Err", Ty::named("std::num::ParseFloatError")),
        "Into" => holds(argument?, &Ty::generic("std::convert::From", [ty.clone()])),
        "From" => fits(argument?, ty) || converts(argument?, ty),
        "TryInto" => {
            return api.prove(
                argument?,
                &Ty::generic("std::convert::TryFrom", [ty.clone()]),
                depth,
            );
        }
        "TryFrom" if ty.is_integer() && argument? == ty => {
            return with("Error", Ty::named("std::convert::Infallible"));
        }
        "AsMut" if ty.head == Head::Ref => false,
        "AsRef" | "AsMut" if ty.pointee().is_some() => holds(&ty.args[0], bound),
        "AsRef" | "AsMut" => views(ty)
            .iter()
            .any(|view| argument.is_none_or(|wanted| fits(wanted, view))),
        "Borrow" | "BorrowMut" => {
            fits(argument?, ty)
                || target(ty).is_some_and(|inner| argument.is_some_and(|it| fits(it, &inner)))
        }
        "Deref" | "DerefMut" => return with("Target", target(ty)?),
        "Iterator" | "DoubleEndedIterator" | "ExactSizeIterator" | "FusedIterator" => {
            return boxed.map_or_else(
                || with("Item", iterated(ty)?),
                |inner| api.prove(inner, bound, depth),
            );
        }
        "IntoIterator" => {
            let iterator = Ty::named("std::iter::Iterator");
            let own = api
                .prove(ty, &iterator, depth)
                .and_then(|proof| Some((ty.clone(), proof.first()?.1.clone())));
            let (iterator, item) = own.or_else(|| into_iterator(ty))?;
            return Some(vec![
                ("Item".to_owned(), item),
                ("IntoIter".to_owned(), iterator),
            ]);
        }
        "FromIterator" | "Extend" => name == "Vec" && fits(argument?, &ty.args[0]),
        "RangeBounds" => {
            name == "RangeFull" || RANGES.contains(&name) && fits(argument?, &ty.args[0])
        }
        "Fn" | "FnMut" | "FnOnce"
            if matches!(ty.head, Head::Closure | Head::FnPointer)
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
        "Future" if name == "Ready" => return with("Output", ty.args[0].clone()),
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
                && structural(ty, derivable, &|part| holds(part, &Ty::named(bound.name())))
        }
    };
    yes.then(Vec::new)
}

/// The traits that a type has if its parts have them.
fn structural(ty: &Ty, wanted: &str, part_has: &dyn Fn(&Ty) -> bool) -> bool {
    const DERIVABLE: [&str; 10] = [
        "Clone",
        "Copy",
        "Debug",
        "Default",
        "Display",
        "Eq",
        "Hash",
        "Ord",
        "PartialEq",
        "PartialOrd",
    ];
    let (name, parts) = (ty.std_name(), || ty.args.iter().all(part_has));
    match (&ty.head, wanted) {
        _ if !DERIVABLE.contains(&wanted) => false,
        (Head::Within(..), _) => parts(),
        (Head::Ref, "Clone" | "Copy") | (Head::FnPointer, "Clone" | "Copy" | "Debug") => true,
        (Head::Closure, "Clone") | (Head::StandIn, "Clone" | "Debug") => true,
        (Head::Ref, "Default") => ty.args[0].name() == "str" || ty.args[0].head == Head::Slice,
        (Head::RefMut, "Clone" | "Copy" | "Default") | (Head::Slice, "Clone" | "Copy") => false,
        (Head::Tuple | Head::Array | Head::Slice, "Display") => false,
        (Head::Array, _) => part_has(&ty.args[0]),
        (Head::Ref | Head::RefMut | Head::Tuple | Head::Slice, _) => parts(),
        _ if ty.is_float() => !["Eq", "Hash", "Ord"].contains(&wanted),
        _ if ty.is_scalar() => true,
        _ if ty.name() == "std::io::Error" => ["Debug", "Display"].contains(&wanted),
        (_, "Display")
            if name.ends_with("Error")
                || name.ends_with("Addr")
                || ["String", "str", "NonZero"].contains(&name) =>
        {
            true
        }
        (_, "Display") => POINTERS.contains(&name) && parts(),
        (_, "Default")
            if [
                "String",
                "PathBuf",
                "Duration",
                "RandomState",
                "DefaultHasher",
                "PhantomData",
            ]
            .contains(&name) =>
        {
            true
        }
        (_, "Default") => {
            SEQUENCES.contains(&name) || MAPS.contains(&name) || POINTERS.contains(&name) && parts()
        }
        _ if PLAIN_COPY.contains(&name) || ty.name() == "std::fmt::Error" => true,
        (_, "Copy") => {
            ["Option", "Result", "Bound", "Wrapping", "Reverse", "Poll"].contains(&name) && parts()
        }
        (_, "Clone") if ["Rc", "Arc", "Cow", "RandomState", "Chars", "Iter"].contains(&name) => {
            true
        }
        (_, "Clone") if name == "Box" && !ty.args[0].is_sized() => ty.args[0].head != Head::Dyn,
        _ if PLAIN.contains(&name) => wanted != "Clone" || ty.is_sized(),
        (_, "Hash" | "Ord" | "PartialOrd") if name.starts_with("Hash") => false,
        _ if name == "IntoIter" => ["Clone", "Debug"].contains(&wanted) && parts(),
        _ => {
            let wrapper = [
                "Result", "Bound", "Wrapping", "Reverse", "Cell", "RefCell", "Poll",
            ]
            .contains(&name);
            (wrapper
                || [SEQUENCES, MAPS, POINTERS, RANGES]
                    .iter()
                    .any(|kind| kind.contains(&name)))
                && parts()
        }
    }
}

fn converts(from: &Ty, to: &Ty) -> bool {
    let width = |ty: &Ty| ty.name()[1..].parse::<u32>().unwrap_or(17);
    match to.std_name() {
        "String" | "PathBuf" | "OsString" => *from == Ty::text() || *from == Ty::string(),
        "Cow" | "Box" if to.args[0].name() == "str" || to.args[0].head == Head::Dyn => {
            let is_error = to.args[0].head == Head::Dyn && from.std_name().ends_with("Error");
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

fn target(ty: &Ty) -> Option<Ty> {
    match ty.std_name() {
        "String" => Some(Ty::named("str")),
        "Vec" => Some(ty.args[0].clone().slice()),
        name if POINTERS.contains(&name) => ty.args.first().cloned(),
        _ => ty.pointee().cloned(),
    }
}

/// The types `T` for which this is `AsRef<T>`.
fn views(ty: &Ty) -> Vec<Ty> {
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
        _ if matches!(ty.head, Head::Slice | Head::Array) => vec![ty.args[0].clone().slice()],
        _ => Vec::new(),
    }
}

/// The item of one of std's iterators.
fn iterated(ty: &Ty) -> Option<Ty> {
    let first = ty.args.first().cloned();
    match ty.name() {
        "std::vec::IntoIter"
        | "std::vec::Drain"
        | "std::ops::Range"
        | "std::ops::RangeInclusive" => first,
        "std::slice::Iter" | "std::collections::vec_deque::Iter" => Some(first?.shared()),
        "std::slice::IterMut" => Some(first?.mutable()),
        "std::str::Chars" => Some(Ty::named("char")),
        "std::str::Bytes" => Some(Ty::named("u8")),
        "std::str::Lines" | "std::str::SplitWhitespace" => Some(Ty::text()),
        _ => None,
    }
}

/// The iterator and the item of one of std's collections.
fn into_iterator(ty: &Ty) -> Option<(Ty, Ty)> {
    let collection = ty.pointee().unwrap_or(ty);
    let is_list = collection.std_name() == "Vec"
        || matches!(collection.head, Head::Slice | Head::Array) && ty.pointee().is_some();
    let item = collection.args.first().filter(|_| is_list)?.clone();
    let path = match ty.head {
        Head::Ref => "std::slice::Iter",
        Head::RefMut => "std::slice::IterMut",
        _ => "std::vec::IntoIter",
    };
    let iterator = Ty::generic(path, [item]);
    iterated(&iterator).map(|item| (iterator, item))
}

/// Types of std that are likely to meet `bound`, the most natural first. `fillers` stand in for
/// whatever the bound leaves open.
pub fn suggestions(bound: &Ty, fillers: &[Ty]) -> Vec<Ty> {
    let filled = |open: Option<&Ty>| -> Vec<Ty> {
        let fill = |filler: &Ty| match open {
            Some(open) => open.map(&mut |part| {
                if matches!(part.head, Head::Param(_) | Head::Projection(_)) {
                    filler.clone()
                } else {
                    part
                }
            }),
            None => filler.clone(),
        };
        fillers.iter().map(fill).collect()
    };
    let arguments = filled(bound.inputs().next());
    let each = |make: &dyn Fn(Ty) -> Vec<Ty>| arguments.iter().cloned().flat_map(make).collect();
    let cursor = Ty::generic("std::io::Cursor", [Ty::named("u8").vec()]);
    match bound.std_name() {
        "AsRef" | "AsMut" | "Borrow" => each(&|view| match view.head {
            Head::Slice => vec![view.clone().shared(), view.args[0].clone().vec(), view],
            _ => vec![Ty::text(), Ty::named("str"), view.clone(), view.shared()],
        }),
        "Into" | "TryInto" => each(&|wanted| {
            if converts(&Ty::text(), &wanted) {
                vec![Ty::text(), wanted]
            } else {
                vec![wanted]
            }
        }),
        "PartialEq" | "PartialOrd" | "From" if bound.inputs().next().is_some() => arguments,
        "IntoIterator" | "Iterator" | "DoubleEndedIterator" | "ExactSizeIterator" => {
            let lists =
                filled(bound.binding("Item"))
                    .into_iter()
                    .flat_map(|item| match item.head {
                        Head::Ref if item.args[0].is_sized() => {
                            vec![item.args[0].clone().slice().shared(), item.vec()]
                        }
                        _ => vec![item.vec()],
                    });
            lists
                .filter_map(|list| {
                    if bound.std_name() == "IntoIterator" {
                        Some(list)
                    } else {
                        Some(into_iterator(&list)?.0)
                    }
                })
                .collect()
        }
        "FromIterator" | "Extend" => each(&|item| vec![item.vec()]),
        "RangeBounds" => {
            let ranges = RANGES
                .iter()
                .take(4)
                .map(|name| Ty::generic(&format!("std::ops::{name}"), [arguments[0].clone()]));
            ranges.chain([Ty::named("std::ops::RangeFull")]).collect()
        }
        "Fn" | "FnMut" | "FnOnce" => {
            let outputs = filled(bound.binding("Output"));
            arguments
                .iter()
                .zip(outputs)
                .map(|(inputs, output)| Ty::new(Head::Closure, [inputs.clone(), output]))
                .collect()
        }
        "Read" | "BufRead" => vec![Ty::bytes(), Ty::named(FAILING_READER), cursor],
        "Future" => filled(bound.binding("Output"))
            .into_iter()
            .map(|it| Ty::generic("std::future::Ready", [it]))
            .collect(),
        "Seek" => vec![cursor],
        "Write" if bound.name() == "std::fmt::Write" => {
            vec![Ty::string(), Ty::named(FAILING_WRITER)]
        }
        "Write" => vec![Ty::named("u8").vec(), Ty::named(FAILING_WRITER), cursor],
        "Hasher" => vec![Ty::named("std::hash::DefaultHasher")],
        "BuildHasher" => vec![Ty::named("std::hash::RandomState")],
        "Error" => vec![Ty::named("std::fmt::Error")],
        _ => Vec::new(),
    }
}
