//! Our search beside libFuzzer's, with value profile and no sanitizer, on one function at a time.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result};

use crate::crates::{CORPUS, chosen, stripped};
use crate::tools::{
    Lines, cargo, copy, evotest, fixture, json_lines, mean, must, number, profiled_lines,
    tested_lines, write,
};

const SEEDS: u64 = 5;
const SECONDS: u32 = 3;
const FUZZER_BUDGET: u32 = 3_000_000;
const OUR_BUDGET: u32 = 300_000;

const GUIDANCE: &str = "-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-trace-compares -Coverflow-checks=on";

/// With `counting`, it says when a run has raised one of LLVM's coverage counters from zero.
const HARNESS: &str = r#"#![no_main]
libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    CALL;
    #[cfg(counting)]
    unsafe { note_run() };
});

unsafe extern "C" {
    fn note_run();
}
"#;

/// In C, so that the fuzzer gets no guidance from it.
const COUNTER: &str = r#"#include <stdint.h>
#include <stdio.h>
extern uint64_t __start___llvm_prf_cnts[], __stop___llvm_prf_cnts[];
void note_run(void) {
    static long runs, most;
    long raised = 0;
    for (uint64_t *it = __start___llvm_prf_cnts; it < __stop___llvm_prf_cnts; it++) raised += *it != 0;
    runs++;
    if (raised > most) { most = raised; printf("%ld\n", runs); }
}
"#;

struct Target {
    package: &'static str,
    function: &'static str,
    call: &'static str,
}

const TARGETS: [Target; 2] = [
    Target {
        package: "triangle",
        function: "classify",
        call: "if let [a, b, c, ..] = data.as_chunks::<4>().0 { \
               std::hint::black_box(triangle::classify(i32::from_le_bytes(*a), i32::from_le_bytes(*b), i32::from_le_bytes(*c))); }",
    },
    Target {
        package: "humantime",
        function: "parse_duration",
        call: "let _ = std::hint::black_box(str::from_utf8(data).map(humantime::parse_duration))",
    },
];

fn build_fuzzer(
    folder: &Path,
    subject: &Path,
    target: &Target,
    is_counting: bool,
) -> Result<PathBuf> {
    let dependencies = format!(
        "libfuzzer-sys = \"0.4\"\n{} = {{ path = {subject:?} }}\n",
        target.package
    );
    write(
        &folder.join("Cargo.toml"),
        format!("[package]\nname = \"fuzz\"\nedition = \"2024\"\n[dependencies]\n{dependencies}"),
    )?;
    write(
        &folder.join("src/main.rs"),
        HARNESS.replace("CALL", target.call),
    )?;
    write(&folder.join("counter.c"), COUNTER)?;
    must(
        Command::new("cc")
            .args(["-O2", "-fPIC", "-c", "counter.c"])
            .current_dir(folder),
    )?;
    let counting = if is_counting {
        "-Cinstrument-coverage"
    } else {
        ""
    };
    let wrapper = format!(
        "#!/bin/sh\ncase \"$CARGO_PKG_NAME\" in\n{}) exec \"$@\" {GUIDANCE} {counting};;\nfuzz) exec \"$@\" {GUIDANCE};;\n*) exec \"$@\";;\nesac\n",
        target.package
    );
    write(&folder.join("wrapper"), wrapper)?;
    std::fs::set_permissions(
        folder.join("wrapper"),
        std::os::unix::fs::PermissionsExt::from_mode(0o755),
    )?;
    must(&mut cargo(
        folder,
        &format!("clean --release -p {}", target.package),
    ))?;
    let flags = if is_counting {
        "--cfg counting -Clink-arg=counter.o -Cinstrument-coverage"
    } else {
        ""
    };
    must(
        cargo(folder, &format!("rustc --release -- {flags}"))
            .env("RUSTC_WRAPPER", folder.join("wrapper")),
    )?;
    Ok(folder.join("target/release/fuzz"))
}

fn fuzz(binary: &Path, seed: u64, limit: &str) -> Command {
    let mut command = Command::new(binary);
    command
        .args([
            "-use_value_profile=1",
            &format!("-seed={seed}"),
            limit,
            "-print_final_stats=1",
        ])
        .current_dir(binary.with_file_name(""));
    command
}

/// Our tests also call other functions, to make inputs, so only the lines `among` the fuzzer's count.
fn count(lines: &Lines, among: &Lines) -> f64 {
    lines
        .iter()
        .filter(|(line, has_run)| **has_run && among.contains_key(line))
        .count() as f64
}

pub fn run() -> Result<()> {
    let fuzzer = tempfile::tempdir()?;
    println!(
        "| Function | Tool | Evaluations a second | Evaluations to the last new code | Lines run |\n|---|---|--:|--:|--:|"
    );
    for target in &TARGETS {
        let subject = tempfile::tempdir()?;
        match target.package {
            "humantime" => copy(
                stripped(chosen(&CORPUS, &["humantime"])[0])?.path(),
                subject.path(),
            )?,
            name => fixture(name, subject.path())?,
        }
        let (mut theirs, mut ours): ([Vec<f64>; 3], [Vec<f64>; 3]) = Default::default();
        let binary = build_fuzzer(fuzzer.path(), subject.path(), target, false)?;
        for seed in 1..=SEEDS {
            let started = Instant::now();
            let said = String::from_utf8_lossy(
                &fuzz(&binary, seed, &format!("-max_total_time={SECONDS}"))
                    .output()?
                    .stderr,
            )
            .into_owned();
            let runs = said
                .lines()
                .find_map(|line| line.strip_prefix("stat::number_of_executed_units:"))
                .context("libFuzzer gave no count")?;
            theirs[0].push(runs.trim().parse::<f64>()? / started.elapsed().as_secs_f64());
        }
        let (binary, mut fuzzed) = (
            build_fuzzer(fuzzer.path(), subject.path(), target, true)?,
            Lines::new(),
        );
        for seed in 1..=SEEDS {
            let profiles = tempfile::tempdir()?;
            let said = must(
                fuzz(&binary, seed, &format!("-runs={FUZZER_BUDGET}"))
                    .env("LLVM_PROFILE_FILE", profiles.path().join("raw")),
            )?;
            theirs[1].push(
                said.lines()
                    .last()
                    .context("no counter was raised")?
                    .parse()?,
            );
            let lines = profiled_lines(
                subject.path(),
                profiles.path(),
                std::slice::from_ref(&binary),
            )?;
            theirs[2].push(count(&lines, &lines));
            fuzzed.extend(lines.into_iter().filter(|(_, has_run)| *has_run));
        }

        let flags = format!("--function {}::{} -j 1", target.package, target.function);
        let timed = json_lines(&must(&mut evotest(
            subject.path(),
            &format!("trials {SEEDS} {flags} --time {SECONDS}s"),
        ))?);
        ours[0].extend(
            timed
                .iter()
                .map(|trial| number(&trial["evaluations"]) / number(&trial["seconds"])),
        );
        for trial in json_lines(&must(&mut evotest(
            subject.path(),
            &format!("trials {SEEDS} {flags} --max-evals {OUR_BUDGET}"),
        ))?) {
            let branches = trial["points"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(|point| point["kind"] == "Branch" || point["kind"] == "Entry")
                .filter(|point| {
                    fuzzed.contains_key(&(
                        point["file"].as_str().unwrap_or_default().into(),
                        number(&point["line"]) as u32,
                    ))
                });
            let (needed, folder) = (
                branches
                    .map(|point| number(&point["evaluations"]))
                    .fold(1.0, f64::max),
                tempfile::tempdir()?,
            );
            copy(subject.path(), folder.path())?;
            must(&mut evotest(
                folder.path(),
                &format!("{flags} --seed {} --max-evals {OUR_BUDGET}", trial["seed"]),
            ))?;
            ours[1].push(needed);
            ours[2].push(count(
                &tested_lines(folder.path(), "--test evotest")?,
                &fuzzed,
            ));
        }
        for (tool, figures) in [("libFuzzer", theirs), ("cargo-evotest", ours)] {
            let [speed, needed, lines] = figures.map(mean);
            println!(
                "| `{}` | {tool} | {speed:.0} | {needed:.0} | {lines:.1} |",
                target.function
            );
        }
    }
    Ok(())
}
