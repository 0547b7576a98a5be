//! Runs a case again under each mutant that it infects, to see which of them its results give away.

use super::Worker;
use crate::protocol::{BatchHeader, Detail, Ending, Report};
use crate::record::mutation::Mode;
use crate::record::K;
use crate::wire::Wire;

/// A mutant that takes this many times the fuel of the code, and this much more, is taken to hang.
const SLOWDOWN: u64 = 20;
const SLACK: u64 = 10_000;

impl Worker {
    /// What a test of the last case would assert: how far it came, and each result that is not passed on.
    fn assertions(&mut self, ending: &Ending) -> Vec<u8> {
        let mut bytes = Vec::new();
        (ending.is_clean(), self.machine.statement).put(&mut bytes);
        let results = self.machine.results.take().unwrap_or_default();
        results
            .iter()
            .filter(|result| !result.is_kept)
            .for_each(|result| result.value.put(&mut bytes));
        bytes
    }

    /// Gives the report if one is wanted, and the fuel used. A killed mutant is a point that the report hits.
    pub(super) fn try_mutants(
        &mut self,
        case: &'static [u8],
        header: &mut BatchHeader,
    ) -> (Option<Report>, u64) {
        let (ending, own_fuel) = self.run_case(
            case,
            header.world,
            header.fuel,
            Detail::Values,
            Mode::Survey,
        );
        let (expected, survey) = (
            self.assertions(&ending),
            self.recorder.mutation.take_survey(),
        );
        let (mut killed, mut near, mut fuel) = (Vec::new(), Vec::new(), own_fuel);
        for (mutant, infects) in survey
            .into_iter()
            .filter(|(mutant, _)| ending.is_clean() && header.mutants.binary_search(mutant).is_ok())
        {
            let mut is_noticed = || {
                self.channel.start_mutant(Some(mutant));
                let (ending, used) = self.run_case(
                    case,
                    header.world,
                    own_fuel * SLOWDOWN + SLACK,
                    Detail::Values,
                    Mode::Active(mutant),
                );
                self.channel.start_mutant(None);
                fuel += used;
                self.assertions(&ending) != expected
            };
            match infects && (header.lethal.contains(&mutant) || is_noticed()) {
                true => killed.push((mutant, 1)),
                false => near.push((mutant, if infects { K } else { 2.0 * K })),
            }
        }
        if header.detail == Detail::Novel {
            header
                .mutants
                .retain(|mutant| !killed.contains(&(*mutant, 1)));
            if killed.is_empty() {
                return (None, fuel);
            }
        }
        let (ending, _) = self.run_case(
            case,
            header.world,
            header.fuel,
            header.detail.max(Detail::Trace),
            Mode::Off,
        );
        let mut report = self.report(ending, own_fuel);
        report.hits.extend(killed);
        report.near.extend(near);
        (Some(report), fuel)
    }
}
