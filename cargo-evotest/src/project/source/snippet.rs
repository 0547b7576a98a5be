//! Parses the pieces of Rust in a diagram. Each is returned on one line, without comments.

use std::ops::Range;

use proc_macro2::TokenTree;
use quote::ToTokens;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{BinOp, Expr, Pat, Stmt, Token};

use super::tokens::walk;

/// The longest piece of Rust that is parsed, in bytes. The limit also keeps the parser's recursion shallow.
pub const LENGTH_LIMIT: usize = 240;

fn parse_with<P: Parser>(parser: P, text: &str) -> Option<P::Output> {
    if text.len() > LENGTH_LIMIT {
        return None;
    }
    parser.parse_str(text).ok()
}

fn parse<T: syn::parse::Parse>(text: &str) -> Option<T> {
    parse_with(T::parse, text)
}

/// Prints tokens on one line, without the spaces that proc-macro2 puts into paths, calls and lists.
fn line(tokens: &impl ToTokens) -> String {
    let printed = tokens.to_token_stream().to_string();
    let literals = ranges(&printed, |it| matches!(it, TokenTree::Literal(_)));
    let is_kept = |&(offset, character): &(usize, char)| {
        character != ' '
            || literals.iter().any(|it| it.contains(&offset))
            || needs_space(&printed[..offset], &printed[offset + 1..])
    };
    let kept = printed.char_indices().filter(is_kept).map(|(_, it)| it);
    String::from_iter(kept).replace('\n', "\\n")
}

/// Whether people write a space between the code `before` and the code `after`.
fn needs_space(before: &str, after: &str) -> bool {
    let is_range = before.ends_with("..") || before.ends_with("..=") || after.starts_with("..");
    let without_dot = before.strip_suffix('.');
    let ends_float = without_dot.is_some_and(|it| it.ends_with(|it: char| it.is_ascii_digit()));
    let is_path = before.ends_with("::") || after.starts_with("::");
    let is_call = before.ends_with(|it: char| it.is_ascii_alphanumeric() || it == '_')
        && after.starts_with(['(', '[']);
    let is_punctuation = before.ends_with('.') || after.starts_with(['.', ',', ';', '?']);
    is_range || ends_float || !(is_path || is_call || is_punctuation)
}

/// The byte ranges of the wanted tokens in `code`, in source order.
fn ranges(code: &str, is_wanted: fn(&TokenTree) -> bool) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    walk(code.parse().unwrap_or_default(), &mut |at| {
        if is_wanted(at.token) {
            found.push(at.token.span().byte_range());
        }
    });
    found
}

pub fn expression(text: &str) -> Option<String> {
    parse::<Expr>(text).map(|expr| line(&expr))
}

/// Normalizes a pattern made of literals, ranges and variants. Returns `None` for a variable or a function call.
pub fn pattern(text: &str) -> Option<String> {
    let pattern = parse_with(Pat::parse_multi, text)?;
    let is_variable = matches!(pattern, Pat::Ident(_)) && !text.starts_with(char::is_uppercase);
    let is_call =
        text.starts_with(char::is_lowercase) && text.ends_with(')') && !text.contains("::");
    if is_variable || is_call {
        return None;
    }
    Some(line(&pattern))
}

/// The position and the code of each pattern in an argument list, skipping those that match everything.
pub fn argument_patterns(text: &str) -> Vec<(usize, String)> {
    let parser = |input: ParseStream<'_>| {
        Punctuated::<Pat, Token![,]>::parse_terminated_with(input, Pat::parse_multi)
    };
    let all = parse_with(parser, text);
    let says_more = |pattern: &Pat| match pattern {
        Pat::Ident(name) => name.ident.to_string().starts_with(char::is_uppercase),
        other => !matches!(other, Pat::Wild(_) | Pat::Rest(_) | Pat::Reference(_)),
    };
    all.iter()
        .flatten()
        .enumerate()
        .filter(|(_, it)| says_more(it))
        .map(|(position, it)| (position, line(it)))
        .collect()
}

/// Turns a `let` or an assignment into a `let` statement, and returns that with the variable's name.
pub fn assignment(text: &str) -> Option<(String, String)> {
    match parse::<Stmt>(&format!("{text};"))? {
        Stmt::Local(local) => {
            let name = if let Pat::Type(typed) = &local.pat {
                &*typed.pat
            } else {
                &local.pat
            };
            let name = line(name).trim_start_matches("mut ").to_owned();
            Some((line(&local), name))
        }
        Stmt::Expr(Expr::Assign(it), _) if matches!(*it.left, Expr::Path(_)) => {
            Some((format!("let {};", line(&it)), line(&it.left)))
        }
        Stmt::Expr(Expr::Binary(it), _) if matches!(*it.left, Expr::Path(_)) => {
            let is_comparison = matches!(
                it.op,
                BinOp::Eq(_) | BinOp::Ne(_) | BinOp::Le(_) | BinOp::Ge(_)
            );
            if is_comparison {
                return None;
            }
            let name = line(&it.left);
            let compound = line(&it.op);
            let operator = compound.strip_suffix('=')?;
            let statement = format!("let {name} = {name} {operator} ({});", line(&it.right));
            Some((statement, name))
        }
        _ => None,
    }
}

/// Replaces each identifier for which `new_name(before, name, after)` returns another.
fn replace_names(code: &str, new_name: impl Fn(&str, &str, &str) -> Option<String>) -> String {
    let mut replaced = String::new();
    let mut copied = 0;
    for name in ranges(code, |it| matches!(it, TokenTree::Ident(_))) {
        let before = code[..name.start].trim_end();
        if let Some(new) = new_name(before, &code[name.clone()], code[name.end..].trim_start()) {
            replaced += &code[copied..name.start];
            replaced += &new;
            copied = name.end;
        }
    }
    replaced + &code[copied..]
}

/// Replaces each name in `code` for which `path` returns a replacement, unless it follows a `.` or a `::`.
pub fn renamed(code: &str, path: impl Fn(&str) -> Option<String>) -> String {
    replace_names(code, |before, name, _| {
        let is_member = before.ends_with('.') || before.ends_with("::");
        if is_member { None } else { path(name) }
    })
}

/// Replaces each capitalized name that stands alone, outside any path or field access, if `path` knows it.
pub fn with_lone_names(code: &str, path: impl Fn(&str) -> Option<String>) -> String {
    replace_names(code, |before, name, after| {
        let is_member = before.ends_with('.') && !before.ends_with("..");
        let follows_path = before
            .strip_suffix('<')
            .unwrap_or(before)
            .trim_end()
            .ends_with("::");
        let starts_path = after
            .strip_prefix("::")
            .is_some_and(|it| !it.trim_start().starts_with('<'));
        let is_lone = !is_member && !follows_path && !starts_path;
        let is_capitalized = name.starts_with(|it: char| it.is_ascii_uppercase());
        if is_lone && is_capitalized {
            path(name)
        } else {
            None
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_is_spaced_as_people_write_it_and_literals_are_left_alone() {
        for code in [
            "u32::from(a[0]).max(b, 2) * (c + 1.5)",
            r#"s == "a :: b . c (d , e" && t != '.'"#,
            "1. .max(x)",
        ] {
            assert_eq!(expression(code).unwrap(), code);
        }
        assert_eq!(
            expression("Fee :: Flat /* why */ ( 1 , 2 )").unwrap(),
            "Fee::Flat(1, 2)"
        );
    }

    #[test]
    fn only_a_name_that_stands_alone_is_given_a_path() {
        let code =
            r#"f(Red, Error::Short, a.B, "Red", 'R', 0xFF, 1..MAX, x.parse::<Url>(), Mix(Red))"#;
        let expected = r#"f(e::Red, Error::Short, a.B, "Red", 'R', 0xFF, 1..e::MAX, x.parse::<Url>(), e::Mix(e::Red))"#;
        assert_eq!(
            with_lone_names(code, |name| Some(format!("e::{name}"))),
            expected
        );
    }

    #[test]
    fn an_argument_that_is_only_a_name_is_no_pattern() {
        assert_eq!(
            argument_patterns("code, Fin | Reset, _, 25"),
            [(1, "Fin | Reset".into()), (3, "25".into())]
        );
        assert_eq!(argument_patterns("cents: u32"), []);
    }
}
