//! Draws and changes strings and byte strings.

use std::ops::Range;

use rand::RngExt;

use super::literal::Supply;

/// The longest text in a program.
pub const LENGTH_LIMIT: usize = 320;

/// The first place at or before `at` that is not inside a character.
fn boundary(text: &[u8], at: usize) -> usize {
    (0..=at)
        .rev()
        .find(|&at| text.get(at).is_none_or(|byte| byte & 0xc0 != 0x80))
        .unwrap_or(0)
}

/// The bytes around `at` that pass `test`.
pub fn run_at(text: &[u8], at: usize, test: impl Fn(&u8) -> bool) -> Range<usize> {
    let start = text[..at]
        .iter()
        .rposition(|byte| !test(byte))
        .map_or(0, |before| before + 1);
    start
        ..text[at..]
            .iter()
            .position(|byte| !test(byte))
            .map_or(text.len(), |length| at + length)
}

pub fn spliced(text: &[u8], range: Range<usize>, insert: &[u8]) -> Vec<u8> {
    [&text[..range.start], insert, &text[range.end..]].concat()
}

pub fn is_valid(text: &[u8], utf8: bool) -> bool {
    text.len() <= LENGTH_LIMIT && (!utf8 || str::from_utf8(text).is_ok())
}

impl Supply<'_> {
    pub fn text(&mut self, utf8: bool) -> Vec<u8> {
        if let Some(sample) = self
            .known(|it| &it.samples)
            .filter(|sample| is_valid(sample, utf8) && self.chance(25))
        {
            return sample.clone();
        }
        let mut text = Vec::new();
        for _ in 0..self.below(4) + self.few() * 2 {
            text.extend(self.fragment(utf8));
        }
        if is_valid(&text, utf8) {
            text
        } else {
            Vec::new()
        }
    }

    fn fragment(&mut self, utf8: bool) -> Vec<u8> {
        match self.below(20) {
            0..6 => self
                .known(|it| &it.tokens)
                .cloned()
                .unwrap_or_else(|| self.character().to_string().into_bytes()),
            6..8 => self.numeral(),
            8 => (0..1 + self.below(8))
                .map(|_| b'a' + self.below(26) as u8)
                .collect(),
            9..11 if !utf8 => vec![self.integer(0, 255, false) as u8],
            11 if !utf8 => vec![self.random.random()],
            _ => self.character().to_string().into_bytes(),
        }
    }

    /// Many different characters, which fill a table that a random text would not.
    fn run_of_characters(&mut self) -> Vec<u8> {
        let (first, count) = (self.character(), 2 << self.below(6));
        (first..=char::MAX)
            .step_by(1 + self.few())
            .take(count)
            .collect::<String>()
            .into_bytes()
    }

    fn numeral(&mut self) -> Vec<u8> {
        let max = [
            99,
            99,
            u32::MAX.into(),
            u64::MAX.into(),
            i128::from(u64::MAX) * 8,
        ][self.below(5)];
        self.integer(0, max, false).to_string().into_bytes()
    }

    fn span(&mut self, text: &[u8], length: usize) -> Range<usize> {
        let start = boundary(text, self.below(text.len()));
        let end = (start + length).min(text.len());
        start
            ..(end..text.len())
                .find(|&at| boundary(text, at) == at)
                .unwrap_or(text.len())
    }

    /// Makes one change. `donor` is another text, to take a part from.
    pub fn change_text(&mut self, text: &mut Vec<u8>, utf8: bool, donor: &[u8]) {
        let at = self.below(text.len() + 1);
        let at = if utf8 { boundary(text, at) } else { at };
        let length = 1 + self.few() * (1 + self.below(3));
        let (range, insert) = match self.below(32) {
            0..6 => (at..at, self.fragment(utf8)),
            6..9 => (text.len()..text.len(), self.fragment(utf8)),
            9..13 => (self.span(text, 1), self.fragment(utf8)),
            13..15 => {
                let fragment = self.fragment(utf8);
                (self.span(text, fragment.len()), fragment)
            }
            15..18 => (self.span(text, length), Vec::new()),
            18 => (at..text.len(), Vec::new()),
            19..21 => (
                run_at(text, at, u8::is_ascii_alphabetic),
                self.known(|it| &it.tokens).cloned().unwrap_or_default(),
            ),
            21..24 => self.change_number(text, at),
            24 => (at..at, text[self.span(text, length * 2)].to_vec()),
            25 => {
                let (part, times) = (self.span(text, length), 2 << self.below(6));
                (part.end..part.end, text[part].repeat(1 + self.below(times)))
            }
            26..28 => (at..at, donor[self.span(donor, length * 3)].to_vec()),
            28 => (
                at..text.len(),
                donor[self.span(donor, LENGTH_LIMIT)].to_vec(),
            ),
            29 => {
                let part = self.span(text, 1);
                let step = [1, 255, 32, 224][self.below(4)];
                (
                    part.clone(),
                    text[part]
                        .iter()
                        .map(|byte| byte.wrapping_add(step))
                        .collect(),
                )
            }
            30 if self.chance(25) => (at..at, self.run_of_characters()),
            30 => (0..0, self.fragment(utf8)),
            _ => (
                0..text.len(),
                if self.chance(50) {
                    self.text(utf8)
                } else {
                    donor.to_vec()
                },
            ),
        };
        let changed = spliced(text, range, &insert);
        if is_valid(&changed, utf8) {
            *text = changed;
        }
    }

    /// Changes the first number at or after `at`.
    fn change_number(&mut self, text: &[u8], at: usize) -> (Range<usize>, Vec<u8>) {
        let at = text[at..]
            .iter()
            .position(u8::is_ascii_digit)
            .map_or(at, |offset| at + offset);
        let digits = run_at(text, at, u8::is_ascii_digit);
        let old = str::from_utf8(&text[digits.clone()])
            .ok()
            .and_then(|digits| digits.parse().ok());
        let numeral = match old.filter(|_| self.chance(60)) {
            Some(old) => {
                let width = if self.chance(70) { digits.len() } else { 0 };
                let max = if self.chance(50) {
                    10i128.pow(digits.len().min(30) as u32) - 1
                } else {
                    u64::MAX.into()
                };
                format!("{:0width$}", self.nearby_integer(old, 0, max, false)).into_bytes()
            }
            None => self.numeral(),
        };
        (digits, numeral)
    }
}
