//! A test case as a vector: its numbers, lengths and characters.

use std::ops::Range;

use rand::RngExt;
use rand::seq::SliceRandom;

use super::breed::generate::narrowed;
use super::breed::literal::Supply;
use super::breed::text::{LENGTH_LIMIT, is_valid, run_at, spliced};
use crate::model::catalog::{Catalog, ListKind, Shape};
use crate::model::test_case::{TestCase, Value};
use crate::util::random::Random;

/// A larger test case is searched along a sample of its genes.
const GENE_LIMIT: usize = 24;
/// How often a byte goes to the back of the sample of genes. A text has many, which would crowd out the numbers.
const BYTE_DEMOTION: f64 = 0.8;

/// The longest that a list is made, so that a test stays readable.
pub const LIST_LIMIT: usize = 64;
/// Offsets between floats of this size stay finite.
const FLOAT_LIMIT: f64 = 1e300;
/// The largest number in a text: past any integer type in common use, and well within `i128`.
const NUMERAL_LIMIT: f64 = 1e30;

/// In percent, how often a draw leaves a part of a text or a list alone. With all redrawn, it would reach nothing.
const UNCHANGED: usize = 75;
/// A length or a numeral is drawn up to twice its value and this, so that 0 can grow.
const GROWTH: f64 = 8.0;

/// For each gene, an offset from the test case's own value. So a large integer stays exact while it is not moved.
pub type Position = Vec<f64>;

#[derive(Clone)]
enum Part {
    Int {
        min: i128,
        max: i128,
        restricted: bool,
    },
    Float {
        single: bool,
    },
    Char,
    Length,
    /// A run of digits in a text.
    Numeral(Range<usize>),
    Byte(usize),
}

#[derive(Clone)]
pub struct Gene {
    node: usize,
    part: Part,
    pub value: f64,
    least_offset: f64,
    greatest_offset: f64,
}

pub struct Genome<'a> {
    catalog: &'a Catalog,
    case: TestCase,
    pub genes: Vec<Gene>,
}

impl Gene {
    fn new(node: usize, part: Part, value: f64, min: f64, max: f64) -> Self {
        Self {
            node,
            part,
            value,
            least_offset: min - value,
            greatest_offset: max - value,
        }
    }

    fn integer(node: usize, n: i128, min: i128, max: i128, restricted: bool) -> Self {
        let part = Part::Int {
            min,
            max,
            restricted,
        };
        Self::new(node, part, n as f64, min as f64, max as f64)
    }

    fn length(node: usize, length: usize, limit: usize) -> Self {
        Self::new(
            node,
            Part::Length,
            length as f64,
            0.0,
            limit.max(length) as f64,
        )
    }

    pub fn is_float(&self) -> bool {
        matches!(self.part, Part::Float { .. })
    }

    pub fn allows(&self, offset: f64) -> bool {
        (self.least_offset..=self.greatest_offset).contains(&offset)
    }

    pub fn clamp(&self, offset: f64) -> f64 {
        offset.clamp(self.least_offset, self.greatest_offset)
    }

    /// The offset of a value drawn afresh.
    fn draw(&self, supply: &mut Supply<'_>) -> f64 {
        let offset = match self.part {
            Part::Int {
                min,
                max,
                restricted,
            } => supply.integer(min, max, restricted) as f64 - self.value,
            Part::Float { .. } => supply.float() - self.value,
            _ if supply.chance(UNCHANGED) => 0.0,
            Part::Char | Part::Byte(_) => f64::from(u32::from(supply.character())) - self.value,
            Part::Length | Part::Numeral(_) => supply
                .random
                .random_range(-self.value..=self.value + GROWTH),
        };
        self.clamp(if offset.is_finite() { offset } else { 0.0 })
    }

    fn shift(&self, value: &mut Value, offset: f64, utf8: bool) {
        let offset = self.clamp(offset);
        let step = offset.round() as i128;
        let moved = (self.value + offset).round() as usize;
        match (&self.part, value) {
            (&Part::Int { min, max, .. }, Value::Int(n)) => {
                *n = n.saturating_add(step).clamp(min, max)
            }
            (&Part::Float { single }, Value::Float(x)) => *x = narrowed(*x + offset, single),
            (Part::Char, Value::Int(n)) if char::from_u32(moved as u32).is_some() => {
                *n = moved as i128
            }
            (Part::Length, Value::List(items)) if !items.is_empty() => {
                items.resize(moved, items[items.len() - 1].clone())
            }
            (part, Value::Text(text)) => {
                let changed = match part {
                    Part::Byte(at) if *at < text.len() => {
                        spliced(text, *at..at + 1, &[moved as u8])
                    }
                    Part::Numeral(digits) if digits.end <= text.len() => {
                        with_numeral_moved(text, digits.clone(), step)
                    }
                    Part::Length => resized(text, moved),
                    _ => return,
                };
                if is_valid(&changed, utf8) {
                    *text = changed;
                }
            }
            _ => {}
        }
    }
}

fn numeral(digits: &[u8]) -> Option<i128> {
    str::from_utf8(digits).ok()?.parse().ok()
}

/// The text with `step` added to the number at `digits`. A number with a leading zero keeps its width.
fn with_numeral_moved(text: &[u8], digits: Range<usize>, step: i128) -> Vec<u8> {
    let old = numeral(&text[digits.clone()]).unwrap_or(0);
    let new = old.saturating_add(step).max(0);
    let width = if text[digits.start] == b'0' {
        digits.len()
    } else {
        0
    };
    spliced(text, digits, format!("{new:0width$}").as_bytes())
}

/// The text cut to `length`, or padded to it with its last character.
pub fn resized(text: &[u8], length: usize) -> Vec<u8> {
    let filler = text.last().copied().filter(u8::is_ascii).unwrap_or(b'a');
    let mut text = text.to_vec();
    text.resize(length, filler);
    text
}

/// Whether the shape is a list whose length can change.
pub fn is_resizable(shape: &Shape) -> bool {
    matches!(
        shape,
        Shape::List {
            kind: ListKind::Vec | ListKind::Slice,
            ..
        }
    )
}

fn add_genes(node: usize, value: &Value, shape: &Shape, genes: &mut Vec<Gene>) {
    match (value, shape) {
        (
            &Value::Int(n),
            &Shape::Int {
                min,
                max,
                restricted,
                ..
            },
        ) => genes.push(Gene::integer(node, n, min, max, restricted)),
        (&Value::Int(n), Shape::Bool) => genes.push(Gene::integer(node, n, 0, 1, true)),
        (&Value::Int(n), Shape::Char) => {
            let max = f64::from(u32::from(char::MAX));
            genes.push(Gene::new(node, Part::Char, n as f64, 0.0, max));
        }
        (&Value::Float(x), &Shape::Float { single }) if x.abs() < FLOAT_LIMIT => {
            let part = Part::Float { single };
            genes.push(Gene::new(node, part, x, -FLOAT_LIMIT, FLOAT_LIMIT));
        }
        (Value::List(items), _) if is_resizable(shape) && !items.is_empty() => {
            genes.push(Gene::length(node, items.len(), LIST_LIMIT))
        }
        (Value::Text(text), _) => add_text_genes(node, text, matches!(shape, Shape::Text), genes),
        _ => {}
    }
}

fn add_text_genes(node: usize, text: &[u8], utf8: bool, genes: &mut Vec<Gene>) {
    genes.push(Gene::length(node, text.len(), LENGTH_LIMIT));
    // In UTF-8, only an ASCII byte can change alone.
    let greatest = if utf8 { 0x7f } else { u8::MAX };
    for (at, &byte) in text.iter().enumerate() {
        if byte > greatest {
            continue;
        }
        let digits = run_at(text, at, u8::is_ascii_digit);
        if digits.start == at
            && let Some(n) = numeral(&text[digits.clone()])
        {
            let value = n as f64;
            let max = value.max(NUMERAL_LIMIT);
            genes.push(Gene::new(node, Part::Numeral(digits), value, 0.0, max));
        }
        genes.push(Gene::new(
            node,
            Part::Byte(at),
            byte.into(),
            0.0,
            greatest.into(),
        ));
    }
}

/// A random sample of [`GENE_LIMIT`] genes, in their original order.
fn sample(genes: &[Gene], random: &mut Random) -> Vec<Gene> {
    let mut chosen: Vec<usize> = (0..genes.len()).collect();
    chosen.shuffle(random);
    chosen.sort_by_cached_key(|&index| {
        matches!(genes[index].part, Part::Byte(_)) && random.random_bool(BYTE_DEMOTION)
    });
    chosen.truncate(GENE_LIMIT);
    chosen.sort_unstable();
    chosen.iter().map(|&index| genes[index].clone()).collect()
}

impl<'a> Genome<'a> {
    pub fn of(catalog: &'a Catalog, case: &TestCase, random: &mut Random) -> Self {
        let mut genes = Vec::new();
        for (node, (ty, value)) in case.nodes(catalog).into_iter().enumerate() {
            add_genes(node, value, &catalog[ty].shape, &mut genes);
        }
        if genes.len() > GENE_LIMIT {
            genes = sample(&genes, random);
        }
        Self {
            catalog,
            case: case.clone(),
            genes,
        }
    }

    /// The position of the test case itself.
    pub fn origin(&self) -> Position {
        vec![0.0; self.genes.len()]
    }

    pub fn draw(&self, supply: &mut Supply<'_>) -> Position {
        self.genes.iter().map(|gene| gene.draw(supply)).collect()
    }

    /// The test case with each gene moved by its offset.
    pub fn at(&self, position: &[f64]) -> TestCase {
        let mut case = self.case.clone();
        let mut is_reshaped = false;
        // From the end, so that a change of length moves nothing that is still to be changed.
        for (gene, &offset) in self.genes.iter().zip(position).rev() {
            if offset.abs() > 0.0 {
                let (ty, value) = case.node_mut(self.catalog, gene.node);
                is_reshaped |= matches!(value, Value::List(_));
                gene.shift(value, offset, matches!(self.catalog[ty].shape, Shape::Text));
            }
        }
        if !is_reshaped {
            return case;
        }
        let checked = case.rechecked(self.catalog);
        checked.unwrap_or_else(|| self.case.clone())
    }

    pub fn at_each(&self, positions: &[Position]) -> Vec<TestCase> {
        positions.iter().map(|position| self.at(position)).collect()
    }
}
