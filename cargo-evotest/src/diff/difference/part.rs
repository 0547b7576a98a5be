//! The part in which two values differ: how it is shown, and how a test asserts it.

use std::ops::Range;

use crate::build::harness::COLLECTORS;
use crate::diff::divergence::Divergence;
use crate::model::catalog::{Catalog, Reader, Shape, TypeId};
use crate::model::syntax::{Expr, Head, Path, Snippet};
use crate::model::test_case::Value;
use crate::refine::check::Check;
use crate::write::plan::value::{ValueContext, Writer};
use crate::write::plan::{Action, Assertion, Step, Style, number};

/// A heavier value does not fit on a line or two, and only a part of it is shown.
const WEIGHT_LIMIT: usize = 160;

/// How many bytes of a long text are shown on each side of the first that differs.
const MARGIN: usize = 30;

/// A test's own version of the function by which the harness reads a path.
const TEXT_OF: &str = "fn text_of(text: Option<&str>) -> &str { text.unwrap_or_default() } ";

/// The same place in the old value and in the new.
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

    /// Both values if they are short. Otherwise the way to the part that differs and that part, as in `[1].cents: 450`.
    pub fn words(mut self, print: &mut dyn FnMut(&Expr) -> String) -> [String; 2] {
        let mut way = String::new();
        while !self.values.iter().all(|it| is_short(it))
            && let Some((index, inner)) = self.inner()
        {
            way += &self.step_to(index);
            self = inner;
        }
        let is_str = matches!(self.catalog[self.ty].shape, Shape::Text);
        let words = match self.values {
            [Value::Text(_), Value::Text(_)] => excerpts(self.values, is_str).map(|it| print(&it)),
            _ => self
                .values
                .map(|it| print(&shown(self.catalog, self.ty, it))),
        };
        words.map(|it| {
            if way.is_empty() {
                it
            } else {
                format!("{way}: {it}")
            }
        })
    }

    /// Empty if the value only wraps its child.
    fn step_to(self, index: usize) -> String {
        let Value::Form(form, fields) = self.values[0] else {
            return format!("[{index}]");
        };
        match &self.catalog[self.ty].forms()[*form as usize].literal.head {
            Head::Struct { fields: names, .. } => format!(".{}", names[index]),
            _ if fields.len() > 1 => format!(".{index}"),
            _ => String::new(),
        }
    }

    /// The steps which assert that `actual` has the old value in the part that differs. There are none if no code can.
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
        let mut steps = Vec::from_iter(
            helpers
                .filter(is_called)
                .map(|it| included(format!("fn {it}"))),
        );
        steps.extend(self.assert_itself(reference.dereferenced()));
        steps
    }

    /// A reference to a child, given one to the value. It is read as the harness reads it.
    fn child(self, reference: Expr, index: usize) -> Option<Expr> {
        let Value::Form(form, _) = self.values[0] else {
            return Some(
                reference
                    .into_receiver()
                    .index(Expr::count(index))
                    .borrowed(),
            );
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
                Expr::new(
                    Head::Payload,
                    [reference, form.pattern.as_ref()?.fill(binding)],
                )
            }
        })
    }

    fn assert_itself(self, place: Expr) -> Option<Step> {
        let Self {
            catalog,
            ty,
            values,
        } = self;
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

/// Whether it can be shown whole.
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
    Expr::variable(&format!(
        "{before}{}{after}",
        literal(&text[range], is_str).canonical()
    ))
}

/// Two texts, or if either is long, what each has where they first differ.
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
    let bounds = Expr::range(
        Some(Expr::count(range.start)),
        Some(Expr::count(range.end)),
        false,
    );
    let mut expected = literal(&old[range], is_str);
    if !is_str {
        expected = expected.sliced().borrowed();
    }
    Assertion::Equal.of([
        actual.into_receiver().method("get", [bounds]),
        Path::plain("Some").call([expected]),
    ])
}

/// With `_` for a part that is not known, and the length for a list that cannot be shown.
pub fn shown(catalog: &Catalog, ty: TypeId, value: &Value) -> Expr {
    let part = |index: usize| {
        shown(
            catalog,
            value.child_type(catalog, ty, index),
            &value.children()[index],
        )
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

/// A step of statements or items that name nothing of the crate's.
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
