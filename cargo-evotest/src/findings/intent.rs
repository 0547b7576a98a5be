//! Tells a panic that the code means from one that it does not.
//!
//! A panic carries only a message and a place, so those of std are known by their words.

use super::docs;
use crate::model::finding::Verdict;
use crate::project::api::Function;

/// Panics of checks that a release build leaves out.
const DEBUG_ONLY: [&str; 2] = ["with overflow", "unsafe precondition"];

/// Panics that say only that too much memory was asked for.
const TOO_LARGE: [&str; 2] = ["capacity overflow", "Hash table capacity overflow"];

/// Any future may panic if it is polled when it has finished.
const POLLED_AGAIN: &str = "after completion";

/// How the message of an assertion starts if the code gives none of its own.
const BARE_ASSERTION: &str = "assertion";

/// These traits have no way to refuse but to panic.
const PANICKING_TRAITS: [&str; 2] = ["Index", "IndexMut"];

/// What is known about a panic.
#[derive(Clone, Copy, Default)]
pub struct Circumstances<'a> {
    pub message: &'a str,
    /// The line of the user's code to which it is put down.
    pub source: &'a str,
    /// That line itself panics, and not code of another crate.
    pub is_raised_there: bool,
    /// The line is in the function that the test calls.
    pub is_in_called: bool,
    /// The function that is called, or the one around the line, is known to panic.
    pub is_documented: bool,
    /// With `#[track_caller]`, the code itself blames its caller.
    pub blames_caller: bool,
    /// The caller has passed one.
    pub has_large_number: bool,
}

/// Whether a function's documentation or its trait tells callers that it may panic so.
pub fn may_panic(function: &Function, message: &str) -> bool {
    let of_trait = function.of_trait.as_ref();
    docs::tell_of_panic(&function.docs, message)
        || of_trait.is_some_and(|it| PANICKING_TRAITS.contains(&it.std_name()))
}

/// The verdict on a panic that is no fault. `None` if nothing speaks for it.
pub fn excuse(panic: &Circumstances<'_>) -> Option<Verdict> {
    if panic.has_large_number && TOO_LARGE.contains(&panic.message)
        || panic.message.contains(POLLED_AGAIN)
    {
        return Some(Verdict::Excused);
    }
    let is_meant = panic.is_documented || checks_arguments(panic);
    if is_debug_only(panic) {
        // No test can rely on it, since it does not happen in a release build.
        is_meant.then_some(Verdict::Excused)
    } else {
        (is_meant || panic.blames_caller).then_some(Verdict::Meant)
    }
}

fn is_debug_only(panic: &Circumstances<'_>) -> bool {
    panic.source.contains("debug_assert")
        || DEBUG_ONLY.iter().any(|words| panic.message.contains(words))
}

fn checks_arguments(panic: &Circumstances<'_>) -> bool {
    let Some((name, _)) = panic.source.split_once('!') else {
        return false;
    };
    let is_check = panic.is_raised_there && (name.contains("assert") || name.contains("panic"));
    // A bare assertion in a callee guards an invariant, not an argument.
    is_check && (panic.is_in_called || !panic.message.starts_with(BARE_ASSERTION))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn raised<'a>(source: &'a str, message: &'a str) -> Circumstances<'a> {
        Circumstances {
            source,
            message,
            is_raised_there: true,
            is_in_called: true,
            ..Circumstances::default()
        }
    }

    #[test]
    fn a_check_of_the_arguments_is_meant_and_an_accident_is_not() {
        for (source, message, expected) in [
            (
                "assert!(n > 0);",
                "assertion failed: n > 0",
                Some(Verdict::Meant),
            ),
            ("panic!(\"empty\");", "empty", Some(Verdict::Meant)),
            (
                "debug_assert!(n > 0);",
                "assertion failed",
                Some(Verdict::Excused),
            ),
            ("Vec::with_capacity(n)", "capacity overflow", None),
            ("unreachable!()", "entered unreachable code", None),
            ("items[n]", "index out of bounds", None),
            ("a + b", "attempt to add with overflow", None),
        ] {
            assert_eq!(excuse(&raised(source, message)), expected, "{source}");
        }
    }

    #[test]
    fn too_large_a_capacity_is_excused_if_the_caller_asked_for_it() {
        let asked = Circumstances {
            has_large_number: true,
            ..raised("Vec::with_capacity(n)", "capacity overflow")
        };
        assert_eq!(excuse(&asked), Some(Verdict::Excused));
    }

    #[test]
    fn an_assertion_in_a_callee_is_meant_only_with_a_message_of_its_own() {
        let in_callee = |message| Circumstances {
            is_in_called: false,
            ..raised("assert!(", message)
        };
        assert_eq!(excuse(&in_callee("assertion failed: n > 0")), None);
        assert_eq!(
            excuse(&in_callee("n must be positive")),
            Some(Verdict::Meant)
        );
    }

    #[test]
    fn a_documented_overflow_is_no_fault_but_no_test_expects_it() {
        let documented = |message| Circumstances {
            is_documented: true,
            ..raised("a + b[0]", message)
        };
        assert_eq!(
            excuse(&documented("attempt to add with overflow")),
            Some(Verdict::Excused)
        );
        assert_eq!(
            excuse(&documented("index out of bounds")),
            Some(Verdict::Meant)
        );
    }
}
