//! Draws a graph as SVG, in a pane that fits and zooms it.

mod column;
mod layered;

use maud::{Markup, html};

use crate::models::{Drawing, Link};

/// A larger graph takes long to lay out in layers, and comes out too wide to read.
const LAYERED_LIMIT: usize = 80;
/// Longer labels would make the graph wider than the source beside it.
const LABEL_LIMIT: usize = 36;

// In pixels, for the page's monospace font.
const CHARACTER_WIDTH: f64 = 7.3;
const NODE_HEIGHT: f64 = 24.0;
const NODE_PADDING: f64 = 8.0;
const MARGIN: f64 = 8.0;

/// A graph that is laid out.
struct Picture {
    corner: [f64; 2],
    size: [f64; 2],
    shapes: Markup,
}

/// The head that every arrow refers to.
pub fn definitions() -> Markup {
    html! {
        svg.definitions aria-hidden="true" {
            marker #head viewBox="0 0 8 8" refX="8" refY="4" markerWidth="8" markerHeight="8"
                markerUnits="userSpaceOnUse" orient="auto-start-reverse" { path d="M0 0L8 4L0 8z" {} }
        }
    }
}

pub fn pane(drawing: &Drawing, title: &str) -> Markup {
    if drawing.links.is_empty() {
        return html! {};
    }
    let is_column = drawing.links.len() > LAYERED_LIMIT;
    let picture = if is_column {
        column::draw(drawing)
    } else {
        layered::draw(drawing)
    };
    let [x, y] = picture.corner.map(f64::round);
    let [width, height] = picture.size.map(f64::round);
    html! {
        div.graph.column[is_column] {
            div.zoom {
                button tabindex="-1" data-zoom="out" title="Zoom out (-)" { "−" }
                button tabindex="-1" data-zoom="fit" title="Fit (0)" { "fit" }
                button tabindex="-1" data-zoom="in" title="Zoom in (+)" { "+" }
            }
            div.canvas tabindex="0" {
                svg role="img" aria-label=(title) width=(width) height=(height)
                    viewBox=(format!("{x} {y} {width} {height}")) { (picture.shapes) }
            }
        }
    }
}

fn arrow(link: &Link, curve: &str, (has_start_head, has_end_head): (bool, bool)) -> Markup {
    let start = has_start_head.then_some("url(#head)");
    let end = has_end_head.then_some("url(#head)");
    html! {
        path.link.missed[!link.is_covered] data-point=(link.point) d=(curve)
            marker-start=[start] marker-end=[end] {}
    }
}

fn clipped(label: &str) -> String {
    match label.char_indices().nth(LABEL_LIMIT) {
        Some((end, _)) => format!("{}…", &label[..end]),
        None => label.to_owned(),
    }
}

fn width(text: &str) -> f64 {
    text.chars().count() as f64 * CHARACTER_WIDTH
}
