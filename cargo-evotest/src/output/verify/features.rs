//! Gives each case the feature gate that it needs, by running it with features flipped.
//!
//! A gate is planned for each feature that the code under test mentions. Most of those change
//! nothing that a given case sees, and a few that it does not mention do.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::trial::{Numbers, Placed, Trial};
use super::variant::Variant;
use crate::output::plan::Features;

/// Each costs a build of the crate, so only those that gate most cases are tried.
const FEATURE_LIMIT: usize = 4;

type Set = BTreeSet<String>;

/// Takes off the gates that the numbered cases can do without.
pub fn loosen_gates(trial: Trial<'_>, cases: &mut [Placed<'_>], numbers: &Numbers) -> Result<()> {
    let features = trial.planner.features;
    let passing = |flipped: &Set, cases: &[Placed<'_>], numbers| {
        let variant = Variant::with_features(features.flipped(flipped));
        let passing = trial.passing(&variant, cases, numbers);
        passing.map(Option::unwrap_or_default)
    };
    let mut gated: BTreeMap<String, Numbers> = BTreeMap::new();
    for &number in numbers {
        let case = &cases[number].case;
        let named = case.gate.on.iter().chain(&case.gate.off);
        for feature in named.filter(|it| !case.required.contains(*it)) {
            gated.entry(feature.clone()).or_default().insert(number);
        }
    }
    let mut gated = Vec::from_iter(gated);
    gated.sort_by_key(|(_, numbers)| std::cmp::Reverse(numbers.len()));
    gated.truncate(FEATURE_LIMIT);

    let mut needless: BTreeMap<usize, Set> = BTreeMap::new();
    for (feature, numbers) in gated {
        for number in passing(&Set::from([feature.clone()]), cases, numbers)? {
            needless.entry(number).or_default().insert(feature.clone());
        }
    }
    // Two features may each make up for the other, so they are flipped together too.
    let mut sets: BTreeMap<Set, Numbers> = BTreeMap::new();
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
            numbers = passing(&set, cases, numbers)?;
        }
        for number in numbers {
            features.loosen(cases[number].case, &set);
        }
    }
    Ok(())
}

/// Gates the cases that would fail with no features, or with all that need no other dependency.
pub fn tighten_gates(trial: Trial<'_>, cases: &mut [Placed<'_>], numbers: &Numbers) -> Result<()> {
    let features = trial.planner.features;
    let items = trial.layout.mirror.items.values().flatten();
    let mentioned: Set = items
        .flat_map(|it| &it.features)
        .map(|(name, _)| name.clone())
        .collect();
    let on = &features.enabled & &mentioned;
    let off = &features.addable() & &mentioned;
    for flipped in [on, off].into_iter().filter(|it| !it.is_empty()) {
        let mut broken = broken_by(trial, &flipped, cases, numbers)?;
        // One feature alone is most often the cause.
        if (2..=FEATURE_LIMIT * 2).contains(&flipped.len()) {
            for feature in &flipped {
                let one = Set::from([feature.clone()]);
                for number in broken_by(trial, &one, cases, &broken)? {
                    features.tighten(cases[number].case, &one);
                    broken.remove(&number);
                }
            }
        }
        for number in broken {
            features.tighten(cases[number].case, &flipped);
        }
    }
    Ok(())
}

/// Those of the numbered cases that are still compiled with the features flipped, and fail then.
fn broken_by(
    trial: Trial<'_>,
    flipped: &Set,
    cases: &[Placed<'_>],
    numbers: &Numbers,
) -> Result<Numbers> {
    let enabled = trial.planner.features.flipped(flipped);
    let mut admitted = numbers.clone();
    admitted.retain(|&number| Features::admits(&enabled, &cases[number].case.gate));
    let broken = trial.broken_by(&Variant::with_features(enabled), cases, admitted)?;
    Ok(broken.unwrap_or_default())
}
