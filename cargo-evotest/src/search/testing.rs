//! The problem of a few lines of source and of bodies that are built by hand, for unit tests.

use std::collections::BTreeMap;

use evotest_runtime::model::{
    Block, Body, BodyKind, ConditionTest, Decision, End, Outcome, Relation,
};

use super::breed::literal::Dictionary;
use super::problem::Problem;
use crate::model::catalog::Catalog;
use crate::model::goals::ids::BodyId;
use crate::model::goals::{BodyScope, Criterion, Goals};

impl Problem {
    /// Each of the `bodies` is that of the operation with its name.
    pub fn of_source(source: &str, bodies: Vec<Body>, criteria: &[Criterion]) -> Self {
        let catalog = Catalog::of_source(source);
        let callees = catalog
            .ops
            .iter()
            .map(|op| bodies.iter().position(|body| body.name == op.name))
            .map(|position| position.map(BodyId::new))
            .collect();
        Self {
            catalog,
            goals: goals_of(bodies, criteria),
            dictionary: Dictionary::default(),
            callees,
            observers: BTreeMap::new(),
            seeds: Vec::new(),
            remembered: Vec::new(),
            baseline: None,
        }
    }
}

/// The goals of bodies that are all to be covered.
pub fn goals_of(bodies: Vec<Body>, criteria: &[Criterion]) -> Goals {
    let scope = BodyScope {
        is_wanted: true,
        owner: None,
    };
    let scopes = vec![scope; bodies.len()];
    Goals::new(bodies, &scopes, criteria, Default::default(), false)
}

/// A body of `count` statements `if a == b {}`. Its entry is point 0. The outcomes of the first
/// `if` are 1 for true and 2 for false, those of the next are 3 and 4, and so on.
pub fn body_of_ifs(name: &str, count: u32) -> Body {
    let block = |end| Block {
        accesses: Vec::new(),
        lines: Vec::new(),
        end,
    };
    let mut blocks = Vec::new();
    let mut decisions = Vec::new();
    for index in 0..count {
        let condition = blocks.len() as u32;
        let then = condition + 1;
        let after = condition + 2;
        blocks.push(block(End::Decide(index)));
        blocks.push(block(End::Goto(after)));
        let outcome = |block, holds: bool| Outcome {
            block,
            line: 1 + index,
            label: format!("`a == b` is {holds}"),
        };
        decisions.push(Decision {
            target: 1 + 2 * index,
            test: ConditionTest::Relation(Relation::Equal),
            block: condition,
            branches: true,
            outcomes: vec![outcome(then, true), outcome(after, false)],
            uses: Vec::new(),
            left: None,
            right: None,
            boundary: None,
        });
    }
    blocks.push(block(End::Exit));
    Body {
        site: 0,
        occurrence: 0,
        kind: BodyKind::Function,
        name: name.to_owned(),
        line: 1,
        entry: 0,
        blocks,
        decisions,
        shadows: Vec::new(),
        variables: Vec::new(),
        constants: Vec::new(),
        mutants: Vec::new(),
        compounds: Vec::new(),
        panic_sites: Vec::new(),
    }
}
