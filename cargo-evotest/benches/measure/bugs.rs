//! Publicly reported bugs in published releases. One is found if a reproducer fails, and passes on the release that fixed it.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Result, bail};

use crate::crates::{cap_lints, stripped};
use crate::run::Run;
use crate::tools::{cargo, copy, header, json_lines, must, passes, write};

const TABLE: &str = include_str!("bugs.tsv");

pub fn run(time: &str, names: &[&str]) -> Result<()> {
    header("Crate | Kind | Found | Findings ranked `bug`");
    let (mut found, mut count) = (0, 0);
    for row in TABLE.lines().skip(1) {
        let [name, version, fixed, kind, ..] = row.split('\t').collect::<Vec<&str>>()[..] else {
            bail!("too few columns in `{row}`");
        };
        if !names.is_empty() && !names.contains(&name) {
            continue;
        }
        let (faulty, mended) = (stripped((name, version))?, stripped((name, fixed))?);
        cap_lints(faulty.path())?;
        cap_lints(mended.path())?;
        count += 1;
        let Ok(run) = Run::of(faulty.path(), &format!("--seed 1 --time {time}")) else {
            println!("| {name} {version} | {kind} | the run failed | |");
            continue;
        };
        let findings = run.report["findings"].as_array().into_iter().flatten();
        let bugs = findings.filter(|it| it["rank"] == "bug").count();
        let is_found = bugs > 0 && is_mended(faulty.path(), mended.path())?;
        found += usize::from(is_found);
        println!(
            "| {name} {version} | {kind} | {} | {bugs} |",
            if is_found { "yes" } else { "no" }
        );
    }
    println!("| All | | {found} of {count} | |");
    Ok(())
}

fn is_mended(faulty: &Path, mended: &Path) -> Result<bool> {
    copy(&faulty.join("tests"), &mended.join("tests"))?;
    let before = passing_reproducers(faulty)?;
    Ok(!passing_reproducers(mended)?.is_subset(&before))
}

fn passing_reproducers(root: &Path) -> Result<BTreeSet<String>> {
    let Some(binary) = compiled_tests(root)? else {
        return Ok(BTreeSet::new());
    };
    let list = must(std::process::Command::new(&binary).args(["--list", "--ignored"]))?;
    let mut passing = BTreeSet::new();
    for name in list.lines().filter_map(|it| it.strip_suffix(": test")) {
        if passes(root, &[&binary, "--ignored", "--exact", name])? {
            passing.insert(name.to_owned());
        }
    }
    Ok(passing)
}

/// Takes out the items that do not compile against this release, until the rest does.
fn compiled_tests(root: &Path) -> Result<Option<String>> {
    loop {
        let output = cargo(root, "test --test evotest --no-run --message-format=json").output()?;
        let messages = json_lines(&String::from_utf8_lossy(&output.stdout));
        if output.status.success() {
            return Ok(messages
                .iter()
                .rev()
                .find_map(|it| Some(it["executable"].as_str()?.to_owned())));
        }
        let errors = messages
            .iter()
            .map(|it| &it["message"])
            .filter(|it| it["level"] == "error");
        let mut has_changed = false;
        for span in errors.map(|it| &it["spans"][0]) {
            if let (Some(file), Some(line)) =
                (span["file_name"].as_str(), span["line_start"].as_u64())
                && file.starts_with("tests/")
            {
                has_changed |= blank_item(&root.join(file), line as usize)?;
            }
        }
        if !has_changed {
            return Ok(None);
        }
    }
}

/// No line moves. Gives whether there was an item.
fn blank_item(file: &Path, line: usize) -> Result<bool> {
    let text = fs::read_to_string(file)?;
    let items = syn::parse_file(&text)?.items;
    let mut ranges = items
        .iter()
        .map(syn::spanned::Spanned::span)
        .map(|it| it.start().line..=it.end().line);
    let Some(range) = ranges.find(|it| it.contains(&line)) else {
        return Ok(false);
    };
    let kept: Vec<&str> = (1..)
        .zip(text.lines())
        .map(|(number, it)| if range.contains(&number) { "" } else { it })
        .collect();
    write(file, kept.join("\n"))?;
    Ok(true)
}
