//! Draws the progress of a search.

use maud::{Markup, html};

use crate::report::SearchHistory;

// Where the axes of the chart of progress are drawn.
const PLOT_LEFT: f64 = 44.0;
const PLOT_BOTTOM: f64 = 110.0;
const PLOT_WIDTH: f64 = 440.0;
const PLOT_HEIGHT: f64 = 100.0;
/// Keeps a search that took no time from dividing by zero.
const LEAST_SECONDS: f64 = 1e-3;

/// Charts the share of its goals that a search had met, over time.
pub fn chart(progress: &SearchHistory) -> Markup {
    let (end, _) = progress.samples.last().copied().unwrap_or_default();
    let place = |&(seconds, met): &(f64, usize)| {
        let x = PLOT_LEFT + PLOT_WIDTH * seconds / end.max(LEAST_SECONDS);
        let y = PLOT_BOTTOM - PLOT_HEIGHT * met as f64 / progress.total.max(1) as f64;
        format!("H{x:.0}V{y:.0}")
    };
    let mut steps: Vec<String> = progress.samples.iter().map(place).collect();
    steps.dedup();
    let caption = format!(
        "{}: the share of its goals that the search had met, before tests were made of them",
        progress.unit
    );
    html! {
        figure {
            svg.chart role="img" aria-label=(caption) width="510" viewBox="0 0 510 132" {
                path.axis d="M44 10V110H484M44 10H484M44 60H484" {}
                path.curve d={ "M44 110" (steps.concat()) } {}
                @for (y, label) in [(10, "100%"), (60, "50%"), (110, "0%")] { text x="20" y=(y) { (label) } }
                text x="48" y="123" { "0 s" }
                text x="480" y="123" { (format!("{end:.1} s")) }
            }
            figcaption { (caption) }
        }
    }
}
