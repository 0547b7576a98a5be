//! Answers the later stages' questions about the diagrams.

use std::collections::{BTreeMap, VecDeque};

use evotest_runtime::protocol::DiagramPlan;

use super::model::{DiagramRow, Diagrams, RowKind, owner};
use crate::project::api::{Api, FunctionId};

/// The value that an activity diagram's check returns if the function's result is as expected.
const RULE_HOLDS: u32 = 1;

/// The index of a diagram, and one of its states. `None` is the start, before the object exists.
type State = (usize, Option<u32>);

impl Diagrams {
    /// For each function that a diagram describes, the probe macro's arguments that add the check.
    pub fn probe_arguments(&self) -> impl Iterator<Item = (FunctionId, String)> {
        self.checks.iter().map(|(&function, check)| {
            let line = self.all[check.model].line;
            let before = &check.before;
            let after = &check.after;
            (
                function,
                format!(" foretell({{ {before} }}) conform(/*@{line}*/{after})"),
            )
        })
    }

    /// The code that goes before a call of `function`, and the closure that judges its result.
    pub fn check_of(&self, function: FunctionId) -> Option<(&str, &str)> {
        let check = self.checks.get(&function)?;
        Some((&check.before, &check.after))
    }

    /// The functions that the diagrams name, which are thereby selected for testing.
    pub fn named_functions(&self) -> impl Iterator<Item = FunctionId> {
        let rows = self.rows.iter().filter(|row| row.kind != RowKind::Unnamed);
        let observers = self.all.iter().filter_map(|model| model.observer);
        rows.map(|row| row.function).chain(observers)
    }

    /// Maps each constructor and event method of a state chart to the method that returns the current state.
    pub fn observers(&self) -> BTreeMap<FunctionId, FunctionId> {
        self.rows
            .iter()
            .filter_map(|row| Some((row.function, self.all[row.model].observer?)))
            .collect()
    }

    /// Stops tests from building a struct that has a state chart with a literal, which could start in any state.
    pub fn forbid_literals(&self, api: &mut Api) {
        for observer in self.all.iter().filter_map(|model| model.observer) {
            if let Some(definition) = api.types.get_mut(owner(&api.functions[observer]))
                && !definition.is_enum
            {
                for variant in &mut definition.variants {
                    variant.is_open = true;
                }
            }
        }
    }

    pub fn start_of(&self, row: &DiagramRow) -> Option<&str> {
        Some(&self.all[row.model].states[row.from? as usize])
    }

    /// Describes a row for a message, such as "`coin` in `Idle`", followed by the row's conditions.
    pub fn label(&self, api: &Api, row: &DiagramRow) -> String {
        let mut label = format!("`{}`", api.functions[row.function].name);
        if let Some(state) = self.start_of(row) {
            label += &format!(" in `{state}`");
        }
        let conditions: Vec<String> = row
            .conditions
            .iter()
            .map(|(text, holds)| format!("`{text}` is {holds}"))
            .collect();
        if !conditions.is_empty() {
            label += &format!(", where {},", conditions.join(" and "));
        }
        label
    }

    /// Each pair of transitions that can be taken one directly after the other, leaving out the edge from the start.
    pub fn pairs(&self) -> Vec<(u32, u32)> {
        let transitions: Vec<(u32, &DiagramRow)> = (0..)
            .zip(&self.rows)
            .filter(|(_, row)| row.kind == RowKind::Transition && row.from.is_some())
            .collect();
        let mut pairs = Vec::new();
        for &(first, arriving) in &transitions {
            for &(second, leaving) in &transitions {
                if arriving.model == leaving.model && arriving.to == leaving.from {
                    pairs.push((first, second));
                }
            }
        }
        pairs
    }

    /// What a worker must know to judge each row.
    pub fn plan(&self) -> DiagramPlan {
        let expected = |row: &DiagramRow| match row.kind {
            RowKind::Rule => Some(RULE_HOLDS),
            _ => row.to,
        };
        DiagramPlan {
            expected: self.rows.iter().map(expected).collect(),
            pairs: self.pairs(),
        }
    }

    /// For each state, the last row on a shortest path from the start to that state.
    pub fn arrivals(&self) -> BTreeMap<State, u32> {
        let mut arrivals = BTreeMap::new();
        let mut pending: VecDeque<State> = (0..self.all.len()).map(|model| (model, None)).collect();
        while let Some(state) = pending.pop_front() {
            for (index, row) in (0..).zip(&self.rows) {
                let next = (row.model, row.to);
                let leaves = (row.model, row.from) == state && row.to.is_some();
                if leaves && !arrivals.contains_key(&next) {
                    arrivals.insert(next, index);
                    pending.push_back(next);
                }
            }
        }
        arrivals
    }
}
