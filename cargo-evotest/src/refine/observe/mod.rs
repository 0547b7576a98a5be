//! Chooses the assertions of a test, and adds the observer calls that they need.

mod align;
mod environment;
mod focus;
mod messages;
mod observer;
mod ranking;
#[cfg(test)]
mod tests;

pub use align::harmonize;
pub use focus::{focused, observe};
