//! All-uses: pairs each definition of a variable with each use that it can reach.
//!
//! A use in a condition is a goal for each outcome. A field of `self` outlives the call, so a
//! definition that reaches a method's exit pairs with each use that another call can start with.

use std::collections::{BTreeMap, BTreeSet};

use evotest_runtime::model::{Access, End};
use evotest_runtime::protocol::Action;

use super::graph::Graph;
use super::{BodyId, Point, PointId, PointKind};

/// Stands for the value that a field has when a method is entered.
const INCOMING: u32 = u32::MAX;

/// A variable with more definitions is not tracked: each of its uses would take that many points.
const DEFINITION_LIMIT: usize = 64;

/// Pairs across methods grow with the square of a type's size. Where a field's definitions times the methods that touch
/// it are more than this, each use gets only a share of the definitions, dealt in turn.
const CROSS_LIMIT: usize = 64;

#[derive(Clone, Debug)]
pub struct Pair {
    pub variable: String,
    pub definition: Place,
    pub usage: Place,
    /// The outcome, if the use is in a condition.
    pub outcome: Option<String>,
}

#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub body: BodyId,
    pub line: u32,
    /// The nearest point that must be passed to get here.
    pub guard: PointId,
}

impl Pair {
    pub fn point(&self) -> Point {
        let Self {
            variable,
            definition,
            usage,
            ..
        } = self;
        let outcome = self
            .outcome
            .as_ref()
            .map_or(String::new(), |outcome| format!(", where {outcome}"));
        let label = format!(
            "`{variable}` from line {} is used{outcome}",
            definition.line
        );
        Point {
            kind: PointKind::Pair,
            body: usage.body,
            parent: None,
            line: usage.line,
            label,
        }
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Key<'a> {
    Local(BodyId, u32),
    Field(&'a str, &'a str),
}

#[derive(Default)]
struct Variable {
    number: u32,
    definitions: Vec<Place>,
    /// Those that reach the exit of their method.
    lasting: BTreeSet<u32>,
    methods: usize,
    /// How many of the lasting definitions have been dealt to uses.
    dealt: usize,
}

impl Variable {
    /// The definitions in earlier calls that the next use is paired with.
    fn deal(&mut self) -> BTreeSet<u32> {
        let share = (CROSS_LIMIT / self.methods).max(1).min(self.lasting.len());
        let first = self.dealt % self.lasting.len().max(1);
        self.dealt += share;
        self.lasting
            .iter()
            .cycle()
            .skip(first)
            .take(share)
            .copied()
            .collect()
    }
}

/// For each variable of a body, the definitions that reach a place.
type Reaching = BTreeMap<u32, BTreeSet<u32>>;

struct Method<'a> {
    index: BodyId,
    graph: &'a Graph<'a>,
    /// By the body's own number for the variable.
    keys: Vec<Key<'a>>,
    /// The number of the definition at each block and access.
    numbers: BTreeMap<(u32, usize), u32>,
    at_start: BTreeMap<u32, Reaching>,
}

#[derive(Default)]
pub struct Pairing<'a> {
    first_point: u32,
    /// By point. `None` where the definition cannot reach the use.
    pub pairs: Vec<Option<Pair>>,
    variables: BTreeMap<Key<'a>, Variable>,
    in_block: BTreeMap<(BodyId, u32), Vec<Action>>,
    on_outcome: BTreeMap<u32, Vec<Action>>,
}

impl<'a> Method<'a> {
    fn place(&self, block: u32, line: u32) -> Place {
        Place {
            body: self.index,
            line,
            guard: self
                .graph
                .guard(block)
                .unwrap_or(PointId::entry(self.graph.body)),
        }
    }

    fn at_end(&self, block: u32) -> Reaching {
        let (mut reaching, accesses) = (
            self.at_start[&block].clone(),
            &self.graph.body.blocks[block as usize].accesses,
        );
        for (&(_, access), &number) in self.numbers.range((block, 0)..(block + 1, 0)) {
            reaching.insert(accesses[access].variable, BTreeSet::from([number]));
        }
        reaching
    }

    fn propagate(&mut self) {
        let fields = (0..)
            .zip(&self.keys)
            .filter(|(_, key)| matches!(key, Key::Field(..)));
        self.at_start.insert(
            0,
            fields
                .map(|(variable, _)| (variable, BTreeSet::from([INCOMING])))
                .collect(),
        );
        let mut pending = BTreeSet::from([0]);
        while let Some(block) = pending.pop_first() {
            let reaching = self.at_end(block);
            for next in self.graph.successors(block) {
                let mut changed = !self.at_start.contains_key(&next);
                let known = self.at_start.entry(next).or_default();
                for (variable, definition) in reaching
                    .iter()
                    .flat_map(|(variable, all)| all.iter().map(move |it| (variable, it)))
                {
                    changed |= known.entry(*variable).or_default().insert(*definition);
                }
                pending.extend(changed.then_some(next));
            }
        }
    }
}

impl<'a> Pairing<'a> {
    pub fn new(first_point: u32) -> Self {
        Self {
            first_point,
            ..Self::default()
        }
    }

    /// Takes each body's index, graph and owner.
    pub fn add(&mut self, bodies: Vec<(BodyId, &'a Graph<'a>, Option<&'a str>)>) {
        let methods: Vec<Method<'a>> = bodies
            .into_iter()
            .map(|(index, graph, owner)| self.define(index, graph, owner))
            .collect();
        methods.iter().for_each(|method| self.pair_up(method));
    }

    fn define(
        &mut self,
        index: BodyId,
        graph: &'a Graph<'a>,
        owner: Option<&'a str>,
    ) -> Method<'a> {
        let keys = (0..).zip(&graph.body.variables).map(|(number, variable)| {
            match owner.filter(|_| variable.is_field) {
                Some(owner) => Key::Field(owner, &variable.name),
                None => Key::Local(index, number),
            }
        });
        let mut method = Method {
            index,
            graph,
            keys: keys.collect(),
            numbers: BTreeMap::new(),
            at_start: BTreeMap::new(),
        };
        for key in &method.keys {
            let number = if let Key::Local(_, number) = key {
                *number
            } else {
                self.variables.len() as u32
            };
            self.variables
                .entry(key.clone())
                .or_insert(Variable {
                    number,
                    ..Variable::default()
                })
                .methods += 1;
        }
        let live = || {
            (0..)
                .zip(&graph.body.blocks)
                .filter(|(block, _)| graph.is_live(*block))
        };
        for (block, content) in live() {
            for (position, access) in content
                .accesses
                .iter()
                .enumerate()
                .filter(|(_, access)| access.defines)
            {
                let definitions = &mut self.variable(&method, access.variable).definitions;
                method
                    .numbers
                    .insert((block, position), definitions.len() as u32);
                definitions.push(method.place(block, access.line));
            }
        }
        method.propagate();
        for (block, _) in live().filter(|(_, content)| content.end == End::Exit) {
            for (variable, definitions) in method.at_end(block) {
                self.variable(&method, variable)
                    .lasting
                    .extend(definitions.into_iter().filter(|&it| it != INCOMING));
            }
        }
        method
    }

    fn variable(&mut self, method: &Method<'a>, number: u32) -> &mut Variable {
        self.variables
            .entry(method.keys[number as usize].clone())
            .or_default()
    }

    fn pair_up(&mut self, method: &Method<'a>) {
        let body = method.graph.body;
        for (&block, reaching) in &method.at_start {
            let (content, mut reaching, mut actions) =
                (&body.blocks[block as usize], reaching.clone(), Vec::new());
            // Uses of one value on one line are one goal.
            let mut used: BTreeSet<(u32, u32)> = BTreeSet::new();
            for (position, access) in content.accesses.iter().enumerate() {
                if let Some(&definition) = method.numbers.get(&(block, position)) {
                    reaching.insert(access.variable, BTreeSet::from([definition]));
                    used.retain(|(variable, _)| *variable != access.variable);
                    let number = self.variable(method, access.variable).number;
                    actions.push(match method.keys[access.variable as usize] {
                        Key::Local(..) => Action::Define(number, definition),
                        Key::Field(..) => Action::DefineField(number, definition),
                    });
                } else if used.insert((access.variable, access.line)) {
                    actions.extend(self.usage(
                        method,
                        access,
                        &reaching,
                        method.place(block, access.line),
                        None,
                    ));
                }
            }
            self.in_block.insert((method.index, block), actions);
            let End::Decide(decision) = content.end else {
                continue;
            };
            let decision = &body.decisions[decision as usize];
            let uses: BTreeMap<u32, &Access> = decision
                .uses
                .iter()
                .map(|access| (access.variable, access))
                .collect();
            for (point, outcome) in decision
                .points()
                .zip(&decision.outcomes)
                .filter(|(point, _)| decision.silent_point() != Some(*point))
            {
                let actions = uses.values().filter_map(|access| {
                    let place = Place {
                        body: method.index,
                        line: access.line,
                        guard: PointId(point),
                    };
                    self.usage(method, access, &reaching, place, Some(&outcome.label))
                });
                let actions = actions.collect();
                self.on_outcome.insert(point, actions);
            }
        }
    }

    fn usage(
        &mut self,
        method: &Method<'a>,
        access: &Access,
        reaching: &Reaching,
        usage: Place,
        outcome: Option<&String>,
    ) -> Option<Action> {
        let (key, reaching) = (
            &method.keys[access.variable as usize],
            reaching.get(&access.variable)?,
        );
        let variable = self
            .variables
            .get_mut(key)
            .filter(|it| (1..=DEFINITION_LIMIT).contains(&it.definitions.len()))?;
        let earlier = if reaching.contains(&INCOMING) {
            variable.deal()
        } else {
            BTreeSet::new()
        };
        let (base, name) = (
            self.first_point + self.pairs.len() as u32,
            &method.graph.body.variables[access.variable as usize].name,
        );
        self.pairs.extend(
            (0..)
                .zip(&variable.definitions)
                .map(|(number, &definition)| {
                    let reaches = reaching.contains(&number) || earlier.contains(&number);
                    reaches.then(|| Pair {
                        variable: name.clone(),
                        definition,
                        usage,
                        outcome: outcome.cloned(),
                    })
                }),
        );
        Some(if matches!(key, Key::Local(..)) {
            Action::Use(variable.number, base)
        } else {
            Action::UseField(variable.number, base)
        })
    }

    /// What a call does when it takes `point` and runs through `blocks`.
    pub fn actions(&self, body: BodyId, point: PointId, blocks: &[u32]) -> Vec<Action> {
        let in_blocks = blocks
            .iter()
            .filter_map(|&block| self.in_block.get(&(body, block)));
        self.on_outcome
            .get(&point.0)
            .into_iter()
            .chain(in_blocks)
            .flatten()
            .copied()
            .collect()
    }
}
