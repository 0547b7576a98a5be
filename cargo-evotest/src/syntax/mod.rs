//! Rust as a tree. The catalog holds templates of it, and one printer serves the harness and the written tests.

mod definition;
mod expr;
mod json;
mod literal;
mod parse;
mod path;
mod print;
#[cfg(test)]
mod tests;
mod version;

pub use definition::{Definition, Impl, Method, StandIn};
pub use expr::{Expr, Head, Prefix, Role, Snippet};
pub use literal::Literal;
pub use parse::{Imports, Parser};
pub use path::{Binding, Item, Path, Segment, Start, Type};
pub use print::{AWAIT_HELPER, FullPaths, Printer, Scope};
pub use version::RustVersion;

const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else enum \
    extern false final fn for gen if impl in let loop macro match mod move mut override priv pub \
    ref return static struct trait true try type typeof unsafe unsized use virtual where while yield";

/// A name as code must spell it.
pub fn identifier(name: &str) -> String {
    if KEYWORDS.split(' ').any(|keyword| keyword == name) {
        format!("r#{name}")
    } else {
        name.to_owned()
    }
}
