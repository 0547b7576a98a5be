//! One statement of a written test.

use crate::model::syntax::{Expr, Type};

/// The variable that takes a result which is too wide for its assertion.
pub const ACTUAL: &str = "actual";
/// rustfmt gives each argument a line if they are wider than this in all.
pub const ARGUMENTS_WIDTH: usize = 60;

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
    /// The later steps run in the temporary directory that the operand describes.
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

/// The first operand of each is the actual value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Assertion {
    Holds,
    /// With the expected value.
    Equal,
    /// With a pattern.
    Matches,
    /// With the expected value and a tolerance.
    Near,
}
