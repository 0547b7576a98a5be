//! Runs self-contained tests against the crate without probes, each in a process of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;

use super::stage::{Stage, Toolchain};
use super::variant::BuildVariant;
use crate::build::repair::Listing;
use crate::write::layout::Layout;
use crate::write::tree::Changes;

/// Returns for each test whether it passes in time, or `None` if it does not compile. A test is a name and its source,
/// which is put after `root`. The crate is built with `texts` in place of its own files.
pub fn run_alone(
    layout: &Layout<'_>,
    tools: Toolchain<'_>,
    texts: BTreeMap<PathBuf, String>,
    root: &str,
    tests: &[(&str, String)],
) -> Result<Vec<Option<bool>>> {
    let mut verdicts = vec![None; tests.len()];
    let stage = if tests.is_empty() {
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
    let Some(stage) = stage else {
        return Ok(verdicts);
    };
    let file = layout.public_root();
    let print = |numbers: &BTreeSet<usize>| {
        let mut listing = Listing::default();
        listing.push(&file, None, root);
        for &number in numbers {
            listing.push(&file, Some(number), &tests[number].1);
        }
        listing
    };
    // Each round that fails drops a test, so one round for each test is enough.
    let all = (0..tests.len()).collect();
    let compiling = stage.compile_tests(&Changes::default(), all, tests.len(), print)?;
    for number in compiling.into_iter().flatten() {
        verdicts[number] = Some(stage.returns(tests[number].0)?);
    }
    Ok(verdicts)
}
