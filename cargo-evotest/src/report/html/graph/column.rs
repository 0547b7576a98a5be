//! Lays a large graph out in one column: each node, and below it a row for each of its links.
//!
//! A link runs right from its row to a vertical lane, and along the lane to its target node. Links to one node
//! share a lane, so the picture stays narrow however many there are.

use maud::html;

use super::picture::{MARGIN, NODE_HEIGHT, NODE_PADDING, Picture, arrow, clipped, width};
use crate::project::diagrams::Drawing;

// In pixels.
const LINK_HEIGHT: f64 = 18.0;
const NODE_GAP: f64 = 10.0;
const LANE_WIDTH: f64 = 12.0;
/// The distance from a node's left side to where its links leave it. Their labels start twice as far in.
const INDENT: f64 = 10.0;

/// The vertical positions of nodes and links, in pixels from the top.
struct Rows {
    /// The middle of each node.
    nodes: Vec<f64>,
    /// The line of each link, on which its label stands.
    links: Vec<f64>,
    height: f64,
}

pub fn draw(drawing: &Drawing) -> Picture {
    let rows = rows(drawing);
    let lanes = lanes(drawing, &rows);
    let node_width = |label: &str| (width(&clipped(label)) + 2.0 * NODE_PADDING).round();
    let link_labels = drawing.links.iter().map(|link| &link.label);
    let labels = drawing.nodes.iter().chain(link_labels);
    let widest = labels.map(|it| node_width(it)).fold(0.0, f64::max);
    let lane_x = |lane: usize| widest + 2.0 * INDENT + LANE_WIDTH * lane as f64;

    let shapes = html! {
        @for (link, &y) in drawing.links.iter().zip(&rows.links) {
            @let start = rows.nodes[link.from] + NODE_HEIGHT / 2.0;
            @let lane = lane_x(lanes[link.to]);
            @let end_y = rows.nodes[link.to];
            @let end_x = node_width(&drawing.nodes[link.to]);
            (arrow(link, &format!("M{INDENT} {start}V{y}H{lane}V{end_y}H{end_x}"), (false, true)))
            text x=(2.0 * INDENT) y=(y - LINK_HEIGHT / 2.0) data-point=(link.target) { (clipped(&link.label)) }
        }
        @for (label, &y) in drawing.nodes.iter().zip(&rows.nodes) {
            rect y=(y - NODE_HEIGHT / 2.0) width=(node_width(label)) height=(NODE_HEIGHT) rx="5" {}
            text x=(NODE_PADDING) y=(y) { (clipped(label)) }
        }
    };
    let last_lane = lanes.iter().copied().max().unwrap_or(0);
    Picture {
        corner: [-MARGIN, -MARGIN],
        size: [lane_x(last_lane), rows.height].map(|it| it + 2.0 * MARGIN),
        shapes,
    }
}

fn rows(drawing: &Drawing) -> Rows {
    let mut rows = Rows {
        nodes: Vec::new(),
        links: vec![0.0; drawing.links.len()],
        height: 0.0,
    };
    for node in 0..drawing.nodes.len() {
        rows.nodes.push(rows.height + NODE_HEIGHT / 2.0);
        rows.height += NODE_HEIGHT;
        for (link, y) in drawing.links.iter().zip(&mut rows.links) {
            if link.from == node {
                rows.height += LINK_HEIGHT;
                *y = rows.height;
            }
        }
        rows.height += NODE_GAP;
    }
    rows
}

/// Assigns each node a lane for its incoming links. The shortest links get the innermost lanes.
fn lanes(drawing: &Drawing, rows: &Rows) -> Vec<usize> {
    let mut spans: Vec<(f64, f64)> = rows.nodes.iter().map(|&y| (y, y)).collect();
    for (link, &y) in drawing.links.iter().zip(&rows.links) {
        let (top, bottom) = spans[link.to];
        spans[link.to] = (top.min(y), bottom.max(y));
    }
    let mut order: Vec<usize> = (0..spans.len()).collect();
    order.sort_by_key(|&node| (spans[node].1 - spans[node].0) as u64);

    let mut lanes = vec![0; spans.len()];
    for (placed, &node) in order.iter().enumerate() {
        let (top, bottom) = spans[node];
        let overlaps = |other: &&usize| spans[**other].0 <= bottom && top <= spans[**other].1;
        let in_the_way = order[..placed].iter().filter(overlaps);
        let taken: Vec<usize> = in_the_way.map(|&other| lanes[other]).collect();
        while taken.contains(&lanes[node]) {
            lanes[node] += 1;
        }
    }
    lanes
}
