//! How costs grow with the crate and with the budget.

use anyhow::Result;

use crate::crates::{CORPUS, chosen, stripped};
use crate::run::Run;
use crate::tools::{header, library};

const EVALUATIONS_PER_FUNCTION: usize = 200;

/// Each module has a type and ten functions.
fn module(n: usize) -> String {
    let free = (0..7).map(|k| {
        let limit = n * 7 + k;
        format!("pub fn f{k}(a: u32, b: bool) -> u32 {{\n    if a > {limit} {{ a / 2 }} else if b {{ a + 3 }} else {{ 0 }}\n}}\n")
    });
    format!(
        "pub mod m{n} {{\n{}#[derive(Debug)]\npub struct Tank{n}(u8);\nimpl Tank{n} {{\n\
         pub fn new() -> Self {{ Self(0) }}\n\
         pub fn fill(&mut self, by: u8) {{ if by < 10 {{ self.0 = by; }} }}\n\
         pub fn level(&self) -> u8 {{ self.0 }}\n}}\n}}\n",
        free.collect::<String>()
    )
}

pub fn run() -> Result<()> {
    header("Functions | Tests | Outside the search | Peak memory | Largest child");
    for functions in [100, 1000] {
        let folder = library(&(0..functions / 10).map(module).collect::<String>())?;
        let evaluations = functions * EVALUATIONS_PER_FUNCTION;
        let run = Run::of(
            folder.path(),
            &format!("--seed 1 --max-evals {evaluations}"),
        )?;
        let tests = &run.report["tests"]["added"];
        let seconds = run.seconds_outside_search();
        println!(
            "| {functions} | {tests} | {seconds:.1} s | {:.0} MB | {:.0} MB |",
            run.megabytes, run.child_megabytes
        );
    }
    println!();
    header("Budget on rustc-demangle | Evaluations | Peak memory");
    for time in ["6s", "60s"] {
        let run = Run::of(
            stripped(chosen(&CORPUS, &["rustc-demangle"])[0])?.path(),
            &format!("--seed 1 --time {time}"),
        )?;
        println!(
            "| {time} | {} | {:.0} MB |",
            run.report["evaluations"], run.megabytes
        );
    }
    Ok(())
}
