//! What differs between two revisions of a crate: in the source, in the API, and in what programs do.

pub mod cause;
pub mod edits;
mod explore;
pub mod marks;
pub mod progress;
pub mod signatures;
mod unreadable;

pub use explore::{Explorer, Found, Referee};
