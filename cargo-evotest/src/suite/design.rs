//! Makes one test for some goals, from a program that meets them.

use anyhow::Result;
use evotest_runtime::protocol::{Ending, Path, Report};

use super::runner::{Runner, reaches_all};
use super::subject::Calls;
use super::{Test, effect, idiom, observe, shrink, spies, states, typical, world};
use crate::catalog::Catalog;
use crate::executor::FUEL;
use crate::goals::PointId;
use crate::goals::coverage::{Coverage, Footprint};
use crate::program::Program;

/// Relatives are spread over the workers in batches of this many.
const RELATIVES_PER_BATCH: usize = 16;

/// The goals that a test is to add to the suite.
struct Aim<'a> {
    catalog: &'a Catalog,
    coverage: &'a Coverage<'a>,
    news: Footprint,
    /// How many goals its paths meet.
    path_gain: usize,
    mutants: Vec<PointId>,
}

impl<'a> Aim<'a> {
    /// `None` if the suite has all that is `wanted`.
    fn new(runner: &Runner<'a>, coverage: &'a Coverage<'a>, wanted: &Footprint) -> Option<Self> {
        let news = coverage.uncovered(wanted);
        let mut mutants = news.points.clone();
        mutants.retain(|&point| coverage.goals.is_mutant(point));
        let mut aim = Self {
            catalog: &runner.problem.catalog,
            coverage,
            news,
            path_gain: 0,
            mutants,
        };
        aim.path_gain = aim.gain_of(&aim.news.paths);
        (aim.news.points.len() + aim.path_gain > 0).then_some(aim)
    }

    /// Any paths through the same bodies will do, if they add as much.
    fn alike(&self, paths: &[Path]) -> Vec<Path> {
        let is_alike = |path: &&Path| self.news.paths.iter().any(|new| new.body == path.body);
        paths.iter().filter(is_alike).cloned().collect()
    }

    fn gain_of(&self, paths: &[Path]) -> usize {
        self.coverage.gain(&Footprint {
            paths: self.alike(paths),
            ..Footprint::default()
        })
    }

    fn is_met(&self, program: &Program, report: &Report) -> bool {
        report.statement as usize == program.len()
            && report.ending.is_clean()
            && !program.endangers_files(self.catalog)
            && (report.is_success() || !self.news.is_success)
            && reaches_all(report, &self.news.points)
            && (self.path_gain == 0 || self.gain_of(&report.paths) >= self.path_gain)
    }

    /// As much of it as a run meets.
    fn share(&self, report: &Report) -> Footprint {
        let mut share = Footprint::of(report, self.coverage.goals);
        share.points.retain(|&point| self.news.has(point));
        share.paths = self.alike(&share.paths);
        share
    }

    /// The program, or if it sets an option in vain, a relative in which that makes a difference.
    fn with_options_at_work(&self, runner: &Runner<'_>, program: Program) -> Result<Program> {
        if !effect::has_idle_option(runner, &program)? {
            return Ok(program);
        }
        let relatives = typical::relatives(runner, &program)?;
        let outcome =
            runner.trace_in_batches(&relatives, RELATIVES_PER_BATCH, FUEL, &self.mutants)?;
        for report in &outcome.reports {
            let relative = &relatives[report.case as usize];
            if self.is_met(relative, report) && !effect::has_idle_option(runner, relative)? {
                return Ok(relative.clone());
            }
        }
        Ok(program)
    }

    /// Pairs and the vectors of conditions come after the rows of diagrams.
    fn needs_flow(&self) -> bool {
        let first_row = self.coverage.goals.first_row;
        self.path_gain > 0 || self.news.points.iter().any(|it| it.0 >= first_row)
    }

    /// The program that reads best among those which meet it too.
    fn simplified(&self, runner: &Runner<'_>, program: &Program) -> Result<Program> {
        let job = |program: &Program, report: &Report| self.is_met(program, report);
        // A usual text needs no shrinking.
        let program = world::furnished(runner, program.clone(), &self.mutants, &job)?;
        let program = shrink::shrink(runner, program, &self.mutants, &job)?;
        let program = idiom::rebuild(runner, program, &self.news.points, &job)?;
        let mut typical = typical::make_typical(runner, program.clone(), &self.mutants, &job)?;
        // With ordinary values, a parser may make what had to be spelled out.
        if typical != program {
            typical = idiom::rebuild(runner, typical, &self.news.points, &job)?;
        }
        self.with_options_at_work(runner, typical)
    }

    /// Gives its assertions to a program that meets it.
    fn test(&self, runner: &Runner<'_>, program: Program) -> Result<Option<Test>> {
        let problem = runner.problem;
        let job = |program: &Program, report: &Report| self.is_met(program, report);
        let program = world::housed(runner, program)?;
        let program = world::furnished(runner, program, &self.mutants, &job)?;
        let noise = typical::noise(runner, &program)?;
        let subject = Calls::of(runner, &program)?.subject(&self.news);
        let checked = states::with_state_checks(problem, &program, subject, false);
        let focused = checked.unwrap_or((program, subject));
        let (program, subject) = spies::settled(runner, focused, &self.mutants, &job)?;
        let Some(test) = observe::focused(runner, &program, subject, &self.mutants, &job)? else {
            return Ok(None);
        };
        let test = effect::sharpened(runner, test, &self.mutants, &job)?;
        let mut goals = self.news.points.clone();
        goals.retain(|&point| !problem.goals.is_mutant(point));
        Ok(Some(Test {
            goals,
            noise,
            ..test
        }))
    }
}

/// The simplest form of `program` that meets the new goals among `wanted`.
pub fn simplest(
    runner: &Runner<'_>,
    coverage: &Coverage<'_>,
    program: &Program,
    wanted: &Footprint,
) -> Result<Option<Test>> {
    let Some(aim) = Aim::new(runner, coverage, wanted) else {
        return Ok(None);
    };
    // An unselected function alone may have reached a private one. A test must call a target.
    if !program.calls_target(&runner.problem.catalog) {
        return Ok(None);
    }
    let program = runner.with_flow_if(aim.needs_flow(), || aim.simplified(runner, program))?;
    aim.test(runner, program)
}

/// Of the tests that differ from `noisy` in having ordinary texts, the one that meets most of the
/// new goals among `wanted`.
pub fn relative(
    runner: &Runner<'_>,
    coverage: &Coverage<'_>,
    noisy: &Test,
    wanted: &Footprint,
) -> Result<Option<Test>> {
    let Some(aim) = Aim::new(runner, coverage, wanted) else {
        return Ok(None);
    };
    let mut programs = typical::relatives(runner, &noisy.program)?;
    let outcome = runner.trace_in_batches(&programs, RELATIVES_PER_BATCH, FUEL, &aim.mutants)?;
    let mut reports = outcome.reports;
    reports.retain(|it| it.ending == Ending::Returned && it.is_success() == wanted.is_success);
    let gain = |report: &&Report| coverage.gain(&aim.share(report));
    let Some(best) = reports.iter().rev().max_by_key(gain) else {
        return Ok(None);
    };
    let Some(share) = Aim::new(runner, coverage, &aim.share(best)) else {
        return Ok(None);
    };
    let program = programs.swap_remove(best.case as usize);
    let job = |program: &Program, report: &Report| share.is_met(program, report);
    let program = idiom::rebuild(runner, program, &share.news.points, &job)?;
    share.test(runner, share.with_options_at_work(runner, program)?)
}
