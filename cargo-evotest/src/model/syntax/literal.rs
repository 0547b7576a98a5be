//! Literals, and how each is spelled.

use std::fmt;

/// A number with more digits than this is written in groups of three.
const UNGROUPED_DIGITS: usize = 4;

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    /// An integer, with its type suffix, which may be empty.
    Integer(u128, String),
    /// A float: its digits, and its type suffix.
    Float(String, String),
    Bool(bool),
    Char(char),
    Byte(u8),
    Text(String),
    Bytes(Vec<u8>),
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value, suffix) => write!(f, "{}{suffix}", grouped(&value.to_string())),
            Self::Float(digits, suffix) => write!(f, "{digits}{suffix}"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Char(character) => write!(f, "'{}'", escaped(*character, '\'')),
            Self::Byte(byte) => write!(f, "b'{}'", escaped_byte(*byte, b'\'')),
            Self::Text(text) => {
                f.write_str("\"")?;
                let mut characters = text.chars().peekable();
                while let Some(character) = characters.next() {
                    let next = characters.peek();
                    let looks_octal = character == '\0' && next.is_some_and(char::is_ascii_digit);
                    if looks_octal {
                        f.write_str("\\x00")?;
                    } else {
                        f.write_str(&escaped(character, '"'))?;
                    }
                }
                f.write_str("\"")
            }
            Self::Bytes(bytes) => {
                let inner: String = bytes.iter().map(|&it| escaped_byte(it, b'"')).collect();
                write!(f, "b\"{inner}\"")
            }
        }
    }
}

/// Whether a text has several quotes, and nothing that a raw string cannot show.
pub fn reads_better_raw(text: &str) -> bool {
    let is_plain = |it: char| it == ' ' || it.is_ascii_graphic();
    text.matches('"').count() > 1 && !text.contains("\"#") && text.chars().all(is_plain)
}

fn grouped(digits: &str) -> String {
    if digits.len() <= UNGROUPED_DIGITS {
        return digits.to_owned();
    }
    let groups = digits.as_bytes().rchunks(3).rev();
    Vec::from_iter(groups.map(String::from_utf8_lossy)).join("_")
}

fn escaped(character: char, quote: char) -> String {
    match character {
        '\'' | '"' if character != quote => character.to_string(),
        _ if !character.is_ascii() && character.is_whitespace() => {
            character.escape_unicode().to_string()
        }
        _ => character.escape_debug().to_string(),
    }
}

fn escaped_byte(byte: u8, quote: u8) -> String {
    match byte {
        b'\'' | b'"' if byte != quote => char::from(byte).to_string(),
        _ => byte.escape_ascii().to_string(),
    }
}
