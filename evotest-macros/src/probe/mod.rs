//! Puts probes in a body. One walk numbers its decisions, builds its graph and rewrites it.

mod condition;
mod contract;
mod dialect;
mod excerpt;
pub mod expansion;
mod graph;
pub mod literal;
mod mutant;
mod operand;
mod panic_site;
mod pattern;
mod shadow;
#[cfg(test)]
mod tests;
mod variables;
mod walk;

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use evotest_runtime::model::{Body, BodyKind, Level};
use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::{quote, ToTokens};
use syn::parse::Parse;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Block, Expr, FnArg, ImplItemFn, ReceiverKind, Stmt};

use excerpt::excerpt;
use graph::GraphBuilder;
use walk::Walker;

// rustc loads the macro once for each crate that it compiles, so this counts within one crate.
static NEXT_TARGET: AtomicU32 = AtomicU32::new(0);

/// One expansion of one annotated place.
#[derive(Clone, Copy)]
struct Site {
    id: u32,
    occurrence: u32,
    level: Level,
    /// It reads fields of a packed struct, which a probe must not borrow.
    copies_fields: bool,
}

/// Code with probes in it, and the model of each body in that code, the outermost first.
struct Probed {
    code: TokenStream,
    bodies: Vec<Body>,
}

/// `None` if `item` is not a function with a body.
fn probe_function(site: Site, contracts: TokenStream, item: TokenStream) -> Option<Probed> {
    let mut function: ImplItemFn = dialect::parse(ImplItemFn::parse, item)?;
    let line = line_of(&function.sig.fn_token);
    let name = function.sig.ident.to_string();
    let mut walker = Walker::new(
        site,
        GraphBuilder::new(site, BodyKind::Function, name, line),
    );
    let entry = walker.graph.body.entry;
    let mut enter = probe("enter", quote!(#entry));
    for input in &function.sig.inputs {
        match input {
            FnArg::Receiver(receiver) if matches!(receiver.kind, ReceiverKind::Reference(..)) => {
                let object = &receiver.self_token;
                walker.tracks_fields = true;
                enter = probe("enter_on", quote!(#entry, &*#object));
            }
            FnArg::Receiver(_) => walker.declare("self".to_owned(), Some(line)),
            FnArg::Typed(typed) => walker.bind(&typed.pat),
        }
    }
    let early_returns = walker.mutate_result(&function.sig);
    if site.level != Level::Entry {
        walker.visit_block_mut(&mut function.block);
    }
    prepend(&mut function.block, quote!(#enter; #early_returns));
    let mut bodies = walker.finish();
    if site.level != Level::Entry {
        // A contract is not the code under test, so it gets no mutants.
        let level = site.level.max(Level::Distances);
        let site = Site { level, ..site };
        bodies.extend(contract::enforce(&mut function, contracts, site, line));
    }
    Some(Probed {
        code: function.into_token_stream(),
        bodies,
    })
}

/// Probes only the entry of a function, which needs no parser. `None` if `item` has no body.
fn probe_entry(site: Site, item: TokenStream) -> Option<Probed> {
    let mut tokens: Vec<TokenTree> = item.into_iter().collect();
    let body = body_of(&tokens)?.clone();
    let is_keyword = |token: &TokenTree| matches!(token, TokenTree::Ident(word) if word == "fn");
    let keyword = tokens.iter().position(is_keyword)?;
    let name = tokens[keyword + 1].to_string();
    let graph = GraphBuilder::new(site, BodyKind::Function, name, line_of(&tokens[keyword]));
    let entry = graph.body.entry;
    let enter = probe("enter", quote!(#entry));
    let statements = body.stream();
    let mut probed = Group::new(Delimiter::Brace, quote!(#enter; #statements));
    probed.set_span(body.span());
    *tokens.last_mut()? = probed.into();
    Some(Probed {
        code: tokens.into_iter().collect(),
        bodies: vec![graph.body],
    })
}

fn body_of(function: &[TokenTree]) -> Option<&Group> {
    match function.last()? {
        TokenTree::Group(body) if body.delimiter() == Delimiter::Brace => Some(body),
        _ => None,
    }
}

/// `None` if `tokens` are not statements, or are to have no probes.
fn probe_statements(site: Site, tokens: TokenStream) -> Option<Probed> {
    if site.level == Level::Entry {
        return None;
    }
    let mut statements = dialect::parse(Block::parse_within, tokens)?;
    let line = line_of(statements.first()?);
    let mut walker = Walker::new(
        site,
        GraphBuilder::new(site, BodyKind::Macro, String::new(), line),
    );
    for statement in &mut statements {
        walker.visit_stmt_mut(statement);
    }
    Some(Probed {
        code: quote!(#(#statements)*),
        bodies: walker.finish(),
    })
}

/// The first of `count` new points.
fn reserve_targets(count: usize) -> u32 {
    NEXT_TARGET.fetch_add(count as u32, Relaxed)
}

/// A call of the runtime's probe `name`.
fn probe(name: &str, arguments: TokenStream) -> TokenStream {
    let name = syn::Ident::new(name, Span::call_site());
    quote!(::__evotest_runtime::probe::#name(#arguments))
}

fn edge(target: u32) -> TokenStream {
    probe("edge", quote!(#target))
}

fn prepend(block: &mut Block, call: TokenStream) {
    let statement = Stmt::Expr(Expr::Verbatim(call), Some(Default::default()));
    block.stmts.insert(0, statement);
}

#[cfg(not(test))]
fn line_of(tokens: &impl Spanned) -> u32 {
    tokens.span().unwrap().line() as u32
}

/// A unit test has no compiler to ask.
#[cfg(test)]
fn line_of(tokens: &impl Spanned) -> u32 {
    tokens.span().start().line as u32
}
