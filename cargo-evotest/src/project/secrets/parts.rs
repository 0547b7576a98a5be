//! Finds the parts of private texts that a build has compiled in, such as the password within a URL.

use std::collections::BTreeSet;

use aho_corasick::AhoCorasick;
use anyhow::Result;

/// The shortest value that counts as a secret. Shorter ones occur in unrelated text by chance.
pub(super) const SHORTEST: usize = 8;

/// The shortest piece of a private text that counts as a secret once it is known to be compiled in.
const SHORTEST_PART: usize = 4;

pub type Texts = Vec<Vec<u8>>;

/// The texts that show which private data a build may have taken from the user's machine.
#[derive(Default)]
pub struct Exposure {
    /// The values of environment variables, and the contents of git-ignored files.
    pub private: Texts,
    /// The compiler's inputs for the local crates, other than their committed source.
    pub inputs: Texts,
    /// The compiled local crates. A macro may have read a file without telling the compiler.
    pub outputs: Texts,
    /// The committed source. Nothing that occurs in it is a secret.
    pub public: Texts,
}

impl Exposure {
    /// The pieces of private text that the build compiled in, and their substrings in case the code cuts them.
    pub fn compiled_parts(&self) -> Result<BTreeSet<&[u8]>> {
        let all: BTreeSet<&[u8]> = self.private.iter().flat_map(|it| parts(it)).collect();
        let unpublished = &all - &found_in(&all, &self.public)?;
        let mut compiled = found_in(&unpublished, &self.inputs)?;
        let pieces = compiled.iter().flat_map(|part| part.windows(SHORTEST));
        let pieces: BTreeSet<&[u8]> = pieces.collect();
        compiled.extend(&pieces - &found_in(&pieces, &self.public)?);

        // A binary has the words of all its dependencies, so a plain word counts only if it follows an `=`.
        let is_word = |part: &[u8]| part.iter().all(u8::is_ascii_alphabetic);
        let assigned: BTreeSet<&[u8]> = self
            .private
            .iter()
            .flat_map(|it| assigned_parts(it))
            .collect();
        let mut rare = unpublished;
        rare.retain(|part| part.len() >= SHORTEST && (!is_word(part) || assigned.contains(part)));
        compiled.extend(found_in(&rare, &self.outputs)?);
        Ok(compiled)
    }
}

/// Splits a text into runs of the characters that names and keys are made of.
fn parts(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_separator =
        |byte: &u8| byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b"-_+".contains(byte);
    text.split(is_separator)
        .filter(|it| it.len() >= SHORTEST_PART)
}

/// The [`parts`] of a text that follow an `=` on their line, as values do in a `.env` file.
fn assigned_parts(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = text.split(|&byte| byte == b'\n');
    let values = lines.flat_map(|line| line.split(|&byte| byte == b'=').skip(1));
    values.flat_map(parts)
}

/// Returns the patterns that occur in any of the texts, ignoring ASCII case.
pub(super) fn found_in<'a>(
    patterns: &BTreeSet<&'a [u8]>,
    texts: &Texts,
) -> Result<BTreeSet<&'a [u8]>> {
    if patterns.is_empty() {
        return Ok(BTreeSet::new());
    }
    let listed = Vec::from_iter(patterns.iter().copied());
    let finder = AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .build(&listed)?;
    let matches = texts
        .iter()
        .flat_map(|text| finder.find_overlapping_iter(text));
    Ok(matches.map(|it| listed[it.pattern()]).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(all: &[&str]) -> Texts {
        all.iter().map(|it| it.as_bytes().to_vec()).collect()
    }

    #[test]
    fn a_part_is_secret_if_it_is_compiled_in_and_not_committed() {
        let exposure = Exposure {
            private: texts(&[
                "URL=postgres://me:hunter2@host",
                "KEY=opensesame\nunexpected argument",
            ]),
            inputs: texts(&["postgres://me:hunter2@"]),
            outputs: texts(&["\0opensesame\0unexpected argument\0"]),
            public: texts(&["enum Kind { Postgres }"]),
        };
        let expected = [&b"hunter2"[..], b"opensesame"];
        assert_eq!(exposure.compiled_parts().unwrap(), expected.into());
    }

    #[test]
    fn a_long_part_is_known_by_any_eight_of_its_bytes() {
        let exposure = Exposure {
            private: texts(&["k3y-of-mine"]),
            inputs: texts(&["k3y-of-mine"]),
            ..Exposure::default()
        };
        assert!(
            exposure
                .compiled_parts()
                .unwrap()
                .contains(&b"y-of-min"[..])
        );
    }
}
