//! What is checked on the way into a function and on the way out: `requires`, `ensures`, and its diagram.

use evotest_runtime::model::{Body, BodyKind, BROKEN_CONTRACT};
use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::{quote, ToTokens};
use syn::visit_mut::VisitMut;
use syn::{Expr, ImplItemFn, ReturnType};

use super::graph::Graph;
use super::walk::{block_of, Walker};
use super::{probe, Site};

/// Wraps a probed function in the checks that `arguments` name, and gives a body for each.
///
/// A condition has probes of its own, which lead the search to meet a `requires`, to break an `ensures`,
/// and through the guards of a diagram.
pub fn enforce(
    function: &mut ImplItemFn,
    arguments: TokenStream,
    site: Site,
    line: u32,
) -> Vec<Body> {
    let tokens: Vec<TokenTree> = arguments.into_iter().skip(2).collect();
    let (mut before, mut after, mut bodies) = (TokenStream::new(), TokenStream::new(), Vec::new());
    let (mut result, told) = (
        syn::Ident::new("ret", Span::call_site()),
        syn::Ident::new("told", Span::mixed_site()),
    );
    for clause in tokens.chunks(2) {
        let [TokenTree::Ident(kind), TokenTree::Group(text)] = clause else {
            continue;
        };
        result.set_span(kind.span());
        if kind == "conform" {
            let conform = probe("conform", quote!(&#told, &#text));
            after.extend(quote!(#conform;));
            continue;
        }
        let Ok(mut code) = syn::parse2::<Expr>(text.stream()) else {
            continue;
        };
        let mut walker = Walker::new(
            site,
            Graph::new(site, BodyKind::Contract, kind.to_string(), line),
        );
        let entry = walker.graph.body.entry;
        let enter = probe("enter", quote!(#entry));
        if kind == "foretell" {
            walker.visit_expr_mut(&mut code);
            let foretell = probe("foretell", quote!(&|| { #enter; #code }));
            before.extend(quote!(let #told = #foretell;));
        } else {
            let message = format!("{BROKEN_CONTRACT}`{}`", code.to_token_stream());
            let [holds, fails] = [(); 2].map(|()| walker.graph.block());
            walker.branch(&mut code, holds, fails, &mut None);
            let (checks, verdict) = if kind == "requires" {
                (&mut before, probe("refuse", quote!()))
            } else {
                (&mut after, probe("breach", quote!(#message)))
            };
            checks.extend(quote!(#enter; if !(#code) { #verdict; }));
        }
        bodies.extend(walker.finish());
    }
    if !bodies.is_empty() {
        let (block, run) = (&function.block, outcome(function));
        function.block = block_of(if after.is_empty() {
            quote!(#before #block)
        } else {
            quote!(#before let #result #run; #after #result)
        });
    }
    bodies
}

/// What follows `let ret`, so that it gets the function's result even from a `return`.
fn outcome(function: &ImplItemFn) -> TokenStream {
    let block = &function.block;
    let output = match &function.sig.output {
        ReturnType::Type(_, ty) if !ty.to_token_stream().to_string().contains("impl ") => vec![ty],
        _ => Vec::new(),
    };
    if function.sig.asyncness.is_some() {
        quote!(#(: #output)* = async #block.await)
    } else if function.sig.constness.is_some() {
        // It cannot call a closure. Nor can it use `?`.
        let block = breaking(block.to_token_stream());
        quote!(#(: #output)* = 'body: #block)
    } else {
        let once = probe("once", quote!(|| #(-> #output)* #block));
        quote!(= #once)
    }
}

fn breaking(tokens: TokenStream) -> TokenStream {
    let replace = |token: TokenTree| match token {
        TokenTree::Ident(word) if word == "return" => quote!(break 'body),
        TokenTree::Group(group) => {
            let mut changed = Group::new(group.delimiter(), breaking(group.stream()));
            changed.set_span(group.span());
            changed.into_token_stream()
        }
        other => other.into_token_stream(),
    };
    tokens.into_iter().map(replace).collect()
}
