//! The tests that are being added to one file, and how each is mended when something is wrong.
//!
//! A failing test with several cases does not say which case is at fault. So it is split into one function for each
//! case, and joined again from the cases that pass.

use std::collections::{BTreeMap, BTreeSet};

use super::lints;
use crate::maintain::read::StoredFile;
use crate::maintain::splice::Extension;
use crate::model::finding::{FindingKind, Symptom};
use crate::model::syntax::Expr;
use crate::refine::{Purpose, Test};
use crate::write::Status;
use crate::write::plan::{
    self, Behaviour, Expectation, PlannedCase, Planner, Section, Step, Style, number,
};
use crate::write::print::{self, TestFunction};

/// A generated test case that may be added to the file.
pub struct Candidate<'a> {
    pub test: &'a Test,
    pub case: PlannedCase,
    style: Style,
    pub status: Status,
}

/// How a group of cases is printed, from the most compact way to the least.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// The cases are added to the stored test with this index.
    Extension(usize),
    Tables,
    Paragraphs,
    /// Each case is a test function of its own.
    Apart,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Compile,
    Run,
}

/// The cases that are written as one test function.
pub struct Group {
    pub behaviour: Behaviour,
    /// The function's name, followed by the names to fall back on if that is taken.
    names: Vec<String>,
    form: Form,
    /// If set, the cases are printed as separate functions until this phase passes, to find the one at fault.
    split_for: Option<Phase>,
    /// Whether splitting the group has revealed a case that fails by itself.
    has_culprit: bool,
    pub allowed: BTreeSet<String>,
}

pub struct Additions<'a> {
    planner: &'a Planner<'a>,
    stored: &'a StoredFile,
    /// The cases to add, by the number that the caller gave each.
    pub candidates: BTreeMap<usize, Candidate<'a>>,
    pub groups: Vec<Group>,
}

impl Group {
    pub fn name(&self) -> &str {
        &self.names[0]
    }

    fn is_apart(&self) -> bool {
        self.split_for.is_some() || self.form == Form::Apart
    }

    /// Lists the name and the cases of each function that the group is printed as.
    pub fn functions(&self) -> Vec<(String, Vec<usize>)> {
        let cases = &self.behaviour.cases;
        if self.is_apart() && cases.len() > 1 {
            let alone = |&case: &usize| (format!("{}_case_{case}", self.name()), vec![case]);
            return cases.iter().map(alone).collect();
        }
        Vec::from_iter((!cases.is_empty()).then(|| (self.name().to_owned(), cases.clone())))
    }
}

impl<'a> Additions<'a> {
    pub fn new(planner: &'a Planner<'a>, stored: &'a StoredFile) -> Self {
        Self {
            planner,
            stored,
            candidates: BTreeMap::new(),
            groups: Vec::new(),
        }
    }

    /// Groups and names some more tests. `gone` are the stored tests that are being removed.
    pub fn add(&mut self, tests: Vec<(usize, &'a Test, PlannedCase)>, gone: &BTreeSet<usize>) {
        let cases = tests
            .iter()
            .filter(|(_, _, case)| case.why_unsafe.is_none())
            .map(|(number, _, case)| (*number, case.clone()))
            .collect();
        let behaviours = plan::behaviours(self.planner, &cases);
        let names = plan::names(self.planner, &behaviours, &cases);
        for (number, test, case) in tests {
            let candidate = Candidate {
                status: case.why_unsafe.map_or(Status::Added, Status::Withheld),
                test,
                case,
                style: Style::Plain,
            };
            self.candidates.insert(number, candidate);
        }
        for (behaviour, names) in behaviours.into_iter().zip(names) {
            let mut group = Group {
                behaviour,
                names,
                form: Form::Tables,
                split_for: None,
                has_culprit: false,
                allowed: BTreeSet::new(),
            };
            self.settle_name(&mut group, gone, true);
            self.groups.push(group);
        }
    }

    /// Merges the group into a matching stored test if there is one, or else gives it a name that is not taken.
    fn settle_name(&self, group: &mut Group, gone: &BTreeSet<usize>, may_extend: bool) {
        let outline = &self.stored.outline;
        let is_taken = |name: &str| self.groups.iter().any(|other| other.name() == name);
        let is_open = |test: &usize| {
            may_extend
                && !gone.contains(test)
                && !is_taken(&outline.tests[*test].name)
                && self.can_join(group, *test)
        };
        if let Some(test) = (0..outline.tests.len()).find(is_open) {
            group.names.insert(0, outline.tests[test].name.clone());
            group.form = Form::Extension(test);
            return;
        }
        let is_gone = |name: &str| gone.iter().any(|&test| outline.tests[test].name == name);
        let is_free = |name: &String| !is_taken(name) && (!outline.has(name) || is_gone(name));
        let free = group.names.iter().position(is_free);
        group.names.drain(..free.unwrap_or_default());
        group.form = Form::Tables;
    }

    /// Whether the group may extend stored test `number`, which must have its name or cases like all of its own.
    fn can_join(&self, group: &Group, number: usize) -> bool {
        let test = &self.stored.outline.tests[number];
        let condition = print::condition(&group.behaviour.gate).map(|it| it.replace(' ', ""));
        let is_plain = !test.is_ignored && !test.should_panic && !test.is_format_1;
        let is_read = test.cases.iter().all(|case| !case.steps.is_empty());
        let passes = group.behaviour.expectation == Expectation::Passes;
        let has_twin = |case: &PlannedCase| {
            test.cases.iter().any(|old| {
                let is_alike = match old.table {
                    Some(table) => test.tables[table].table.row_for(&case.steps).is_some(),
                    None => {
                        plain_call(&old.steps).is_some_and(|it| Some(it) == plain_call(&case.steps))
                    }
                };
                is_alike && plan::name_stays_true(&test.name, &old.steps, &case.steps)
            })
        };
        let is_alike = test.name == group.name()
            || self.cases(&group.behaviour.cases).into_iter().all(has_twin);
        passes && is_plain && is_read && test.condition == condition && is_alike
    }

    fn cases(&self, numbers: &[usize]) -> Vec<&PlannedCase> {
        numbers
            .iter()
            .map(|number| &self.candidates[number].case)
            .collect()
    }

    pub fn functions(&self) -> Vec<(&Group, TestFunction)> {
        let mut functions = Vec::new();
        let is_new = |group: &&Group| !matches!(group.form, Form::Extension(_));
        for group in self.groups.iter().filter(is_new) {
            for (name, cases) in group.functions() {
                let function = TestFunction {
                    name,
                    gate: group.behaviour.gate.clone(),
                    expectation: group.behaviour.expectation.clone(),
                    allowed: group.allowed.clone(),
                    sections: plan::sections(&self.cases(&cases), group.form == Form::Tables),
                };
                functions.push((group, function));
            }
        }
        functions
    }

    /// The rows and statements to add to stored tests, by the index of the test.
    pub fn extensions(&self) -> BTreeMap<usize, Extension> {
        let mut extensions = BTreeMap::new();
        for group in &self.groups {
            if let Form::Extension(test) = group.form
                && !group.behaviour.cases.is_empty()
            {
                extensions.insert(test, self.extension(test, &group.behaviour.cases));
            }
        }
        extensions
    }

    fn extension(&self, test: usize, cases: &[usize]) -> Extension {
        let stored = self.stored;
        let mut rows = Vec::new();
        let mut rest = Vec::new();
        for case in self.cases(cases) {
            let row = stored.case_ids(test).find_map(|id| {
                let table = stored.case(id).table?;
                let mut calls = stored.recovered(id)?.statements.iter();
                calls.find(|it| it.op == case.subject)?;
                let layout = &stored.outline.tests[test].tables[table].table;
                Some((table, layout.row_for(&case.steps)?))
            });
            match row {
                Some(row) => rows.push(row),
                None => rest.push(case),
            }
        }
        let sections: Vec<Section> = plan::sections(&rest, true);
        Extension { rows, sections }
    }

    /// Finds the printed function with this name, and returns the index of its group and its cases.
    fn find(&self, function: &str) -> Option<(usize, Vec<usize>)> {
        self.groups.iter().enumerate().find_map(|(index, group)| {
            let (_, cases) = group
                .functions()
                .into_iter()
                .find(|(name, _)| name == function)?;
            Some((index, cases))
        })
    }

    pub fn group_of(&self, function: &str) -> Option<&Group> {
        Some(&self.groups[self.find(function)?.0])
    }

    pub fn reject(&mut self, number: usize, status: Status) {
        self.candidates
            .entry(number)
            .and_modify(|it| it.status = status);
        for group in &mut self.groups {
            group.behaviour.cases.retain(|&case| case != number);
        }
    }

    /// Plans a case again in a more explicit style. Returns false if it already has that style.
    fn restyle(&mut self, number: usize, style: Style) -> bool {
        let candidate = self.candidates.get_mut(&number);
        let Some(candidate) = candidate.filter(|it| it.style < style) else {
            return false;
        };
        candidate.style = style;
        candidate.case = self.planner.case(candidate.test, style);
        true
    }

    /// Rewrites a case so that it does not raise `lint`. Returns false if no such rewrite is known.
    fn rewrite_for_lint(&mut self, number: usize, lint: &str) -> bool {
        let Some(Candidate { case, .. }) = self.candidates.get_mut(&number) else {
            return false;
        };
        let rewritten = |step| lints::rewritten(step, lint);
        let steps: Vec<Step> = case.steps.iter().flat_map(rewritten).collect();
        std::mem::replace(&mut case.steps, steps) != case.steps
    }

    /// Gives a group that was to extend a stored test a function of its own. Returns false for any other group.
    fn detach(&mut self, index: usize) -> bool {
        if !matches!(self.groups[index].form, Form::Extension(_)) {
            return false;
        }
        let mut group = self.groups.remove(index);
        self.settle_name(&mut group, &BTreeSet::new(), false);
        self.groups.insert(index, group);
        true
    }

    /// Splits, rewrites or drops the new functions that failed in `phase`. `faults` maps their names to the causes.
    pub fn blame(&mut self, phase: Phase, faults: &BTreeMap<String, String>) {
        // Rejecting a case renames the other functions of its group, so all are looked up first.
        let found = faults
            .iter()
            .filter_map(|(name, cause)| Some((self.find(name)?, cause)));
        for ((index, cases), cause) in Vec::from_iter(found) {
            if self.detach(index) {
                continue;
            }
            let [case] = cases[..] else {
                self.groups[index].split_for = Some(phase);
                self.groups[index].has_culprit = false;
                continue;
            };
            self.groups[index].has_culprit = true;
            let reason = match phase {
                Phase::Compile if self.restyle(case, Style::Pedantic) => continue,
                Phase::Compile => "it does not compile",
                Phase::Run => "the plain crate behaves otherwise",
            };
            self.reject(case, Status::Dropped(format!("{reason}: {cause}")));
        }
    }

    /// Silences a lint in a new function, by a rewrite or else an `allow`. Returns false if nothing changed.
    pub fn fix_lint(&mut self, function: &str, lint: &str) -> bool {
        let Some((index, cases)) = self.find(function) else {
            return false;
        };
        let rewritten = cases
            .iter()
            .filter(|&&case| self.rewrite_for_lint(case, lint));
        if rewritten.count() > 0 {
            return true;
        }
        self.detach(index) || self.groups[index].allowed.insert(lint.to_owned())
    }

    /// Joins the groups that were split for `phase`, which has now passed. Returns false if there are none.
    pub fn end_splits(&mut self, phase: Phase) -> bool {
        let mut has_changed = false;
        let is_split = |group: &&mut Group| group.split_for == Some(phase);
        for group in self.groups.iter_mut().filter(is_split) {
            group.split_for = None;
            has_changed = true;
            // Every case passes alone, so the way of combining them was at fault, and a simpler one is tried.
            if !group.has_culprit {
                group.form = match group.form {
                    Form::Tables => Form::Paragraphs,
                    _ => Form::Apart,
                };
            }
        }
        has_changed
    }

    /// Lists each new reproducer: its function's name, the symptom that it must show, and its first case.
    pub fn reproducers(&self) -> Vec<(String, Symptom, usize)> {
        let functions = self.groups.iter().flat_map(Group::functions);
        let reproducer = |(name, cases): (String, Vec<usize>)| {
            Some((name, self.fault(cases[0])?.symptom(), cases[0]))
        };
        functions.filter_map(reproducer).collect()
    }

    /// The kind of fault that a candidate reproduces, or `None` for an ordinary test.
    fn fault(&self, number: usize) -> Option<&FindingKind> {
        match &self.candidates[&number].test.purpose {
            Purpose::Reproduces(finding) => Some(&finding.kind),
            Purpose::Passes | Purpose::Panics(_) => None,
        }
    }

    /// Drops a reproducer that shows no fault when the crate is built without probes.
    pub fn refute(&mut self, number: usize) {
        let excuse = self
            .fault(number)
            .and_then(|it| it.why_a_reproducer_may_pass());
        let status = excuse.map_or(Status::Refuted, |it| Status::Dropped(it.to_owned()));
        self.reject(number, status);
    }
}

/// Identifies the function that a case of one statement calls, if all its arguments are literal numbers.
fn plain_call(steps: &[Step]) -> Option<String> {
    let [only] = steps else { return None };
    let call = &only.operands[0];
    let is_literal = |argument: &Expr| number::evaluate(argument).is_some();
    call.operands.iter().all(is_literal).then(|| call.key())
}
