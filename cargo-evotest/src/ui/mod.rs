//! The terminal: results go to standard output, and progress to standard error.

mod details;
mod differences;
mod json;
mod progress;
mod summary;

use std::io::{ErrorKind, Write};
use std::sync::OnceLock;

use anstyle::{AnsiColor, Style};
use anyhow::{Result, bail};

use crate::report::Report;
pub use progress::Progress;

const GOOD: Style = AnsiColor::Green.on_default().bold();
const WARNING: Style = AnsiColor::Yellow.on_default().bold();
const ERROR: Style = AnsiColor::Red.on_default().bold();
const MARGIN: Style = AnsiColor::BrightBlue.on_default().bold();

/// The width of the column of verbs, as in cargo's output.
const VERB_WIDTH: usize = 12;

/// With its label, a warning fits two lines of 100 columns.
const WARNING_LIMIT: usize = 190;
const OMISSION: &str = " [... more in the report] ";

/// The first failure to print a result.
static FAILURE: OnceLock<String> = OnceLock::new();

#[derive(Clone, Copy, PartialEq)]
pub enum Verbosity {
    Quiet,
    Normal,
    Verbose,
}

/// What a run did, and so how it is summed up.
#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    Wrote,
    Bundled,
    Updated,
    Measured,
    Compared,
}

pub struct Settings {
    pub verbosity: Verbosity,
    pub color: anstream::ColorChoice,
    pub is_json: bool,
    /// Standard output is for the diff alone.
    pub is_dry_run: bool,
}

pub struct Ui {
    settings: Settings,
}

impl Ui {
    pub fn new(settings: Settings) -> Self {
        settings.color.write_global();
        Self { settings }
    }

    fn is_quiet(&self) -> bool {
        self.settings.verbosity == Verbosity::Quiet
    }

    fn is_verbose(&self) -> bool {
        self.settings.verbosity == Verbosity::Verbose
    }

    pub fn status(&self, verb: &str, text: &str) {
        if !self.is_quiet() {
            print_aside(&status_line(GOOD, verb, text));
        }
    }

    pub fn progress(&self) -> Progress {
        if self.is_quiet() {
            Progress::hidden()
        } else {
            Progress::new()
        }
    }

    /// One line of `list`. `reason` says why no test would call the function.
    pub fn listing(&self, name: &str, file: &str, line: u32, reason: Option<&str>) {
        if self.settings.is_json {
            json::listing(name, file, line, reason);
        } else if let Some(reason) = reason {
            let reason = escape_controls(reason);
            print(&format!(
                "{WARNING}skip{WARNING:#} {name} ({file}:{line}): {reason}\n"
            ));
        } else {
            print(&format!("{GOOD}test{GOOD:#} {name} ({file}:{line})\n"));
        }
    }

    /// Fails if the diff is lost, as on a full disk.
    pub fn diff(&self, diff: &str) -> Result<()> {
        if self.settings.is_json {
            json::diff(diff);
        } else {
            print_verbatim(diff);
        }
        check_output()
    }

    /// `place` is where the report was saved.
    pub fn results(&self, report: &Report, work: Work, place: &str) {
        if self.settings.is_json {
            json::results(report, place);
        } else if !self.is_quiet() {
            self.summary(report, work, place);
        }
    }
}

pub fn error(error: &anyhow::Error) {
    print_aside(&format!("{ERROR}error{ERROR:#}: {error:#}\n"));
}

/// Prints the bytes as they are, whatever the colour setting.
pub fn print_verbatim(text: &str) {
    note_failure(std::io::stdout().write_all(text.as_bytes()));
}

fn print(text: &str) {
    note_failure(anstream::stdout().write_all(text.as_bytes()));
}

/// A closed pipe is no error of the run.
fn note_failure(result: std::io::Result<()>) {
    if let Err(error) = result
        && error.kind() != ErrorKind::BrokenPipe
    {
        FAILURE.get_or_init(|| error.to_string());
    }
}

/// Fails if some of the results could not be printed.
pub fn check_output() -> Result<()> {
    note_failure(std::io::stdout().flush());
    match FAILURE.get() {
        Some(error) => bail!("cannot write to standard output: {error}"),
        None => Ok(()),
    }
}

fn print_aside(text: &str) {
    _ = anstream::stderr().write_all(text.as_bytes());
}

fn status_line(style: Style, verb: &str, text: &str) -> String {
    format!("{style}{verb:>VERB_WIDTH$}{style:#} {text}\n")
}

fn warning_line(text: &str) -> String {
    let text = shortened(&escape_controls(text));
    format!("{WARNING}warning{WARNING:#}: {text}\n")
}

/// Leaves out the middle of a long text, which is where a list or another program's output stands.
fn shortened(text: &str) -> String {
    let characters: Vec<char> = text.chars().collect();
    if characters.len() <= WARNING_LIMIT {
        return text.to_owned();
    }
    let kept = WARNING_LIMIT - OMISSION.len();
    let tail = kept / 3;
    let start = String::from_iter(&characters[..kept - tail]);
    let end = String::from_iter(&characters[characters.len() - tail..]);
    format!("{start}{OMISSION}{end}")
}

/// Text from the user's code must not steer the terminal.
fn escape_controls(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if character.is_control() && character != '\t' {
            escaped.extend(character.escape_debug());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_warning_keeps_its_start_and_its_end() {
        let names = "café, ".repeat(500);
        let short = shortened(&format!(
            "the tests fail ({names}); what they ran is counted"
        ));
        assert_eq!(short.chars().count(), WARNING_LIMIT);
        assert!(short.starts_with("the tests fail (café, "), "{short}");
        assert!(short.contains(OMISSION), "{short}");
        assert!(short.ends_with("; what they ran is counted"), "{short}");
        assert_eq!(shortened(&short), short);
    }

    #[test]
    fn control_characters_but_tabs_are_escaped() {
        assert_eq!(escape_controls("\x1b[2J\té\n"), "\\u{1b}[2J\té\\n");
    }
}
