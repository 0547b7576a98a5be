//! Finds the attributes that must have no effect in the instrumented copy, and the text to insert to disable each.
//!
//! - rustdoc sets `cfg(doc)`, but must see the same items as the build.
//! - The recorder allocates, so a global allocator with probes would call itself.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use super::tokens::{is_punct, is_word};

/// A byte offset, and the text to insert there.
pub type Override = (usize, &'static str);

pub fn overrides(tokens: TokenStream) -> Vec<Override> {
    let mut found = Vec::new();
    find_attributes(tokens, &mut found);
    found
}

fn find_attributes(stream: TokenStream, found: &mut Vec<Override>) {
    let tokens: Vec<TokenTree> = stream.into_iter().collect();
    for (index, token) in tokens.iter().enumerate() {
        let TokenTree::Group(group) = token else {
            continue;
        };
        let before = |count: usize| tokens.get(index.checked_sub(count)?);
        let follows_hash =
            is_punct(before(1), '#') || is_punct(before(1), '!') && is_punct(before(2), '#');
        if follows_hash && group.delimiter() == Delimiter::Bracket {
            in_attribute(&Vec::from_iter(group.stream()), found);
        } else {
            find_attributes(group.stream(), found);
        }
    }
}

fn in_attribute(tokens: &[TokenTree], found: &mut Vec<Override>) {
    match tokens {
        [name, TokenTree::Group(list)] if is_word(Some(name), &["cfg", "cfg_attr"]) => {
            let list = Vec::from_iter(list.stream());
            let mut parts = list.split(|token| is_punct(Some(token), ','));
            in_condition(parts.next().unwrap_or_default(), found);
            for attribute in parts {
                in_attribute(attribute, found);
            }
        }
        [.., last] if is_word(Some(last), &["global_allocator"]) => {
            found.push((tokens[0].span().byte_range().start, "cfg_attr(any(), "));
            found.push((last.span().byte_range().end, ")"));
        }
        _ => {}
    }
}

fn in_condition(tokens: &[TokenTree], found: &mut Vec<Override>) {
    for (index, token) in tokens.iter().enumerate() {
        if let TokenTree::Group(group) = token {
            in_condition(&Vec::from_iter(group.stream()), found);
        } else if is_word(Some(token), &["doc"]) && !is_punct(tokens.get(index + 1), '=') {
            found.push((token.span().byte_range().start, "__evotest_"));
        }
    }
}

#[cfg(test)]
mod tests {

    fn overridden(source: &str) -> String {
        let mut text = source.to_owned();
        for (offset, inserted) in super::overrides(source.parse().unwrap()).into_iter().rev() {
            text.insert_str(offset, inserted);
        }
        text
    }

    #[test]
    fn an_allocator_is_disarmed_however_it_is_installed() {
        for (source, expected) in [
            (
                "#[ global_allocator ]",
                "#[ cfg_attr(any(), global_allocator) ]",
            ),
            (
                "m! { #[cfg_attr(unix, used, v1::global_allocator)] }",
                "m! { #[cfg_attr(unix, used, cfg_attr(any(), v1::global_allocator))] }",
            ),
            (
                r##"f("#[global_allocator]")"##,
                r##"f("#[global_allocator]")"##,
            ),
            ("#[cfg(global_allocator)]", "#[cfg(global_allocator)]"),
        ] {
            assert_eq!(overridden(source), expected);
        }
    }

    #[test]
    fn doc_is_renamed_only_in_a_condition() {
        assert_eq!(
            overridden("#![cfg_attr(all(unix, not(doc)), doc(hidden), cfg(doc))] #[doc(hidden)]"),
            "#![cfg_attr(all(unix, not(__evotest_doc)), doc(hidden), cfg(__evotest_doc))] #[doc(hidden)]"
        );
    }
}
