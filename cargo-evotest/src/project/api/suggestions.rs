//! Suggests types of std that implement each of std's traits.

use super::builtin::{converts, into_iterator};
use super::ty::{FAILING_READER, FAILING_WRITER, Ty, TyHead};

/// The range types that together show each way in which an end of a range can be bounded.
const BOUNDED_RANGES: [&str; 4] = ["Range", "RangeInclusive", "RangeFrom", "RangeTo"];

/// The types to try for a generic parameter whose bounds suggest none, the most natural first.
pub fn plain_types() -> Vec<Ty> {
    vec![
        Ty::named("i32"),
        Ty::text(),
        Ty::string(),
        Ty::named("u8"),
        Ty::named("usize"),
        Ty::named("f64"),
        Ty::named("char"),
        Ty::named("i32").vec(),
    ]
}

/// The value to try for a const parameter of type `ty`.
pub fn plain_constant(ty: &Ty) -> Ty {
    /// A const size that leaves room for a few items and is quick to fill.
    const CAPACITY: &str = "4";
    Ty::named(match ty.name() {
        "bool" => "true",
        "char" => "','",
        _ => CAPACITY,
    })
}

/// Types of std that are likely to meet `bound`, the most natural first. `fillers` replace its open generic arguments.
pub fn suggestions(bound: &Ty, fillers: &[Ty]) -> Vec<Ty> {
    let argument = bound.inputs().next();
    let mut arguments = filled(argument, fillers);
    let items = filled(bound.binding("Item"), fillers);
    let outputs = filled(bound.binding("Output"), fillers);
    let cursor = Ty::generic("std::io::Cursor", [Ty::named("u8").vec()]);
    match bound.std_name() {
        "AsRef" | "AsMut" | "Borrow" => arguments.flat_map(borrowable_as).collect(),
        "Into" | "TryInto" => arguments.flat_map(converted_to).collect(),
        "PartialEq" | "PartialOrd" | "From" if argument.is_some() => arguments.collect(),
        "IntoIterator" => items.flat_map(lists_of).collect(),
        "Iterator" | "DoubleEndedIterator" | "ExactSizeIterator" => items
            .flat_map(lists_of)
            .filter_map(|list| into_iterator(&list))
            .map(|(iterator, _)| iterator)
            .collect(),
        "FromIterator" | "Extend" => arguments.map(Ty::vec).collect(),
        "RangeBounds" => arguments.next().map(ranges_of).unwrap_or_default(),
        "Fn" | "FnMut" | "FnOnce" => arguments
            .zip(outputs)
            .map(|(inputs, output)| Ty::new(TyHead::Closure, [inputs, output]))
            .collect(),
        "AsyncFn" | "AsyncFnMut" | "AsyncFnOnce" => arguments
            .zip(outputs)
            .map(|(inputs, output)| Ty::async_closure(inputs, output))
            .collect(),
        "Future" | "IntoFuture" => outputs
            .map(|output| Ty::generic("std::future::Ready", [output]))
            .collect(),
        "Read" | "BufRead" => vec![Ty::bytes(), Ty::named(FAILING_READER), cursor],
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

/// Yields each filler, put in place of the generic parameters of `open` if that is given.
fn filled(open: Option<&Ty>, fillers: &[Ty]) -> impl Iterator<Item = Ty> {
    fillers.iter().map(move |filler| {
        let Some(open) = open else {
            return filler.clone();
        };
        open.map(&mut |part| match part.head {
            TyHead::Param(_) | TyHead::Projection(_) => filler.clone(),
            _ => part,
        })
    })
}

fn borrowable_as(target: Ty) -> Vec<Ty> {
    if target.head == TyHead::Slice {
        vec![
            target.clone().shared(),
            target.args[0].clone().vec(),
            target,
        ]
    } else {
        vec![
            Ty::text(),
            Ty::named("str"),
            target.clone(),
            target.shared(),
        ]
    }
}

fn converted_to(wanted: Ty) -> Vec<Ty> {
    if converts(&Ty::text(), &wanted) {
        vec![Ty::text(), wanted]
    } else {
        vec![wanted]
    }
}

fn lists_of(item: Ty) -> Vec<Ty> {
    if item.head == TyHead::Ref && item.args[0].is_sized() {
        vec![item.args[0].clone().slice().shared(), item.vec()]
    } else {
        vec![item.vec()]
    }
}

fn ranges_of(end: Ty) -> Vec<Ty> {
    let range = |name| Ty::generic(&format!("std::ops::{name}"), [end.clone()]);
    let mut ranges = BOUNDED_RANGES.map(range).to_vec();
    ranges.push(Ty::named("std::ops::RangeFull"));
    ranges
}
