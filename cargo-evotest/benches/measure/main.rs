//! The benchmarks behind `docs/results.md`: `cargo bench --bench measure -- NAME`.

mod corpus;
mod fuzzer;
mod papers;
mod tools;

use anyhow::{Result, bail};

fn main() -> Result<()> {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    match words.iter().map(String::as_str).collect::<Vec<&str>>()[..] {
        ["papers"] => papers::run(),
        ["fuzzer"] => fuzzer::run(),
        ["corpus", time, ref names @ ..] => corpus::coverage(time, names),
        ["probes", ref names @ ..] => corpus::probes(names),
        _ => bail!("expected `papers`, `fuzzer`, `corpus TIME [CRATE..]` or `probes [CRATE..]`"),
    }
}
