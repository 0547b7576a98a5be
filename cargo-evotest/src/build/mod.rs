//! Builds the worker: an instrumented copy of the crate, with a harness that can run any test case.

pub mod focus;
pub mod harness;
pub mod instrumented;
pub mod lower;
pub mod repair;
pub mod support;
