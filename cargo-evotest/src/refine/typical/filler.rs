//! Turns the `aaaa` and `1111` that the shrinker leaves in a text into words and ordinary numbers.

use anyhow::Result;

use super::align::{is_number, is_word, tokens};
use super::stock::{self, texts_of};
use super::trial::{Demand, ValueTrial, adopt, text_at};

/// The most tokens of one text that are replaced. A text with more is a plain repetition.
const FILLER_LIMIT: usize = 12;

/// A number with more digits is read only if it is round.
const SHORT_NUMBER: usize = 4;

/// Ordinary numbers of each length from 1.
const ORDINARY: [[&str; 3]; SHORT_NUMBER] = [
    ["2", "5", "3"],
    ["12", "25", "42"],
    ["123", "250", "200"],
    ["2024", "1234", "5678"],
];

/// How many short words are tried for one token.
const SHORT_WORDS: usize = 4;

/// The last word of a phrase fills at most this much. Each other word is shorter by two or more.
const LAST_WORD: usize = 9;

/// The limits of the integer types, in bits.
const WIDTHS: [u32; 5] = [16, 31, 32, 63, 64];

/// Whether a token is made of what the shrinker likes best.
pub fn is_filler(token: &[u8]) -> bool {
    let is_made_of = |plain: &[u8]| token.iter().all(|byte| plain.contains(byte));
    if is_number(token) {
        let is_round = token[1..].iter().all(|&digit| digit == b'0');
        let is_repeat = token.iter().all(|&digit| digit == token[0]);
        is_made_of(b"0") && token.len() == 1
            || is_made_of(b"1")
            || token.len() > SHORT_NUMBER && !is_round && !is_repeat
            || token.windows(3).any(|digits| digits == b"111")
    } else {
        is_made_of(b"abcA") || token.windows(2).any(|letters| letters == b"aa")
    }
}

/// `nodes` hold the same text. What it has in common with one of the `exemplars` stays.
pub fn replace(trial: &mut ValueTrial<'_>, nodes: &[usize], exemplars: &[Vec<u8>]) -> Result<()> {
    let text = text_at(trial, nodes[0]);
    let mut parts: Vec<Vec<u8>> = tokens(&text).into_iter().map(Vec::from).collect();
    let is_known = |token: &[u8]| exemplars.iter().any(|it| tokens(it).contains(&token));
    let mut fillers: Vec<usize> = (0..parts.len()).collect();
    fillers.retain(|&at| is_filler(&parts[at]) && !is_known(&parts[at]));
    if fillers.len() > FILLER_LIMIT {
        return Ok(());
    }
    // Words come first, since a number before one may be its length.
    fillers.sort_by_key(|&at| is_number(&parts[at]));
    for at in fillers {
        if !is_filler(&parts[at]) {
            continue;
        }
        let options = if is_word(&parts[at]) {
            with_words(trial, &parts, at)
        } else {
            let with = |number| replaced(&parts, at, number);
            numbers_for(&parts[at]).into_iter().map(with).collect()
        };
        let texts: Vec<Vec<u8>> = options.iter().map(|option| option.concat()).collect();
        if adopt(trial, nodes, &texts, Demand::GoAsFar)? {
            let adopted = text_at(trial, nodes[0]);
            let option = options
                .into_iter()
                .find(|option| option.concat() == adopted);
            parts = option.unwrap_or(parts);
        }
    }
    Ok(())
}

fn replaced(parts: &[Vec<u8>], at: usize, token: Vec<u8>) -> Vec<Vec<u8>> {
    let mut parts = parts.to_vec();
    parts[at] = token;
    parts
}

/// The parts with other words at `at`, those that the test case does not have yet first.
fn with_words(trial: &ValueTrial<'_>, parts: &[Vec<u8>], at: usize) -> Vec<Vec<Vec<u8>>> {
    let token = &parts[at];
    let sites = trial.sites();
    let texts = sites.iter().filter_map(|site| site.text());
    let used: Vec<&[u8]> = texts.flat_map(tokens).collect();
    let mut words = words_for(token);
    words.sort_by_key(|word| used.contains(&word.as_slice()));

    let length = token.len().to_string().into_bytes();
    let stem = parts[..at]
        .last()
        .and_then(|before| before.strip_suffix(&length[..]));
    // Next to a number, a letter is a unit or a slip of the hand, and no word.
    let mut neighbours = parts[..at].last().into_iter().chain(parts.get(at + 1));
    if stem.is_none() && neighbours.any(|part| is_number(part)) {
        words.sort_by_key(|word| word.len() != token.len());
    }
    let mut options = Vec::new();
    for word in words {
        let new_length = word.len().to_string().into_bytes();
        let option = replaced(parts, at, word);
        if let Some(stem) = stem {
            options.push(replaced(&option, at - 1, [stem, &new_length].concat()));
        }
        options.push(option);
    }
    options
}

/// Short words, and then some of the same length, in the case of the token.
fn words_for(token: &[u8]) -> Vec<Vec<u8>> {
    let mut words = texts_of(&stock::WORDS[..SHORT_WORDS]);
    if let Some(same_length) = stock::WORDS_BY_LENGTH.get(token.len() - 1) {
        words.extend(texts_of(same_length));
    } else {
        words.push(phrase(token.len()));
        words.push((b'a'..=b'z').cycle().take(token.len()).collect());
    }
    // The letters may be hexadecimal digits.
    words.push(vec![b'f'; token.len()]);
    if token.iter().all(u8::is_ascii_uppercase) {
        words
            .iter_mut()
            .for_each(|word| word.make_ascii_uppercase());
    }
    words
}

/// Whole words that have this length, with the spaces between them.
fn phrase(length: usize) -> Vec<u8> {
    let mut phrase = String::new();
    for word in stock::PANGRAM.split(' ').cycle() {
        if length - phrase.len() <= LAST_WORD {
            break;
        }
        phrase += word;
        phrase += " ";
    }
    phrase += stock::WORDS_BY_LENGTH[length - phrase.len() - 1][0];
    phrase.into_bytes()
}

/// Ordinary numbers of the same length, or round ones near a long number.
fn numbers_for(token: &[u8]) -> Vec<Vec<u8>> {
    let length = token.len();
    let mut numbers = Vec::new();
    if length <= SHORT_NUMBER {
        numbers.extend(ORDINARY[length - 1].map(String::from));
    } else {
        numbers.push("9".repeat(length));
        let zeros = "0".repeat(length - 1);
        numbers.extend((1..=10).map(|first| format!("{first}{zeros}")));
        numbers.push(format!("{zeros}5"));
        for limit in WIDTHS.map(|bits| 1u128 << bits) {
            numbers.extend([limit - 1, limit].map(|number| number.to_string()));
        }
        numbers.push(('1'..='9').cycle().take(length).collect());
    }
    numbers.into_iter().map(String::into_bytes).collect()
}
