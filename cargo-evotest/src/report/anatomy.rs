//! A closer look at one function, for the HTML page and lcov: its lines, its graph, and who meets its goals.

use std::collections::{BTreeMap, BTreeSet};

use evotest_runtime::model::{BodyKind, Decision, End};

use super::functions::Results;
use crate::goals::graph::Graph;
use crate::goals::{BodyId, Criterion, PointId, PointKind};
use crate::models::{Drawing, Link};
use crate::subject::Subject;

/// How many tests are named for one goal.
const TEST_LIMIT: usize = 2;

#[derive(Default)]
pub struct Anatomy {
    pub source: Vec<Line>,
    pub graph: Drawing,
    /// Every branch and pair, and the other goals that are met.
    pub goals: Vec<Goal>,
}

pub struct Line {
    pub number: u32,
    pub text: String,
    /// `None` if no probe says anything about it.
    pub shade: Option<Shade>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shade {
    Covered,
    Partial,
    Missed,
}

pub struct Goal {
    pub criterion: Criterion,
    pub label: String,
    pub is_covered: bool,
    /// Its own line last, after that of a definition.
    pub lines: Vec<u32>,
    /// The links of the graph that lead to it.
    pub points: Vec<PointId>,
    pub tests: Vec<String>,
}

impl Results<'_> {
    pub fn tests_of(&self, point: PointId) -> Vec<String> {
        self.tests
            .iter()
            .filter(|(_, footprint)| footprint.has(point))
            .take(TEST_LIMIT)
            .map(|(name, _)| name.clone())
            .collect()
    }
}

/// `bodies` are the function's own and its closures. `points` has the goals of every body.
pub fn of(
    subject: &Subject<'_>,
    results: &Results<'_>,
    bodies: &[BodyId],
    points: &[Vec<PointId>],
) -> Anatomy {
    let (goals, mut anatomy, mut shades) =
        (&subject.problem.goals, Anatomy::default(), BTreeMap::new());
    for &index in bodies {
        let graph = Graph::new(&goals.setup.bodies[index]);
        let steps = steps(&graph, results);
        shade(&graph, &steps, results, &mut shades);
        if graph.body.kind == BodyKind::Function {
            anatomy.graph = drawing(&graph, &steps);
        }
        anatomy.goals.extend(
            points[index]
                .iter()
                .filter_map(|&point| goal(results, point)),
        );
    }
    anatomy
        .goals
        .sort_by_key(|goal| (goal.criterion, goal.lines.last().copied()));
    if let Some(probed) = bodies
        .first()
        .map(|&body| &subject.mirror.sites[goals.site(body)])
    {
        let lines = (1..).zip(
            subject
                .mirror
                .text_of(&probed.file)
                .unwrap_or_default()
                .lines(),
        );
        let own = lines
            .skip(*probed.site.lines.start() as usize - 1)
            .take(probed.site.lines.clone().count());
        let shade = |number: u32| {
            shades
                .get(&number)
                .copied()
                .filter(|_| goals.has(Criterion::Branch))
        };
        anatomy.source = own
            .map(|(number, text)| Line {
                number,
                text: text.to_owned(),
                shade: shade(number),
            })
            .collect();
    }
    anatomy
}

fn goal(results: &Results<'_>, point: PointId) -> Option<Goal> {
    let (goals, is_covered) = (results.coverage.goals, results.coverage.has(point));
    let it = goals.point(point);
    let (criterion, points, first_line) = match (it.kind, goals.pair(point)) {
        _ if !goals.is_goal(point) => return None,
        (_, Some(pair)) => (
            Criterion::Dataflow,
            vec![pair.definition.guard, pair.usage.guard],
            Some(pair.definition.line),
        ),
        (PointKind::Branch, _) => (Criterion::Branch, vec![point], None),
        (PointKind::Entry, _) if is_covered => (Criterion::Branch, vec![point], None),
        (PointKind::Boundary, _) if is_covered => (Criterion::Boundary, Vec::new(), None),
        (PointKind::Mutant, _) if is_covered => (Criterion::Mutation, Vec::new(), None),
        _ => return None,
    };
    let lines = first_line.into_iter().chain([it.line]).collect();
    Some(Goal {
        criterion,
        label: it.label.clone(),
        is_covered,
        lines,
        points,
        tests: results.tests_of(point),
    })
}

/// An edge of the graph, and the straight code behind it.
struct Stretch {
    point: PointId,
    from: Option<u32>,
    to: Option<u32>,
    blocks: Vec<u32>,
    is_covered: bool,
}

fn steps(graph: &Graph<'_>, results: &Results<'_>) -> Vec<Stretch> {
    let stretch = |point: PointId| {
        let (step, blocks) = graph.step(BodyId(0), 0, point);
        Stretch {
            point,
            from: step.from,
            to: step.to,
            blocks,
            is_covered: results.coverage.has(point),
        }
    };
    let mut steps: Vec<Stretch> = graph.edges().into_iter().map(stretch).collect();
    // No probe reports the way to a later arm. It is taken if an edge behind it is.
    let silent: BTreeSet<PointId> = graph
        .body
        .decisions
        .iter()
        .filter_map(Decision::silent_point)
        .map(PointId)
        .collect();
    for index in (0..steps.len()).rev() {
        if silent.contains(&steps[index].point) {
            steps[index].is_covered = steps
                .iter()
                .any(|next| next.from.is_some() && next.from == steps[index].to && next.is_covered);
        }
    }
    steps
}

fn shade(
    graph: &Graph<'_>,
    steps: &[Stretch],
    results: &Results<'_>,
    shades: &mut BTreeMap<u32, Shade>,
) {
    let mut mark = |line: u32, is_covered: bool| {
        let shade = if is_covered {
            Shade::Covered
        } else {
            Shade::Missed
        };
        shades
            .entry(line)
            .and_modify(|old| *old = if *old == shade { shade } else { Shade::Partial })
            .or_insert(shade);
    };
    let run: BTreeSet<u32> = steps
        .iter()
        .filter(|step| step.is_covered)
        .flat_map(|step| step.blocks.iter().copied())
        .collect();
    for (number, block) in (0..)
        .zip(&graph.body.blocks)
        .filter(|(number, _)| graph.is_live(*number))
    {
        block
            .lines
            .iter()
            .for_each(|&line| mark(line, run.contains(&number)));
        if let End::Decide(decision) = block.end {
            let decision = &graph.body.decisions[decision as usize];
            let outcomes = decision
                .points()
                .zip(&decision.outcomes)
                .filter(|(point, _)| decision.silent_point() != Some(*point));
            outcomes.for_each(|(point, outcome)| {
                mark(outcome.line, results.coverage.has(PointId(point)))
            });
        }
    }
    mark(
        graph.body.line,
        results.coverage.has(PointId::entry(graph.body)),
    );
}

/// The entry, the exit, and a node for each decision.
fn drawing(graph: &Graph<'_>, steps: &[Stretch]) -> Drawing {
    let (mut drawing, mut nodes) = (
        Drawing {
            nodes: vec!["entry".to_owned(), "exit".to_owned()],
            links: Vec::new(),
        },
        BTreeMap::new(),
    );
    let mut labels: BTreeMap<u32, &str> = BTreeMap::new();
    for decision in graph
        .body
        .decisions
        .iter()
        .filter(|it| it.branches && graph.is_live(it.block))
    {
        let first = &decision.outcomes[0];
        nodes.insert(decision.point, drawing.nodes.len());
        drawing.nodes.push(format!(
            "{}: {}",
            first.line,
            first.label[1..].split("` ").next().unwrap_or_default()
        ));
        labels.extend(
            decision
                .points()
                .zip(&decision.outcomes)
                .map(|(point, it)| {
                    (
                        point,
                        it.label.split_once("` ").map_or("", |(_, outcome)| outcome),
                    )
                }),
        );
    }
    for step in steps {
        let label = labels
            .get(&step.point.0)
            .map_or("", |label| label.trim_start_matches("is "));
        drawing.links.push(Link {
            from: step.from.map_or(0, |point| nodes[&point]),
            to: step.to.map_or(1, |point| nodes[&point]),
            point: step.point.0,
            label: label
                .strip_prefix("matches `")
                .unwrap_or(label)
                .replace('`', ""),
            is_covered: step.is_covered,
        });
    }
    drawing
}
