//! Packages whose targets share files, run no unit tests, or forbid lints.

use crate::project::{Project, assert_contains, function, said};

const FLAGS: &str = "--seed 1 --max-evals 1000";

fn with_manifest(source: &str, lines: &str) -> Project {
    let project = Project::library(source);
    project.write("Cargo.toml", &(project.read("Cargo.toml") + lines));
    project
}

#[test]
fn a_file_of_several_crates_is_tested_once_and_from_outside() {
    let shared = "pub fn limit() -> u8 { crate::LIMIT + margin() }\nfn margin() -> u8 { 2 }\n";
    let project = with_manifest(
        "#[unsafe(no_mangle)] pub extern \"C\" fn seven() -> u8 { 7 }",
        "[lib]\ncrate-type = [\"cdylib\"]\n",
    );
    let root = |name: &str, limit: u8| {
        format!(
            "#[path = \"../src/rules.rs\"] mod {name};\nconst LIMIT: u8 = {limit};\nfn main() {{ {name}::limit(); }}\n"
        )
    };
    project.write("src/rules.rs", shared);
    project.write("src/main.rs", &root("rules", 30));
    project.write("examples/other.rs", &root("others", 50));
    let report = project.evotest(FLAGS);

    assert_eq!(project.read("src/rules.rs"), shared);
    assert_contains(&project.read("src/evotest/lib_tests.rs"), "seven(), 7");
    assert_contains(&project.read("src/evotest/main_tests.rs"), "limit(), 32");
    assert_eq!(function(&report, "margin")["goals"]["branch"]["covered"], 1);
    let output = project.cargo("test --all-targets");
    assert!(output.status.success(), "{}", said(&output));
}

#[test]
fn a_target_whose_unit_tests_do_not_run_gets_none() {
    let source = "pub fn four() -> u8 { 4 }\n#[allow(dead_code)]\nfn five() -> u8 { 5 }\n";
    for setting in ["test = false", "harness = false"] {
        let project = with_manifest(source, &format!("[lib]\n{setting}\n"));
        let report = project.evotest(&format!("{FLAGS} --private"));
        assert_contains(
            function(&report, "five")["reason"].as_str().unwrap(),
            setting,
        );
        assert_contains(&project.tests(), "four(), 4");
        assert_eq!(project.read("src/lib.rs"), source);
    }
}

#[test]
fn a_test_target_with_our_name_is_refused() {
    let project = Project::library("pub fn four() -> u8 { 4 }");
    project.write("tests/evotest.rs", "");
    let before = project.files();
    let output = project.attempt(FLAGS);
    assert_eq!(output.status.code(), Some(101));
    assert_contains(&said(&output), "tests/evotest.rs is a test target called");
    assert_eq!(project.files(), before);
}

#[test]
fn no_test_allows_a_forbidden_lint_and_the_root_allows_what_it_raises() {
    let project = with_manifest(
        "pub fn width() -> u8 { 4 }\n#[deprecated = \"see `width`\"]\npub fn breadth() -> u8 { 5 }\n",
        "[dev-dependencies]\nspare = { path = \"spare\" }\n\
         [lints.rust]\ndeprecated = \"forbid\"\nunused_crate_dependencies = \"deny\"\n",
    );
    project.write("spare/Cargo.toml", "[package]\nname = \"spare\"\n");
    project.write("spare/src/lib.rs", "");
    let before = project.files();
    let report = project.evotest(FLAGS);
    assert_contains(
        function(&report, "breadth")["reason"].as_str().unwrap(),
        "deprecated",
    );
    assert_contains(&project.tests(), "width(), 4");
    let output = project.cargo("test --test evotest");
    assert!(output.status.success(), "{}", said(&output));

    project.run("clean");
    assert_eq!(project.files(), before);
}
