//! Styles, and the functions that write to the standard streams.

use std::io::{ErrorKind, Write};
use std::sync::OnceLock;

use anstyle::{AnsiColor, Style};
use anyhow::{Result, bail};

pub(super) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(super) const WARNING: Style = AnsiColor::Yellow.on_default().bold();
const ERROR: Style = AnsiColor::Red.on_default().bold();
pub(super) const MARGIN: Style = AnsiColor::BrightBlue.on_default().bold();

/// The width of the column of verbs, as in cargo's output.
pub(super) const VERB_WIDTH: usize = 12;

/// With its label, a warning fits two lines of 100 columns.
const WARNING_LIMIT: usize = 190;
pub(super) const OMISSION: &str = " [... more in the report] ";

/// The first failure to print a result.
static FAILURE: OnceLock<String> = OnceLock::new();

pub fn error(error: &anyhow::Error) {
    print_aside(&format!("{ERROR}error{ERROR:#}: {error:#}\n"));
}

/// Prints the bytes as they are, whatever the colour setting.
pub fn print_verbatim(text: &str) {
    note_failure(std::io::stdout().write_all(text.as_bytes()));
}

pub(super) fn print(text: &str) {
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

pub(super) fn print_aside(text: &str) {
    _ = anstream::stderr().write_all(text.as_bytes());
}

pub(super) fn status_line(style: Style, verb: &str, text: &str) -> String {
    format!("{style}{verb:>VERB_WIDTH$}{style:#} {text}\n")
}

pub(super) fn warning_line(text: &str) -> String {
    let text = shortened(&escape_controls(text));
    format!("{WARNING}warning{WARNING:#}: {text}\n")
}

/// Leaves out the middle of a long text, which is where a list or another test case's output stands.
pub(super) fn shortened(text: &str) -> String {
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
pub(super) fn escape_controls(text: &str) -> String {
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
