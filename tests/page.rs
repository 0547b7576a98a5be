//! The HTML page, in headless Chromium.

use std::process::Command;

use serde_json::{Value, json};

use crate::project::{Project, said};

/// Acts as a reader would, and leaves what it saw in the title.
const SCRIPT: &str = r#"<script>
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const names = () => all('#functions tbody tr').map((row) => row.cells[0].textContent.split('::').pop());
const column = all('#functions th button')[0];
const seen = { hacked: window.hacked ?? false, requests: performance.getEntriesByType('resource').length };
column.click(); seen.last = names().pop();
column.click(); seen.first = names()[0];
const link = all('#functions a').find((it) => it.textContent.endsWith('::fee'));
link.click();
const section = document.querySelector(link.hash);
seen.focused = document.activeElement === section.querySelector('summary') && section.open;
seen.links = all('path.link', section).length;
all('ol .highlighter', section)[0].click();
seen.lit = [all('path.lit', section).length, all('.source .lit', section).length];
seen.keyboard = all('a, button, summary, .graph').every((it) => it.tabIndex >= 0);
seen.tables = all('.diagram thead').map((it) => it.textContent);
seen.source = all('.source .missed').map((it) => it.textContent.trim());
seen.background = getComputedStyle(document.body).backgroundColor;
document.title = encodeURIComponent(JSON.stringify(seen));
</script>"#;

const HOSTILE: &str = "
pub fn tag(n: u8, m: u8) -> &'static str {
    if u16::from(n) > 300 && m > 1 {
        return \"</pre></script><img src=x onerror='window.hacked=1'>\";
    }
    \"<script>window.hacked=1</script>\"
}
";

fn visit(project: &Project, scheme: u8) -> Value {
    let mut chromium = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    chromium.args("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync --dump-dom".split(' '));
    chromium.args(
        rustix::process::geteuid()
            .is_root()
            .then_some("--no-sandbox"),
    );
    chromium
        .arg(format!("--blink-settings=preferredColorScheme={scheme}"))
        .arg(format!(
            "--user-data-dir={}",
            project.path("target/profile").display()
        ));
    let dom = said(
        &chromium
            .arg(project.path("page.html"))
            .output()
            .expect("this test needs `chromium` on PATH, or CHROMIUM"),
    );
    let title = dom
        .split("<title>")
        .nth(1)
        .and_then(|rest| rest.split('<').next())
        .unwrap_or_else(|| panic!("{dom}"));
    serde_json::from_str(
        &percent_encoding::percent_decode_str(title)
            .decode_utf8()
            .unwrap(),
    )
    .unwrap_or_else(|_| panic!("the script failed: {dom}"))
}

#[test]
fn the_page_sorts_lights_up_paths_follows_the_theme_and_keeps_source_as_text() {
    let project = Project::fixture("diagrams");
    project.write("src/lib.rs", &(project.read("src/lib.rs") + HOSTILE));
    project
        .run("--dry-run --criterion branch,path,dataflow,mcdc --max-evals 40000 --html page.html");
    project.replace("page.html", "</body>", &format!("{SCRIPT}</body>"));
    let mut expected = json!({
        "hacked": false,
        "requests": 0,
        "last": "with_stock",
        "first": "with_stock",
        "focused": true,
        "links": 5,
        "lit": [2, 2],
        "keyboard": true,
        "tables": [
            "StateEventGuardsNext stateLineTests",
            "StateEventGuardsNext stateLineTests",
            "age < 12is_memberminutes > 90OutcomeLineTests",
        ],
        "source": ["9 ✗         return \"</pre></script><img src=x onerror='window.hacked=1'>\";"],
        "background": "rgb(255, 255, 255)",
    });
    assert_eq!(visit(&project, 1), expected);
    expected["background"] = json!("rgb(21, 24, 29)");
    assert_eq!(visit(&project, 0), expected);
}
