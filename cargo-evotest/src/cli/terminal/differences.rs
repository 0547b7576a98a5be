//! Prints the result of the `diff` verb.

use super::print::{GOOD, MARGIN, Terminal, WARNING, escape_controls, status_line, warning_lines};
use crate::report::wording::{counted, limited};
use crate::report::{Comparison, Difference, RunReport};

/// How many lines of a list, or of a difference's cause, are shown without `-v`.
const LINE_LIMIT: usize = 8;

impl Terminal {
    pub(super) fn comparison(
        &self,
        report: &RunReport,
        comparison: &Comparison,
        place: &str,
    ) -> String {
        let differences = &report.differences;
        let mut text: String = differences.iter().map(|it| self.difference(it)).collect();
        text += &self.findings(report);
        for (heading, items) in comparison.lists() {
            for item in self.list(items) {
                text += &status_line(WARNING, heading, &item);
            }
        }
        text += &warning_lines(&report.warnings);
        let revision = escape_controls(&comparison.revision);
        let extent = format!("with {revision}: {}", comparison.extent());
        text += &status_line(GOOD, "Compared", &extent);
        let count = counted(differences.len(), "difference");
        let found = if differences.is_empty() {
            "no difference, which is evidence and not proof".to_owned()
        } else if differences.iter().any(|it| it.test.is_empty()) {
            format!("{count} in {place}, each with a test unless that could change your files")
        } else {
            format!("{count}, each with a test in {place}")
        };
        text + &status_line(GOOD, "Found", &found)
    }

    fn list(&self, lines: impl IntoIterator<Item = String>) -> Vec<String> {
        let lines = lines.into_iter().map(|it| escape_controls(&it));
        let rest = |more| format!("{more} more, which `-v` shows");
        limited(lines, self.limit(LINE_LIMIT), rest)
    }

    fn difference(&self, it: &Difference) -> String {
        let heading = it.kind.heading();
        let mut text = format!("{WARNING}{heading}{WARNING:#}: {}\n", it.function);
        text += &format!("  {MARGIN}-->{MARGIN:#} {}\n", it.place());
        for line in self.list(it.changes.iter().map(|line| line.signed())) {
            text += &format!("   {MARGIN}|{MARGIN:#} {line}\n");
        }
        for (label, code) in [
            ("call", &it.reproducer),
            ("before", &it.before),
            ("now", &it.after),
        ] {
            let code = escape_controls(code);
            text += &format!("   {MARGIN}={MARGIN:#} {label:>6}: {code}\n");
        }
        text + "\n"
    }
}
