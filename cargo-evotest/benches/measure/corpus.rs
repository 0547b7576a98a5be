//! Eleven published crates: their lines under our tests, the baseline's and their maintainers'.

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::Value;
use syn::spanned::Spanned;
use syn::visit::Visit;

use crate::tools::{Lines, copy, download, evotest, mean, must, number, tested_lines, write};

const CRATES: [(&str, &str); 11] = [
    ("arrayvec", "0.7.9"),
    ("bytesize", "2.7.0"),
    ("fixedbitset", "0.5.9"),
    ("httparse", "1.10.1"),
    ("humantime", "2.4.0"),
    ("roman-numerals-rs", "4.1.0"),
    ("rustc-demangle", "0.1.28"),
    ("semver", "1.0.28"),
    ("shlex", "2.0.1"),
    ("strsim", "0.11.1"),
    ("textwrap", "0.16.4"),
];

fn chosen<'a>(names: &'a [&str]) -> impl Iterator<Item = (&'static str, &'static str)> + 'a {
    CRATES.into_iter().filter(|(name, _)| names.is_empty() || names.contains(name))
}

/// Each crate must pass its own tests with probes in.
pub fn probes(names: &[&str]) -> Result<()> {
    for (name, version) in chosen(names) {
        let folder = tempfile::tempdir()?;
        download(name, version, folder.path())?;
        let output = must(&mut evotest(folder.path(), "self-check"))?;
        let passed = output
            .lines()
            .filter_map(|line| line.strip_prefix("test result: ok. ")?.split(' ').next()?.parse::<u32>().ok());
        println!("{name} {version}: {} tests pass with probes in", passed.sum::<u32>());
    }
    Ok(())
}

/// The lines of the items that are only for tests.
#[derive(Default)]
struct TestCode(Vec<std::ops::RangeInclusive<usize>>);

impl Visit<'_> for TestCode {
    fn visit_item(&mut self, item: &syn::Item) {
        let attributes = match item {
            syn::Item::Fn(it) => &it.attrs[..],
            syn::Item::Mod(it) => &it.attrs,
            _ => &[],
        };
        let marks = |attribute: &syn::Attribute| match &attribute.meta {
            syn::Meta::List(list) => {
                list.path.is_ident("cfg")
                    && ["test", "all (test"].iter().any(|start| list.tokens.to_string().starts_with(start))
            }
            other => other.path().is_ident("test"),
        };
        if attributes.iter().any(marks) {
            return self.0.push(item.span().start().line..=item.span().end().line);
        }
        syn::visit::visit_item(self, item);
    }
}

/// Takes away all that the search could learn inputs from: tests, examples in docs, benches. No line moves.
pub fn strip(root: &Path) -> Result<()> {
    let mut manifest: toml::Table = fs::read_to_string(root.join("Cargo.toml"))?.parse()?;
    manifest.retain(|key, _| !["test", "bench", "example", "dev-dependencies"].contains(&key));
    write(&root.join("Cargo.toml"), manifest.to_string())?;
    for folder in ["tests", "benches", "examples"].map(|name| root.join(name)).iter().filter(|folder| folder.exists()) {
        fs::remove_dir_all(folder)?;
    }
    for entry in walkdir::WalkDir::new(root.join("src"))
        .into_iter()
        .flatten()
        .filter(|entry| entry.path().extension().is_some_and(|it| it == "rs"))
    {
        let (text, mut tests, mut is_fenced) = (fs::read_to_string(entry.path())?, TestCode::default(), false);
        tests.visit_file(&syn::parse_file(&text)?);
        let kept = (1..).zip(text.lines()).map(|(number, line)| {
            let is_fence = line.trim_start().starts_with("//") && line.contains("```");
            is_fenced ^= is_fence;
            if is_fence || is_fenced || tests.0.iter().any(|lines| lines.contains(&number)) {
                "\n".to_owned()
            } else {
                format!("{line}\n")
            }
        });
        write(entry.path(), kept.collect::<String>())?;
    }
    Ok(())
}

struct Measured {
    lines: Lines,
    report: Value,
    seconds: f64,
    /// Of the subcommand alone.
    megabytes: f64,
}

fn measure(stripped: &Path, flags: &str) -> Result<Measured> {
    let folder = tempfile::tempdir()?;
    copy(stripped, folder.path())?;
    let (started, mut kilobytes) = (Instant::now(), 0.0);
    let mut child = evotest(folder.path(), flags).arg("--quiet").stdin(Stdio::null()).spawn()?;
    while child.try_wait()?.is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        kilobytes = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse().ok())
            .unwrap_or(kilobytes);
        std::thread::sleep(Duration::from_millis(50));
    }
    ensure!(child.wait()?.success(), "the run failed");
    let (seconds, report) =
        (started.elapsed().as_secs_f64(), fs::read(folder.path().join("target/evotest/report.json"))?);
    Ok(Measured {
        lines: tested_lines(folder.path(), "--tests")?,
        report: serde_json::from_slice(&report)?,
        seconds,
        megabytes: kilobytes / 1024.0,
    })
}

pub fn coverage(time: &str, names: &[&str]) -> Result<()> {
    println!(
        "| Crate | Ours | Random | Maintainers | Tests | Wall time | Outside the search | Peak memory |\n|---|--:|--:|--:|--:|--:|--:|--:|"
    );
    let mut rows: Vec<[f64; 3]> = Vec::new();
    for (name, version) in chosen(names) {
        let (original, stripped) = (tempfile::tempdir()?, tempfile::tempdir()?);
        download(name, version, original.path())?;
        copy(original.path(), stripped.path())?;
        strip(stripped.path())?;
        let ours = measure(stripped.path(), &format!("--seed 1 --time {time}"))?;
        let random = measure(stripped.path(), &format!("--seed 1 --time {time} --algorithm random"))?;
        let percent = |lines: &Lines| {
            mean(ours.lines.keys().map(|line| if lines.get(line) == Some(&true) { 100.0 } else { 0.0 }))
        };
        let row @ [own, baseline, theirs] =
            [&ours.lines, &random.lines, &tested_lines(original.path(), "--tests")?].map(percent);
        let Measured { report, seconds, megabytes, .. } = &ours;
        let (tests, outside) = (&report["tests"]["added"], seconds - number(&report["seconds"]["search"]));
        println!(
            "| {name} {version} | {own:.1}% | {baseline:.1}% | {theirs:.1}% | {tests} | {seconds:.0} s | {outside:.0} s | {megabytes:.0} MB |"
        );
        rows.push(row);
    }
    let [own, baseline, theirs] = [0, 1, 2].map(|column| mean(rows.iter().map(|row| row[column])));
    println!("| Mean | {own:.1}% | {baseline:.1}% | {theirs:.1}% | | | | |");
    Ok(())
}
