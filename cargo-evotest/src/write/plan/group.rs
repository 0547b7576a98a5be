//! Groups cases into test functions: by the call, by its outcome, and if needed by the set-up call before it.

use std::collections::BTreeMap;

use super::case::{Expectation, PlannedCase};
use super::features::Gate;
use super::fold::{Section, sections};
use super::outcome::CallOutcome;
use super::planner::Planner;
use super::theme::Theme;
use crate::model::catalog::OpId;
use crate::project::api::FunctionId;

/// An outcome with fewer cases than this is rare: it gets no test of its own if it can join others.
const OWN_TEST_CASES: usize = 3;
/// A group of at most this many cases is not split by outcome if only some of its outcomes are rare.
const SMALL_GROUP: usize = 10;
/// A test with several sections and more lines than this is split by the last call of its cases' set-up.
const TEST_LINES: usize = 16;

/// The cases of one test function.
#[derive(Clone)]
pub struct Behaviour {
    /// The call under test in the first case.
    pub subject: OpId,
    pub outcome: CallOutcome,
    /// The set-up call that sets this test apart from others of the same call, if one does.
    pub situation: Option<OpId>,
    pub theme: Theme,
    pub gate: Gate,
    pub expectation: Expectation,
    pub cases: Vec<usize>,
}

/// Groups numbered cases into test functions, which are returned in the order of the source under test.
pub fn behaviours(planner: &Planner<'_>, cases: &BTreeMap<usize, PlannedCase>) -> Vec<Behaviour> {
    let mut groups: BTreeMap<Key<'_>, Vec<usize>> = BTreeMap::new();
    for (&number, case) in cases {
        groups
            .entry(Key::of(planner, number, case, cases))
            .or_default()
            .push(number);
    }
    let mut behaviours = Vec::new();
    for (key, group) in groups {
        let mut add = |outcome: CallOutcome, theme, situation, own: Vec<usize>| {
            let first = &cases[&own[0]];
            behaviours.push(Behaviour {
                subject: first.subject,
                gate: first.gate.clone(),
                expectation: first.expectation.clone(),
                cases: own,
                outcome,
                situation,
                theme,
            });
        };
        if key.is_sequence {
            add(CallOutcome::Success(None), Theme::Sequence, None, group);
            continue;
        }
        let (unusual, ordinary): (Vec<usize>, Vec<usize>) = group.into_iter().partition(|number| {
            let case = &cases[number];
            case.theme.is_unusual() && matches!(case.outcome.general(), CallOutcome::Success(_))
        });
        for (outcome, part) in by_outcome(&ordinary, cases) {
            for (situation, own) in by_situation(planner, part, cases) {
                add(outcome.clone(), Theme::Ordinary, situation, own);
            }
        }
        if let Some(first) = unusual.first().map(|number| cases[number].theme) {
            let is_same = unusual.iter().all(|number| cases[number].theme == first);
            let theme = if is_same { first } else { Theme::Unusual };
            add(key.outcome, theme, None, unusual);
        }
    }
    behaviours.sort_by_key(|it| {
        let is_last = it.theme == Theme::Sequence;
        (
            is_last,
            planner.line_of(it.subject),
            it.outcome.general(),
            it.theme,
            it.situation,
        )
    });
    behaviours
}

/// What the cases of one test must have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Key<'a> {
    /// The name of the function under test, or of its type for a sequence of calls.
    name: &'a str,
    /// Free functions of different modules may share a name.
    free_function: Option<FunctionId>,
    outcome: CallOutcome,
    gate: &'a Gate,
    /// The case's own number if it cannot share a test, which makes the key unique.
    alone: Option<usize>,
    is_sequence: bool,
    pads: bool,
}

impl<'a> Key<'a> {
    fn of(
        planner: &Planner<'a>,
        number: usize,
        case: &'a PlannedCase,
        all: &BTreeMap<usize, PlannedCase>,
    ) -> Self {
        let subject = &planner.catalog[case.subject];
        let function = planner.function_of(case.subject);
        let owner = function.and_then(|it| it.owner.as_ref());
        // A panic ends its test, and a diagram's row is a behaviour by itself.
        let is_alone = case.expectation != Expectation::Passes
            || !matches!(
                case.outcome.general(),
                CallOutcome::Success(_) | CallOutcome::Failure(_) | CallOutcome::Titled(_)
            );
        let is_plain_twin = |other: &PlannedCase| {
            other.theme != Theme::Sequence
                && other.expectation == Expectation::Passes
                && planner.catalog[other.subject].name == subject.name
        };
        let is_sequence = case.theme == Theme::Sequence
            && !is_alone
            && owner.is_some()
            && all.values().any(is_plain_twin);
        let name = match (function, owner) {
            (_, Some(owner)) if is_sequence => owner.peeled().name(),
            // The impls of one method for std's number types share a test.
            (Some(function), Some(owner)) if owner.is_scalar() => &function.name,
            _ => &subject.name,
        };
        Self {
            name,
            free_function: subject.function.filter(|_| owner.is_none()),
            outcome: if is_sequence {
                CallOutcome::Success(None)
            } else {
                case.outcome.general()
            },
            gate: &case.gate,
            alone: is_alone.then_some(number),
            is_sequence,
            pads: !is_sequence && subject.pads(),
        }
    }
}

fn by_outcome(
    group: &[usize],
    cases: &BTreeMap<usize, PlannedCase>,
) -> BTreeMap<CallOutcome, Vec<usize>> {
    let outcomes = Vec::from_iter(group.iter().map(|it| &cases[it].outcome));
    let count = |outcome: &CallOutcome| outcomes.iter().filter(|it| **it == outcome).count();
    let mut rare = outcomes.clone();
    rare.retain(|it| count(it) < OWN_TEST_CASES);
    let is_merged = rare.iter().any(|outcome| *outcome != rare[0]);
    // In a small group, one or two cases with another outcome read best beside the rest.
    let is_small = group.len() <= SMALL_GROUP && !rare.is_empty() && rare.len() < group.len();
    let mut parts: BTreeMap<CallOutcome, Vec<usize>> = BTreeMap::new();
    for number in group {
        let own = &cases[number].outcome;
        let is_stray = *own == CallOutcome::Unchanged && rare.contains(&own);
        let is_general = is_small || is_stray || is_merged && rare.contains(&own);
        let outcome = if is_general {
            own.general()
        } else {
            own.clone()
        };
        parts.entry(outcome).or_default().push(*number);
    }
    parts
}

fn by_situation(
    planner: &Planner<'_>,
    group: Vec<usize>,
    cases: &BTreeMap<usize, PlannedCase>,
) -> BTreeMap<Option<OpId>, Vec<usize>> {
    let own: Vec<&PlannedCase> = group.iter().map(|number| &cases[number]).collect();
    let sections = sections(&own, true);
    let is_short = sections.iter().map(Section::lines).sum::<usize>() <= TEST_LINES;
    // If every case sets a builder option, the test is split even when short: no plain case could give it a name.
    let sets_option = |case: &&PlannedCase| {
        case.situation
            .is_some_and(|op| planner.catalog[op].is_builder_step())
    };
    if sections.len() == 1 || is_short && !own.iter().all(sets_option) {
        return BTreeMap::from([(None, group)]);
    }
    let mut by_call: BTreeMap<Option<&str>, Vec<usize>> = BTreeMap::new();
    for number in group {
        let name = cases[&number]
            .situation
            .map(|op| planner.catalog[op].name.as_str());
        by_call.entry(name).or_default().push(number);
    }
    let is_only_one = by_call.len() == 1;
    let mut parts: BTreeMap<Option<OpId>, Vec<usize>> = BTreeMap::new();
    for numbers in by_call.into_values() {
        let situation = cases[&numbers[0]].situation.filter(|_| !is_only_one);
        parts.entry(situation).or_default().extend(numbers);
    }
    parts
}
