//! The small pieces that several parts of the page share.

use maud::{Markup, html};

use crate::report::FunctionReport;
use crate::report::test_index::TestNames;
use crate::util::tally::Tally;

pub fn mark(is_covered: bool) -> Markup {
    html! {
        @if is_covered { span.yes title="covered" { "✓" } }
        @else { span.no title="not reached" { "✗" } }
    }
}

/// `None` if there is nothing to cover. Rounded down, so that only all of it reads as 100%.
pub fn percent(tally: Tally) -> Option<String> {
    let permille = (1000 * tally.covered).checked_div(tally.total)?;
    Some(format!("{}.{}%", permille / 10, permille % 10))
}

/// A text in which backticks enclose code.
pub fn prose(text: &str) -> Markup {
    html! {
        @if text.matches('`').count().is_multiple_of(2) {
            @for (position, part) in text.split('`').enumerate() {
                @if position % 2 == 1 { code { (part) } } @else { (part) }
            }
        } @else { (text) }
    }
}

pub fn test_names(tests: &TestNames) -> Markup {
    html! {
        (tests.first.join(", "))
        @if tests.more > 0 { " and " (tests.more) " more" }
    }
}

/// For an attribute that the script reads.
pub fn spaced(items: impl IntoIterator<Item = impl ToString>) -> String {
    let texts: Vec<String> = items.into_iter().map(|it| it.to_string()).collect();
    texts.join(" ")
}

/// Whether it has a dialog, which `#f` and its position in the report lead to.
pub fn has_dialog(function: &FunctionReport) -> bool {
    !function.anatomy.source.is_empty()
}
