//! Runs a case again under each mutant that it infects, to see which of them its results give away.

use super::{Request, Run, Worker};
use crate::protocol::{Detail, Ending, Report};
use crate::record::mutation::Mode;
use crate::record::K;
use crate::wire::Wire;

/// A mutant first gets this many times the fuel of the code, and this much more. Nearly all that end need less.
const SLOWDOWN: u64 = 20;
const SLACK: u64 = 10_000;

/// One that uses this up too is a runaway. A crate has dozens, so more would cost seconds of the search.
const RUNAWAY_FUEL: u64 = 400_000;

/// The distance to a kill, for a case that changes a value under the mutant and for one that only passes it.
const INFECTED_DISTANCE: f64 = K;
const REACHED_DISTANCE: f64 = 2.0 * K;

/// One case, as it is compared with its runs under mutants.
struct Comparison {
    case: &'static [u8],
    expected: Vec<u8>,
    first_allowance: u64,
    fuel_used: u64,
    runaways: Vec<u32>,
}

impl Worker {
    /// What a test of the last case would assert: how far it came, and each result that is not passed on.
    fn assertions(&mut self, ending: &Ending) -> Vec<u8> {
        let mut bytes = Vec::new();
        (ending.is_clean(), self.machine.statement).put(&mut bytes);
        for result in self.machine.results.take().unwrap_or_default() {
            if !result.is_kept {
                result.value.put(&mut bytes);
            }
        }
        bytes
    }

    /// Gives the report if one is wanted, and the fuel used. A killed mutant is a point that the report hits.
    pub(super) fn try_mutants(
        &mut self,
        case: &'static [u8],
        request: &mut Request,
    ) -> (Option<Report>, u64) {
        let world = request.header.world;
        let fuel = request.header.fuel;
        let original = self.run_case(case, world, fuel, Detail::Values, Mode::Survey);
        let mut comparison = Comparison {
            case,
            expected: self.assertions(&original.ending),
            first_allowance: original.fuel * SLOWDOWN + SLACK,
            fuel_used: original.fuel,
            runaways: Vec::new(),
        };

        let mut killed = Vec::new();
        let mut near = Vec::new();
        for (mutant, infects) in self.recorder.mutation.take_survey() {
            let is_wanted = request.header.mutants.binary_search(&mutant).is_ok();
            if !is_wanted || !original.ending.is_clean() {
                continue;
            }
            if !infects {
                near.push((mutant, REACHED_DISTANCE));
            } else if self.kills(mutant, &mut comparison, request) {
                killed.push(mutant);
            } else {
                near.push((mutant, INFECTED_DISTANCE));
            }
        }

        let header = &mut request.header;
        if header.detail == Detail::Novel {
            if killed.is_empty() {
                return (None, comparison.fuel_used);
            }
            header.mutants.retain(|mutant| !killed.contains(mutant));
        }
        let detail = header.detail.max(Detail::Trace);
        let traced = self.run_case(case, world, fuel, detail, Mode::Off);
        let mut report = self.report(traced.ending, original.fuel);
        report.hits.extend(killed.iter().map(|&mutant| (mutant, 1)));
        report.near.extend(near);
        report.runaways = comparison.runaways;
        (Some(report), comparison.fuel_used)
    }

    /// Whether a test of the case, which infects `mutant`, would fail or hang under it.
    fn kills(&mut self, mutant: u32, comparison: &mut Comparison, request: &mut Request) -> bool {
        if request.header.crashing.contains(&mutant) {
            return true;
        }
        if request.history.abandoned.contains(&mutant) {
            return false;
        }
        let world = request.header.world;
        let allowance = comparison.first_allowance;
        let mut run = self.run_mutant(comparison.case, world, allowance, mutant);
        comparison.fuel_used += run.fuel;

        if run.ending == Ending::OutOfFuel {
            if allowance >= RUNAWAY_FUEL || request.history.runaway.contains(&mutant) {
                return true;
            }
            // The search tries thousands of cases, and cannot wait for a slow mutant in each.
            if request.header.detail == Detail::Novel && self.slow_mutants.contains(&mutant) {
                return false;
            }
            self.channel.start_confirming();
            run = self.run_mutant(comparison.case, world, RUNAWAY_FUEL, mutant);
            if run.ending == Ending::OutOfFuel {
                // This happens once for a mutant, so its fuel says nothing of what such cases cost.
                request.history.runaway.push(mutant);
                comparison.runaways.push(mutant);
                return true;
            }
            comparison.fuel_used += run.fuel;
            self.slow_mutants.insert(mutant);
        }
        // A test passes however long the code sleeps, and whatever it looks at or changes.
        let may_pass = matches!(
            run.ending,
            Ending::Slept | Ending::Consulted(_) | Ending::Denied
        );
        !may_pass && self.assertions(&run.ending) != comparison.expected
    }

    fn run_mutant(&mut self, case: &'static [u8], world: u32, fuel: u64, mutant: u32) -> Run {
        self.channel.start_mutant(mutant);
        let run = self.run_case(case, world, fuel, Detail::Values, Mode::Active(mutant));
        self.channel.end_mutant();
        run
    }
}
