//! Gives each test that can touch files a temporary directory, or says why the test must not be written.

use crate::model::catalog::{Catalog, FileAccess};
use crate::model::test_case::{TestCase, Value};
use crate::refine::{Purpose, Seen, Test};

const NO_FOLDER: &str = "it can touch files, and no test can be given a temporary directory here: \
    that needs the sandbox of Linux, and a `rust-version` of 1.51 or more";
const OUTSIDE_PATH: &str = "it gives a path outside its folder to code that can touch files";
const UNSEEN_CHANGES: &str = "it fails in code that can change files, start programs or use the network, \
    and nothing tells what it would do once that is fixed";
const UNKNOWN_ACCESS: &str =
    "it fails, and on this system nothing tells whether it would touch files once that is fixed";

/// Moves a test into an empty temporary directory. Returns `None` if it has one, needs none or cannot have one.
pub fn isolated(catalog: &Catalog, test: &Test) -> Option<Test> {
    if !lacks_temp_dir(catalog, &test.case) {
        return None;
    }
    let entered = Seen {
        value: Value::Unknown,
        needs_drop: false,
    };
    Some(Test {
        case: test.case.isolated(catalog)?,
        results: [&[entered], &test.results[..]].concat(),
        subject: test.subject + 1,
        ..test.clone()
    })
}

/// Why a test must not be written to the user's source tree, or `None` if it can do no harm.
pub fn why_unsafe(catalog: &Catalog, test: &Test) -> Option<&'static str> {
    let is_reproducer = matches!(test.purpose, Purpose::Reproduces(_));
    why_case_is_unsafe(catalog, &test.case, is_reproducer)
}

/// Why a test case could do harm. Reproducers are judged more strictly: once their fault is fixed, they go on
/// into code that no run has shown.
pub fn why_case_is_unsafe(
    catalog: &Catalog,
    case: &TestCase,
    is_reproducer: bool,
) -> Option<&'static str> {
    match case.file_access(catalog) {
        FileAccess::Changes if is_reproducer => Some(UNSEEN_CHANGES),
        FileAccess::Unknown if is_reproducer => Some(UNKNOWN_ACCESS),
        _ if case.endangers_files(catalog) => Some(OUTSIDE_PATH),
        _ if lacks_temp_dir(catalog, case) => Some(NO_FOLDER),
        _ => None,
    }
}

fn lacks_temp_dir(catalog: &Catalog, case: &TestCase) -> bool {
    !case.isolation.has_temp_dir() && case.needs_temp_dir(catalog)
}
