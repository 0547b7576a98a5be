//! The types and operations by which a case gets a temporary directory, runs a binary, and looks at what comes of that.

use super::help::Help;
use super::ids::{OpId, TypeId};

/// The forms of a scratch. Each but the first adds to the one in its first field.
pub const EMPTY: u32 = 0;
pub const FILE: u32 = 1;
pub const VARIABLE: u32 = 2;
pub const INPUT: u32 = 3;

#[derive(Clone)]
pub struct Environment {
    pub temp_dir: TypeId,
    /// That of a file or a variable. It is one that the code has asked for, and so is never mutated.
    pub name: TypeId,
    /// Takes a scratch.
    pub enter: OpId,
    /// Lists the files with their texts.
    pub files: OpId,
    /// Takes a name.
    pub variable: OpId,
    pub binary: Option<Binary>,
}

#[derive(Clone)]
pub struct Binary {
    pub name: String,
    /// Takes the arguments and a scratch. It comes first, and only the looks below follow it.
    pub run: OpId,
    pub arguments: TypeId,
    pub word: TypeId,
    pub code: OpId,
    pub stdout: OpId,
    pub stdout_length: OpId,
    pub stdout_lines: OpId,
    pub error: OpId,
    pub files: OpId,
    /// Empty until the binary has been asked for its help.
    pub usage: Help,
}

impl Environment {
    /// Whether the operation gives its test case a world.
    pub fn opens(&self, op: OpId) -> bool {
        op == self.enter || self.binary.as_ref().is_some_and(|it| it.run == op)
    }

    pub fn is_observation(&self, op: OpId) -> bool {
        op == self.files
            || op == self.variable
            || self.binary.iter().any(|it| it.is_observation(op))
    }

    pub fn has(&self, op: OpId) -> bool {
        self.opens(op) || self.is_observation(op)
    }
}

impl Binary {
    pub fn is_observation(&self, op: OpId) -> bool {
        let others = [self.stdout_length, self.stdout_lines];
        self.main_observations().contains(&op) || others.contains(&op)
    }

    /// Those that together show all of a run.
    pub fn main_observations(&self) -> [OpId; 4] {
        [self.code, self.stdout, self.error, self.files]
    }
}

/// How the name of each folder starts that a test makes in the temporary one.
pub const TEMP_DIR_PREFIX: &str = "evotest-";
