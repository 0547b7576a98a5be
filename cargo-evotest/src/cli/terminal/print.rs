//! The terminal's settings and styles, and the functions that write to the standard streams.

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

/// The most characters shown of a warning, so that it fits two lines of 100 columns with its label.
const WARNING_LIMIT: usize = 190;
pub(super) const OMISSION: &str = " [... more in the report] ";

/// The first error in writing to standard output, which `check_output` reports at the end.
static FAILURE: OnceLock<String> = OnceLock::new();

/// What the output flags ask of the terminal.
pub struct Terminal {
    pub is_quiet: bool,
    pub is_verbose: bool,
    pub is_json: bool,
    /// In a dry run, standard output carries only the diff.
    pub is_dry_run: bool,
}

impl Terminal {
    /// How many items of a list are shown: `usual`, or all of them with `--verbose`.
    pub(super) fn limit(&self, usual: usize) -> usize {
        if self.is_verbose { usize::MAX } else { usual }
    }
}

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

/// Remembers a failed write. A closed pipe, as with `| head`, is not an error.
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

pub(super) fn warning_lines(warnings: &[String]) -> String {
    warnings.iter().map(|it| warning_line(it)).collect()
}

/// Leaves out the middle of a long text, which is where a list or another program's output stands.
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

/// Escapes control characters, so that text from the user's code cannot send commands to the terminal.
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
