//! Lays a graph out in layers, from the top down.

use layout::core::base::Orientation;
use layout::core::format::{ClipHandle, RenderBackend};
use layout::core::geometry::{Point, Position};
use layout::core::style::StyleAttr;
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;
use maud::{Markup, html};

use super::picture::{MARGIN, NODE_HEIGHT, NODE_PADDING, Picture, arrow, clipped, width};
use crate::project::diagrams::Drawing;

/// The size at which the layout's guess at a label's width suits the page's font.
const FONT_SIZE: usize = 8;

// In pixels, for the page's monospace font.
const TEXT_HEIGHT: f64 = 12.0;
const NODE_SPACING: Point = Point { x: 30.0, y: 18.0 };

/// Collects the shapes that the `layout` crate draws as SVG elements. The page's style sheet colours them.
struct Canvas<'a> {
    drawing: &'a Drawing,
    shapes: Vec<Markup>,
    texts: Vec<Markup>,
    low: Point,
    high: Point,
}

fn node(label: &str, look: &StyleAttr) -> Element {
    let label = clipped(label);
    let size = Point::new(width(&label) + 2.0 * NODE_PADDING, NODE_HEIGHT);
    let shape = ShapeKind::new_box(&label);
    let mut element = Element::create(shape, look.clone(), Orientation::LeftToRight, size);
    element.pos = Position::new(Point::zero(), size, Point::zero(), NODE_SPACING);
    element
}

pub fn draw(drawing: &Drawing) -> Picture {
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
    Picture {
        corner: [low.x, low.y],
        size: [size.x, size.y],
        shapes: html! { @for shape in canvas.shapes.iter().chain(&canvas.texts) { (shape) } },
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

    /// Draws a Bézier curve. The first pair of `path` is the start and its control point, and each later pair is
    /// a control point and the point that it leads to.
    fn draw_arrow(
        &mut self,
        path: &[(Point, Point)],
        _: bool,
        heads: (bool, bool),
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
        self.shapes.push(arrow(link, &curve, heads));
    }

    // Only boxes and arrows are laid out.
    fn draw_line(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn draw_circle(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn create_clip(&mut self, _: Point, _: Point, _: usize) -> ClipHandle {
        0
    }
}
