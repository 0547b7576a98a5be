//! What sets a case apart from ordinary use, so that it goes into a test that says so.

use super::Planner;
use crate::catalog::Shape;
use crate::program::Value;
use crate::suite::{Test, is_only_for_pairs};

/// A longer text, or a list with more items, is there for its length.
const ORDINARY_LENGTH: usize = 80;
const ORDINARY_ITEMS: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Theme {
    Ordinary,
    NonAscii,
    Control,
    Long,
    /// Some of the last three.
    Unusual,
    /// It is there for a value that one method stores and another reads.
    Sequence,
}

impl Theme {
    pub fn of(planner: &Planner<'_>, test: &Test) -> Self {
        if is_only_for_pairs(planner.goals, test) {
            return Self::Sequence;
        }
        let of_text = |text: &[u8]| {
            if text.len() > ORDINARY_LENGTH {
                Self::Long
            } else if text
                .iter()
                .any(|it| it.is_ascii_control() && !b"\t\r\n".contains(it))
            {
                Self::Control
            } else if !text.is_ascii() {
                Self::NonAscii
            } else {
                Self::Ordinary
            }
        };
        let nodes = test.program.nodes(planner.catalog).into_iter();
        let themes = nodes.map(|(ty, value)| match (value, &planner.catalog[ty].shape) {
            // In data that is no text, any byte is ordinary.
            (Value::Text(bytes), Shape::Bytes) if !bytes.iter().any(u8::is_ascii_graphic) => {
                Self::Ordinary
            }
            (Value::Text(text), _) => of_text(text),
            (&Value::Int(code), Shape::Char) => {
                let character = char::from_u32(code as u32).unwrap_or_default();
                of_text(character.to_string().as_bytes())
            }
            (Value::List(items), _)
                if items.len() > ORDINARY_ITEMS && items.iter().any(|it| *it != items[0]) =>
            {
                Self::Long
            }
            _ => Self::Ordinary,
        });
        themes.max().unwrap_or(Self::Ordinary)
    }

    pub fn is_unusual(self) -> bool {
        !matches!(self, Self::Ordinary | Self::Sequence)
    }

    /// What a test's name says of it. `None` for what says nothing about the input.
    pub fn words(self) -> Option<&'static str> {
        match self {
            Self::NonAscii => Some("non_ascii_text"),
            Self::Control => Some("control_characters"),
            Self::Long => Some("long_input"),
            Self::Unusual => Some("unusual_input"),
            Self::Ordinary | Self::Sequence => None,
        }
    }
}
