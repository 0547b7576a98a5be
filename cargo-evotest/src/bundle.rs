//! Bundles: what a shard has found, stored for `merge`.
//!
//! Tests are stored as Rust source and options as flags, so that a later release can read them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::files::write_file;
use crate::focus::Shard;
use crate::options::preset::Flags;
use crate::subject::Subject;

const VERSION: u64 = 1;

#[derive(Deserialize, Serialize)]
pub struct Bundle {
    version: u64,
    shard: Shard,
    /// The flags that decide what is tested.
    pub flags: Flags,
    pub evaluations: u64,
    /// By the key of the library or binary.
    units: BTreeMap<String, Share>,
    #[serde(skip)]
    path: PathBuf,
}

#[derive(Deserialize, Serialize)]
struct Share {
    /// SHA-256 of its source.
    source: String,
    tests: String,
}

/// The same on every machine, wherever the checkout is and whichever line endings it has.
fn fingerprint(subject: &Subject<'_>) -> String {
    let mut hasher = Sha256::new();
    let mut texts: Vec<String> = subject
        .mirror
        .files()
        .map(|(_, text)| text.replace("\r\n", "\n"))
        .collect();
    texts.sort();
    texts.iter().for_each(|text| hasher.update(text));
    hasher
        .finalize()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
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

    pub fn add(&mut self, subject: &Subject<'_>, tests: String, evaluations: u64) {
        self.units.insert(
            subject.unit.key(),
            Share {
                source: fingerprint(subject),
                tests,
            },
        );
        self.evaluations += evaluations;
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        write_file(path, serde_json::to_string_pretty(self)? + "\n")
    }

    fn read(path: &Path) -> Result<Self> {
        let value: serde_json::Value =
            serde_json::from_str(fs::read_to_string(path)?.trim_start_matches('\u{feff}'))?;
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

    /// The bundles of all the shards of one run, in order.
    pub fn read_all(paths: &[PathBuf]) -> Result<Vec<Self>> {
        let read = |path: &PathBuf| {
            Self::read(path).with_context(|| format!("cannot read the bundle {}", path.display()))
        };
        let mut bundles: Vec<Self> = paths.iter().map(read).collect::<Result<_>>()?;
        bundles.sort_by_key(|bundle| bundle.shard.index);
        for (first, second) in bundles.iter().zip(bundles.iter().skip(1)) {
            let (names, Shard { index, count }) = (
                format!("{} and {}", first.path.display(), second.path.display()),
                first.shard,
            );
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
        }
        let count = bundles.first().map_or(0, |bundle| bundle.shard.count);
        let missing =
            (0..count).filter(|&index| bundles.iter().all(|bundle| bundle.shard.index != index));
        match missing
            .take(10)
            .map(|index| format!("{index}/{count}"))
            .collect::<Vec<String>>()
            .join(", ")
        {
            names if names.is_empty() => Ok(bundles),
            names => bail!("a bundle is missing: there is none for shard {names}"),
        }
    }

    /// The source of its tests of `subject`.
    pub fn tests(&self, subject: &Subject<'_>) -> Result<&str> {
        let Some(share) = self.units.get(&subject.unit.key()) else {
            return Ok("");
        };
        ensure!(
            share.source == fingerprint(subject),
            "the bundle {} is stale: the source of `{}` has changed since it was made",
            self.path.display(),
            subject.unit.title()
        );
        Ok(&share.tests)
    }
}
