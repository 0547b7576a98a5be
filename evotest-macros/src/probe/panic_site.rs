//! Puts probes on the operands of arithmetic and indexing, so that the search can aim at their panics.

use evotest_runtime::model::{PanicCause, PanicSite};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, ToTokens};
use syn::spanned::Spanned;
use syn::{Expr, Lit};

use super::graph::reserve_targets;
use super::literal::bare;
use super::mutant::is_constant;
use super::operand::{is_compound_assignment, is_pure};
use super::state::Walker;
use super::tokens::{line_of, probe, wrap};

/// What must be known of an operation that may panic, before other probes are put in it.
pub struct Watch {
    cause: PanicCause,
    /// The left operand, if that is a place which must not be moved.
    place: Option<TokenStream>,
    /// The spans of the two operands, so that a panic keeps its line.
    spans: [Span; 2],
}

fn cause_of(operation: &str) -> Option<PanicCause> {
    Some(match operation.trim_end_matches('=') {
        "+" | "checked_add" => PanicCause::Add,
        "-" | "checked_sub" => PanicCause::Subtract,
        "*" | "checked_mul" => PanicCause::Multiply,
        "/" | "%" => PanicCause::Divide,
        "<<" | ">>" => PanicCause::Shift,
        _ => return None,
    })
}

fn is_no_integer(operand: &Expr) -> bool {
    matches!(bare(operand), Expr::Lit(it) if !matches!(it.lit, Lit::Int(_) | Lit::Byte(_)))
}

impl Walker {
    /// Tells whether `expr` is a panic site to probe. Like mutants, these probes go first if a body does not compile.
    pub fn panic_site_in(&self, expr: &Expr) -> Option<Watch> {
        let (cause, left, right, is_place) = match expr {
            Expr::Binary(it) => {
                let cause = cause_of(&it.op.to_token_stream().to_string())?;
                (cause, &*it.left, &*it.right, is_compound_assignment(&it.op))
            }
            Expr::Index(it) => (PanicCause::Index, &*it.expr, &*it.index, true),
            Expr::MethodCall(it) if it.args.len() == 1 => (
                cause_of(&it.method.to_string())?,
                &*it.receiver,
                &it.args[0],
                true,
            ),
            _ => return None,
        };
        let is_fixed = is_constant(right)
            && (is_constant(left) || matches!(cause, PanicCause::Divide | PanicCause::Shift));
        let is_unreadable = is_place && (!is_pure(left) || self.site.copies_fields);
        let is_excluded = is_fixed || is_unreadable || is_no_integer(left) || is_no_integer(right);
        (self.mutates() && !is_excluded).then(|| Watch {
            cause,
            place: is_place.then(|| left.to_token_stream()),
            spans: [left.span(), right.span()],
        })
    }

    pub fn watch_panic_site(&mut self, expr: &mut Expr, watch: Watch) {
        let target = reserve_targets(1);
        self.graph.body.panic_sites.push(PanicSite {
            target,
            block: self.graph.current,
            line: line_of(&watch.spans[0]),
        });
        let right = match expr {
            Expr::Binary(it) => {
                if watch.place.is_none() {
                    let left = &it.left;
                    let call = probe("left_operand", quote!(#target, #left));
                    wrap(&mut it.left, call, watch.spans[0]);
                }
                &mut *it.right
            }
            Expr::Index(it) => &mut *it.index,
            Expr::MethodCall(it) => &mut it.args[0],
            _ => return,
        };
        let note = match watch.place {
            Some(place) => probe("note_left_operand", quote!(#target, &#place)),
            None => quote!(()),
        };
        let cause = format_ident!("{}", format!("{:?}", watch.cause));
        let call = probe(
            "panic_site",
            quote!(#target, ::__evotest_runtime::model::PanicCause::#cause, #note, #right),
        );
        wrap(right, call, watch.spans[1]);
    }
}
