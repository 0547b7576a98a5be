//! Draws and changes numbers and characters, with the help of the code's own constants.

use evotest_runtime::model::Constant;
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::random::Random;

/// Characters that text-handling code tends to treat apart, of each width in UTF-8.
const UNUSUAL: &[char] = &[
    '\n', '\t', '\r', '\0', '\u{7f}', '\u{1b}', 'é', 'É', '\u{a0}', '\u{ad}', '\u{301}', '中', '€',
    '😀',
];

/// Values that the code mentions.
#[derive(Clone, Default)]
pub struct Dictionary {
    pub integers: Vec<i128>,
    pub floats: Vec<f64>,
    pub tokens: Vec<Vec<u8>>,
    /// Texts that may be whole inputs.
    pub samples: Vec<Vec<u8>>,
}

impl Dictionary {
    pub fn add(&mut self, constant: &Constant) {
        const LIMIT: usize = 4000;
        fn add<T: PartialEq>(list: &mut Vec<T>, item: T) {
            if list.len() < LIMIT && !list.contains(&item) {
                list.push(item);
            }
        }
        match constant {
            Constant::Int(n) => add(&mut self.integers, *n),
            Constant::Float(x) => add(&mut self.floats, *x),
            Constant::Char(character) => add(&mut self.tokens, character.to_string().into_bytes()),
            Constant::Text(bytes) if (1..=64).contains(&bytes.len()) => {
                add(&mut self.tokens, bytes.clone())
            }
            Constant::Text(_) => {}
            Constant::Range(low, high) => [low, high]
                .into_iter()
                .for_each(|&end| add(&mut self.integers, end)),
        }
    }
}

/// Where new values come from.
pub struct Supply<'a> {
    pub random: &'a mut Random,
    /// The constants of the whole crate, and those near the goal in hand.
    pub far: &'a Dictionary,
    pub near: &'a Dictionary,
    /// Draws evenly from a range that the user gave, as the published methods and the baseline do.
    pub is_uniform: bool,
}

impl<'a> Supply<'a> {
    pub fn below(&mut self, limit: usize) -> usize {
        self.random.random_range(0..limit.max(1))
    }

    pub fn chance(&mut self, percent: usize) -> bool {
        self.below(100) < percent
    }

    /// 0 half of the time, 1 a quarter, and so on.
    pub fn few(&mut self) -> usize {
        (self.random.random::<u32>() | 1 << 20).trailing_zeros() as usize
    }

    pub fn known<T>(&mut self, list: fn(&Dictionary) -> &Vec<T>) -> Option<&'a T> {
        let dictionary = if !list(self.near).is_empty() && self.chance(60) {
            self.near
        } else {
            self.far
        };
        list(dictionary).choose(self.random)
    }

    pub fn integer(&mut self, min: i128, max: i128, restricted: bool) -> i128 {
        if restricted && (self.is_uniform || self.chance(30)) {
            return self.random.random_range(min..=max);
        }
        let bits = (128 - max.max(min.saturating_neg()).leading_zeros() as usize).max(1);
        let step = self.below(3) as i128 - 1;
        let n = match self.below(100) {
            0..35 => self.below(6) as i128,
            35..48 => self.below(70) as i128,
            48..68 => self
                .known(|it| &it.integers)
                .map_or(step, |n| n.saturating_add(step)),
            68..76 => {
                return *[min, max, max, max.saturating_sub(1).max(min)]
                    .choose(self.random)
                    .unwrap_or(&max);
            }
            76..83 => (1 << self.below(bits)) + step,
            83..86 => 10i128
                .pow(self.below(bits * 3 / 10 + 1) as u32)
                .saturating_mul(1 + self.below(9) as i128),
            _ => (self.random.random::<u128>() >> (127 - self.below(bits))) as i128,
        };
        let n = if min < 0 && self.chance(20) {
            n.saturating_neg()
        } else {
            n
        };
        if (min..=max).contains(&n) {
            n
        } else {
            self.random.random_range(min..=max)
        }
    }

    pub fn nearby_integer(&mut self, n: i128, min: i128, max: i128, restricted: bool) -> i128 {
        let sign = if self.chance(50) { 1 } else { -1 };
        let changed = match self.below(10) {
            0..3 => n.checked_add(sign * (1 + self.few() as i128)),
            3 => n.checked_add(sign * self.below(40) as i128),
            4 => n.checked_add(
                sign << self
                    .below(130 - n.unsigned_abs().leading_zeros() as usize)
                    .min(126),
            ),
            5 => {
                if sign > 0 {
                    n.checked_mul(2 + 8 * self.below(2) as i128)
                } else {
                    Some(n / 2)
                }
            }
            // A multiple of one of the code's constants, for tests of remainders and alignment.
            6 if self.chance(50) => self.known(|it| &it.integers).and_then(|&k| {
                n.checked_div(k)?
                    .checked_add(self.below(2) as i128)?
                    .checked_mul(k)
            }),
            _ => None,
        };
        changed
            .filter(|n| (min..=max).contains(n))
            .unwrap_or_else(|| self.integer(min, max, restricted))
    }

    pub fn float(&mut self) -> f64 {
        let x = match self.below(20) {
            0..6 => self.below(11) as f64,
            6..9 => self.below(41) as f64 / 4.0,
            9..12 => self.known(|it| &it.floats).copied().unwrap_or(0.5),
            12..14 => self.integer(0, i64::MAX.into(), false) as f64,
            14 => *[f64::NAN, f64::INFINITY, f64::MAX, f64::MIN_POSITIVE]
                .choose(self.random)
                .unwrap_or(&0.0),
            15..17 => self.random.random(),
            _ => self.random.random::<f64>() * 10f64.powi(self.below(24) as i32 - 8),
        };
        if self.chance(20) && !x.is_nan() {
            -x
        } else {
            x
        }
    }

    pub fn nearby_float(&mut self, x: f64) -> f64 {
        match self.below(4) {
            0 => x + (self.random.random::<f64>() - 0.5) * 10f64.powi(self.below(8) as i32 - 4),
            1 => x * self.random.random::<f64>() * 2.0,
            _ => self.float(),
        }
    }

    pub fn character(&mut self) -> char {
        let ascii = |first: u8, count: usize, supply: &mut Self| {
            char::from(first + supply.below(count) as u8)
        };
        match self.below(100) {
            0..12 => ascii(b'a', 3, self),
            12..24 => ascii(b'a', 26, self),
            24..32 => ascii(b'A', 26, self),
            32..44 => ascii(b'0', 10, self),
            44..50 => ' ',
            50..74 => {
                let token = self
                    .known(|it| &it.tokens)
                    .and_then(|token| str::from_utf8(token).ok()?.chars().next());
                token.unwrap_or_else(|| ascii(b' ', 95, self))
            }
            74..90 => ascii(b' ', 95, self),
            90..99 => *UNUSUAL.choose(self.random).unwrap_or(&' '),
            _ => char::from_u32(self.integer(0, 0x10_ffff, false) as u32).unwrap_or(char::MAX),
        }
    }
}
