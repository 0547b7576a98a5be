//! Gives tests with the same calls and the same outcome the same observer calls, so that they fold into one table.

use std::collections::BTreeMap;

use anyhow::Result;

use super::focus::ends_in_observations;
use super::messages;
use super::observer::Observer;
use super::ranking::{observers, shows_whole};
use crate::model::catalog::{Catalog, OpId, TypeId};
use crate::model::test_case::{Draft, Value};
use crate::refine::runner::Runner;
use crate::refine::stability;
use crate::refine::test::{Seen, Test};

/// An observer is shared if one test in this many calls it. A rarer one would widen every row for little.
const RARITY_LIMIT: usize = 8;

/// A call of an observer on an object that the subject may change.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct ObserverCall {
    /// Which of the subject's arguments the object is.
    argument: usize,
    op: OpId,
}

/// A test in which only observer calls follow the subject.
struct Member {
    test: usize,
    observations: Vec<ObserverCall>,
    /// How many statements come before the first observer call.
    start: usize,
}

fn share_observations(runner: &Runner<'_>, tests: &mut [Test]) -> Result<()> {
    let catalog = &runner.problem.catalog;
    let mut groups: BTreeMap<(Vec<OpId>, Vec<u32>), Vec<Member>> = BTreeMap::new();
    for (index, test) in tests.iter().enumerate() {
        if ends_in_observations(runner.problem, &test.case, test.subject) {
            let op = test.subject_op();
            let outcome = variants(
                catalog,
                catalog[op].result,
                &test.results[test.subject].value,
            );
            let calls = test.case.statements[..=test.subject].iter();
            let calls = calls.map(|statement| statement.op).collect();
            let group = groups.entry((calls, outcome)).or_default();
            group.push(member(catalog, test, index));
        }
    }

    let mut positions = Vec::new();
    let mut aligned = Vec::new();
    for group in groups.values().filter(|group| group.len() > 1) {
        let shared = shared_observations(catalog, group);
        for member in group {
            if let Some(test) = with_observations(runner, &tests[member.test], member, &shared)? {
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
            tests[position].case = test.case;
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
    let case = &test.case;
    let changed = case.changed_by(catalog, test.subject);
    let arguments = &case.statements[test.subject].args;
    let mut member = Member {
        test: index,
        observations: Vec::new(),
        start: case.len(),
    };
    for (slot, statement) in case.statements.iter().enumerate().skip(test.subject + 1) {
        let is_object =
            |it: &Value| it.slots() & changed != 0 && statement.args.first() == Some(it);
        if let Some(argument) = arguments.iter().position(is_object) {
            let op = statement.op;
            member.observations.push(ObserverCall { argument, op });
            member.start = member.start.min(slot);
        }
    }
    member
}

fn shared_observations(catalog: &Catalog, group: &[Member]) -> Vec<ObserverCall> {
    let mut counts: BTreeMap<ObserverCall, usize> = BTreeMap::new();
    for &observation in group.iter().flat_map(|member| &member.observations) {
        *counts.entry(observation).or_default() += 1;
    }
    counts.retain(|_, count| *count * RARITY_LIMIT >= group.len());
    // A second observer of the whole object would say the same.
    let is_whole = |observation: &ObserverCall| shows_whole(catalog, observation.op);
    let is_outdone = |observation: &ObserverCall| {
        let mut rivals = counts
            .keys()
            .filter(|it| it.argument == observation.argument && is_whole(it));
        is_whole(observation)
            && rivals.any(|rival| (counts[rival], observation) > (counts[observation], rival))
    };
    counts
        .keys()
        .copied()
        .filter(|observation| !is_outdone(observation))
        .collect()
}

/// The test with the `shared` observer calls added. `None` if it has them all already, or cannot take them all.
fn with_observations(
    runner: &Runner<'_>,
    test: &Test,
    member: &Member,
    shared: &[ObserverCall],
) -> Result<Option<Test>> {
    let catalog = &runner.problem.catalog;
    let case = &test.case;
    let mut observations = [shared, &member.observations].concat();
    observations.sort();
    observations.dedup();
    // The statements from the first observer on are rebuilt, so one that observes another object would be lost.
    let changed = case.changed_by(catalog, test.subject);
    let earlier = (1 << member.start.min(case.len() - 1)) - 1;
    let mut tail = case.statements[member.start..].iter();
    if observations == member.observations || tail.any(|it| it.slots() & earlier & !changed != 0) {
        return Ok(None);
    }

    let Some(draft) = Draft::of(catalog, case.statements[..member.start].to_vec()) else {
        return Ok(None);
    };
    let mut observer = Observer::new(runner);
    observer.draft = draft;
    for observation in observations {
        let Value::Slot(slot) = case.statements[test.subject].args[observation.argument] else {
            return Ok(None);
        };
        let observers = observers(catalog, observer.draft.type_of(slot), true);
        let Some(&(observing_op, op)) = observers.iter().find(|(_, op)| *op == observation.op)
        else {
            return Ok(None);
        };
        if !observer.add(slot, observing_op, op)? {
            return Ok(None);
        }
    }
    let case = observer.draft.finish();
    let Some(report) = runner.returned_values(&case)? else {
        return Ok(None);
    };
    let mut results = Seen::all_of(&report);
    results[..member.start].clone_from_slice(&test.results[..member.start]);
    Ok(Some(Test {
        case,
        results,
        ..test.clone()
    }))
}

/// Makes the assertions of the finished tests agree with each other.
pub fn harmonize(runner: &Runner<'_>, tests: &mut [Test]) -> Result<()> {
    share_observations(runner, tests)?;
    messages::pin_once(runner, tests)
}
