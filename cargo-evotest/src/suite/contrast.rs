//! Runs programs on two revisions, and makes the smallest steady test of one on which they differ.

use std::mem::discriminant;

use anyhow::Result;
use evotest_runtime::protocol::{Detail, Ending, LongValues, Report};

use super::divergence::{Divergence, Observation};
use super::runner::{Runner, isolated_batch, values_batch};
use super::stability::forget_differences;
use super::{Purpose, Test, idiom, shrink, typical, world};
use crate::executor::{AMPLE_FUEL, Batch, Executor, FUEL};
use crate::program::generate::Pool;
use crate::program::{Program, Value};
use crate::search::Problem;

/// Each revision's programs are spread over its workers in batches of this many.
const BATCH_LENGTH: usize = 128;

/// Two orders of a hash table agree in so many runs by a chance of one in eight million.
const ROUNDS: u32 = 24;
const WORLDS: u32 = 4;

/// The old revision and the new. Their problems have the same catalog.
pub struct Revisions<'a>([Runner<'a>; 2]);

pub struct Contrast {
    /// It passes on the old revision, unless that hangs or crashes.
    pub test: Test,
    pub divergence: Divergence,
    pub reports: [Report; 2],
}

impl<'a> Revisions<'a> {
    pub fn new(sides: [(&'a Problem, &'a dyn Executor); 2], pool: &'a Pool) -> Self {
        Self(sides.map(|(problem, executor)| Runner::new(problem, executor, pool, Vec::new())))
    }

    /// The two reports of each program that ran on both, with its position. Long values are hashed.
    pub fn run(&self, programs: &[Program]) -> Result<Vec<(usize, [Report; 2])>> {
        self.run_with(programs, LongValues::Hashed, FUEL)
    }

    pub fn run_with_ample_fuel(&self, program: &Program) -> Result<Option<[Report; 2]>> {
        let mut runs = self.run_with(
            std::slice::from_ref(program),
            LongValues::Hashed,
            AMPLE_FUEL,
        )?;
        Ok(runs.pop().map(|(_, reports)| reports))
    }

    fn run_with(
        &self,
        programs: &[Program],
        long_values: LongValues,
        fuel: u64,
    ) -> Result<Vec<(usize, [Report; 2])>> {
        let mut sides = [vec![None; programs.len()], vec![None; programs.len()]];
        for (runner, side) in self.0.iter().zip(&mut sides) {
            let batches = programs
                .chunks(BATCH_LENGTH)
                .map(|it| comparing(runner, Batch::new(it, Detail::Values, fuel), long_values));
            for (reports, first) in runner
                .run(batches)?
                .into_iter()
                .zip((0..).step_by(BATCH_LENGTH))
            {
                for report in reports {
                    let position = first + report.case as usize;
                    side[position] = Some(report);
                }
            }
        }
        let [old, new] = sides;
        let pairs = old.into_iter().zip(new).enumerate();
        Ok(pairs
            .filter_map(|(position, (old, new))| Some((position, [old?, new?])))
            .collect())
    }

    /// The smallest program that differs in the same way, and of whose two runs `keeps_cause` approves.
    pub fn shrunk(
        &self,
        first: Contrast,
        keeps_cause: &dyn Fn(&Program, &[Report; 2], &Divergence) -> bool,
    ) -> Result<Contrast> {
        // Each candidate that hangs with no probe in its loop would take the whole of the time limit.
        if first.reports.iter().any(|it| it.ending == Ending::TimedOut) {
            return Ok(first);
        }
        let [_, new] = &self.0;
        let catalog = &new.problem.catalog;
        let is_alike = |it: &Divergence| {
            (it.is_message, it.stream) == (first.divergence.is_message, first.divergence.stream)
                && discriminant(&it.before) == discriminant(&first.divergence.before)
                && discriminant(&it.after) == discriminant(&first.divergence.after)
        };
        let job = |candidate: &Program, _: &Report| {
            let runs = self.run_with(std::slice::from_ref(candidate), LongValues::Whole, FUEL);
            runs.unwrap_or_default()
                .first()
                .is_some_and(|(_, reports)| {
                    let all = Divergence::all(catalog, candidate, reports.each_ref());
                    all.iter().any(|it| {
                        it.statement + 1 == candidate.len()
                            && is_alike(it)
                            && keeps_cause(candidate, reports, it)
                    })
                })
        };
        let program = first.test.program.clone();
        let program = shrink::shrink(new, world::furnished(new, program, &[], &job)?, &[], &job)?;
        let program = idiom::rebuild(new, program, &[], &job)?;
        let program = typical::make_typical(new, program, &[], &job)?;
        Ok(self
            .steady(&program, first.divergence.stream)?
            .unwrap_or(first))
    }

    /// The difference in a program's last statement or in a `stream`, as far as it is the same in every run. `None` if
    /// it is one of chance, or of too little fuel.
    pub fn steady(
        &self,
        program: &Program,
        stream: Option<&'static str>,
    ) -> Result<Option<Contrast>> {
        let [old, new] = &self.0;
        let (Some((before, old_report)), Some((after, new_report))) = (
            observe(old, program, stream)?,
            observe(new, program, stream)?,
        ) else {
            return Ok(None);
        };
        let catalog = &old.problem.catalog;
        let last = program.len() - 1;
        let Some(divergence) = Divergence::between(catalog, program, (last, stream), before, after)
        else {
            return Ok(None);
        };
        // It expects the old results, and is planned with the new revision's probes, which have other numbers.
        let mut test = Test {
            results: Test::of_run(program.clone(), last, &old_report, &old.problem.goals).results,
            ..Test::of_run(program.clone(), last, &new_report, &new.problem.goals)
        };
        for seen in &mut test.results {
            seen.value = Value::Unknown;
        }
        match &divergence.before {
            Observation::Gives(_) if stream.is_some() => {}
            Observation::Gives(value) => test.results[last].value = value.clone(),
            Observation::Panics => test.purpose = Purpose::Panics(String::new()),
            Observation::Hangs | Observation::Crashes | Observation::Exits => {}
        }
        let reports = [old_report, new_report];
        Ok(Some(Contrast {
            test,
            divergence,
            reports,
        }))
    }
}

/// The same batch, with all that two revisions are compared by.
fn comparing(runner: &Runner<'_>, mut batch: Batch, long_values: LongValues) -> Batch {
    batch.header.long_values = long_values;
    batch.header.captures = runner.problem.catalog.world.is_some();
    batch
}

/// What a program's last statement does in a new process, less the parts that differ under other clocks and orders.
fn observe(
    runner: &Runner<'_>,
    program: &Program,
    stream: Option<&str>,
) -> Result<Option<(Observation, Report)>> {
    let observation = |report: &Report| Observation::of(program, report, program.len() - 1, stream);
    let whole = |batch| comparing(runner, batch, LongValues::Whole);
    let Some(report) = runner
        .run([whole(isolated_batch(program, 0))])?
        .concat()
        .pop()
    else {
        return Ok(None);
    };
    let mut first = match observation(&report) {
        Some(first @ (Observation::Gives(_) | Observation::Panics)) => first,
        // These are too slow to repeat.
        other => return Ok(other.map(|it| (it, report))),
    };
    let repeated =
        (0..WORLDS).map(|world| values_batch(vec![program; (ROUNDS / WORLDS) as usize], world));
    let isolated = (1..WORLDS).map(|world| isolated_batch(program, world));
    for again in runner.run(repeated.chain(isolated).map(whole))?.concat() {
        match (&mut first, observation(&again)) {
            (Observation::Gives(own), Some(Observation::Gives(other))) => {
                forget_differences(own, &other);
            }
            (Observation::Panics, Some(Observation::Panics)) => {}
            _ => return Ok(None),
        }
    }
    Ok(Some((first, report)))
}
