//! Runs cases in worker processes: the pool, and each worker with its watchdog.

mod death;
pub mod pool;
mod screen;
mod watchdog;
mod worker;
