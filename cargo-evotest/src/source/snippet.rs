//! Reads the bits of Rust in a diagram. Each comes back on one line, with no comment in it.

use quote::ToTokens;
use syn::parse::Parser;
use syn::{BinOp, Expr, Pat, Stmt};

/// It keeps the parser's recursion shallow, too.
pub const LENGTH_LIMIT: usize = 240;

fn parse<T: syn::parse::Parse>(text: &str) -> Option<T> {
    syn::parse_str(Some(text).filter(|text| text.len() <= LENGTH_LIMIT)?).ok()
}

/// Tokens are printed with a space between any two. Paths, calls and lists lose theirs here, and literals are passed over.
fn line(tokens: &impl ToTokens) -> String {
    let printed = tokens.to_token_stream().to_string().replace('\n', "\\n");
    let spaced = crate::source::regex!(
        r##"(r#+".*?"#+|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|\d\. | ?\.\.+=? ?)| ?(::|\.) ?| ([,;?])|\b ([(\[])"##
    );
    spaced.replace_all(&printed, "$1$2$3$4").into_owned()
}

pub fn expression(text: &str) -> Option<String> {
    parse::<Expr>(text).map(|expr| line(&expr))
}

/// A pattern that is made of literals, ranges and variants.
pub fn pattern(text: &str) -> Option<String> {
    let pattern = Pat::parse_multi.parse_str(Some(text).filter(|text| text.len() <= LENGTH_LIMIT)?).ok()?;
    let is_variable = matches!(pattern, Pat::Ident(_)) && !text.starts_with(char::is_uppercase)
        || text.starts_with(char::is_lowercase) && text.ends_with(')') && !text.contains("::");
    (!is_variable).then(|| line(&pattern))
}

/// A `let` or an assignment as a statement that declares what it sets, and the name of that.
pub fn assignment(text: &str) -> Option<(String, String)> {
    match parse::<Stmt>(&format!("{text};"))? {
        Stmt::Local(local) => {
            let name = if let Pat::Type(typed) = &local.pat { &*typed.pat } else { &local.pat };
            Some((line(&local), line(name).trim_start_matches("mut ").to_owned()))
        }
        Stmt::Expr(Expr::Assign(it), _) if matches!(*it.left, Expr::Path(_)) => {
            Some((format!("let {};", line(&it)), line(&it.left)))
        }
        Stmt::Expr(Expr::Binary(it), _) if matches!(*it.left, Expr::Path(_)) => {
            let is_comparison = matches!(it.op, BinOp::Eq(_) | BinOp::Ne(_) | BinOp::Le(_) | BinOp::Ge(_));
            let (name, operator) =
                (line(&it.left), line(&it.op).strip_suffix('=').filter(|_| !is_comparison)?.to_owned());
            Some((format!("let {name} = {name} {operator} ({});", line(&it.right)), name))
        }
        _ => None,
    }
}

/// Gives each name in `code` that follows no `.` or `::` the one that `path` has for it, if any.
pub fn renamed(code: &str, path: impl Fn(&str) -> Option<String>) -> String {
    let replace = |found: &regex_lite::Captures<'_>| path(&found[0]).unwrap_or_else(|| found[0].to_owned());
    crate::source::regex!(r#""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|(?:(?:::|\.)\s*)?\w+"#)
        .replace_all(code, replace)
        .into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_is_spaced_as_people_write_it_and_literals_are_left_alone() {
        for code in ["u32::from(a[0]).max(b, 2) * (c + 1.5)", r#"s == "a :: b . c (d , e" && t != '.'"#, "1. .max(x)"] {
            assert_eq!(expression(code).unwrap(), code);
        }
        assert_eq!(expression("Fee :: Flat /* why */ ( 1 , 2 )").unwrap(), "Fee::Flat(1, 2)");
    }
}
