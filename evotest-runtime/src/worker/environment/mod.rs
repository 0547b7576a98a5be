//! Isolated test cases, which have their own temporary directory, variables and standard streams.
//!
//! The first statement of such a test case forks the worker. The child runs the rest, and the worker takes its report.
//! The harness uses the items exported here where a written test uses helpers of the same names.

pub mod child_run;
#[cfg(target_os = "linux")]
mod program;
#[cfg(target_os = "linux")]
mod shared;
#[cfg(target_os = "linux")]
mod temp_dir;

#[cfg(target_os = "linux")]
pub use program::{on_exit, run_program};
#[cfg(target_os = "linux")]
pub use shared::{ProgramOutput, Scratch};
#[cfg(target_os = "linux")]
pub use temp_dir::{files_in, isolated};
