//! Finds the lines of a file that a build leaves out because a `cfg` condition is false.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use proc_macro2::{Group, TokenStream, TokenTree};

use super::tokens::{
    cursors, elements, first_line, inside, is_braces, is_punct, is_word, last_line,
};

pub struct LeftOut {
    pub lines: RangeInclusive<u32>,
    /// The attribute as the source has it, such as `cfg(feature = "members")`.
    pub attribute: String,
}

/// Finds the line ranges that are compiled out, outermost first. `options` are the lines of `rustc --print cfg`.
pub fn left_out(text: &str, options: &BTreeSet<String>) -> Vec<LeftOut> {
    let mut found = Vec::new();
    find(super::tokenize(text), options, &mut found);
    found
}

fn find(stream: TokenStream, options: &BTreeSet<String>, found: &mut Vec<LeftOut>) {
    // The first line of the current run of attributes.
    let mut start = None;
    for at in cursors(&Vec::from_iter(stream)) {
        let token = at.token;
        let is_inner = at.follows_hash_bang();
        match token {
            TokenTree::Group(attribute) if is_inner || at.follows_hash() => {
                let first = *start.get_or_insert(first_line(token));
                if !leaves_out(attribute, options) {
                    continue;
                }
                let mut rest = &at.rest[1..];
                while !is_inner && is_punct(rest.first(), '#') {
                    rest = rest.get(2..).unwrap_or_default();
                }
                let last = if is_inner {
                    rest.last()
                } else {
                    last_token(rest)
                };
                let text = attribute.span().source_text().unwrap_or_default();
                found.push(LeftOut {
                    lines: first..=last_line(last.unwrap_or(token)),
                    attribute: Vec::from_iter(text.trim_matches(['[', ']']).split_whitespace())
                        .join(" "),
                });
            }
            TokenTree::Group(group) => {
                start = None;
                find(group.stream(), options, found);
            }
            _ if is_punct(Some(token), '#') => {}
            _ => start = None,
        }
    }
}

/// The last token of the item, statement, field or match arm that `tokens` start with.
fn last_token(tokens: &[TokenTree]) -> Option<&TokenTree> {
    // Angle brackets are counted, since a comma between generic arguments does not end the item.
    let mut depth = 0;
    for at in cursors(tokens) {
        let token = at.token;
        let is_arrow = is_punct(at.before(1), '-') || is_punct(at.before(1), '=');
        depth += i32::from(is_punct(Some(token), '<'))
            - i32::from(is_punct(Some(token), '>') && !is_arrow);
        let next = at.after(1);
        let goes_on =
            is_word(next, &["else"]) || ['.', '=', ';'].iter().any(|&it| is_punct(next, it));
        let is_in_where = at.earlier.iter().any(|it| is_word(Some(it), &["where"]));
        if is_punct(Some(token), ';')
            || is_braces(token) && !goes_on
            || is_punct(Some(token), ',') && depth <= 0 && !is_in_where
        {
            return Some(token);
        }
    }
    tokens.last()
}

fn leaves_out(attribute: &Group, options: &BTreeSet<String>) -> bool {
    match &inside(attribute)[..] {
        [name, TokenTree::Group(predicate)] if is_word(Some(name), &["cfg"]) => {
            each_holds(predicate, options).contains(&false)
        }
        [.., name] => is_word(Some(name), &["test"]),
        [] => false,
    }
}

/// Evaluates each `cfg` predicate in a comma-separated list.
fn each_holds(list: &Group, options: &BTreeSet<String>) -> Vec<bool> {
    let holds = |predicate: &[TokenTree]| match predicate {
        [operator, TokenTree::Group(operands)] => {
            let operands = each_holds(operands, options);
            match operator.to_string().as_str() {
                "any" => operands.contains(&true),
                "not" => !operands.contains(&true),
                _ => !operands.contains(&false),
            }
        }
        _ => {
            let option: String = predicate.iter().map(TokenTree::to_string).collect();
            option == "true" || options.contains(&option)
        }
    };
    let tokens = inside(list);
    elements(&tokens)
        .filter(|it| !it.is_empty())
        .map(holds)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_item_or_a_statement_is_left_out_if_its_predicate_fails() {
        let text = r#"#[inline]
            #[cfg(feature = "off")]
            fn a() {}
            #[cfg(all(unix, any(feature = "on", windows)))]
            fn b() {
                #[cfg(not(unix))]
                c();
                d();
            }
            #[test] fn e() {}"#;
        let options = BTreeSet::from(["unix", "feature=\"on\""].map(String::from));
        let found = left_out(text, &options);
        assert_eq!(
            Vec::from_iter(
                found
                    .iter()
                    .map(|it| (it.lines.clone(), it.attribute.as_str()))
            ),
            [
                (1..=3, "cfg(feature = \"off\")"),
                (6..=7, "cfg(not(unix))"),
                (10..=10, "test")
            ]
        );
    }
}
