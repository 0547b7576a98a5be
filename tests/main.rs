//! End-to-end tests. Each runs the subcommand on a copy of a fixture, with a fixed seed and a counted budget.

mod attribute;
mod command;
mod generation;
mod goals;
mod lifecycle;
mod oracle;
mod project;
mod safety;
