//! Makes the rows of diagrams, and their pairs of transitions, coverage targets for the search to reach.

use evotest_runtime::model::Body;

use super::ids::{BodyId, TargetId};
use super::target::{CoverageTarget, TargetKind};
use crate::project::api::{Api, FunctionId};
use crate::project::diagrams::{DiagramRow, Diagrams, RowKind};

/// A coverage target for each row, and then one for each pair of transitions. Their ids follow those of `bodies`.
pub fn targets(
    diagrams: &Diagrams,
    api: &Api,
    bodies: &[Body],
    body_of: impl Fn(FunctionId) -> Option<BodyId>,
) -> Vec<CoverageTarget> {
    let first_row = bodies.iter().map(Body::target_limit).max().unwrap_or(0);
    // `after` is the row that leads to this one.
    let target = |row: &DiagramRow, after: Option<u32>, label: String| {
        let observer = diagrams.all[row.model].observer;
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
    let arrivals = diagrams.arrivals();
    let mut targets = Vec::new();
    for row in &diagrams.rows {
        let arrival = arrivals.get(&(row.model, row.from)).copied();
        targets.push(target(row, arrival, label(diagrams, row)));
    }
    for (first, second) in diagrams.pairs() {
        let event = &api.functions[diagrams.rows[first as usize].function].name;
        let row = &diagrams.rows[second as usize];
        let label = format!("{} after {event}", label(diagrams, row));
        targets.push(target(row, Some(first), label));
    }
    targets
}

fn label(diagrams: &Diagrams, row: &DiagramRow) -> String {
    match diagrams.start_of(row) {
        Some(from) if row.kind == RowKind::Transition => format!("from {from} to {}", row.outcome),
        Some(from) => format!("stays {from}"),
        None => format!("gives {}", row.outcome),
    }
}
