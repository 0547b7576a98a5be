//! From a suite to Rust: plans each test, prints it, and tries it in other builds of the crate.

pub mod bundle;
pub mod layout;
pub mod plan;
pub mod print;
pub mod status;
pub mod tree;
pub mod verify;
