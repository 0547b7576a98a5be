//! Makes a program as simple as it can be while it still does its job.
//!
//! The order: no clock and no random object, fewer statements, plainer calls, fewer parts, shorter texts and smaller
//! numbers, plainer characters. Every edit goes down in that order, so shrinking ends.

use anyhow::Result;
use evotest_runtime::protocol::Report;

use super::runner::Runner;
use crate::catalog::{Catalog, Kind, ListKind, Op, OpId, Shape, Type, TypeId, UNREACHABLE};
use crate::executor::{AMPLE_FUEL, FUEL};
use crate::goals::PointId;
use crate::program::draft::Draft;
use crate::program::generate::{Pool, STATEMENT_LIMIT, narrowed};
use crate::program::text::{is_valid, run_at, spliced};
use crate::program::{Program, Slots, Value, members};

/// The most work that is spent on one program, in cases and in fuel.
const CASE_LIMIT: usize = 2500;
const FUEL_LIMIT: u64 = 6_000_000;
const CASES_AT_ONCE: usize = 12;

/// Cases are spread over the workers in batches of about this much fuel. Less is not worth the hand-over.
const BATCH_FUEL: u64 = 4000;

/// How many other objects are tried in place of one.
const DONOR_LIMIT: usize = 48;

pub type Job<'a> = &'a dyn Fn(&Program, &Report) -> bool;

struct Shrinker<'a> {
    runner: &'a Runner<'a>,
    job: Job<'a>,
    mutants: &'a [PointId],
    program: Program,
    /// Whether a candidate may read the clock, or make a random object.
    may_vary: bool,
    /// What one case may use.
    fuel: u64,
    batch_length: usize,
    cases: usize,
    spent: u64,
}

/// `mutants` are those that the job asks about.
pub fn shrink(
    runner: &Runner<'_>,
    program: Program,
    mutants: &[PointId],
    job: Job<'_>,
) -> Result<Program> {
    let catalog = &runner.problem.catalog;
    let first = runner
        .against(std::slice::from_ref(&program), AMPLE_FUEL, mutants)?
        .reports
        .pop();
    let Some(first) = first.filter(|report| job(&program, report)) else {
        return Ok(program);
    };
    let fuel = FUEL.max(first.fuel * 2);
    let batch_length = BATCH_FUEL.div_ceil(first.fuel.max(1) * (1 + mutants.len() as u64)) as usize;
    let mut shrinker = Shrinker {
        runner,
        job,
        mutants,
        program,
        may_vary: false,
        fuel,
        batch_length,
        cases: 0,
        spent: 0,
    };
    shrinker.may_vary = runner.may_vary(&shrinker.program, &first)
        && !shrinker.adopt_first(fewer_statements(catalog, &shrinker.program))?
        && !shrinker.adopt_first(transplants(catalog, &shrinker.program.clone(), runner.pool))?;
    loop {
        let before = shrinker.program.clone();
        while shrinker.adopt_first(fewer_statements(catalog, &shrinker.program))? {}
        while shrinker.adopt_first(plainer_calls(catalog, &shrinker.program))? {}
        while shrinker.adopt_first(joint_edits(catalog, &shrinker.program))? {}
        let mut node = 0;
        while let Some(&(ty, value)) = shrinker.program.nodes(catalog).get(node) {
            let (edits, base) = (simpler(catalog, ty, value), shrinker.program.clone());
            let candidates = edits
                .into_iter()
                .filter_map(|edit| base.with_node(catalog, node, edit).rechecked(catalog));
            node += usize::from(!shrinker.adopt_first(candidates)?);
        }
        if shrinker.program == before {
            return Ok(before);
        }
    }
}

impl Shrinker<'_> {
    /// Takes the first candidate that does the job. False if there is none.
    fn adopt_first(&mut self, candidates: impl IntoIterator<Item = Program>) -> Result<bool> {
        let mut candidates = candidates
            .into_iter()
            .filter(|it| it.calls_target(&self.runner.problem.catalog));
        while self.cases < CASE_LIMIT && self.spent < FUEL_LIMIT {
            let mut some: Vec<Program> = candidates.by_ref().take(CASES_AT_ONCE).collect();
            if some.is_empty() {
                break;
            }
            let outcome =
                self.runner
                    .against_in_parts(&some, self.batch_length, self.fuel, self.mutants)?;
            // A case that ends its worker is slow, though it reports no fuel.
            let deaths = outcome
                .reports
                .iter()
                .filter(|report| report.hits.is_empty() && !report.ending.is_clean())
                .count();
            (self.cases, self.spent) = (
                self.cases + some.len() + 100 * deaths,
                self.spent + outcome.fuel,
            );
            let does_job = |report: &&Report| {
                let program = &some[report.case as usize];
                (self.may_vary || !self.runner.may_vary(program, report))
                    && (self.job)(program, report)
            };
            if let Some(report) = outcome.reports.iter().find(does_job) {
                self.program = some.swap_remove(report.case as usize);
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn fewer_statements(catalog: &Catalog, program: &Program) -> Vec<Program> {
    let only = |chosen: Slots| {
        let mut draft = Draft::new(catalog);
        draft.copy_some(program, chosen);
        draft.finish()
    };
    let slots = 0..program.len();
    let mut candidates: Vec<Program> = slots
        .clone()
        .map(|slot| only(program.history(catalog, slot)))
        .collect();
    candidates.extend(slots.clone().rev().map(|slot| only(!(1 << slot))));
    // Calls that undo one another can go only together.
    for length in 2..=4.min(program.len().saturating_sub(2)) {
        candidates
            .extend((1..program.len() - length).map(|start| only(!(((1 << length) - 1) << start))));
    }
    for slot in slots.filter(|slot| program.kept >> slot & 1 == 1) {
        candidates.extend(
            stand_ins(catalog, program, slot)
                .into_iter()
                .filter_map(|value| without(catalog, program, slot, &value)),
        );
    }
    candidates.retain(|candidate| candidate.len() < program.len());
    candidates.sort_by_key(Program::len);
    candidates.dedup();
    candidates
}

/// The program with its objects made in other ways: all those that take no other object, and then each alone.
fn transplants<'a>(
    catalog: &'a Catalog,
    program: &'a Program,
    pool: &'a Pool,
) -> impl Iterator<Item = Program> + 'a {
    let donors = |slot: usize| {
        pool.values
            .get(catalog[program.statements[slot].op].result.0 as usize)
    };
    let grafted = move |chosen: Slots, turn: usize| {
        let (mut draft, mut moved_to) = (Draft::new(catalog), Vec::new());
        for (slot, statement) in program.statements.iter().enumerate() {
            let moved =
                match donors(slot).filter(|donors| chosen >> slot & 1 == 1 && !donors.is_empty()) {
                    Some(donors) => {
                        let (donor, made) = &donors[(turn + slot) % donors.len()];
                        draft.copy_some(donor, donor.history(catalog, *made))[*made]
                    }
                    None => draft.copy(statement, &moved_to),
                };
            moved_to.push(moved);
        }
        (!moved_to.contains(&None)).then(|| draft.finish())
    };
    let roots: Slots = members(program.kept)
        .filter(|&slot| program.statements[slot].slots() == 0)
        .map(|slot| 1 << slot)
        .sum();
    let choices = std::iter::once(roots).chain(
        members(roots)
            .map(|slot| 1 << slot)
            .filter(move |&one| one != roots),
    );
    let turns = choices
        .filter(|&chosen| chosen != 0)
        .flat_map(|chosen| (0..DONOR_LIMIT).map(move |turn| (chosen, turn)));
    turns
        .filter_map(move |(chosen, turn)| grafted(chosen, turn))
        .filter(|it| it.len() <= STATEMENT_LIMIT)
}

/// The program with one call replaced: by an earlier spelling of it, or by a constructor that takes nothing.
fn plainer_calls(catalog: &Catalog, program: &Program) -> Vec<Program> {
    let mut candidates = Vec::new();
    for (slot, statement) in program.statements.iter().enumerate() {
        let (own, is_kept) = (&catalog[statement.op], program.kept >> slot & 1 == 1);
        let types = |op: &Op| {
            op.params
                .iter()
                .map(|param| param.ty)
                .collect::<Vec<TypeId>>()
        };
        let rank = |id: OpId| (!catalog[id].params.is_empty(), catalog[id].code.0.len(), id);
        let is_alike = |op: &Op| {
            is_kept && op.params.is_empty()
                || op.function.is_some() && op.function == own.function && types(op) == types(own)
        };
        let others = catalog[own.result]
            .producers
            .iter()
            .copied()
            .filter(|&op| is_alike(&catalog[op]));
        let is_plainer = |&op: &OpId| {
            if catalog[op].params.is_empty() {
                rank(op) < rank(statement.op)
            } else {
                op < statement.op
            }
        };
        for op in others.filter(is_plainer).take(4) {
            let mut changed = program.clone();
            changed.statements[slot].op = op;
            changed.statements[slot]
                .args
                .truncate(catalog[op].params.len());
            candidates.extend(changed.rechecked(catalog));
        }
    }
    candidates
}

/// What might be used in place of a slot: an earlier one of its type, or the literal that it was given.
fn stand_ins(catalog: &Catalog, program: &Program, slot: usize) -> Vec<Value> {
    let (statement, op) = (&program.statements[slot], |slot: usize| {
        &catalog[program.statements[slot].op]
    });
    let earlier = (0..slot)
        .rev()
        .filter(|&other| op(other).result == op(slot).result)
        .map(Value::Slot);
    earlier
        .chain(
            statement
                .args
                .first()
                .filter(|_| op(slot).kind == Kind::Let)
                .cloned(),
        )
        .collect()
}

fn without(catalog: &Catalog, program: &Program, slot: usize, stand_in: &Value) -> Option<Program> {
    let (mut changed, own) = (program.clone(), catalog[program.statements[slot].op].result);
    for (node, (ty, _)) in program
        .nodes(catalog)
        .into_iter()
        .enumerate()
        .rev()
        .filter(|(_, (_, value))| **value == Value::Slot(slot))
    {
        let borrow = catalog[ty]
            .forms()
            .iter()
            .position(|form| form.is_borrow && form.fields[0] == own);
        *changed.node_mut(catalog, node).1 = match stand_in {
            Value::Slot(_) => stand_in.clone(),
            _ if ty == own => stand_in.clone(),
            _ => Value::Form(borrow? as u32, vec![stand_in.clone()]),
        };
    }
    let mut draft = Draft::new(catalog);
    draft.copy_some(&changed, !(1 << slot));
    Some(draft.finish())
}

/// Numbers that stand in a relation can shrink only together.
fn joint_edits(catalog: &Catalog, program: &Program) -> Vec<Program> {
    let nodes = program.nodes(catalog);
    let number =
        |(node, (ty, value)): (usize, &(TypeId, &Value))| match (value, &catalog[*ty].shape) {
            (Value::Int(n), &Shape::Int { min, max, .. }) if *n != 0 => Some((node, *n, min..=max)),
            _ => None,
        };
    let numbers: Vec<_> = nodes.iter().enumerate().filter_map(number).collect();
    let mapped = |change: &dyn Fn(i128) -> i128| {
        let mut changed = program.clone();
        for (node, n, range) in &numbers {
            *changed.node_mut(catalog, *node).1 =
                Value::Int(Some(change(*n)).filter(|n| range.contains(n))?);
        }
        Some(changed).filter(|changed| changed != program)
    };
    let mut candidates = Vec::new();
    if (2..=12).contains(&numbers.len()) {
        let least = numbers.iter().map(|(_, n, _)| *n).min().unwrap_or(0);
        let ranks = |n: i128| {
            numbers
                .iter()
                .map(|it| it.1)
                .filter(|other| (1..=n).contains(other))
                .collect::<std::collections::BTreeSet<i128>>()
                .len()
        };
        candidates.extend(mapped(&|n| if n > 0 { ranks(n) as i128 } else { n }));
        candidates.extend(
            [1 << 32, 1000, 10, 7, 5, 3, 2]
                .into_iter()
                .filter_map(|divisor| mapped(&|n| n / divisor)),
        );
        candidates.extend(
            [least - 1, least / 2, 1]
                .into_iter()
                .filter(|step| (1..least).contains(step))
                .filter_map(|step| mapped(&|n| n - step)),
        );
        for (index, (_, twin, _)) in numbers
            .iter()
            .enumerate()
            .filter(|(index, it)| numbers[..*index].iter().any(|other| other.1 == it.1))
        {
            let smaller =
                smaller_integers(*twin, *numbers[index].2.start(), *numbers[index].2.end())
                    .into_iter()
                    .take(12);
            candidates.extend(
                smaller.filter_map(|smaller| mapped(&|n| if n == *twin { smaller } else { n })),
            );
        }
    }
    candidates
}

/// Small numbers, then the ends of the type, then round numbers, and then the rest by size.
fn plainness(n: i128, min: i128, max: i128) -> (usize, u128, bool) {
    let digits = n.unsigned_abs().to_string();
    let rank = match n {
        -1000..=1000 => 0,
        _ if n == min || n == max => 5,
        _ => digits.len() + digits.trim_end_matches('0').len() * 2,
    };
    (rank, n.unsigned_abs(), n < 0)
}

fn smaller_integers(n: i128, min: i128, max: i128) -> Vec<i128> {
    let mut all = vec![0, 1, 2, 3, 4, 5, 10, 100, -1, min, max, n.saturating_neg()];
    let powers = (1..38)
        .map(|exponent| 10i128.pow(exponent))
        .take_while(|power| power.unsigned_abs() / 10 <= n.unsigned_abs());
    all.extend(powers.flat_map(|power| {
        let multiples = (1..10)
            .map(|digit| digit * n.signum())
            .chain([n / power, n / power + n.signum()]);
        multiples.map(move |multiple| multiple.saturating_mul(power))
    }));
    all.extend(
        (1..128)
            .map(|shift| n / 2i128.saturating_pow(shift))
            .take_while(|step| *step != 0)
            .map(|step| n - step),
    );
    all.retain(|&other| {
        (min..=max).contains(&other) && plainness(other, min, max) < plainness(n, min, max)
    });
    all.sort_by_key(|&other| plainness(other, min, max));
    all.dedup();
    all
}

fn simpler_floats(x: f64, single: bool) -> Vec<f64> {
    let order = |x: f64| {
        let text = if single {
            format!("{:?}", x.abs() as f32)
        } else {
            format!("{:?}", x.abs())
        };
        (
            if x.is_finite() {
                text.len() + 2 * usize::from(text.contains('e'))
            } else {
                6
            },
            x.fract() != 0.0,
            x.abs().to_bits(),
            x.is_sign_negative(),
        )
    };
    let mut all = vec![
        0.0,
        1.0,
        2.0,
        3.0,
        -1.0,
        0.5,
        10.0,
        100.0,
        -x,
        x.trunc(),
        x.trunc() + x.signum(),
        (x / 2.0).trunc(),
    ];
    all.extend((0..15).filter_map(|digits| format!("{x:.digits$e}").parse::<f64>().ok()));
    let mut all: Vec<f64> = all
        .into_iter()
        .map(|other| narrowed(other, single))
        .filter(|&other| order(other) < order(x))
        .collect();
    all.sort_by_key(|&other| order(other));
    all
}

/// Ranges to cut from `length` items, long ones first.
fn cuts(length: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    let sizes = std::iter::successors(Some(length), |&size| {
        (size > 1).then(|| if size <= 4 { size - 1 } else { size / 2 })
    });
    let starts = move |size: usize| {
        (0..=length - size)
            .rev()
            .step_by(if size <= 4 { 1 } else { size })
    };
    sizes
        .filter(|&size| size > 0)
        .flat_map(move |size| starts(size).map(move |start| start..start + size))
}

fn simpler_texts(text: &[u8], utf8: bool) -> Vec<Vec<u8>> {
    const PLAINEST: &[u8] = b"abc10A -";
    let rank = |byte: u8| {
        PLAINEST
            .iter()
            .position(|&plain| plain == byte)
            .unwrap_or(PLAINEST.len())
    };
    let mut all: Vec<Vec<u8>> = cuts(text.len())
        .map(|cut| spliced(text, cut, &[]))
        .collect();
    // Whole runs first, since a long text would take too many steps of one byte.
    all.extend(
        [b'a', b'1', b'0']
            .map(|plain| vec![plain; text.len()])
            .into_iter()
            .filter(|_| text.iter().any(|&byte| rank(byte) > 4)),
    );
    for (at, &byte) in text.iter().enumerate() {
        let wide = run_at(text, at + 1, |byte| byte & 0xc0 == 0x80)
            .end
            .max(at + 1);
        if utf8 && byte >= 0xc0 {
            let shorter = ["a", " ", "é", "€", "😀"]
                .into_iter()
                .filter(|plain| plain.len() <= wide - at);
            all.extend(
                shorter
                    .take_while(|plain| plain.as_bytes() != &text[at..wide])
                    .map(|plain| spliced(text, at..wide, plain.as_bytes())),
            );
        }
        let is_alike =
            |plain: &&u8| !byte.is_ascii_digit() || plain.is_ascii_digit() || **plain == b'a';
        all.extend(
            PLAINEST[..rank(byte)]
                .iter()
                .filter(is_alike)
                .map(|&plain| spliced(text, at..at + 1, &[plain])),
        );
    }
    all.retain(|text| is_valid(text, utf8));
    all.dedup();
    all
}

/// The plainest literal of a type.
fn plainest(catalog: &Catalog, ty: &Type) -> Option<Value> {
    Some(match ty.shape {
        _ if ty.literal_cost >= UNREACHABLE => return None,
        Shape::Opaque => return None,
        Shape::Int { min, max, .. } => Value::Int(0.clamp(min, max)),
        Shape::Bool => Value::Int(0),
        Shape::Char => Value::Int(b'a'.into()),
        Shape::Float { .. } => Value::Float(0.0),
        Shape::Text | Shape::Bytes => Value::Text(Vec::new()),
        Shape::List {
            item,
            kind: ListKind::Array(length @ 1..),
        } => Value::List(vec![plainest(catalog, &catalog[item])?; length]),
        Shape::List { .. } => Value::List(Vec::new()),
        Shape::Forms(ref forms) => {
            let (index, form) = forms
                .iter()
                .enumerate()
                .min_by_key(|(_, form)| catalog.form_cost(form, |field| field.literal_cost))?;
            Value::Form(
                index as u32,
                form.fields
                    .iter()
                    .map(|&field| plainest(catalog, &catalog[field]))
                    .collect::<Option<_>>()?,
            )
        }
    })
}

fn simpler(catalog: &Catalog, ty: TypeId, value: &Value) -> Vec<Value> {
    let least = || {
        plainest(catalog, &catalog[ty]).filter(|least| {
            least != value && (least.nodes() <= value.nodes() || value.slots() != 0)
        })
    };
    match (value, &catalog[ty].shape) {
        (&Value::Int(n), &Shape::Int { min, max, .. }) => smaller_integers(n, min, max)
            .into_iter()
            .map(Value::Int)
            .collect(),
        (&Value::Int(n), Shape::Char) => "abc10A -é€😀"
            .chars()
            .map(|it| u32::from(it).into())
            .take_while(|&it| it != n)
            .map(Value::Int)
            .collect(),
        (&Value::Float(x), &Shape::Float { single }) => simpler_floats(x, single)
            .into_iter()
            .map(Value::Float)
            .collect(),
        (Value::Text(text), shape) => simpler_texts(text, matches!(shape, Shape::Text))
            .into_iter()
            .map(Value::Text)
            .collect(),
        (
            Value::List(items),
            Shape::List {
                kind: ListKind::Vec | ListKind::Slice,
                ..
            },
        ) => cuts(items.len())
            .map(|cut| Value::List([&items[..cut.start], &items[cut.end..]].concat()))
            .collect(),
        _ => {
            let children = value.children().iter().enumerate();
            let alike = children
                .filter(|(index, _)| value.child_type(catalog, ty, *index) == ty)
                .map(|(_, child)| child.clone());
            least().into_iter().chain(alike).collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_threshold_is_approached_through_round_numbers() {
        let mut n = 987_654_321;
        while let Some(smaller) = smaller_integers(n, 0, i128::MAX - 1)
            .into_iter()
            .find(|n| (123_456..1 << 40).contains(n))
        {
            n = smaller;
        }
        assert_eq!(n, 200_000);
    }

    #[test]
    fn a_text_shrinks_to_what_matters_and_stays_utf8() {
        let mut text = "x中yz=Q😀".as_bytes().to_vec();
        let matters = |text: &Vec<u8>| {
            String::from_utf8(text.clone())
                .unwrap()
                .split_once('=')
                .is_some_and(|(key, _)| !key.is_ascii())
        };
        while let Some(simpler) = simpler_texts(&text, true).into_iter().find(matters) {
            text = simpler;
        }
        assert_eq!(text, "é=".as_bytes());
    }
}
