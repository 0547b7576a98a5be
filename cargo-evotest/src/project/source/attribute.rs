//! Reads the names and options of attributes, such as the predicates of a `cfg`.

use proc_macro2::{Group, Ident, TokenTree};

use super::tokens::{cursors, inside, is_punct, is_word};

/// A `name` or a `name = "value"` in an attribute.
pub struct AttributeOption {
    pub name: Ident,
    /// The literal after the `=`, without its quotes.
    pub value: Option<String>,
    /// For each list around the option, outermost first, whether it is a `not(..)`.
    pub negations: Vec<bool>,
}

/// Whether the attribute inside these brackets starts with one of `names`.
pub fn is_called(attribute: &Group, names: &[&str]) -> bool {
    is_word(inside(attribute).first(), names)
}

/// The options in an attribute's tokens, at any depth. The name of a nested list counts as an option too.
pub fn options(tokens: impl IntoIterator<Item = TokenTree>) -> Vec<AttributeOption> {
    let mut found = Vec::new();
    for at in cursors(&Vec::from_iter(tokens)) {
        match at.token {
            TokenTree::Group(list) => {
                for mut option in options(list.stream()) {
                    option.negations.insert(0, is_word(at.before(1), &["not"]));
                    found.push(option);
                }
            }
            TokenTree::Ident(name) => {
                let value = at.after(2).filter(|_| is_punct(at.after(1), '='));
                let literal = value.filter(|it| matches!(it, TokenTree::Literal(_)));
                found.push(AttributeOption {
                    name: name.clone(),
                    value: literal.map(|it| it.to_string().replace('"', "")),
                    negations: Vec::new(),
                });
            }
            _ => {}
        }
    }
    found
}
