//! The bar that shows how many goals are met, on a terminal.

use std::time::Duration;

use indicatif::{HumanCount, ProgressBar, ProgressStyle};

const TEMPLATE: &str = "{elapsed:>12} [{bar:30}] {pos}/{len} goals, {msg} cases";

/// Often enough for the clock to run evenly while a batch is slow.
const REDRAW_INTERVAL: Duration = Duration::from_millis(200);

pub struct Progress(ProgressBar);

impl Progress {
    pub(super) fn new(goals: usize) -> Self {
        let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
        let bar = ProgressBar::new(goals as u64);
        bar.set_style(style.progress_chars("=> "));
        bar.enable_steady_tick(REDRAW_INTERVAL);
        Self(bar)
    }

    pub(super) fn hidden() -> Self {
        Self(ProgressBar::hidden())
    }

    pub fn show(&self, met: usize, evaluations: u64) {
        if !self.0.is_hidden() {
            self.0.set_position(met as u64);
            self.0.set_message(HumanCount(evaluations).to_string());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
