//! Compiles tests against the plain crate, and runs them in the sandbox.

pub mod alone;
mod builds;
mod features;
pub mod other_builds;
pub mod stage;
pub mod trial;
mod variant;
