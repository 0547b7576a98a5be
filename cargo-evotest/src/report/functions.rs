//! Says for each function what its tests cover, or why it has none.

use std::collections::BTreeSet;

use evotest_runtime::model::{BodyKind, Level};
use evotest_runtime::protocol::Ending;

use super::{BasisPath, Function, Missed, Status, Tally, anatomy, tables};
use crate::api::FunctionId;
use crate::catalog::{Op, UNREACHABLE};
use crate::goals::coverage::{Coverage, Footprint};
use crate::goals::mcdc::ROW_LIMIT;
use crate::goals::order::PathOrder;
use crate::goals::{BodyId, Criterion, EDGE_LIMIT, PointId, PointKind};
use crate::search::archive::Archive;
use crate::selection::Part;
use crate::subject::Subject;

/// What came of a search.
pub struct Results<'a> {
    pub archive: &'a Archive<'a>,
    /// Of the tests that are in the tree.
    pub coverage: Coverage<'a>,
    /// Of the crate's own tests, if the run fills their gaps.
    pub before: Option<Coverage<'a>>,
    /// The written tests, by name.
    pub tests: Vec<(String, &'a Footprint)>,
    /// The tests that could not be written, each with the reason.
    pub lost: Vec<(&'a Footprint, &'a str)>,
    pub approached: BTreeSet<PointId>,
    pub path_order: PathOrder,
    pub only_measures: bool,
    pub wants_anatomy: bool,
}

/// The functions that have code of the user's, by their index in the API model.
pub fn listed<'s>(subject: &'s Subject<'_>) -> impl Iterator<Item = FunctionId> + 's {
    let has_code = |function: &crate::api::Function| {
        function.is_local && !function.is_derived && !function.is_constant
    };
    subject
        .api
        .function_ids()
        .filter(move |&index| has_code(&subject.api.functions[index]))
}

fn unfocused(subject: &Subject<'_>, index: FunctionId) -> Option<&'static str> {
    subject
        .unfocused
        .get(&subject.api.functions[index].body?.0)
        .copied()
}

/// Why no test can call a function directly. `None` if one can.
pub fn obstacle(subject: &Subject<'_>, index: FunctionId) -> Option<String> {
    if let Some(reason) = unfocused(subject, index) {
        return Some(reason.to_owned());
    }
    let catalog = &subject.problem.catalog;
    let ops: Vec<&Op> = catalog
        .ops
        .iter()
        .filter(|op| op.function == Some(index))
        .collect();
    Some(match subject.choices[index].part {
        Part::Excluded(reason) | Part::Callee(reason) => reason.to_owned(),
        Part::Helper => "it is not selected".to_owned(),
        Part::Target if ops.iter().any(|op| op.is_usable()) => return None,
        Part::Target => {
            let lacking = ops
                .iter()
                .flat_map(|op| &op.params)
                .find(|param| catalog[param.ty].cost >= UNREACHABLE);
            let lacking = lacking
                .map(|param| format!("no way is known to make a `{}`", catalog[param.ty].label));
            let refused = ops
                .iter()
                .find_map(|op| op.withdrawn.as_ref())
                .map(|error| format!("a call does not compile: {error}"));
            refused
                .or(lacking)
                .or(subject.obstacles.get(&index).cloned())
                .unwrap_or_else(|| "no way is known to make its arguments".to_owned())
        }
    })
}

/// Why a function has no test, when nothing kept the search from calling it.
fn mishap(
    subject: &Subject<'_>,
    results: &Results<'_>,
    index: FunctionId,
    entry: Option<PointId>,
) -> Option<String> {
    let (catalog, archive) = (&subject.problem.catalog, results.archive);
    let lost = results
        .lost
        .iter()
        .find(|(footprint, _)| entry.is_some_and(|entry| footprint.has(entry)));
    let stopped = archive
        .stops
        .iter()
        .find(|((op, _), _)| catalog[*op].function == Some(index))
        .map(|(_, fault)| match fault.ending {
            Ending::Denied => {
                "it changes files, uses the network, starts a program or reads standard input"
            }
            Ending::Exited => "it exits the process",
            Ending::FoundFile => "it depends on the files of this machine",
            Ending::HeldSecret => "it holds a value from the environment",
            Ending::Slept => "it sleeps",
            Ending::OutOfMemory => "it runs out of memory",
            Ending::OutOfFuel | Ending::TimedOut => "it does not return in time",
            _ => "it crashes",
        });
    let panicked = archive
        .panics
        .iter()
        .any(|fault| entry.is_some_and(|entry| fault.entry.footprint.has(entry)));
    lost.map(|(_, reason)| *reason)
        .or(stopped)
        .or(panicked.then_some("each call that was tried panics"))
        .map(str::to_owned)
}

/// Types are not known when probes are put in. A boundary or a mutant that runs pass by without a word is not of numbers.
fn exists(subject: &Subject<'_>, results: &Results<'_>, point: PointId) -> bool {
    let (archive, it) = (results.archive, subject.problem.goals.point(point));
    let is_silent = !archive.is_reached(point)
        && !results.coverage.has(point)
        && archive.nearest[point].is_none();
    match it.kind {
        PointKind::Unused => false,
        PointKind::Boundary | PointKind::Mutant => {
            !is_silent
                || results.approached.contains(&point)
                || !it.parent.is_some_and(|parent| results.coverage.has(parent))
        }
        _ => true,
    }
}

pub fn describe(subject: &Subject<'_>, results: &Results<'_>) -> Vec<Function> {
    let goals = &subject.problem.goals;
    let mut points: Vec<Vec<PointId>> = vec![Vec::new(); goals.bodies.len()];
    goals
        .point_ids()
        .filter(|&point| exists(subject, results, point))
        .for_each(|point| points[goals.point(point).body].push(point));
    let mut bodies: Vec<Vec<BodyId>> = vec![Vec::new(); subject.api.functions.len()];
    BodyId::enumerate(&subject.owners)
        .for_each(|(body, owner)| owner.iter().for_each(|&owner| bodies[owner].push(body)));
    let function = |index: FunctionId| {
        let (declared, own) = (
            &subject.api.functions[index],
            bodies[index]
                .iter()
                .find(|&&body| goals.setup.bodies[body].kind == BodyKind::Function),
        );
        let entry = own.map(|&body| goals.entry(body));
        let mut function = Function {
            name: declared.full_name(&subject.api, &subject.unit.crate_name()),
            file: subject.workspace.relative(&declared.file),
            line: own.map_or(declared.line, |&body| goals.setup.bodies[body].line),
            selected: unfocused(subject, index).is_none()
                && match subject.choices[index].part {
                    Part::Target => true,
                    Part::Callee(_) => results.only_measures || goals.is_narrowed,
                    Part::Helper | Part::Excluded(_) => false,
                },
            cyclomatic: own.map_or(0, |&body| goals.bodies[body].cyclomatic),
            goals: goals
                .criteria
                .iter()
                .map(|&criterion| (criterion, Tally::default()))
                .collect(),
            ..Function::default()
        };
        if entry.is_some_and(|entry| results.coverage.has(entry)) {
            function.status = Status::Tested;
        } else if let Some(reason) = unfocused(subject, index).or((results.only_measures
            && function.selected
            && entry.is_some())
        .then_some("no test calls it"))
        {
            function.reason = Some(reason.to_owned());
        } else {
            let unreached = |reason| {
                if matches!(subject.choices[index].part, Part::Callee(_)) {
                    format!("{reason}, and no test reaches it")
                } else {
                    reason
                }
            };
            let reason =
                mishap(subject, results, index, entry).or(obstacle(subject, index).map(unreached));
            function.reason = Some(reason.unwrap_or_else(|| {
                if entry.is_some() {
                    "the search did not reach it"
                } else {
                    "it has no probes, as when a macro of another crate makes it"
                }
                .to_owned()
            }));
        }
        bodies[index]
            .iter()
            .for_each(|&body| add_body(&mut function, subject, results, body, &points[body]));
        if results.wants_anatomy && (function.selected || function.status == Status::Tested) {
            function.anatomy = anatomy::of(subject, results, &bodies[index], &points);
        }
        function
            .not_reached
            .sort_by_key(|missed| (missed.criterion, missed.line));
        if let Some(site) = declared.body.map(|(site, _)| &subject.mirror.sites[site]) {
            let kept = match site.level {
                Some(Level::Mutants | Level::Distances) => "no mutants",
                Some(Level::Branches) => "no branch distances",
                Some(Level::Entry) => "no branch probes and no contracts",
                None => "no probes",
            };
            function.notes.extend(
                site.trouble
                    .as_ref()
                    .map(|trouble| format!("it has {kept}, since they do not compile: {trouble}")),
            );
        }
        function
    };
    listed(subject).map(function).collect()
}

fn add_body(
    function: &mut Function,
    subject: &Subject<'_>,
    results: &Results<'_>,
    body: BodyId,
    points: &[PointId],
) {
    let (goals, coverage) = (&subject.problem.goals, &results.coverage);
    let info = &goals.bodies[body];
    for (&criterion, tally) in &mut function.goals {
        let (covered, total) = coverage.tally(criterion, body, points);
        tally.add(Tally {
            covered,
            total,
            capped: criterion == Criterion::AllPaths && info.is_capped,
        });
        if let Some(before) = &results.before {
            function
                .before
                .entry(criterion)
                .or_default()
                .add(Tally::new(before.tally(criterion, body, points).0, total));
        }
    }
    if info.is_wanted && info.edges.len() > EDGE_LIMIT && !goals.setup.flow.steps.is_empty() {
        function.notes.push(format!(
            "it has more than {EDGE_LIMIT} branches, so it has no path, data-flow or MC/DC goals"
        ));
    }
    if function.status == Status::Skipped {
        return;
    }
    let distance = |point: PointId| {
        let barrier = goals
            .chain(point)
            .take_while(|&point| !results.archive.is_reached(point))
            .last()?;
        results.archive.nearest[barrier]
            .as_ref()
            .map(|(distance, _)| *distance)
    };
    for &point in points
        .iter()
        .filter(|&&point| goals.is_goal(point) && !coverage.has(point))
    {
        let (criterion, distance) = match (goals.point(point).kind, goals.pair(point)) {
            (_, Some(pair)) => (
                Criterion::Dataflow,
                distance(pair.definition.guard).or(distance(pair.usage.guard)),
            ),
            (PointKind::Branch, _) => (Criterion::Branch, distance(point)),
            (PointKind::Boundary, _) => (Criterion::Boundary, distance(point)),
            (PointKind::Mutant, _) => (Criterion::Mutation, None),
            _ => continue,
        };
        function.not_reached.push(Missed {
            criterion,
            line: goals.point(point).line,
            goal: goals.point(point).label.clone(),
            distance,
        });
    }
    for condition in info
        .tables
        .iter()
        .map(|table| tables::condition(table, results))
    {
        let missed = |(operand, _): &(String, bool)| Missed {
            criterion: Criterion::Mcdc,
            line: condition.line,
            goal: format!("`{operand}` alone changes `{}`", condition.text),
            distance: None,
        };
        function.not_reached.extend(
            condition
                .operands
                .iter()
                .filter(|(_, is_shown)| !is_shown)
                .map(missed),
        );
        function.notes.extend(condition.rows.is_empty().then(|| {
            format!(
                "the condition on line {} has more than {ROW_LIMIT} rows, so it has no table",
                condition.line
            )
        }));
        function.conditions.push(condition);
    }
    if goals.has(Criterion::Path) && info.is_followed {
        for route in goals.basis_routes(body, results.path_order) {
            let mut lines: Vec<u32> = route.iter().map(|&point| goals.point(point).line).collect();
            lines.dedup();
            let covered = coverage.spans(body, &goals.edge_counts(&route));
            if !covered {
                let goal = format!(
                    "the path through lines {}",
                    lines
                        .iter()
                        .map(u32::to_string)
                        .collect::<Vec<String>>()
                        .join(", ")
                );
                function.not_reached.push(Missed {
                    criterion: Criterion::Path,
                    line: lines[0],
                    goal,
                    distance: route.iter().find_map(|&point| distance(point)),
                });
            }
            function.paths.push(BasisPath {
                lines,
                covered,
                points: route,
            });
        }
    }
}
