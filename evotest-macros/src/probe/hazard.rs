//! Puts probes on the operands of arithmetic and indexing, so that the search can aim at their panics.

use evotest_runtime::model::{Hazard, Peril};
use proc_macro2::{Delimiter, Group, Span, TokenStream};
use quote::{format_ident, quote, ToTokens};
use syn::spanned::Spanned;
use syn::{Expr, Lit};

use super::literal::bare;
use super::mutant::is_constant;
use super::operand::is_pure;
use super::walk::{is_compound_assignment, Walker};
use super::{line_of, probe, reserve_points};

/// What must be known of an operation before other probes are put in it.
pub struct Watch {
    peril: Peril,
    /// The left operand, if that is a place which must not be moved.
    place: Option<TokenStream>,
    /// Of the two operands, so that a panic keeps its line.
    spans: [Span; 2],
}

fn peril_of(operation: &str) -> Option<Peril> {
    Some(match operation.trim_end_matches('=') {
        "+" | "checked_add" => Peril::Add,
        "-" | "checked_sub" => Peril::Subtract,
        "*" | "checked_mul" => Peril::Multiply,
        "/" | "%" => Peril::Divide,
        "<<" | ">>" => Peril::Shift,
        _ => return None,
    })
}

fn is_no_integer(operand: &Expr) -> bool {
    matches!(bare(operand), Expr::Lit(it) if !matches!(it.lit, Lit::Int(_) | Lit::Byte(_)))
}

fn wrap(operand: &mut Expr, call: TokenStream, span: Span) {
    let mut group = Group::new(Delimiter::Parenthesis, call);
    group.set_span(span);
    *operand = Expr::Verbatim(group.into_token_stream());
}

impl Walker {
    /// Like mutants, these probes are the first to go if a body does not compile.
    pub fn hazard_in(&self, expr: &Expr) -> Option<Watch> {
        let (peril, left, right, is_place) = match expr {
            Expr::Binary(it) => {
                let peril = peril_of(&it.op.to_token_stream().to_string())?;
                (peril, &*it.left, &*it.right, is_compound_assignment(&it.op))
            }
            Expr::Index(it) => (Peril::Index, &*it.expr, &*it.index, true),
            Expr::MethodCall(it) if it.args.len() == 1 => (
                peril_of(&it.method.to_string())?,
                &*it.receiver,
                &it.args[0],
                true,
            ),
            _ => return None,
        };
        let is_fixed = is_constant(right)
            && (is_constant(left) || matches!(peril, Peril::Divide | Peril::Shift));
        let is_unreadable = is_place && (!is_pure(left) || self.site.copies_fields);
        let is_excluded = is_fixed || is_unreadable || is_no_integer(left) || is_no_integer(right);
        (self.mutates() && !is_excluded).then(|| Watch {
            peril,
            place: is_place.then(|| left.to_token_stream()),
            spans: [left.span(), right.span()],
        })
    }

    pub fn watch_hazard(&mut self, expr: &mut Expr, watch: Watch) {
        let point = reserve_points(1);
        self.graph.body.hazards.push(Hazard {
            point,
            block: self.graph.current,
            line: line_of(&watch.spans[0]),
        });
        let right = match expr {
            Expr::Binary(it) => {
                if watch.place.is_none() {
                    let left = &it.left;
                    let call = probe("stake", quote!(#point, #left));
                    wrap(&mut it.left, call, watch.spans[0]);
                }
                &mut *it.right
            }
            Expr::Index(it) => &mut *it.index,
            Expr::MethodCall(it) => &mut it.args[0],
            _ => return,
        };
        let note = match watch.place {
            Some(place) => probe("note_stake", quote!(#point, &#place)),
            None => quote!(()),
        };
        let peril = format_ident!("{}", format!("{:?}", watch.peril));
        let call = probe(
            "hazard",
            quote!(#point, ::__evotest_runtime::model::Peril::#peril, #note, #right),
        );
        wrap(right, call, watch.spans[1]);
    }
}
