//! A property: an operation that asserts what must hold for any of its arguments.

use evotest_runtime::protocol::Panic;

use super::ids::OpId;
use crate::project::api::FunctionId;
use crate::util::regex::regex;

/// How the name of each file of the harness starts.
pub const HARNESS_FILE: &str = "harness_";

/// The `expect` message of a round trip whose way back can fail.
pub const READS_BACK: &str = "it reads back";

#[derive(Clone)]
pub struct Property {
    /// What holds, as the name of a test.
    pub title: String,
    /// The message of a finding.
    pub breach: String,
    pub force: Force,
    /// Whether the property gets a regression test when it holds.
    pub is_written: bool,
    /// The functions that must agree with each other. A violation is blamed on the first.
    pub functions: Vec<FunctionId>,
    /// The operation whose arguments the property takes. With `None`, the property takes objects instead.
    pub stands_for: Option<OpId>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Force {
    /// The documentation of a trait demands it.
    Contract,
    /// Only the functions' names suggest the property, so the author may not intend it.
    Convention,
}

/// Whether a panic in a property's statement is that of its own assertion, and not of the code that it calls.
pub fn is_breach(panic: &Panic) -> bool {
    let name = panic.file.rsplit(['/', '\\']).next().unwrap_or_default();
    name.starts_with(HARNESS_FILE)
        && ["assertion", READS_BACK]
            .iter()
            .any(|it| panic.message.starts_with(it))
}

/// The field in which the two sides of a failed `assert_eq!` first differ, if they are structs.
fn differing_field(panic: &Panic) -> Option<String> {
    let sides = regex!(r"(?m)^ *left: (.*)\n *right: (.*)").captures(&panic.message)?;
    let pairs = sides[1].chars().zip(sides[2].chars());
    let common: String = pairs.map_while(|(a, b)| (a == b).then_some(a)).collect();
    let code = regex!(r#""(?:[^"\\]|\\.)*"?"#).replace_all(&common, "");
    let fields = regex!(r"[{,] (\w+): ").captures_iter(&code);
    fields.last().map(|it| it[1].to_owned())
}

impl Property {
    /// The field that a round trip lost, which tells one fault from another. Contracts compare no fields, so give
    /// `None`.
    pub fn lost_field(&self, panic: &Panic) -> Option<String> {
        differing_field(panic).filter(|_| self.force == Force::Convention)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_field_that_differs_is_named_and_text_is_not_taken_for_one() {
        for (left, right, field) in [
            ("T { a: 1, b: 70 }", "T { a: 1, b: 7 }", Some("b")),
            (
                "Some(T { a: U { c: 1 } })",
                "Some(T { a: U { c: 2 } })",
                Some("c"),
            ),
            (r#"T { a: "x, b: 1" }"#, r#"T { a: "x, b: 2" }"#, Some("a")),
            ("None", "Some(T { a: 1 })", None),
        ] {
            let panic = Panic {
                message: format!("assertion failed\n  left: {left}\n right: {right}"),
                ..Panic::default()
            };
            assert_eq!(differing_field(&panic).as_deref(), field);
        }
    }
}
