//! A program as a vector: its numbers, lengths and characters.
//!
//! A position is an offset from the program's own values, so a large integer stays exact while it is not moved.

use std::ops::Range;

use rand::RngExt;
use rand::seq::SliceRandom;

use super::POPULATION;
use super::lab::{Lane, Step};
use crate::catalog::{Catalog, ListKind, Shape};
use crate::goals::aim::{Aim, Cost};
use crate::program::generate::narrowed;
use crate::program::literal::Supply;
use crate::program::text::{LENGTH_LIMIT, is_valid, run_at, spliced};
use crate::program::{Program, Value};
use crate::random::Random;

/// A larger program is searched along a sample of its genes.
const GENE_LIMIT: usize = 24;
const LIST_LIMIT: usize = 64;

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
    Numeral(Range<usize>),
    Byte(usize),
}

#[derive(Clone)]
pub struct Gene {
    node: usize,
    part: Part,
    pub value: f64,
    /// The least and the greatest offset.
    pub bounds: (f64, f64),
}

pub struct Genome<'a> {
    catalog: &'a Catalog,
    program: Program,
    pub genes: Vec<Gene>,
}

impl Gene {
    pub fn is_float(&self) -> bool {
        matches!(self.part, Part::Float { .. })
    }

    /// The offset of a value drawn afresh.
    pub fn draw(&self, supply: &mut Supply<'_>) -> f64 {
        let offset = match self.part {
            Part::Int {
                min,
                max,
                restricted,
            } => supply.integer(min, max, restricted) as f64 - self.value,
            Part::Float { .. } => Some(supply.float() - self.value)
                .filter(|offset| offset.is_finite())
                .unwrap_or(0.0),
            // A text with every character redrawn would reach nothing.
            _ if supply.chance(75) => 0.0,
            Part::Char | Part::Byte(_) => f64::from(u32::from(supply.character())) - self.value,
            Part::Length | Part::Numeral(_) => {
                supply.random.random_range(-self.value..=self.value + 8.0)
            }
        };
        offset.clamp(self.bounds.0, self.bounds.1)
    }

    fn shift(&self, value: &mut Value, offset: f64, utf8: bool) {
        let offset = offset.clamp(self.bounds.0, self.bounds.1);
        let (step, moved) = (
            offset.round() as i128,
            (self.value + offset).round() as usize,
        );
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
                        let old: i128 = String::from_utf8_lossy(&text[digits.clone()])
                            .parse()
                            .unwrap_or(0);
                        let width = if text[digits.start] == b'0' {
                            digits.len()
                        } else {
                            0
                        };
                        spliced(
                            text,
                            digits.clone(),
                            format!("{:0width$}", old.saturating_add(step).max(0)).as_bytes(),
                        )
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

/// Cut short, or drawn out with its last character.
pub fn resized(text: &[u8], length: usize) -> Vec<u8> {
    let filler = text.last().copied().filter(u8::is_ascii).unwrap_or(b'a');
    text.iter()
        .copied()
        .chain(std::iter::repeat(filler))
        .take(length)
        .collect()
}

impl<'a> Genome<'a> {
    pub fn of(catalog: &'a Catalog, program: &Program, random: &mut Random) -> Self {
        let mut genes = Vec::new();
        for (node, (ty, value)) in program.nodes(catalog).into_iter().enumerate() {
            let mut add = |part: Part, value: f64, min: f64, max: f64| {
                genes.push(Gene {
                    node,
                    part,
                    value,
                    bounds: (min - value, max - value),
                })
            };
            match (value, &catalog[ty].shape) {
                (
                    Value::Int(n),
                    &Shape::Int {
                        min,
                        max,
                        restricted,
                        ..
                    },
                ) => add(
                    Part::Int {
                        min,
                        max,
                        restricted,
                    },
                    *n as f64,
                    min as f64,
                    max as f64,
                ),
                (Value::Int(n), Shape::Bool) => add(
                    Part::Int {
                        min: 0,
                        max: 1,
                        restricted: true,
                    },
                    *n as f64,
                    0.0,
                    1.0,
                ),
                (Value::Int(n), Shape::Char) => {
                    add(Part::Char, *n as f64, 0.0, u32::from(char::MAX).into())
                }
                (Value::Float(x), &Shape::Float { single }) if x.abs() < 1e300 => {
                    add(Part::Float { single }, *x, -1e300, 1e300)
                }
                (
                    Value::List(items),
                    Shape::List {
                        kind: ListKind::Vec | ListKind::Slice,
                        ..
                    },
                ) if !items.is_empty() => {
                    add(
                        Part::Length,
                        items.len() as f64,
                        0.0,
                        LIST_LIMIT.max(items.len()) as f64,
                    );
                }
                (Value::Text(text), shape) => {
                    add(
                        Part::Length,
                        text.len() as f64,
                        0.0,
                        LENGTH_LIMIT.max(text.len()) as f64,
                    );
                    let greatest = if matches!(shape, Shape::Text) {
                        127
                    } else {
                        255
                    };
                    for (at, &byte) in text
                        .iter()
                        .enumerate()
                        .filter(|(_, byte)| **byte <= greatest)
                    {
                        let digits = run_at(text, at, u8::is_ascii_digit);
                        if let Ok(n) = String::from_utf8_lossy(&text[digits.clone()])
                            .parse::<i128>()
                            .map(|n| n as f64)
                            && digits.start == at
                        {
                            add(Part::Numeral(digits), n, 0.0, n.max(1e30));
                        }
                        add(Part::Byte(at), byte.into(), 0.0, greatest.into());
                    }
                }
                _ => {}
            }
        }
        let mut chosen: Vec<usize> = (0..genes.len()).collect();
        if chosen.len() > GENE_LIMIT {
            chosen.shuffle(random);
            chosen.sort_by_cached_key(|&index| {
                matches!(genes[index].part, Part::Byte(_)) && random.random_bool(0.8)
            });
            chosen.truncate(GENE_LIMIT);
            chosen.sort_unstable();
        }
        Self {
            catalog,
            program: program.clone(),
            genes: chosen
                .into_iter()
                .map(|index| genes[index].clone())
                .collect(),
        }
    }

    /// The program with each gene moved by its offset.
    pub fn at(&self, offsets: &[f64]) -> Program {
        let (mut program, mut is_reshaped) = (self.program.clone(), false);
        // From the end, so that a change of length moves nothing that is still to be changed.
        for (gene, &offset) in self
            .genes
            .iter()
            .zip(offsets)
            .rev()
            .filter(|(_, offset)| offset.abs() > 0.0)
        {
            let (ty, value) = program.node_mut(self.catalog, gene.node);
            is_reshaped |= matches!(value, Value::List(_));
            gene.shift(value, offset, matches!(self.catalog[ty].shape, Shape::Text));
        }
        if is_reshaped {
            program
                .rechecked(self.catalog)
                .unwrap_or_else(|| self.program.clone())
        } else {
            program
        }
    }
}

impl<'p> Lane<'_, 'p> {
    /// Picks the calls whose values a swarm is to move, and scatters the swarm. `None` if there is nothing to move.
    /// A swarm that `starts_anew` has no member at the closest values so far, which would draw it back to where it stalled.
    pub async fn swarm(
        &mut self,
        aim: &Aim,
        starts_anew: bool,
    ) -> Step<Option<(Genome<'p>, Vec<Vec<f64>>)>> {
        let (problem, mut candidates) = (self.lab.problem, self.around(aim, POPULATION - 1));
        candidates.extend(self.seed(aim).as_deref().cloned());
        let costs = self
            .measure(&candidates, Cost::WORST, |trace| {
                problem.goals.cost(aim, trace)
            })
            .await?;
        let best = candidates
            .iter()
            .zip(costs)
            .min_by(|a, b| a.1.order(b.1))
            .filter(|_| !self.has_met(aim));
        let genome =
            best.map(|(program, _)| Genome::of(&problem.catalog, program, &mut self.random));
        let Some(genome) = genome.filter(|genome| !genome.genes.is_empty()) else {
            return Ok(None);
        };
        let mut positions = vec![vec![0.0; genome.genes.len()]; usize::from(!starts_anew)];
        self.build(Some(self.body_of(aim)), |builder| {
            positions.resize_with(POPULATION, || {
                genome
                    .genes
                    .iter()
                    .map(|gene| gene.draw(&mut builder.supply))
                    .collect()
            });
        });
        Ok(Some((genome, positions)))
    }
}
