//! The probes around a function that has a diagram. They take closures, which a `const fn` can make but not call.

use std::intrinsics::const_eval_select;

use crate::model::NO_VERDICT;
use crate::record::with_recorder;

/// A row of a diagram, and what it expects.
type Told<E> = Option<(u32, E)>;

/// Asks the diagram before the call.
#[inline]
pub const fn foretell<E, F: Fn() -> (u32, E)>(diagram: &F) -> Told<E> {
    const fn compile_time<E, F>(_: &F) -> Told<E> {
        None
    }
    fn run_time<E, F: Fn() -> (u32, E)>(diagram: &F) -> Told<E> {
        let mut is_direct = false;
        with_recorder(|recorder| is_direct = recorder.begin_consulting());
        let told = is_direct.then(diagram)?;
        with_recorder(|recorder| recorder.end_consulting());
        Some(told).filter(|(row, _)| *row != NO_VERDICT)
    }
    const_eval_select((diagram,), compile_time, run_time)
}

/// `look` gives the object's address, and its state or whether the result is right.
#[inline]
pub const fn conform<E, F: Fn(u32, &E) -> (usize, u32)>(told: &Told<E>, look: &F) {
    const fn compile_time<E, F>(_: &Told<E>, _: &F) {}
    fn run_time<E, F: Fn(u32, &E) -> (usize, u32)>(told: &Told<E>, look: &F) {
        if let Some((row, expected)) = told {
            let (object, actual) = look(*row, expected);
            with_recorder(|recorder| recorder.conform(*row, object, actual));
        }
    }
    const_eval_select((told, look), compile_time, run_time)
}

pub fn address<T: ?Sized>(object: &T) -> usize {
    std::ptr::from_ref(object).addr()
}

pub fn is_same<T: PartialEq>(result: &T, expected: &T) -> bool {
    result == expected
}

/// The code may do its arithmetic in another order than the diagram.
pub fn is_near(result: f64, expected: f64) -> bool {
    !expected.is_finite()
        || !result.is_finite() && expected.abs() > 1e30
        || (result - expected).abs() <= 1e-6 * expected.abs().max(1.0)
}
