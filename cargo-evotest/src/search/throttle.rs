//! Keeps calls that run away or kill their worker from taking the budget of the rest.

use evotest_runtime::protocol::{Ending, Report};

use crate::model::test_case::{TestCase, has_large_number};

/// Each operation may cost this much, plus a share of the run. A test case that hits the step limit costs 1.
const ALLOWANCE: u64 = 40;
const EVALUATIONS_PER_UNIT: u64 = 20_000;

/// What it costs to start another worker.
const RESTART_COST: u64 = 8;

/// What an operation has cost in test cases with only small numbers, and in the others.
#[derive(Clone, Copy, Default)]
struct Costs {
    small: u64,
    large: u64,
}

/// The costs so far, indexed by operation.
pub struct Throttle(Vec<Costs>);

impl Throttle {
    pub fn new(operations: usize) -> Self {
        Self(vec![Costs::default(); operations])
    }

    /// Charges a run to the operation at which it ended.
    pub fn note(&mut self, case: &TestCase, report: &Report) {
        let ended_at = case.statements.get(report.statement as usize);
        let Some(statement) = ended_at.or(case.statements.last()) else {
            return;
        };
        let costs = &mut self.0[statement.op.0 as usize];
        let cost = if has_large_number(case) {
            &mut costs.large
        } else {
            &mut costs.small
        };
        *cost += match report.ending {
            Ending::Returned | Ending::Stuck | Ending::Panicked(_) | Ending::Consulted(_) => 0,
            // No worker is lost, and a child is slow however it ends.
            ref ending if case.isolation.has_own_process() && *ending != Ending::TimedOut => 0,
            Ending::HitStepLimit | Ending::StackOverflow | Ending::Slept | Ending::HeldSecret => 1,
            // One hang leaves the other inputs their chance. Each further one doubles the wait for the next try.
            Ending::TimedOut => ALLOWANCE / 2 + *cost,
            Ending::OutOfMemory | Ending::Denied | Ending::Exited | Ending::Crashed(_) => {
                RESTART_COST
            }
        };
    }

    pub fn admits(&self, case: &TestCase, evaluations: u64) -> bool {
        let allowance = ALLOWANCE + evaluations / EVALUATIONS_PER_UNIT;
        case.statements.iter().all(|statement| {
            let Costs { small, large } = self.0[statement.op.0 as usize];
            // The usual case, in which the test case's values need not be examined.
            if small.max(large) <= allowance {
                return true;
            }
            let cost = if has_large_number(case) { large } else { small };
            cost <= allowance
        })
    }
}
