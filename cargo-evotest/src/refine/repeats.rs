//! Tells when two reproducers at different places show one fault. A panic has one place, but a bad value breaks each
//! property
//! that it meets, and a bad state crashes each call.

use super::test::{Purpose, Test};
use crate::model::catalog::{Catalog, Force, OpId};
use crate::model::finding::FindingKind;
use crate::model::test_case::{Statement, Value};

/// The most reproducers for one function's char-boundary panics. One check usually mends all such places.
const SPLIT_CHARACTER_LIMIT: usize = 2;

/// Whether `test` adds nothing to the `known` ones.
pub fn is_repeat(catalog: &Catalog, test: &Test, known: &[&Test]) -> bool {
    let is_alike = |it: &&&Test| it.subject_op() == test.subject_op() && splits_character(it);
    splits_character(test) && known.iter().filter(is_alike).count() >= SPLIT_CHARACTER_LIMIT
        || known.iter().any(|it| repeats(catalog, test, it))
}

fn splits_character(test: &Test) -> bool {
    matches!(&test.purpose, Purpose::Reproduces(it) if it.message.contains("not a char boundary"))
}

fn repeats(catalog: &Catalog, test: &Test, known: &Test) -> bool {
    let (Purpose::Reproduces(own), Purpose::Reproduces(other)) = (&test.purpose, &known.purpose)
    else {
        return false;
    };
    if own.rank < other.rank {
        return false;
    }
    let changers = changers_of(catalog, test);
    let has_same_changes = !changers.is_empty() && changers == changers_of(catalog, known);
    match (own.kind, other.kind) {
        (FindingKind::Crash, FindingKind::Crash) => {
            has_same_changes || calls_of(test).starts_with(&calls_of(known))
        }
        (FindingKind::Property, FindingKind::Property) => {
            let [own, other] = [test, known].map(|it| &catalog[it.subject_op()]);
            let is_same_property = own.call.key() == other.call.key();
            let mut properties = own.property.iter().chain(&other.property);
            let is_akin = is_same_property || properties.all(|it| it.force == Force::Convention);
            // One round trip has a finding for each field that it loses.
            let is_elsewhere = test.subject_op() != known.subject_op();
            is_same_property && has_same_changes
                || is_akin && is_elsewhere && share_input(test, known)
        }
        _ => false,
    }
}

fn calls_of(test: &Test) -> Vec<OpId> {
    test.case.statements.iter().map(|it| it.op).collect()
}

/// The calls that are made only to change an object.
fn changers_of(catalog: &Catalog, test: &Test) -> Vec<OpId> {
    let case = &test.case;
    let changes = |&index: &usize| case.changed_by(catalog, index) != 0 && !case.keeps(index);
    let changers = (0..test.subject).filter(changes);
    changers.map(|it| case.statements[it].op).collect()
}

/// Whether both tests make a value from the same text, by the same call.
fn share_input(test: &Test, known: &Test) -> bool {
    let reads_text = |it: &&Statement| matches!(it.args[..], [Value::Text(_)]);
    let mut inputs = test.case.statements.iter().filter(reads_text);
    inputs.any(|it| known.case.statements.contains(it))
}
