//! Adds the statements by which a test looks at what it cannot compare with a literal.

use anyhow::Result;
use evotest_runtime::protocol::Ending;

use super::check::Check;
use super::runner::{Runner, results};
use super::{Purpose, Test};
use crate::catalog::{Catalog, Kind, OpId, Pass, View};
use crate::goals::coverage::Footprint;
use crate::program::draft::Draft;
use crate::program::{Program, Value, members};

/// How many steps a look may take, as in `.unwrap().iter().collect()`.
const DEPTH_LIMIT: usize = 4;

/// How many of an object's observers are asserted.
const PART_LIMIT: usize = 4;

struct Observer<'a> {
    runner: &'a Runner<'a>,
    catalog: &'a Catalog,
    draft: Draft<'a>,
}

/// `None` if the program does not run to its end.
pub fn observe(runner: &Runner<'_>, program: &Program, subject: usize) -> Result<Option<Test>> {
    let catalog = &runner.problem.catalog;
    let Some(report) = runner
        .values(program)?
        .filter(|report| report.ending == Ending::Returned)
    else {
        return Ok(None);
    };
    let mut observer = Observer {
        runner,
        catalog,
        draft: Draft::new(catalog),
    };
    let (mut moved_to, first_results) = (Vec::new(), results(&report));
    for ((index, statement), seen) in program.statements.iter().enumerate().zip(&first_results) {
        let slot = observer.draft.copy(statement, &moved_to);
        // What a builder's step gives back is the subject's input, and has tests of its own.
        let is_change = program.changed_by(catalog, index) != 0;
        // A step of a state chart that gives back its object is followed by a look at that.
        let is_step = catalog[statement.op]
            .function
            .is_some_and(|it| runner.problem.observers.contains_key(&it));
        let gives_receiver = || catalog[statement.op].params[0].ty == catalog[statement.op].result;
        let is_setup = is_change && (index < subject || is_step && gives_receiver());
        if let Some(slot) = slot.filter(|_| program.kept >> index & 1 == 0 && !is_setup) {
            observer.show(slot, &seen.value, 0)?;
        }
        moved_to.push(slot);
    }
    let changed_from = |first: usize| {
        (first..program.len()).fold(0, |slots, index| slots | program.changed_by(catalog, index))
    };
    // An object that was only prepared for the subject is looked at if there is nothing else to see.
    let (op, value) = (
        &catalog[program.statements[subject].op],
        &first_results[subject].value,
    );
    let changed = changed_from(if Check::of(catalog, op.result, value).is_some() {
        subject
    } else {
        0
    });
    let is_shown = |slot: usize| {
        let last = program
            .statements
            .iter()
            .rposition(|statement| statement.slots() >> slot & 1 == 1);
        last.is_some_and(|last| {
            catalog[program.statements[last].op]
                .view
                .is_some_and(|view| view != View::Part)
        })
    };
    for slot in members(changed)
        .rev()
        .filter(|&slot| !is_shown(slot))
        .filter_map(|slot| moved_to[slot])
    {
        observer.look(slot, 0, true)?;
    }
    let watched = observer.draft.finish();
    let whole = runner
        .values(&watched)?
        .filter(|report| report.ending == Ending::Returned && !moved_to.contains(&None));
    let (program, report, subject) = match whole.zip(moved_to[subject]) {
        Some((report, subject)) => (watched, report, subject),
        None => (program.clone(), report, subject),
    };
    let footprint = Footprint::of(&report, &runner.problem.goals);
    Ok(Some(Test {
        program,
        results: results(&report),
        subject,
        footprint,
        bodies: runner.bodies(&report),
        motive: Vec::new(),
        purpose: Purpose::Passes,
    }))
}

impl Observer<'_> {
    /// Looks more closely at a result, if need be. True if something about it can be asserted.
    fn show(&mut self, slot: usize, value: &Value, depth: usize) -> Result<bool> {
        let ty = self.draft.type_of(slot);
        let is_assertable = Check::of(self.catalog, ty, value).is_some();
        Ok(!Check::is_whole(self.catalog, ty, value)
            && depth < DEPTH_LIMIT
            && self.look(slot, depth, false)?
            || is_assertable)
    }

    /// Adds the best view of a slot that works. `has_changed` if its value is not the one that it was given.
    fn look(&mut self, slot: usize, depth: usize, has_changed: bool) -> Result<bool> {
        let (catalog, ty) = (self.catalog, self.draft.type_of(slot));
        let is_apt = |op: &OpId| {
            let op = &catalog[*op];
            let is_itself = op.kind == Kind::Place && op.view == Some(View::Whole);
            op.params.len() == 1 && (has_changed || !is_itself) && op.result != ty
        };
        let view_of = |op: OpId| {
            let pass = catalog[catalog[op].params[0].ty]
                .source(ty)
                .map(|source| source.pass);
            // One part must leave the object whole for the next.
            let is_spent = catalog[op].view == Some(View::Part)
                && pass == Some(Pass::Value)
                && !catalog[ty].is_copy;
            Some((
                if is_spent {
                    View::Other
                } else {
                    catalog[op].view?
                },
                op,
            ))
        };
        let consumers = catalog[ty]
            .consumers
            .iter()
            .map(|(op, _)| *op)
            .filter(is_apt);
        let mut views: Vec<(View, OpId)> = consumers.filter_map(view_of).collect();
        // Of the parts, fields and plain answers say the most for their length.
        views.sort_by_key(|&(view, op)| {
            (
                view,
                catalog[catalog[op].result].is_custom,
                catalog[catalog[op].result].label == "bool",
            )
        });
        views.dedup_by(|a, b| {
            catalog[a.1].code == catalog[b.1].code && catalog[a.1].result == catalog[b.1].result
        });
        let mut parts = 0;
        for (view, op) in views {
            if parts == PART_LIMIT || parts > 0 && view != View::Part {
                break;
            }
            if self.try_view(
                slot,
                op,
                if view == View::Part {
                    depth.max(DEPTH_LIMIT - 2)
                } else {
                    depth
                },
            )? {
                if view != View::Part {
                    return Ok(true);
                }
                parts += 1;
            }
        }
        Ok(parts > 0)
    }

    fn try_view(&mut self, slot: usize, op: OpId, depth: usize) -> Result<bool> {
        let (before, so_far) = (self.draft.clone(), self.draft.clone().finish());
        let mut looks = so_far
            .statements
            .iter()
            .rev()
            .take_while(|it| self.catalog[it.op].view == Some(View::Part));
        if looks.any(|it| it.op == op && it.args == [Value::Slot(slot)]) {
            return Ok(true);
        }
        let Some(shown) = self
            .draft
            .push(op, vec![Value::Slot(slot)])
            .filter(|_| self.draft.home() == before.home())
        else {
            self.draft = before;
            return Ok(false);
        };
        let report = self
            .runner
            .values(&self.draft.clone().finish())?
            .filter(|report| report.ending == Ending::Returned);
        let works = match report.and_then(|report| results(&report).pop()) {
            // The whole of a changed value is worth asserting only if it can be written out.
            Some(seen)
                if self.catalog[op].kind == Kind::Place
                    && self.catalog[op].view == Some(View::Whole) =>
            {
                Check::is_whole(self.catalog, self.catalog[op].result, &seen.value)
            }
            Some(seen) => self.show(shown, &seen.value, depth + 1)?,
            None => false,
        };
        if !works {
            self.draft = before;
        }
        Ok(works)
    }
}
