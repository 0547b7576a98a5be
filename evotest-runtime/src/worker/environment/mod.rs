//! Cases that have a world of their own: a temporary directory, variables, and standard streams.
//!
//! The first statement of such a case splits the worker. The child runs the rest, and the worker takes its report.
//! These types stand in the harness for those of the same names beside the written tests.

pub mod child_run;
#[cfg(target_os = "linux")]
mod program;
mod shared;
#[cfg(target_os = "linux")]
mod temp_dir;

#[cfg(target_os = "linux")]
pub use program::{on_exit, run_program};
pub use shared::{ProgramOutput, Scratch};
#[cfg(target_os = "linux")]
pub use temp_dir::{files_in, isolated};
