//! Puts probes in a body. One walk numbers its decisions, builds its graph and rewrites it.

mod condition;
mod contract;
mod graph;
pub mod literal;
mod mutant;
mod pattern;
mod variables;
mod walk;

use std::collections::BTreeMap;
use std::fs::OpenOptions;
use std::io::Write;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex};

use evotest_runtime::model::{
    Body, BodyKind, Level, DOC_MARKER, DOC_VARIABLE, MODEL_FILE_VARIABLE,
};
use evotest_runtime::protocol::Setup;
use evotest_runtime::wire::Wire;
use proc_macro2::{Span, TokenStream};
use quote::{quote, ToTokens};
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Block, Expr, FnArg, ImplItemFn, ReceiverKind, Stmt};

use graph::Graph;
use walk::Walker;

// rustc loads the macro once for each crate that it compiles, so these count within one crate.
static NEXT_POINT: AtomicU32 = AtomicU32::new(0);
static EXPANSIONS: Mutex<BTreeMap<u32, u32>> = Mutex::new(BTreeMap::new());

/// The bodies of each site and occurrence.
type Model = BTreeMap<(u32, u32), Vec<Body>>;

/// Set for a build of the crate's own tests, whose points must be those of the worker.
static EARLIER: LazyLock<Option<Model>> = LazyLock::new(|| {
    let mut model = Model::new();
    for body in Setup::from_environment()?
        .bodies
        .into_iter()
        .filter(|body| body.kind != BodyKind::Contract)
    {
        model
            .entry((body.site, body.occurrence))
            .or_default()
            .push(body);
    }
    Some(model)
});

/// One expansion of one annotated place.
#[derive(Clone, Copy)]
struct Site {
    id: u32,
    occurrence: u32,
    level: Level,
}

impl Site {
    fn next(arguments: TokenStream) -> Option<Self> {
        let mut numbers = arguments
            .into_iter()
            .map(|token| token.to_string().parse::<u32>().ok());
        let (id, level) = (
            numbers.next()??,
            *Level::ALL.get(numbers.next()?? as usize)?,
        );
        let mut expansions = EXPANSIONS.lock().ok()?;
        let count = expansions.entry(id).or_default();
        *count += 1;
        if let Some(earlier) = &*EARLIER {
            NEXT_POINT.store(earlier.get(&(id, *count - 1))?[0].entry, Relaxed);
        }
        Some(Self {
            id,
            occurrence: *count - 1,
            level,
        })
    }
}

/// `None` if the function is to stay as it is.
pub fn function(arguments: TokenStream, item: TokenStream) -> Option<TokenStream> {
    let site = Site::next(arguments.clone())?;
    if std::env::var_os(DOC_VARIABLE).is_some() {
        let marker = format!("{DOC_MARKER}{}:{}", site.id, site.occurrence);
        return Some(quote!(#[doc = #marker] #item));
    }
    let mut function: ImplItemFn = syn::parse2(item).ok()?;
    let line = line_of(&function.sig.fn_token);
    let mut walker = Walker::new(
        site,
        Graph::new(
            site,
            BodyKind::Function,
            function.sig.ident.to_string(),
            line,
        ),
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
    let early = walker.mutate_result(&function.sig);
    if site.level != Level::Entry {
        walker.visit_block_mut(&mut function.block);
    }
    prepend(&mut function.block, quote!(#enter; #early));
    let mut bodies = walker.finish();
    if site.level != Level::Entry && EARLIER.is_none() {
        bodies.extend(contract::enforce(
            &mut function,
            arguments,
            Site {
                level: site.level.max(Level::Distances),
                ..site
            },
            line,
        ));
    }
    save(bodies)?;
    Some(function.into_token_stream())
}

pub fn statements(arguments: TokenStream, tokens: TokenStream) -> Option<TokenStream> {
    let site = Site::next(arguments).filter(|site| site.level != Level::Entry)?;
    let mut statements = Block::parse_within.parse2(tokens).ok()?;
    let mut walker = Walker::new(
        site,
        Graph::new(
            site,
            BodyKind::Macro,
            String::new(),
            line_of(statements.first()?),
        ),
    );
    statements
        .iter_mut()
        .for_each(|statement| walker.visit_stmt_mut(statement));
    save(walker.finish())?;
    Some(quote!(#(#statements)*))
}

/// `None` if the bodies cannot be made known, and so must have no probes.
fn save(bodies: Vec<Body>) -> Option<()> {
    if let Some(earlier) = &*EARLIER {
        return (*earlier.get(&(bodies[0].site, bodies[0].occurrence))? == bodies).then_some(());
    }
    let mut bytes = Vec::new();
    bodies.iter().for_each(|body| body.put(&mut bytes));
    let mut file = OpenOptions::new()
        .append(true)
        .open(std::env::var_os(MODEL_FILE_VARIABLE)?)
        .ok()?;
    file.write_all(&bytes).ok()
}

fn reserve_points(count: usize) -> u32 {
    NEXT_POINT.fetch_add(count as u32, Relaxed)
}

/// A call of the runtime's probe `name`.
fn probe(name: &str, arguments: TokenStream) -> TokenStream {
    let name = syn::Ident::new(name, Span::call_site());
    quote!(::__evotest_runtime::probe::#name(#arguments))
}

fn edge(point: u32) -> TokenStream {
    probe("edge", quote!(#point))
}

fn prepend(block: &mut Block, call: TokenStream) {
    block.stmts.insert(
        0,
        Stmt::Expr(Expr::Verbatim(call), Some(Default::default())),
    );
}

fn line_of(tokens: &impl Spanned) -> u32 {
    tokens.span().unwrap().line() as u32
}

/// Source text, on one line and cut to a length that suits a label.
fn excerpt(tokens: &impl ToTokens) -> String {
    const LIMIT: usize = 60;
    let text = tight(&tokens.to_token_stream().to_string().replace(" :: ", "::"));
    match text.char_indices().nth(LIMIT) {
        Some((end, _)) => format!("{} ..", &text[..end]),
        None => text,
    }
}

/// Printed tokens on one line, without the spaces that would make a turbofish read as two comparisons.
fn tight(printed: &str) -> String {
    let (mut text, mut depth) = (String::new(), 0);
    for word in printed.split_whitespace() {
        let is_bracket = text.ends_with('<') || word.starts_with(['<', '>']);
        let is_call = text.ends_with('>')
            && !text.ends_with(" >")
            && !text.ends_with(" >>")
            && word.starts_with('(');
        if !(text.is_empty()
            || depth > 0 && is_bracket
            || is_call
            || word == "?"
            || word == "<" && text.ends_with("::"))
        {
            text.push(' ');
        }
        text.push_str(word);
        if depth > 0 || text.ends_with("::<") {
            depth = (depth + word.matches('<').count()).saturating_sub(word.matches('>').count());
        }
    }
    text
}
