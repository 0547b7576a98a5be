//! Makes the rows of diagrams, and their pairs of transitions, points for the search to reach.

use evotest_runtime::model::Body;

use super::{BodyId, Point, PointId, PointKind};
use crate::api::{Api, FunctionId};
use crate::models::{Models, Row, RowKind};

/// One for each row, and then one for each pair. They follow the points of `bodies`.
pub fn points(
    models: &Models,
    api: &Api,
    bodies: &[Body],
    body_of: impl Fn(FunctionId) -> Option<BodyId>,
) -> Vec<Point> {
    let first_row = bodies.iter().map(Body::point_limit).max().unwrap_or(0);
    // `after` is the row that leads to this one.
    let point = |row: &Row, after: Option<u32>, label: String| {
        let observer = models.all[row.model].observer;
        let body = body_of(row.function).or_else(|| body_of(observer?));
        match body {
            Some(body) if row.kind != RowKind::Unnamed => Point {
                kind: PointKind::Row,
                body,
                parent: Some(PointId(
                    after.map_or(bodies[body].entry, |row| first_row + row),
                )),
                line: bodies[body].line,
                label,
            },
            _ => Point::default(),
        }
    };
    let arrivals = models.arrivals();
    let mut points = Vec::new();
    for row in &models.rows {
        let arrival = arrivals.get(&(row.model, row.from)).copied();
        points.push(point(row, arrival, label(models, row)));
    }
    for (first, second) in models.pairs() {
        let event = &api.functions[models.rows[first as usize].function].name;
        let row = &models.rows[second as usize];
        let label = format!("{} after {event}", label(models, row));
        points.push(point(row, Some(first), label));
    }
    points
}

fn label(models: &Models, row: &Row) -> String {
    match models.start_of(row) {
        Some(from) if row.kind == RowKind::Transition => format!("from {from} to {}", row.outcome),
        Some(from) => format!("stays {from}"),
        None => format!("gives {}", row.outcome),
    }
}
