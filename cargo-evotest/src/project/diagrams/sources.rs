//! Finds which diagram is given for which type or function, by a flag or by the attribute.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use crate::project::api::{Api, Function, FunctionId};
use crate::project::source::mark::Mark;

/// The name of the method that returns the current state, unless the user names another.
const DEFAULT_OBSERVER: &str = "state";

/// A `NAME=FILE` argument from the command line, which gives a diagram for a type or a function.
#[derive(Clone, Debug)]
pub struct DiagramRequest {
    name: String,
    file: PathBuf,
}

/// The places that may name diagrams for one unit. A command-line flag overrides the `#[evotest]` attribute.
pub struct Sources<'a> {
    pub statecharts: &'a [DiagramRequest],
    pub activities: &'a [DiagramRequest],
    /// The `#[evotest]` attribute of each function, indexed by [`FunctionId`].
    pub marks: &'a [Option<Mark>],
    pub crate_name: &'a str,
    pub package_folder: &'a Path,
    pub workspace_root: &'a Path,
}

pub struct ChartSource {
    pub file: PathBuf,
    pub observer: String,
}

impl FromStr for DiagramRequest {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once('=') {
            Some((name, file)) if !name.is_empty() && !file.is_empty() => Ok(Self {
                name: name.to_owned(),
                file: file.into(),
            }),
            _ => Err("expected a name, `=` and a file"),
        }
    }
}

impl DiagramRequest {
    /// The type or function, without the `.METHOD` that names an observer.
    pub fn item(&self) -> &str {
        self.name
            .split_once('.')
            .map_or(&self.name, |(item, _)| item)
    }

    fn observer(&self) -> Option<&str> {
        Some(self.name.split_once('.')?.1)
    }
}

impl Sources<'_> {
    /// The state chart of the type that a function belongs to.
    pub(super) fn chart(&self, api: &Api, id: FunctionId) -> Option<ChartSource> {
        let function = &api.functions[id];
        let source = |file, observer: Option<&str>| ChartSource {
            file,
            observer: observer.unwrap_or(DEFAULT_OBSERVER).to_owned(),
        };
        if function.owner.is_some()
            && let Some((owner, _)) = function.full_name(api, self.crate_name).rsplit_once("::")
            && let Some(request) = self
                .statecharts
                .iter()
                .find(|it| is_named(owner, it.item()))
        {
            return Some(source(self.requested_file(request), request.observer()));
        }
        let mark = self.marks[id].as_ref()?;
        let file = self.marked_file(function, mark.statechart.as_ref()?);
        Some(source(file, mark.observer.as_deref()))
    }

    pub(super) fn activity(&self, api: &Api, id: FunctionId) -> Option<PathBuf> {
        let function = &api.functions[id];
        let full = function.full_name(api, self.crate_name);
        if let Some(request) = self.activities.iter().find(|it| is_named(&full, &it.name)) {
            return Some(self.requested_file(request));
        }
        let mark = self.marks[id].as_ref()?;
        Some(self.marked_file(function, mark.activity.as_ref()?))
    }

    fn requested_file(&self, request: &DiagramRequest) -> PathBuf {
        existing(
            request.file.clone(),
            self.workspace_root.join(&request.file),
        )
    }

    fn marked_file(&self, function: &Function, file: &str) -> PathBuf {
        let beside = function.file.parent().unwrap_or(self.package_folder);
        existing(self.package_folder.join(file), beside.join(file))
    }
}

/// Whether `name` is the path `full`, or its trailing segments.
pub fn is_named(full: &str, name: &str) -> bool {
    full.strip_suffix(name)
        .is_some_and(|start| start.is_empty() || start.ends_with("::"))
}

/// Returns `preferred`, unless only `fallback` exists.
fn existing(preferred: PathBuf, fallback: PathBuf) -> PathBuf {
    if preferred.exists() || !fallback.exists() {
        preferred
    } else {
        fallback
    }
}
