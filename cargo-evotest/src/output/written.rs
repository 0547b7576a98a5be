//! Reads test files, and the expressions that go into them.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use anyhow::{Result, anyhow};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{Expr, Item, UseTree};

use super::syntax::{Step, steps};

#[derive(Default)]
pub struct Outline {
    pub tests: Vec<TestItem>,
    /// Each name that the file defines or imports, with the path that it imports.
    pub names: Vec<(String, String)>,
    pub imports: Vec<Import>,
}

pub struct Import {
    pub lines: RangeInclusive<u32>,
    /// Each name, and the path behind it.
    pub paths: Vec<(String, String)>,
}

pub struct TestItem {
    pub name: String,
    /// With its attributes.
    pub lines: RangeInclusive<u32>,
    /// Of the body's tokens, so that formatting does not change it.
    pub fingerprint: u32,
    pub is_ignored: bool,
    /// It is ignored for a reason that starts with a place in the source.
    pub is_reproducer: bool,
    pub steps: Option<Vec<Step>>,
}

/// How firmly an expression holds together beside an operator.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Binding {
    Infix,
    Prefix,
    Whole,
}

pub fn binding(expression: &str) -> Binding {
    match syn::parse_str(&expression.replace(['«', '»'], "")) {
        Ok(Expr::Unary(_) | Expr::Reference(_)) => Binding::Prefix,
        Ok(Expr::Lit(_)) if expression.starts_with('-') => Binding::Prefix,
        Ok(
            Expr::Binary(_) | Expr::Range(_) | Expr::Cast(_) | Expr::Closure(_) | Expr::Assign(_),
        )
        | Err(_) => Binding::Infix,
        Ok(_) => Binding::Whole,
    }
}

/// 32-bit FNV-1a. Stored files hold these, so it must never change.
fn fingerprint(tokens: TokenStream, start: u32) -> u32 {
    let add = |hash: u32, text: &str| {
        text.bytes().fold(hash, |hash, byte| {
            (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
        })
    };
    tokens.into_iter().fold(start, |hash, token| match token {
        // rustfmt adds and removes commas and braces.
        TokenTree::Punct(punct) if punct.as_char() == ',' => hash,
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
            fingerprint(group.stream(), hash)
        }
        TokenTree::Group(group) => add(fingerprint(group.stream(), add(hash, "(")), ")"),
        other => add(add(hash, &other.to_string()), " "),
    })
}

impl Outline {
    pub fn of(text: &str) -> Result<Self> {
        let file = syn::parse_file(text)
            .map_err(|error| anyhow!("line {}: {error}", error.span().start().line))?;
        let mut outline = Self::default();
        for item in &file.items {
            let lines = item.span().start().line as u32..=item.span().end().line as u32;
            let name = match item {
                Item::Use(import) => {
                    let mut paths = Vec::new();
                    imports(&import.tree, "", &mut paths);
                    outline.names.extend(paths.iter().cloned());
                    outline.imports.push(Import { lines, paths });
                    continue;
                }
                Item::Fn(function) => &function.sig.ident,
                Item::Struct(it) => &it.ident,
                Item::Mod(it) => &it.ident,
                Item::ExternCrate(it) => &it.ident,
                _ => continue,
            };
            outline.names.push((name.to_string(), String::new()));
            if let Item::Fn(function) = item {
                let has = |word: &str| {
                    function
                        .attrs
                        .iter()
                        .any(|attribute| attribute.path().is_ident(word))
                };
                outline.tests.extend(has("test").then(|| TestItem {
                    name: name.to_string(),
                    lines,
                    fingerprint: fingerprint(function.block.to_token_stream(), 0x811c_9dc5),
                    is_ignored: has("ignore"),
                    is_reproducer: function.attrs.iter().any(|it| {
                        it.path().is_ident("ignore")
                            && it.to_token_stream().to_string().contains(".rs:")
                    }),
                    steps: steps(&function.block),
                }));
            }
        }
        Ok(outline)
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.iter().any(|(known, _)| known == name)
    }

    pub fn fingerprints(&self) -> BTreeSet<u32> {
        self.tests.iter().map(|test| test.fingerprint).collect()
    }
}

fn imports(tree: &UseTree, prefix: &str, names: &mut Vec<(String, String)>) {
    match tree {
        UseTree::Path(path) => imports(&path.tree, &format!("{prefix}{}::", path.ident), names),
        UseTree::Name(it) => names.push((it.ident.to_string(), format!("{prefix}{}", it.ident))),
        UseTree::Rename(it) => names.push((it.rename.to_string(), format!("{prefix}{}", it.ident))),
        UseTree::Group(group) => group
            .items
            .iter()
            .for_each(|tree| imports(tree, prefix, names)),
        UseTree::Glob(_) => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn print_of(text: &str) -> u32 {
        Outline::of(text).unwrap().tests[0].fingerprint
    }

    #[test]
    fn a_fingerprint_survives_formatting_but_not_an_edit() {
        let written = print_of("#[test] fn a() { assert_eq!(f(1, 2), 3); }");
        assert_eq!(
            print_of("\u{feff}#[test]\r\nfn b() {\r\n assert_eq!(\r\n f(1, 2,),\r\n 3\r\n);\r\n}"),
            written
        );
        assert_ne!(
            print_of("#[test] fn a() { assert_eq!(f(12), 3); }"),
            written
        );
        assert_ne!(
            print_of("#[test] fn a() { assert_eq!(f(1, 2), 4); }"),
            written
        );
    }
}
