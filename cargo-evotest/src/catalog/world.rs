//! The types and operations by which a case gets a scratch folder, runs a binary, and looks at what comes of that.

use super::usage::Usage;
use super::{Catalog, OpId, TypeId};

/// The forms of a scratch. Each but the first adds to the one in its first field.
pub const EMPTY: u32 = 0;
pub const FILE: u32 = 1;
pub const VARIABLE: u32 = 2;
pub const INPUT: u32 = 3;

#[derive(Clone)]
pub struct World {
    pub scratch: TypeId,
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
    pub usage: Usage,
}

impl World {
    /// Whether the operation gives its program a world.
    pub fn opens(&self, op: OpId) -> bool {
        op == self.enter || self.binary.as_ref().is_some_and(|it| it.run == op)
    }

    pub fn is_look(&self, op: OpId) -> bool {
        op == self.files || op == self.variable || self.binary.iter().any(|it| it.is_look(op))
    }

    pub fn has(&self, op: OpId) -> bool {
        self.opens(op) || self.is_look(op)
    }
}

impl Binary {
    pub fn is_look(&self, op: OpId) -> bool {
        let others = [self.stdout_length, self.stdout_lines];
        self.main_looks().contains(&op) || others.contains(&op)
    }

    /// Those that together show all of a run.
    pub fn main_looks(&self) -> [OpId; 4] {
        [self.code, self.stdout, self.error, self.files]
    }
}

impl Catalog {
    pub fn binary(&self) -> Option<&Binary> {
        self.world.as_ref()?.binary.as_ref()
    }

    /// The binary, if this operation runs it.
    pub fn run_by(&self, op: OpId) -> Option<&Binary> {
        self.binary().filter(|it| it.run == op)
    }

    pub fn is_name(&self, ty: TypeId) -> bool {
        self.world.as_ref().is_some_and(|it| it.name == ty)
    }
}
