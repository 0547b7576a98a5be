//! `requires` and `ensures`: conditions that are checked on the way into a function, and on the way out.

use evotest_runtime::model::{Body, BodyKind, BROKEN_CONTRACT};
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{quote, ToTokens};
use syn::{Expr, ImplItemFn, ReturnType};

use super::graph::Graph;
use super::walk::{block_of, Walker};
use super::{probe, Site};

/// Wraps a probed function in the checks that `arguments` name, and gives a body for each.
///
/// A condition has probes of its own, which lead the search to meet a `requires` and to break an `ensures`.
pub fn enforce(function: &mut ImplItemFn, arguments: TokenStream, site: Site, line: u32) -> Vec<Body> {
    let tokens: Vec<TokenTree> = arguments.into_iter().skip(2).collect();
    let (mut before, mut after, mut bodies) = (TokenStream::new(), TokenStream::new(), Vec::new());
    let mut result = syn::Ident::new("ret", Span::call_site());
    for clause in tokens.chunks(2) {
        let [TokenTree::Ident(kind), TokenTree::Group(text)] = clause else { continue };
        let Ok(mut condition) = syn::parse2::<Expr>(text.stream()) else { continue };
        let message = format!("{BROKEN_CONTRACT}`{}`", condition.to_token_stream());
        let mut walker = Walker::new(site, Graph::new(site, BodyKind::Contract, kind.to_string(), line));
        let [holds, fails] = [(); 2].map(|()| walker.graph.block());
        walker.branch(&mut condition, holds, fails, &mut None);
        let (entry, verdict) = (
            walker.graph.body.entry,
            if kind == "requires" { probe("refuse", quote!()) } else { probe("breach", quote!(#message)) },
        );
        let enter = probe("enter", quote!(#entry));
        result.set_span(kind.span());
        (if kind == "requires" { &mut before } else { &mut after })
            .extend(quote!(#enter; if !(#condition) { #verdict; }));
        bodies.extend(walker.finish());
    }
    let block = &function.block;
    let output = Some(&function.sig.output).filter(
        |output| matches!(output, ReturnType::Type(_, ty) if !ty.to_token_stream().to_string().contains("impl ")),
    );
    let run = if function.sig.asyncness.is_some() {
        quote!(async #block.await)
    } else {
        probe("once", quote!(|| #output #block))
    };
    if !bodies.is_empty() {
        function.block = block_of(if after.is_empty() {
            quote!(#before #block)
        } else {
            quote!(#before let #result = #run; #after #result)
        });
    }
    bodies
}
