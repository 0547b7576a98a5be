//! The tests that pass each point and take each path.

use std::collections::{BTreeMap, BTreeSet};

use evotest_runtime::protocol::Path;
use serde::Serialize;

use crate::goals::coverage::Footprint;
use crate::goals::{BodyId, PointId};

/// How many tests are named for one goal. More would crowd the page's tables.
const NAME_LIMIT: usize = 2;

/// One case of a test that is in the tree.
pub struct WrittenTest<'a> {
    pub name: String,
    pub footprint: &'a Footprint,
}

/// The first few tests that meet a goal.
#[derive(Default, Serialize)]
pub struct TestNames {
    #[serde(rename = "tests")]
    pub first: Vec<String>,
    /// How many others do.
    #[serde(rename = "more_tests")]
    pub more: usize,
}

pub struct TestIndex<'a> {
    named: Vec<WrittenTest<'a>>,
    /// Positions in `named`.
    by_point: BTreeMap<PointId, Vec<usize>>,
    by_path: BTreeMap<(BodyId, &'a [u32]), Vec<usize>>,
    /// The paths of all tests, with a name or not. The shortest are first.
    taken: BTreeMap<BodyId, Vec<&'a Path>>,
}

impl<'a> TestIndex<'a> {
    /// `counted` are the footprints that the coverage is made of.
    pub fn new(
        counted: impl IntoIterator<Item = &'a Footprint>,
        named: Vec<WrittenTest<'a>>,
    ) -> Self {
        let mut taken: BTreeMap<BodyId, Vec<&Path>> = BTreeMap::new();
        for path in counted.into_iter().flat_map(|it| &it.paths) {
            taken.entry(BodyId(path.body)).or_default().push(path);
        }
        for paths in taken.values_mut() {
            paths.sort_by_cached_key(|&it| (it.edges.iter().sum::<u32>(), &it.edges, it.signature));
            paths.dedup();
        }
        let mut by_point: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        let mut by_path: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for (position, test) in named.iter().enumerate() {
            for &point in &test.footprint.points {
                by_point.entry(point).or_default().push(position);
            }
            for path in &test.footprint.paths {
                let key = (BodyId(path.body), &path.edges[..]);
                by_path.entry(key).or_default().push(position);
            }
        }
        Self {
            named,
            by_point,
            by_path,
            taken,
        }
    }

    pub(super) fn passing(&self, point: PointId) -> TestNames {
        self.names(self.by_point.get(&point))
    }

    pub(super) fn taking(&self, path: &'a Path) -> TestNames {
        self.names(self.by_path.get(&(BodyId(path.body), &path.edges[..])))
    }

    pub(super) fn paths_of(&self, body: BodyId) -> &[&'a Path] {
        self.taken.get(&body).map_or(&[], Vec::as_slice)
    }

    fn names(&self, positions: Option<&Vec<usize>>) -> TestNames {
        let positions = positions.into_iter().flatten();
        // A test with a table has many cases.
        let names: BTreeSet<&String> = positions.map(|&it| &self.named[it].name).collect();
        TestNames {
            more: names.len().saturating_sub(NAME_LIMIT),
            first: names.into_iter().take(NAME_LIMIT).cloned().collect(),
        }
    }
}
