//! Published crates: their lines under our tests, the baseline's and their maintainers'.

use anyhow::Result;

use crate::crates::{CORPUS, Crate, chosen, published, stripped};
use crate::quality::Quality;
use crate::run::Run;
use crate::tools::{header, mean, percent, tested_lines};

/// Each crate must pass its own tests with probes in.
pub fn probes(names: &[&str]) -> Result<()> {
    header("Crate | Own tests that pass with probes in");
    for it @ (name, version) in chosen(&CORPUS, names) {
        let run = Run::of(published(it)?.path(), "self-check")?;
        println!("| {name} {version} | {} |", run.report["tests"]["own"]);
    }
    Ok(())
}

pub fn coverage(time: &str, names: &[&str]) -> Result<()> {
    header("Crate | Ours | Random | Maintainers | Wall time | Outside the search | Peak memory");
    let mut rows: Vec<[f64; 3]> = Vec::new();
    let mut qualities = Vec::new();
    for it @ (name, version) in chosen(&CORPUS, names) {
        let ours = stripped(it)?;
        let random = stripped(it)?;
        let theirs = published(it)?;
        let run = Run::of(ours.path(), &format!("--seed 1 --time {time}"))?;
        Run::of(
            random.path(),
            &format!("--seed 1 --time {time} --algorithm random"),
        )?;
        let lines = [
            tested_lines(ours.path(), "--tests")?,
            tested_lines(random.path(), "--tests")?,
            tested_lines(theirs.path(), "--tests")?,
        ];
        let row @ [own, baseline, maintained] = lines.each_ref().map(|run| percent(run, &lines[0]));
        println!(
            "| {name} {version} | {own:.1}% | {baseline:.1}% | {maintained:.1}% | {} |",
            run.costs()
        );
        rows.push(row);
        qualities.push((name, Quality::of(ours.path(), run.report)?));
    }
    let [own, baseline, maintained] =
        [0, 1, 2].map(|column| mean(rows.iter().map(|row| row[column])));
    println!("| Mean | {own:.1}% | {baseline:.1}% | {maintained:.1}% | | | |\n");
    Quality::print(&qualities);
    Ok(())
}

/// What a run on each crate gives, and what it costs.
pub fn costs(among: &[Crate], time: &str, names: &[&str]) -> Result<()> {
    header("Crate | Lines | Tests | Wall time | Outside the search | Peak memory | Largest child");
    for it @ (name, version) in chosen(among, names) {
        let folder = stripped(it)?;
        let run = Run::of(folder.path(), &format!("--seed 1 --time {time}"))?;
        let lines = tested_lines(folder.path(), "--tests")?;
        let tests = &run.report["tests"]["added"];
        println!(
            "| {name} {version} | {:.1}% | {tests} | {} | {:.0} MB |",
            percent(&lines, &lines),
            run.costs(),
            run.child_megabytes
        );
    }
    Ok(())
}
