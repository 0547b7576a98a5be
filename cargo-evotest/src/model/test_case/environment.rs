//! Reads and changes the scratch with which a test case starts.

use evotest_runtime::protocol::{Ending, Resource};

use super::case::TestCase;
use super::draft::Draft;
use super::value::Value;
use crate::model::catalog::environment::{EMPTY, FILE, INPUT, VARIABLE};
use crate::model::catalog::{Catalog, Environment, OpId, Shape};

/// What a path is called when the search chooses it.
pub const PATHS: [&str; 4] = ["input.txt", "output.txt", "data/notes.txt", "data"];

/// One thing in a scratch.
#[derive(Clone, Copy, PartialEq)]
pub enum Given<'a> {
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
pub fn with_entry(temp_dir: Value, entry: Given<'_>, content: Vec<u8>) -> Value {
    let content = Value::Text(content);
    match entry {
        Given::File(path) => Value::Form(FILE, vec![temp_dir, Value::Text(path.to_vec()), content]),
        Given::Variable(name) => Value::Form(
            VARIABLE,
            vec![temp_dir, Value::Text(name.to_vec()), content],
        ),
        Given::Input => Value::Form(INPUT, vec![temp_dir, content]),
    }
}

/// All that is in a scratch, in the order in which it is added.
pub fn entries(mut temp_dir: &Value) -> Vec<(Given<'_>, &[u8])> {
    let mut entries = Vec::new();
    while let Value::Form(form, fields) = temp_dir {
        entries.push(match (*form, &fields[..]) {
            (FILE, [_, Value::Text(path), Value::Text(text)]) => (Given::File(path), &text[..]),
            (VARIABLE, [_, Value::Text(name), Value::Text(text)]) => {
                (Given::Variable(name), &text[..])
            }
            (INPUT, [_, Value::Text(text)]) => (Given::Input, &text[..]),
            _ => break,
        });
        temp_dir = &fields[0];
    }
    entries.reverse();
    entries
}

impl TestCase {
    pub fn temp_dir(&self) -> Option<&Value> {
        let first = self.statements.first()?;
        first.args.last().filter(|_| self.isolation.has_temp_dir())
    }

    /// The files, variables and input with which the test case starts, each with its content.
    pub fn temp_dir_entries(&self) -> Vec<(Given<'_>, &[u8])> {
        self.temp_dir().map(entries).unwrap_or_default()
    }

    pub fn has_entry(&self, entry: Given<'_>) -> bool {
        self.temp_dir_entries().iter().any(|(own, _)| *own == entry)
    }

    /// The operations that observe the test case's temporary directory, if it has one.
    pub fn environment<'c>(&self, catalog: &'c Catalog) -> Option<&'c Environment> {
        catalog
            .environment
            .as_ref()
            .filter(|_| self.isolation.has_temp_dir())
    }

    /// Whether a run that ended in `ending` may get further in a temporary directory, which it lacks and can be given.
    pub fn asks_for_temp_dir(&self, catalog: &Catalog, ending: &Ending) -> bool {
        use Resource::{Files, Streams, Variables, WorkingDirectory};
        let was_stopped = matches!(
            ending,
            Ending::Denied | Ending::Consulted(Files | Variables | WorkingDirectory | Streams)
        );
        was_stopped && !self.isolation.has_temp_dir() && catalog.environment.is_some()
    }

    /// Whether it runs the binary.
    pub fn is_run(&self, catalog: &Catalog) -> bool {
        self.statements
            .first()
            .is_some_and(|it| catalog.run_by(it.op).is_some())
    }

    /// The same with one thing more in its scratch, which it must have.
    pub fn with_entry(&self, entry: Given<'_>, content: Vec<u8>) -> TestCase {
        let mut case = self.clone();
        if let Some(temp_dir) = case.statements[0].args.last_mut() {
            *temp_dir = with_entry(temp_dir.clone(), entry, content);
        }
        case
    }

    /// The same calls in an empty temporary directory. `None` if it has one, or can have none.
    pub fn isolated(&self, catalog: &Catalog) -> Option<TestCase> {
        let mut draft = Draft::new(catalog);
        draft.push(catalog.environment.as_ref()?.enter, vec![empty()])?;
        let mut moved_to = Vec::new();
        for statement in &self.statements {
            moved_to.push(Some(draft.copy(statement, &moved_to)?));
        }
        Some(draft.finish())
    }

    /// The same, followed by looks at the run of the binary with which it starts.
    pub fn with_run_observers(&self, catalog: &Catalog, observations: &[OpId]) -> Option<TestCase> {
        let mut draft = Draft::of(catalog, self.statements.get(..1)?.to_vec())?;
        for &observation in observations {
            draft.push(observation, vec![Value::Slot(0)])?;
        }
        Some(draft.finish())
    }

    /// The same with another text wherever it has `old` as a whole one.
    pub fn with_text(&self, catalog: &Catalog, old: &[u8], new: &str) -> TestCase {
        let mut case = self.clone();
        for (index, (ty, value)) in self.nodes(catalog).into_iter().enumerate() {
            if matches!((value, &catalog[ty].shape), (Value::Text(it), Shape::Text) if it == old) {
                *case.node_mut(catalog, index).1 = text(new);
            }
        }
        case
    }

    /// The arguments with which it runs the binary. There are none if it does not.
    pub fn command_line(&self, catalog: &Catalog) -> Vec<String> {
        let run = self.statements.first().filter(|_| self.is_run(catalog));
        let words = run.map_or(&[][..], |it| it.args[0].children());
        let word = |value: &Value| match value {
            Value::Text(text) => String::from_utf8_lossy(text).into_owned(),
            _ => String::new(),
        };
        words.iter().map(word).collect()
    }
}

/// Inputs of the kinds that most test cases read: words, lines, columns and settings.
pub const INPUTS: [&str; 4] = [
    "one two three four five\n",
    "apple,3,red\npear,1,green\napple,3,red\n",
    "name=alice\nport=8080\n",
    "The quick brown fox\njumps over\n\nthe lazy dog.\n",
];

/// Whether a parameter or a placeholder with this name takes a path.
pub fn is_path(name: &str) -> bool {
    ["path", "file", "dir", "folder"]
        .iter()
        .any(|it| name.contains(it))
}
