//! `diff`, and the gates.

use std::process::Command;

use serde_json::Value;

use crate::project::{Project, assert_contains, said};

const SHOP: &str = r#"
const FREE_FROM: u32 = 5000;
pub fn postage(cents: u32) -> u32 { if cents >= FREE_FROM { 0 } else { 450 } }
pub fn code(text: &str) -> Result<u8, String> { digit(text).ok_or("not a code".to_owned()) }
pub fn names() -> Vec<u8> { std::collections::HashSet::from([1, 2, 3]).into_iter().collect() }
pub fn gone() {}
fn digit(text: &str) -> Option<u8> { text.parse().ok() }
"#;

const FLAGS: &str = "diff HEAD --seed 1 --max-evals 20000";

#[test]
fn a_change_of_behaviour_is_shown_with_a_test_and_one_of_wording_after_it() {
    let project = Project::library(SHOP);
    project.commit();
    project.replace("src/lib.rs", "5000", "5001");
    project.replace("src/lib.rs", "not a code", "no code");
    project.replace("src/lib.rs", "gone", "come");
    let before = project.files();
    let output = project.attempt(&format!(
        "{FLAGS} --deny-changes --markdown target/c.md --html target/p.html"
    ));
    assert_eq!(output.status.code(), Some(100), "{}", said(&output));
    assert_eq!(project.files(), before);

    let report = project.report();
    let [first, second] = &report["differences"].as_array().unwrap()[..] else {
        panic!("{report:#}");
    };
    assert_eq!(
        [&first["reproducer"], &first["before"], &first["after"]],
        ["postage(5000)", "0", "450"]
    );
    assert_eq!(
        [&second["kind"], &second["function"]],
        ["message", "demo::code"]
    );
    assert_eq!(
        [
            &report["comparison"]["added"][0],
            &report["comparison"]["removed"][0]
        ],
        ["demo::come", "demo::gone"]
    );
    assert_contains(&project.read("target/c.md"), "postage(5000)");
    assert_contains(&project.read("target/p.html"), "postage(5000)");

    project.write("tests/difference.rs", first["test"].as_str().unwrap());
    project.write("src/lib.rs", SHOP);
    project.assert_tests_pass();
    project.assert_tests_catch("src/lib.rs", "5000", "5001");
}

#[test]
fn a_refactoring_is_no_difference() {
    let project = Project::library(SHOP);
    project.commit();
    project.replace("src/lib.rs", "digit", "number");
    project.replace(
        "src/lib.rs",
        ">= FREE_FROM { 0 } else { 450 }",
        "< FREE_FROM { 450 } else { 0 }",
    );
    let report = project.evotest(&format!("{FLAGS} --deny-changes"));
    assert_eq!(report["comparison"]["not_reached"], serde_json::json!([]));
    assert!(report["comparison"]["programs"].as_u64().unwrap() > 100);
}

#[test]
fn what_cannot_be_compared_is_refused_with_the_cause() {
    let refusal = |project: &Project, revision: &str, code: i32| {
        let output = project.attempt(&format!("diff {revision}"));
        assert_eq!(output.status.code(), Some(code), "{}", said(&output));
        said(&output)
    };
    let project = Project::library("pub fn broken(");
    assert_contains(&refusal(&project, "HEAD", 2), "git repository");
    project.commit();
    project.write("src/lib.rs", SHOP);
    assert_contains(&refusal(&project, "nowhere", 2), "`nowhere`");
    assert_contains(&refusal(&project, "HEAD", 101), "`HEAD` does not build");
}

#[test]
fn a_revision_with_more_functions_is_compared_in_a_crate_with_features() {
    let project = Project::library(
        "fn a() -> u8 { 1 } fn b() -> u8 { 2 } fn c() -> u8 { 3 }\npub fn sum() -> u8 { a() + b() + c() }\n",
    );
    project.replace("Cargo.toml", "[package]", "[features]\nx = []\n[package]");
    project.commit();
    project.write("src/lib.rs", "pub fn sum() -> u8 { 7 }\n");
    let report = project.evotest(FLAGS);
    let found = &report["differences"][0];
    assert_eq!([&found["before"], &found["after"]], ["6", "7"]);
}

/// The function, the line, and what it did before and does now, of each difference.
fn differences(report: &Value) -> Vec<(&str, u64, &str, &str)> {
    let mut all = Vec::new();
    for it in report["differences"].as_array().unwrap() {
        let text = |field: &str| it[field].as_str().unwrap();
        all.push((
            text("function"),
            it["line"].as_u64().unwrap(),
            text("before"),
            text("after"),
        ));
    }
    all.sort_by_key(|it| it.1);
    all
}

fn not_compared(report: &Value) -> Vec<(u64, &str)> {
    let all = report["comparison"]["not_compared"]
        .as_array()
        .unwrap()
        .iter();
    all.map(|it| (it["line"].as_u64().unwrap(), it["reason"].as_str().unwrap()))
        .collect()
}

fn git(project: &Project, words: &[&str]) -> String {
    let mut git = Command::new("git");
    git.args("-c user.name=a -c user.email=a@example.org -c protocol.file.allow=always".split(' '));
    let output = git
        .args(words)
        .current_dir(project.path(""))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", said(&output));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[cfg(target_os = "linux")]
fn whole_values_printed_text_and_derives_are_compared() {
    let source = r#"pub struct Line { pub cents: u32 }
pub fn bill() -> Vec<Line> { (0..300).map(|n| Line { cents: n.min(280) }).collect() }
pub fn page() -> String { "-".repeat(5000) + "19%" }
pub fn charge() -> f64 { 1.6e-19 }
pub fn greet() { eprintln!("hello\nworld") }
pub fn port(n: u16) -> u16 { n }
#[derive(Debug, Default, PartialEq)]
pub enum Size { #[default] Small, Big }
pub struct Row(u32);
impl Row { pub fn get(&self) -> u32 { self.0 } }
pub fn rows() -> Vec<Row> { [1, 2, 30, 4].map(Row).into() }
pub fn adder() -> impl Fn(u8) -> u8 { |n| n ^ 77 }
"#;
    let project = Project::library(source);
    project.commit();
    for (old, new) in [
        ("280", "281"),
        ("2, 30", "2, 31"),
        ("77", "78"),
        ("19%", "25%"),
        ("1.6e", "3.2e"),
        ("world", "you"),
        ("{ n }", "{ if n == 8080 { std::process::abort() } n }"),
        ("#[default] Small, ", "Small, #[default] "),
    ] {
        project.replace("src/lib.rs", old, new);
    }
    let report = project.evotest(FLAGS);
    let [old_page, page] = ["19%", "25%"].map(|it| format!("…\"{}{it}\"", "-".repeat(30)));
    assert_eq!(
        differences(&report),
        [
            (
                "demo::bill",
                2,
                "[281]: Line { cents: 280 }",
                "[281]: Line { cents: 281 }"
            ),
            ("demo::page", 3, &old_page, &page),
            ("demo::charge", 4, "1.6e-19", "3.2e-19"),
            (
                "demo::greet",
                5,
                r#"stderr "hello\nworld\n""#,
                r#"stderr "hello\nyou\n""#
            ),
            ("demo::port", 6, "8080", "crashes"),
            (
                "<demo::Size as Default>::default",
                8,
                "Size::Small",
                "Size::Big"
            ),
            ("demo::rows", 11, "[1, 2, 30, 4]", "[1, 2, 31, 4]"),
        ]
    );
    let [(12, reason)] = not_compared(&report)[..] else {
        panic!("{report:#}");
    };
    assert_contains(reason, "which no test can look into");
}

#[test]
fn each_of_two_edits_in_a_function_has_its_own_difference() {
    let project = Project::fixture("parcels");
    project.commit();
    project.replace("src/lib.rs", "20_000", "21_000");
    project.replace("src/lib.rs", "< 2_400", "<= 2_400");
    let report = project.evotest(FLAGS);
    let found = differences(&report);
    assert_eq!(
        Vec::from_iter(found.iter().map(|it| (it.1, it.2, it.3))),
        [
            (12, "Rate::Refused", "Rate::Large"),
            (16, "Rate::Large", "Rate::Small")
        ]
    );
    for difference in report["differences"].as_array().unwrap() {
        let lines = difference["changes"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| &it["line"]);
        assert_eq!(Vec::from_iter(lines), [&difference["line"]; 2]);
    }
}

#[test]
fn a_new_panic_is_found_beside_another_result_and_a_line_that_is_not_built_is_named() {
    let project = Project::library(
        r#"pub fn code(name: &str) -> String {
    #[cfg(target_os = "none")]
    let name = &name[1..];
    if name.len() < 4 { "short".to_owned() } else { name.chars().take(3).collect() }
}"#,
    );
    project.commit();
    project.replace("src/lib.rs", "[1..]", "[2..]");
    project.replace("src/lib.rs", "short", "tiny");
    project.replace(
        "src/lib.rs",
        "name.chars().take(3).collect()",
        "name[..3].to_owned()",
    );
    let output = project.attempt(&format!(
        "{FLAGS} --deny-new-findings --markdown target/c.md --html target/p.html"
    ));
    assert_eq!(output.status.code(), Some(100), "{}", said(&output));
    let report = project.report();
    assert_eq!(report["findings"][0]["line"], 4);
    let reason = r#"it is under `#[cfg(target_os = "none")]`, which this build leaves out"#;
    assert_eq!(not_compared(&report), [(3, reason)]);
    for text in [
        said(&output),
        project.read("target/c.md"),
        project.read("target/p.html"),
    ] {
        assert_contains(&text, "src/lib.rs:3: it is under");
    }
}

#[test]
fn a_gate_fails_if_a_line_has_changed_and_no_case_ran() {
    let project = Project::library(SHOP);
    project.commit();
    project.replace("Cargo.toml", "demo", "store");
    project.replace("src/lib.rs", "450", "500");
    let output = project.attempt(&format!("{FLAGS} --deny-changes"));
    assert_eq!(output.status.code(), Some(100), "{}", said(&output));
    let reason = "`HEAD` has no `store` in a package `store` to compare it with";
    assert_eq!(not_compared(&project.report()), [(2, reason), (3, reason)]);
}

#[test]
fn a_revision_is_built_with_its_own_config_and_dependencies_and_the_same_line_endings() {
    let (beside, module) = (
        Project::library("pub const A: u8 = 1;"),
        Project::library("pub const B: u8 = 2;"),
    );
    beside.replace("Cargo.toml", "demo", "beside");
    module.replace("Cargo.toml", "demo", "module");
    module.commit();
    let project = Project::empty().inside("shop");
    let name = beside
        .path("")
        .file_name()
        .unwrap()
        .to_string_lossy()
        .into_owned();
    project.write(
        "Cargo.toml",
        &format!(
            "[package]\nname = \"demo\"\nedition = \"2024\"\n[dependencies]\n\
             beside.path = \"../../{name}\"\nmodule.path = \"module\"\n"
        ),
    );
    project.write(
        "src/lib.rs",
        "pub fn terms() -> &'static str { include_str!(\"terms.txt\") }\n\
         pub fn sum() -> u8 { beside::A + module::B + u8::from(cfg!(extra)) }\n",
    );
    project.write("src/terms.txt", "one\ntwo\n");
    project.commit();
    git(
        &project,
        &[
            "submodule",
            "-q",
            "add",
            &module.path("").to_string_lossy(),
            "module",
        ],
    );
    project.write(
        ".cargo/config.toml",
        "build.rustflags = [\"--cfg\", \"extra\"]\n",
    );
    git(&project, &["add", ".cargo"]);
    git(&project, &["commit", "-qm", "module"]);
    git(&project, &["config", "core.autocrlf", "true"]);
    project.write(
        ".cargo/config.toml",
        "build.rustflags = [\"--cfg\", \"other\"]\n",
    );

    let mut command = project.command(FLAGS);
    command
        .env("GIT_DIR", ".git")
        .env("GIT_INDEX_FILE", ".git/index");
    let output = command.env_remove("RUSTFLAGS").output().unwrap();
    assert!(output.status.success(), "{}", said(&output));
    let report = project.report();
    assert_eq!(differences(&report), [("demo::sum", 1, "4", "3")]);
    assert_eq!(report["differences"][0]["file"], ".cargo/config.toml");
}

#[test]
fn in_diff_takes_the_users_of_a_changed_constant() {
    let project = Project::library(
        "const FEE: u32 = 800;\n\
         pub fn fee() -> u32 { FEE }\n\
         pub fn other() -> u32 { 1 }\n\
         #[allow(dead_code)]\n\
         fn unused(a: bool) -> u32 { if a { FEE } else { 0 } }\n",
    );
    project.commit();
    project.replace("src/lib.rs", "800", "900");
    project.write("target/change.diff", &git(&project, &["diff"]));
    let output = project.attempt("--in-diff target/change.diff --seed 1 --max-evals 2000");
    assert_contains(&said(&output), "Covered 1 of 2 functions");
    assert_contains(&project.tests(), "assert_eq!(fee(), 900)");
}

#[test]
fn the_totals_count_private_code_that_no_test_reaches() {
    let project = Project::library(
        "pub fn fee(a: bool) -> u8 { if a { 1 } else { 2 } }\n\
         #[allow(dead_code)]\n\
         fn unused(a: bool) -> u8 { if a { 3 } else { 4 } }\n",
    );
    let output = project.attempt("--seed 1 --max-evals 2000 --fail-under 90");
    assert_eq!(output.status.code(), Some(100), "{}", said(&output));
    assert_contains(&said(&output), "branch 2/4");
}

#[test]
fn the_gate_on_coverage_fails_while_a_test_does() {
    let project =
        Project::library("pub fn fee() -> u8 { 9 }\n#[test]\nfn fees() { assert_eq!(fee(), 8) }\n");
    let output = project.attempt("coverage --fail-under 90");
    assert_eq!(output.status.code(), Some(100), "{}", said(&output));
    assert_contains(&said(&output), "`fees` fails");
}
