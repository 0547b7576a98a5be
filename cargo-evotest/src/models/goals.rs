//! Makes the rows of diagrams goals of the search.

use std::collections::{BTreeMap, VecDeque};

use evotest_runtime::model::Body;
use evotest_runtime::protocol::DiagramPlan;

use super::{Check, Models, Row, RowKind, owner};
use crate::api::{Api, FunctionId};
use crate::goals::{BodyId, Point, PointId, PointKind};
use crate::mirror::Mirror;
use crate::source::mark::Mark;

impl Models {
    /// Puts the checks around their functions, and selects those that a diagram names.
    pub fn apply(&self, api: &mut Api, marks: &mut [Option<Mark>], mirror: &mut Mirror) {
        for (
            &function,
            Check {
                model,
                before,
                after,
            },
        ) in &self.checks
        {
            if let Some((site, _)) = api.functions[function].body {
                let line = self.all[*model].line;
                mirror.sites[site].checks =
                    format!(" foretell({{ {before} }}) conform(/*@{line}*/{after})");
            }
        }
        let observers = || self.all.iter().filter_map(|model| model.observer);
        for function in self
            .rows
            .iter()
            .filter(|row| row.kind != RowKind::Unnamed)
            .map(|row| row.function)
            .chain(observers())
        {
            marks[function].get_or_insert_default();
        }
        // An object starts from a constructor, and not from a literal in any state.
        for observer in observers() {
            let definition = api
                .types
                .get_mut(owner(&api.functions[observer]))
                .filter(|it| !it.is_enum);
            definition
                .into_iter()
                .flat_map(|it| &mut it.variants)
                .for_each(|variant| variant.is_open = true);
        }
    }

    /// The code that goes before a call of `function`, and the closure that judges its result.
    pub fn check_of(&self, function: FunctionId) -> Option<(&str, &str)> {
        self.checks
            .get(&function)
            .map(|check| (check.before.as_str(), check.after.as_str()))
    }

    /// Each transition, with each that can follow it at once. The edge from the start is in no pair.
    pub fn pairs(&self) -> Vec<(u32, u32)> {
        let transitions = || {
            (0..)
                .zip(&self.rows)
                .filter(|(_, row)| row.kind == RowKind::Transition && row.from.is_some())
        };
        transitions()
            .flat_map(|(first, a)| {
                transitions()
                    .filter(move |(_, b)| a.model == b.model && a.to == b.from)
                    .map(move |(second, _)| (first, second))
            })
            .collect()
    }

    pub fn plan(&self) -> DiagramPlan {
        DiagramPlan {
            expected: self
                .rows
                .iter()
                .map(|row| {
                    if row.kind == RowKind::Rule {
                        Some(1)
                    } else {
                        row.to
                    }
                })
                .collect(),
            pairs: self.pairs(),
        }
    }

    /// For each model and state, the last row of a shortest way there.
    fn arrivals(&self) -> BTreeMap<(usize, Option<u32>), u32> {
        let (mut arrivals, mut pending) = (
            BTreeMap::new(),
            VecDeque::from_iter((0..self.all.len()).map(|model| (model, None))),
        );
        while let Some(state) = pending.pop_front() {
            for (index, row) in (0..)
                .zip(&self.rows)
                .filter(|(_, row)| (row.model, row.from) == state && row.to.is_some())
            {
                arrivals.entry((row.model, row.to)).or_insert_with(|| {
                    pending.push_back((row.model, row.to));
                    index
                });
            }
        }
        arrivals
    }

    /// One for each row, and then one for each pair. They follow the points of `bodies`.
    pub fn points(
        &self,
        api: &Api,
        bodies: &[Body],
        body_of: impl Fn(FunctionId) -> Option<BodyId>,
    ) -> Vec<Point> {
        let (first, arrivals) = (
            bodies.iter().map(Body::point_limit).max().unwrap_or(0),
            self.arrivals(),
        );
        let body =
            |row: &Row| body_of(row.function).or_else(|| body_of(self.all[row.model].observer?));
        let point = |row: usize, after: Option<u32>, label: String| match body(&self.rows[row]) {
            Some(body) if self.rows[row].kind != RowKind::Unnamed => Point {
                kind: PointKind::Row,
                body,
                parent: Some(PointId(after.map_or(bodies[body].entry, |row| first + row))),
                line: bodies[body].line,
                label,
            },
            _ => Point::default(),
        };
        let words = |row: usize| {
            let (row, states) = (&self.rows[row], &self.all[self.rows[row].model].states);
            match row.from.map(|from| &states[from as usize]) {
                Some(from) if row.kind == RowKind::Transition => {
                    format!("from {from} to {}", row.outcome)
                }
                Some(from) => format!("stays {from}"),
                None => format!("gives {}", row.outcome),
            }
        };
        let rows = self.rows.iter().enumerate().map(|(index, row)| {
            point(
                index,
                arrivals.get(&(row.model, row.from)).copied(),
                words(index),
            )
        });
        let pairs = self.pairs().into_iter().map(|(before, row)| {
            let event = &api.functions[self.rows[before as usize].function].name;
            point(
                row as usize,
                Some(before),
                format!("{} after {event}", words(row as usize)),
            )
        });
        rows.chain(pairs).collect()
    }
}
