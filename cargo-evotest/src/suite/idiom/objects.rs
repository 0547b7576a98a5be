//! Proposes other ways to make the objects of a program.

use anyhow::Result;
use evotest_runtime::protocol::Ending;

use super::arguments::{Ingredients, is_known};
use super::edit::{Edit, redirect};
use super::score::{BUFFER_LENGTH, cramped_buffers, of_literal, repeated_object};
use crate::catalog::{Catalog, Kind, OpId, TypeId, View};
use crate::program::draft::Draft;
use crate::program::{Program, Slots, Value, members};
use crate::suite::runner::{Runner, values_batch};

/// How many constructors of a type are tried, the plainest first.
const CONSTRUCTOR_LIMIT: usize = 6;

/// How many looks are taken at an object to learn what it holds.
const VIEW_LIMIT: usize = 4;

/// A call that makes an object, with the `unwrap` that it may need.
#[derive(Clone, Copy)]
struct Constructor {
    op: OpId,
    unwrap: Option<OpId>,
}

/// The program with one object made by one call or one literal.
pub fn rebuilt(runner: &Runner<'_>, program: &Program, subject: usize) -> Result<Vec<Program>> {
    let catalog = &runner.problem.catalog;
    let mut candidates = Vec::new();
    for slot in members(program.kept).filter(|&slot| slot != subject) {
        let mutators = leading_mutators(catalog, program, slot, subject);
        candidates.extend(remade(runner, program, slot, 0)?);
        if mutators != 0 {
            candidates.extend(remade(runner, program, slot, mutators)?);
        }
    }
    for (named, slot) in with_named_literals(catalog, program) {
        candidates.extend(remade(runner, &named, slot, 0)?);
    }
    Ok(candidates)
}

/// The statements that change an object before anything else uses it.
fn leading_mutators(catalog: &Catalog, program: &Program, slot: usize, subject: usize) -> Slots {
    let users = (slot..subject).filter(|&it| program.statements[it].slots() >> slot & 1 == 1);
    users
        .take_while(|&it| {
            program.changed_by(catalog, it) == 1 << slot && program.kept >> it & 1 == 0
        })
        .fold(0, |all, it| all | 1 << it)
}

/// For each struct literal inside an argument, the program with that in a slot of its own.
fn with_named_literals(catalog: &Catalog, program: &Program) -> Vec<(Program, usize)> {
    let nodes = program.nodes(catalog);
    let name = |node: usize| {
        let (ty, literal) = nodes[node];
        if of_literal(catalog, ty, literal) == 0 {
            return None;
        }
        let is_borrow = |&(ty, value): &(TypeId, &Value)| matches!(*value, Value::Form(form, _) if catalog[ty].forms()[form as usize].is_borrow);
        let is_borrowed = node > 0 && is_borrow(&nodes[node - 1]);
        let user = (0..program.len()).find(|&it| program.prefix(it + 1).node_count() > node)?;
        let slot = Value::Slot(program.len());
        let changed = program.with_node(catalog, node - usize::from(is_borrowed), slot);
        let mut edit = Edit::of(catalog, program);
        edit.statements = changed.statements;
        edit.insert(user, let_of(catalog, ty)?, vec![literal.clone()]);
        Some((edit.finish()?, user))
    };
    (0..nodes.len()).filter_map(name).collect()
}

fn let_of(catalog: &Catalog, ty: TypeId) -> Option<OpId> {
    let mut producers = catalog[ty].producers.iter().copied();
    producers.find(|&op| catalog[op].kind == Kind::Let)
}

/// The program with one call in place of the statement of `slot` and its `mutators`.
fn remade(
    runner: &Runner<'_>,
    program: &Program,
    slot: usize,
    mutators: Slots,
) -> Result<Vec<Program>> {
    let catalog = &runner.problem.catalog;
    let maker = &catalog[program.statements[slot].op];
    let ty = maker.result;
    if maker.kind == Kind::Let && !catalog[ty].is_custom && mutators == 0 {
        return Ok(Vec::new());
    }
    let last = members(mutators).next_back().unwrap_or(slot);
    let before = program.prefix(last + 1);
    let shown = shown(runner, &before, slot)?;
    let mut ingredients = Ingredients::new(catalog, program);
    for (ty, value) in &shown {
        ingredients.add("", *ty, value);
    }
    let history = before.history(catalog, slot) & ((2 << slot) - 1) | mutators;
    let mut given = Ingredients::new(catalog, program);
    for index in members(history).rev() {
        ingredients.add_arguments(index, Some(slot));
    }
    for index in members(history) {
        given.add_arguments(index, Some(slot));
    }

    let mut candidates = Vec::new();
    let mut propose = |constructor: Constructor, args: Vec<Value>| {
        let mut edit = Edit::of(catalog, program);
        let mut made = edit.insert(last, constructor.op, args);
        if let Some(unwrap) = constructor.unwrap {
            made = edit.insert(last, unwrap, vec![Value::Slot(made)]);
        }
        edit.remove(1 << slot | mutators);
        edit.redirect(slot, made);
        candidates.extend(edit.finish().filter(|it| it != program));
    };
    if let Some(op) = let_of(catalog, ty)
        && let Some(literal) = whole_value(catalog, ty, &shown)
    {
        propose(Constructor { op, unwrap: None }, vec![literal]);
    }
    for constructor in constructors(catalog, ty) {
        let op = &catalog[constructor.op];
        let mut lists = ingredients.argument_lists(op, &[]);
        for list in given.argument_lists(op, &[]) {
            if !lists.contains(&list) {
                lists.push(list);
            }
        }
        for args in lists {
            propose(constructor, args);
        }
    }
    Ok(candidates)
}

/// The literal of an object, if it is among what the object has `shown`.
fn whole_value(catalog: &Catalog, ty: TypeId, shown: &[(TypeId, Value)]) -> Option<Value> {
    let (_, value) = shown.iter().find_map(|(own, value)| {
        if *own == ty {
            return Some((own, value));
        }
        let is_borrow = catalog[*own].ty.pointee() == Some(&catalog[ty].ty);
        Some((own, value.children().first().filter(|_| is_borrow)?))
    })?;
    is_known(value).then(|| value.clone())
}

/// What the object in `slot` shows at the end of a program: its text, its items, and its parts.
fn shown(runner: &Runner<'_>, program: &Program, slot: usize) -> Result<Vec<(TypeId, Value)>> {
    let catalog = &runner.problem.catalog;
    let ty = catalog[program.statements[slot].op].result;
    let mut views: Vec<OpId> = catalog[ty].consumers.iter().map(|it| it.0).collect();
    views.retain(|&op| {
        let op = &catalog[op];
        op.params.len() == 1
            && op.kind != Kind::Unwrap
            && op.view.is_some_and(|view| view <= View::Part)
            && catalog.is_readable(op.result, 0)
    });
    views.sort_by_key(|&op| (catalog[op].view != Some(View::Display), catalog[op].view));
    views.truncate(VIEW_LIMIT);
    let look = |&op: &OpId| {
        let mut draft = Draft::of(catalog, program.statements.clone())?;
        draft.push(op, vec![Value::Slot(slot)])?;
        Some(draft.finish())
    };
    let mut looks: Vec<Program> = views.iter().filter_map(look).collect();
    if program.len() == slot + 1 && catalog.is_readable(ty, 0) {
        looks.push(program.clone());
    }
    if looks.is_empty() {
        return Ok(Vec::new());
    }
    let mut shown = Vec::new();
    for mut report in runner.run([values_batch(&looks, 0)])?.into_iter().flatten() {
        if report.ending == Ending::Returned
            && let Some(result) = report.results.pop()
            && let Some(last) = looks[report.case as usize].statements.last()
        {
            shown.push((catalog[last.op].result, result.value.into()));
        }
    }
    Ok(shown)
}

/// The plainest calls that make one of the crate's types from no object of that type.
fn constructors(catalog: &Catalog, ty: TypeId) -> Vec<Constructor> {
    if !catalog[ty].is_custom {
        return Vec::new();
    }
    let mut all = Vec::new();
    for &op in &catalog[ty].producers {
        if catalog[op].kind == Kind::Unwrap {
            let unwrap = Some(op);
            let fallible = &catalog[catalog[op].params[0].ty].producers;
            all.extend(fallible.iter().map(|&op| Constructor { op, unwrap }));
        } else {
            all.push(Constructor { op, unwrap: None });
        }
    }
    all.retain(|constructor| {
        let op = &catalog[constructor.op];
        let mut params = op.params.iter();
        op.function.is_some() && params.all(|it| catalog[it.ty].source(ty).is_none())
    });
    all.sort_by_key(|constructor| catalog[constructor.op].oddness);
    all.truncate(CONSTRUCTOR_LIMIT);
    all
}

/// The program with a second object, made as the first was, where a call took one object twice.
pub fn with_twins(catalog: &Catalog, program: &Program) -> Vec<Program> {
    let with_twin = |index: usize| {
        let statement = &program.statements[index];
        let position = repeated_object(catalog, program, statement)?;
        let object = members(statement.args[position].slots()).next()?;
        let mut edit = Edit::of(catalog, program);
        let mut copies = Vec::new();
        for slot in members(program.prefix(index).history(catalog, object)) {
            let mut copy = program.statements[slot].clone();
            for arg in &mut copy.args {
                for &(old, new) in &copies {
                    redirect(arg, old, new);
                }
            }
            copies.push((slot, edit.insert(index, copy.op, copy.args)));
        }
        let &(_, twin) = copies.iter().find(|(old, _)| *old == object)?;
        edit.statements[index].args[position] = Value::Slot(twin);
        edit.finish()
    };
    (0..program.len()).filter_map(with_twin).collect()
}

/// The program with a buffer of the usual length, full of the shortest literal.
pub fn with_roomy_buffers(catalog: &Catalog, program: &Program) -> Vec<Program> {
    let refill = |(slot, item): (usize, TypeId)| {
        let literals = Ingredients::new(catalog, program).choices(item, 0);
        let filler = literals.into_iter().min_by_key(Value::weight)?;
        let mut edit = Edit::of(catalog, program);
        edit.statements[slot].args = vec![Value::List(vec![filler; BUFFER_LENGTH])];
        edit.finish()
    };
    let buffers = cramped_buffers(catalog, program);
    buffers.into_iter().filter_map(refill).collect()
}
