//! Everyday Rust that is awkward to call, to name or to probe gets tests.

use crate::project::{Project, assert_contains, findings, tally};

#[test]
fn awkward_receivers_exports_layouts_traits_and_processes_get_tests() {
    let project = Project::fixture("ordinary");
    let report = project.evotest("--seed 1 --max-evals 40000");
    let written = |module: &str| project.read(&format!("tests/evotest/{module}.rs"));
    for (module, calls) in [
        ("awaiting", "is_listed( is_late( is_short("),
        (
            "exports",
            ".peek() globbed( unshadowed( renamed( unveiled( seat( weigh( .in_block() built_only(",
        ),
        (
            "layout",
            "reply_to( is_echo( is_bootable( stamped( is_jammed( ends(",
        ),
        (
            "methods",
            ".counted() .shared() .boxed() .pinned() .haul() .sound() .cut() Measured::sum(",
        ),
        ("ports", "spare( explain( record( headline("),
        ("process", "quiet_digit( tariff_by_post("),
    ] {
        for call in calls.split(' ') {
            assert_contains(&written(module), call);
        }
    }
    for name in ["is_bootable", "is_echo", "tariff", "headline", "is_listed"] {
        let (covered, total) = tally(&report, name, "branch");
        assert_eq!(covered, total, "{name}");
    }
    // A hook of the crate's own hides no panic.
    let lines: Vec<u64> = findings(&report).iter().map(|it| it.1).collect();
    assert_eq!(lines, [31, 35]);
    project.assert_tests_pass();
}

#[test]
fn a_crate_for_an_old_compiler_gets_tests_in_old_rust() {
    let project = Project::fixture("vintage");
    project.run("--seed 1 --max-evals 4000");
    let tests = project.tests();
    for old in [
        "r#await(41), 3",
        "in vec![",
        "std::u32::MAX",
        "count = {}\", count",
    ] {
        assert_contains(&tests, old);
    }
    assert!(!tests.contains("matches!"), "{tests}");
    project.assert_tests_pass();
}
