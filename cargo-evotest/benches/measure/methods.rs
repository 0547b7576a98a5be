//! What each method of the default search is worth: the goals that are lost without it, at equal time.

use anyhow::Result;

use crate::crates::{CORPUS, NUMERIC, chosen, stripped};
use crate::tools::{evotest, header, json_lines, mean, must, number};

const SEEDS: usize = 2;
const METHODS: [&str; 6] = ["fresh", "operands", "breed", "directed", "climb", "mutants"];

pub fn run(time: &str, names: &[&str]) -> Result<()> {
    header(&format!("Crate | Goals met | {}", METHODS.join(" | ")));
    let mut rows: Vec<[f64; METHODS.len()]> = Vec::new();
    let cells = |row: [f64; METHODS.len()]| row.map(|change| format!("{change:+.1}%")).join(" | ");
    for it @ (name, _) in chosen(&[&CORPUS[..], &NUMERIC].concat(), names) {
        let flags = format!(
            "trials {SEEDS} --time {time} --without {}",
            METHODS.join(",")
        );
        let trials = json_lines(&must(&mut evotest(stripped(it)?.path(), &flags))?);
        let met = |without: Option<&str>| {
            let alike = trials
                .iter()
                .filter(|trial| trial["without"].as_str() == without);
            mean(alike.map(|trial| number(&trial["goals"]["met"])))
        };
        let row = METHODS.map(|method| 100.0 * (met(Some(method)) / met(None) - 1.0));
        println!("| {name} | {:.0} | {} |", met(None), cells(row));
        rows.push(row);
    }
    let means = std::array::from_fn(|column| mean(rows.iter().map(|row| row[column])));
    println!("| Mean | | {} |", cells(means));
    Ok(())
}
