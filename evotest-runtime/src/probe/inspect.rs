//! Reads operands of any type, without a bound on the type and without running the user's code.
//!
//! Specialization picks the impl after type inference and monomorphization, so a probe never
//! steers inference, and generic code gets distances too.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::ops::{ControlFlow, Range, RangeInclusive};
use std::task::Poll;
use std::time::Duration;

use crate::record::Operand;

/// How many members of a collection are read for a branch distance.
const MEMBERS: usize = 16;
/// The most members of a hashed collection that are read. A larger one is not read at all.
const HASHED_MEMBERS: usize = 64;

pub trait Inspect {
    fn inspect(&self, out: &mut Vec<Operand>);
}

impl<T: ?Sized> Inspect for T {
    #[inline]
    default fn inspect(&self, out: &mut Vec<Operand>) {
        out.push(Operand::Opaque);
    }
}

macro_rules! inspect {
    ($([$($generics:tt)*] $type:ty: |$value:pat_param, $out:ident| $body:expr;)*) => {$(
        impl<$($generics)*> Inspect for $type {
            #[inline]
            fn inspect(&self, $out: &mut Vec<Operand>) {
                let $value = self;
                $body;
            }
        }
    )*};
}

macro_rules! integers {
    ($($type:ty)*) => { inspect! { $([] $type: |n, out| out.push(Operand::Int(*n as i128));)* } };
}

integers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 usize bool char Ordering);

inspect! {
    // Wrapping keeps equality, and the distance between values on one side of 2^127.
    [] u128: |n, out| out.push(Operand::Int(*n as i128));
    [] f32: |x, out| out.push(Operand::Float((*x).into()));
    [] f64: |x, out| out.push(Operand::Float(*x));
    [] Duration: |time, out| out.push(Operand::Int(time.as_nanos() as i128));
    [] str: |text, out| out.push(Operand::text(text.as_bytes()));
    [] String: |text, out| text.as_str().inspect(out);
    [] Cow<'_, str>: |text, out| (**text).inspect(out);
    [T: ?Sized] &T: |inner, out| (**inner).inspect(out);
    [T: ?Sized] &mut T: |inner, out| (**inner).inspect(out);
    [T: ?Sized] Box<T>: |inner, out| (**inner).inspect(out);
    [T] Option<T>: |option, out| if let Some(inner) = option { inner.inspect(out) };
    [T, E] Result<T, E>: |result, out| if let Ok(inner) = result { inner.inspect(out) };
    [T] [T]: |items, out| T::inspect_slice(items, out);
    [T, const N: usize] [T; N]: |items, out| T::inspect_slice(items, out);
    [T] Vec<T>: |items, out| T::inspect_slice(items, out);
    [T] VecDeque<T>: |items, out| members(items, out);
    [T] BTreeSet<T>: |items, out| members(items, out);
    [K, V] BTreeMap<K, V>: |map, out| members(map.keys(), out);
    [T, S] HashSet<T, S>: |items, out| unordered(items.len(), items, out);
    [K, V, S] HashMap<K, V, S>: |map, out| unordered(map.len(), map.keys(), out);
    [T] Range<T>: |range, out| bounds(&range.start, &range.end, 1, out);
    [T] RangeInclusive<T>: |range, out| bounds(range.start(), range.end(), 0, out);
    [A, B] (A, B): |(a, b), out| { a.inspect(out); b.inspect(out) };
    [A, B, C] (A, B, C): |(a, b, c), out| { a.inspect(out); b.inspect(out); c.inspect(out) };
}

fn members<T>(items: impl IntoIterator<Item = T>, out: &mut Vec<Operand>) {
    for item in items.into_iter().take(MEMBERS) {
        item.inspect(out);
    }
}

/// A sample of a hashed collection would differ from run to run, so it is all members or none.
fn unordered<T>(length: usize, items: impl IntoIterator<Item = T>, out: &mut Vec<Operand>) {
    if length > HASHED_MEMBERS {
        return out.push(Operand::Opaque);
    }
    for item in items {
        item.inspect(out);
    }
    out.sort_unstable_by(|a, b| a.partial_cmp(b).unwrap_or(Ordering::Equal));
}

fn bounds<T>(start: &T, end: &T, excluded: i128, out: &mut Vec<Operand>) {
    let first = out.len();
    start.inspect(out);
    end.inspect(out);
    if let [Operand::Int(low), Operand::Int(high)] = out[first..] {
        out.truncate(first);
        out.push(Operand::Range(low, high.saturating_sub(excluded)));
    }
}

/// Lets a slice of bytes be text, and any other slice a list.
trait Element: Sized {
    fn inspect_slice(items: &[Self], out: &mut Vec<Operand>);
}

impl<T> Element for T {
    default fn inspect_slice(items: &[T], out: &mut Vec<Operand>) {
        members(items, out);
    }
}

impl Element for u8 {
    fn inspect_slice(items: &[u8], out: &mut Vec<Operand>) {
        out.push(Operand::text(items));
    }
}

/// Reads a value such as an `Option` or a `Result` as true or false. For `?`, true means that the function goes on.
pub trait AsCondition {
    fn verdict(&self) -> Option<bool>;
}

impl<T: ?Sized> AsCondition for T {
    #[inline]
    default fn verdict(&self) -> Option<bool> {
        None
    }
}

macro_rules! verdict {
    ($([$($generics:tt)*] $type:ty: |$value:ident| $holds:expr;)*) => {$(
        impl<$($generics)*> AsCondition for $type {
            #[inline]
            fn verdict(&self) -> Option<bool> {
                let $value = self;
                Some($holds)
            }
        }
    )*};
}

verdict! {
    [] bool: |holds| *holds;
    [] Ordering: |order| order.is_eq();
    [T] Option<T>: |option| option.is_some();
    [T, E] Result<T, E>: |result| result.is_ok();
    [B, C] ControlFlow<B, C>: |flow| flow.is_continue();
    [T, E] Poll<Result<T, E>>: |poll| !matches!(poll, Poll::Ready(Err(_)));
    [T, E] Poll<Option<Result<T, E>>>: |poll| !matches!(poll, Poll::Ready(Some(Err(_))));
}
