//! The neural filter beside exact comparison, at equal wall time.

use std::fs;

use anyhow::Result;

use crate::tools::{evotest, header, json_lines, library, mean, must, number, repository};

const SEEDS: usize = 40;

/// A good part of a millisecond inside std, where there are no probes.
const DELAY: &str =
    "std::hint::black_box(std::hint::black_box(\"a \").repeat(20_000).split(' ').count());";

pub fn run() -> Result<()> {
    header("Functions | Time | Filter | Evaluations | Goals met | Standard error");
    let fast = fs::read_to_string(repository().join("fixtures/study/src/lib.rs"))?;
    let delayed = |line: &str| {
        if line.starts_with("pub fn") {
            format!("{line} {DELAY}\n")
        } else {
            format!("{line}\n")
        }
    };
    let slow: String = fast.lines().map(delayed).collect();
    // Given long enough both meet every goal, so the times are short.
    for (speed, source, times) in [
        ("fast", fast, ["25ms", "100ms"]),
        ("slow", slow, ["300ms", "800ms"]),
    ] {
        let folder = library(&source)?;
        for (time, filter) in times
            .into_iter()
            .flat_map(|time| [(time, "exact"), (time, "neural")])
        {
            let flags = format!(
                "trials {SEEDS} --criterion branch,path,dataflow --time {time} --redundancy {filter}"
            );
            let trials = json_lines(&must(&mut evotest(folder.path(), &flags))?);
            let evaluations = mean(trials.iter().map(|trial| number(&trial["evaluations"])));
            let goals = || trials.iter().map(|trial| number(&trial["goals"]["met"]));
            let met = mean(goals());
            let error = (mean(goals().map(|it| (it - met).powi(2))) / (SEEDS - 1) as f64).sqrt();
            println!(
                "| {speed} | {time} | `{filter}` | {evaluations:.0} | {met:.1} | {error:.1} |"
            );
        }
    }
    Ok(())
}
