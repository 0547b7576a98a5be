//! What is checked on the way into a function and on the way out: `requires`, `ensures`, and its diagram.

use evotest_runtime::model::{Body, BodyKind, BROKEN_CONTRACT};
use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::{quote, ToTokens};
use syn::visit_mut::VisitMut;
use syn::{Expr, ImplItemFn, ReturnType};

use super::graph::ExpandedSite;
use super::state::Walker;
use super::tokens::{block_of, probe};

/// Wraps a probed function in the checks that `clauses` name, and gives a body for each.
///
/// A condition has probes of its own, which lead the search to meet a `requires`, to break an `ensures`,
/// and through the guards of a diagram.
pub fn enforce(
    function: &mut ImplItemFn,
    clauses: TokenStream,
    site: ExpandedSite,
    line: u32,
) -> Vec<Body> {
    let tokens: Vec<TokenTree> = clauses.into_iter().collect();
    let mut before = TokenStream::new();
    let mut after = TokenStream::new();
    let mut bodies = Vec::new();
    let mut result = syn::Ident::new("ret", Span::call_site());
    let prediction = syn::Ident::new("told", Span::mixed_site());
    for clause in tokens.chunks(2) {
        let [TokenTree::Ident(kind), TokenTree::Group(text)] = clause else {
            continue;
        };
        result.set_span(kind.span());
        if kind == "conform" {
            let conform = probe("conform", quote!(&#prediction, &#text));
            after.extend(quote!(#conform;));
            continue;
        }
        let Ok(mut code) = syn::parse2::<Expr>(text.stream()) else {
            continue;
        };
        let mut walker = Walker::new(site, BodyKind::Contract, kind.to_string(), line);
        let entry = walker.graph.body.entry;
        let enter = probe("enter", quote!(#entry));
        if kind == "foretell" {
            walker.visit_expr_mut(&mut code);
            let foretell = probe("foretell", quote!(&|| { #enter; #code }));
            before.extend(quote!(let #prediction = #foretell;));
        } else {
            let message = format!("{BROKEN_CONTRACT}`{}`", code.to_token_stream());
            let holds = walker.graph.block();
            let fails = walker.graph.block();
            walker.branch(&mut code, holds, fails, &mut None);
            if kind == "requires" {
                let refuse = probe("refuse", quote!());
                before.extend(quote!(#enter; if !(#code) { #refuse; }));
            } else {
                let breach = probe("breach", quote!(#message));
                after.extend(quote!(#enter; if !(#code) { #breach; }));
            }
        }
        bodies.extend(walker.finish());
    }
    if !bodies.is_empty() {
        let statements = if after.is_empty() {
            let block = &function.block;
            quote!(#before #block)
        } else {
            let run = outcome(function);
            quote!(#before let #result #run; #after #result)
        };
        function.block = block_of(statements);
    }
    bodies
}

/// The tokens that follow `let ret`, and give it the function's result even if the body uses `return`.
fn outcome(function: &ImplItemFn) -> TokenStream {
    let block = &function.block;
    let output = match &function.sig.output {
        ReturnType::Type(_, ty) if !ty.to_token_stream().to_string().contains("impl ") => vec![ty],
        _ => Vec::new(),
    };
    if function.sig.asyncness.is_some() {
        quote!(#(: #output)* = async #block.await)
    } else if function.sig.constness.is_some() {
        // A `const fn` cannot call a closure. It cannot use `?` either, so only `return` needs rewriting.
        let block = returns_as_breaks(block.to_token_stream());
        quote!(#(: #output)* = 'body: #block)
    } else {
        let once = probe("once", quote!(|| #(-> #output)* #block));
        quote!(= #once)
    }
}

/// Turns each `return` into a `break` out of the labelled body.
fn returns_as_breaks(tokens: TokenStream) -> TokenStream {
    let replace = |token: TokenTree| match token {
        TokenTree::Ident(word) if word == "return" => quote!(break 'body),
        TokenTree::Group(group) => {
            let mut changed = Group::new(group.delimiter(), returns_as_breaks(group.stream()));
            changed.set_span(group.span());
            changed.into_token_stream()
        }
        other => other.into_token_stream(),
    };
    tokens.into_iter().map(replace).collect()
}
