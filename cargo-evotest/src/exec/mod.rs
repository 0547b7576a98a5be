//! Runs cases in worker processes: the pool, and each worker with its watchdog.

pub mod pool;
mod screen;
mod worker;
