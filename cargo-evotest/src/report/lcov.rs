//! lcov's format from our own probes, for when LLVM's tools are missing. A count is 1 or 0.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use super::anatomy::Shade;
use super::{FunctionReport, FunctionStatus, RunReport};

pub fn of(report: &RunReport, root: &Path) -> String {
    let mut files: BTreeMap<&str, Vec<&FunctionReport>> = BTreeMap::new();
    for function in report.relevant() {
        files.entry(&function.file).or_default().push(function);
    }
    let mut text = String::new();
    for (file, functions) in files {
        _ = writeln!(text, "SF:{}", root.join(file).display());
        for (block, function) in functions.iter().enumerate() {
            write_function(&mut text, block, function);
        }
        write_lines(&mut text, &functions);
        text += "end_of_record\n";
    }
    text
}

fn write_function(text: &mut String, block: usize, function: &FunctionReport) {
    // lcov separates its fields by commas, so a name must have none.
    let name = function.name.replace(',', "");
    let count = u8::from(function.status == FunctionStatus::Tested);
    _ = writeln!(text, "FN:{},{name}", function.line);
    _ = writeln!(text, "FNDA:{count},{name}");
    let goals = function.anatomy.goals.iter();
    for (branch, goal) in goals.filter(|it| it.is_outcome).enumerate() {
        let count = u8::from(goal.is_covered);
        _ = writeln!(text, "BRDA:{},{block},{branch},{count}", goal.line);
    }
}

fn write_lines(text: &mut String, functions: &[&FunctionReport]) {
    let mut has_run: BTreeMap<u32, bool> = BTreeMap::new();
    for line in functions.iter().flat_map(|it| &it.anatomy.source) {
        if let Some(shade) = line.shade {
            *has_run.entry(line.number).or_default() |= shade != Shade::Missed;
        }
    }
    for (number, &has_run) in &has_run {
        _ = writeln!(text, "DA:{number},{}", u8::from(has_run));
    }
    let hit = has_run.values().filter(|&&has_run| has_run).count();
    _ = writeln!(text, "LF:{}\nLH:{hit}", has_run.len());
}
