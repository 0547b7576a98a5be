//! Makes sure that a test asserts only what is the same on every run.

mod rare;
#[cfg(test)]
mod tests;
mod trial;

pub use rare::confirm_at_length;
pub use trial::{ENVIRONMENTS, ROUNDS, agree, confirm, forget_differences, results_of};
