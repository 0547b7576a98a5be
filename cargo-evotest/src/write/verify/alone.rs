//! Runs tests that stand by themselves against the plain crate, each in a process of its own.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;

use super::stage::{Stage, Toolchain};
use super::variant::BuildVariant;
use crate::write::layout::Layout;
use crate::write::tree::Changes;

/// Each test is a name and a text, which follows `root`. Gives whether it passes in time, or `None` if it does not compile.
/// The crate is built with `texts` in place of its own files.
pub fn run_alone(
    layout: &Layout<'_>,
    tools: Toolchain<'_>,
    texts: BTreeMap<PathBuf, String>,
    root: &str,
    tests: &[(&str, String)],
) -> Result<Vec<Option<bool>>> {
    let mut verdicts = vec![None; tests.len()];
    let mut left: Vec<usize> = (0..tests.len()).collect();
    let stage = if left.is_empty() {
        None
    } else if texts.is_empty() {
        Some(Stage::new(tools, layout, true)?)
    } else {
        let variant = BuildVariant {
            texts,
            ..BuildVariant::default()
        };
        Stage::of_variant(tools, layout, true, &variant)?
    };
    while let Some(stage) = stage.as_ref().filter(|_| !left.is_empty()) {
        let mut text = root.to_owned();
        let mut ends = Vec::new();
        for &number in &left {
            text += &tests[number].1;
            ends.push((text.lines().count() as u32, number));
        }
        let mut changes = Changes::default();
        changes.of(&layout.public_root())?.new = text;
        let compiled = stage.compile(&changes)?;
        if compiled.succeeded {
            for number in left {
                verdicts[number] = Some(stage.returns(tests[number].0)?);
            }
            break;
        }
        let places = compiled.errors().flat_map(|error| error.places.first());
        let blamed: Vec<usize> = places
            .filter_map(|(_, line)| Some(ends.iter().find(|(end, _)| line <= end)?.1))
            .collect();
        left.retain(|number| !blamed.is_empty() && !blamed.contains(number));
    }
    Ok(verdicts)
}
