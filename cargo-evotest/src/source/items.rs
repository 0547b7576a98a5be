//! Finds a file's inline modules, and whatever stands under a `cfg` that names a feature.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use proc_macro2::{Group, TokenStream, TokenTree};

use super::{is_braces, is_punct, is_word, mentions};

/// The word before a name that a test can use.
const DEFINING: &[&str] = &["const", "enum", "mod", "static", "struct", "trait", "type"];

/// A feature, and whether it is named under a `not`.
pub type Mention = (String, bool);

/// A module, or an item, variant, statement or `cfg!` that depends on features.
#[derive(Debug)]
pub struct Item {
    pub lines: RangeInclusive<u32>,
    /// What it defines or exports, but for functions.
    pub names: Vec<String>,
    pub is_module: bool,
    /// The offset of its closing brace.
    pub closing: Option<usize>,
    pub features: BTreeSet<Mention>,
}

pub fn items(tokens: TokenStream) -> Vec<Item> {
    let mut items = Vec::new();
    find_items(tokens, &mut items);
    items
}

fn line(token: &TokenTree) -> u32 {
    token.span().start().line as u32
}

fn features(stream: TokenStream, is_negated: bool, found: &mut BTreeSet<Mention>) {
    let tokens: Vec<TokenTree> = stream.into_iter().collect();
    for (index, token) in tokens.iter().enumerate() {
        let before = |count: usize| tokens.get(index.checked_sub(count)?);
        match token {
            TokenTree::Group(group) => features(
                group.stream(),
                is_negated != is_word(before(1), &["not"]),
                found,
            ),
            TokenTree::Literal(name) if is_word(before(2), &["feature"]) => {
                _ = found.insert((name.to_string().replace('"', ""), is_negated))
            }
            _ => {}
        }
    }
}

/// A `cfg_attr` matters to a test only if it derives what a test uses, or picks a module's file.
fn is_condition(attribute: &Group) -> bool {
    let first = attribute.stream().into_iter().next();
    let words = ["Clone", "Copy", "Debug", "Default", "PartialEq", "path"];
    is_word(first.as_ref(), &["cfg"])
        || is_word(first.as_ref(), &["cfg_attr"]) && mentions(attribute.stream(), &words)
}

fn last_segments(tokens: &[TokenTree], names: &mut Vec<String>) {
    for (index, token) in tokens.iter().enumerate() {
        match token {
            TokenTree::Group(group) => last_segments(&Vec::from_iter(group.stream()), names),
            TokenTree::Ident(name) if !is_punct(tokens.get(index + 1), ':') && name != "self" => {
                names.push(name.to_string())
            }
            _ => {}
        }
    }
}

/// The item that `tokens` start with, after its attributes.
fn item(tokens: &[TokenTree], first_line: u32, features: BTreeSet<Mention>) -> Option<Item> {
    let is_item = is_word(
        tokens.first(),
        &["pub", "fn", "impl", "unsafe", "async", "use", "let"],
    ) || is_word(tokens.first(), DEFINING);
    let ends = |token: &TokenTree| {
        is_braces(token) || is_punct(Some(token), ';') || !is_item && is_punct(Some(token), ',')
    };
    let own = &tokens[..tokens
        .iter()
        .position(ends)
        .map_or(tokens.len(), |end| end + 1)];
    let (last, mut names) = (own.last()?, Vec::new());
    let head = || {
        own.iter().take_while(|token| {
            !is_word(Some(token), &["fn", "impl", "let"]) && !is_punct(Some(token), '<')
        })
    };
    let keyword = head().position(|token| is_word(Some(token), DEFINING));
    match (keyword.and_then(|at| own.get(at + 1)), &own[0]) {
        _ if is_word(own.first(), &["pub"]) && is_word(own.get(1), &["use"]) => {
            last_segments(&own[2..], &mut names)
        }
        (Some(TokenTree::Ident(name)), _) if name != "fn" => {
            names.push(name.to_string().replace("r#", ""))
        }
        // A variant.
        (None, TokenTree::Ident(name))
            if name.to_string().starts_with(char::is_uppercase)
                && !is_punct(own.get(1), ':')
                && !is_punct(Some(last), ';') =>
        {
            names.push(name.to_string())
        }
        _ => {}
    }
    Some(Item {
        lines: first_line..=last.span().end().line as u32,
        names,
        is_module: keyword.is_some_and(|at| is_word(own.get(at), &["mod"])),
        closing: is_braces(last).then(|| last.span().byte_range().end - 1),
        features,
    })
}

fn find_items(stream: TokenStream, items: &mut Vec<Item>) {
    let tokens: Vec<TokenTree> = stream.into_iter().collect();
    let (mut pending, mut start) = (BTreeSet::new(), 0);
    for (index, token) in tokens.iter().enumerate() {
        let before = |count: usize| tokens.get(index.checked_sub(count)?);
        let is_called = is_punct(before(1), '!');
        match token {
            TokenTree::Punct(punct) if punct.as_char() == '#' => continue,
            TokenTree::Group(attribute) if is_punct(before(1), '#') => {
                if is_condition(attribute) {
                    start = if pending.is_empty() {
                        line(token)
                    } else {
                        start
                    };
                    features(attribute.stream(), false, &mut pending);
                }
                continue;
            }
            _ if !pending.is_empty() => {
                items.extend(item(&tokens[index..], start, std::mem::take(&mut pending)))
            }
            _ if is_word(Some(token), &["mod"]) => {
                items.extend(item(&tokens[index..], line(token), BTreeSet::new()))
            }
            _ => {}
        }
        match token {
            TokenTree::Group(inner)
                if is_called
                    && (is_word(before(2), &["cfg"])
                        || is_punct(before(2), '#') && is_condition(inner)) =>
            {
                let mut found = BTreeSet::new();
                features(inner.stream(), false, &mut found);
                let whole = tokens
                    .last()
                    .map_or(0, |last| last.span().end().line as u32);
                let end = if is_punct(before(2), '#') {
                    whole
                } else {
                    line(token)
                };
                items.push(Item {
                    lines: line(token)..=end,
                    names: Vec::new(),
                    is_module: false,
                    closing: None,
                    features: found,
                });
            }
            TokenTree::Group(group) => find_items(group.stream(), items),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_have_their_features_their_names_and_their_ends() {
        let source = "#[cfg(all(feature = \"a\", not(feature = \"b\")))]\n#[derive(Debug)]\npub struct S<A, B> {\n}\nmod m {\n    #[cfg(feature = \"c\")] pub use x::{Y, z::Z};\n}\n";
        let found = items(source.parse().unwrap());
        let summary: Vec<_> = found
            .iter()
            .map(|it| {
                (
                    it.lines.clone(),
                    it.names.join(" "),
                    Vec::from_iter(it.features.clone()),
                )
            })
            .collect();
        let on = |name: &str, is_negated| (name.to_owned(), is_negated);
        assert_eq!(
            summary,
            [
                (1..=4, "S".into(), vec![on("a", false), on("b", true)]),
                (5..=7, "m".into(), vec![]),
                (6..=6, "Y Z".into(), vec![on("c", false)])
            ]
        );
        assert_eq!(found[1].closing, Some(source.len() - 2));
    }
}
