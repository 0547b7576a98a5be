//! Draws and changes strings and byte strings.
//!
//! Each `match` on a draw is a table of weights: the width of an arm's range is its share.

use std::ops::Range;

use rand::RngExt;

use super::literal::Supply;

/// The longest text in a test case.
pub const LENGTH_LIMIT: usize = 320;

/// How often a new text is a whole sample from the crate's docs or tests.
const SAMPLE_PERCENT: usize = 25;
/// How often, before that, it is a valid document for one of the crate's types.
const DOCUMENT_PERCENT: usize = 15;
/// How often a number in a text is changed a little, and not drawn afresh.
const NEARBY_PERCENT: usize = 60;
/// How often it then keeps its width, as a field of a date must.
const PADDED_PERCENT: usize = 70;
/// The most digits of a number whose width is kept to. Well within an `i128`.
const DIGIT_LIMIT: usize = 30;
/// The share of one arm that inserts a run of characters. Such runs are long, and so slow.
const RUN_PERCENT: usize = 25;

/// The first place at or before `at` that is not inside a character.
fn boundary(text: &[u8], at: usize) -> usize {
    (0..=at).rfind(|&at| is_boundary(text, at)).unwrap_or(0)
}

fn is_boundary(text: &[u8], at: usize) -> bool {
    text.get(at).is_none_or(|byte| byte & 0xc0 != 0x80)
}

/// The bytes around `at` that pass `test`.
pub fn run_at(text: &[u8], at: usize, test: impl Fn(&u8) -> bool) -> Range<usize> {
    let before = text[..at]
        .iter()
        .rev()
        .take_while(|byte| test(byte))
        .count();
    let after = text[at..].iter().take_while(|byte| test(byte)).count();
    at - before..at + after
}

pub fn spliced(text: &[u8], range: Range<usize>, insert: &[u8]) -> Vec<u8> {
    [&text[..range.start], insert, &text[range.end..]].concat()
}

pub fn is_valid(text: &[u8], utf8: bool) -> bool {
    text.len() <= LENGTH_LIMIT && (!utf8 || str::from_utf8(text).is_ok())
}

/// Whether it starts as a JSON object does. Such a text is long by its nature.
pub fn is_document(text: &[u8]) -> bool {
    text.starts_with(b"{\"")
}

impl Supply<'_> {
    pub fn text(&mut self, utf8: bool) -> Vec<u8> {
        if let Some(document) = self.known(|it| &it.documents)
            && is_valid(document, utf8)
            && self.chance(DOCUMENT_PERCENT)
        {
            return document.clone();
        }
        if let Some(sample) = self.known(|it| &it.samples)
            && is_valid(sample, utf8)
            && self.chance(SAMPLE_PERCENT)
        {
            return sample.clone();
        }
        let mut text = Vec::new();
        for _ in 0..self.below(4) + self.few() * 2 {
            text.extend(self.fragment(utf8));
        }
        if !is_valid(&text, utf8) {
            text.clear();
        }
        text
    }

    fn fragment(&mut self, utf8: bool) -> Vec<u8> {
        match self.below(20) {
            0..6 => match self.known(|it| &it.tokens) {
                Some(token) => token.clone(),
                None => self.character().to_string().into_bytes(),
            },
            6..8 => self.numeral(),
            8 => self.word(),
            9..11 if !utf8 => vec![self.integer(0, u8::MAX.into(), false) as u8],
            11 if !utf8 => vec![self.random.random()],
            _ => self.character().to_string().into_bytes(),
        }
    }

    fn word(&mut self) -> Vec<u8> {
        let length = 1 + self.below(8);
        (0..length).map(|_| self.ascii(b'a', b'z') as u8).collect()
    }

    /// Many different characters, which fill a table that a random text would not.
    fn run_of_characters(&mut self) -> Vec<u8> {
        let first = self.character();
        let count = self.many();
        let characters = (first..=char::MAX).step_by(1 + self.few());
        characters.take(count).collect::<String>().into_bytes()
    }

    /// A power of two, from 2 to 64.
    fn many(&mut self) -> usize {
        2 << self.below(6)
    }

    fn numeral(&mut self) -> Vec<u8> {
        // The last overflows whatever type it is parsed as.
        let max = self.one_of([
            99,
            99,
            u32::MAX.into(),
            u64::MAX.into(),
            i128::from(u64::MAX) * 8,
        ]);
        self.integer(0, max, false).to_string().into_bytes()
    }

    /// About `length` bytes of whole characters.
    fn span(&mut self, text: &[u8], length: usize) -> Range<usize> {
        let start = boundary(text, self.below(text.len()));
        let end = (start + length..text.len()).find(|&at| at == 0 || is_boundary(text, at));
        start..end.unwrap_or(text.len())
    }

    /// Makes one change. `donor` is another text, to take a part from.
    pub fn change_text(&mut self, text: &mut Vec<u8>, utf8: bool, donor: &[u8]) {
        let (range, insert) = self.splice(text, utf8, donor);
        let changed = spliced(text, range, &insert);
        if is_valid(&changed, utf8) {
            *text = changed;
        }
    }

    /// A part of `text`, and what to put in its place.
    fn splice(&mut self, text: &[u8], utf8: bool, donor: &[u8]) -> (Range<usize>, Vec<u8>) {
        let end = text.len();
        let mut at = self.below(end + 1);
        if utf8 {
            at = boundary(text, at);
        }
        let length = 1 + self.few() * (1 + self.below(3));
        match self.below(32) {
            // Insert, append or overwrite with a fragment.
            0..6 => (at..at, self.fragment(utf8)),
            6..9 => (end..end, self.fragment(utf8)),
            9..13 => (self.span(text, 1), self.fragment(utf8)),
            13..15 => {
                let fragment = self.fragment(utf8);
                (self.span(text, fragment.len()), fragment)
            }
            // Delete.
            15..18 => (self.span(text, length), Vec::new()),
            18 => (at..end, Vec::new()),
            // Put a token in place of a word.
            19..21 => {
                let word = run_at(text, at, u8::is_ascii_alphabetic);
                let token = self.known(|it| &it.tokens);
                (word, token.cloned().unwrap_or_default())
            }
            21..24 => self.change_number(text, at),
            // Copy a part, or repeat it.
            24 => (at..at, text[self.span(text, length * 2)].to_vec()),
            25 => {
                let part = self.span(text, length);
                let most = self.many();
                (part.end..part.end, text[part].repeat(1 + self.below(most)))
            }
            // Take a part of the donor, or its end.
            26..28 => (at..at, donor[self.span(donor, length * 3)].to_vec()),
            28 => (at..end, donor[self.span(donor, LENGTH_LIMIT)].to_vec()),
            // The next character or the one before, or the other case.
            29 => {
                let part = self.span(text, 1);
                let step = self.one_of([1, -1, 32, -32]);
                let stepped = text[part.clone()]
                    .iter()
                    .map(|byte| byte.wrapping_add_signed(step));
                (part, stepped.collect())
            }
            30 if self.chance(RUN_PERCENT) => (at..at, self.run_of_characters()),
            30 => (0..0, self.fragment(utf8)),
            // Start afresh.
            _ if self.coin() => (0..end, self.text(utf8)),
            _ => (0..end, donor.to_vec()),
        }
    }

    /// Changes the first number at or after `at`.
    fn change_number(&mut self, text: &[u8], at: usize) -> (Range<usize>, Vec<u8>) {
        let offset = text[at..].iter().position(u8::is_ascii_digit);
        let digits = run_at(text, at + offset.unwrap_or(0), u8::is_ascii_digit);
        if let Ok(written) = str::from_utf8(&text[digits.clone()])
            && let Ok(old) = written.parse()
            && self.chance(NEARBY_PERCENT)
        {
            let width = if self.chance(PADDED_PERCENT) {
                digits.len()
            } else {
                0
            };
            let max = if self.coin() {
                10i128.pow(digits.len().min(DIGIT_LIMIT) as u32) - 1
            } else {
                u64::MAX.into()
            };
            let new = self.nearby_integer(old, 0, max, false);
            return (digits, format!("{new:0width$}").into_bytes());
        }
        (digits, self.numeral())
    }
}
