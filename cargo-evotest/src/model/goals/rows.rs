//! Makes the rows of diagrams, and their pairs of transitions, points for the search to reach.

use evotest_runtime::model::Body;

use super::ids::{BodyId, TargetId};
use super::target::{CoverageTarget, TargetKind};
use crate::project::api::{Api, FunctionId};
use crate::project::diagrams::{DiagramRow, Diagrams, RowKind};

/// One for each row, and then one for each pair. They follow the points of `bodies`.
pub fn targets(
    models: &Diagrams,
    api: &Api,
    bodies: &[Body],
    body_of: impl Fn(FunctionId) -> Option<BodyId>,
) -> Vec<CoverageTarget> {
    let first_row = bodies.iter().map(Body::target_limit).max().unwrap_or(0);
    // `after` is the row that leads to this one.
    let target = |row: &DiagramRow, after: Option<u32>, label: String| {
        let observer = models.all[row.model].observer;
        let body = body_of(row.function).or_else(|| body_of(observer?));
        match body {
            Some(body) if row.kind != RowKind::Unnamed => CoverageTarget {
                kind: TargetKind::Row,
                body,
                parent: Some(TargetId(
                    after.map_or(bodies[body].entry, |row| first_row + row),
                )),
                line: bodies[body].line,
                label,
            },
            _ => CoverageTarget::default(),
        }
    };
    let arrivals = models.arrivals();
    let mut targets = Vec::new();
    for row in &models.rows {
        let arrival = arrivals.get(&(row.model, row.from)).copied();
        targets.push(target(row, arrival, label(models, row)));
    }
    for (first, second) in models.pairs() {
        let event = &api.functions[models.rows[first as usize].function].name;
        let row = &models.rows[second as usize];
        let label = format!("{} after {event}", label(models, row));
        targets.push(target(row, Some(first), label));
    }
    targets
}

fn label(models: &Diagrams, row: &DiagramRow) -> String {
    match models.start_of(row) {
        Some(from) if row.kind == RowKind::Transition => format!("from {from} to {}", row.outcome),
        Some(from) => format!("stays {from}"),
        None => format!("gives {}", row.outcome),
    }
}
