//! Finds the call that a goal belongs to, and so the call that a test is about.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::runner::Runner;
use super::test::subject_of;
use crate::executor::AMPLE_FUEL;
use crate::goals::coverage::Footprint;
use crate::goals::{BodyId, PointId};
use crate::program::Program;
use crate::search::Problem;

/// What each statement of a program runs, in its own callee and in those below.
pub struct Calls<'a> {
    problem: &'a Problem,
    program: &'a Program,
    /// The points that each statement passes.
    passed: Vec<BTreeSet<PointId>>,
}

impl<'a> Calls<'a> {
    /// A report has only totals, so each prefix is compared with the one before it.
    pub fn of(runner: &Runner<'a>, program: &'a Program) -> Result<Self> {
        let mut passed = vec![BTreeSet::new(); program.len()];
        if program.len() > 1 {
            let prefixes: Vec<Program> = (1..=program.len()).map(|n| program.prefix(n)).collect();
            let mut before = BTreeMap::new();
            for report in runner.trace(&prefixes, AMPLE_FUEL, &[])? {
                for (point, count) in &report.hits {
                    if before.get(point).is_none_or(|earlier| earlier < count) {
                        passed[report.case as usize].insert(PointId(*point));
                    }
                }
                before = report.hits.into_iter().collect();
            }
        }
        Ok(Self {
            problem: runner.problem,
            program,
            passed,
        })
    }

    /// The goals of `footprint` by the statement that they belong to. Those of none come last.
    pub fn part(&self, footprint: &Footprint) -> Vec<Footprint> {
        let empty = Footprint {
            is_success: footprint.is_success,
            ..Footprint::default()
        };
        let none = self.program.len();
        let mut parts = vec![empty; none + 1];
        for &point in &footprint.points {
            parts[self.owner(point).unwrap_or(none)].points.push(point);
        }
        for path in &footprint.paths {
            let entry = self.problem.goals.entry(BodyId(path.body));
            let owner = self.caller(entry, none).unwrap_or(none);
            parts[owner].paths.push(path.clone());
        }
        parts
    }

    /// The statement to which most of the `goals` belong. Branches count before all others.
    pub fn subject(&self, goals: &Footprint) -> usize {
        let merit = |part: &Footprint| {
            let is_branch = |point: &&PointId| self.problem.goals.is_control_flow(**point);
            let branches = part.points.iter().filter(is_branch).count();
            (branches, part.points.len() + part.paths.len())
        };
        let merits: Vec<_> = self.part(goals).iter().map(merit).collect();
        (0..self.program.len())
            .filter(|&index| merits[index] > (0, 0))
            .max_by_key(|&index| merits[index])
            .unwrap_or_else(|| subject_of(self.problem, self.program, &goals.points))
    }

    fn owner(&self, goal: PointId) -> Option<usize> {
        let goals = &self.problem.goals;
        let end = self.program.len();
        if goals.is_mutant(goal) {
            let mutant = goals.point(goal);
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

    /// Of the calls before `end` that pass a point, the last that is of its own function, or else
    /// the last that does more than read an object.
    fn caller(&self, point: PointId, end: usize) -> Option<usize> {
        let body = self.problem.goals.point(point).body;
        let op = |index: usize| self.program.statements[index].op;
        (0..end)
            .filter(|&index| self.problem.catalog[op(index)].is_target)
            .filter(|&index| self.passed[index].contains(&point))
            .max_by_key(|&index| {
                let is_direct = self.problem.callee(op(index)) == Some(body);
                (is_direct, !self.is_getter(index))
            })
    }

    fn is_getter(&self, index: usize) -> bool {
        let catalog = &self.problem.catalog;
        let statement = &self.program.statements[index];
        statement.args.len() == 1
            && statement.slots() != 0
            && self.program.changed_by(catalog, index) == 0
    }
}

#[cfg(test)]
mod tests {
    use evotest_runtime::protocol::Report;

    use super::*;
    use crate::executor::fake::FakeExecutor;
    use crate::goals::Criterion;
    use crate::program::Value;
    use crate::program::draft::Draft;
    use crate::program::generate::Pool;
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
        let program = draft.finish();
        let executor = FakeExecutor::new(&problem.catalog, |_, _| Report {
            hits: vec![(0, 1), (1, 1)],
            ..Report::default()
        });
        let pool = Pool::default();
        let runner = Runner::new(&problem, &executor, &pool, Vec::new());
        let goals = Footprint {
            points: vec![PointId(1)],
            ..Footprint::default()
        };
        assert_eq!(Calls::of(&runner, &program).unwrap().subject(&goals), 0);
    }
}
