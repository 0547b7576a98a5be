//! What a file defines, and the names that each definition mentions.
//!
//! Names are not resolved, so what follows from them errs on the side of too much.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use super::tokens::{first_line, is_braces, is_punct, is_word, last_line, mentions};

/// The methods by which a static gets another value, whatever it held.
const SETTERS: [&str; 6] = ["store", "swap", "set", "write", "replace", "take"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Function,
    Test,
    Static,
    /// A constant, an alias or a macro: its text is a part of whatever names it.
    Inlined,
    Struct,
}

#[derive(Debug)]
pub struct Definition {
    pub name: String,
    pub kind: Kind,
    pub lines: RangeInclusive<u32>,
    pub words: BTreeSet<String>,
    /// Those of the words that it assigns to, or calls a setter on.
    pub set: BTreeSet<String>,
}

pub fn definitions(tokens: TokenStream) -> Vec<Definition> {
    let mut found = Vec::new();
    find(tokens, &mut found);
    found
}

fn find(stream: TokenStream, found: &mut Vec<Definition>) {
    let tokens: Vec<TokenTree> = stream.into_iter().collect();
    let mut is_test = false;
    for (index, token) in tokens.iter().enumerate() {
        let before = |count: usize| tokens.get(index.checked_sub(count)?);
        match token {
            TokenTree::Group(group) if is_punct(before(1), '#') => {
                let words: Vec<TokenTree> = group.stream().into_iter().collect();
                is_test |= !is_word(words.first(), &["cfg", "cfg_attr"])
                    && mentions(group.stream(), &["test", "rstest", "test_case"]);
            }
            // Each test has a thread of its own.
            TokenTree::Group(_) if is_word(before(2), &["thread_local"]) => {}
            TokenTree::Group(group) => find(group.stream(), found),
            // `&'static` and `*const` define nothing.
            _ if is_punct(before(1), '\'') || is_punct(before(1), '*') => {}
            _ => {
                if let Some(mut definition) = definition(&tokens[index..]) {
                    if std::mem::take(&mut is_test) && definition.kind == Kind::Function {
                        definition.kind = Kind::Test;
                    }
                    found.push(definition);
                }
            }
        }
    }
}

/// The one that `tokens` start with, at its keyword.
fn definition(tokens: &[TokenTree]) -> Option<Definition> {
    let TokenTree::Ident(keyword) = &tokens[0] else {
        return None;
    };
    let (kind, ends_at_braces) = match keyword.to_string().as_str() {
        "fn" => (Kind::Function, true),
        "struct" | "enum" => (Kind::Struct, true),
        "macro_rules" => (Kind::Inlined, true),
        "static" => (Kind::Static, false),
        "type" => (Kind::Inlined, false),
        "const" if is_punct(tokens.get(2), ':') => (Kind::Inlined, false),
        _ => return None,
    };
    let has_modifier = is_word(tokens.get(1), &["mut", "ref"]) || is_punct(tokens.get(1), '!');
    let start = 1 + usize::from(has_modifier);
    let TokenTree::Ident(name) = tokens.get(start)? else {
        return None;
    };
    let is_end = |it: &TokenTree| is_punct(Some(it), ';') || ends_at_braces && is_braces(it);
    let end = tokens.iter().position(is_end)?;
    let mut definition = Definition {
        name: name.to_string(),
        kind,
        lines: first_line(&tokens[0])..=last_line(&tokens[end]),
        words: BTreeSet::new(),
        set: BTreeSet::new(),
    };
    definition.read(&tokens[start + 1..=end]);
    Some(definition)
}

impl Definition {
    fn read(&mut self, tokens: &[TokenTree]) {
        for (index, token) in tokens.iter().enumerate() {
            match token {
                TokenTree::Group(group) => self.read(&Vec::from_iter(group.stream())),
                TokenTree::Ident(word) => {
                    self.words.insert(word.to_string());
                    if starts_with_setter(&tokens[index + 1..]) {
                        self.set.insert(word.to_string());
                    }
                }
                // A format string may name a constant.
                TokenTree::Literal(text) => {
                    let text = text.to_string();
                    let names = super::regex!(r"\{([A-Z_][A-Z0-9_]*)[:}]").captures_iter(&text);
                    self.words.extend(names.map(|it| it[1].to_owned()));
                }
                TokenTree::Punct(_) => {}
            }
        }
    }
}

/// Whether the tokens after a name assign to it, or call a setter on it.
fn starts_with_setter(rest: &[TokenTree]) -> bool {
    let is_called = matches!(rest.get(2), Some(TokenTree::Group(it)) if it.delimiter() == Delimiter::Parenthesis);
    let is_assigned =
        is_punct(rest.first(), '=') && !is_punct(rest.get(1), '=') && !is_punct(rest.get(1), '>');
    is_assigned || is_punct(rest.first(), '.') && is_word(rest.get(1), &SETTERS) && is_called
}

/// The definitions that `words` name, and those that they name in turn, as far as `follows` them.
pub fn reached<'a, T: Copy>(
    all: &[(T, &'a Definition)],
    words: impl IntoIterator<Item = &'a String>,
    follows: impl Fn(&Definition) -> bool,
) -> Vec<(T, &'a Definition)> {
    let mut names: BTreeSet<&String> = words.into_iter().collect();
    let mut rest: Vec<(T, &Definition)> = all.to_vec();
    rest.retain(|(_, it)| follows(it));
    let mut reached = Vec::new();
    loop {
        let named: Vec<_> = rest
            .extract_if(.., |(_, it)| names.contains(&it.name))
            .collect();
        if named.is_empty() {
            return reached;
        }
        names.extend(named.iter().flat_map(|(_, it)| &it.words));
        reached.extend(named);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = r#"
        const STEP: u8 = BASE + 1;
        const BASE: u8 = 2;
        static mut LEVEL: &'static str = "low";
        thread_local! { static OWN: u8 = 0; }
        const fn show() -> String { format!("{STEP}") }
        fn raise() { LEVEL = "high"; COUNT.store(1); OTHER.load(); }
        #[cfg(test)]
        mod tests { #[test] fn shows() { show(); } }
    "#;

    #[test]
    fn each_definition_has_its_kind_and_what_it_sets() {
        let all = definitions(SOURCE.parse().unwrap());
        let kinds: Vec<_> = all.iter().map(|it| (it.name.as_str(), it.kind)).collect();
        let expected = [
            ("STEP", Kind::Inlined),
            ("BASE", Kind::Inlined),
            ("LEVEL", Kind::Static),
            ("show", Kind::Function),
            ("raise", Kind::Function),
            ("shows", Kind::Test),
        ];
        assert_eq!(kinds, expected);
        assert_eq!(Vec::from_iter(&all[4].set), ["COUNT", "LEVEL"]);
    }

    #[test]
    fn names_are_followed_through_definitions() {
        let all = definitions(SOURCE.parse().unwrap());
        let listed: Vec<_> = all.iter().map(|it| ((), it)).collect();
        let reached = reached(&listed, &all[5].words, |_| true);
        let names: Vec<&str> = reached.iter().map(|(_, it)| it.name.as_str()).collect();
        assert_eq!(names, ["show", "STEP", "BASE"]);
    }
}
