//! Later runs, after the code or the tests have changed.

use serde_json::json;

use crate::project::{Project, assert_contains, findings, said, tally};

const SOURCE: &str = "pub fn sign(n: i32) -> &'static str {
    if n < 0 { \"minus\" } else { \"plus\" }
}

pub fn half(n: u8, by: u8) -> u8 {
    n / by
}
";

fn written() -> Project {
    let project = Project::library(SOURCE);
    project.run("--max-evals 5000");
    project
}

#[test]
fn a_rerun_with_another_seed_adds_only_what_is_new() {
    let project = written();
    let (before, report) = (
        project.tests(),
        project.evotest("--seed 2 --max-evals 5000"),
    );
    assert_eq!(project.tests(), before);
    assert_eq!(tally(&report, "sign", "branch"), (2, 2));
    assert_eq!(findings(&report), [("panic", 6, "half(0, 0)")]);

    project.write(
        "src/lib.rs",
        &format!("{SOURCE}\npub fn one() -> u8 {{\n    1\n}}\n"),
    );
    assert_eq!(
        project.evotest("--seed 3 --max-evals 5000")["tests"]["added"],
        1
    );
    assert!(project.tests().starts_with(&before));
    project.assert_tests_pass();
    assert!(project.cargo("fmt --check").status.success());
}

#[test]
fn a_rerun_reports_a_failing_expectation_and_update_accepts_it() {
    let project = written();
    project.replace("src/lib.rs", "\"minus\"", "\"negative\"");
    let (before, report) = (project.tests(), project.evotest("--max-evals 5000"));
    assert_eq!(project.tests(), before);
    assert_contains(
        report["tests"]["failing"]["root::sign_returns_minus"]
            .as_str()
            .unwrap(),
        "negative",
    );

    assert_contains(
        &project.run("update --dry-run"),
        "+    assert_eq!(sign(-1), \"negative\");",
    );
    assert_eq!(project.tests(), before);
    assert_eq!(project.evotest("update")["tests"]["rewritten"], 1);
    assert_contains(&project.tests(), "fn sign_returns_negative() {");
    project.assert_tests_pass();

    // A rewritten test is still ours to rewrite.
    project.replace("src/lib.rs", "\"negative\"", "\"below\"");
    assert_eq!(project.evotest("update")["tests"]["rewritten"], 1);
}

#[test]
fn update_removes_the_tests_of_what_is_gone_and_revives_a_fixed_reproducer() {
    let project = written();
    project.write(
        "src/lib.rs",
        "pub fn half(n: u8, by: u8) -> u8 {\n    n.checked_div(by).unwrap_or(0)\n}\n",
    );
    assert_contains(
        &said(&project.attempt("--max-evals 500")),
        "`cargo evotest update`",
    );
    project.run("update");
    assert!(
        !project.tests().contains("sign") && !project.tests().contains("#[ignore"),
        "{}",
        project.tests()
    );
    assert_contains(&project.tests(), "assert_eq!(half(0, 0), 0);");
    project.assert_tests_pass();
    assert!(
        project.cargo("fmt --check").status.success(),
        "{}",
        project.tests()
    );
}

#[test]
fn an_edited_test_is_left_alone_and_a_deleted_one_stays_away() {
    let project = written();
    project.replace(
        "tests/evotest/root.rs",
        "sign(-1), \"minus\"",
        "sign(-1), \"mine\"",
    );
    project.replace(
        "tests/evotest/root.rs",
        "#[test]\nfn sign_returns_plus() {\n    assert_eq!(sign(0), \"plus\");\n}\n",
        "",
    );
    project.write(
        "tests/evotest/root.rs",
        &format!("\u{feff}{}", project.tests().replace('\n', "\r\n")),
    );
    let before = project.tests();
    project.run("--max-evals 5000");
    let report = project.evotest("update");
    assert_eq!(project.tests(), before);
    assert_eq!(
        report["warnings"],
        json!(["`root::sign_returns_minus` fails, and is left alone since you have edited it"])
    );
}

#[test]
fn a_file_of_format_1_opens_and_a_later_format_is_refused() {
    let project = Project::library(SOURCE);
    let header = "// Written by cargo-evotest, format 1.\n";
    let test = "use demo::sign;\n\n#[test]\nfn sign_returns_zero() {\n    assert_eq!(sign(0), \"zero\");\n}\n\n// evotest: c27628b1\n";
    project.write("tests/evotest/main.rs", &format!("{header}\nmod root;\n"));
    project.write("tests/evotest/root.rs", &format!("{header}\n{test}"));
    assert_eq!(project.evotest("update")["tests"]["rewritten"], 1);
    project.replace("tests/evotest/root.rs", "format 1", "format 2");
    assert_contains(
        &said(&project.attempt("update")),
        "needs a later cargo-evotest",
    );
}
