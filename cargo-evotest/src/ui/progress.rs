//! The bar that shows how far a long stage has come, on a terminal.

use std::time::Duration;

use indicatif::{HumanCount, ProgressBar, ProgressStyle};

const TEMPLATE: &str = "{elapsed:>12} [{bar:30}] {pos}/{len} {msg}";

/// Often enough for the clock to run evenly while a batch is slow.
const REDRAW_INTERVAL: Duration = Duration::from_millis(200);

pub struct Progress(ProgressBar);

impl Progress {
    pub(super) fn new() -> Self {
        let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
        let bar = ProgressBar::new(0);
        bar.set_style(style.progress_chars("=> "));
        bar.enable_steady_tick(REDRAW_INTERVAL);
        Self(bar)
    }

    pub(super) fn hidden() -> Self {
        Self(ProgressBar::hidden())
    }

    pub fn show_search(&self, met: usize, goals: usize, evaluations: u64) {
        if !self.0.is_hidden() {
            self.show(
                met,
                goals,
                &format!("goals, {} cases", HumanCount(evaluations)),
            );
        }
    }

    /// `things` says what is counted.
    pub fn show(&self, done: usize, all: usize, things: &str) {
        self.0.set_length(all as u64);
        self.0.set_position(done as u64);
        self.0.set_message(things.to_owned());
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
