//! lcov's format from our own probes, for when LLVM's tools are missing. A count is 1 or 0.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use super::anatomy::Shade;
use super::{Function, Report, Status};
use crate::goals::Criterion;

pub fn of(report: &Report, root: &Path) -> String {
    let mut files: BTreeMap<&str, Vec<&Function>> = BTreeMap::new();
    report
        .relevant()
        .for_each(|function| files.entry(&function.file).or_default().push(function));
    let mut text = String::new();
    for (file, functions) in files {
        _ = writeln!(text, "SF:{}", root.join(file).display());
        let mut lines: BTreeMap<u32, bool> = BTreeMap::new();
        for (block, function) in functions.iter().enumerate() {
            let name = function.name.replace(',', "");
            _ = writeln!(
                text,
                "FN:{},{name}\nFNDA:{},{name}",
                function.line,
                u8::from(function.status == Status::Tested)
            );
            let is_branch = |goal: &&super::anatomy::Goal| {
                goal.criterion == Criterion::Branch && goal.label.starts_with('`')
            };
            for (branch, goal) in function.anatomy.goals.iter().filter(is_branch).enumerate() {
                _ = writeln!(
                    text,
                    "BRDA:{},{block},{branch},{}",
                    goal.lines[0],
                    u8::from(goal.is_covered)
                );
            }
            for (number, shade) in function
                .anatomy
                .source
                .iter()
                .filter_map(|line| Some((line.number, line.shade?)))
            {
                *lines.entry(number).or_default() |= shade != Shade::Missed;
            }
        }
        lines
            .iter()
            .for_each(|(number, has_run)| _ = writeln!(text, "DA:{number},{}", u8::from(*has_run)));
        _ = writeln!(
            text,
            "LF:{}\nLH:{}\nend_of_record",
            lines.len(),
            lines.values().filter(|has_run| **has_run).count()
        );
    }
    text
}
