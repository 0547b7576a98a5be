//! What differs between two revisions of a crate: in the source, in the API, and in what programs do.

pub mod edits;
mod explore;
pub mod marks;
pub mod signatures;

pub use explore::{Explorer, Found};
