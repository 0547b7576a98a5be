//! Looks for an input that breaks a law. Each law has a corpus of its own, of inputs on which it held.

use std::collections::{BTreeMap, BTreeSet};

use evotest_runtime::protocol::Detail;
use rand::seq::IndexedRandom;

use super::archive::Archive;
use super::searcher::{Searcher, Step};
use crate::catalog::{Catalog, OpId};
use crate::executor::FUEL;
use crate::program::generate::Builder;
use crate::program::text::spliced;
use crate::program::{Program, Provenance, Value};

/// How many inputs on which a law held get near twins in one episode.
const TWINNED_PROGRAMS: usize = 4;

/// How many ways to make a value of a text are tried with every known text.
const SHAPE_LIMIT: usize = 2;

/// What starts a part of a text that equality may pass over.
const SEPARATORS: &[u8] = b"+-._/#?;: ";

/// How many programs of the search's corpus are drawn for one that has a value for the law.
const DRAWS: usize = 8;

/// How often an input is a mutant of one on which the law held, and else how often one of the search's own.
const MUTANT_PERCENT: usize = 55;
const BORROWED_PERCENT: usize = 70;

pub async fn try_to_break(searcher: &mut Searcher<'_, '_>, law: OpId, count: usize) -> Step<()> {
    let state = searcher.state;
    let catalog = &state.problem.catalog;
    let mut programs: Vec<Program> = searcher.build(state.problem.callee(law), |builder| {
        let archive = state.archive.borrow();
        if !archive.laws.contains_key(&law) {
            let known = known_inputs(catalog, &archive, law);
            if !known.is_empty() {
                return known
                    .sample(builder.supply.random, count)
                    .cloned()
                    .collect();
            }
        }
        (0..count)
            .filter_map(|_| input(builder, &archive, law))
            .collect()
    });
    programs.retain(|it| it.law(catalog) == Some(law) && !it.has_world);
    searcher.run(&programs, Detail::Trace, FUEL).await?;

    let mut twins = Vec::new();
    if let Some(trials) = state.archive.borrow().laws.get(&law) {
        let models = trials.corpus.sample(&mut searcher.random, TWINNED_PROGRAMS);
        twins.extend(models.flat_map(|it| with_near_twins(catalog, it)));
    }
    if !twins.is_empty() {
        searcher.run(&twins, Detail::Trace, FUEL).await?;
    }
    Ok(())
}

/// A law starts from the values that calls have made of literals, and from each such call on each text that any
/// call has accepted. A parser may have succeeded only inside another.
fn known_inputs(catalog: &Catalog, archive: &Archive<'_>, law: OpId) -> Vec<Program> {
    let mut programs = Vec::new();
    let mut shapes: BTreeMap<Vec<OpId>, Program> = BTreeMap::new();
    let mut texts = BTreeSet::new();
    for entry in &archive.entries {
        let mut own = entry.program.put_to(catalog, law);
        own.retain(|it| it.provenance(catalog) < Provenance::HandMade);
        own.retain(|it| it.nodes(catalog).iter().any(|(_, it)| it.slots() == 0));
        for program in own.iter().filter(|it| !texts_of(catalog, it).is_empty()) {
            let ops = program.statements.iter().map(|it| it.op).collect();
            shapes.entry(ops).or_insert_with(|| program.clone());
        }
        if entry.footprint.is_success {
            programs.append(&mut own);
            texts.extend(texts_of(catalog, &entry.program).into_values());
        }
    }
    let mut shapes = Vec::from_iter(shapes.into_values());
    shapes.sort_by_key(Program::len);
    for shape in shapes.iter().take(SHAPE_LIMIT) {
        let nodes = texts_of(catalog, shape);
        let with_text = |text: &&[u8]| {
            let set = |it: Program, &node| it.with_node(catalog, node, Value::Text(text.to_vec()));
            nodes.keys().fold(shape.clone(), set).rechecked(catalog)
        };
        programs.extend(texts.iter().filter_map(with_text));
    }
    programs
}

/// Those in ASCII, by their nodes.
fn texts_of<'a>(catalog: &Catalog, program: &'a Program) -> BTreeMap<usize, &'a [u8]> {
    let nodes = program.nodes(catalog).into_iter().enumerate();
    let text = |(node, (_, value)): (usize, (_, &'a Value))| match value {
        Value::Text(text) if text.is_ascii() => Some((node, &text[..])),
        _ => None,
    };
    nodes.filter_map(text).collect()
}

/// A law about two values gets twins, so that one change makes them nearly equal.
fn input(builder: &mut Builder<'_>, archive: &Archive<'_>, law: OpId) -> Option<Program> {
    let catalog = builder.draft.catalog;
    let held = archive.laws.get(&law).map_or(&[][..], |it| &it.corpus);
    if let Some(parent) = held.choose(builder.supply.random)
        && builder.supply.chance(MUTANT_PERCENT)
    {
        return builder.mutate(parent, &[]);
    }
    let draws = if builder.supply.chance(BORROWED_PERCENT) {
        DRAWS
    } else {
        0
    };
    let borrowed = (0..draws).find_map(|_| {
        let mut programs = archive
            .corpus
            .choose(builder.supply.random)?
            .put_to(catalog, law);
        programs.retain(|it| it.provenance(catalog) < Provenance::HandMade);
        programs.choose(builder.supply.random).cloned()
    });
    let program = match borrowed {
        Some(program) => program,
        None => twinned(builder.program(law)?, catalog),
    };
    if builder.supply.chance(MUTANT_PERCENT) {
        return builder.change_values(&program);
    }
    Some(program)
}

/// The same with the first literal in place of the others of its type.
fn twinned(mut program: Program, catalog: &Catalog) -> Program {
    let Some(last) = program.statements.last_mut() else {
        return program;
    };
    let params = &catalog[last.op].params;
    for index in 1..params.len() {
        if params[index].ty == params[0].ty && last.args[0].slots() | last.args[index].slots() == 0
        {
            last.args[index] = last.args[0].clone();
        }
    }
    program
}

/// The program with its last text replaced by each near twin of its first.
fn with_near_twins(catalog: &Catalog, program: &Program) -> Vec<Program> {
    let mut texts = texts_of(catalog, program).into_iter();
    let (Some((_, model)), Some((node, _))) = (texts.next(), texts.next_back()) else {
        return Vec::new();
    };
    let with_twin = |twin| program.with_node(catalog, node, Value::Text(twin));
    let programs = near_twins(model).into_iter().map(with_twin);
    programs.filter_map(|it| it.rechecked(catalog)).collect()
}

/// Texts that differ in these ways often give equal values: by case, by a leading zero, or by a suffix.
fn near_twins(text: &[u8]) -> Vec<Vec<u8>> {
    let last = |test: fn(&u8) -> bool| text.iter().rposition(test).unwrap_or(text.len());
    let digit = last(u8::is_ascii_digit);
    let mut twins = vec![
        text.to_ascii_uppercase(),
        spliced(text, digit..digit, b"0"),
        text[..last(u8::is_ascii_punctuation)].to_vec(),
    ];
    for &separator in SEPARATORS {
        for tail in [&b""[..], b"0", b"x"] {
            twins.push([text, &[separator], tail].concat());
        }
    }
    twins
}
