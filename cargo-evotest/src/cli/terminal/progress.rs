//! The bar that shows how far a long stage has come, on a terminal.

use std::time::Duration;

use indicatif::{ProgressFinish, ProgressStyle};

use crate::pipeline::ProgressBar;

const TEMPLATE: &str = "{elapsed:>12} [{bar:30}] {pos}/{len} {msg}";

/// The bar is redrawn this often, so that its clock keeps running while a batch is slow.
const REDRAW_INTERVAL: Duration = Duration::from_millis(200);

pub fn bar(is_quiet: bool) -> ProgressBar {
    let bar = indicatif::ProgressBar::new(0).with_finish(ProgressFinish::AndClear);
    if is_quiet || bar.is_hidden() {
        return Box::new(|_, _, _| {});
    }
    let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
    bar.set_style(style.progress_chars("=> "));
    bar.enable_steady_tick(REDRAW_INTERVAL);
    Box::new(move |done, all, things| {
        bar.set_length(all as u64);
        bar.set_position(done as u64);
        bar.set_message(things.to_string());
    })
}
