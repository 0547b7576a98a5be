//! What `diff` has found, and how much it tried.

use maud::{Markup, html};

use crate::report::difference::{Comparison, Difference, TEST_HEADING};

pub fn section(comparison: &Comparison, differences: &[Difference]) -> Markup {
    html! {
        section #differences {
            h2 {
                "Differences from " code { (comparison.revision) } " "
                span.note { @if differences.is_empty() { "none found" } @else { (differences.len()) } }
            }
            p.note { (comparison.extent_with_caveat()) }
            div data-list { @for difference in differences { (article(difference)) } }
            @for (heading, items) in comparison.lists() {
                details {
                    summary { (heading) " " span.note { (items.len()) } }
                    pre { (items.join("\n")) }
                }
            }
        }
    }
}

fn article(difference: &Difference) -> Markup {
    html! {
        article.finding {
            strong { (difference.kind.heading()) } " in " code { (difference.function) } " "
            span.note { (difference.place()) }
            pre { (difference.reproducer) }
            pre { span.note { "before: " } (difference.before) }
            pre { span.note { "   now: " } (difference.after) }
            @for change in &difference.changes {
                pre.added[change.added].short[!change.added] { (change.signed()) }
            }
            @if !difference.test.is_empty() {
                details {
                    summary { (TEST_HEADING) }
                    pre { (difference.test) }
                }
            }
        }
    }
}
