//! The probes around a function that has a diagram. They take closures, which a `const fn` can make but not call.

use std::intrinsics::const_eval_select;

use crate::model::NO_VERDICT;
use crate::record::with_recorder;

/// The relative error that a result may have, which is a few roundings of an `f32`.
const TOLERANCE: f64 = 1e-6;
/// If the expected result is larger than this, an intermediate `f32` may overflow, so infinity is accepted.
const HUGE: f64 = 1e30;

/// The row of a diagram that a call should take, and the result or state that the row expects.
type Prediction<E> = Option<(u32, E)>;

/// Asks the diagram, before a call, what the call should do. `None` if the call is not to be checked.
#[inline]
pub const fn foretell<E, F: Fn() -> (u32, E)>(diagram: &F) -> Prediction<E> {
    const fn compile_time<E, F>(_: &F) -> Prediction<E> {
        None
    }
    fn run_time<E, F: Fn() -> (u32, E)>(diagram: &F) -> Prediction<E> {
        let mut is_direct = false;
        with_recorder(|recorder| is_direct = recorder.begin_consulting());
        if !is_direct {
            return None;
        }
        let (row, expected) = diagram();
        with_recorder(|recorder| recorder.diagrams.is_consulted = false);
        (row != NO_VERDICT).then_some((row, expected))
    }
    const_eval_select((diagram,), compile_time, run_time)
}

/// Checks a finished call against the prediction. `observe` gives the object's address, and either its state or whether
/// the result is right.
#[inline]
pub const fn conform<E, F: Fn(u32, &E) -> (usize, u32)>(prediction: &Prediction<E>, observe: &F) {
    const fn compile_time<E, F>(_: &Prediction<E>, _: &F) {}
    fn run_time<E, F: Fn(u32, &E) -> (usize, u32)>(prediction: &Prediction<E>, observe: &F) {
        if let Some((row, expected)) = prediction {
            let (object, actual) = observe(*row, expected);
            with_recorder(|recorder| recorder.conform(*row, object, actual));
        }
    }
    const_eval_select((prediction, observe), compile_time, run_time)
}

pub fn address<T: ?Sized>(object: &T) -> usize {
    std::ptr::from_ref(object).addr()
}

pub fn is_same<T: PartialEq>(result: &T, expected: &T) -> bool {
    result == expected
}

/// Compares floats with a tolerance, since the code may do its arithmetic in another order than the diagram.
pub fn is_near(result: f64, expected: f64) -> bool {
    !expected.is_finite()
        || !result.is_finite() && expected.abs() > HUGE
        || (result - expected).abs() <= TOLERANCE * expected.abs().max(1.0)
}
