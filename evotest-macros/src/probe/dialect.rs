//! Lets the parser read edition 2015, in which `async`, `await`, `dyn` and `try` may be names.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use syn::parse::Parser;

const LATER_KEYWORDS: [&str; 4] = ["async", "await", "dyn", "try"];

/// The words that may follow a value. Any other word after a `dyn` starts a trait.
const AFTER_VALUE: [&str; 4] = ["as", "else", "if", "in"];

/// Parses `tokens` as they are, or else as code of 2015.
pub fn parse<P: Parser + Copy>(parser: P, tokens: TokenStream) -> Option<P::Output> {
    let modern = parser.parse2(tokens.clone());
    modern
        .or_else(|_| parser.parse2(with_raw_names(tokens)))
        .ok()
}

/// Writes the later keywords as raw names, such as `r#async`. A macro could tell the difference, so its input stays.
fn with_raw_names(stream: TokenStream) -> TokenStream {
    let mut tokens: Vec<TokenTree> = stream.into_iter().collect();
    for index in 0..tokens.len() {
        tokens[index] = match &tokens[index] {
            TokenTree::Group(group) if !ends_in_macro_name(&tokens[..index]) => {
                let mut inner = Group::new(group.delimiter(), with_raw_names(group.stream()));
                inner.set_span(group.span());
                inner.into()
            }
            TokenTree::Ident(word) if is_name(word, tokens.get(index + 1)) => {
                Ident::new_raw(&word.to_string(), word.span()).into()
            }
            _ => continue,
        };
    }
    tokens.into_iter().collect()
}

fn ends_in_macro_name(tokens: &[TokenTree]) -> bool {
    let [.., TokenTree::Ident(name), TokenTree::Punct(bang)] = tokens else {
        return false;
    };
    let negates = ["if", "match", "return", "while"]
        .iter()
        .any(|it| name == it);
    bang.as_char() == '!' && !negates
}

fn is_name(word: &Ident, next: Option<&TokenTree>) -> bool {
    let starts_trait = match next {
        Some(TokenTree::Ident(next)) => !AFTER_VALUE.iter().any(|it| next == it),
        Some(TokenTree::Punct(next)) => next.as_char() == '\'',
        _ => false,
    };
    LATER_KEYWORDS.iter().any(|it| word == it) && !(word == "dyn" && starts_trait)
}

#[test]
fn later_keywords_become_names_but_a_trait_object_stays() {
    let source = "fn f(dyn: &dyn Shape) { let async = !(dyn as u8); if !(async) { try!(await) } }";
    let raw =
        "fn f(r#dyn: &dyn Shape) { let r#async = !(r#dyn as u8); if !(r#async) { r#try!(await) } }";
    let words = |tokens: TokenStream| tokens.to_string().replace(' ', "");
    assert_eq!(
        words(with_raw_names(source.parse().unwrap())),
        words(raw.parse().unwrap())
    );
}
