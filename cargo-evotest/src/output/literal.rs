//! Writes numbers, characters and texts as Rust literals.

/// These mark paths in rendered code, so a user's text must not hold them.
const MARKERS: [char; 4] = ['«', '»', '‹', '›'];

/// `name` is the type's. With `is_exact`, the literal says it.
pub fn integer(n: i128, name: &str, is_exact: bool) -> String {
    let bits = name[1..].parse().unwrap_or(usize::BITS);
    let is_signed = name.starts_with('i');
    let size = if is_signed {
        n.unsigned_abs()
    } else {
        n as u128
    };
    let max = u128::MAX >> (128 - bits + u32::from(is_signed));
    let is_negative = is_signed && n < 0;
    match (is_negative, (max + u128::from(is_negative)) - size) {
        (false, 0) if bits > 8 => format!("{name}::MAX"),
        (true, 0) if bits > 8 => format!("{name}::MIN"),
        (false, gap @ 1..=9) if bits > 16 => format!("{name}::MAX - {gap}"),
        (true, gap @ 1..=9) if bits > 16 => format!("{name}::MIN + {gap}"),
        _ => format!(
            "{}{}{}",
            if is_negative { "-" } else { "" },
            grouped(&size.to_string()),
            if is_exact { name } else { "" }
        ),
    }
}

fn grouped(digits: &str) -> String {
    let groups = digits
        .as_bytes()
        .rchunks(if digits.len() > 4 { 3 } else { 4 })
        .rev()
        .map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join("_")
}

pub fn float(x: f64, single: bool, is_exact: bool) -> String {
    let (name, max, tiny) = if single {
        ("f32", f32::MAX.into(), f32::MIN_POSITIVE.into())
    } else {
        ("f64", f64::MAX, f64::MIN_POSITIVE)
    };
    let named = [
        (f64::INFINITY, "INFINITY"),
        (f64::NEG_INFINITY, "NEG_INFINITY"),
        (max, "MAX"),
        (-max, "MIN"),
        (tiny, "MIN_POSITIVE"),
    ];
    match named.into_iter().find(|(value, _)| *value == x) {
        _ if x.is_nan() => format!("{name}::NAN"),
        Some((_, constant)) => format!("{name}::{constant}"),
        None => format!(
            "{}{}",
            if single {
                format!("{:?}", x as f32)
            } else {
                format!("{x:?}")
            },
            if is_exact { name } else { "" }
        ),
    }
}

/// A rounded float, and how far from it a result may be.
pub fn with_tolerance(x: f64, single: bool) -> (String, String) {
    let digits = if single { 5 } else { 10 };
    let text = format!("{x:.digits$e}");
    let exponent: i32 = text
        .rsplit('e')
        .next()
        .and_then(|exponent| exponent.parse().ok())
        .unwrap_or(0);
    (
        float(text.parse().unwrap_or(x), single, false),
        format!("1e{}", exponent + 1 - digits as i32),
    )
}

fn escaped(character: char, quote: char) -> String {
    match character {
        '\'' | '"' if character != quote => character.to_string(),
        _ if MARKERS.contains(&character) || !character.is_ascii() && character.is_whitespace() => {
            character.escape_unicode().to_string()
        }
        _ => character.escape_debug().to_string(),
    }
}

pub fn character(code: i128) -> String {
    format!(
        "'{}'",
        escaped(char::from_u32(code as u32).unwrap_or_default(), '\'')
    )
}

pub fn text(text: &str) -> String {
    let mut literal = String::from('"');
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        let looks_octal = character == '\0' && characters.peek().is_some_and(char::is_ascii_digit);
        literal += &if looks_octal {
            "\\x00".to_owned()
        } else {
            escaped(character, '"')
        };
    }
    literal + "\""
}

pub fn bytes(bytes: &[u8]) -> String {
    let each = bytes.iter().map(|byte| {
        if *byte == b'\'' {
            "'".to_owned()
        } else {
            byte.escape_ascii().to_string()
        }
    });
    format!("b\"{}\"", each.collect::<String>())
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::random::Random;

    #[test]
    fn integers_are_grouped_and_the_ends_are_named() {
        assert_eq!(integer(-1_234_567, "i64", true), "-1_234_567i64");
        assert_eq!(integer(2026, "u16", false), "2026");
        assert_eq!(integer(i32::MIN.into(), "i32", false), "i32::MIN");
        assert_eq!(integer(-2, "u128", false), "u128::MAX - 1");
        assert_eq!(integer(255, "u8", false), "255");
    }

    #[test]
    fn any_text_reads_back_as_itself() {
        let (mut random, alphabet) = (
            Random::seed_from_u64(1),
            Vec::from_iter("\"'\\\0\r\n1a{«›\u{202e}\u{301}\u{a0}😀".chars()),
        );
        for _ in 0..500 {
            let original: String = (0..6)
                .map(|_| alphabet[random.random_range(0..alphabet.len())])
                .collect();
            assert_eq!(
                syn::parse_str::<syn::LitStr>(&text(&original))
                    .unwrap()
                    .value(),
                original
            );
            assert_eq!(
                syn::parse_str::<syn::LitByteStr>(&bytes(original.as_bytes()))
                    .unwrap()
                    .value(),
                original.as_bytes()
            );
            assert!(!text(&original).contains(MARKERS));
        }
    }
}
