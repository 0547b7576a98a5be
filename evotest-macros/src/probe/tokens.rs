//! Builds the tokens of probe calls, and finds the source line of a token.

use proc_macro2::{Delimiter, Group, Span, TokenStream};
use quote::{quote, ToTokens};
use syn::spanned::Spanned;
use syn::{Block, Expr, Stmt};

/// A call of the runtime's probe `name`.
pub fn probe(name: &str, arguments: TokenStream) -> TokenStream {
    let name = syn::Ident::new(name, Span::call_site());
    quote!(::__evotest_runtime::probe::#name(#arguments))
}

pub fn edge(target: u32) -> TokenStream {
    probe("edge", quote!(#target))
}

pub fn prepend(block: &mut Block, call: TokenStream) {
    let statement = Stmt::Expr(Expr::Verbatim(call), Some(Default::default()));
    block.stmts.insert(0, statement);
}

/// The last segment of a path, without its generic arguments.
pub fn last_name(path: &syn::Path) -> String {
    let last = path.segments.last();
    last.map_or(String::new(), |it| it.ident.to_string())
}

#[cfg(not(test))]
pub fn line_of(tokens: &impl Spanned) -> u32 {
    tokens.span().unwrap().line() as u32
}

/// A unit test has no compiler to ask for a line, so it asks `proc_macro2`.
#[cfg(test)]
pub fn line_of(tokens: &impl Spanned) -> u32 {
    tokens.span().start().line as u32
}

/// A block of tokens that are not parsed again.
pub fn block_of(statements: TokenStream) -> Block {
    Block {
        brace_token: Default::default(),
        stmts: vec![Stmt::Expr(Expr::Verbatim(statements), None)],
    }
}

/// Replaces `operand` with `(call)`. The parentheses take `span`, so that a panic keeps its line.
pub fn wrap(operand: &mut Expr, call: TokenStream, span: Span) {
    let mut group = Group::new(Delimiter::Parenthesis, call);
    group.set_span(span);
    *operand = Expr::Verbatim(group.into_token_stream());
}
