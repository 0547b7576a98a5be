//! Draws a graph as SVG, in a pane that fits and zooms it.

mod column;
mod layered;
mod picture;

use maud::{Markup, html};

use crate::project::diagrams::Drawing;

/// A larger graph takes long to lay out in layers, and comes out too wide to read.
const LAYERED_LIMIT: usize = 80;

/// Defines the arrowhead that every graph on the page refers to.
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
