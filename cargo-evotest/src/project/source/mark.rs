//! Reads the arguments of the `#[evotest]` attribute. Invalid arguments are reported by the macro itself.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::meta::ParseNestedMeta;
use syn::punctuated::Punctuated;
use syn::{Expr, Lit, Meta, RangeLimits, Token, UnOp};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mark {
    pub skip: bool,
    /// The name of each restricted parameter, with the least and the greatest value to pass for it.
    pub ranges: Vec<(String, i128, i128)>,
    /// The name of each fixed type parameter, with the source text of the type to use for it.
    pub types: Vec<(String, String)>,
    /// Each contract, as `requires` or `ensures` and the source text of its condition.
    pub contracts: Vec<(String, String)>,
    pub statechart: Option<String>,
    pub observer: Option<String>,
    pub activity: Option<String>,
}

impl Mark {
    /// Parses the tokens between an attribute's brackets. Returns `None` unless it is a valid `#[evotest]` attribute.
    pub fn read(attribute: TokenStream) -> Option<Self> {
        Self::of_meta(&syn::parse2(attribute).ok()?)
    }

    fn of_meta(meta: &Meta) -> Option<Self> {
        if meta.path().is_ident("cfg_attr") {
            let inner = meta
                .require_list()
                .ok()?
                .parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)
                .ok()?;
            return inner.iter().skip(1).find_map(Self::of_meta);
        }
        if meta.path().segments.last()?.ident != "evotest" {
            return None;
        }
        let mut mark = Self::default();
        if let Meta::List(list) = meta {
            list.parse_nested_meta(|argument| mark.read_argument(&argument))
                .ok()?;
        }
        Some(mark)
    }

    fn read_argument(&mut self, argument: &ParseNestedMeta<'_>) -> syn::Result<()> {
        let name = argument.path.require_ident()?.to_string();
        let text = || syn::Result::Ok(argument.value()?.parse::<syn::LitStr>()?.value());
        match name.as_str() {
            "skip" => self.skip = true,
            "requires" | "ensures" => {
                let condition: Expr = argument.value()?.parse()?;
                let condition = condition.to_token_stream().to_string();
                self.contracts.push((name, condition.replace('\n', "\\n")));
            }
            "statechart" => self.statechart = Some(text()?),
            "observer" => self.observer = Some(text()?),
            "activity" => self.activity = Some(text()?),
            "types" => argument.parse_nested_meta(|entry| self.read_type(&entry))?,
            _ => argument.parse_nested_meta(|entry| self.read_range(&entry))?,
        }
        Ok(())
    }

    fn read_type(&mut self, entry: &ParseNestedMeta<'_>) -> syn::Result<()> {
        let name = entry.path.require_ident()?.to_string();
        let ty: syn::Type = entry.value()?.parse()?;
        self.types.push((name, ty.to_token_stream().to_string()));
        Ok(())
    }

    fn read_range(&mut self, entry: &ParseNestedMeta<'_>) -> syn::Result<()> {
        let name = entry.path.require_ident()?.to_string();
        if let Expr::Range(range) = entry.value()?.parse()? {
            let start = range.start.as_deref().and_then(integer);
            let high = match (range.end.as_deref().and_then(integer), range.limits) {
                (None, _) => i128::MAX,
                (Some(end), RangeLimits::HalfOpen(_)) => end - 1,
                (Some(end), RangeLimits::Closed(_)) => end,
            };
            self.ranges.push((name, start.unwrap_or(i128::MIN), high));
        }
        Ok(())
    }

    /// Combines the attribute of an `impl` block with that of a function in it, which takes precedence.
    pub fn merge(outer: Option<Self>, own: Option<Self>) -> Option<Self> {
        match (outer, own) {
            (Some(outer), Some(own)) => Some(Self {
                skip: outer.skip || own.skip,
                ranges: [own.ranges, outer.ranges].concat(),
                types: [own.types, outer.types].concat(),
                statechart: outer.statechart,
                observer: outer.observer,
                ..own
            }),
            (Some(outer), None) => Some(Self {
                contracts: Vec::new(),
                ..outer
            }),
            (None, own) => own,
        }
    }
}

/// The value of an integer or byte literal, which may be negated or in parentheses.
pub fn integer(expr: &Expr) -> Option<i128> {
    match expr {
        Expr::Lit(it) => match &it.lit {
            Lit::Int(number) => number.base10_parse().ok(),
            Lit::Byte(byte) => Some(byte.value().into()),
            _ => None,
        },
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => {
            integer(&unary.expr)?.checked_neg()
        }
        Expr::Paren(inner) => integer(&inner.expr),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_read_with_both_ends_included() {
        let mark = Mark::read(
            "evotest::evotest(range(a = -3..4, b = 1..=12, c = 5..), types(T = u32))"
                .parse()
                .unwrap(),
        )
        .unwrap();
        assert_eq!(
            mark.ranges,
            [
                ("a".into(), -3, 3),
                ("b".into(), 1, 12),
                ("c".into(), 5, i128::MAX)
            ]
        );
        assert_eq!(mark.types, [("T".into(), "u32".into())]);
    }
}
