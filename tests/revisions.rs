//! `diff`.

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
