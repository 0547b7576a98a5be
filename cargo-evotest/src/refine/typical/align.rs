//! Splits texts into tokens, and lines up those of one text with those of another.

/// What it costs to add or remove a token.
const GAP_COST: usize = 3;

/// What it costs to put a number for a number, or a word for a word.
const LIKE_COST: usize = 2;

/// What it costs to swap a number and a word, or two signs. It is less than removing one and adding the other.
const UNLIKE_COST: usize = 5;

/// A token of a text, and the one that stands for it in an exemplar. Either may be empty.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Column<'a> {
    pub own: &'a [u8],
    pub exemplar: &'a [u8],
}

/// Numbers, words and other characters. A capital starts a word, unless only filler follows it.
pub fn tokens(mut text: &[u8]) -> Vec<&[u8]> {
    let mut tokens = Vec::new();
    while let Some((&first, rest)) = text.split_first() {
        let run = |test: fn(&u8) -> bool| rest.iter().take_while(|byte| test(byte)).count();
        let lower = run(u8::is_ascii_lowercase);
        let more = match first {
            b'0'..=b'9' => run(u8::is_ascii_digit),
            b'a'..=b'z' => lower,
            b'A'..=b'Z' if rest[..lower].iter().any(|&byte| byte > b'c') => lower,
            b'A'..=b'Z' => run(u8::is_ascii_uppercase),
            0xc0.. => run(|byte| byte & 0xc0 == 0x80),
            _ => 0,
        };
        let (token, after) = text.split_at(1 + more);
        tokens.push(token);
        text = after;
    }
    tokens
}

pub fn is_number(token: &[u8]) -> bool {
    token.first().is_some_and(u8::is_ascii_digit)
}

pub fn is_word(token: &[u8]) -> bool {
    token.first().is_some_and(u8::is_ascii_alphabetic)
}

fn exchange_cost(own: &[u8], other: &[u8]) -> usize {
    let is_like = |test: fn(&[u8]) -> bool| test(own) && test(other);
    if own == other {
        0
    } else if is_like(is_number) || is_like(is_word) {
        LIKE_COST
    } else if own[0].is_ascii_alphanumeric() == other[0].is_ascii_alphanumeric() {
        UNLIKE_COST
    } else {
        // A sign goes beside a word, and not in its place.
        2 * GAP_COST + 1
    }
}

/// The cheapest way to line them up. Gaps come as late as they can, since a shrunk text has most
/// often lost its end.
pub fn align<'a>(text: &'a [u8], exemplar: &'a [u8]) -> Vec<Column<'a>> {
    let own = tokens(text);
    let other = tokens(exemplar);
    // For each two positions, the cost of the rest, and how many tokens of each its first column has.
    let mut best = vec![vec![(0, 0, 0); other.len() + 1]; own.len() + 1];
    for i in (0..=own.len()).rev() {
        for j in (0..=other.len()).rev() {
            let mut steps = Vec::new();
            if i < own.len() && j < other.len() {
                steps.push((exchange_cost(own[i], other[j]) + best[i + 1][j + 1].0, 1, 1));
            }
            if i < own.len() {
                steps.push((GAP_COST + best[i + 1][j].0, 1, 0));
            }
            if j < other.len() {
                steps.push((GAP_COST + best[i][j + 1].0, 0, 1));
            }
            let cheapest = steps.into_iter().min_by_key(|step| step.0);
            best[i][j] = cheapest.unwrap_or_default();
        }
    }
    let mut columns = Vec::new();
    let mut i = 0;
    let mut j = 0;
    while i < own.len() || j < other.len() {
        let (_, down, across) = best[i][j];
        columns.push(Column {
            own: if down == 1 { own[i] } else { &[] },
            exemplar: if across == 1 { other[j] } else { &[] },
        });
        i += down;
        j += across;
    }
    columns
}

/// The exemplar, but with the text's own token in each column that `is_kept`.
pub fn blend(columns: &[Column<'_>], is_kept: impl Fn(usize) -> bool) -> Vec<u8> {
    let mut text = Vec::new();
    for (index, column) in columns.iter().enumerate() {
        if is_kept(index) {
            text.extend(column.own);
        } else {
            text.extend(column.exemplar);
        }
    }
    text
}

/// The positions of the columns whose tokens differ.
pub fn differences(columns: &[Column<'_>]) -> Vec<usize> {
    (0..columns.len())
        .filter(|&index| columns[index].own != columns[index].exemplar)
        .collect()
}
