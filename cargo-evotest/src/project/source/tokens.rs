//! Small helpers for scanning token streams.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

pub fn is_word(token: Option<&TokenTree>, words: &[&str]) -> bool {
    matches!(token, Some(TokenTree::Ident(ident)) if words.iter().any(|word| ident == word))
}

pub fn is_punct(token: Option<&TokenTree>, wanted: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == wanted)
}

pub fn is_braces(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace)
}

pub fn mentions(stream: TokenStream, words: &[&str]) -> bool {
    stream.into_iter().any(|token| match &token {
        TokenTree::Group(group) => mentions(group.stream(), words),
        other => is_word(Some(other), words),
    })
}

pub fn first_line(token: &TokenTree) -> u32 {
    token.span().start().line as u32
}

pub fn last_line(token: &TokenTree) -> u32 {
    token.span().end().line as u32
}
