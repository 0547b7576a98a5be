//! Takes off the feature gates that cases can do without, by running them with the feature flipped.
//!
//! A gate is planned for each feature that the code under test mentions. Most of those change
//! nothing that a given case sees.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::stage::{Stage, Toolchain};
use crate::output::layout::Layout;
use crate::output::plan::{Case, Expectation, Gate, Planner, Section};
use crate::output::print::namespace::Namespace;
use crate::output::print::{self, TestFunction};
use crate::tree::Changes;

/// Each costs a build of the crate, so only those that gate most cases are tried.
const FEATURE_LIMIT: usize = 4;
/// Errors in imports hide those in types, and those hide errors in borrows.
const COMPILE_ROUNDS: usize = 4;

struct Trial<'a> {
    planner: &'a Planner<'a>,
    layout: &'a Layout<'a>,
    tools: Toolchain<'a>,
}

fn features(gate: &Gate) -> impl Iterator<Item = &String> {
    gate.on.iter().chain(&gate.off)
}

/// `cases` are tests of the public API.
pub fn loosen_gates(
    planner: &Planner<'_>,
    layout: &Layout<'_>,
    tools: Toolchain<'_>,
    mut cases: Vec<&mut Case>,
) -> Result<()> {
    cases.retain(|case| !matches!(case.expectation, Expectation::Fails(_)));
    let trial = Trial {
        planner,
        layout,
        tools,
    };
    let mut gated: BTreeMap<String, BTreeSet<usize>> = BTreeMap::new();
    for (number, case) in cases.iter().enumerate() {
        let doubtful = features(&case.gate).filter(|it| !case.required.contains(*it));
        for feature in doubtful {
            gated.entry(feature.clone()).or_default().insert(number);
        }
    }
    let mut gated = Vec::from_iter(gated);
    gated.sort_by_key(|(_, numbers)| std::cmp::Reverse(numbers.len()));
    gated.truncate(FEATURE_LIMIT);

    let mut needless: BTreeMap<usize, BTreeSet<String>> = BTreeMap::new();
    for (feature, numbers) in gated {
        for number in trial.passing(&BTreeSet::from([feature.clone()]), &cases, numbers)? {
            needless.entry(number).or_default().insert(feature.clone());
        }
    }
    // Two features may each make up for the other, so they are flipped together too.
    let mut sets: BTreeMap<BTreeSet<String>, BTreeSet<usize>> = BTreeMap::new();
    for (number, features) in needless {
        sets.entry(features).or_default().insert(number);
    }
    let mut sets = Vec::from_iter(sets);
    sets.sort_by_key(|(set, numbers)| (set.len() == 1, std::cmp::Reverse(numbers.len())));
    for (rank, (set, mut numbers)) in sets.into_iter().enumerate() {
        if set.len() > 1 && rank >= FEATURE_LIMIT {
            continue;
        }
        if set.len() > 1 {
            numbers = trial.passing(&set, &cases, numbers)?;
        }
        for number in numbers {
            planner.features.loosen(cases[number], &set);
        }
    }
    Ok(())
}

impl Trial<'_> {
    /// Those of the numbered cases that compile and pass with the features flipped.
    fn passing(
        &self,
        flipped: &BTreeSet<String>,
        cases: &[&mut Case],
        mut numbers: BTreeSet<usize>,
    ) -> Result<BTreeSet<usize>> {
        let enabled = self.planner.features.flipped(flipped);
        let Some(stage) = Stage::with_features(self.tools, self.layout, &enabled)? else {
            return Ok(BTreeSet::new());
        };
        let root = self.layout.public_root();
        for _ in 0..COMPILE_ROUNDS {
            let order = Vec::from_iter(numbers.iter().copied());
            let mut changes = Changes::default();
            changes.of(&root)?.new = self.text(cases, &order);
            let compiled = stage.compile(&changes)?;
            if compiled.succeeded {
                let names: Vec<String> = order.iter().map(|&number| name(number)).collect();
                let failures = stage.failures(&names)?;
                numbers.retain(|&number| !failures.contains_key(&name(number)));
                return Ok(numbers);
            }
            let places = compiled.errors().flat_map(|error| &error.places);
            for (_, line) in places.filter(|(file, _)| *file == root) {
                numbers.retain(|number| order.get(*line as usize - 1) != Some(number));
            }
        }
        Ok(BTreeSet::new())
    }

    /// A line for each case, with its own imports.
    fn text(&self, cases: &[&mut Case], numbers: &[usize]) -> String {
        let root = self.layout.unit.crate_name();
        let namespace = Namespace::new(self.planner.catalog, &root, Vec::new());
        let line = |&number: &usize| {
            let function = TestFunction {
                name: name(number),
                gate: Gate::default(),
                expectation: cases[number].expectation.clone(),
                allowed: BTreeSet::new(),
                sections: vec![Section::Plain(cases[number].steps.clone())],
            };
            let text = print::self_contained(&namespace, &function, self.layout.unit.edition());
            text.replace('\n', " ") + "\n"
        };
        numbers.iter().map(line).collect::<String>() + &self.layout.extern_crates()
    }
}

fn name(number: usize) -> String {
    format!("case_{number}")
}
