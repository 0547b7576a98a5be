//! The passes that take statements out of a test case, or put others in their place.

use crate::model::catalog::{Catalog, Kind, Op, OpId};
use crate::model::test_case::{Draft, Slots, TestCase, Value, members};
use crate::search::breed::generate::{Pool, STATEMENT_LIMIT};

/// The most neighbouring statements that are taken out together. Calls that undo one another, as
/// `push` and `pop` do, can go only so.
const RUN_LIMIT: usize = 4;

/// How many other objects are tried in place of one.
const DONOR_LIMIT: usize = 48;

/// How many other operations are tried in place of one.
const SPELLING_LIMIT: usize = 4;

/// Shorter test cases, the shortest first.
pub fn fewer_statements(catalog: &Catalog, case: &TestCase) -> Vec<TestCase> {
    let length = case.len();
    let mut candidates = Vec::new();
    for slot in 0..length {
        candidates.push(case.only(catalog, case.history(catalog, slot)));
    }
    for slot in (0..length).rev() {
        candidates.push(case.only(catalog, !(1 << slot)));
    }
    for run_length in 2..=RUN_LIMIT.min(length.saturating_sub(2)) {
        let run: Slots = (1 << run_length) - 1;
        for start in 1..length - run_length {
            candidates.push(case.only(catalog, !(run << start)));
        }
    }
    for slot in members(case.kept) {
        for replacement in replacements(catalog, case, slot) {
            candidates.extend(without(catalog, case, slot, &replacement));
        }
    }
    candidates.retain(|candidate| candidate.len() < length);
    candidates.sort_by_key(TestCase::len);
    candidates.dedup();
    candidates
}

/// What might be used in place of a slot: an earlier one of its type, the object that it was made
/// from, or the literal that it was given.
fn replacements(catalog: &Catalog, case: &TestCase, slot: usize) -> Vec<Value> {
    let statement = &case.statements[slot];
    let op = &catalog[statement.op];
    let mut replacements: Vec<Value> = (0..slot)
        .rev()
        .filter(|&other| case.type_of(catalog, other) == op.result)
        .map(Value::Slot)
        .collect();
    if op.kind == Kind::Let {
        replacements.extend(statement.args.first().cloned());
    } else {
        replacements.extend(members(statement.slots()).map(Value::Slot));
    }
    replacements
}

/// The test case with `replacement` wherever it used `slot`, and without the statement of that slot.
fn without(
    catalog: &Catalog,
    case: &TestCase,
    slot: usize,
    replacement: &Value,
) -> Option<TestCase> {
    let slot_type = case.type_of(catalog, slot);
    let mut changed = case.clone();
    // From the back, since a replacement with parts renumbers the nodes after it.
    for (node, (ty, value)) in case.nodes(catalog).into_iter().enumerate().rev() {
        if *value != Value::Slot(slot) {
            continue;
        }
        let fits = ty == slot_type || matches!(replacement, Value::Slot(_));
        *changed.node_mut(catalog, node).1 = if fits {
            replacement.clone()
        } else {
            let borrow = catalog[ty]
                .forms()
                .iter()
                .position(|form| form.is_borrow && form.fields[0] == slot_type)?;
            Value::Form(borrow as u32, vec![replacement.clone()])
        };
    }
    Some(changed.only(catalog, !(1 << slot)))
}

/// The test case with one call replaced: by an earlier spelling of it, or by a constructor that takes
/// nothing.
pub fn plainer_calls(catalog: &Catalog, case: &TestCase) -> Vec<TestCase> {
    let mut candidates = Vec::new();
    for (slot, statement) in case.statements.iter().enumerate() {
        let own = &catalog[statement.op];
        let is_kept = case.keeps(slot);
        let can_replace = |op: &Op| is_kept && op.params.is_empty() || is_same_call(op, own);
        let plainer = catalog[own.result]
            .producers
            .iter()
            .filter(|&&op| can_replace(&catalog[op]) && is_plainer(catalog, op, statement.op));
        for &op in plainer.take(SPELLING_LIMIT) {
            let mut changed = case.clone();
            let replaced = &mut changed.statements[slot];
            replaced.op = op;
            replaced.args.truncate(catalog[op].params.len());
            candidates.extend(changed.rechecked(catalog));
        }
    }
    candidates
}

/// Whether two operations call one function with arguments of the same types.
fn is_same_call(op: &Op, other: &Op) -> bool {
    let types = op.params.iter().map(|param| param.ty);
    let other_types = other.params.iter().map(|param| param.ty);
    op.function.is_some() && op.function == other.function && types.eq(other_types)
}

fn is_plainer(catalog: &Catalog, op: OpId, than: OpId) -> bool {
    let rank = |id: OpId| (!catalog[id].params.is_empty(), catalog[id].call.width(), id);
    if catalog[op].params.is_empty() {
        rank(op) < rank(than)
    } else {
        op < than
    }
}

/// The test case with its objects made in other ways: all those that take no other object, and then
/// each alone.
pub fn other_objects<'a>(
    catalog: &'a Catalog,
    case: &'a TestCase,
    pool: &'a Pool,
) -> impl Iterator<Item = TestCase> + 'a {
    let roots: Vec<Slots> = members(case.kept)
        .filter(|&slot| case.statements[slot].slots() == 0)
        .map(|slot| 1 << slot)
        .collect();
    let mut choices = Vec::new();
    if roots.len() > 1 {
        choices.push(roots.iter().sum());
    }
    choices.extend(roots);
    choices
        .into_iter()
        .flat_map(move |chosen| {
            (0..DONOR_LIMIT).filter_map(move |turn| grafted(catalog, case, pool, chosen, turn))
        })
        .filter(|candidate| candidate.len() <= STATEMENT_LIMIT)
}

/// The test case with the `chosen` slots filled by test cases of the pool. Each `turn` takes others.
fn grafted(
    catalog: &Catalog,
    case: &TestCase,
    pool: &Pool,
    chosen: Slots,
    turn: usize,
) -> Option<TestCase> {
    let mut draft = Draft::new(catalog);
    let mut moved_to = Vec::new();
    for (slot, statement) in case.statements.iter().enumerate() {
        let moved = match pool.values.get(catalog[statement.op].result.0 as usize) {
            Some(donors) if chosen >> slot & 1 == 1 && !donors.is_empty() => {
                let (donor, made) = &donors[(turn + slot) % donors.len()];
                draft.copy_some(donor, donor.history(catalog, *made))[*made]?
            }
            _ => draft.copy(statement, &moved_to)?,
        };
        moved_to.push(Some(moved));
    }
    Some(draft.finish())
}
