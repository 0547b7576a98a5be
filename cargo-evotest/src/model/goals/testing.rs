//! Makes bodies from small structured programs, and walks through them, for tests.

use evotest_runtime::model::{
    Access, Block, Body, BodyKind, Compound, ConditionTest, Decision, End, Outcome, Term, Variable,
};
use evotest_runtime::protocol::{DiagramPlan, Report, TakenPath};
use evotest_runtime::tour::Tour;
use rand::RngExt;

use super::goal_set::{BodyScope, Criterion, Goals};
use super::ids::TargetId;
use crate::util::random::Random;

/// Two variables: a local, and a field of `self`.
pub const LOCAL: u32 = 0;
pub const FIELD: u32 = 1;

/// A statement of such a program. Each has a line of its own, counted from 1 in the order written.
#[derive(Clone, Debug)]
pub enum Statement {
    Define(u32),
    Use(u32),
    If(Vec<Statement>, Vec<Statement>),
    /// `if a && b && .. {}`, with this many operands.
    IfAll(usize),
    While(Vec<Statement>),
    Return,
}

struct Lowering {
    body: Body,
    block: u32,
    line: u32,
}

impl Lowering {
    fn current(&mut self) -> &mut Block {
        &mut self.body.blocks[self.block as usize]
    }

    fn access(&mut self, variable: u32, defines: bool) {
        let line = self.line;
        self.current().accesses.push(Access {
            variable,
            defines,
            line,
        });
    }

    /// Ends the current block with a decision, and gives the blocks for true and for false.
    fn decide(&mut self) -> [u32; 2] {
        let blocks = [self.body.add_block(), self.body.add_block()];
        let outcomes = blocks.map(|block| Outcome {
            block,
            line: self.line,
            label: String::new(),
        });
        self.current().end = End::Decide(self.body.decisions.len() as u32);
        self.body.decisions.push(Decision {
            target: self.body.target_limit(),
            test: ConditionTest::Flag,
            block: self.block,
            branches: true,
            outcomes: outcomes.into(),
            uses: Vec::new(),
            left: None,
            right: None,
            boundary: None,
        });
        blocks
    }

    fn lower_between(&mut self, first: u32, statements: &[Statement], next: u32) {
        self.block = first;
        self.lower(statements);
        self.current().end = End::Goto(next);
    }

    fn lower(&mut self, statements: &[Statement]) {
        for statement in statements {
            self.line += 1;
            match statement {
                Statement::Define(variable) => self.access(*variable, true),
                Statement::Use(variable) => self.access(*variable, false),
                Statement::If(then, otherwise) => {
                    let [if_true, if_false] = self.decide();
                    let join = self.body.add_block();
                    self.lower_between(if_true, then, join);
                    self.lower_between(if_false, otherwise, join);
                    self.block = join;
                }
                Statement::IfAll(operands) => self.lower_conjunction(*operands),
                Statement::While(inside) => {
                    let head = self.body.add_block();
                    self.current().end = End::Goto(head);
                    self.block = head;
                    let [if_true, if_false] = self.decide();
                    self.lower_between(if_true, inside, head);
                    self.block = if_false;
                }
                Statement::Return => self.block = self.body.add_block(),
            }
        }
    }

    fn lower_conjunction(&mut self, operands: usize) {
        let join = self.body.add_block();
        let mut terms = Vec::new();
        for _ in 0..operands {
            let start = self.block;
            let [if_true, if_false] = self.decide();
            let next = self.body.add_block();
            self.lower_between(if_true, &[], next);
            self.lower_between(if_false, &[], join);
            self.block = next;
            terms.push(Term {
                label: String::new(),
                start,
                exits: (if_true, if_false),
            });
        }
        self.body.compounds.push(Compound {
            line: self.line,
            label: String::new(),
            terms,
            holds: self.block,
        });
        self.current().end = End::Goto(join);
        self.block = join;
    }
}

/// A body whose coverage targets are `entry`, and then true and false of each decision in the order written.
pub fn body(entry: u32, statements: &[Statement]) -> Body {
    let variable = |name: &str, is_field| Variable {
        name: name.to_owned(),
        is_field,
    };
    let body = Body {
        site: 0,
        occurrence: 0,
        kind: BodyKind::Function,
        name: String::new(),
        line: 0,
        entry,
        blocks: Vec::new(),
        decisions: Vec::new(),
        shadows: Vec::new(),
        variables: vec![variable("local", false), variable("field", true)],
        constants: Vec::new(),
        mutants: Vec::new(),
        compounds: Vec::new(),
        panic_sites: Vec::new(),
    };
    let mut lowering = Lowering {
        body,
        block: 0,
        line: 0,
    };
    lowering.body.add_block();
    lowering.lower(statements);
    lowering.body
}

pub fn goals(methods: &[&[Statement]], criteria: &[Criterion]) -> Goals {
    let mut bodies: Vec<Body> = Vec::new();
    for statements in methods {
        let entry = bodies.last().map_or(0, Body::target_limit);
        bodies.push(body(entry, statements));
    }
    let scope = BodyScope {
        is_wanted: true,
        owner: Some("Owner".to_owned()),
    };
    let scopes = vec![scope; bodies.len()];
    let no_diagrams = (DiagramPlan::default(), Vec::new());
    Goals::new(bodies, &scopes, criteria, no_diagrams, false)
}

pub fn random_statements(random: &mut Random, depth: usize) -> Vec<Statement> {
    let kinds = if depth == 0 { 4 } else { 9 };
    let mut statements = Vec::new();
    for _ in 0..random.random_range(1..=3) {
        let kind = random.random_range(0..kinds);
        let mut inner = || random_statements(random, depth - 1);
        statements.push(match kind {
            0 | 1 => Statement::Define(LOCAL),
            2 | 3 => Statement::Use(LOCAL),
            4 | 5 => Statement::If(inner(), inner()),
            6 => Statement::If(vec![Statement::Return], inner()),
            7 => Statement::While(inner()),
            _ => Statement::IfAll(2),
        });
    }
    statements
}

/// One call that tosses a coin at each decision.
pub struct Walk {
    pub targets: Vec<TargetId>,
    pub blocks: Vec<u32>,
}

impl Walk {
    pub fn random(body: &Body, random: &mut Random) -> Self {
        let mut targets = vec![TargetId::entry(body)];
        let mut blocks = Vec::new();
        let mut block = 0;
        loop {
            blocks.push(block);
            block = match body.blocks[block as usize].end {
                End::Goto(next) => next,
                End::Decide(decision) => {
                    let decision = &body.decisions[decision as usize];
                    let outcome = random.random_range(0..2);
                    targets.push(TargetId(decision.target + outcome));
                    decision.outcomes[outcome as usize].block
                }
                End::Exit => return Self { targets, blocks },
            };
        }
    }
}

/// What a worker reports of calls that take these paths through the first body, which is followed.
pub fn report(goals: &Goals, paths: &[Vec<TargetId>]) -> Report {
    let mut report = Report::default();
    for path in paths {
        let mut tour = Tour::default();
        for &target in path {
            tour.advance(goals.setup.flow.steps[target].as_ref().unwrap());
            report.hits.push((target.0, 1));
        }
        report.paths.push(TakenPath {
            body: 0,
            edges: goals.edge_counts(path),
            signature: tour.signature,
        });
    }
    report.hits.sort_unstable();
    report.hits.dedup();
    report
}
