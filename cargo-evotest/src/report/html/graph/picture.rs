//! The sizes and the shapes that both layouts of a graph draw with.

use maud::{Markup, html};

use crate::project::diagrams::Link;

/// Longer labels would make the graph wider than the source beside it.
const LABEL_LIMIT: usize = 36;

// In pixels, for the page's monospace font.
const CHARACTER_WIDTH: f64 = 7.3;
pub(super) const NODE_HEIGHT: f64 = 24.0;
pub(super) const NODE_PADDING: f64 = 8.0;
pub(super) const MARGIN: f64 = 8.0;

/// A graph as SVG shapes, with the top left corner and the size of their bounding box.
pub(super) struct Picture {
    pub(super) corner: [f64; 2],
    pub(super) size: [f64; 2],
    pub(super) shapes: Markup,
}

pub(super) fn arrow(
    link: &Link,
    curve: &str,
    (has_start_head, has_end_head): (bool, bool),
) -> Markup {
    let start = has_start_head.then_some("url(#head)");
    let end = has_end_head.then_some("url(#head)");
    html! {
        path.link.missed[!link.is_covered] data-point=(link.target) d=(curve)
            marker-start=[start] marker-end=[end] {}
    }
}

pub(super) fn clipped(label: &str) -> String {
    match label.char_indices().nth(LABEL_LIMIT) {
        Some((end, _)) => format!("{}…", &label[..end]),
        None => label.to_owned(),
    }
}

pub(super) fn width(text: &str) -> f64 {
    text.chars().count() as f64 * CHARACTER_WIDTH
}
