//! Gives the tests that make the same calls, with one outcome, the same looks at what has changed,
//! so that they fold into one table.

use std::collections::BTreeMap;

use anyhow::Result;

use super::ends_in_looks;
use super::observer::Observer;
use super::views::{shows_whole, views};
use crate::catalog::{Catalog, OpId, TypeId};
use crate::program::Value;
use crate::suite::runner::Runner;
use crate::suite::{Seen, Test, stability};

/// A look is shared if one test in so many takes it. A rarer one would widen every row for little.
const RARITY_LIMIT: usize = 8;

/// A view of an object that the subject may change.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Look {
    /// Which of the subject's arguments the object is.
    argument: usize,
    op: OpId,
}

/// A test that ends in nothing but looks.
struct Member {
    test: usize,
    looks: Vec<Look>,
    /// How many statements come before the first of them.
    start: usize,
}

pub fn share_looks(runner: &Runner<'_>, tests: &mut [Test]) -> Result<()> {
    let catalog = &runner.problem.catalog;
    let mut groups: BTreeMap<(Vec<OpId>, Vec<u32>), Vec<Member>> = BTreeMap::new();
    for (index, test) in tests.iter().enumerate() {
        if ends_in_looks(runner.problem, &test.program, test.subject) {
            let op = test.subject_op();
            let outcome = variants(
                catalog,
                catalog[op].result,
                &test.results[test.subject].value,
            );
            let calls = test.program.statements[..=test.subject].iter();
            let calls = calls.map(|statement| statement.op).collect();
            let group = groups.entry((calls, outcome)).or_default();
            group.push(member(catalog, test, index));
        }
    }

    let mut positions = Vec::new();
    let mut aligned = Vec::new();
    for group in groups.values().filter(|group| group.len() > 1) {
        let shared = shared_looks(catalog, group);
        for member in group {
            if let Some(test) = with_looks(runner, &tests[member.test], member, &shared)? {
                positions.push(member.test);
                aligned.push(test);
            }
        }
    }
    if aligned.is_empty() {
        return Ok(());
    }
    let verdicts = stability::confirm(runner, aligned)?;
    for (position, verdict) in positions.into_iter().zip(verdicts) {
        if let Ok(test) = verdict {
            tests[position].program = test.program;
            tests[position].results = test.results;
        }
    }
    Ok(())
}

/// The variants that a value is of, from the outside in, as in `Ok(Complete(_))`.
fn variants(catalog: &Catalog, ty: TypeId, value: &Value) -> Vec<u32> {
    match value {
        Value::Form(form, fields) if catalog[ty].forms().len() > 1 => {
            let mut path = vec![*form];
            if let [only] = fields.as_slice() {
                path.extend(variants(catalog, value.child_type(catalog, ty, 0), only));
            }
            path
        }
        _ => Vec::new(),
    }
}

fn member(catalog: &Catalog, test: &Test, index: usize) -> Member {
    let program = &test.program;
    let changed = program.changed_by(catalog, test.subject);
    let arguments = &program.statements[test.subject].args;
    let mut member = Member {
        test: index,
        looks: Vec::new(),
        start: program.len(),
    };
    for (slot, statement) in program.statements.iter().enumerate().skip(test.subject + 1) {
        let is_object =
            |it: &Value| it.slots() & changed != 0 && statement.args.first() == Some(it);
        if let Some(argument) = arguments.iter().position(is_object) {
            let op = statement.op;
            member.looks.push(Look { argument, op });
            member.start = member.start.min(slot);
        }
    }
    member
}

fn shared_looks(catalog: &Catalog, group: &[Member]) -> Vec<Look> {
    let mut counts: BTreeMap<Look, usize> = BTreeMap::new();
    for &look in group.iter().flat_map(|member| &member.looks) {
        *counts.entry(look).or_default() += 1;
    }
    counts.retain(|_, count| *count * RARITY_LIMIT >= group.len());
    // A second view of the whole object would say the same.
    let is_whole = |look: &Look| shows_whole(catalog, look.op);
    let is_outdone = |look: &Look| {
        let mut rivals = counts
            .keys()
            .filter(|it| it.argument == look.argument && is_whole(it));
        is_whole(look) && rivals.any(|rival| (counts[rival], look) > (counts[look], rival))
    };
    counts
        .keys()
        .copied()
        .filter(|look| !is_outdone(look))
        .collect()
}

/// The test with the `shared` looks as well as its own. `None` if it is as it was, or cannot take
/// them all.
fn with_looks(
    runner: &Runner<'_>,
    test: &Test,
    member: &Member,
    shared: &[Look],
) -> Result<Option<Test>> {
    let catalog = &runner.problem.catalog;
    let program = &test.program;
    let mut looks = [shared, &member.looks].concat();
    looks.sort();
    looks.dedup();
    // A late look at anything else would be lost with the end of the program.
    let changed = program.changed_by(catalog, test.subject);
    let earlier = (1 << member.start.min(program.len() - 1)) - 1;
    let mut tail = program.statements[member.start..].iter();
    if looks == member.looks || tail.any(|it| it.slots() & earlier & !changed != 0) {
        return Ok(None);
    }

    let mut observer = Observer::new(runner);
    for statement in &program.statements[..member.start] {
        if observer
            .draft
            .push(statement.op, statement.args.clone())
            .is_none()
        {
            return Ok(None);
        }
    }
    for look in looks {
        let Value::Slot(slot) = program.statements[test.subject].args[look.argument] else {
            return Ok(None);
        };
        let views = views(catalog, observer.draft.type_of(slot), true);
        let Some(&(view, op)) = views.iter().find(|(_, op)| *op == look.op) else {
            return Ok(None);
        };
        if !observer.add(slot, view, op)? {
            return Ok(None);
        }
    }
    let program = observer.draft.finish();
    let Some(report) = runner.returned_values(&program)? else {
        return Ok(None);
    };
    let mut results = Seen::all_of(&report);
    results[..member.start].clone_from_slice(&test.results[..member.start]);
    Ok(Some(Test {
        program,
        results,
        ..test.clone()
    }))
}
