//! Looks for an input that breaks a law. Each law has a corpus of its own, of inputs on which it held.

use std::collections::BTreeSet;
use std::rc::Rc;

use evotest_runtime::protocol::{Detail, Ending, Report};
use evotest_runtime::record::novelty::count_class;
use rand::seq::IndexedRandom;

use super::archive::{Archive, Entry, Fault, add_bounded};
use super::searcher::{Searcher, Step};
use crate::catalog::law::{Force, Law, is_breach};
use crate::catalog::{Catalog, OpId};
use crate::executor::FUEL;
use crate::goals::coverage::Footprint;
use crate::program::generate::Builder;
use crate::program::{Program, Provenance};

const CORPUS_LIMIT: usize = 200;

/// How many programs of the search's corpus are drawn for one that has a value for the law.
const DRAWS: usize = 8;

/// How often an input is a mutant of one on which the law held, and else how often one of the search's own.
const MUTANT_PERCENT: usize = 55;
const BORROWED_PERCENT: usize = 70;

/// What has come of trying one law.
#[derive(Default)]
pub struct Trials {
    corpus: Vec<Rc<Program>>,
    /// Points with the classes of their counts.
    seen: BTreeSet<(u32, u8)>,
    /// These count only values that the crate's own functions give.
    held: u64,
    broken: u64,
    /// The likeliest, and of those the lightest.
    breach: Option<(Provenance, Fault)>,
}

impl Trials {
    pub fn learn(&mut self, catalog: &Catalog, program: &Program, report: &Report) {
        let provenance = program.provenance(catalog).max(Provenance::Extreme);
        let counts = u64::from(provenance == Provenance::Extreme);
        match &report.ending {
            Ending::Returned => {
                self.held += counts;
                let known = self.seen.len();
                // Values made by hand would use up the novelty, and lead to no bug.
                let hits = report
                    .hits
                    .iter()
                    .filter(|_| counts > 0 || self.corpus.is_empty());
                self.seen
                    .extend(hits.map(|&(point, count)| (point, count_class(count))));
                if self.seen.len() > known {
                    add_bounded(
                        &mut self.corpus,
                        Rc::new(program.clone()),
                        CORPUS_LIMIT,
                        self.held,
                    );
                }
            }
            Ending::Panicked(panic) if is_breach(panic) => {
                self.broken += counts;
                let is_worse = |(own, fault): &(Provenance, Fault)| {
                    (*own, fault.entry.program.weight()) > (provenance, program.weight())
                };
                if self.breach.as_ref().is_none_or(is_worse) {
                    let entry = Entry {
                        program: Rc::new(program.clone()),
                        footprint: Footprint::default(),
                        found_at: 0,
                    };
                    let ending = report.ending.clone();
                    self.breach = Some((provenance, Fault { entry, ending }));
                }
            }
            _ => {}
        }
    }

    /// A convention that most inputs break is not meant.
    pub fn breach(&self, law: &Law) -> Option<&Fault> {
        let (_, fault) = self.breach.as_ref()?;
        (law.force == Force::Contract || self.held + 1 >= self.broken).then_some(fault)
    }

    pub fn has_held(&self) -> bool {
        self.broken == 0
    }
}

pub async fn try_to_break(searcher: &mut Searcher<'_, '_>, law: OpId, count: usize) -> Step<()> {
    let state = searcher.state;
    let catalog = &state.problem.catalog;
    let mut programs: Vec<Program> = searcher.build(state.problem.callee(law), |builder| {
        let archive = state.archive.borrow();
        (0..count)
            .filter_map(|_| input(builder, &archive, law))
            .collect()
    });
    programs.retain(|it| it.law(catalog) == Some(law) && !it.has_world);
    searcher.run(&programs, Detail::Trace, FUEL).await.map(drop)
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
        let programs = archive
            .corpus
            .choose(builder.supply.random)?
            .put_to(catalog, law);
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
