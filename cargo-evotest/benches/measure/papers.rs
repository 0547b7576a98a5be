//! The published searches, path orders and minimizers, on the six programs of the PSO study.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use crate::tools::{evotest, fixture, json_lines, mean, must, number};

const PROGRAMS: [&str; 6] = [
    "triangle",
    "quadratic",
    "previous_date",
    "marks",
    "income_tax",
    "factorial",
];
const ALGORITHMS: [&str; 6] = ["pso", "ga", "de", "random", "dynamosa", "auto"];
const SEEDS: usize = 100;

/// The paper's population, and its limit of 1,000 generations.
const POPULATION: f64 = 25.0;
const BUDGET: f64 = 25_000.0;

fn trials(root: &Path, program: &str, flags: &str) -> Result<Vec<Value>> {
    let words = format!("trials {SEEDS} --function {program} {flags}");
    Ok(json_lines(&must(&mut evotest(root, &words))?))
}

fn pairs(trial: &Value) -> impl Iterator<Item = &Value> {
    trial["points"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|point| point["kind"] == "Pair")
}

pub fn run() -> Result<()> {
    let folder = tempfile::tempdir()?;
    fixture("study", folder.path())?;
    algorithms(folder.path())?;
    orders_and_minimizers(folder.path())
}

fn algorithms(root: &Path) -> Result<()> {
    println!(
        "| Program | Goals | Algorithm | Generations | Evaluations | Coverage | Complete runs |\n|---|--:|---|--:|--:|--:|--:|"
    );
    for program in PROGRAMS {
        let run = |algorithm: &&str| {
            trials(
                root,
                program,
                &format!("--criterion dataflow --max-evals {BUDGET} --algorithm {algorithm}"),
            )
        };
        let all: Vec<Vec<Value>> = ALGORITHMS.iter().map(run).collect::<Result<_>>()?;
        // A goal counts as feasible if any run of any algorithm met it.
        let feasible = all
            .iter()
            .flatten()
            .flat_map(pairs)
            .map(|pair| pair["point"].as_u64())
            .collect::<BTreeSet<_>>()
            .len();
        for (algorithm, trials) in ALGORITHMS.iter().zip(&all) {
            let is_complete = |trial: &&Value| pairs(trial).count() == feasible;
            let needed = |trial: &Value| {
                if is_complete(&trial) {
                    pairs(trial)
                        .map(|pair| number(&pair["evaluations"]))
                        .fold(0.0, f64::max)
                } else {
                    BUDGET
                }
            };
            let evaluations = mean(trials.iter().map(needed));
            let complete = trials.iter().filter(is_complete).count();
            let coverage = mean(
                trials
                    .iter()
                    .map(|trial| 100.0 * pairs(trial).count() as f64 / feasible as f64),
            );
            let goals = format!("{feasible} of {}", trials[0]["pairs"]);
            println!(
                "| {program} | {goals} | {algorithm} | {:.1} | {evaluations:.0} | {coverage:.1}% | {complete} |",
                evaluations / POPULATION
            );
        }
    }
    Ok(())
}

fn orders_and_minimizers(root: &Path) -> Result<()> {
    println!(
        "\n| Program | `sda` | `aco` | `baseline` | Tests found | `greedy` | `ga` |\n|---|--:|--:|--:|--:|--:|--:|"
    );
    for program in PROGRAMS {
        let mut cells = vec![program.to_owned()];
        for order in ["sda", "aco", "baseline"] {
            let trials = trials(
                root,
                program,
                &format!("--criterion path --algorithm pso --max-evals 4000 --path-order {order}"),
            )?;
            let rank = mean(
                trials
                    .iter()
                    .map(|trial| number(&trial["goals"]["met"]) - 1.0),
            );
            cells.push(format!(
                "{rank:.2} in {:.0}",
                mean(trials.iter().map(|trial| number(&trial["last_progress"])))
            ));
        }
        let trials = trials(root, program, "--max-evals 2000 --minimizers")?;
        cells.extend(["whole", "greedy", "ga"].map(|key| {
            format!(
                "{:.2}",
                mean(trials.iter().map(|trial| number(&trial["suite"][key])))
            )
        }));
        println!("| {} |", cells.join(" | "));
    }
    Ok(())
}
