//! From the archive to a small suite: shrink, observe, confirm, and drop what is redundant.

pub mod check;
mod contrast;
mod design;
mod direct;
mod divergence;
mod effect;
mod fault;
mod idiom;
mod laws;
mod merge;
pub mod minimize;
mod neighbours;
mod observe;
mod passing;
mod repeats;
mod replay;
mod runner;
mod shrink;
mod spies;
mod stability;
mod states;
mod subject;
mod telling;
mod test;
mod thrift;
mod typical;
mod world;

use std::collections::BTreeSet;

use anyhow::Result;

use crate::executor::Executor;
use crate::findings::Judge;
use crate::goals::PointId;
use crate::goals::coverage::{Coverage, Footprint};
use crate::search::Problem;
use crate::search::archive::Archive;
pub use contrast::{Contrast, Revisions};
pub use divergence::{Divergence, Observation};
pub use merge::is_only_for_pairs;
use minimize::Minimizer;
pub use neighbours::{Sharing, Static};
use passing::Watch;
pub use replay::{Stop, replay};
use runner::Runner;
pub use test::{Purpose, Seen, Test};
pub use thrift::Thrift;
pub use typical::Noise;

#[derive(Clone, Copy)]
pub struct Settings {
    pub minimizer: Minimizer,
    pub thrift: Thrift,
}

#[derive(Default)]
pub struct Suite {
    /// What the tests of earlier runs are now, one for each of the problem's seeds.
    pub earlier: Vec<Option<Test>>,
    /// For each of those, what kept it from running to its own end.
    pub stops: Vec<Option<Stop>>,
    pub tests: Vec<Test>,
    /// Programs that met a goal, but gave nothing that can be asserted on every run.
    pub unassertable: Vec<Footprint>,
    /// Those that would break another test, or be broken by one, through what they share.
    pub disturbing: Vec<Footprint>,
    /// The points that some test came near, among them each mutant that it passed and did not kill.
    pub approached: BTreeSet<PointId>,
}

/// The tests that are already written, and new ones for what the archive adds to them.
pub fn build(
    problem: &Problem,
    archive: &Archive<'_>,
    executor: &dyn Executor,
    judge: &dyn Judge,
    settings: Settings,
    sharing: &Sharing,
    watch: Watch<'_>,
) -> Result<Suite> {
    let mut suite = replay(problem, executor, judge)?;
    let mut runner = Runner::new(problem, executor, &archive.pool, archive.crashing.clone());
    runner.exemplars = typical::Exemplars::new(&archive.corpus);
    runner.has_met_world = !archive.consulted.is_empty();
    runner.unsteady = stability::unsteady_constructors(&runner)?;
    passing::add_tests(
        &mut suite,
        &runner,
        &archive.entries,
        settings.thrift,
        watch,
    )?;
    let coverage = suite.coverage(problem);

    reduce(&mut suite, &runner, archive, settings)?;
    observe::harmonize(&runner, &mut suite.tests)?;

    let earlier: Vec<&Test> = suite.earlier.iter().flatten().collect();
    let failing = fault::tests(&runner, archive, judge, &earlier, coverage)?;
    if problem.baseline.is_none() {
        let lawful = laws::tests(&runner, archive, &suite.tests, &earlier)?;
        suite.tests.extend(lawful);
    }
    suite.tests.extend(failing);
    for verdict in stability::confirm_at_length(&runner, std::mem::take(&mut suite.tests))? {
        match verdict {
            Ok(test) => suite.tests.push(test),
            Err(footprint) => suite.unassertable.push(footprint),
        }
    }
    neighbours::spare(&mut suite, &runner, &archive.entries, sharing)?;
    Ok(suite)
}

/// Leaves the new tests that a goal needs, and those that show their subjects at work.
fn reduce(
    suite: &mut Suite,
    runner: &Runner<'_>,
    archive: &Archive<'_>,
    settings: Settings,
) -> Result<()> {
    let problem = runner.problem;
    let all = std::mem::take(&mut suite.tests);
    let fixed = suite.fixed_footprints(problem);
    let mut tests = minimize::minimize(runner, fixed, all.clone(), settings)?;

    // Beside the crate's own tests, only new coverage earns a test.
    if problem.baseline.is_none() {
        let earlier = suite.earlier.iter().flatten();
        let settled = earlier
            .flat_map(|test| &test.program.statements)
            .map(|it| it.op)
            .collect();
        let mut telling = telling::cases(runner, archive, &tests, &all, &settled)?;
        tests.retain(|test| telling.iter().all(|it| it.program != test.program));
        let fixed = suite
            .fixed_footprints(problem)
            .chain(telling.iter().map(|test| &test.footprint));
        let rest = minimize::minimize(runner, fixed, tests, settings)?;
        telling.extend(rest);
        tests = telling;
    }
    suite.tests = merge::merge(runner, tests)?;
    Ok(())
}

impl Suite {
    /// Those of the tests that stay whatever this run finds: the crate's own, and the earlier ones.
    fn fixed_footprints<'a>(&'a self, problem: &'a Problem) -> impl Iterator<Item = &'a Footprint> {
        let earlier = self.earlier.iter().flatten().map(|test| &test.footprint);
        problem.baseline.iter().flatten().chain(earlier)
    }

    fn coverage<'a>(&self, problem: &'a Problem) -> Coverage<'a> {
        let new = self.tests.iter().map(|test| &test.footprint);
        Coverage::of(&problem.goals, self.fixed_footprints(problem).chain(new))
    }
}
