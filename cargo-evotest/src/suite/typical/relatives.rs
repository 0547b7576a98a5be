//! Tells how far the free text of a program is from real use, and proposes programs with none.
//!
//! One input of the search often meets many goals at once, and no sentence meets just those. Two or
//! three sentences may meet them between them.

use anyhow::Result;

use super::align::{align, differences};
use super::exemplars::Input;
use super::site::Site;
use super::stock::{self, texts_of};
use super::texts::{free_texts_for, pairs};
use crate::catalog::{Catalog, Shape};
use crate::program::{Program, Value};
use crate::suite::runner::Runner;

/// A longer text is noise, whatever it is like.
const LENGTH_LIMIT: usize = 120;

/// Relatives vary only the first texts of a program, so that they stay few.
const VARIED_TEXTS: usize = 2;

/// In place of a small number, which is most often a width or a count.
const ROOMY_NUMBERS: [i128; 3] = [10, 6, 20];

/// How much of a program's text nobody would write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Noise {
    #[default]
    None,
    /// A text is an ordinary one with one thing changed.
    Slight,
    Heavy,
}

pub fn noise(runner: &Runner<'_>, program: &Program) -> Result<Noise> {
    let sites = free_text_sites(runner, program)?;
    let texts = sites.iter().filter_map(Site::text);
    Ok(texts.map(noise_of).max().unwrap_or_default())
}

/// Whether each free text is an ordinary one, and each other at most one change from a valid input.
pub fn has_usual_texts(runner: &Runner<'_>, program: &Program) -> Result<bool> {
    for site in Site::all(&runner.problem.catalog, program) {
        let Some(text) = site.text().filter(|_| !site.is_inert) else {
            continue;
        };
        let is_usual = match runner.exemplars.of(runner, program, &site)? {
            Input::AnyText => noise_of(text) == Noise::None,
            Input::Format(valid) => {
                noise_beside(text, valid.iter().map(Vec::as_slice)) < Noise::Heavy
            }
        };
        if !is_usual {
            return Ok(false);
        }
    }
    Ok(true)
}

fn noise_of(text: &[u8]) -> Noise {
    noise_beside(text, stock::free_texts().map(str::as_bytes))
}

fn noise_beside<'a>(text: &[u8], ordinary: impl Iterator<Item = &'a [u8]>) -> Noise {
    if text.len() > LENGTH_LIMIT {
        return Noise::Heavy;
    }
    let ordinary = Vec::from_iter(ordinary);
    if text.len() <= 1 || ordinary.contains(&text) {
        return Noise::None;
    }
    let changes = |ordinary: &[u8]| {
        let columns = differences(&align(text, ordinary));
        let places = columns.chunk_by(|a, b| a + 1 == *b).count();
        // A long run of changes is more than one thing.
        places.max(columns.len().div_ceil(super::texts::CHANGE_WIDTH))
    };
    if ordinary.into_iter().any(|it| changes(it) <= 1) {
        Noise::Slight
    } else {
        Noise::Heavy
    }
}

/// Those of the functions that take any text, and so have no format to judge one by.
fn free_text_sites(runner: &Runner<'_>, program: &Program) -> Result<Vec<Site>> {
    let mut free = Vec::new();
    for site in Site::all(&runner.problem.catalog, program) {
        if site.text().is_some()
            && !site.is_inert
            && matches!(runner.exemplars.of(runner, program, &site)?, Input::AnyText)
        {
            free.push(site);
        }
    }
    Ok(free)
}

/// The same calls with ordinary texts, the most ordinary first.
pub fn relatives(runner: &Runner<'_>, program: &Program) -> Result<Vec<Program>> {
    let catalog = &runner.problem.catalog;
    let sites = free_text_sites(runner, program)?;
    let with = |program: &Program, site: &Site, text: &[u8]| {
        program.with_node(catalog, site.node, Value::Text(text.into()))
    };
    let mut plain = program.clone();
    for site in &sites {
        if site.text().is_some_and(|it| noise_of(it) != Noise::None) {
            plain = with(
                &plain,
                site,
                free_texts_for(catalog, program, site)[0].as_bytes(),
            );
        }
    }
    let mut all = pairs(catalog, &plain, &sites);
    if all.is_empty() {
        for site in sites.iter().take(VARIED_TEXTS) {
            for text in texts_of(free_texts_for(catalog, program, site)) {
                all.extend(with_roomy_numbers(catalog, &with(&plain, site, &text)));
            }
        }
    }
    Ok(all)
}

/// The program with its first small number made an ordinary one, and then as it is.
fn with_roomy_numbers(catalog: &Catalog, program: &Program) -> Vec<Program> {
    let is_small = |site: &Site| {
        let largest = ROOMY_NUMBERS[ROOMY_NUMBERS.len() - 1];
        matches!(catalog[site.ty].shape, Shape::Int { min, max, .. } if min <= 0 && largest <= max)
            && matches!(site.value, Value::Int(0..=10))
            && site.within.is_empty()
    };
    let mut all = Vec::new();
    if let Some(site) = Site::all(catalog, program).into_iter().find(is_small) {
        all.extend(ROOMY_NUMBERS.map(|it| program.with_node(catalog, site.node, Value::Int(it))));
    }
    all.push(program.clone());
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn noise_grows_with_the_changes_to_an_ordinary_text() {
        for (text, expected) in [
            ("", Noise::None),
            ("kitten", Noise::None),
            ("the quick brown fox", Noise::None),
            ("hello\0world", Noise::Slight),
            ("the\\x\\brown fo-dog-f", Noise::Heavy),
        ] {
            assert_eq!(noise_of(text.as_bytes()), expected, "{text:?}");
        }
    }
}
