//! Keeps calls that run away or kill their worker from taking the budget of the rest.

use evotest_runtime::protocol::{Ending, Report};

use crate::program::{Program, Value};

/// Waste is counted in cases that ran out of fuel. Each operation may cost this much, and a share of the run.
const ALLOWANCE: u64 = 40;
const EVALUATIONS_PER_UNIT: u64 = 20_000;

/// For each operation, what it has wasted in programs with only small numbers, and in the others.
pub struct Waste(Vec<[u64; 2]>);

pub fn has_large_number(program: &Program) -> bool {
    fn is_large(value: &Value) -> bool {
        match value {
            Value::Int(n) => n.unsigned_abs() > 2000,
            Value::Float(x) => !(-2000.0..=2000.0).contains(x),
            _ => value.children().iter().any(is_large),
        }
    }
    program
        .statements
        .iter()
        .flat_map(|statement| &statement.args)
        .any(is_large)
}

impl Waste {
    pub fn new(operations: usize) -> Self {
        Self(vec![[0; 2]; operations])
    }

    pub fn note(&mut self, program: &Program, report: &Report) {
        let Some(statement) = program
            .statements
            .get(report.statement as usize)
            .or(program.statements.last())
        else {
            return;
        };
        let wasted = &mut self.0[statement.op.0 as usize][usize::from(has_large_number(program))];
        *wasted += match report.ending {
            Ending::Returned | Ending::Stuck | Ending::Panicked(_) => 0,
            Ending::OutOfFuel
            | Ending::StackOverflow
            | Ending::Slept
            | Ending::FoundFile
            | Ending::HeldSecret => 1,
            // One hang leaves the other inputs their chance. Each further one doubles the wait for the next try.
            Ending::TimedOut => ALLOWANCE / 2 + *wasted,
            Ending::OutOfMemory | Ending::Denied | Ending::Exited | Ending::Crashed(_) => 8,
        };
    }

    pub fn admits(&self, program: &Program, evaluations: u64) -> bool {
        let allowance = ALLOWANCE + evaluations / EVALUATIONS_PER_UNIT;
        program.statements.iter().all(|statement| {
            match self.0[statement.op.0 as usize].map(|cost| cost <= allowance) {
                [true, true] => true,
                allowed => allowed[usize::from(has_large_number(program))],
            }
        })
    }
}
