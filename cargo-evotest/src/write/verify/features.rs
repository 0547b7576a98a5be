//! Gives each case the feature gate that it needs, by running it with features flipped.
//!
//! A gate is planned for each feature that the code under test mentions. Most of those change
//! nothing that a given case sees, and a few that it does not mention do.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use rayon::prelude::*;

use super::trial::{Numbers, Trial};
use super::variant::BuildVariant;
use crate::write::plan::Features;

/// The most feature sets that are tried. Each costs a build, so those that gate the most cases come first.
const FEATURE_LIMIT: usize = 4;

/// In a crate with more functions a build takes seconds, so a feature must gate `LEAST_GATED_PERCENT` of the cases.
const QUICK_SITES: usize = 200;
const LEAST_GATED_PERCENT: usize = 10;

type Set = BTreeSet<String>;

/// Finds the features that each of the numbered cases does not need in its `cfg` gate.
pub fn needless_gates(trial: Trial<'_>, numbers: &Numbers) -> Result<Vec<(usize, Set)>> {
    let mut gated: BTreeMap<Set, Numbers> = BTreeMap::new();
    for &number in numbers {
        let case = &trial.cases[number].case;
        let named = case.gate.on.iter().chain(&case.gate.off);
        for feature in named.filter(|it| !case.required.contains(*it)) {
            let alone = Set::from([feature.clone()]);
            gated.entry(alone).or_default().insert(number);
        }
    }
    let is_quick = trial.layout.instrumented.sites.len() <= QUICK_SITES;
    gated.retain(|_, own| is_quick || own.len() * 100 >= numbers.len() * LEAST_GATED_PERCENT);
    let mut needless: BTreeMap<usize, Set> = BTreeMap::new();
    for (number, feature) in passing_flipped(trial, gated)? {
        needless.entry(number).or_default().extend(feature);
    }
    // A case may need either one of two features, so the features that it can lose singly are also flipped together.
    let (single, several): (Vec<_>, Vec<_>) = needless.into_iter().partition(|it| it.1.len() == 1);
    let mut sets: BTreeMap<Set, Numbers> = BTreeMap::new();
    for (number, features) in several {
        sets.entry(features).or_default().insert(number);
    }
    Ok([single, passing_flipped(trial, sets)?].concat())
}

/// Finds the cases that still pass with their set of features flipped. The sets are built in parallel.
fn passing_flipped(trial: Trial<'_>, sets: BTreeMap<Set, Numbers>) -> Result<Vec<(usize, Set)>> {
    let mut sets = Vec::from_iter(sets);
    sets.sort_by_key(|(_, numbers)| std::cmp::Reverse(numbers.len()));
    sets.truncate(FEATURE_LIMIT);
    let passing = |(flipped, numbers): (Set, Numbers)| {
        let variant = BuildVariant::with_features(trial.planner.features.flipped(&flipped));
        let passing = trial.passing(&variant, numbers)?.unwrap_or_default();
        Ok(Vec::from_iter(
            passing.into_iter().map(|it| (it, flipped.clone())),
        ))
    };
    let lists: Vec<_> = sets.into_par_iter().map(passing).collect::<Result<_>>()?;
    Ok(lists.concat())
}

/// Finds the cases that would fail with no features, or with all that need no other dependency, each with the features
/// that its gate lacks.
pub fn missing_gates(trial: Trial<'_>, numbers: &Numbers) -> Result<Vec<(usize, Set)>> {
    let features = trial.planner.features;
    let items = trial.layout.instrumented.items.values().flatten();
    let mentioned: Set = items
        .flat_map(|it| &it.conditions.features)
        .map(|(name, _)| name.clone())
        .collect();
    let (on, off) = rayon::join(
        || culprits(trial, &(&features.enabled & &mentioned), numbers),
        || culprits(trial, &(&features.addable() & &mentioned), numbers),
    );
    Ok(on?.into_iter().chain(off?).collect())
}

/// Finds the cases that fail with the features in `flipped` toggled, each with the features that cause it.
fn culprits(trial: Trial<'_>, flipped: &Set, numbers: &Numbers) -> Result<BTreeMap<usize, Set>> {
    if flipped.is_empty() {
        return Ok(BTreeMap::new());
    }
    let mut broken = broken_by(trial, flipped, numbers)?;
    let mut culprits = BTreeMap::new();
    // A single feature is most often the cause, so each is flipped alone to keep the gate small.
    if (2..=FEATURE_LIMIT * 2).contains(&flipped.len()) {
        for feature in flipped {
            let one = Set::from([feature.clone()]);
            for number in broken_by(trial, &one, &broken)? {
                culprits.insert(number, one.clone());
                broken.remove(&number);
            }
        }
    }
    culprits.extend(broken.into_iter().map(|number| (number, flipped.clone())));
    Ok(culprits)
}

/// Finds the numbered cases whose gate still admits them with these features flipped, and that then fail.
fn broken_by(trial: Trial<'_>, flipped: &Set, numbers: &Numbers) -> Result<Numbers> {
    let enabled = trial.planner.features.flipped(flipped);
    let mut admitted = numbers.clone();
    admitted.retain(|&number| Features::admits(&enabled, &trial.cases[number].case.gate));
    let broken = trial.broken_by(&BuildVariant::with_features(enabled), admitted)?;
    Ok(broken.unwrap_or_default())
}
