//! Gives programs what their code has asked for: a scratch folder, and files, variables and input in it.

use evotest_runtime::names::{is_free_variable, is_portable_path};
use evotest_runtime::protocol::{Ending, Report, Resource, Touch};
use rand::seq::IndexedRandom;

use crate::catalog::Catalog;
use crate::catalog::usage::{Flag, Usage};
use crate::program::generate::Builder;
use crate::program::text::is_valid;
use crate::program::world::{self, Entry, PATHS};
use crate::program::{Program, Value};

/// A case in a scratch folder takes a process, and so about as long as this many probes.
pub const WORLD_COST: u64 = 60_000;

/// The most such cases in a batch of offspring, so that what they find soon has offspring itself.
const BATCH_LIMIT: usize = 64;
/// Among many other cases, only one in so many of them is run.
const THINNING: usize = 16;

/// How many contents are tried for each thing that is missing, and for how many things.
const CONTENTS: usize = 4;
const MISSING_LIMIT: usize = 3;
/// How many valid documents are tried besides. Nothing tells which type a file is read as.
const DOCUMENT_LIMIT: usize = 40;
/// How many of a binary's flags are added to a run that did something new.
const FLAG_LIMIT: usize = 12;

/// Whether a case that ended so may fare better in a scratch folder.
pub fn wants_world(ending: &Ending) -> bool {
    use Resource::{Files, Streams, Variables, WorkingDirectory};
    matches!(
        ending,
        Ending::Denied | Ending::Consulted(Files | Variables | WorkingDirectory | Streams)
    )
}

/// Leaves out some of the programs that have a world, so that the others keep their pace.
pub fn thin_out(programs: &mut Vec<Program>) {
    let count = programs.iter().filter(|it| it.has_world).count();
    let is_most = count * 2 > programs.len();
    let mut left = if is_most {
        BATCH_LIMIT
    } else {
        count.div_ceil(THINNING)
    };
    programs.retain(|program| {
        let is_kept = !program.has_world || left > 0;
        left -= usize::from(program.has_world && is_kept);
        is_kept
    });
}

/// The program in a scratch folder, as it is and with usual paths.
pub fn housed(builder: &mut Builder<'_>, program: &Program) -> Vec<Program> {
    let named = builder.with_plain_paths(program);
    let mut variants = vec![program, &named];
    variants.dedup();
    let catalog = builder.draft.catalog;
    variants
        .iter()
        .filter_map(|it| it.in_world(catalog))
        .collect()
}

/// Variants of a program, each with something that its run looked for, or with another flag.
pub fn supplied(builder: &mut Builder<'_>, program: &Program, report: &Report) -> Vec<Program> {
    let catalog = builder.draft.catalog;
    let Some(scratch) = program.scratch() else {
        return Vec::new();
    };
    let present = world::entries(scratch);
    let asked = report.touches.iter().filter_map(entry_for);
    let missing: Vec<Entry<'_>> = asked
        .filter(|it| present.iter().all(|(own, _)| own != it))
        .collect();
    let mut variants = Vec::new();
    for &entry in missing.sample(builder.supply.random, MISSING_LIMIT) {
        let mut base = program.clone();
        let mut entry = entry;
        // A path that the program itself has passed can have any name.
        if let Entry::File(path) = entry
            && !PATHS.iter().any(|it| it.as_bytes() == path)
            && let Some(free) = unused_path(catalog, program)
            && program.with_text(catalog, path, free) != *program
        {
            base = program.with_text(catalog, path, free);
            entry = Entry::File(free.as_bytes());
        }
        for _ in 0..CONTENTS {
            let content = match entry {
                Entry::Variable(_) => builder.any_word(&Usage::default()).into_bytes(),
                _ => builder.content(),
            };
            variants.push(base.with_entry(entry, content));
        }
        if !matches!(entry, Entry::Variable(_)) {
            let documents = builder
                .supply
                .far
                .documents
                .sample(builder.supply.random, DOCUMENT_LIMIT);
            let fitting = documents.filter(|it| is_valid(it, true));
            variants.extend(fitting.map(|it| base.with_entry(entry, it.clone())));
        }
    }
    variants.extend(with_flags(builder, program));
    variants
}

fn entry_for(touch: &Touch) -> Option<Entry<'_>> {
    match touch {
        Touch::Path(path) if !path.is_empty() && is_portable_path(path) => {
            Some(Entry::File(path.as_bytes()))
        }
        Touch::Variable(name) if is_free_variable(name) => Some(Entry::Variable(name.as_bytes())),
        Touch::Input => Some(Entry::Input),
        _ => None,
    }
}

fn unused_path(catalog: &Catalog, program: &Program) -> Option<&'static str> {
    let nodes = program.nodes(catalog);
    let is_unused = |path: &&str| nodes.iter().all(|(_, it)| **it != world::text(path));
    PATHS.into_iter().find(is_unused)
}

fn with_flags(builder: &mut Builder<'_>, program: &Program) -> Vec<Program> {
    let catalog = builder.draft.catalog;
    let Some(binary) = catalog.run_by(program.statements[0].op) else {
        return Vec::new();
    };
    let flags = binary.usage.flags.sample(builder.supply.random, FLAG_LIMIT);
    let with_flag = |flag| with_words(catalog, program, flag, builder.passing(flag, &binary.usage));
    flags.filter_map(with_flag).collect()
}

/// A run with the words of one more flag. `None` if it has that, or lacks its subcommand.
fn with_words(
    catalog: &Catalog,
    program: &Program,
    flag: &Flag,
    words: Vec<Value>,
) -> Option<Program> {
    let line = program.command_line(catalog);
    let place = match &flag.command {
        _ if line.iter().any(|word| flag.is_in(word)) => return None,
        Some(command) => line.iter().position(|word| word == command)? + 1,
        None => 0,
    };
    let mut variant = program.clone();
    if let Value::List(own) = &mut variant.statements[0].args[0] {
        own.splice(place..place, words);
    }
    Some(variant)
}
