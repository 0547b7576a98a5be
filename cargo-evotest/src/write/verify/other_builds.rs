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
    for trial in Trial::both(planner, layout, tools) {
        let mut numbers = trial.own(cases);
        numbers.retain(|&number| {
            let case = &cases[number].case;
            case.why_unsafe.is_none() && !matches!(case.expectation, Expectation::Fails(_))
        });
        let (bound, needless) = rayon::join(
            || builds::bound_to_build(trial, cases, &numbers),
            || features::needless_gates(trial, cases, &numbers),
        );
        unfit.extend(bound?);
        unfit.extend(builds::bound_to_dependencies(trial, cases, &numbers)?);
        for (number, features) in needless? {
            planner.features.loosen(cases[number].case, &features);
        }
        numbers.retain(|number| !unfit.contains_key(number));
        features::tighten_gates(trial, cases, &numbers)?;
    }
    Ok(unfit)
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
    for trial in Trial::both(planner, layout, tools) {
        if let Some([_, failed]) = trial.run(&variant, cases, trial.own(cases))? {
            failing.extend(failed);
        }
    }
    Ok(failing)
}
