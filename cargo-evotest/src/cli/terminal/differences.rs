//! What `diff` prints.

use super::print::{GOOD, MARGIN, WARNING, escape_controls, status_line, warning_line};
use super::settings::Terminal;
use super::summary::counted;
use crate::report::RunReport;
use crate::report::difference::{Comparison, Difference};

/// How many lines of a list, or of a difference's cause, are shown without `-v`.
const LINE_LIMIT: usize = 8;

impl Terminal {
    pub(super) fn comparison(
        &self,
        report: &RunReport,
        comparison: &Comparison,
        place: &str,
    ) -> String {
        let mut text: String = report
            .differences
            .iter()
            .map(|it| self.difference(it))
            .collect();
        text += &self.findings(report);
        for (heading, items) in comparison.lists() {
            text.extend(
                self.limited(items)
                    .iter()
                    .map(|it| status_line(WARNING, heading, it)),
            );
        }
        text.extend(report.warnings.iter().map(|it| warning_line(it)));
        let revision = escape_controls(&comparison.revision);
        text += &status_line(
            GOOD,
            "Compared",
            &format!("with {revision}: {}", comparison.extent()),
        );
        let found = match report.differences.len() {
            0 => "no difference, which is evidence and not proof".to_owned(),
            count if report.differences.iter().any(|it| it.test.is_empty()) => format!(
                "{} in {place}, each with a test unless that could change your files",
                counted(count, "difference")
            ),
            count => format!(
                "{}, each with a test in {place}",
                counted(count, "difference")
            ),
        };
        text + &status_line(GOOD, "Found", &found)
    }

    fn limited(&self, mut lines: Vec<String>) -> Vec<String> {
        if !self.is_verbose() && lines.len() > LINE_LIMIT {
            let more = format!("{} more, which `-v` shows", lines.len() - LINE_LIMIT);
            lines.splice(LINE_LIMIT.., [more]);
        }
        lines.iter().map(|it| escape_controls(it)).collect()
    }

    fn difference(&self, difference: &Difference) -> String {
        let Difference {
            function,
            file,
            line,
            reproducer,
            before,
            after,
            ..
        } = difference;
        let mut text = format!(
            "{WARNING}{}{WARNING:#}: {function}\n  {MARGIN}-->{MARGIN:#} {file}:{line}\n",
            difference.kind.heading()
        );
        for line in self.limited(difference.changes.iter().map(|it| it.signed()).collect()) {
            text += &format!("   {MARGIN}|{MARGIN:#} {line}\n");
        }
        for (label, code) in [("call", reproducer), ("before", before), ("now", after)] {
            text += &format!(
                "   {MARGIN}={MARGIN:#} {label:>6}: {}\n",
                escape_controls(code)
            );
        }
        text + "\n"
    }
}
