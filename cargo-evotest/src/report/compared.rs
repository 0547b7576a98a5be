//! The values that each decision was given in the run that came nearest to a missed outcome.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use evotest_runtime::model::Constant;
use evotest_runtime::protocol::Detail;

use super::wording::limited;
use crate::execute::executor::{Batch, Executor, STEP_LIMIT};
use crate::model::goals::{Goals, TargetId, TargetKind};
use crate::model::test_case::TestCase;
use crate::search::Archive;

/// More members of a list would not fit on a line.
const MEMBER_LIMIT: usize = 8;

/// Batches are small, since a worker's report lists every missed outcome of its run and may be large.
const CASES_AT_ONCE: usize = 32;

/// For each missed coverage target, the operands of its comparison as Rust source.
#[derive(Default)]
pub struct Compared(BTreeMap<TargetId, Vec<String>>);

impl Compared {
    /// Runs the nearest test case of each missed outcome again to read its operands, which the search does not keep.
    pub fn gather(goals: &Goals, archive: &Archive<'_>, executor: &dyn Executor) -> Result<Self> {
        // One test case is often the nearest for many outcomes.
        let mut cases: Vec<(&TestCase, BTreeSet<u32>)> = Vec::new();
        let mut positions = BTreeMap::new();
        for (target, nearest) in TargetId::enumerate(&archive.nearest) {
            let is_compared = matches!(
                goals.target(target).kind,
                TargetKind::Branch | TargetKind::Value | TargetKind::Boundary
            );
            if is_compared && let Some((_, case)) = nearest {
                let position = *positions.entry(Arc::as_ptr(case)).or_insert(cases.len());
                if position == cases.len() {
                    cases.push((case, BTreeSet::new()));
                }
                cases[position].1.insert(target.0);
            }
        }
        let mut compared = Self::default();
        for some in cases.chunks(CASES_AT_ONCE) {
            let batch = Batch::new(some.iter().map(|it| it.0), Detail::Misses, STEP_LIMIT);
            for report in executor.submit(batch)()?.reports {
                let targets = &some[report.case as usize].1;
                let misses = report.misses.iter();
                for miss in misses.filter(|it| targets.contains(&it.target)) {
                    let target = TargetId(miss.target);
                    // A probe reports a `char` as a number, so only a quote in the condition's text reveals the type.
                    let has_characters = goals.target(target).label.contains('\'');
                    let sides = miss.sides.iter().map(|it| side(it, has_characters));
                    compared.0.entry(target).or_insert_with(|| sides.collect());
                }
            }
        }
        Ok(compared)
    }

    /// The operands seen at a coverage target. Empty if they cannot be read, as for a `bool` or an enum.
    pub fn at(&self, target: TargetId) -> Vec<String> {
        self.0.get(&target).cloned().unwrap_or_default()
    }
}

fn side(members: &[Constant], has_characters: bool) -> String {
    if let [only] = members {
        return value(only, has_characters);
    }
    let texts = members.iter().map(|it| value(it, has_characters));
    let texts = limited(texts, MEMBER_LIMIT, |_| "…".to_owned());
    format!("[{}]", texts.join(", "))
}

fn value(constant: &Constant, has_characters: bool) -> String {
    let number = |number: i128| match u32::try_from(number).ok().and_then(char::from_u32) {
        Some(character) if has_characters => format!("{character:?}"),
        _ => number.to_string(),
    };
    match constant {
        Constant::Int(value) => number(*value),
        Constant::Float(value) => format!("{value:?}"),
        Constant::Char(value) => format!("{value:?}"),
        Constant::Text(bytes) => match str::from_utf8(bytes) {
            Ok(text) => format!("{text:?}"),
            Err(_) => format!("b\"{}\"", bytes.escape_ascii()),
        },
        Constant::Range(low, high) => format!("{}..={}", number(*low), number(*high)),
    }
}
