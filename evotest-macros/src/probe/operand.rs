//! Knows which expressions compare two things, and puts probes on those things.

use evotest_runtime::model::{Constant, Relation};
use proc_macro2::TokenStream;
use quote::{quote, ToTokens};
use syn::visit_mut::VisitMut;
use syn::{BinOp, Expr, ExprBinary, ExprMethodCall, UnOp};

use super::literal::{bare, is_wrapper, of_expr};
use super::state::Walker;
use super::tokens::probe;

/// The left and the right operand of a comparison, where they are literals and so need no probe.
pub type LiteralOperands = (Option<Constant>, Option<Constant>);

/// Whether evaluating `expr` once more changes nothing and runs none of the user's code but `Deref`.
pub fn is_pure(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Path(_) | Expr::Lit(_) => true,
        Expr::Field(field) => is_pure(&field.base),
        Expr::Reference(reference) => reference.mutability.is_none() && is_pure(&reference.expr),
        Expr::Unary(unary) => matches!(unary.op, UnOp::Deref(_)) && is_pure(&unary.expr),
        _ => false,
    }
}

/// Whether `expr` is a field, or an item of one.
pub fn is_in_field(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Field(_) => true,
        Expr::Index(item) => is_in_field(&item.expr),
        _ => false,
    }
}

pub fn is_compound_assignment(operator: &BinOp) -> bool {
    let text = operator.to_token_stream().to_string();
    text.ends_with('=') && !["==", "!=", "<=", ">="].contains(&text.as_str())
}

fn operator_relation(operator: &BinOp) -> Option<Relation> {
    Some(match operator {
        BinOp::Eq(_) => Relation::Equal,
        BinOp::Ne(_) => Relation::NotEqual,
        BinOp::Lt(_) => Relation::Less,
        BinOp::Le(_) => Relation::LessOrEqual,
        BinOp::Gt(_) => Relation::Greater,
        BinOp::Ge(_) => Relation::GreaterOrEqual,
        _ => return None,
    })
}

/// The relation that a method with a name from std tests, with the right operand if the name implies one.
fn method_relation(call: &ExprMethodCall) -> Option<(Relation, Option<Constant>)> {
    let class = |ranges: &[u8]| Some((Relation::InClass, Some(Constant::Text(ranges.to_vec()))));
    let name = call.method.to_string();
    let argument = call.args.first().map(bare);
    let relation = match (name.as_str(), argument, call.args.len()) {
        (_, Some(Expr::Closure(_)), _) => return None,
        ("starts_with" | "strip_prefix", _, 1) => Relation::StartsWith,
        ("ends_with" | "strip_suffix", _, 1) => Relation::EndsWith,
        ("contains" | "contains_key" | "find" | "rfind" | "split_once" | "rsplit_once", _, 1) => {
            Relation::Contains
        }
        ("get", Some(key), 1)
            if matches!(key, Expr::Reference(_))
                || matches!(of_expr(key), Some(Constant::Text(_))) =>
        {
            Relation::Contains
        }
        ("eq_ignore_ascii_case", _, 1) => Relation::EqualIgnoringCase,
        ("eq" | "cmp", _, 1) => Relation::Equal,
        ("is_empty", _, 0) => Relation::IsEmpty,
        ("parse", _, 0) => Relation::Parses,
        ("is_ascii_digit" | "is_numeric", _, 0) => return class(b"09"),
        ("is_ascii_hexdigit", _, 0) => return class(b"09afAF"),
        ("is_ascii_alphabetic" | "is_alphabetic", _, 0) => return class(b"azAZ"),
        ("is_ascii_alphanumeric" | "is_alphanumeric", _, 0) => return class(b"azAZ09"),
        ("is_ascii_lowercase" | "is_lowercase", _, 0) => return class(b"az"),
        ("is_ascii_uppercase" | "is_uppercase", _, 0) => return class(b"AZ"),
        ("is_ascii_whitespace" | "is_whitespace", _, 0) => return class(b"  \t\n"),
        ("is_ascii_punctuation", _, 0) => return class(b"!/:@[`{~"),
        ("is_ascii_control" | "is_control", _, 0) => return class(b"\0\x1f"),
        _ => return None,
    };
    Some((relation, None))
}

pub fn relation_of(expr: &Expr) -> Option<Relation> {
    match expr {
        Expr::Binary(binary) => operator_relation(&binary.op),
        Expr::MethodCall(call) => method_relation(call).map(|(relation, _)| relation),
        _ => None,
    }
}

/// Puts a probe on one side of a comparison, and leaves the deciding to the original operator.
fn tap_compared(target: u32, side: u32, operand: &mut Expr, copies_fields: bool) {
    match operand {
        _ if copies_fields && is_in_field(operand) => {
            *operand = Expr::Verbatim(probe("owned_operand", quote!(#target, #side, #operand)));
        }
        // Through a generic function, a constructor's argument would lose its coercion.
        Expr::Call(call) if is_wrapper(&call.func) => {
            for argument in call.args.iter_mut().filter(|argument| is_pure(argument)) {
                let note = probe("note_operand", quote!(#target, #side, &#argument));
                *argument = Expr::Verbatim(quote!({ #note; #argument }));
            }
        }
        _ => {
            let tapped = probe("operand", quote!(#target, #side, &(#operand)));
            *operand = Expr::Verbatim(quote!((*#tapped)));
        }
    }
}

/// Puts a probe on a receiver or an argument. A place must not be moved, so its probe is returned, to run beforehand.
fn tap_passed(target: u32, side: u32, operand: &mut Expr) -> Option<TokenStream> {
    if is_pure(operand) {
        return Some(probe("note_operand", quote!(#target, #side, &#operand)));
    }
    let tapped = match bare(operand) {
        Expr::Index(_) | Expr::Field(_) | Expr::Unary(_) => {
            let borrowed = probe("operand", quote!(#target, #side, &#operand));
            quote!((*#borrowed))
        }
        _ => probe("owned_operand", quote!(#target, #side, #operand)),
    };
    *operand = Expr::Verbatim(tapped);
    None
}

impl Walker {
    /// Walks the sides of a comparison, and puts probes on those that are not literals.
    pub fn tap_comparison(&mut self, target: u32, binary: &mut ExprBinary) -> LiteralOperands {
        let left = of_expr(&binary.left);
        let right = of_expr(&binary.right);
        self.visit_expr_mut(&mut binary.left);
        if left.is_none() {
            tap_compared(target, 0, &mut binary.left, self.site.copies_fields);
        }
        self.visit_expr_mut(&mut binary.right);
        if right.is_none() {
            tap_compared(target, 1, &mut binary.right, self.site.copies_fields);
        }
        (left, right)
    }

    /// Walks a call such as `text.contains(key)`, and puts probes on its operands. Also gives the call's new tokens.
    pub fn tap_call(
        &mut self,
        target: u32,
        call: &mut ExprMethodCall,
    ) -> (LiteralOperands, TokenStream) {
        let left = of_expr(&call.receiver);
        let implied = method_relation(call).and_then(|(_, implied)| implied);
        let right = implied.or_else(|| of_expr(call.args.first()?));
        let mut notes = Vec::new();
        let operands = std::iter::once(&mut *call.receiver).chain(&mut call.args);
        for (side, (operand, literal)) in (0..).zip(operands.zip([&left, &right])) {
            let grouped = matches!(operand, Expr::Group(_));
            self.visit_expr_mut(operand);
            if literal.is_none() && !grouped {
                notes.extend(tap_passed(target, side, operand));
            }
        }
        let tapped = quote!((({ #(#notes;)* }, #call).1));
        ((left, right), tapped)
    }
}
