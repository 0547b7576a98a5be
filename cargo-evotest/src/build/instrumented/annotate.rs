//! Inserts the probe macro and the generated code into the instrumented copy's files.

use std::path::Path;

use anyhow::Result;

use super::{Addition, InstrumentedCopy, Probed};
use crate::util::files::write_file;

struct Insertion {
    offset: usize,
    text: String,
}

impl Insertion {
    fn new(offset: usize, text: impl Into<String>) -> Self {
        let text = text.into();
        Self { offset, text }
    }
}

impl InstrumentedCopy {
    /// Writes every source file with its annotations. `preamble` goes at the top of the crate.
    pub(super) fn annotate(&self, preamble: &str, additions: &[Addition]) -> Result<()> {
        for (file, text) in &self.files {
            let mut insertions = Vec::new();
            if *file == self.root_file {
                insertions.push(Insertion::new(0, preamble));
            }
            insertions.extend(self.probes_in(file));
            let overrides = self.overrides[file].iter();
            insertions.extend(overrides.map(|&(offset, text)| Insertion::new(offset, text)));
            for addition in additions.iter().filter(|addition| addition.file == *file) {
                insertions.push(match addition.offset {
                    Some(offset) => Insertion::new(offset, &addition.code),
                    None => Insertion::new(text.len(), format!("\n{}", addition.code)),
                });
            }
            write_file(&self.copy_of(file), splice(text, insertions))?;
        }
        Ok(())
    }

    fn probes_in(&self, file: &Path) -> Vec<Insertion> {
        let mut insertions = Vec::new();
        for (id, probed) in self.sites.iter().enumerate() {
            if probed.file != file {
                continue;
            }
            let Some(level) = probed.level else {
                continue;
            };
            let site = format!("{id} {} {}", level as u8, u8::from(probed.copies_fields));
            let bytes = &probed.site.bytes;
            if probed.site.is_function {
                let checks = checks_and_contracts(probed);
                let attribute = format!("#[__evotest_macros::__probe({site}{checks})] ");
                insertions.push(Insertion::new(bytes.start, attribute));
            } else {
                let opening = format!("__evotest_macros::__inline! {{ {site} ");
                insertions.push(Insertion::new(bytes.start, opening));
                insertions.push(Insertion::new(bytes.end, "}"));
            }
        }
        insertions
    }
}

fn checks_and_contracts(probed: &Probed) -> String {
    let mut arguments = probed.checks.clone();
    if let Some(mark) = &probed.site.mark {
        for (kind, condition) in &mark.contracts {
            arguments += &format!(" {kind}({condition})");
        }
    }
    arguments
}

/// Insertions at one offset keep their order.
fn splice(text: &str, mut insertions: Vec<Insertion>) -> String {
    insertions.sort_by_key(|insertion| insertion.offset);
    let mut spliced = String::new();
    let mut copied = 0;
    for insertion in insertions {
        spliced += &text[copied..insertion.offset];
        spliced += &insertion.text;
        copied = insertion.offset;
    }
    spliced + &text[copied..]
}
