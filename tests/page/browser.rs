//! Has `reader.js` go through a project's page in headless Chromium.

use std::process::Command;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::project::{Project, said};

/// The window is that of a small laptop.
const FLAGS: &str = "--headless --window-size=1366,768 --disable-gpu --disable-quic --no-first-run \
    --disable-background-networking --disable-component-update --disable-sync --dump-dom";

/// Numbered as Blink does.
#[derive(Clone, Copy)]
pub enum Scheme {
    Dark = 0,
    Light = 1,
}

/// Gives what the reader saw in `page.html`.
pub fn visit(project: &Project, scheme: Scheme) -> Value {
    let reader = format!("<script>{}</script></body>", include_str!("reader.js"));
    let page = project.read("page.html").replace("</body>", &reader);
    project.write("visited.html", &page);

    let mut chromium = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    chromium.args(FLAGS.split_whitespace());
    if rustix::process::geteuid().is_root() {
        chromium.arg("--no-sandbox");
    }
    let scheme = scheme as u8;
    let profile = project.path("target/profile");
    chromium.arg(format!("--blink-settings=preferredColorScheme={scheme}"));
    chromium.arg(format!("--user-data-dir={}", profile.display()));
    chromium.arg(project.path("visited.html"));
    let output = chromium.output();
    let dom = said(&output.expect("this test needs `chromium` on PATH, or CHROMIUM"));

    let title = dom.split("<title>").nth(1);
    let title = title.and_then(|rest| rest.split('<').next());
    let title = title.unwrap_or_else(|| panic!("no page: {dom}"));
    let text = percent_decode_str(title).decode_utf8().unwrap();
    serde_json::from_str(&text).unwrap_or_else(|_| panic!("the script failed: {text}"))
}
