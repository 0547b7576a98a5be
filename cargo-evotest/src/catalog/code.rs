//! Templates of Rust code. The harness and the written tests expand the same ones, so they agree.
//!
//! | Marker | Stands for |
//! |---|---|
//! | `$0` | an argument |
//! | `@0` | an argument before a `.`, where a reference needs no `&` |
//! | `~0` | the place that a reference argument points to |
//! | `«path»` | an item, which a test imports |
//! | `‹path›` | nothing, but the trait must be in scope |
//! | `⟦a¦b⟧` | `a` in the harness, `b` in a test |
//! | `⟨a⟩` | `a` where inference would not find the type by itself |

/// Starts the path of an item that is written out beside the tests.
pub const HELPER_PREFIX: &str = "helper::";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Code(pub String);

macro_rules! code {
    ($($format:tt)*) => { $crate::catalog::code::Code(format!($($format)*)) };
}
pub(crate) use code;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Value,
    Receiver,
    Place,
}

pub enum Piece<'a> {
    Text(&'a str),
    Argument(usize, Role),
    Path(&'a str),
    Trait(&'a str),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Harness,
    /// A test, in a place where the type is known.
    Inferred,
    Exact,
}

impl std::fmt::Display for Code {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl Code {
    pub fn pieces(&self, dialect: Dialect) -> Vec<Piece<'_>> {
        let mut pieces = Vec::new();
        // Whether each open bracket shows what is in it.
        let mut shown: Vec<bool> = Vec::new();
        let mut rest = self.0.as_str();
        while let Some(first) = rest.chars().next() {
            let after = &rest[first.len_utf8()..];
            let until = |end: char| after.split_once(end).expect("the template is well formed");
            let piece;
            (piece, rest) = match first {
                '«' => (Some(Piece::Path(until('»').0)), until('»').1),
                '‹' => (Some(Piece::Trait(until('›').0)), until('›').1),
                '$' | '@' | '~' => {
                    let digits = after
                        .find(|c: char| !c.is_ascii_digit())
                        .unwrap_or(after.len());
                    let role = [('@', Role::Receiver), ('~', Role::Place)]
                        .into_iter()
                        .find(|(marker, _)| *marker == first);
                    let index = after[..digits]
                        .parse()
                        .expect("a number follows the marker");
                    (
                        Some(Piece::Argument(
                            index,
                            role.map_or(Role::Value, |(_, role)| role),
                        )),
                        &after[digits..],
                    )
                }
                '⟦' | '¦' | '⟧' | '⟨' | '⟩' => {
                    match first {
                        '⟦' => shown.push(dialect == Dialect::Harness),
                        '⟨' => shown.push(dialect != Dialect::Inferred),
                        '¦' => shown
                            .last_mut()
                            .into_iter()
                            .for_each(|shown| *shown = !*shown),
                        _ => drop(shown.pop()),
                    }
                    (None, after)
                }
                _ => {
                    let (text, rest) = rest.split_at(
                        rest.find(|c| "«‹$@~⟦¦⟧⟨⟩".contains(c))
                            .unwrap_or(rest.len()),
                    );
                    (Some(Piece::Text(text)), rest)
                }
            };
            pieces.extend(piece.filter(|_| !shown.contains(&false)));
        }
        pieces
    }

    /// The items and traits that it names.
    pub fn paths(&self, dialect: Dialect) -> impl Iterator<Item = &str> {
        self.pieces(dialect)
            .into_iter()
            .filter_map(|piece| match piece {
                Piece::Path(path) | Piece::Trait(path) => Some(path),
                _ => None,
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_dialect_sees_its_own_parts() {
        let show = |dialect| {
            let code = code!("⟦keep(⟨a⟩)¦&$0⟨[..]⟩⟧ + @10.«m::f»");
            let pieces = code.pieces(dialect).into_iter().map(|piece| match piece {
                Piece::Text(text) | Piece::Path(text) | Piece::Trait(text) => text.to_owned(),
                Piece::Argument(index, _) => format!("x{index}"),
            });
            pieces.collect::<String>()
        };
        assert_eq!(show(Dialect::Harness), "keep(a) + x10.m::f");
        assert_eq!(show(Dialect::Inferred), "&x0 + x10.m::f");
        assert_eq!(show(Dialect::Exact), "&x0[..] + x10.m::f");
    }
}
