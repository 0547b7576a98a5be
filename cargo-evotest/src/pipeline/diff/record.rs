//! Adds what came of comparing one unit to the report.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::{Pair, name_of};
use crate::compare::marks::{self, Mark};
use crate::compare::{Explorer, Found};
use crate::findings::{Judge, Verdict};
use crate::pipeline::target::Target;
use crate::report::difference::{ChangedLine, Comparison, Difference, DifferenceKind};
use crate::report::{Report, Reproduced};
use crate::suite::Observation;

pub fn record(
    pair: &Pair<'_>,
    marks: &[Vec<Mark>; 2],
    explorer: &Explorer<'_>,
    comparison: &mut Comparison,
    report: &mut Report,
) {
    let new = &pair.new.target;
    for found in &explorer.found {
        report.differences.push(difference(pair, marks, found));
        report.findings.extend(finding(new, found));
    }
    report.differences.sort_by_key(|it| it.kind);
    comparison.programs += explorer.compared;
    let mut lines: BTreeMap<ChangedLine, bool> = BTreeMap::new();
    for mark in &marks[1] {
        if let Some(line) = changed_line(new, mark, false) {
            *lines.entry(line).or_default() |= explorer.reached.contains(&mark.point);
        }
    }
    comparison.changed_lines += lines.len();
    comparison.not_reached.extend(
        lines
            .into_iter()
            .filter(|(_, is_reached)| !is_reached)
            .map(|(line, _)| line),
    );
    let functions = explorer
        .unsteady
        .iter()
        .filter_map(|&op| new.built.problem.catalog[op].function);
    comparison
        .unsteady
        .extend(functions.map(|it| name_of(new.unit, &new.reading, it)));
}

fn source_line(target: &Target<'_>, file: &Path, line: u32) -> String {
    let text = target.mirror.text_of(file).unwrap_or_default();
    text.lines()
        .nth((line as usize).saturating_sub(1))
        .unwrap_or_default()
        .to_owned()
}

fn changed_line(target: &Target<'_>, mark: &Mark, removed: bool) -> Option<ChangedLine> {
    let (file, line) = mark.line.as_ref()?;
    Some(ChangedLine {
        file: target.workspace.relative(file),
        added: !removed,
        line: *line,
        text: source_line(target, file, *line),
    })
}

fn difference(pair: &Pair<'_>, marks: &[Vec<Mark>; 2], found: &Found) -> Difference {
    let (old, new) = (&pair.old.target, &pair.new.target);
    let contrast = &found.contrast;
    let mut lines = BTreeSet::new();
    lines.extend(
        marks::passed(&marks[0], &contrast.reports[0]).filter_map(|it| changed_line(old, it, true)),
    );
    lines.extend(
        marks::passed(&marks[1], &contrast.reports[1])
            .filter_map(|it| changed_line(new, it, false)),
    );
    let called = new.built.problem.catalog[found.subject].function;
    let declared = called.map(|it| {
        (
            new.workspace.relative(&new.reading.api[it].file),
            new.reading.api[it].line,
        )
    });
    let edited = lines
        .iter()
        .find(|it| it.added)
        .map(|it| (it.file.clone(), it.line));
    let (file, line) = edited.or(declared).unwrap_or_default();
    let author = new.author();
    Difference {
        kind: if contrast.divergence.is_message {
            DifferenceKind::Message
        } else {
            DifferenceKind::Behaviour
        },
        function: called.map_or(String::new(), |it| name_of(new.unit, &new.reading, it)),
        file,
        line,
        reproducer: author.call_of(contrast),
        before: author.words_for(contrast, &contrast.divergence.before),
        after: author.words_for(contrast, &contrast.divergence.after),
        changes: lines.into_iter().collect(),
        test: author.test_file(contrast),
    }
}

/// A fault where the old revision gave a value.
fn finding(new: &Target<'_>, found: &Found) -> Option<Reproduced> {
    let contrast = &found.contrast;
    let is_new_failure = matches!(contrast.divergence.before, Observation::Gives(_))
        && !contrast.reports[1].ending.is_clean();
    let Some(Verdict::Fault(finding)) = is_new_failure.then(|| {
        new.judge()
            .judge(&contrast.test.program, &contrast.reports[1])
    }) else {
        return None;
    };
    let called = new.built.problem.catalog[found.subject].function;
    Some(Reproduced {
        function: called.map(|it| name_of(new.unit, &new.reading, it)),
        source: source_line(new, &new.workspace.root().join(&finding.file), finding.line),
        reproducer: new.author().call_of(contrast),
        is_new: true,
        finding,
    })
}
