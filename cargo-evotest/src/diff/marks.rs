//! Links each edited line to the coverage targets and calls that show that a run has reached the line or used it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use evotest_runtime::model::{Body, BodyKind, ConditionTest};
use evotest_runtime::protocol::Report;

use crate::build::instrumented::InstrumentedCopy;
use crate::model::catalog::{Catalog, OpId};
use crate::model::goals::{BodyId, Goals, Graph, TargetId};
use crate::model::test_case::TestCase;
use crate::project::api::Api;
use crate::project::source::conditions::LeftOut;
use crate::project::source::edits::{EditId, SourceEdit};
use crate::project::source::outline::OutlineKind;
use crate::project::source::users::Users;
use crate::project::source::{SiteId, definitions};

/// Says that a run which passes `trigger` has been affected by `edit`.
pub struct EditMark {
    pub edit: EditId,
    /// The edited lines that such a run has certainly reached. Empty if the trigger proves nothing about single lines.
    pub lines: Vec<u32>,
    pub trigger: Trigger,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trigger {
    CoverageTarget {
        target: TargetId,
        /// The function or macro rule that contains the target.
        body: BodyId,
        /// The outcomes of the decisions on the edited line. Empty if the target only leads to a use of the edit.
        outcomes: Vec<TargetId>,
    },
    /// A call of something that has no probes, such as a derived method or a public constant.
    Call(OpId),
}

/// Finds the marks of edits in one revision of a library or binary.
pub struct Marker<'a> {
    pub instrumented: &'a InstrumentedCopy,
    pub users: Users<'a>,
    pub goals: &'a Goals,
    pub catalog: &'a Catalog,
    /// The API that `catalog` was made from.
    pub api: &'a Api,
    pub left_out: &'a BTreeMap<&'a Path, Vec<LeftOut>>,
}

impl Marker<'_> {
    /// The marks of one edit. `file` and `lines` say where the edit is in this revision.
    pub fn marks(
        &self,
        id: EditId,
        edit: &SourceEdit,
        file: &Path,
        lines: &[u32],
    ) -> Vec<EditMark> {
        let mark = |lines, trigger| EditMark {
            edit: id,
            lines,
            trigger,
        };
        let mut marks = Vec::new();
        let mut unprobed = Vec::new();
        for &line in lines.iter().filter(|&&it| self.is_compiled(file, it)) {
            let triggers = self.triggers_at(file, line, true);
            if triggers.is_empty() {
                unprobed.push(line);
            }
            marks.extend(triggers.into_iter().map(|it| mark(vec![line], it)));
        }
        if unprobed.is_empty() {
            return marks;
        }
        // A call of an edited function does not show that any particular line of it ran.
        if edit.kind == OutlineKind::Function {
            unprobed.clear();
        }
        let calls = self.calls(edit, file).into_iter();
        let mut triggers = BTreeSet::from_iter(calls.map(Trigger::Call));
        for (file, line) in self.users.lines(edit, file) {
            if self.is_compiled(file, line) {
                triggers.extend(self.triggers_at(file, line, false));
            }
        }
        marks.extend(triggers.into_iter().map(|it| mark(unprobed.clone(), it)));
        marks
    }

    fn is_compiled(&self, file: &Path, line: u32) -> bool {
        let mut left_out = self.left_out.get(file).into_iter().flatten();
        !left_out.any(|it| it.lines.contains(&line))
    }

    /// The operations that call the edited item, or a derived method of it.
    fn calls(&self, edit: &SourceEdit, file: &Path) -> Vec<OpId> {
        let names = self.users.names(edit, file);
        let is_call = |&op: &OpId| {
            let function = self.catalog[op].function.map(|it| &self.api[it]);
            function.is_some_and(|it| {
                let owner = it.owner.as_ref().filter(|_| it.is_derived);
                let name = owner.map_or(it.name.as_str(), |it| it.peeled().short_name());
                it.is_local && names.contains(name)
            })
        };
        self.catalog.op_ids().filter(is_call).collect()
    }

    /// The coverage target that leads to a line, once for each expansion of the innermost function or macro around it.
    fn triggers_at(&self, file: &Path, line: u32, is_edited: bool) -> Vec<Trigger> {
        let goals = self.goals;
        let Some(site) = site_at(self.instrumented, &self.users, file, line) else {
            return Vec::new();
        };
        let bodies = Vec::from_iter(goals.body_ids().filter(|&it| goals.site(it) == site));
        // A constant or a type that is defined inside a function holds for the whole of it.
        let own = &self.instrumented.sites[site].site;
        let mut defined = self
            .instrumented
            .definitions
            .get(file)
            .into_iter()
            .flatten();
        let is_local_definition = own.is_function
            && defined.any(|it| {
                it.kind != definitions::DefinitionKind::Function
                    && it.lines.contains(&line)
                    && own.lines.start() < it.lines.start()
            });
        let trigger = |&outer: &BodyId| {
            let models = bodies.iter().map(|&it| goals.model(it));
            let occurrence = goals.model(outer).occurrence;
            let models = Vec::from_iter(models.filter(|it| it.occurrence == occurrence));
            let starts = Vec::from_iter(models.iter().flat_map(|it| starts(it)));
            let earlier = starts
                .iter()
                .rev()
                .filter(|(start, _)| *start <= line && !is_local_definition);
            let &(_, target) = earlier.max_by_key(|(start, _)| *start).or(starts.first())?;
            let decisions = models.iter().flat_map(|it| &it.decisions);
            let outcomes = decisions.flat_map(|it| TargetId::outcomes(it).zip(&it.outcomes));
            let outcomes = outcomes.filter(|(_, outcome)| is_edited && outcome.line == line);
            Some(Trigger::CoverageTarget {
                target,
                body: outer,
                outcomes: outcomes.map(|it| it.0).collect(),
            })
        };
        let outer = bodies
            .iter()
            .filter(|&&it| goals.model(it).kind != BodyKind::Closure);
        outer.filter_map(trigger).collect()
    }
}

/// The innermost instrumented function or macro around a line, or else the function whose attribute is on that line.
pub fn site_at(
    instrumented: &InstrumentedCopy,
    users: &Users<'_>,
    file: &Path,
    line: u32,
) -> Option<SiteId> {
    let around = |line: u32| {
        let sites = SiteId::enumerate(&instrumented.sites);
        let around = sites.filter(|(_, it)| it.file == file && it.site.lines.contains(&line));
        Some(around.max_by_key(|(_, it)| *it.site.lines.start())?.0)
    };
    around(line).or_else(|| around(users.end_of_function(file, line)?))
}

/// The lines on which code starts, each with the coverage target that leads there. Within a line, in running order.
fn starts(body: &Body) -> Vec<(u32, TargetId)> {
    let graph = Graph::new(body);
    let mut starts =
        Vec::from_iter((body.kind != BodyKind::Macro).then(|| (body.line, TargetId::entry(body))));
    for (number, block) in (0..)
        .zip(&body.blocks)
        .filter(|(number, _)| graph.is_live(*number))
    {
        let Some(guard) = graph.guard(number) else {
            continue;
        };
        starts.extend(block.lines.iter().map(|&line| (line, guard)));
        for decision in body.decisions.iter().filter(|it| it.block == number) {
            for (target, outcome) in TargetId::outcomes(decision).zip(&decision.outcomes) {
                let is_arm = matches!(decision.test, ConditionTest::Arms(_))
                    && decision.silent_target() != Some(target.0);
                starts.push((outcome.line, if is_arm { target } else { guard }));
            }
        }
    }
    starts
}

/// The marks whose triggers a run of `case` has passed.
pub fn passed<'a>(marks: &'a [EditMark], case: &TestCase, report: &Report) -> Vec<&'a EditMark> {
    let hits: BTreeSet<TargetId> = TargetId::hits(report).collect();
    let started = case.statements.iter().take(report.results.len() + 1);
    let calls = Vec::from_iter(started.map(|it| it.op));
    let is_passed = |mark: &&EditMark| match &mark.trigger {
        Trigger::CoverageTarget { target, .. } => hits.contains(target),
        Trigger::Call(op) => calls.contains(op),
    };
    marks.iter().filter(is_passed).collect()
}
