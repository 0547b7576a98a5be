//! Runs the tests again and again, and keeps only what is the same every time.
//!
//! Each runs in fresh processes, and among the others in shuffled orders, under several clocks, environments and
//! arguments. It also runs while the objects of the others are alive. A result that is steady alone but not among
//! others comes from hidden state. Tests run in parallel, so no result of such an operation is safe to assert in any.

use std::collections::BTreeSet;

use anyhow::Result;
use evotest_runtime::protocol::{Detail, Ending, Report};
use rand::SeedableRng;
use rand::seq::SliceRandom;

use super::Test;
use super::observe::observe;
use super::runner::{Runner, results};
use crate::catalog::{Catalog, OpId};
use crate::executor::{AMPLE_FUEL, Batch};
use crate::goals::coverage::Footprint;
use crate::program::draft::Draft;
use crate::program::{Program, Slots, Value, members};
use crate::random::Random;

const WORLDS: u32 = 4;

/// Two orders of a hash table agree in all of these by a chance of one in eight million.
const ROUNDS: u32 = 24;

/// A test that calls something which has varied gets this many more.
const SUSPECT_ROUNDS: u32 = 200;

/// Forgets the parts of `value` in which `other` differs. True if there were any.
fn merge(value: &mut Value, other: &Value) -> bool {
    let same_shape = match (&*value, other) {
        (Value::Unknown, _) => return false,
        (Value::List(a), Value::List(b)) => a.len() == b.len(),
        (Value::Form(a, _), Value::Form(b, _)) => a == b,
        (a, b) => a == b,
    };
    if !same_shape {
        *value = Value::Unknown;
        return true;
    }
    value
        .children_mut()
        .iter_mut()
        .zip(other.children())
        .fold(false, |differs, (own, other)| merge(own, other) | differs)
}

struct Trial<'a> {
    runner: &'a Runner<'a>,
    tests: Vec<Test>,
    /// For each test, whether it has once failed to run to its end.
    has_failed: Vec<bool>,
}

impl Trial<'_> {
    /// Gives the operations whose results differ from those seen so far.
    fn take_in(&mut self, index: usize, report: Option<&Report>) -> Vec<OpId> {
        let test = &mut self.tests[index];
        let Some(report) = report.filter(|report| report.ending == Ending::Returned) else {
            self.has_failed[index] = true;
            return Vec::new();
        };
        test.footprint.intersect(
            &Footprint::of(report, &self.runner.problem.goals),
            &self.runner.problem.goals,
        );
        let compared = test
            .results
            .iter_mut()
            .zip(results(report))
            .zip(&test.program.statements);
        compared
            .filter_map(|((own, other), statement)| {
                merge(&mut own.value, &other.value).then_some(statement.op)
            })
            .collect()
    }

    /// Runs the chosen tests one after another in shuffled orders. Gives each operation that varied, with its test.
    fn together(&mut self, mut chosen: Vec<usize>, rounds: u32) -> Result<BTreeSet<(usize, OpId)>> {
        let (mut random, mut varied) = (Random::seed_from_u64(0), BTreeSet::new());
        for _ in (0..rounds).step_by(WORLDS as usize) {
            chosen.retain(|&index| !self.has_failed[index]);
            let orders = [(); WORLDS as usize].map(|()| {
                chosen.shuffle(&mut random);
                chosen.clone()
            });
            let batches = (0..).zip(&orders).map(|(world, order)| {
                batch(order.iter().map(|&index| &self.tests[index].program), world)
            });
            for (reports, order) in self.runner.run(batches)?.iter().zip(&orders) {
                for report in reports {
                    let index = order[report.case as usize];
                    varied.extend(
                        self.take_in(index, Some(report))
                            .into_iter()
                            .map(|op| (index, op)),
                    );
                }
            }
        }
        Ok(varied)
    }

    /// Runs each test while the objects of all are alive, as they may be when tests run in parallel. A count of live
    /// objects, or a permit that only one can hold, shows nothing when tests take turns.
    fn crowded(&mut self) -> Result<BTreeSet<(usize, OpId)>> {
        let (catalog, count) = (&self.runner.problem.catalog, self.tests.len());
        // A result that borrows may be the guard of a lock that the test takes again.
        let holding = |test: &Test| {
            let results = (0..)
                .zip(&test.program.statements)
                .map(|(slot, it)| (slot, catalog[it.op].result));
            let owned: Slots = results
                .filter(|&(_, ty)| !catalog[ty].borrows)
                .map(|(slot, _)| 1 << slot)
                .sum();
            Program {
                kept: test.program.kept | owned,
                ..test.program.clone()
            }
        };
        let crowd: Vec<Program> = self.tests.iter().map(holding).collect();
        let mut batch = batch(
            crowd
                .iter()
                .chain(self.tests.iter().map(|test| &test.program)),
            0,
        );
        (batch.is_alone, batch.header.unfinished) = (true, count as u32);
        let mut varied = BTreeSet::new();
        // A test that waits for another gets its turn in the end.
        for report in self
            .runner
            .run([batch])?
            .concat()
            .iter()
            .filter(|report| report.ending != Ending::TimedOut)
        {
            if let Some(index) = (report.case as usize).checked_sub(count) {
                varied.extend(
                    self.take_in(index, Some(report))
                        .into_iter()
                        .map(|op| (index, op)),
                );
            }
        }
        Ok(varied)
    }

    /// The operations whose results change when statements that share no value with them are left out.
    fn entangled(&self) -> Result<Vec<OpId>> {
        let catalog = &self.runner.problem.catalog;
        let mut pieces = Vec::new();
        for test in &self.tests {
            for group in test.program.groups().into_iter().skip(1) {
                let mut draft = Draft::new(catalog);
                draft.copy_some(&test.program, group);
                pieces.push((test, group, draft.finish()));
            }
        }
        let mut ops = Vec::new();
        for ((test, group, _), reports) in pieces.iter().zip(
            self.runner
                .run(pieces.iter().map(|piece| alone(&piece.2, 0)))?,
        ) {
            let compared = members(*group).zip(reports.first().map(results).unwrap_or_default());
            let differing = compared
                .filter(|(slot, seen)| merge(&mut test.results[*slot].value.clone(), &seen.value));
            ops.extend(differing.map(|(slot, _)| test.program.statements[slot].op));
        }
        Ok(ops)
    }
}

fn batch<'a>(programs: impl IntoIterator<Item = &'a Program>, world: u32) -> Batch {
    let mut batch = Batch::new(programs, Detail::Values, AMPLE_FUEL);
    batch.header.world = world;
    batch
}

fn alone(program: &Program, world: u32) -> Batch {
    Batch {
        is_alone: true,
        ..batch([program], world)
    }
}

/// Each test with only what is steady, or the footprint of one that has nothing left to assert.
pub fn confirm(runner: &Runner<'_>, tests: Vec<Test>) -> Result<Vec<Result<Test, Footprint>>> {
    let (catalog, count) = (&runner.problem.catalog, tests.len());
    let mut trial = Trial {
        runner,
        tests,
        has_failed: vec![false; count],
    };
    let mut varied = trial.together((0..count).collect(), ROUNDS)?;
    varied.extend(trial.crowded()?);
    let fresh = runner.run(
        (0..)
            .zip(&trial.tests)
            .map(|(index, test)| alone(&test.program, 1 + index % (WORLDS - 1))),
    )?;
    for (index, reports) in fresh.iter().enumerate() {
        varied.extend(
            trial
                .take_in(index, reports.first())
                .into_iter()
                .map(|op| (index, op)),
        );
    }

    let suspects: BTreeSet<OpId> = varied.iter().map(|(_, op)| *op).collect();
    let is_suspect = |&index: &usize| {
        trial.tests[index]
            .program
            .statements
            .iter()
            .any(|statement| suspects.contains(&statement.op))
    };
    trial.together((0..count).filter(is_suspect).collect(), SUSPECT_ROUNDS)?;

    let mut stateful: BTreeSet<OpId> = trial.entangled()?.into_iter().collect();
    for (index, op) in varied {
        // A result that varies seems to give away every mutant.
        trial.tests[index]
            .footprint
            .points
            .retain(|&point| !runner.problem.goals.is_mutant(point));
        if !stateful.contains(&op) && is_steady_alone(runner, &trial.tests[index].program)? {
            stateful.insert(op);
        }
    }
    let verdict = |(mut test, has_failed): (Test, bool)| {
        forget_stateful(catalog, &mut test, &stateful);
        if !has_failed && test.asserts(catalog) {
            Ok(test)
        } else {
            Err(test.footprint)
        }
    };
    Ok(trial
        .tests
        .into_iter()
        .zip(trial.has_failed)
        .map(verdict)
        .collect())
}

/// Those that take nothing, and yet give objects that look different. A random generator's `new` is one.
pub fn unsteady_constructors(runner: &Runner<'_>) -> Result<BTreeSet<OpId>> {
    let (catalog, mut unsteady) = (&runner.problem.catalog, BTreeSet::new());
    for op in catalog
        .op_ids()
        .filter(|&op| catalog[op].params.is_empty() && catalog[catalog[op].result].is_custom)
    {
        let mut draft = Draft::new(catalog);
        let Some(slot) = draft.push(op, Vec::new()) else {
            continue;
        };
        let Some(mut test) = observe(runner, &draft.finish(), slot)? else {
            continue;
        };
        let again = runner
            .run([alone(&test.program, 1)])?
            .concat()
            .first()
            .map(results)
            .unwrap_or_default();
        if test
            .results
            .iter_mut()
            .zip(again)
            .any(|(own, other)| merge(&mut own.value, &other.value))
        {
            unsteady.insert(op);
        }
    }
    Ok(unsteady)
}

fn is_steady_alone(runner: &Runner<'_>, program: &Program) -> Result<bool> {
    let runs = runner.run((0..3 * WORLDS).map(|round| alone(program, round % WORLDS)))?;
    let mut all = runs
        .iter()
        .map(|reports| reports.first().map(results).unwrap_or_default());
    let mut first = all.next().unwrap_or_default();
    Ok(all.all(|other| {
        first
            .iter_mut()
            .zip(other)
            .all(|(own, other)| !merge(&mut own.value, &other.value))
    }))
}

/// Forgets the results of those operations, and of every statement that they feed.
fn forget_stateful(catalog: &Catalog, test: &mut Test, stateful: &BTreeSet<OpId>) {
    let mut tainted: Slots = 0;
    for (index, statement) in test.program.statements.iter().enumerate() {
        if stateful.contains(&statement.op) || statement.slots() & tainted != 0 {
            tainted |= 1 << index | test.program.changed_by(catalog, index);
            test.results[index].value = Value::Unknown;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merging_keeps_the_parts_that_agree() {
        let pair = |n| {
            Value::Form(
                1,
                vec![
                    Value::Float(f64::NAN),
                    Value::List(vec![Value::Int(7), Value::Int(n)]),
                ],
            )
        };
        let mut value = pair(1);
        assert!(!merge(&mut value, &pair(1)));
        assert!(merge(&mut value, &pair(2)));
        assert_eq!(
            value.children()[1],
            Value::List(vec![Value::Int(7), Value::Unknown])
        );
    }
}
