//! Finds the attributes that must have no effect in the instrumented copy, and the text to insert to disable each.
//!
//! - rustdoc sets `cfg(doc)`, but must see the same items as the build.
//! - The recorder allocates, so a global allocator with probes would call itself.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use super::attribute::options;
use super::tokens::{elements, inside, is_word, walk};

/// A byte offset, and the text to insert there.
pub type Override = (usize, &'static str);

pub fn overrides(tokens: TokenStream) -> Vec<Override> {
    let mut found = Vec::new();
    walk(tokens, &mut |at| {
        if let TokenTree::Group(attribute) = at.token
            && attribute.delimiter() == Delimiter::Bracket
            && (at.follows_hash() || at.follows_hash_bang())
        {
            in_attribute(&inside(attribute), &mut found);
        }
    });
    found
}

fn in_attribute(tokens: &[TokenTree], found: &mut Vec<Override>) {
    match tokens {
        [name, TokenTree::Group(list)] if is_word(Some(name), &["cfg", "cfg_attr"]) => {
            let list = inside(list);
            let mut parts = elements(&list);
            for option in options(parts.next().unwrap_or_default().to_vec()) {
                if option.name == "doc" && option.value.is_none() {
                    found.push((option.name.span().byte_range().start, "__evotest_"));
                }
            }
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
