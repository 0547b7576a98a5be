//! What differs between two revisions of a crate: in the source, in the API, and in what test cases do.

pub mod cause;
pub mod contrast;
mod difference;
mod divergence;
mod explore;
pub mod marks;
pub mod progress;
pub mod signatures;
mod unreadable;

pub use explore::{Explorer, Found, Referee};
