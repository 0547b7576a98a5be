//! Bundles: what a shard has found, stored for `merge`.
//!
//! Tests are stored as Rust source and options as flags, so that a later release can read them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::build::focus::Shard;
use crate::build::instrumented::InstrumentedCopy;
use crate::project::cargo::Unit;

const VERSION: u64 = 1;

/// An error names no more missing shards than fit on a line or two.
const MISSING_NAME_LIMIT: usize = 10;

/// The values of each flag, by its name without the leading dashes. A switch has the value `true` or `false`.
pub type Flags = BTreeMap<String, Vec<String>>;

#[derive(Deserialize, Serialize)]
pub struct Bundle {
    version: u64,
    shard: Shard,
    /// The flags that decide what is tested.
    pub flags: Flags,
    pub evaluations: u64,
    /// The tests that were found, by the key of their library or binary.
    units: BTreeMap<String, UnitTests>,
    #[serde(skip)]
    path: PathBuf,
}

#[derive(Deserialize, Serialize)]
struct UnitTests {
    /// The SHA-256 of the source of the library or binary.
    source: String,
    tests: String,
}

impl Bundle {
    pub fn new(shard: Shard, flags: Flags) -> Self {
        Self {
            version: VERSION,
            shard,
            flags,
            evaluations: 0,
            units: BTreeMap::new(),
            path: PathBuf::new(),
        }
    }

    pub fn add(
        &mut self,
        unit: &Unit,
        instrumented: &InstrumentedCopy,
        tests: String,
        evaluations: u64,
    ) {
        let source = fingerprint(instrumented);
        self.units.insert(unit.key(), UnitTests { source, tests });
        self.evaluations += evaluations;
    }

    /// Reads the bundles, sorted by shard. Fails unless they are exactly the shards of one run.
    pub fn read_all(paths: &[PathBuf]) -> Result<Vec<Self>> {
        let mut bundles = Vec::new();
        for path in paths {
            let context = || format!("cannot read the bundle {}", path.display());
            bundles.push(Self::read(path).with_context(context)?);
        }
        bundles.sort_by_key(|bundle| bundle.shard.index);
        for pair in bundles.windows(2) {
            check_same_run(&pair[0], &pair[1])?;
        }
        check_complete(&bundles)?;
        Ok(bundles)
    }

    fn read(path: &Path) -> Result<Self> {
        let text = fs::read_to_string(path)?;
        let value: serde_json::Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
        let version = value["version"].as_u64().context("it has no version")?;
        ensure!(
            version <= VERSION,
            "it is in format {version}, which needs a later cargo-evotest"
        );
        Ok(Self {
            path: path.to_owned(),
            ..serde_json::from_value(value)?
        })
    }

    /// Returns the source of the bundle's tests for `unit`. Fails if the unit's code has changed since.
    pub fn tests(&self, unit: &Unit, instrumented: &InstrumentedCopy) -> Result<&str> {
        let Some(stored) = self.units.get(&unit.key()) else {
            return Ok("");
        };
        ensure!(
            stored.source == fingerprint(instrumented),
            "the bundle {} is stale: the source of `{}` has changed since it was made",
            self.path.display(),
            unit.title()
        );
        Ok(&stored.tests)
    }
}

fn check_same_run(first: &Bundle, second: &Bundle) -> Result<()> {
    let names = format!("{} and {}", first.path.display(), second.path.display());
    let Shard { index, count } = first.shard;
    ensure!(
        count == second.shard.count,
        "{names} are from runs with {count} and {} shards",
        second.shard.count
    );
    ensure!(
        index != second.shard.index,
        "shard {index}/{count} is repeated: {names} both hold it"
    );
    ensure!(
        first.flags == second.flags,
        "{names} were made with different flags"
    );
    Ok(())
}

fn check_complete(bundles: &[Bundle]) -> Result<()> {
    let count = bundles.first().map_or(0, |bundle| bundle.shard.count);
    let missing: Vec<String> = (0..count)
        .filter(|&index| bundles.iter().all(|bundle| bundle.shard.index != index))
        .take(MISSING_NAME_LIMIT)
        .map(|index| format!("{index}/{count}"))
        .collect();
    ensure!(
        missing.is_empty(),
        "a bundle is missing: there is none for shard {}",
        missing.join(", ")
    );
    Ok(())
}

/// Hashes the crate's source, regardless of where the checkout is and which line endings it has.
fn fingerprint(instrumented: &InstrumentedCopy) -> String {
    let mut texts: Vec<String> = instrumented
        .files()
        .map(|(_, text)| text.replace("\r\n", "\n"))
        .collect();
    texts.sort();
    let digest = Sha256::digest(texts.concat());
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}
