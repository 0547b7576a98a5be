//! The functions that probed code calls. Each hands back what it was given, unless a mutant is switched on.
//!
//! All are `const`, so that a `const fn` is probed like any other; they do nothing at compile time.

mod diagram;
mod hazard;
mod inspect;
mod skew;

use std::intrinsics::const_eval_select;
use std::sync::atomic::Ordering::Relaxed;

use crate::model::Peril;
use crate::protocol::Ending;
use crate::record::{
    ignores, passes_quickly, with_any_recorder, with_recorder, Operand, Recorder, HUNTING, MUTATING,
};
pub use diagram::{address, conform, foretell, is_near, is_same};
use hazard::Measured;
use inspect::{Inspect, Verdict};
use skew::Skew;

/// Runs `$body` at run time only.
macro_rules! at_run_time {
    ($(<$generic:ident>)? ($($name:ident: $type:ty),*) $body:block) => {{
        #[allow(unused_variables)]
        const fn compile_time$(<$generic: ?Sized>)?($($name: $type),*) {}
        #[inline]
        fn run_time$(<$generic: ?Sized>)?($($name: $type),*) $body
        const_eval_select(($($name,)*), compile_time, run_time)
    }};
}

// The work is in functions that are not generic and not inlined, which keeps probed crates small.

#[inline(never)]
fn slowly(action: impl FnOnce(&mut Recorder)) {
    with_any_recorder(action);
}

#[inline(never)]
fn record_entry(point: u32, object: usize) {
    if !passes_quickly(point, None, true) {
        slowly(move |recorder| recorder.enter(point, object));
    }
}

#[inline(never)]
fn record_edge(point: u32) {
    if !passes_quickly(point, None, false) {
        slowly(move |recorder| recorder.reach(point));
    }
}

#[inline(never)]
fn record_decision(point: u32, holds: bool) -> bool {
    if passes_quickly(point + u32::from(!holds), Some(point), false) {
        return holds;
    }
    decide(point, holds)
}

#[inline(never)]
fn decide(point: u32, mut holds: bool) -> bool {
    with_any_recorder(|recorder| holds = recorder.decide(point, holds));
    holds
}

#[inline(never)]
fn record_skip(point: u32) -> bool {
    let mut skips = false;
    with_any_recorder(|recorder| skips = recorder.mutation.meet(point, true));
    skips
}

#[inline(never)]
fn record_operand(point: u32, side: u32, inspect: &dyn Fn(&mut Vec<Operand>)) {
    if !ignores(point) {
        slowly(move |recorder| {
            if let Some(operands) = recorder.operand(point, side) {
                inspect(operands);
            }
        });
    }
}

#[inline(never)]
fn record_leaves(point: u32, inspect: &dyn Fn(&mut Vec<Operand>)) {
    if !ignores(point) {
        slowly(move |recorder| recorder.leaves(point, inspect));
    }
}

#[inline(never)]
fn record_round() {
    with_any_recorder(|recorder| recorder.burn());
}

#[inline]
pub const fn enter(point: u32) {
    at_run_time!((point: u32) { record_entry(point, 0) })
}

/// Enters a method that borrows `object`.
#[inline]
pub const fn enter_on<T: ?Sized>(point: u32, object: &T) {
    at_run_time!(<T>(point: u32, object: &T) { record_entry(point, std::ptr::from_ref(object).addr()) })
}

/// Always true, so that it can stand in a guard or a chain of conditions.
#[inline]
pub const fn edge(point: u32) -> bool {
    at_run_time!((point: u32) { record_edge(point) });
    true
}

/// Notes which outcome a `let` in a chain of conditions will have had if the chain fails now.
#[inline]
pub const fn pending(note: &mut Option<u32>, point: Option<u32>) -> bool {
    *note = point;
    true
}

#[inline]
pub const fn settle(note: Option<u32>) {
    if let Some(point) = note {
        edge(point);
    }
}

/// Starts a round of a `loop`, which may have no decision to burn fuel.
#[inline]
pub const fn round() {
    at_run_time!(() { record_round() })
}

#[inline]
pub const fn condition(point: u32, holds: bool) -> bool {
    const fn compile_time(_: u32, holds: bool) -> bool {
        holds
    }
    const_eval_select((point, holds), compile_time, record_decision)
}

/// Whether the mutant at `point`, which leaves code out, is switched on.
#[inline]
pub const fn skips(point: u32) -> bool {
    let mut is_on = false;
    let answer = &mut is_on;
    at_run_time!((point: u32, answer: &mut bool) { *answer = MUTATING.load(Relaxed) && record_skip(point) });
    is_on
}

/// A value that the mutant at `point` changes.
#[inline]
pub const fn skewed<T>(point: u32, mut given: T) -> T {
    let value = &mut given;
    at_run_time!(<T>(point: u32, value: &mut T) {
        if MUTATING.load(Relaxed) {
            Skew::skew(value, point);
        }
    });
    given
}

/// The left operand of the hazard at `point`, or what it indexes.
#[inline]
pub const fn note_stake<T: ?Sized>(point: u32, value: &T) {
    at_run_time!(<T>(point: u32, value: &T) {
        if let Some(left) = value.amount().filter(|_| HUNTING.load(Relaxed)) {
            hazard::note_left(point, left);
        }
    });
}

#[inline]
pub const fn stake<T>(point: u32, value: T) -> T {
    note_stake(point, &value);
    value
}

/// Its right operand. The unit is that of a [`note_stake`].
#[inline]
pub const fn hazard<T>(point: u32, peril: Peril, _: (), given: T) -> T {
    let value = &given;
    at_run_time!(<T>(point: u32, peril: Peril, value: &T) {
        if let Some(right) = value.amount().filter(|_| HUNTING.load(Relaxed)) {
            hazard::note_right(point, peril, right);
        }
    });
    given
}

/// A decision made by a value such as an `Option`.
#[inline]
pub const fn verdict<T>(point: u32, outcome: T) -> T {
    let value = &outcome;
    at_run_time!(<T>(point: u32, value: &T) {
        if let Some(holds) = value.verdict() {
            record_decision(point, holds);
        }
    });
    outcome
}

/// The left (0) or right (1) operand of a decision.
#[inline]
pub const fn operand<T: ?Sized>(point: u32, side: u32, value: &T) -> &T {
    at_run_time!(<T>(point: u32, side: u32, value: &T) { record_operand(point, side, &|out| value.inspect(out)) });
    value
}

#[inline]
pub const fn note_operand<T: ?Sized>(point: u32, side: u32, value: &T) {
    operand(point, side, value);
}

#[inline]
pub const fn owned_operand<T>(point: u32, side: u32, value: T) -> T {
    operand(point, side, &value);
    value
}

/// The values that stand where a pattern has literals. Always false: it guards an arm that must not run.
#[inline]
pub const fn leaves<T>(point: u32, value: &T) -> bool {
    at_run_time!(<T>(point: u32, value: &T) { record_leaves(point, &|out| value.inspect(out)) });
    false
}

/// Ends a case whose arguments do not meet a `requires`.
#[inline]
pub const fn refuse() {
    at_run_time!(() { with_recorder(|recorder| recorder.stop(Ending::Stuck)) })
}

/// Ends a case whose result does not meet an `ensures`. No test checks that, so it gives no mutant away.
#[inline]
pub const fn breach(message: &'static str) {
    at_run_time!((message: &'static str) {
        if !MUTATING.load(Relaxed) {
            with_recorder(|_| std::panic::panic_any(message));
        }
    })
}

/// The result of a call that may have set a panic hook.
#[inline]
pub const fn after_hook<T>(result: T) -> T {
    at_run_time!(() { crate::worker::panics::listen_too() });
    result
}

#[inline]
pub fn once<T>(body: impl FnOnce() -> T) -> T {
    body()
}

/// The iterator of a `for` loop.
pub struct Rounds<I> {
    point: u32,
    items: I,
}

#[inline]
pub fn rounds<I: IntoIterator>(point: u32, items: I) -> Rounds<I::IntoIter> {
    Rounds {
        point,
        items: items.into_iter(),
    }
}

impl<I: Iterator> Iterator for Rounds<I> {
    type Item = I::Item;

    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        let item = self.items.next();
        record_edge(self.point + u32::from(item.is_none()));
        item
    }
}
