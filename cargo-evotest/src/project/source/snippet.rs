//! Parses the pieces of Rust in a diagram. Each is returned on one line, without comments.

use quote::ToTokens;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{BinOp, Expr, Pat, Stmt, Token};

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
    let printed = tokens.to_token_stream().to_string().replace('\n', "\\n");
    let spaced = crate::util::regex::regex!(
        r##"(r#+".*?"#+|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|\d\. | ?\.\.+=? ?)| ?(::|\.) ?| ([,;?])|\b ([(\[])"##
    );
    spaced.replace_all(&printed, "$1$2$3$4").into_owned()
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

/// Gives each name in `code` that follows no `.` or `::` the one that `path` has for it, if any.
pub fn renamed(code: &str, path: impl Fn(&str) -> Option<String>) -> String {
    let replace =
        |found: &regex_lite::Captures<'_>| path(&found[0]).unwrap_or_else(|| found[0].to_owned());
    crate::util::regex::regex!(r#""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|(?:(?:::|\.)\s*)?\w+"#)
        .replace_all(code, replace)
        .into_owned()
}

/// The same, for the names with a capital that are no part of a longer path, and no type's argument.
pub fn with_lone_names(code: &str, path: impl Fn(&str) -> Option<String>) -> String {
    let replace = |found: &regex_lite::Captures<'_>| {
        let lone = found
            .get(1)
            .map(|name| name.as_str())
            .filter(|name| *name == &found[0]);
        lone.and_then(&path).unwrap_or_else(|| found[0].to_owned())
    };
    crate::util::regex::regex!(
        r#""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|\.\.|(?:::\s*<?|\.)\s*\w+|([A-Z]\w*)(?:\s*::\s*\w+)?|\w+"#
    )
    .replace_all(code, replace)
    .into_owned()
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
