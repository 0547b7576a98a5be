//! Narrows a run to some of the selected functions: those that a diff touches, or one shard's share.

pub mod diff;

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use evotest_runtime::model::{Body, Level};
use serde::{Deserialize, Serialize};

use crate::api::{Api, Function};
use crate::mirror::Mirror;
use crate::selection::{Choice, Part};
use crate::source::SiteId;

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

#[derive(Default)]
pub struct Focus {
    pub diff: Option<diff::Touched>,
    pub shard: Option<Shard>,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parsed = text.split_once('/').and_then(|(index, count)| {
            Some(Self {
                index: index.parse().ok()?,
                count: count.parse().ok()?,
            })
        });
        parsed
            .filter(|shard| shard.index < shard.count)
            .ok_or("expected K/N with K from 0 to N - 1, such as 0/4")
    }
}

impl Focus {
    /// The sites that the diff touches. `None` if there is no diff.
    pub fn touched(&self, mirror: &Mirror) -> Option<BTreeSet<SiteId>> {
        let diff = self.diff.as_ref()?;
        Some(
            SiteId::enumerate(&mirror.sites)
                .filter(|(_, it)| diff.touches(&it.file, &it.site.lines))
                .map(|(site, _)| site)
                .collect(),
        )
    }
}

/// Only the `touched` sites get mutants. The other functions only help, unless a touched one is reached through them.
pub fn keep_to(touched: &BTreeSet<SiteId>, api: &Api, choices: &mut [Choice], mirror: &mut Mirror) {
    let is_touched = |function: &Function| {
        function
            .body
            .is_some_and(|(site, _)| touched.contains(&site))
    };
    let needs_callers = touched
        .iter()
        .any(|&site| !mirror.sites[site].site.is_function)
        || api
            .functions
            .iter()
            .zip(&*choices)
            .any(|(it, choice)| is_touched(it) && matches!(choice.part, Part::Callee(_)));
    for (function, choice) in api.functions.iter().zip(choices) {
        if choice.part == Part::Target && !needs_callers && !is_touched(function) {
            choice.part = Part::Helper;
        }
    }
    for (_, probed) in
        SiteId::enumerate(&mut mirror.sites).filter(|(site, _)| !touched.contains(site))
    {
        probed.level = probed.level.map(|level| level.max(Level::Distances));
    }
}

impl Shard {
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// This shard's sites among those of `bodies`.
    pub fn share<'a>(self, bodies: impl Iterator<Item = &'a Body>) -> BTreeSet<SiteId> {
        let mut weights: BTreeMap<SiteId, usize> = BTreeMap::new();
        for body in bodies {
            *weights.entry(SiteId(body.site)).or_default() += 1 + body
                .decisions
                .iter()
                .map(|it| it.outcomes.len())
                .sum::<usize>();
        }
        self.deal(weights.into_iter().collect())
    }

    /// The heaviest site that is left goes to the shard with the least so far.
    fn deal(self, mut weights: Vec<(SiteId, usize)>) -> BTreeSet<SiteId> {
        weights.sort_by_key(|&(site, weight)| (std::cmp::Reverse(weight), site));
        let mut loads: Vec<usize> = vec![0; self.count.min(weights.len())];
        let is_own = |&(_, weight): &(SiteId, usize)| {
            let lightest = (0..loads.len())
                .min_by_key(|&shard| loads[shard])
                .unwrap_or(0);
            loads[lightest] += weight;
            lightest == self.index
        };
        weights
            .into_iter()
            .filter(is_own)
            .map(|(site, _)| site)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn shares_part_the_sites_and_differ_by_no_more_than_the_heaviest() {
        let mut random = crate::random::Random::seed_from_u64(1);
        for count in 1..40 {
            let weights: Vec<_> = (0..random.random_range(0..90))
                .map(|site| (SiteId(site), random.random_range(1..=20)))
                .collect();
            let shares: Vec<_> = (0..count)
                .map(|index| Shard { index, count }.deal(weights.clone()))
                .collect();
            assert!(
                weights.iter().all(|(site, _)| shares
                    .iter()
                    .filter(|share| share.contains(site))
                    .count()
                    == 1)
            );
            let loads = shares
                .iter()
                .map(|share| share.iter().map(|&site| weights[site].1).sum::<usize>());
            assert!(loads.clone().max().unwrap() - loads.min().unwrap() <= 20);
        }
    }
}
