//! A coverage target is one thing that a run can report: an entry, an outcome, a def-use pair, a killed mutant.

use evotest_runtime::model::{Body, BodyKind, Change, ConditionTest, Decision, End, Mutant};

use super::graph::Graph;
use super::ids::{BodyId, TargetId};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum TargetKind {
    /// No probe reports the target, or it lies in dead code.
    #[default]
    Unused,
    Entry,
    Branch,
    /// An outcome of a comparison at which control does not divide.
    Value,
    Pair,
    Boundary,
    Mutant,
    /// One way through the operands of a compound condition.
    Vector,
    /// A row of a diagram's table, or two transitions one after the other.
    Row,
    /// An operation that may panic. It is no goal of a test, and runs only come near it.
    PanicSite,
}

#[derive(Clone, Debug, Default)]
pub struct CoverageTarget {
    pub kind: TargetKind,
    pub body: BodyId,
    /// The nearest coverage target that every run passes before this one.
    pub parent: Option<TargetId>,
    pub line: u32,
    pub label: String,
}

/// Whether a coverage target is an outcome with no code of its own: an `else` that is left out, or the return of a `?`.
pub fn is_bare(body: &Body, target: TargetId) -> bool {
    let is_its =
        |it: &&Decision| it.target + 1 == target.0 && !matches!(it.test, ConditionTest::Arms(_));
    let Some(decision) = body.decisions.iter().find(is_its) else {
        return false;
    };
    let mut start = decision.outcomes[1].block;
    let mut terms = body.compounds.iter().flat_map(|it| &it.terms);
    if terms.any(|it| it.exits.1 == start)
        && let End::Goto(next) = body.blocks[start as usize].end
    {
        start = next;
    }
    let block = &body.blocks[start as usize];
    let is_join = || body.blocks.iter().filter(|it| it.end == block.end).count() > 1;
    block.lines.is_empty()
        && match block.end {
            End::Exit => true,
            End::Goto(_) => is_join(),
            End::Decide(_) => false,
        }
}

/// Fills in those of `targets` that belong to the live code of one body.
pub fn describe(
    body: BodyId,
    graph: &Graph<'_>,
    has_boundaries: bool,
    targets: &mut [CoverageTarget],
) {
    let model = graph.body;
    if model.kind != BodyKind::Macro {
        targets[TargetId::entry(model)] = entry(body, model);
    }
    for decision in &model.decisions {
        if graph.is_live(decision.block) {
            let parent = graph.guard(decision.block);
            describe_outcomes(body, decision, parent, targets);
            if has_boundaries {
                describe_boundaries(body, decision, parent, targets);
            }
        }
    }
    for panic_site in model
        .panic_sites
        .iter()
        .filter(|it| graph.is_live(it.block))
    {
        targets[TargetId(panic_site.target)] = CoverageTarget {
            kind: TargetKind::PanicSite,
            body,
            parent: graph.guard(panic_site.block),
            line: panic_site.line,
            label: String::new(),
        };
    }
    for mutant in &model.mutants {
        if graph.is_live(mutant.block) {
            targets[TargetId(mutant.target)] = CoverageTarget {
                kind: TargetKind::Mutant,
                body,
                parent: infection_target(graph, mutant, has_boundaries),
                line: mutant.line,
                label: mutant.label.clone(),
            };
        }
    }
}

fn entry(body: BodyId, model: &Body) -> CoverageTarget {
    let label = match model.kind {
        BodyKind::Closure => "the closure is called",
        _ => "it is called",
    };
    CoverageTarget {
        kind: TargetKind::Entry,
        body,
        parent: None,
        line: model.line,
        label: label.to_owned(),
    }
}

fn describe_outcomes(
    body: BodyId,
    decision: &Decision,
    parent: Option<TargetId>,
    targets: &mut [CoverageTarget],
) {
    for (target, outcome) in TargetId::outcomes(decision).zip(&decision.outcomes) {
        let kind = if decision.silent_target() == Some(target.0) {
            TargetKind::Unused
        } else if decision.branches {
            TargetKind::Branch
        } else {
            TargetKind::Value
        };
        targets[target] = CoverageTarget {
            kind,
            body,
            parent,
            line: outcome.line,
            label: outcome.label.clone(),
        };
    }
}

fn describe_boundaries(
    body: BodyId,
    decision: &Decision,
    parent: Option<TargetId>,
    targets: &mut [CoverageTarget],
) {
    let Some(first) = decision.boundary else {
        return;
    };
    let outcome = &decision.outcomes[0];
    let condition = outcome.label.trim_end_matches(" is true");
    for (target, words) in (first..).zip(["is at its edge", "is one past its edge"]) {
        targets[TargetId(target)] = CoverageTarget {
            kind: TargetKind::Boundary,
            body,
            parent,
            line: outcome.line,
            label: format!("{condition} {words}"),
        };
    }
}

/// The coverage target that a run must pass for the mutant to change its state.
fn infection_target(graph: &Graph<'_>, mutant: &Mutant, has_boundaries: bool) -> Option<TargetId> {
    let exact = match mutant.change {
        // The first outcome is the true one, and a forced outcome shows only where the code takes the other.
        Change::Always(decision, outcome) => Some(decision + u32::from(outcome)),
        Change::Edge(target) if has_boundaries => {
            let mut decisions = graph.body.decisions.iter();
            decisions
                .find(|decision| decision.target == target)
                .and_then(|decision| decision.boundary)
        }
        _ => None,
    };
    exact.map(TargetId).or_else(|| graph.guard(mutant.block))
}
