//! Finds the call that a goal belongs to, and so the call that a test is about.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use evotest_runtime::protocol::HANG_STEP_LIMIT;

use super::runner::Runner;
use super::test::subject_of;
use crate::model::goals::{BodyId, CoverageSet, TargetId};
use crate::model::test_case::TestCase;
use crate::search::Problem;

/// What each statement of a test case runs, in its own callee and in those below.
pub struct Calls<'a> {
    problem: &'a Problem,
    case: &'a TestCase,
    /// The coverage targets that each statement passes.
    passed: Vec<BTreeSet<TargetId>>,
}

impl<'a> Calls<'a> {
    /// Finds what each statement runs. A report has only totals, so each prefix is compared with the one before it.
    pub fn of(runner: &Runner<'a>, case: &'a TestCase) -> Result<Self> {
        let mut passed = vec![BTreeSet::new(); case.len()];
        if case.len() > 1 {
            let prefixes: Vec<TestCase> = (1..=case.len()).map(|n| case.prefix(n)).collect();
            let mut before = BTreeMap::new();
            for report in runner.trace(&prefixes, HANG_STEP_LIMIT, &[])? {
                for (target, count) in &report.hits {
                    if before.get(target).is_none_or(|earlier| earlier < count) {
                        passed[report.case as usize].insert(TargetId(*target));
                    }
                }
                before = report.hits.into_iter().collect();
            }
        }
        Ok(Self {
            problem: runner.problem,
            case,
            passed,
        })
    }

    /// Splits the goals of `coverage_set` by the statement that they belong to. Goals that belong to none come last.
    pub fn part(&self, coverage_set: &CoverageSet) -> Vec<CoverageSet> {
        let empty = CoverageSet {
            is_success: coverage_set.is_success,
            ..CoverageSet::default()
        };
        let none = self.case.len();
        let mut parts = vec![empty; none + 1];
        for &target in &coverage_set.targets {
            parts[self.owner(target).unwrap_or(none)]
                .targets
                .push(target);
        }
        for path in &coverage_set.paths {
            let entry = self.problem.goals.entry(BodyId(path.body));
            let owner = self.caller(entry, none).unwrap_or(none);
            parts[owner].paths.push(path.clone());
        }
        parts
    }

    /// The statement to which most of the `goals` belong. Branches count before all others.
    pub fn subject(&self, goals: &CoverageSet) -> usize {
        let merit = |part: &CoverageSet| {
            let is_branch = |target: &&TargetId| self.problem.goals.is_control_flow(**target);
            let branches = part.targets.iter().filter(is_branch).count();
            (branches, part.targets.len() + part.paths.len())
        };
        let merits: Vec<_> = self.part(goals).iter().map(merit).collect();
        (0..self.case.len())
            .filter(|&index| merits[index] > (0, 0))
            .max_by_key(|&index| merits[index])
            .unwrap_or_else(|| subject_of(self.problem, self.case, &goals.targets))
    }

    fn owner(&self, goal: TargetId) -> Option<usize> {
        let goals = &self.problem.goals;
        let end = self.case.len();
        if goals.is_mutant(goal) {
            let mutant = goals.target(goal);
            return self.caller(mutant.parent.unwrap_or(goals.entry(mutant.body)), end);
        }
        let caller = self.caller(goal, end)?;
        // A getter only shows what the call that defined the field has done.
        if let Some(pair) = goals.pair_across_methods(goal)
            && self.is_getter(caller)
        {
            return self.caller(pair.definition.guard, caller).or(Some(caller));
        }
        Some(caller)
    }

    /// Of the calls before `end` that pass a coverage target, the last that is of its own function, or else
    /// the last that does more than read an object.
    fn caller(&self, target: TargetId, end: usize) -> Option<usize> {
        let body = self.problem.goals.target(target).body;
        let op = |index: usize| self.case.statements[index].op;
        (0..end)
            .filter(|&index| self.problem.catalog[op(index)].is_target)
            .filter(|&index| self.passed[index].contains(&target))
            .max_by_key(|&index| {
                let is_direct = self.problem.callee(op(index)) == Some(body);
                (is_direct, !self.is_getter(index))
            })
    }

    fn is_getter(&self, index: usize) -> bool {
        let catalog = &self.problem.catalog;
        let statement = &self.case.statements[index];
        statement.args.len() == 1
            && statement.slots() != 0
            && self.case.changed_by(catalog, index) == 0
    }
}

#[cfg(test)]
mod tests {
    use evotest_runtime::protocol::Report;

    use super::*;
    use crate::execute::executor::fake::FakeExecutor;
    use crate::model::goals::Criterion;
    use crate::model::test_case::{Draft, Value};
    use crate::search::breed::generate::Pool;
    use crate::search::testing::body_of_ifs;

    #[test]
    fn a_goal_in_a_private_callee_belongs_to_the_call_that_reaches_it() {
        let source = "pub fn first(n: u8) {} pub fn second(n: u8) {}";
        let bodies = vec![body_of_ifs("private", 1)];
        let problem = Problem::of_source(source, bodies, &[Criterion::Branch]);
        let targets = problem.catalog.targets();
        let mut draft = Draft::new(&problem.catalog);
        for &op in &targets {
            draft.push(op, vec![Value::Int(1)]).unwrap();
        }
        let case = draft.finish();
        let executor = FakeExecutor::new(&problem.catalog, |_, _| Report {
            hits: vec![(0, 1), (1, 1)],
            ..Report::default()
        });
        let pool = Pool::default();
        let runner = Runner::new(&problem, &executor, &pool, Vec::new());
        let goals = CoverageSet {
            targets: vec![TargetId(1)],
            ..CoverageSet::default()
        };
        assert_eq!(Calls::of(&runner, &case).unwrap().subject(&goals), 0);
    }
}
