//! Draws graphs and the progress of a search.

use layout::core::base::Orientation;
use layout::core::format::{ClipHandle, RenderBackend};
use layout::core::geometry::Point;
use layout::core::style::StyleAttr;
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;
use maud::{Markup, html};

use crate::models::Drawing;
use crate::report::Progress;

/// A larger graph takes long to lay out, and cannot be read.
const LINK_LIMIT: usize = 80;
const LABEL_LIMIT: usize = 36;
const FONT_SIZE: usize = 8;
const CHARACTER_WIDTH: f64 = 7.3;

/// Takes shapes from the layout. The page's styles colour them.
struct Canvas<'a> {
    drawing: &'a Drawing,
    shapes: Vec<Markup>,
    texts: Vec<Markup>,
    low: Point,
    high: Point,
}

fn clipped(label: &str) -> String {
    label
        .char_indices()
        .nth(LABEL_LIMIT)
        .map_or(label.to_owned(), |(end, _)| format!("{}…", &label[..end]))
}

pub fn graph(drawing: &Drawing, title: &str) -> Markup {
    if !(1..=LINK_LIMIT).contains(&drawing.links.len()) {
        return html! { @if !drawing.links.is_empty() { p.note { "The graph has more than " (LINK_LIMIT) " edges, and is not drawn." } } };
    }
    let (mut graph, look) = (
        VisualGraph::new(Orientation::TopToBottom),
        StyleAttr {
            font_size: FONT_SIZE,
            ..StyleAttr::simple()
        },
    );
    let node = |label: String| {
        let size = Point::new(label.chars().count() as f64 * CHARACTER_WIDTH + 16.0, 24.0);
        let mut element = Element::create(
            ShapeKind::new_box(&label),
            look.clone(),
            Orientation::LeftToRight,
            size,
        );
        element.pos = layout::core::geometry::Position::new(
            Point::zero(),
            size,
            Point::zero(),
            Point::new(30.0, 18.0),
        );
        graph.add_node(element)
    };
    let nodes: Vec<_> = drawing
        .nodes
        .iter()
        .map(|label| clipped(label))
        .map(node)
        .collect();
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
    let (low, size) = (
        canvas.low.sub(Point::splat(8.0)),
        canvas.high.sub(canvas.low).add(Point::splat(16.0)),
    );
    html! {
        div.graph tabindex="0" {
            svg role="img" aria-label=(title) width=(size.x.round()) viewBox={ (spot(low)) " " (spot(size)) } {
                @for shape in canvas.shapes.iter().chain(&canvas.texts) { (shape) }
            }
        }
    }
}

fn spot(point: Point) -> String {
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
        [corner, corner.add(size)]
            .into_iter()
            .for_each(|point| self.include(point));
        let [x, y, width, height] = [corner.x, corner.y, size.x, size.y].map(f64::round);
        self.shapes
            .push(html! { rect x=(x) y=(y) width=(width) height=(height) rx="5" {} });
    }

    fn draw_text(&mut self, centre: Point, text: &str, _: &StyleAttr) {
        let half = Point::new(text.chars().count() as f64 * CHARACTER_WIDTH / 2.0, 6.0);
        [centre.sub(half), centre.add(half)]
            .into_iter()
            .for_each(|point| self.include(point));
        self.texts
            .push(html! { text x=(centre.x.round()) y=(centre.y.round()) { (text) } });
    }

    /// The first pair is a point and the way out of it. Each of the rest is the way into a point, and that point.
    fn draw_arrow(
        &mut self,
        path: &[(Point, Point)],
        _: bool,
        head: (bool, bool),
        _: &StyleAttr,
        index: Option<String>,
        _: &str,
    ) {
        let Some(link) =
            index.and_then(|index| self.drawing.links.get(index.parse::<usize>().ok()?))
        else {
            return;
        };
        path.iter()
            .flat_map(|(a, b)| [*a, *b])
            .for_each(|point| self.include(point));
        let part = |(n, (a, b)): (usize, &(Point, Point))| match n {
            0 => format!("M{} C{}", spot(*a), spot(*b)),
            1 => format!(" {} {}", spot(*a), spot(*b)),
            _ => format!(" S{} {}", spot(*a), spot(*b)),
        };
        let (curve, [start, end]): (String, _) = (
            path.iter().enumerate().map(part).collect(),
            [head.0, head.1].map(|has_head| has_head.then_some("url(#head)")),
        );
        self.shapes.push(html! {
    path.link.missed[!link.is_covered] data-point=(link.point) d=(curve) marker-start=[start] marker-end=[end] {}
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
        format!(
            "H{:.0}V{:.0}",
            44.0 + 440.0 * seconds / end.max(1e-3),
            110.0 - 100.0 * met as f64 / progress.total.max(1) as f64
        )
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
