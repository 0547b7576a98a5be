//! Measures how near an operation comes to an overflow, a division by zero or an index out of bounds.

use std::cell::Cell;
use std::collections::VecDeque;
use std::ops::{Range, RangeFrom, RangeInclusive, RangeTo};

use crate::model::PanicCause;
use crate::record::with_any_recorder;

/// An integer with the limits of its type, a length, or the last position of a range.
#[derive(Clone, Copy)]
pub struct Amount {
    value: i128,
    min: i128,
    max: i128,
}

/// How many left operands can wait at once. Operations nest less deeply, and one expression's targets are adjacent.
const PENDING: usize = 32;

thread_local! {
    /// The left operands whose right operands are still being evaluated, each with the target of its panic site.
    static LEFT: [Cell<Option<(u32, Amount)>>; PENDING] = const { [const { Cell::new(None) }; PENDING] };
}

pub trait Measured {
    fn amount(&self) -> Option<Amount>;
}

impl<T: ?Sized> Measured for T {
    #[inline]
    default fn amount(&self) -> Option<Amount> {
        None
    }
}

macro_rules! measured {
    ($([$($generics:tt)*] $type:ty: |$value:ident| $amount:expr;)*) => {$(
        impl<$($generics)*> Measured for $type {
            #[inline]
            fn amount(&self) -> Option<Amount> {
                let $value = self;
                $amount
            }
        }
    )*};
}

macro_rules! integers {
    ($($type:ty)*) => { measured! {$(
        [] $type: |n| Some(Amount { value: *n as i128, min: Self::MIN as i128, max: Self::MAX as i128 });
    )*} };
}

integers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 usize);

measured! {
    [T: ?Sized] &T: |inner| (**inner).amount();
    [T: ?Sized] &mut T: |inner| (**inner).amount();
    [T: ?Sized] Box<T>: |inner| (**inner).amount();
    [] str: |text| text.len().amount();
    [] String: |text| text.len().amount();
    [T] [T]: |items| items.len().amount();
    [T, const N: usize] [T; N]: |items| items.len().amount();
    [T] Vec<T>: |items| items.len().amount();
    [T] VecDeque<T>: |items| items.len().amount();
    [] Range<usize>: |range| (range.end as i128 - 1).amount();
    [] RangeTo<usize>: |range| (range.end as i128 - 1).amount();
    [] RangeFrom<usize>: |range| (range.start as i128 - 1).amount();
    [] RangeInclusive<usize>: |range| range.end().amount();
}

#[inline(never)]
pub fn note_left(target: u32, left: Amount) {
    LEFT.with(|all| all[target as usize % PENDING].set(Some((target, left))));
}

#[inline(never)]
pub fn note_right(target: u32, cause: PanicCause, right: Amount) {
    let left = LEFT.with(|all| all[target as usize % PENDING].take());
    if let Some((_, left)) = left.filter(|(own, _)| *own == target) {
        with_any_recorder(|recorder| recorder.note_room(target, room(cause, left, right.value)));
    }
}

/// By how much the result, or else the right operand, could change without a panic.
fn room(cause: PanicCause, left: Amount, right: i128) -> i128 {
    let result = match cause {
        PanicCause::Add => left.value.saturating_add(right),
        PanicCause::Subtract => left.value.saturating_sub(right),
        PanicCause::Multiply => left.value.saturating_mul(right),
        PanicCause::Divide => return right.saturating_abs() - 1,
        PanicCause::Shift => return i128::from(left.max.ilog2()).saturating_sub(right),
        PanicCause::Index => return (left.value - 1).saturating_sub(right),
    };
    let above = left.max.saturating_sub(result);
    // An unsigned sum or product has only the one way out.
    if left.min == 0 && !matches!(cause, PanicCause::Subtract) {
        return above;
    }
    above.min(result.saturating_sub(left.min))
}
