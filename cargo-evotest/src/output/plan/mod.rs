//! From the suite's programs to typed tests: their steps, their grouping and their names.

mod assertion;
mod columns;
mod fold;
mod gate;
mod group;
mod isolation;
mod kind;
mod name;
pub mod number;
mod order;
mod phrase;
mod run;
mod steps;
mod system;
mod theme;
mod truth;
pub mod tuples;
pub mod value;
mod variables;

use std::collections::{BTreeMap, BTreeSet};

use crate::api::Api;
use crate::catalog::{Catalog, Kind, OpId};
use crate::goals::Goals;
use crate::mirror::Mirror;
use crate::models::Models;
use crate::program::{Value, members};
use crate::selection::Choice;
use crate::source::regex;
use crate::suite::{Purpose, Test};
use crate::syntax::{Expr, Type};
pub use assertion::Assertion;
pub use fold::{Section, Table, plain_cell, sections};
pub use gate::{Features, Gate};
pub use group::{Behaviour, Outcome, Situation, behaviours};
pub use isolation::why_program_is_unsafe;
use kind::InputKind;
pub use name::names;
use theme::Theme;
pub use truth::name_stays_true;

/// The variable that takes a result which is too wide for its assertion.
pub const ACTUAL: &str = "actual";
/// rustfmt gives each argument a line if they are wider than this in all.
pub const ARGUMENTS_WIDTH: usize = 60;
/// A run of this many words of a message tells where it comes from.
const MESSAGE_WORDS: usize = 4;
/// The most of a finding's message that its reproducer quotes.
const REASON_LIMIT: usize = 160;

/// What is known of the crate under test.
#[derive(Clone, Copy)]
pub struct Planner<'a> {
    pub api: &'a Api,
    pub catalog: &'a Catalog,
    pub goals: &'a Goals,
    pub mirror: &'a Mirror,
    pub choices: &'a [Choice],
    pub models: &'a Models,
    pub features: &'a Features,
}

/// One program as a test: a whole test function, a paragraph of one, or a row of a table.
#[derive(Clone)]
pub struct Case {
    /// Its set-up, the call under test, and its assertions, in the order in which they run.
    pub steps: Vec<Step>,
    pub expectation: Expectation,
    pub gate: Gate,
    /// Why it must not be written, if it could do harm.
    pub why_unsafe: Option<&'static str>,
    /// The features that it may need too, and that those of its gate turn on.
    pub implied: BTreeSet<String>,
    /// The features that it is known to need.
    pub required: BTreeSet<String>,
    /// The call under test.
    pub subject: OpId,
    pub outcome: Outcome,
    pub theme: Theme,
    pub input: Option<InputKind>,
    /// The last call of its set-up that may change an object.
    pub situation: Option<OpId>,
    /// Cases with the same signature have values of the same types in the same places.
    pub signature: Vec<OpId>,
    /// Each argument, with the name of its parameter.
    pub labels: Vec<(Expr, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Expectation {
    Passes,
    /// With a message that has this in it.
    Panics(String),
    /// It fails until a fault is fixed, and is ignored for this reason.
    Fails(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub action: Action,
    pub operands: Vec<Expr>,
    /// The first operand gives a value of its own, which a variable could take.
    pub may_bind: bool,
}

/// What a step does with its operands.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Let {
        name: String,
        is_mutable: bool,
        ty: Option<Type>,
    },
    /// Gives a name to each part of a tuple.
    Destructure(Vec<String>),
    Evaluate,
    /// `let _ =`.
    Discard,
    Assert(Assertion),
    /// The operand is a snippet of whole statements.
    Include,
    /// The later steps run in the scratch folder that the operand describes.
    Enter,
}

/// How much a test leaves to the compiler. The second reads worse, and answers an error.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Style {
    Plain,
    /// Each value has a variable, and each type is spelled out.
    Pedantic,
}

impl Step {
    pub fn new(action: Action, operand: Expr) -> Self {
        Self::of(action, vec![operand])
    }

    pub fn of(action: Action, operands: Vec<Expr>) -> Self {
        Self {
            action,
            operands,
            may_bind: false,
        }
    }

    pub fn bind(name: &str, value: Expr) -> Self {
        let action = Action::Let {
            name: name.to_owned(),
            is_mutable: false,
            ty: None,
        };
        Self::new(action, value)
    }

    pub fn map(&self, change: &mut dyn FnMut(Expr) -> Expr) -> Self {
        Self {
            action: self.action.clone(),
            may_bind: self.may_bind,
            operands: self.operands.iter().map(|it| it.map(change)).collect(),
        }
    }

    pub fn variable(&self) -> Option<&str> {
        match &self.action {
            Action::Let { name, .. } => Some(name),
            _ => None,
        }
    }

    /// All that it binds.
    pub fn variables(&self) -> &[String] {
        match &self.action {
            Action::Let { name, .. } => std::slice::from_ref(name),
            Action::Destructure(names) => names,
            _ => &[],
        }
    }

    pub fn parts(&self) -> impl Iterator<Item = &Expr> {
        self.operands.iter().flat_map(Expr::parts)
    }
}

impl Planner<'_> {
    pub fn case(&self, test: &Test, style: Style) -> Case {
        let ordered = order::ordered(self.catalog, test);
        let test = ordered.as_ref().unwrap_or(test);
        let isolated = isolation::isolated(self.catalog, test);
        let test = isolated.as_ref().unwrap_or(test);
        let check = steps::broken_check(self, test);
        let written = steps::write(self.catalog, test, check, style);
        let subject = test.program.statements[test.subject].op;
        let mut gate = gate::of(self, test, &written.steps);
        Case {
            implied: self.features.take_implied(&mut gate),
            required: gate::required(self, test),
            gate,
            steps: written.steps,
            expectation: expectation(self.mirror, &test.purpose),
            why_unsafe: isolation::why_unsafe(self.catalog, test),
            subject,
            outcome: Outcome::of(self, test),
            theme: Theme::of(self, test),
            input: InputKind::of(self, test),
            situation: situation(self.catalog, test),
            signature: signature(self.catalog, test),
            labels: written.labels,
        }
    }
}

/// Whether the crate itself words a panic so. The words of std change between releases.
fn is_own_message(mirror: &Mirror, message: &str) -> bool {
    let is_word = |word: &&str| word.len() > 1 && word.chars().all(char::is_alphabetic);
    let words: Vec<&str> = message.split([' ', ':', ',']).collect();
    let phrases = words
        .windows(MESSAGE_WORDS)
        .filter(|it| it.iter().all(is_word));
    let mut parts: Vec<String> = phrases.map(|it| it.join(" ")).collect();
    let start = message
        .split(|it: char| it.is_ascii_digit() || it == ':')
        .next();
    parts.extend(
        start
            .filter(|it| !it.is_empty())
            .map(|it| format!("\"{it}")),
    );
    let code = || {
        mirror
            .files()
            .flat_map(|(_, text)| text.lines())
            .filter(|it| !it.trim_start().starts_with("//"))
    };
    let is_from_std = regex!(r"^(called `|assertion |index out of bounds: the len|(\w+ )?byte index |range (start|end) index |slice index )").is_match(message);
    !is_from_std
        && parts
            .iter()
            .any(|part| code().any(|line| line.contains(part)))
}

fn expectation(mirror: &Mirror, purpose: &Purpose) -> Expectation {
    match purpose {
        Purpose::Passes => Expectation::Passes,
        Purpose::Panics(message) if is_own_message(mirror, message) => {
            Expectation::Panics(message.clone())
        }
        Purpose::Panics(_) => Expectation::Panics(String::new()),
        Purpose::Reproduces(finding) => {
            let first_line = finding.message.lines().next().unwrap_or_default();
            let message: String = first_line.chars().take(REASON_LIMIT).collect();
            Expectation::Fails(format!("{}:{}: {message}", finding.file, finding.line))
        }
    }
}

fn situation(catalog: &Catalog, test: &Test) -> Option<OpId> {
    let changes = |&index: &usize| {
        let op = &catalog[test.program.statements[index].op];
        let is_method = op.params.first().is_some_and(|it| it.name == "self");
        // A call whose result goes unused is there for what it changes, though it may take `&self`.
        let is_unused = op.kind == Kind::Call && test.program.kept >> index & 1 == 0;
        op.is_builder_step()
            || is_method && (is_unused || test.program.changed_by(catalog, index) != 0)
    };
    let subject = test.program.statements[test.subject].op;
    let earlier = (0..test.subject).rev().filter(changes);
    let mut ops = earlier.map(|index| test.program.statements[index].op);
    ops.find(|&op| catalog[op].name != catalog[subject].name)
}

/// The calls, but for those that only make a part of a literal.
fn signature(catalog: &Catalog, test: &Test) -> Vec<OpId> {
    let program = &test.program;
    let mut calls: BTreeMap<usize, OpId> = BTreeMap::new();
    for (index, statement) in program.statements.iter().enumerate() {
        if catalog[statement.op].kind == Kind::Call {
            calls.insert(index, statement.op);
        }
        let literals = statement.args.iter();
        for literal in literals.filter(|it| !matches!(it, Value::Slot(_))) {
            for part in
                members(literal.slots()).flat_map(|it| members(program.history(catalog, it)))
            {
                calls.remove(&part);
            }
        }
    }
    calls.into_values().collect()
}
