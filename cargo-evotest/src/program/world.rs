//! Reads and changes the scratch with which a program starts.

use super::draft::Draft;
use super::{Program, Value};
use crate::catalog::world::{EMPTY, FILE, INPUT, VARIABLE};
use crate::catalog::{Catalog, OpId, Shape};

/// What a path is called when the search chooses it.
pub const PATHS: [&str; 4] = ["input.txt", "output.txt", "data/notes.txt", "data"];

/// One thing in a scratch.
#[derive(Clone, Copy, PartialEq)]
pub enum Entry<'a> {
    File(&'a [u8]),
    Variable(&'a [u8]),
    Input,
}

pub fn text(text: &str) -> Value {
    Value::Text(text.as_bytes().to_vec())
}

pub fn empty() -> Value {
    Value::Form(EMPTY, Vec::new())
}

/// A scratch with one thing more.
pub fn with_entry(scratch: Value, entry: Entry<'_>, content: Vec<u8>) -> Value {
    let content = Value::Text(content);
    match entry {
        Entry::File(path) => Value::Form(FILE, vec![scratch, Value::Text(path.to_vec()), content]),
        Entry::Variable(name) => {
            Value::Form(VARIABLE, vec![scratch, Value::Text(name.to_vec()), content])
        }
        Entry::Input => Value::Form(INPUT, vec![scratch, content]),
    }
}

/// All that is in a scratch, in the order in which it is added.
pub fn entries(mut scratch: &Value) -> Vec<(Entry<'_>, &[u8])> {
    let mut entries = Vec::new();
    while let Value::Form(form, fields) = scratch {
        entries.push(match (*form, &fields[..]) {
            (FILE, [_, Value::Text(path), Value::Text(text)]) => (Entry::File(path), &text[..]),
            (VARIABLE, [_, Value::Text(name), Value::Text(text)]) => {
                (Entry::Variable(name), &text[..])
            }
            (INPUT, [_, Value::Text(text)]) => (Entry::Input, &text[..]),
            _ => break,
        });
        scratch = &fields[0];
    }
    entries.reverse();
    entries
}

impl Program {
    pub fn scratch(&self) -> Option<&Value> {
        self.statements
            .first()?
            .args
            .last()
            .filter(|_| self.has_world)
    }

    /// Whether it runs the binary.
    pub fn is_run(&self, catalog: &Catalog) -> bool {
        self.statements
            .first()
            .is_some_and(|it| catalog.run_by(it.op).is_some())
    }

    /// The same with one thing more in its scratch, which it must have.
    pub fn with_entry(&self, entry: Entry<'_>, content: Vec<u8>) -> Program {
        let mut program = self.clone();
        if let Some(scratch) = program.statements[0].args.last_mut() {
            *scratch = with_entry(scratch.clone(), entry, content);
        }
        program
    }

    /// The same calls in an empty scratch folder. `None` if it has one, or can have none.
    pub fn in_world(&self, catalog: &Catalog) -> Option<Program> {
        let mut draft = Draft::new(catalog);
        draft.push(catalog.world.as_ref()?.enter, vec![empty()])?;
        let mut moved_to = Vec::new();
        for statement in &self.statements {
            moved_to.push(Some(draft.copy(statement, &moved_to)?));
        }
        Some(draft.finish())
    }

    /// The same, followed by looks at the run of the binary with which it starts.
    pub fn with_looks_at_run(&self, catalog: &Catalog, looks: &[OpId]) -> Option<Program> {
        let mut draft = Draft::of(catalog, self.statements.get(..1)?.to_vec())?;
        for &look in looks {
            draft.push(look, vec![Value::Slot(0)])?;
        }
        Some(draft.finish())
    }

    /// The same with another text wherever it has `old` as a whole one.
    pub fn with_text(&self, catalog: &Catalog, old: &[u8], new: &str) -> Program {
        let mut program = self.clone();
        for (index, (ty, value)) in self.nodes(catalog).into_iter().enumerate() {
            if matches!((value, &catalog[ty].shape), (Value::Text(it), Shape::Text) if it == old) {
                *program.node_mut(catalog, index).1 = text(new);
            }
        }
        program
    }

    /// The arguments with which it runs the binary. There are none if it does not.
    pub fn command_line(&self, catalog: &Catalog) -> Vec<String> {
        let run = self
            .statements
            .first()
            .filter(|it| catalog.run_by(it.op).is_some());
        let words = run.map_or(&[][..], |it| it.args[0].children());
        let word = |value: &Value| match value {
            Value::Text(text) => String::from_utf8_lossy(text).into_owned(),
            _ => String::new(),
        };
        words.iter().map(word).collect()
    }
}
