//! Draws graphs and the progress of a search.

use layout::core::base::Orientation;
use layout::core::format::{ClipHandle, RenderBackend};
use layout::core::geometry::{Point, Position};
use layout::core::style::StyleAttr;
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;
use maud::{Markup, html};

use crate::models::Drawing;
use crate::report::Progress;

/// A larger graph takes long to lay out, and cannot be read.
const LINK_LIMIT: usize = 80;
/// Longer labels would make the graph wider than the source beside it.
const LABEL_LIMIT: usize = 36;
/// The size at which the layout's guess at a label's width suits the page's font.
const FONT_SIZE: usize = 8;

// In pixels, for the page's monospace font.
const CHARACTER_WIDTH: f64 = 7.3;
const TEXT_HEIGHT: f64 = 12.0;
const NODE_HEIGHT: f64 = 24.0;
const NODE_PADDING: f64 = 8.0;
const NODE_SPACING: Point = Point { x: 30.0, y: 18.0 };
const MARGIN: f64 = 8.0;

// Where the axes of the chart of progress are drawn.
const PLOT_LEFT: f64 = 44.0;
const PLOT_BOTTOM: f64 = 110.0;
const PLOT_WIDTH: f64 = 440.0;
const PLOT_HEIGHT: f64 = 100.0;
/// Keeps a search that took no time from dividing by zero.
const LEAST_SECONDS: f64 = 1e-3;

/// Takes shapes from the layout. The page's styles colour them.
struct Canvas<'a> {
    drawing: &'a Drawing,
    shapes: Vec<Markup>,
    texts: Vec<Markup>,
    low: Point,
    high: Point,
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

fn node(label: &str, look: &StyleAttr) -> Element {
    let label = clipped(label);
    let size = Point::new(width(&label) + 2.0 * NODE_PADDING, NODE_HEIGHT);
    let shape = ShapeKind::new_box(&label);
    let mut element = Element::create(shape, look.clone(), Orientation::LeftToRight, size);
    element.pos = Position::new(Point::zero(), size, Point::zero(), NODE_SPACING);
    element
}

pub fn graph(drawing: &Drawing, title: &str) -> Markup {
    if drawing.links.is_empty() {
        return html! {};
    }
    if drawing.links.len() > LINK_LIMIT {
        return html! {
            p.note { "The graph has more than " (LINK_LIMIT) " edges, and is not drawn." }
        };
    }
    let mut graph = VisualGraph::new(Orientation::TopToBottom);
    let look = StyleAttr {
        font_size: FONT_SIZE,
        ..StyleAttr::simple()
    };
    let mut nodes = Vec::new();
    for label in &drawing.nodes {
        nodes.push(graph.add_node(node(label, &look)));
    }
    for (index, link) in drawing.links.iter().enumerate() {
        let arrow = Arrow {
            look: look.clone(),
            ..Arrow::simple_with_properties(&clipped(&link.label), index.to_string())
        };
        graph.add_edge(arrow, nodes[link.from], nodes[link.to]);
    }
    let mut canvas = Canvas {
        drawing,
        shapes: Vec::new(),
        texts: Vec::new(),
        low: Point::splat(f64::MAX),
        high: Point::splat(f64::MIN),
    };
    graph.do_it(false, false, false, &mut canvas);
    let low = canvas.low.sub(Point::splat(MARGIN));
    let size = canvas.high.sub(canvas.low).add(Point::splat(2.0 * MARGIN));
    html! {
        div.graph tabindex="0" {
            svg role="img" aria-label=(title) width=(size.x.round()) viewBox={ (coordinates(low)) " " (coordinates(size)) } {
                @for shape in canvas.shapes.iter().chain(&canvas.texts) { (shape) }
            }
        }
    }
}

fn coordinates(point: Point) -> String {
    format!("{:.0} {:.0}", point.x, point.y)
}

impl Canvas<'_> {
    fn include(&mut self, point: Point) {
        self.low = Point::new(self.low.x.min(point.x), self.low.y.min(point.y));
        self.high = Point::new(self.high.x.max(point.x), self.high.y.max(point.y));
    }
}

impl RenderBackend for Canvas<'_> {
    fn draw_rect(
        &mut self,
        corner: Point,
        size: Point,
        _: &StyleAttr,
        _: Option<String>,
        _: Option<ClipHandle>,
    ) {
        self.include(corner);
        self.include(corner.add(size));
        let [x, y, width, height] = [corner.x, corner.y, size.x, size.y].map(f64::round);
        self.shapes
            .push(html! { rect x=(x) y=(y) width=(width) height=(height) rx="5" {} });
    }

    fn draw_text(&mut self, centre: Point, text: &str, _: &StyleAttr) {
        let half = Point::new(width(text) / 2.0, TEXT_HEIGHT / 2.0);
        self.include(centre.sub(half));
        self.include(centre.add(half));
        self.texts
            .push(html! { text x=(centre.x.round()) y=(centre.y.round()) { (text) } });
    }

    /// The first pair is a point and the way out of it. Each of the rest is the way into a point, and that point.
    fn draw_arrow(
        &mut self,
        path: &[(Point, Point)],
        _: bool,
        (has_start_head, has_end_head): (bool, bool),
        _: &StyleAttr,
        index: Option<String>,
        _: &str,
    ) {
        let index = index.and_then(|index| index.parse::<usize>().ok());
        let Some(link) = index.and_then(|index| self.drawing.links.get(index)) else {
            return;
        };
        let mut curve = String::new();
        for (position, &(a, b)) in path.iter().enumerate() {
            self.include(a);
            self.include(b);
            curve += &match position {
                0 => format!("M{} C{}", coordinates(a), coordinates(b)),
                1 => format!(" {} {}", coordinates(a), coordinates(b)),
                _ => format!(" S{} {}", coordinates(a), coordinates(b)),
            };
        }
        let start = has_start_head.then_some("url(#head)");
        let end = has_end_head.then_some("url(#head)");
        self.shapes.push(html! {
            path.link.missed[!link.is_covered] data-point=(link.point) d=(curve)
                marker-start=[start] marker-end=[end] {}
        });
    }

    // Only boxes and arrows are laid out.
    fn draw_line(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn draw_circle(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn create_clip(&mut self, _: Point, _: Point, _: usize) -> ClipHandle {
        0
    }
}

/// The share of the goals that is met, over time.
pub fn progress(progress: &Progress) -> Markup {
    let (end, met) = progress.samples.last().copied().unwrap_or_default();
    let place = |&(seconds, met): &(f64, usize)| {
        let x = PLOT_LEFT + PLOT_WIDTH * seconds / end.max(LEAST_SECONDS);
        let y = PLOT_BOTTOM - PLOT_HEIGHT * met as f64 / progress.total.max(1) as f64;
        format!("H{x:.0}V{y:.0}")
    };
    let mut steps: Vec<String> = progress.samples.iter().map(place).collect();
    steps.dedup();
    let caption = format!(
        "{}: the search met {met} of {} goals in {end:.1} s",
        progress.unit, progress.total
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
