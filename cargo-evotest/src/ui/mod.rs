//! The terminal. Results go to standard output, and progress to standard error.

mod json;
mod summary;

use std::io::Write;
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use clap::ColorChoice;
use indicatif::{ProgressBar, ProgressStyle};

use crate::options::{MessageFormat, OutputOptions, Verb};
use crate::report::Report;

const GOOD: Style = AnsiColor::Green.on_default().bold();
const WARNING: Style = AnsiColor::Yellow.on_default().bold();
const ERROR: Style = AnsiColor::Red.on_default().bold();
const MARGIN: Style = AnsiColor::BrightBlue.on_default().bold();

pub struct Ui {
    is_quiet: bool,
    is_verbose: bool,
    /// Standard output is for the diff alone.
    is_dry_run: bool,
    is_json: bool,
    makes_bundle: bool,
}

/// Shows how many goals are met, on a terminal.
pub struct Progress(ProgressBar);

/// A closed pipe is no error of the run, so failures to print are passed over.
pub fn print(text: &str) {
    _ = anstream::stdout().write_all(text.as_bytes());
}

/// Prints the bytes as they are, whatever the colour setting.
pub fn print_verbatim(text: &str) {
    _ = std::io::stdout().write_all(text.as_bytes());
}

pub fn error(error: &anyhow::Error) {
    _ = writeln!(anstream::stderr(), "{ERROR}error{ERROR:#}: {error:#}");
}

/// Text from the user's code must not steer the terminal.
fn inert(text: &str) -> String {
    text.chars()
        .map(|it| {
            if it.is_control() && it != '\t' {
                it.escape_debug().to_string()
            } else {
                it.to_string()
            }
        })
        .collect()
}

impl Ui {
    pub fn new(options: &OutputOptions) -> Self {
        match options.color {
            ColorChoice::Auto => {}
            ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
            ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
        }
        Self {
            is_quiet: options.quiet,
            is_verbose: options.verbose,
            is_dry_run: options.dry_run,
            is_json: options.message_format == MessageFormat::Json,
            makes_bundle: options.bundle.is_some(),
        }
    }

    pub fn diff(&self, diff: &str) {
        if self.is_json {
            json::diff(diff)
        } else {
            print_verbatim(diff)
        }
    }

    /// `place` is where the report was saved.
    pub fn results(&self, report: &Report, verb: Option<&Verb>, place: &str) {
        match verb {
            _ if self.is_json => json::results(report, place),
            Some(Verb::Update) => self.update_summary(report),
            Some(Verb::Coverage { .. } | Verb::SelfCheck) => self.coverage_summary(report, place),
            _ => self.summary(report, place),
        }
    }

    /// One line of `list`. `reason` says why no test would call the function.
    pub fn listing(&self, name: &str, file: &str, line: u32, reason: Option<&str>) {
        match reason {
            _ if self.is_json => json::listing(name, file, line, reason),
            None => print(&format!("{GOOD}test{GOOD:#} {name} ({file}:{line})\n")),
            Some(reason) => print(&format!(
                "{WARNING}skip{WARNING:#} {name} ({file}:{line}): {}\n",
                inert(reason)
            )),
        }
    }

    pub fn status(&self, verb: &str, text: &str) {
        if !self.is_quiet {
            _ = writeln!(anstream::stderr(), "{GOOD}{verb:>12}{GOOD:#} {text}");
        }
    }

    pub fn progress(&self, goals: usize) -> Progress {
        let bar = if self.is_quiet {
            ProgressBar::hidden()
        } else {
            ProgressBar::new(goals as u64)
        };
        let style =
            ProgressStyle::with_template("{elapsed:>12} [{bar:30}] {pos}/{len} goals, {msg} cases")
                .expect("the template is valid");
        bar.set_style(style.progress_chars("=> "));
        bar.enable_steady_tick(Duration::from_millis(200));
        Progress(bar)
    }
}

impl Progress {
    pub fn show(&self, met: usize, evaluations: u64) {
        if !self.0.is_hidden() {
            self.0.set_position(met as u64);
            self.0
                .set_message(indicatif::HumanCount(evaluations).to_string());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
