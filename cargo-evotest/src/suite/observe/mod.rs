//! Decides what a test asserts: what its subject returned or changed, and no more than its job needs.

mod align;
mod messages;
mod observer;
#[cfg(test)]
mod tests;
mod views;
mod world;

use anyhow::Result;

use super::check::{Check, is_variant};
use super::runner::Runner;
use super::shrink::Job;
use super::{Seen, Test};
use crate::catalog::{Catalog, Kind, View};
use crate::goals::PointId;
use crate::program::{Program, Slots, Statement, Value, members};
use crate::search::Problem;
use observer::Observer;

/// Which looks are taken at an object that the subject may have changed.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    /// Those that give something else after the call than before it.
    Changes,
    All,
}

/// The test of a program, with every look that may show something. `None` if the program does not
/// run to its end.
pub fn observe(runner: &Runner<'_>, program: &Program, subject: usize) -> Result<Option<Test>> {
    observe_in(runner, program, subject, Scope::All)
}

/// The test with the fewest assertions that still does the `job`, which includes killing `mutants`.
pub fn focused(
    runner: &Runner<'_>,
    program: &Program,
    subject: usize,
    mutants: &[PointId],
    job: Job<'_>,
) -> Result<Option<Test>> {
    let catalog = &runner.problem.catalog;
    let does_job = |test: &Test| -> Result<bool> {
        if !asserts_from_subject(catalog, test) {
            return Ok(false);
        }
        let report = runner.trace_one(&test.as_asserted(catalog), mutants)?;
        Ok(report.is_some_and(|report| job(&test.program, &report)))
    };

    // The search ends a program with whichever getter it came upon. A better view may do as much.
    if subject + 1 < program.len() && ends_in_looks(runner.problem, program, subject) {
        let bare = program.prefix(subject + 1);
        if let Some(test) = observe_in(runner, &bare, subject, Scope::Changes)? {
            let test = without_setup(catalog, &test, 0);
            let is_no_worse = uses_debug(catalog, program) || !uses_debug(catalog, &test.program);
            if is_no_worse && does_job(&test)? {
                return Ok(Some(test));
            }
        }
    }

    let mut fullest = None;
    for scope in [Scope::Changes, Scope::All] {
        let Some(test) = observe_in(runner, program, subject, scope)? else {
            return Ok(None);
        };
        let one_each = members(asserted_setup(catalog, &test)).map(|slot| 1 << slot);
        for spared in [0].into_iter().chain(one_each) {
            let candidate = without_setup(catalog, &test, spared);
            if does_job(&candidate)? {
                return Ok(Some(candidate));
            }
        }
        fullest = Some(test);
    }
    Ok(fullest)
}

/// Makes the assertions of the finished tests agree with each other.
pub fn harmonize(runner: &Runner<'_>, tests: &mut [Test]) -> Result<()> {
    align::share_looks(runner, tests)?;
    messages::pin_once(runner, tests)
}

fn observe_in(
    runner: &Runner<'_>,
    program: &Program,
    subject: usize,
    scope: Scope,
) -> Result<Option<Test>> {
    let problem = runner.problem;
    let catalog = &problem.catalog;
    if let Some(binary) = program
        .statements
        .first()
        .and_then(|it| catalog.run_by(it.op))
    {
        return world::of_run(runner, binary, program);
    }
    let Some(plain_report) = runner.returned_values(program)? else {
        return Ok(None);
    };
    let results = Seen::all_of(&plain_report);
    let mut observer = Observer::new(runner);
    let mut before = observer.clone();
    let mut shows_result = false;

    let mut moved_to = Vec::new();
    for (index, (statement, seen)) in program.statements.iter().zip(&results).enumerate() {
        if index == subject {
            before = observer.clone();
        }
        let slot = observer.draft.copy(statement, &moved_to);
        moved_to.push(slot);
        let Some(slot) = slot.filter(|_| program.kept >> index & 1 == 0) else {
            continue;
        };
        let receiver = chained_receiver(catalog, statement)
            .filter(|_| index == subject && scope == Scope::Changes)
            .filter(|_| !Check::is_whole(catalog, catalog[statement.op].result, &seen.value));
        if let Some(receiver) = receiver.and_then(|it| moved_to[it]) {
            // A step that borrows its object is followed by a look at that, below.
            if program.changed_by(catalog, index) == 0 {
                observer.look_at_changes(slot, &before.of(receiver, statement.op), false)?;
                shows_result = true;
            }
        } else if catalog[statement.op].kind == Kind::Enter {
            continue;
        } else if !is_setup(problem, program, index, subject) {
            shows_result |= observer.show(slot, &seen.value, 0)? && index >= subject;
        } else if index < subject {
            observer.unwrap_success(slot, &seen.value);
        }
    }

    let result_type = catalog[program.statements[subject].op].result;
    let has_failed = is_variant(catalog, result_type, &results[subject].value, "err");
    // Objects that were only prepared for the subject count if nothing else shows what it did.
    let changers = match scope {
        _ if !shows_result => 0..program.len(),
        Scope::Changes => subject..subject + 1,
        Scope::All => subject..program.len(),
    };
    let changed = changers.fold(0, |slots, index| slots | program.changed_by(catalog, index));
    let sinks = program.sinks(catalog);
    for object in members(changed & !sinks).rev() {
        let Some(slot) = moved_to[object] else {
            continue;
        };
        if is_shown_whole(catalog, program, subject, object) {
            continue;
        }
        if scope == Scope::All || object >= subject {
            observer.look(slot, 0, true)?;
        } else if !has_failed {
            let before = before.of(slot, program.statements[subject].op);
            observer.look_at_changes(slot, &before, shows_result)?;
        }
    }

    for sink in members(sinks).filter(|_| !has_failed) {
        if let Some(slot) = moved_to[sink]
            && !is_shown_whole(catalog, program, subject, sink)
        {
            observer.look_at_sink(slot)?;
        }
    }

    world::look(runner, &mut observer, program, &plain_report)?;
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

/// The slot whose object a statement gives back, as a builder's step does.
fn chained_receiver(catalog: &Catalog, statement: &Statement) -> Option<usize> {
    let op = &catalog[statement.op];
    let Some(&Value::Slot(slot)) = statement.args.first() else {
        return None;
    };
    let receiver = &op.params[0];
    let is_chained = receiver.name == "self" && receiver.ty == op.result;
    (is_chained && catalog[op.result].is_custom).then_some(slot)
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

/// The statements before the subject that prepare it, and whose results the test asserts. One that
/// fails is not among them, since a reader would take it to succeed.
fn asserted_setup(catalog: &Catalog, test: &Test) -> Slots {
    let program = &test.program;
    let mut slots = 0;
    for (index, statement) in program.statements[..test.subject].iter().enumerate() {
        let op = &catalog[statement.op];
        let prepares = program.kept >> index & 1 == 1
            || program.changed_by(catalog, index) != 0
            || op.kind == Kind::Unwrap;
        let has_failed = is_variant(catalog, op.result, &test.results[index].value, "err");
        // Without the items that it has given, a reader cannot tell where an iterator stands.
        let advances = op.call.is_method("next") || op.call.is_method("next_back");
        if prepares && !has_failed && !advances && test.check(catalog, index).is_some() {
            slots |= 1 << index;
        }
    }
    slots
}

/// The test with no assertion on its set-up, but for the `spared` statements.
fn without_setup(catalog: &Catalog, test: &Test, spared: Slots) -> Test {
    let mut lean = test.clone();
    for slot in members(asserted_setup(catalog, test) & !spared) {
        lean.results[slot].value = Value::Unknown;
    }
    lean
}

fn asserts_from_subject(catalog: &Catalog, test: &Test) -> bool {
    (test.subject..test.program.len()).any(|index| test.check(catalog, index).is_some())
}

/// Whether all that follows the subject only shows values. A look at a chart's state does more.
fn ends_in_looks(problem: &Problem, program: &Program, subject: usize) -> bool {
    program.statements[subject + 1..].iter().all(|statement| {
        let op = &problem.catalog[statement.op];
        let is_state_check = problem
            .observers
            .values()
            .any(|&it| op.function == Some(it));
        op.view.is_some() && !is_state_check
    })
}

fn uses_debug(catalog: &Catalog, program: &Program) -> bool {
    let mut statements = program.statements.iter();
    statements.any(|statement| catalog[statement.op].view == Some(View::Debug))
}

/// Whether the program's last use of a slot already shows more than a part of it.
fn is_shown_whole(catalog: &Catalog, program: &Program, subject: usize, slot: usize) -> bool {
    let mut statements = program.statements.iter();
    let Some(last) = statements.rposition(|statement| statement.slots() >> slot & 1 == 1) else {
        return false;
    };
    let id = program.statements[last].op;
    let lists_it = last > subject && views::gives_items(catalog, &catalog[id]);
    lists_it || views::shows_whole(catalog, id)
}
