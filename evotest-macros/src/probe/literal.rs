//! Reads the values of literals, and of the few expressions that are as good as one.

use evotest_runtime::model::Constant;
use syn::{Expr, ExprRange, Lit, RangeLimits, UnOp};

pub fn of_literal(literal: &Lit) -> Option<Constant> {
    Some(match literal {
        Lit::Str(text) => Constant::Text(text.value().into_bytes()),
        Lit::ByteStr(bytes) => Constant::Text(bytes.value()),
        Lit::Byte(byte) => Constant::Char(byte.value().into()),
        Lit::Char(character) => Constant::Char(character.value()),
        Lit::Int(number) if number.suffix().starts_with('f') => {
            Constant::Float(number.base10_parse().ok()?)
        }
        // The upper half of `u128` wraps, as it does in the probes.
        Lit::Int(number) => Constant::Int(
            number
                .base10_parse::<i128>()
                .or_else(|_| number.base10_parse::<u128>().map(|n| n as i128))
                .ok()?,
        ),
        Lit::Float(number) => Constant::Float(number.base10_parse().ok()?),
        Lit::Bool(flag) => Constant::Int(flag.value.into()),
        _ => return None,
    })
}

/// Looks through parentheses, `&`, `-`, `Some` and `Ok`, as the probes do at run time.
pub fn of_expr(expr: &Expr) -> Option<Constant> {
    match bare(expr) {
        Expr::Lit(literal) => of_literal(&literal.lit),
        Expr::Reference(reference) => of_expr(&reference.expr),
        Expr::Range(range) => of_range(range),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => match of_expr(&unary.expr)? {
            Constant::Int(n) => Some(Constant::Int(n.wrapping_neg())),
            Constant::Float(x) => Some(Constant::Float(-x)),
            _ => None,
        },
        Expr::Call(call) if is_wrapper(&call.func) && call.args.len() == 1 => {
            of_expr(&call.args[0])
        }
        _ => None,
    }
}

pub fn of_range(range: &ExprRange) -> Option<Constant> {
    let low = range.start.as_deref().map_or(Some(i128::MIN), integer)?;
    let high = range.end.as_deref().map_or(Some(i128::MAX), integer)?;
    let last = match range.limits {
        RangeLimits::HalfOpen(_) => high.saturating_sub(1),
        RangeLimits::Closed(_) => high,
    };
    Some(Constant::Range(low, last))
}

pub fn integer(expr: &Expr) -> Option<i128> {
    match of_expr(expr)? {
        Constant::Int(n) => Some(n),
        Constant::Char(character) => Some(u32::from(character).into()),
        _ => None,
    }
}

pub fn is_wrapper(function: &Expr) -> bool {
    matches!(function, Expr::Path(path) if path.path.is_ident("Some") || path.path.is_ident("Ok"))
}

/// The expression inside any parentheses.
pub fn bare(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(inner) => bare(&inner.expr),
        Expr::Group(inner) => bare(&inner.expr),
        _ => expr,
    }
}
