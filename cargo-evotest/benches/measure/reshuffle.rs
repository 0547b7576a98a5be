//! Changes a source file in ways that change no behaviour.

use std::collections::BTreeSet;

use anyhow::Result;
use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::ToTokens;

/// Renames the private functions, moves them to the end in reverse, and lays all out anew. Gives their number too.
pub fn reshuffle(text: &str) -> Result<(String, usize)> {
    let mut file = syn::parse_file(text)?;
    let (private, rest): (Vec<syn::Item>, _) = file
        .items
        .into_iter()
        .partition(|it| private_name(it).is_some());
    let names: BTreeSet<String> = private.iter().filter_map(private_name).collect();
    file.items = rest;
    file.items.extend(private.into_iter().rev());
    let file = syn::parse2(renamed(file.into_token_stream(), &names))?;
    Ok((prettyplease::unparse(&file), names.len()))
}

fn private_name(item: &syn::Item) -> Option<String> {
    match item {
        syn::Item::Fn(it) if matches!(it.vis, syn::Visibility::Inherited) => {
            Some(it.sig.ident.to_string())
        }
        _ => None,
    }
}

fn renamed(tokens: TokenStream, names: &BTreeSet<String>) -> TokenStream {
    let rename = |token: TokenTree| match token {
        TokenTree::Group(it) => Group::new(it.delimiter(), renamed(it.stream(), names)).into(),
        TokenTree::Ident(it) if names.contains(&it.to_string()) => {
            Ident::new(&format!("{it}_moved"), it.span()).into()
        }
        other => other,
    };
    tokens.into_iter().map(rename).collect()
}
