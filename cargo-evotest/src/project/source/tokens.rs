//! Small helpers for scanning token streams.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

/// The qualifiers that may precede an item's keyword, other than `const`, which is also a keyword itself.
pub const QUALIFIERS: [&str; 7] = [
    "pub", "unsafe", "safe", "async", "default", "extern", "auto",
];

/// A token, with access to its neighbours inside the same brackets.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub token: &'a TokenTree,
    /// The tokens before the current token.
    pub earlier: &'a [TokenTree],
    /// The current token and the tokens after it.
    pub rest: &'a [TokenTree],
}

impl<'a> Cursor<'a> {
    pub fn before(self, count: usize) -> Option<&'a TokenTree> {
        self.earlier.get(self.earlier.len().checked_sub(count)?)
    }

    pub fn after(self, count: usize) -> Option<&'a TokenTree> {
        self.rest.get(count)
    }

    /// Whether the token directly follows a `#`, as the brackets of an outer attribute do.
    pub fn follows_hash(self) -> bool {
        is_punct(self.before(1), '#')
    }

    /// Whether the token directly follows a `#!`, as the brackets of an inner attribute do.
    pub fn follows_hash_bang(self) -> bool {
        is_punct(self.before(1), '!') && is_punct(self.before(2), '#')
    }

    /// Whether the token directly follows the name and the `!` of one of these macros.
    pub fn follows_macro(self, names: &[&str]) -> bool {
        is_punct(self.before(1), '!') && is_word(self.before(2), names)
    }
}

/// Yields a cursor for each token, without entering groups.
pub fn cursors(tokens: &[TokenTree]) -> impl Iterator<Item = Cursor<'_>> {
    tokens.iter().enumerate().map(|(index, token)| {
        let (earlier, rest) = tokens.split_at(index);
        Cursor {
            token,
            earlier,
            rest,
        }
    })
}

/// Visits every token in source order, and a group before the tokens inside it.
pub fn walk(stream: TokenStream, visit: &mut dyn FnMut(Cursor<'_>)) {
    for at in cursors(&Vec::from_iter(stream)) {
        visit(at);
        if let TokenTree::Group(group) = at.token {
            walk(group.stream(), visit);
        }
    }
}

pub fn inside(group: &Group) -> Vec<TokenTree> {
    group.stream().into_iter().collect()
}

pub fn elements(tokens: &[TokenTree]) -> impl Iterator<Item = &[TokenTree]> {
    tokens.split(|it| is_punct(Some(it), ','))
}

/// The index of the token that ends an item: its `;`, or its braces if it `ends_at_braces`.
pub fn item_end(tokens: &[TokenTree], ends_at_braces: bool) -> Option<usize> {
    let is_end = |it: &TokenTree| is_punct(Some(it), ';') || ends_at_braces && is_braces(it);
    tokens.iter().position(is_end)
}

/// The value of a string literal.
pub fn string(token: &TokenTree) -> Option<String> {
    let literal: syn::LitStr = syn::parse2(token.clone().into()).ok()?;
    Some(literal.value())
}

pub fn is_word(token: Option<&TokenTree>, words: &[&str]) -> bool {
    matches!(token, Some(TokenTree::Ident(ident)) if words.iter().any(|word| ident == word))
}

pub fn is_punct(token: Option<&TokenTree>, wanted: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == wanted)
}

pub fn is_braces(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace)
}

/// Whether one of `words` occurs as an identifier, at any depth.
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
