//! Finds the methods that `value.name()` would call in place of the one that is meant.
//!
//! rustc tries the receiver as it is, then borrowed, then borrowed mutably. At each step an
//! inherent method comes before a trait's, but a trait's at an earlier step comes before both.

use super::lowering::Lowering;
use crate::project::api::{Function, Ty, TyHead};
use Receiver::{Mutable, Shared, Value};

/// How a method takes `self`, in the order of the steps in which rustc looks a method up.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Receiver {
    Value,
    Shared,
    Mutable,
}

/// The methods that traits of std provide, which rustdoc does not list with an impl.
const PROVIDED: &[(&str, Receiver, &str)] = &[
    (
        "std::iter::Iterator",
        Value,
        "chain cloned cmp collect copied count cycle enumerate eq filter filter_map flat_map \
         flatten fold for_each fuse ge gt inspect into_iter is_sorted last le lt map map_while max \
         max_by max_by_key min min_by min_by_key ne partial_cmp partition peekable product reduce \
         rev scan skip skip_while step_by sum take take_while unzip zip",
    ),
    ("std::iter::Iterator", Shared, "size_hint"),
    (
        "std::iter::Iterator",
        Mutable,
        "all any by_ref find find_map nth position rposition try_fold try_for_each",
    ),
    ("std::iter::DoubleEndedIterator", Value, "rfold"),
    ("std::iter::DoubleEndedIterator", Mutable, "nth_back rfind"),
    ("std::iter::ExactSizeIterator", Shared, "len"),
    ("std::marker::Sized", Value, "into try_into"),
    ("std::clone::Clone", Shared, "clone_into to_owned"),
    ("std::cmp::Ord", Value, "clamp max min"),
    ("std::cmp::PartialEq", Shared, "ne"),
    ("std::cmp::PartialOrd", Shared, "ge gt le lt"),
    ("std::fmt::Display", Shared, "to_string"),
    ("std::error::Error", Shared, "cause description source"),
    ("std::io::Read", Value, "bytes chain take"),
    ("std::io::BufRead", Value, "lines split"),
];

fn receiver_of(function: &Function) -> Option<Receiver> {
    let first = function.inputs.first().filter(|_| function.has_receiver());
    Some(match first?.ty.head {
        TyHead::Ref => Shared,
        TyHead::RefMut => Mutable,
        _ => Value,
    })
}

impl Lowering<'_> {
    /// The functions called `name` that `owner` has from an impl, or from a trait that it implements.
    fn namesakes(&self, owner: &Ty, name: &str) -> impl Iterator<Item = &Function> {
        self.api.functions.iter().filter(move |other| {
            let Some(own) = other.owner.as_ref().filter(|_| other.name == name) else {
                return false;
            };
            match (&own.peeled().head, &other.of_trait) {
                (TyHead::Param(_), Some(of_trait)) => self.api.implements(owner, of_trait.name()),
                _ => own.peeled().name() == owner.name(),
            }
        })
    }

    /// The traits of std that provide `owner` with a method called `name`, and how that method takes `self`.
    fn provided(&self, owner: &Ty, name: &str) -> impl Iterator<Item = (&str, Receiver)> {
        let applies = move |(of_trait, _, names): &&(&str, Receiver, &str)| {
            names.split(' ').any(|it| it == name) && self.api.implements(owner, of_trait)
        };
        PROVIDED.iter().filter(applies).map(|it| (it.0, it.1))
    }

    /// Whether `value.name()` would call a trait's method instead of the inherent `method`.
    pub fn is_overtaken(&self, owner: &Ty, method: &Function) -> bool {
        let Some(own) = receiver_of(method) else {
            return false;
        };
        let of_traits = self.namesakes(owner, &method.name);
        let listed = of_traits
            .filter(|it| it.of_trait.is_some())
            .filter_map(receiver_of);
        let provided = self.provided(owner, &method.name).map(|(_, step)| step);
        listed.chain(provided).any(|step| step < own)
    }

    /// Whether the name of a trait's function may also mean an inherent one, or another trait's.
    pub fn has_rival(&self, owner: &Ty, of_trait: &str, name: &str) -> bool {
        let is_other = |it: &Function| it.of_trait.as_ref().map(Ty::name) != Some(of_trait);
        // The caller handles a clash between two traits of std, such as `Iterator::max` and `Ord::max`.
        let is_own = !of_trait.starts_with("std::");
        self.namesakes(owner, name).any(is_other)
            || is_own && self.provided(owner, name).next().is_some()
    }
}
