//! Writes values, calls and assertions as Rust expressions.
//!
//! The path of an item stays between `«` and `»`, and that of a trait to import between `‹` and `›`,
//! until the file decides what to call it.

use super::literal;
use crate::catalog::code::{Code, Dialect, Piece, Role};
use crate::catalog::{Catalog, ListKind, Pass, Shape, TypeId};
use crate::output::written::{Binding, binding};
use crate::program::Value;
use crate::suite::check::{Check, has_pattern, peeled};

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// The place says the type, and coerces.
    Inferred,
    /// The place says the type, and does not coerce.
    Expected,
    Exact,
}

pub struct Writer<'a> {
    pub catalog: &'a Catalog,
    /// For each slot so far, its type and the code that stands for it.
    pub slots: Vec<(TypeId, String)>,
    /// Spells out every type. That reads worse, so it is for tests that did not compile without.
    pub is_pedantic: bool,
}

/// The expression without the marks of imported traits, which stand before it.
fn bare(expression: &str) -> String {
    expression
        .split('‹')
        .map(|part| part.rsplit('›').next().unwrap_or(part))
        .collect()
}

pub fn held(expression: &str, firmness: Binding) -> String {
    if binding(&bare(expression)) < firmness {
        format!("({expression})")
    } else {
        expression.to_owned()
    }
}

fn borrowed(expression: &str) -> Option<&str> {
    expression
        .strip_prefix("&mut ")
        .or(expression.strip_prefix('&'))
        .filter(|_| binding(&bare(expression)) == Binding::Prefix)
}

/// The place that a reference points to.
fn dereferenced(expression: &str) -> String {
    borrowed(expression).map_or_else(
        || format!("*{}", held(expression, Binding::Prefix)),
        str::to_owned,
    )
}

/// What stands before a `.`, which borrows and dereferences by itself.
fn receiver(expression: &str) -> String {
    let place = borrowed(expression).unwrap_or(expression);
    held(
        place
            .strip_prefix('*')
            .filter(|_| place != expression)
            .unwrap_or(place),
        Binding::Whole,
    )
}

fn references(label: &str) -> usize {
    label
        .replace("&mut ", "&")
        .bytes()
        .take_while(|&byte| byte == b'&')
        .count()
}

impl Writer<'_> {
    /// `argument` gives the code of each argument, and whether its type is a reference.
    pub fn expand(
        &self,
        code: &Code,
        dialect: Dialect,
        argument: &dyn Fn(usize, Role) -> (String, bool),
    ) -> String {
        let (pieces, mut text) = (code.pieces(dialect), String::new());
        for (index, piece) in pieces.iter().enumerate() {
            text += &match *piece {
                Piece::Text(part) => part.to_owned(),
                Piece::Path(path) => format!("«{path}»"),
                Piece::Trait(path) => format!("‹{path}›"),
                Piece::Argument(n, role) => {
                    let (code, is_reference) = argument(n, role);
                    let opens = text.is_empty()
                        || text.ends_with(['(', '['])
                        || [", ", ": ", " = ", "| "]
                            .iter()
                            .any(|end| text.ends_with(end));
                    let next = if let Some(Piece::Text(next)) = pieces.get(index + 1) {
                        next.trim_start()
                    } else {
                        ")"
                    };
                    let firmness = match () {
                        _ if next.starts_with('[') => Binding::Whole,
                        _ if opens
                            && !text.ends_with(" | ")
                            && next.starts_with([')', ']', '}', ',']) =>
                        {
                            Binding::Infix
                        }
                        _ => Binding::Prefix,
                    };
                    match role {
                        Role::Receiver => receiver(&code),
                        Role::Place if is_reference => held(&dereferenced(&code), firmness),
                        _ => held(&code, firmness),
                    }
                }
            };
        }
        text
    }

    pub fn type_name(&self, ty: TypeId) -> String {
        self.catalog[ty]
            .code
            .as_ref()
            .map_or("_".to_owned(), |code| {
                self.expand(code, Dialect::Exact, &|_, _| Default::default())
            })
    }

    /// A value in some role of a template, and whether its type is a reference.
    pub fn argument(&self, ty: TypeId, value: &Value, mode: Mode, role: Role) -> (String, bool) {
        // A method call and a place need no help to find a slot's type.
        let mode = if role != Role::Value && matches!(value, Value::Slot(_)) {
            Mode::Inferred
        } else {
            mode
        };
        let is_reborrow = matches!(value, Value::Slot(slot) if self.catalog[ty].source(self.slots[*slot].0).is_some_and(|it| it.through));
        match value {
            Value::Slot(slot) if is_reborrow && role != Role::Value => {
                (self.slots[*slot].1.clone(), true)
            }
            _ => (
                self.value(ty, value, mode),
                self.catalog[ty].label.starts_with('&'),
            ),
        }
    }

    pub fn value(&self, ty: TypeId, value: &Value, mode: Mode) -> String {
        let (catalog, is_exact) = (self.catalog, mode == Mode::Exact);
        let dialect = if is_exact {
            Dialect::Exact
        } else {
            Dialect::Inferred
        };
        match (value, &catalog[ty].shape) {
            (Value::Slot(slot), _) => {
                let (own, code) = &self.slots[*slot];
                let source = catalog[ty].source(*own).expect("the program was checked");
                let dialect = if source.pass != Pass::Value && mode == Mode::Expected {
                    Dialect::Exact
                } else {
                    dialect
                };
                self.expand(&source.code, dialect, &|_, _| (code.clone(), false))
            }
            (&Value::Int(n), Shape::Int { name, .. }) => {
                literal::integer(n, name, is_exact && (self.is_pedantic || *name != "i32"))
            }
            (&Value::Int(n), Shape::Char) => literal::character(n),
            (&Value::Int(n), _) => (n != 0).to_string(),
            (&Value::Float(x), &Shape::Float { single }) => {
                literal::float(x, single, is_exact && (self.is_pedantic || single))
            }
            (Value::Text(text), Shape::Text) => literal::text(&String::from_utf8_lossy(text)),
            (Value::Text(bytes), _) if mode == Mode::Inferred => literal::bytes(bytes),
            (Value::Text(bytes), _) => format!("&{}[..]", literal::bytes(bytes)),
            (Value::List(items), &Shape::List { item, kind }) => {
                match (kind, self.items(item, items, mode)) {
                    (ListKind::Vec, _) if is_exact && items.is_empty() => {
                        format!("Vec::<{}>::new()", self.type_name(item))
                    }
                    (ListKind::Slice, _) if is_exact && items.is_empty() => {
                        format!("&[] as {}", self.type_name(ty))
                    }
                    (ListKind::Array(0), _) if is_exact => format!("[] as {}", self.type_name(ty)),
                    (ListKind::Vec, items) => format!("vec!{items}"),
                    (ListKind::Slice, items) => format!(
                        "&{items}{}",
                        if mode == Mode::Inferred { "" } else { "[..]" }
                    ),
                    (ListKind::Array(_), items) => items,
                }
            }
            (Value::Form(index, fields), Shape::Forms(forms)) => {
                let form = &forms[*index as usize];
                // Only a generic type leaves the types of its parts open, and a turbofish closes them.
                let is_open = catalog[ty].label.contains(['<', '(', '&'])
                    && !(is_exact && form.code.0.contains("⟨:"));
                let is_converted = form.code.0.ends_with(".to_vec()")
                    || form.code.0.contains("::from(") && !form.code.0.contains('⟨');
                let mode = match mode {
                    _ if is_converted => Mode::Inferred,
                    _ if is_open || self.is_pedantic && is_exact => mode,
                    _ => Mode::Inferred,
                };
                let is_generic =
                    |role| role == Role::Receiver && !is_converted || form.code.0.contains("from");
                let field = |n: usize, role| {
                    self.argument(
                        form.fields[n],
                        &fields[n],
                        if mode == Mode::Inferred && is_generic(role) && !is_converted {
                            Mode::Expected
                        } else {
                            mode
                        },
                        role,
                    )
                };
                match self.expand(&form.code, dialect, &field).as_str() {
                    "String::from(\"\")" => "String::new()".to_owned(),
                    "b\"\".to_vec()" => if is_exact {
                        "Vec::<u8>::new()"
                    } else {
                        "Vec::new()"
                    }
                    .to_owned(),
                    code => code.to_owned(),
                }
            }
            _ => unreachable!("a value has the shape of its type"),
        }
    }

    /// `[a, b]` or `[a; n]`.
    fn items(&self, item: TypeId, items: &[Value], mode: Mode) -> String {
        if items.len() > 4
            && self.catalog[item].is_copy
            && items.iter().all(|other| *other == items[0])
        {
            return format!("[{}; {}]", self.value(item, &items[0], mode), items.len());
        }
        // The first item says the type of the rest, but does not make them coerce.
        let later = if mode == Mode::Exact && !self.is_pedantic {
            Mode::Expected
        } else {
            mode
        };
        let each = items
            .iter()
            .enumerate()
            .map(|(index, value)| self.value(item, value, if index == 0 { mode } else { later }));
        format!("[{}]", each.collect::<Vec<String>>().join(", "))
    }

    fn pattern(&self, ty: TypeId, value: &Value) -> String {
        match value {
            _ if self.catalog[ty].is_unit() => "()".to_owned(),
            _ if !has_pattern(self.catalog, ty, value) => "_".to_owned(),
            Value::Form(index, fields) => {
                let form = &self.catalog[ty].forms()[*index as usize];
                let field = |n: usize, _| (self.pattern(form.fields[n], &fields[n]), false);
                form.pattern.as_ref().map_or("_".to_owned(), |pattern| {
                    self.expand_pattern(pattern, &field)
                })
            }
            // A pattern cannot do arithmetic.
            &Value::Int(n) => Some(self.value(ty, value, Mode::Inferred))
                .filter(|code| !code.contains("::M") || !code.contains(' '))
                .unwrap_or(n.to_string()),
            _ => self.value(ty, value, Mode::Inferred),
        }
    }

    fn expand_pattern(
        &self,
        pattern: &Code,
        field: &dyn Fn(usize, Role) -> (String, bool),
    ) -> String {
        let piece = |piece: Piece<'_>| match piece {
            Piece::Text(text) => text.to_owned(),
            Piece::Path(path) | Piece::Trait(path) => format!("«{path}»"),
            Piece::Argument(n, role) => field(n, role).0,
        };
        pattern
            .pieces(Dialect::Inferred)
            .into_iter()
            .map(piece)
            .collect()
    }

    /// The statement that asserts `value` of `expression`, without its `;`.
    pub fn assertion(&self, expression: &str, ty: TypeId, value: &Value, check: Check) -> String {
        let (inner_type, inner) = peeled(self.catalog, ty, value);
        let (inner_entry, subject) = (&self.catalog[inner_type], receiver(expression));
        let layers =
            references(&self.catalog[ty].label).saturating_sub(references(&inner_entry.label));
        let actual = (0..layers).fold(expression.to_owned(), |code, _| dereferenced(&code));
        match (check, inner, &inner_entry.shape) {
            (Check::Near, Value::Float(x), _) if x.is_nan() => {
                format!("assert!({subject}.is_nan())")
            }
            (Check::Near, &Value::Float(x), &Shape::Float { single }) => {
                let (expected, tolerance) = literal::with_tolerance(x.abs(), single);
                let sign = if x < 0.0 { '+' } else { '-' };
                format!(
                    "assert!(({} {sign} {expected}).abs() < {tolerance})",
                    held(&actual, Binding::Prefix)
                )
            }
            (_, Value::List(items), _) if items.is_empty() => {
                format!("assert!({subject}.is_empty())")
            }
            (Check::Length, Value::List(items), _) => {
                format!("assert_eq!({subject}.len(), {})", items.len())
            }
            (Check::Length, Value::Text(text), _) => {
                format!("assert_eq!({subject}.len(), {})", text.len())
            }
            (Check::Matches, ..) => match self.pattern(inner_type, inner).as_str() {
                "Ok(_)" | "Ok(())" => format!("assert!({subject}.is_ok())"),
                "Err(_)" | "Err(())" => format!("assert!({subject}.is_err())"),
                "Some(_)" | "Some(())" => format!("assert!({subject}.is_some())"),
                "None" => format!("assert!({subject}.is_none())"),
                pattern => format!("assert!(matches!({actual}, {pattern}))"),
            },
            (_, Value::Int(0), Shape::Bool) => {
                format!("assert!(!{})", held(&actual, Binding::Prefix))
            }
            (_, _, Shape::Bool) => format!("assert!({actual})"),
            (_, Value::Text(bytes), Shape::Bytes)
                if !bytes.iter().any(u8::is_ascii_graphic)
                    && !bytes.is_empty()
                    && !actual.starts_with("&mut") =>
            {
                // A `&[u8]` compares with an array, but a `&Vec<u8>` does not.
                let label = &self.catalog[ty].label;
                let is_lent_vec = label.starts_with('&') && label.ends_with("Vec<u8>");
                let actual = if is_lent_vec {
                    dereferenced(&actual)
                } else {
                    actual
                };
                format!("assert_eq!({actual}, {bytes:?})")
            }
            (_, Value::Text(_), _) => {
                format!(
                    "assert_eq!({actual}, {})",
                    self.value(inner_type, inner, Mode::Inferred)
                )
            }
            (_, Value::List(items), &Shape::List { item, .. })
                if self.catalog[item].equals_text && !self.catalog[item].label.starts_with('&') =>
            {
                let texts: Vec<(TypeId, &Value)> = items
                    .iter()
                    .map(|value| peeled(self.catalog, item, value))
                    .collect();
                let values: Vec<Value> = texts.iter().map(|(_, value)| (*value).clone()).collect();
                format!(
                    "assert_eq!({actual}, {})",
                    self.items(texts[0].0, &values, Mode::Inferred)
                )
            }
            (_, Value::List(items), &Shape::List { item, .. }) => {
                format!(
                    "assert_eq!({actual}, {})",
                    self.items(item, items, self.expected())
                )
            }
            _ => format!(
                "assert_eq!({actual}, {})",
                self.value(inner_type, inner, self.expected())
            ),
        }
    }

    fn expected(&self) -> Mode {
        if self.is_pedantic {
            Mode::Exact
        } else {
            Mode::Expected
        }
    }
}
