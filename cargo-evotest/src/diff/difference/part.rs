//! The part in which two values differ: how it is shown, and how a test asserts it.

use std::ops::Range;

use crate::build::harness::COLLECTORS;
use crate::diff::divergence::Divergence;
use crate::model::catalog::{Catalog, Reader, Shape, TypeId};
use crate::model::syntax::{Expr, Head, Path, Snippet};
use crate::model::test_case::Value;
use crate::refine::check::Check;
use crate::write::plan::{Action, Assertion, Step, Style, ValueContext, Writer, number};

/// A value with a larger `Value::weight` does not fit on two lines, so only a part of it is shown.
const WEIGHT_LIMIT: usize = 160;

/// How many bytes of a long text are shown on each side of the first that differs.
const MARGIN: usize = 30;

/// A test's own version of the function by which the harness reads a path.
const TEXT_OF: &str = "fn text_of(text: Option<&str>) -> &str { text.unwrap_or_default() } ";

/// The parts at one position of the old value and of the new one, such as the same field of both.
#[derive(Clone, Copy)]
pub struct DifferingPart<'a> {
    catalog: &'a Catalog,
    ty: TypeId,
    values: [&'a Value; 2],
}

impl<'a> DifferingPart<'a> {
    pub fn whole(catalog: &'a Catalog, ty: TypeId, values: [&'a Value; 2]) -> Self {
        Self {
            catalog,
            ty,
            values,
        }
    }

    /// The first child that differs, with its position.
    fn inner(self) -> Option<(usize, Self)> {
        let [old, new] = self.values;
        let index = Divergence::differing_child(old, new)?;
        let ty = old.child_type(self.catalog, self.ty, index);
        let values = self.values.map(|it| &it.children()[index]);
        Some((index, Self { ty, values, ..self }))
    }

    /// Prints both values whole if they are short, and otherwise only the differing part, as in `[1].cents: 450`.
    pub fn words(mut self, print: &mut dyn FnMut(&Expr) -> String) -> [String; 2] {
        let mut path = String::new();
        while !self.values.iter().all(|it| is_short(it))
            && let Some((index, inner)) = self.inner()
        {
            path += &self.accessor(index);
            self = inner;
        }
        let is_str = matches!(self.catalog[self.ty].shape, Shape::Text);
        let parts = match self.values {
            [Value::Text(_), Value::Text(_)] => excerpts(self.values, is_str),
            _ => self.values.map(|it| shown(self.catalog, self.ty, it)),
        };
        if !path.is_empty() {
            path += ": ";
        }
        parts.map(|it| format!("{path}{}", print(&it)))
    }

    /// The text that selects a child, such as `[2]` or `.cents`. A value that only wraps its child needs none.
    fn accessor(self, index: usize) -> String {
        let Value::Form(form, fields) = self.values[0] else {
            return format!("[{index}]");
        };
        match &self.catalog[self.ty].forms()[*form as usize].literal.head {
            Head::Struct { fields: names, .. } => format!(".{}", names[index]),
            _ if fields.len() > 1 => format!(".{index}"),
            _ => String::new(),
        }
    }

    /// The steps which assert that the differing part of `actual` has its old value. Empty if no code can read it.
    pub fn assertion(mut self, actual: Expr) -> Vec<Step> {
        let mut reference = actual.borrowed();
        while let Some((index, inner)) = self.inner() {
            let Some(child) = self.child(reference, index) else {
                return Vec::new();
            };
            reference = child;
            self = inner;
        }
        let code = reference.canonical();
        let helpers = COLLECTORS.split("fn ").chain(TEXT_OF.split("fn "));
        let is_called = |helper: &&str| {
            helper
                .split_once(['<', '('])
                .is_some_and(|(name, _)| code.contains(name))
        };
        let called = helpers.filter(is_called);
        let mut steps = Vec::from_iter(called.map(|it| included(format!("fn {it}"))));
        steps.extend(self.assert_itself(reference.dereferenced()));
        steps
    }

    /// Turns a reference to the value into a reference to one child, reading it the way the harness does.
    fn child(self, reference: Expr, index: usize) -> Option<Expr> {
        let Value::Form(form, _) = self.values[0] else {
            let item = reference.into_receiver().index(Expr::count(index));
            return Some(item.borrowed());
        };
        let form = &self.catalog[self.ty].forms()[*form as usize];
        Some(match (form.reader.as_ref()?, &form.literal.head) {
            (Reader::Fields { fields, .. }, _) => {
                fields[index].fill(&mut |_, _| reference.clone()).borrowed()
            }
            (Reader::Pattern, Head::Struct { fields, .. }) if form.name.is_empty() => {
                reference.into_receiver().field(&fields[index]).borrowed()
            }
            (Reader::Pattern, _) => {
                let binding = &mut |n, _| {
                    if n == index {
                        Expr::variable("it")
                    } else {
                        Head::Wildcard.into()
                    }
                };
                let pattern = form.pattern.as_ref()?.fill(binding);
                Expr::new(Head::Payload, [reference, pattern])
            }
        })
    }

    fn assert_itself(self, place: Expr) -> Option<Step> {
        let (catalog, ty, values) = (self.catalog, self.ty, self.values);
        let check = match (values[0], &catalog[ty].shape) {
            (Value::Text(_), shape) => {
                return Some(text_assertion(place, values, matches!(shape, Shape::Text)));
            }
            (&Value::Float(x), &Shape::Float { single }) if x.is_finite() && x != 0.0 => {
                let operands =
                    [x, x.abs() * Divergence::TOLERANCE].map(|it| number::float(it, single, false));
                return Some(Assertion::Near.of([&[place][..], &operands].concat()));
            }
            (Value::List(_), _) => Check::Length,
            (value, _) => Check::of(catalog, ty, value)?,
        };
        Some(Writer::new(catalog, Style::Plain).assertion(place, ty, values[0], check))
    }
}

/// Whether a value can be shown whole: it is small, and none of its lists has an unreadable item.
fn is_short(value: &Value) -> bool {
    fn has_unknown_item(value: &Value) -> bool {
        let children = value.children();
        matches!(value, Value::List(_)) && children.iter().any(has_unknown)
            || children.iter().any(has_unknown_item)
    }
    fn has_unknown(value: &Value) -> bool {
        *value == Value::Unknown || value.children().iter().any(has_unknown)
    }
    value.weight() <= WEIGHT_LIMIT && !has_unknown_item(value)
}

fn bytes_of(value: &Value) -> &[u8] {
    match value {
        Value::Text(bytes) => bytes,
        _ => &[],
    }
}

fn first_difference([old, new]: [&Value; 2]) -> usize {
    let pairs = bytes_of(old).iter().zip(bytes_of(new));
    pairs.take_while(|(a, b)| a == b).count()
}

/// The bytes around an offset, without splitting a character.
fn around(text: &[u8], offset: usize) -> Range<usize> {
    let is_boundary = |&index: &usize| text.get(index).is_none_or(|byte| byte & 0xc0 != 0x80);
    let start = (0..=offset.saturating_sub(MARGIN)).rfind(is_boundary);
    let end = (offset + MARGIN..text.len()).find(is_boundary);
    start.unwrap_or(0)..end.unwrap_or(text.len())
}

fn literal(bytes: &[u8], is_str: bool) -> Expr {
    if is_str {
        Expr::text(&String::from_utf8_lossy(bytes))
    } else {
        crate::model::syntax::Literal::Bytes(bytes.to_vec()).into()
    }
}

/// A text around an offset, with `…` for what is left out.
fn excerpt(text: &[u8], offset: usize, is_str: bool) -> Expr {
    let range = around(text, offset);
    let before = if range.start > 0 { "…" } else { "" };
    let after = if range.end < text.len() { "…" } else { "" };
    let middle = literal(&text[range], is_str).canonical();
    Expr::variable(&format!("{before}{middle}{after}"))
}

/// Two texts as literals. If either is long, both are cut to the bytes around their first difference.
pub fn excerpts(texts: [&Value; 2], is_str: bool) -> [Expr; 2] {
    if texts.iter().all(|it| is_short(it)) {
        return texts.map(|it| literal(bytes_of(it), is_str));
    }
    texts.map(|it| excerpt(bytes_of(it), first_difference(texts), is_str))
}

/// Asserts that `actual` is the old text, or has its bytes where the two first differ.
pub fn text_assertion(actual: Expr, texts: [&Value; 2], is_str: bool) -> Step {
    let old = bytes_of(texts[0]);
    let offset = first_difference(texts);
    if is_short(texts[0]) {
        return Assertion::Equal.of([actual, literal(old, is_str)]);
    }
    if offset == old.len() {
        return Assertion::Equal.of([actual.into_receiver().dot("len"), Expr::count(offset)]);
    }
    let range = around(old, offset);
    let [start, end] = [range.start, range.end].map(Expr::count);
    let bounds = Expr::range(Some(start), Some(end), false);
    let mut expected = literal(&old[range], is_str);
    if !is_str {
        expected = expected.sliced().borrowed();
    }
    Assertion::Equal.of([
        actual.into_receiver().method("get", [bounds]),
        Path::plain("Some").call([expected]),
    ])
}

/// A value as Rust for a report, with `_` for an unknown part and `[n items]` for a list that is too long.
pub fn shown(catalog: &Catalog, ty: TypeId, value: &Value) -> Expr {
    let part = |index: usize| {
        let part_type = value.child_type(catalog, ty, index);
        shown(catalog, part_type, &value.children()[index])
    };
    let is_str = matches!(catalog[ty].shape, Shape::Text);
    match value {
        Value::Unknown | Value::Slot(_) => Head::Wildcard.into(),
        Value::List(items) if !is_short(value) => {
            let noun = if items.len() == 1 { "item" } else { "items" };
            Expr::variable(&format!("[{} {noun}]", items.len()))
        }
        Value::List(items) => Expr::new(Head::Array, Vec::from_iter((0..items.len()).map(part))),
        Value::Form(..) if catalog[ty].equals_text || catalog[ty].is_reference() => part(0),
        Value::Form(form, _) => catalog[ty].forms()[*form as usize]
            .literal
            .without_hints()
            .fill(&mut |index, _| part(index)),
        Value::Text(text) if !is_short(value) => excerpt(text, 0, is_str),
        Value::Text(text) if is_str => literal(text, true),
        _ => Writer::new(catalog, Style::Plain).value(ty, value, ValueContext::Coercing),
    }
}

/// A step of verbatim statements or items, which must not name anything from the crate under test.
pub(super) fn included(code: String) -> Step {
    let items = Vec::new();
    Step::new(
        Action::Include,
        Head::Snippet(Snippet { code, items }).into(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_texts_are_shown_where_they_differ_and_no_character_is_split() {
        let [old, new] =
            ["19%", "25%"].map(|it| Value::Text(format!("{} {it}", "é".repeat(200)).into()));
        assert_eq!(
            excerpts([&old, &new], true).map(|it| it.canonical()),
            ["19%", "25%"].map(|it| format!("…\"{} {it}\"", "é".repeat(15)))
        );
    }
}
