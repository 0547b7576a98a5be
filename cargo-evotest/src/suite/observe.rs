//! Adds the statements by which a test looks at what it cannot compare with a literal.

use anyhow::Result;

use super::check::Check;
use super::runner::Runner;
use super::{Seen, Test};
use crate::catalog::{Catalog, Kind, Op, OpId, Pass, Shape, TypeId, View};
use crate::program::draft::Draft;
use crate::program::{Program, Slots, Value, members};
use crate::search::Problem;

/// How many steps a look may take, as in `.unwrap().iter().collect()`.
const DEPTH_LIMIT: usize = 4;

/// A look at a part starts this deep, so that a test does not go on to the parts of parts of parts.
const PART_DEPTH: usize = DEPTH_LIMIT - 2;

/// How many of an object's observers are asserted. More would bury what the test is about.
const PART_LIMIT: usize = 4;

struct Observer<'a> {
    runner: &'a Runner<'a>,
    catalog: &'a Catalog,
    draft: Draft<'a>,
}

/// The test of a program. `None` if the program does not run to its end.
pub fn observe(runner: &Runner<'_>, program: &Program, subject: usize) -> Result<Option<Test>> {
    let problem = runner.problem;
    let catalog = &problem.catalog;
    let Some(plain_report) = runner.returned_values(program)? else {
        return Ok(None);
    };
    let results = Seen::all_of(&plain_report);
    let mut observer = Observer {
        runner,
        catalog,
        draft: Draft::new(catalog),
    };

    let mut moved_to = Vec::new();
    for (index, (statement, seen)) in program.statements.iter().zip(&results).enumerate() {
        let slot = observer.draft.copy(statement, &moved_to);
        moved_to.push(slot);
        let is_passed_on = program.kept >> index & 1 == 1;
        if let Some(slot) = slot
            && !is_passed_on
            && !is_setup(problem, program, index, subject)
        {
            observer.show(slot, &seen.value, 0)?;
        }
    }

    let changed = changed_objects(catalog, program, subject, &results[subject].value);
    for object in members(changed).rev() {
        if let Some(slot) = moved_to[object]
            && !is_shown_whole(catalog, program, object)
        {
            observer.look(slot, 0, true)?;
        }
    }

    let observed = observer.draft.finish();
    let report = runner.returned_values(&observed)?;
    let test = match (report, moved_to[subject]) {
        (Some(report), Some(subject)) if !moved_to.contains(&None) => {
            Test::of_run(observed, subject, &report, &problem.goals)
        }
        _ => Test::of_run(program.clone(), subject, &plain_report, &problem.goals),
    };
    Ok(Some(test))
}

/// Whether a statement only changes an object, so that its own result is not worth a look.
fn is_setup(problem: &Problem, program: &Program, index: usize, subject: usize) -> bool {
    if program.changed_by(&problem.catalog, index) == 0 {
        return false;
    }
    // What a builder's step gives back is the subject's input, and has tests of its own.
    if index < subject {
        return true;
    }
    // A step of a state chart that gives back its object is followed by a look at that.
    let op = &problem.catalog[program.statements[index].op];
    let is_step = op
        .function
        .is_some_and(|function| problem.observers.contains_key(&function));
    is_step && op.params[0].ty == op.result
}

/// The objects that are changed from the subject on. Those that were only prepared for it count if
/// its own `result` shows nothing.
fn changed_objects(catalog: &Catalog, program: &Program, subject: usize, result: &Value) -> Slots {
    let result_type = catalog[program.statements[subject].op].result;
    let shows_result = Check::of(catalog, result_type, result).is_some();
    let first = if shows_result { subject } else { 0 };
    (first..program.len()).fold(0, |slots, index| slots | program.changed_by(catalog, index))
}

/// Whether the program's last use of a slot already shows more than a part of it.
fn is_shown_whole(catalog: &Catalog, program: &Program, slot: usize) -> bool {
    program
        .statements
        .iter()
        .rfind(|statement| statement.slots() >> slot & 1 == 1)
        .and_then(|statement| catalog[statement.op].view)
        .is_some_and(|view| view != View::Part)
}

/// Whether an operation shows a variable just as it is.
fn is_identity(op: &Op) -> bool {
    op.kind == Kind::Place && op.view == Some(View::Whole)
}

/// The operations that show a value of a type, the best first. `has_changed` if the value is not
/// the one that its variable was given.
fn views(catalog: &Catalog, ty: TypeId, has_changed: bool) -> Vec<(View, OpId)> {
    let mut views = Vec::new();
    for &(id, _) in &catalog[ty].consumers {
        let op = &catalog[id];
        let (Some(mut view), [param]) = (op.view, op.params.as_slice()) else {
            continue;
        };
        if op.result == ty || is_identity(op) && !has_changed {
            continue;
        }
        // One part must leave the object whole for the next.
        let pass = catalog[param.ty].source(ty).map(|source| source.pass);
        if view == View::Part && pass == Some(Pass::Value) && !catalog[ty].is_copy {
            view = View::Other;
        }
        views.push((view, id));
    }
    // Of the parts, fields and plain answers say the most for their length.
    views.sort_by_key(|&(view, op)| {
        let result = &catalog[catalog[op].result];
        (view, result.is_custom, matches!(result.shape, Shape::Bool))
    });
    views.dedup_by(|(_, a), (_, b)| {
        catalog[*a].call == catalog[*b].call && catalog[*a].result == catalog[*b].result
    });
    views
}

impl Observer<'_> {
    /// Looks more closely at a result, if need be. True if something about it can be asserted.
    fn show(&mut self, slot: usize, value: &Value, depth: usize) -> Result<bool> {
        let ty = self.draft.type_of(slot);
        let needs_look = depth < DEPTH_LIMIT && !Check::is_whole(self.catalog, ty, value);
        if needs_look && self.look(slot, depth, false)? {
            return Ok(true);
        }
        Ok(Check::of(self.catalog, ty, value).is_some())
    }

    /// Adds the best view of a slot that works, or else a few of its parts. True if there was any.
    fn look(&mut self, slot: usize, depth: usize, has_changed: bool) -> Result<bool> {
        let mut parts = 0;
        for (view, op) in views(self.catalog, self.draft.type_of(slot), has_changed) {
            if view != View::Part {
                if parts > 0 || self.try_view(slot, op, depth)? {
                    return Ok(true);
                }
            } else if self.try_view(slot, op, depth.max(PART_DEPTH))? {
                parts += 1;
                if parts == PART_LIMIT {
                    break;
                }
            }
        }
        Ok(parts > 0)
    }

    /// Adds a call of `op` on a slot if that leads to an assertion, and else changes nothing.
    fn try_view(&mut self, slot: usize, op: OpId, depth: usize) -> Result<bool> {
        if self.has_just_shown(slot, op) {
            return Ok(true);
        }
        let before = self.draft.clone();
        let works = self.add_view(slot, op, depth)?;
        if !works {
            self.draft = before;
        }
        Ok(works)
    }

    /// Whether this call is among the looks at parts with which the draft ends.
    fn has_just_shown(&self, slot: usize, op: OpId) -> bool {
        let so_far = self.draft.clone().finish();
        so_far
            .statements
            .iter()
            .rev()
            .take_while(|statement| self.catalog[statement.op].view == Some(View::Part))
            .any(|statement| statement.op == op && statement.args == [Value::Slot(slot)])
    }

    fn add_view(&mut self, slot: usize, id: OpId, depth: usize) -> Result<bool> {
        let home = self.draft.home();
        let Some(shown) = self.draft.push(id, vec![Value::Slot(slot)]) else {
            return Ok(false);
        };
        // A look is not worth moving the test into a module.
        if self.draft.home() != home {
            return Ok(false);
        }
        let report = self.runner.returned_values(&self.draft.clone().finish())?;
        let Some(seen) = report.and_then(|report| Seen::all_of(&report).pop()) else {
            return Ok(false);
        };
        let op = &self.catalog[id];
        // The whole of a changed value is worth asserting only if it can be written out.
        if is_identity(op) {
            return Ok(Check::is_whole(self.catalog, op.result, &seen.value));
        }
        self.show(shown, &seen.value, depth + 1)
    }
}
