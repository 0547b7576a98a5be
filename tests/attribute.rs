//! `#[evotest]` and its arguments.

use serde_json::Value;

use crate::project::{Project, assert_contains, findings, function, said};

#[test]
fn marks_select_functions_and_shape_their_inputs() {
    let project = Project::fixture("marked");
    let report = project.evotest("--max-evals 60000");
    assert_eq!(
        function(&report, "unmarked")["reason"],
        "it is not selected"
    );
    assert_eq!(
        function(&report, "skipped")["reason"],
        "it is marked `skip`"
    );
    assert_contains(&project.tests(), "assert_eq!(width::<u16>(), 2);");
    assert_contains(&project.tests(), "), 7000);");
    assert_contains(
        &project.read("src/evotest/lib_tests.rs"),
        "assert!(secret(77));",
    );
    // Outside its range `days` would panic, and without its `requires` so would `span`.
    let [("contract", 22, reproducer)] = findings(&report)[..] else {
        panic!("{:#}", report["findings"])
    };
    assert_contains(
        reproducer,
        "let ret = capped(value, limit); assert!(ret <= limit)",
    );
    project.assert_tests_pass();
    assert_contains(
        &said(&project.cargo("test --test evotest -- --ignored")),
        "assertion failed: ret <= limit",
    );
}

#[test]
fn a_bad_argument_is_an_error_at_its_own_place() {
    let cases = [
        ("speed = 3", "speed", "expected `skip`"),
        ("range(m = 1..3)", "m", "there is no parameter `m`"),
        ("range(n = 3..3)", "3..3", "this range is empty"),
        ("range(n = 5)", "5", "expected a range"),
        ("range(x = 1..3)", "x", "`x` is not an integer"),
    ];
    let project = Project::fixture("marked");
    let item = |(n, (arguments, ..)): (usize, &(&str, &str, &str))| {
        format!("#[evotest_macros::evotest({arguments})] fn f{n}(n: u8, x: f32) {{}}\n")
    };
    project.write(
        "tests/bad.rs",
        &cases.iter().enumerate().map(item).collect::<String>(),
    );
    let output = String::from_utf8(
        project
            .cargo("test --no-run --test bad --message-format json")
            .stdout,
    )
    .unwrap();
    let messages = output
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["message"].take());
    let errors: Vec<Value> = messages
        .filter(|message| message["level"] == "error")
        .collect();
    assert_eq!(errors.len(), cases.len());
    for (error, (_, place, message)) in errors.iter().zip(cases) {
        let [start, end] =
            ["byte_start", "byte_end"].map(|key| error["spans"][0][key].as_u64().unwrap() as usize);
        assert_eq!(&project.read("tests/bad.rs")[start..end], place);
        assert_contains(error["message"].as_str().unwrap(), message);
    }
}
