//! Groups cases by behaviour: what is called, what comes of it, and if need be after what.

use std::collections::BTreeMap;

use super::case::{Expectation, PlannedCase};
use super::features::Gate;
use super::fold::{Section, sections};
use super::outcome::CallOutcome;
use super::planner::Planner;
use super::theme::Theme;
use crate::model::catalog::OpId;
use crate::project::api::FunctionId;

/// An outcome with fewer cases has no test of its own, if it can join others.
const OWN_TEST_CASES: usize = 3;
/// Nor has any outcome of so few cases in all, if one of them is rare.
const SMALL_GROUP: usize = 10;
/// A longer test with several sections is split by what its cases do first.
const TEST_LINES: usize = 16;

/// What the cases of a test do before their call, where that is what sets the test apart.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Situation {
    Any,
    After(OpId),
}

/// The cases of one test function.
#[derive(Clone)]
pub struct Behaviour {
    /// The call under test in its first case.
    pub subject: OpId,
    pub outcome: CallOutcome,
    pub situation: Situation,
    pub theme: Theme,
    pub gate: Gate,
    pub expectation: Expectation,
    pub cases: Vec<usize>,
}

/// Each case is in one behaviour, by its number. They come in the order of the source.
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
            add(
                CallOutcome::Success(None),
                Theme::Sequence,
                Situation::Any,
                group,
            );
            continue;
        }
        let (unusual, ordinary) = by_theme(group, cases);
        for (outcome, part) in by_outcome(&ordinary, cases) {
            for (situation, own) in by_situation(planner, part, cases) {
                add(outcome.clone(), Theme::Ordinary, situation, own);
            }
        }
        if let Some(first) = unusual.first().map(|number| cases[number].theme) {
            let is_same = unusual.iter().all(|number| cases[number].theme == first);
            add(
                key.outcome,
                if is_same { first } else { Theme::Unusual },
                Situation::Any,
                unusual,
            );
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
    /// Of the function, or for a sequence of its type.
    name: &'a str,
    /// Free functions of different modules may share a name.
    free_function: Option<FunctionId>,
    outcome: CallOutcome,
    gate: &'a Gate,
    /// The number of a case that can share no test.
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
        let function = subject.function.map(|it| &planner.api.functions[it]);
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
            // The impls for each of std's numbers are one behaviour.
            (Some(function), Some(owner)) if owner.is_scalar() => &function.name,
            _ => &subject.name,
        };
        Self {
            name,
            free_function: if owner.is_none() {
                subject.function
            } else {
                None
            },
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

/// The successes that have an unusual input, and the other cases.
fn by_theme(group: Vec<usize>, cases: &BTreeMap<usize, PlannedCase>) -> (Vec<usize>, Vec<usize>) {
    group.into_iter().partition(|number| {
        let case = &cases[number];
        case.theme.is_unusual() && matches!(case.outcome.general(), CallOutcome::Success(_))
    })
}

impl Planner<'_> {
    /// Where the function that an operation calls stands in its file.
    pub fn line_of(&self, op: OpId) -> u32 {
        let function = self.catalog[op].function;
        function.map_or(0, |it| self.api.functions[it].line)
    }
}

fn by_outcome(
    group: &[usize],
    cases: &BTreeMap<usize, PlannedCase>,
) -> BTreeMap<CallOutcome, Vec<usize>> {
    let count = |outcome: &CallOutcome| {
        group
            .iter()
            .filter(|it| cases[it].outcome == *outcome)
            .count()
    };
    let is_rare = |number: &&usize| count(&cases[number].outcome) < OWN_TEST_CASES;
    let rare: Vec<&CallOutcome> = group
        .iter()
        .filter(is_rare)
        .map(|it| &cases[it].outcome)
        .collect();
    let is_merged = rare.iter().any(|outcome| *outcome != rare[0]);
    // One or two stray successes say most beside the others.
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
) -> BTreeMap<Situation, Vec<usize>> {
    let own: Vec<&PlannedCase> = group.iter().map(|number| &cases[number]).collect();
    let sections = sections(&own, true);
    let is_short = sections.iter().map(Section::lines).sum::<usize>() <= TEST_LINES;
    // Cases that each set another option have no plain one among them for a name to be about.
    let sets_option = |case: &&PlannedCase| {
        case.situation
            .is_some_and(|op| planner.catalog[op].is_builder_step())
    };
    if sections.len() == 1 || is_short && !own.iter().all(sets_option) {
        return BTreeMap::from([(Situation::Any, group)]);
    }
    let mut by_call: BTreeMap<Option<&str>, Vec<usize>> = BTreeMap::new();
    for number in group {
        let name = cases[&number]
            .situation
            .map(|op| planner.catalog[op].name.as_str());
        by_call.entry(name).or_default().push(number);
    }
    let is_only_one = by_call.len() == 1;
    let mut parts: BTreeMap<Situation, Vec<usize>> = BTreeMap::new();
    for numbers in by_call.into_values() {
        let situation = match cases[&numbers[0]].situation {
            Some(_) if is_only_one => Situation::Any,
            Some(op) => Situation::After(op),
            None => Situation::Any,
        };
        parts.entry(situation).or_default().extend(numbers);
    }
    parts
}
