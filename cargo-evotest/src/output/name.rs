//! Names a test for what it calls, what comes of it, and what sets it apart.

use std::collections::{BTreeMap, BTreeSet};

use heck::ToSnakeCase;

use crate::catalog::{Catalog, Kind, Shape, TypeId};
use crate::goals::{PointId, PointKind};
use crate::program::Value;
use crate::search::Problem;
use crate::suite::check::peeled;
use crate::suite::{Purpose, Test};

/// An operator, its name, and the name of its opposite.
const RELATIONS: [(&str, &str, &str); 6] = [
    (" == ", " is ", " is not "),
    (" != ", " is not ", " is "),
    (" <= ", " at most ", " above "),
    (" >= ", " at least ", " below "),
    (" < ", " below ", " at least "),
    (" > ", " above ", " at most "),
];

const OPERATORS: [(&str, &str); 5] = [
    (" + ", " plus "),
    (" - ", " minus "),
    (" * ", " times "),
    (" / ", " over "),
    (" % ", " mod "),
];

const SIGNS: &str = "  space \n newline \t tab \r return \0 nul ! bang \" quote # hash $ dollar % percent & ampersand ' apostrophe \
    ( paren ) close_paren * star + plus , comma - dash . dot / slash : colon ; semicolon < less = equals > greater ? question \
    @ at [ bracket \\ backslash ] close_bracket ^ caret _ underscore ` backtick { brace | bar } close_brace ~ tilde";

fn sign_name(character: char) -> &'static str {
    let at = SIGNS
        .find(&format!("{character} "))
        .filter(|_| character.is_ascii() && !character.is_ascii_alphanumeric());
    at.and_then(|at| SIGNS[at + 2..].split(' ').next())
        .unwrap_or(if character.is_ascii() {
            "control"
        } else {
            "non_ascii"
        })
}

/// The first few words of a text.
fn slug(text: &str, limit: usize) -> String {
    let plain: String = text
        .chars()
        .map(|it| if it.is_ascii_alphanumeric() { it } else { ' ' })
        .collect();
    let snake = plain.to_snake_case();
    snake
        .split('_')
        .filter(|word| (1..=14).contains(&word.len()))
        .take(limit)
        .collect::<Vec<&str>>()
        .join("_")
}

fn text_words(text: &str) -> String {
    match (text.chars().next(), slug(text, 3)) {
        (None, _) => "empty".to_owned(),
        (Some(first), words) if words.is_empty() && !first.is_ascii_alphanumeric() => {
            sign_name(first).to_owned()
        }
        (_, words) if words.is_empty() => "long_text".to_owned(),
        (_, words) => words,
    }
}

fn words(catalog: &Catalog, ty: TypeId, value: &Value) -> String {
    let (ty, value) = peeled(catalog, ty, value);
    match (value, &catalog[ty].shape) {
        (&Value::Int(n), Shape::Bool) => (n != 0).to_string(),
        (&Value::Int(n), Shape::Char) => {
            text_words(&char::from_u32(n as u32).unwrap_or_default().to_string())
        }
        (&Value::Int(n @ 0..100_000), _) => n.to_string(),
        (&Value::Int(n), &Shape::Int { max, .. }) if n == max => "max".to_owned(),
        (&Value::Int(n), &Shape::Int { min, .. }) => if n < 0 && min < 0 {
            "negative"
        } else {
            "large"
        }
        .to_owned(),
        (Value::Float(x), _) if x.is_finite() && !(0.0..1e5).contains(x) => {
            if *x < 0.0 { "negative" } else { "large" }.to_owned()
        }
        (Value::Float(x), _) if x.fract() > 0.0 => "fraction".to_owned(),
        (Value::Float(x), _) => slug(&x.to_string().to_lowercase(), 1),
        (Value::Text(text), _) => text_words(&String::from_utf8_lossy(text)),
        (Value::List(items), _) => ["empty", "one_item"]
            .get(items.len())
            .map_or(format!("{}_items", items.len()), |&it| it.to_owned()),
        (Value::Form(index, fields), Shape::Forms(forms)) => {
            let form = &forms[*index as usize];
            let is_wrapper =
                form.name.is_empty() || ["ok", "err", "some"].contains(&form.name.as_str());
            let inner = fields
                .iter()
                .zip(&form.fields)
                .take(if is_wrapper { 2 } else { 0 })
                .map(|(field, &ty)| words(catalog, ty, field));
            joined([form.name.clone()].into_iter().chain(inner))
        }
        _ => String::new(),
    }
}

fn joined(parts: impl IntoIterator<Item = String>) -> String {
    slug(&parts.into_iter().collect::<Vec<String>>().join(" "), 5)
}

/// From a goal's label, such as "`n > 0` is false".
fn condition(label: &str) -> Option<String> {
    let (subject, outcome) = label.strip_prefix('`')?.split_once("` ")?;
    let mut subject = OPERATORS
        .iter()
        .fold(subject.replace("self.", ""), |text, (sign, word)| {
            text.replace(sign, word)
        });
    let quoted = |text: String| match text.char_indices().find(|&(at, it)| {
        !it.is_alphanumeric()
            && at > 0
            && text[..at].ends_with('\'')
            && text[at + it.len_utf8()..].starts_with('\'')
            && it != ' '
    }) {
        Some((at, sign)) => format!(
            "{} {} {}",
            &text[..at],
            sign_name(sign),
            &text[at + sign.len_utf8()..]
        )
        .replace("b' ", ""),
        None => text.replace("b'", "'"),
    };
    let mut holds = outcome != "is false";
    if let Some(rest) = subject.strip_prefix('!') {
        (subject, holds) = (rest.to_owned(), !holds);
    }
    let phrase = match RELATIONS
        .iter()
        .find(|(operator, ..)| subject.contains(operator))
    {
        Some((operator, ..)) if outcome.ends_with("its edge") => {
            let ((left, right), side) = (
                subject.split_once(operator)?,
                if [" < ", " >= "].contains(operator) {
                    "below"
                } else {
                    "above"
                },
            );
            format!(
                "{} {} {}",
                slug(left, 3),
                if outcome.contains("past") {
                    format!("just {side}")
                } else {
                    "is".to_owned()
                },
                slug(right, 3)
            )
        }
        _ if subject.starts_with("for ") => format!("loop {outcome}"),
        _ if subject.starts_with("let ") => {
            let (pattern, value) = subject[4..].split_once(" = ")?;
            format!(
                "{} is {} {}",
                slug(value, 3),
                if outcome == "matches" { "" } else { "not" },
                slug(pattern, 1)
            )
        }
        _ if subject.ends_with('?') => {
            format!(
                "{} {}",
                slug(&subject, 2),
                if outcome == "returns" {
                    "fails"
                } else {
                    "succeeds"
                }
            )
        }
        _ if !["is true", "is false"].contains(&outcome) => {
            format!(
                "{} {}",
                slug(&subject, 3),
                slug(&quoted(outcome.replace("matches `", "is ")), 4)
            )
        }
        Some((operator, yes, no)) => {
            let (left, right) = subject.split_once(operator)?;
            format!(
                "{}{}{}",
                slug(left, 3),
                if holds { yes } else { no },
                slug(&quoted(right.to_owned()), 3)
            )
        }
        None => format!(
            "{}{}",
            if holds { "" } else { "not " },
            slug(&quoted(subject), 4)
        ),
    };
    Some(slug(&phrase, 8)).filter(|phrase| !phrase.is_empty())
}

fn stem(catalog: &Catalog, test: &Test) -> String {
    let op = &catalog[test.program.statements[test.subject].op];
    let outcome = match &test.purpose {
        Purpose::Passes => test
            .results
            .get(test.subject)
            .map(|seen| words(catalog, op.result, &seen.value))
            .filter(|it| !it.is_empty())
            .map(|it| format!("returns {it}")),
        Purpose::Panics(_) => Some("panics".to_owned()),
        Purpose::Reproduces(finding) => Some(finding.kind.expectation().to_owned()),
    };
    let name = Some(slug(&op.name, 12))
        .filter(|name| name.starts_with(char::is_alphabetic))
        .unwrap_or_else(|| "call".to_owned());
    outcome.map_or(name.clone(), |outcome| {
        format!("{name}_{}", slug(&outcome, 8))
    })
}

/// What may set the test apart, the most telling first.
fn qualifiers(problem: &Problem, test: &Test) -> Vec<String> {
    let (catalog, goals, statement) = (
        &problem.catalog,
        &problem.goals,
        &test.program.statements[test.subject],
    );
    let is_decision = |point: &&PointId| {
        matches!(
            goals.point(**point).kind,
            PointKind::Branch | PointKind::Value | PointKind::Boundary
        )
    };
    let mut motive: Vec<_> = test
        .goals
        .iter()
        .filter(is_decision)
        .map(|&point| goals.point(point))
        .collect();
    motive.sort_by_key(|point| {
        std::cmp::Reverse((
            Some(point.body) == problem.callees[statement.op.0 as usize],
            point.line,
        ))
    });
    let rows = test
        .goals
        .iter()
        .rev()
        .map(|&point| goals.point(point))
        .filter(|point| point.kind == PointKind::Row);
    let mut all: Vec<String> = rows.map(|point| slug(&point.label, 9)).take(1).collect();
    all.extend(
        motive
            .iter()
            .filter_map(|point| Some(format!("when_{}", condition(&point.label)?)))
            .take(2),
    );
    let arguments = |statement: &crate::program::Statement| {
        joined(
            statement
                .args
                .iter()
                .zip(&catalog[statement.op].params)
                .map(|(arg, param)| words(catalog, param.ty, arg)),
        )
    };
    let earlier = test.program.statements[..=test.subject].iter().rev();
    all.extend(
        earlier
            .clone()
            .map(arguments)
            .find(|words| !words.is_empty())
            .map(|words| format!("for_{words}")),
    );
    all.extend(
        earlier
            .skip(1)
            .map(|it| &catalog[it.op])
            .find(|op| {
                op.kind == Kind::Call
                    && !problem
                        .observers
                        .values()
                        .any(|&it| op.function == Some(it))
            })
            .map(|op| format!("after_{}", slug(&op.name, 6))),
    );
    all
}

/// A name for each test. `taken` are the file's other names.
pub fn names(problem: &Problem, tests: &[&Test], mut taken: BTreeSet<String>) -> Vec<String> {
    let stems: Vec<String> = tests
        .iter()
        .map(|test| stem(&problem.catalog, test))
        .collect();
    let mut sharers: BTreeMap<&str, usize> = BTreeMap::new();
    stems
        .iter()
        .for_each(|stem| *sharers.entry(stem).or_default() += 1);
    let name = |(test, stem): (&&Test, &String)| {
        // A stem with no outcome is the function's own name, which the file may import.
        let is_enough = sharers[stem.as_str()] == 1
            && *stem
                != slug(
                    &problem.catalog[test.program.statements[test.subject].op].name,
                    12,
                );
        let qualifiers = qualifiers(problem, test);
        let pairs = qualifiers.iter().enumerate().flat_map(|(index, a)| {
            qualifiers[index + 1..]
                .iter()
                .filter(move |b| a[..3] != b[..3])
                .map(move |b| format!("{a}_{b}"))
        });
        let mut options: Vec<String> = is_enough.then(|| stem.clone()).into_iter().collect();
        options.extend(
            qualifiers
                .iter()
                .cloned()
                .chain(pairs)
                .map(|qualifier| format!("{stem}_{qualifier}")),
        );
        let base = options
            .first()
            .cloned()
            .unwrap_or_else(|| format!("{stem}_works"));
        let letters = (1..).map(|n: usize| {
            format!(
                "{base}_case_{}",
                char::from(b'a' + (n % 26) as u8)
                    .to_string()
                    .repeat(n / 26 + 1)
            )
        });
        options
            .into_iter()
            .chain([base.clone()])
            .chain(letters)
            .find(|name| taken.insert(name.clone()))
            .unwrap_or_default()
    };
    tests.iter().zip(&stems).map(name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_condition_reads_as_the_way_it_went() {
        assert_eq!(
            condition("`self.len <= 10` is false").unwrap(),
            "len_above_10"
        );
        assert_eq!(
            condition("`!text.is_empty()` is true").unwrap(),
            "not_text_is_empty"
        );
        assert_eq!(condition("`byte` matches `b'-'`").unwrap(), "byte_is_dash");
        assert_eq!(
            condition("`year % 4 == 0` is false").unwrap(),
            "year_mod_4_is_not_0"
        );
    }
}
