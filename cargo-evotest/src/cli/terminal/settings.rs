//! The terminal, and how much it is to show.

#[derive(Clone, Copy, PartialEq)]
pub enum Verbosity {
    Quiet,
    Normal,
    Verbose,
}

pub struct TerminalSettings {
    pub verbosity: Verbosity,
    pub color: anstream::ColorChoice,
    pub is_json: bool,
    /// Standard output is for the diff alone.
    pub is_dry_run: bool,
}

pub struct Terminal {
    pub(super) settings: TerminalSettings,
}

impl Terminal {
    pub fn new(settings: TerminalSettings) -> Self {
        Self { settings }
    }

    pub(super) fn is_quiet(&self) -> bool {
        self.settings.verbosity == Verbosity::Quiet
    }

    pub(super) fn is_verbose(&self) -> bool {
        self.settings.verbosity == Verbosity::Verbose
    }
}
