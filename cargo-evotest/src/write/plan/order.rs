//! Puts a test's set-up in one order: object by object, as the call under test takes them.
//!
//! The search makes objects in any order, and cases that differ only in that order could not share a table.

use crate::model::catalog::Catalog;
use crate::model::test_case::{Draft, TestCase, Value};
use crate::refine::Test;

/// The test with its set-up reordered, or `None` if it is in order already or cannot safely be reordered.
pub fn ordered(catalog: &Catalog, test: &Test) -> Option<Test> {
    let case = &test.case;
    // Statements that share no value may still share hidden state, and a drop must stay where it is.
    let has_drops = case.statements[..=test.subject]
        .iter()
        .any(|it| it.drops != 0);
    if case.groups().len() > 1 || has_drops || test.results.len() < test.subject {
        return None;
    }
    let mut order = Vec::new();
    for index in test.subject..case.len() {
        add_after_its_needs(case, index, &mut order);
    }
    if order.len() < case.len() || order.is_sorted() || order[test.subject] != test.subject {
        return None;
    }
    let mut draft = Draft::new(catalog);
    let mut moved_to = vec![None; case.len()];
    for &index in &order {
        moved_to[index] = Some(draft.copy(&case.statements[index], &moved_to)?);
    }
    let results = order.iter().filter_map(|&index| test.results.get(index));
    Some(Test {
        case: draft.finish(),
        results: results.cloned().collect(),
        ..test.clone()
    })
}

fn slots_in_order(value: &Value) -> Vec<usize> {
    match value {
        Value::Slot(slot) => vec![*slot],
        _ => value.children().iter().flat_map(slots_in_order).collect(),
    }
}

/// Adds a statement to `order`, after those that made its arguments and all earlier ones that use these arguments.
fn add_after_its_needs(case: &TestCase, index: usize, order: &mut Vec<usize>) {
    if order.contains(&index) {
        return;
    }
    for slot in case.statements[index].args.iter().flat_map(slots_in_order) {
        for earlier in slot..index {
            if earlier == slot || case.statements[earlier].slots() >> slot & 1 == 1 {
                add_after_its_needs(case, earlier, order);
            }
        }
    }
    order.push(index);
}
