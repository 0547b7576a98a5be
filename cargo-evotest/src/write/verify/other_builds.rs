//! Checks new test cases in the project's other builds, before they are grouped into functions.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;

use super::stage::Toolchain;
use super::trial::{Numbers, Placed, Trial};
use super::variant::BuildVariant;
use super::{builds, features};
use crate::write::layout::Layout;
use crate::write::plan::{Expectation, Planner};

/// Corrects the feature gate of each case. Returns the positions of the cases that no gate can save, with reasons.
pub fn try_elsewhere(
    planner: &Planner<'_>,
    layout: &Layout<'_>,
    tools: Toolchain<'_>,
    cases: &mut [Placed<'_>],
) -> Result<BTreeMap<usize, &'static str>> {
    let mut unfit = BTreeMap::new();
    let mut needless = Vec::new();
    for trial in Trial::both(planner, layout, tools, cases) {
        let numbers = meant_to_pass(trial);
        let (bound, gates) = rayon::join(
            || builds::bound_to_build(trial, &numbers),
            || features::needless_gates(trial, &numbers),
        );
        unfit.extend(bound?);
        unfit.extend(builds::bound_to_dependencies(trial, &numbers)?);
        needless.extend(gates?);
    }
    for (number, features) in needless {
        planner.features.loosen(cases[number].case, &features);
    }
    let mut missing = Vec::new();
    for trial in Trial::both(planner, layout, tools, cases) {
        let mut numbers = meant_to_pass(trial);
        numbers.retain(|number| !unfit.contains_key(number));
        missing.extend(features::missing_gates(trial, &numbers)?);
    }
    for (number, features) in missing {
        planner.features.tighten(cases[number].case, &features);
    }
    Ok(unfit)
}

/// The cases of a trial that are safe to run, and are no reproducers.
fn meant_to_pass(trial: Trial<'_>) -> Numbers {
    let mut numbers = trial.own();
    numbers.retain(|&number| {
        let case = &trial.cases[number].case;
        case.why_unsafe.is_none() && !matches!(case.expectation, Expectation::Fails(_))
    });
    numbers
}

/// Returns the positions of the cases that compile and fail when the crate's files are replaced by `texts`.
pub fn failing_before(
    planner: &Planner<'_>,
    layout: &Layout<'_>,
    tools: Toolchain<'_>,
    cases: &[Placed<'_>],
    texts: &BTreeMap<PathBuf, String>,
) -> Result<Numbers> {
    let variant = BuildVariant {
        texts: texts.clone(),
        ..BuildVariant::default()
    };
    let mut failing = Numbers::new();
    for trial in Trial::both(planner, layout, tools, cases) {
        if let Some([_, failed]) = trial.run(&variant, trial.own())? {
            failing.extend(failed);
        }
    }
    Ok(failing)
}
