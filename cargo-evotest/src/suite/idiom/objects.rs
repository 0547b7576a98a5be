//! Proposes other ways to make the objects of a program.

use anyhow::Result;
use evotest_runtime::protocol::Ending;

use super::arguments::{Ingredients, converted, is_known};
use super::constructors::{Constructor, constructors};
use super::edit::{Edit, redirect};
use super::score::{BUFFER_LENGTH, cramped_buffers, of_literal, repeated_object};
use crate::catalog::{Catalog, Kind, OpId, Pass, TypeId, View};
use crate::program::draft::Draft;
use crate::program::{Program, Slots, Value, members};
use crate::suite::runner::{Runner, values_batch};

/// How many looks are taken at an object to learn what it holds.
const VIEW_LIMIT: usize = 6;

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
    let ty = owned(catalog, maker.result);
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

/// The type of the object that can be lent in place of a shared reference to it, or else `ty`.
fn owned(catalog: &Catalog, ty: TypeId) -> TypeId {
    let mut sources = catalog[ty].sources.iter();
    let owner = sources.find(|source| source.pass == Pass::Shared && !source.through);
    match owner {
        Some(owner) if catalog[ty].is_custom => owner.ty,
        _ => ty,
    }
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
    let mut views = Vec::new();
    for (view, op) in views_of(catalog, ty) {
        if catalog.is_readable(catalog[op].result, 0) {
            views.push((view, vec![op]));
        } else {
            let mut next = views_of(catalog, catalog[op].result);
            let items = next.find(|&(view, _)| view == View::Items);
            views.extend(items.map(|(view, items)| (view, vec![op, items])));
        }
    }
    views.retain(|(_, ops)| !runner.endless.borrow().contains(&ops[0]));
    views.sort_by_key(|&(view, _)| (view != View::Display, view));
    views.truncate(VIEW_LIMIT);
    let look = |(_, ops): &(View, Vec<OpId>)| {
        let mut draft = Draft::of(catalog, program.statements.clone())?;
        let mut seen = slot;
        for &op in ops {
            seen = draft.push(op, vec![Value::Slot(seen)])?;
        }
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
        let look = looks[report.case as usize].statements.get(program.len());
        if matches!(report.ending, Ending::OutOfMemory | Ending::OutOfFuel)
            && report.statement as usize >= program.len()
        {
            runner.endless.borrow_mut().extend(look.map(|it| it.op));
        }
        if report.ending == Ending::Returned
            && let Some(result) = report.results.pop()
            && let Some(last) = looks[report.case as usize].statements.last()
        {
            shown.push((catalog[last.op].result, result.value.into()));
        }
    }
    Ok(shown)
}

fn views_of(catalog: &Catalog, ty: TypeId) -> impl Iterator<Item = (View, OpId)> {
    catalog[ty].consumers.iter().filter_map(|&(id, _)| {
        let op = &catalog[id];
        let view = op.view.filter(|&view| view <= View::Part)?;
        (op.params.len() == 1 && op.kind != Kind::Unwrap).then_some((view, id))
    })
}

/// The program with a text or a slice written where a `String` or a `Vec` was only lent.
pub fn with_lent_literals(catalog: &Catalog, program: &Program) -> Vec<Program> {
    let inline = |(node, (ty, value)): (usize, (TypeId, &Value))| {
        let &Value::Slot(slot) = value else {
            return None;
        };
        let statement = &program.statements[slot];
        let op = &catalog[statement.op];
        if op.kind != Kind::Let || catalog[ty].source(op.result)?.pass != Pass::Shared {
            return None;
        }
        let literal = converted(catalog, &statement.args[0], op.result, ty)?;
        let mut edit = Edit::of(catalog, program);
        edit.statements = program.with_node(catalog, node, literal).statements;
        edit.finish()
    };
    let nodes = program.nodes(catalog).into_iter();
    nodes.enumerate().filter_map(inline).collect()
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

/// The program with room in a buffer, full of a constant or the shortest literal.
pub fn with_roomy_buffers(catalog: &Catalog, program: &Program) -> Vec<Program> {
    let refill = |(slot, item): (usize, TypeId)| {
        let mut edit = Edit::of(catalog, program);
        let is_constant = |it: &Constructor| catalog[it.op].is_constant() && it.unwrap.is_none();
        let filler = match constructors(catalog, item).into_iter().find(is_constant) {
            Some(constant) => Value::Slot(edit.insert(slot, constant.op, Vec::new())),
            None => {
                let literals = Ingredients::new(catalog, program).choices(item, 0);
                literals.into_iter().min_by_key(Value::weight)?
            }
        };
        edit.statements[slot].args = vec![Value::List(vec![filler; BUFFER_LENGTH])];
        edit.finish()
    };
    let buffers = cramped_buffers(catalog, program);
    buffers.into_iter().filter_map(refill).collect()
}
