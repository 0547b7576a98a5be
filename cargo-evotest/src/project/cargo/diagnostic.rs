//! Runs a compiler and reads what it says.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel, DiagnosticSpan};

/// The first errors are usually the cause of the rest.
const ERRORS_SHOWN: usize = 3;

/// An error or a warning of the compiler.
#[derive(Clone, Debug)]
pub struct Complaint {
    pub is_error: bool,
    /// The lint's name, or the error's code.
    pub code: Option<String>,
    pub message: String,
    pub rendered: String,
    /// The file and line of each span, the primary first. A span inside a macro is followed by the macro's call.
    pub places: Vec<(PathBuf, u32)>,
    /// The source text that precedes the primary span on its line.
    pub before: String,
}

#[derive(Default)]
pub struct Compiled {
    pub succeeded: bool,
    pub stdout: Vec<u8>,
    pub complaints: Vec<Complaint>,
}

pub fn is_error(diagnostic: &Diagnostic) -> bool {
    matches!(
        diagnostic.level,
        DiagnosticLevel::Error | DiagnosticLevel::Ice
    )
}

/// Runs a compiler command that has `--error-format=json`. Fails only if the compiler fails without an error message.
pub fn compile(command: &mut Command) -> Result<Compiled> {
    let output = command
        .output()
        .with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    let diagnostics = stderr
        .lines()
        .filter_map(|line| serde_json::from_str::<Diagnostic>(line).ok());
    let complaints: Vec<Complaint> = diagnostics.map(complaint).collect();
    if !output.status.success() && !complaints.iter().any(|complaint| complaint.is_error) {
        bail!(
            "{} failed ({}): {stderr}",
            command.get_program().display(),
            output.status
        );
    }
    Ok(Compiled {
        succeeded: output.status.success(),
        stdout: output.stdout,
        complaints,
    })
}

fn complaint(mut diagnostic: Diagnostic) -> Complaint {
    diagnostic.spans.sort_by_key(|span| !span.is_primary);
    let calls = |span| {
        std::iter::successors(Some(span), |span: &&DiagnosticSpan| {
            Some(&span.expansion.as_ref()?.span)
        })
    };
    let places = diagnostic
        .spans
        .iter()
        .flat_map(calls)
        .map(|span| (span.file_name.clone().into(), span.line_start as u32));
    Complaint {
        is_error: is_error(&diagnostic),
        places: places.collect(),
        before: diagnostic
            .spans
            .first()
            .map(text_before)
            .unwrap_or_default(),
        code: diagnostic.code.map(|code| code.code),
        rendered: diagnostic
            .rendered
            .unwrap_or_else(|| diagnostic.message.clone()),
        message: diagnostic.message,
    }
}

fn text_before(span: &DiagnosticSpan) -> String {
    let Some(line) = span.text.first() else {
        return String::new();
    };
    let length = line.highlight_start.saturating_sub(1);
    line.text.chars().take(length).collect()
}

impl Complaint {
    /// Returns what `find` first finds at a file and line that the message points to, trying the primary span first.
    pub fn trace<T>(&self, find: impl Fn(&Path, u32) -> Option<T>) -> Option<T> {
        self.places
            .iter()
            .find_map(|(file, line)| find(file, *line))
    }
}

impl Compiled {
    pub fn errors(&self) -> impl Iterator<Item = &Complaint> {
        self.complaints
            .iter()
            .filter(|complaint| complaint.is_error)
    }

    /// The first few errors, as the compiler prints them.
    pub fn explain(&self) -> String {
        self.errors()
            .take(ERRORS_SHOWN)
            .map(|error| error.rendered.as_str())
            .collect()
    }
}
