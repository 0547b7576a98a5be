//! Checks the arguments of `#[evotest]` against the item that it is on.

use proc_macro2::{Span, TokenStream};
use syn::meta::ParseNestedMeta;
use syn::parse::Parser;
use syn::{
    Error, Expr, FnArg, ImplItem, ItemImpl, LitStr, Pat, RangeLimits, Result, Signature,
    TraitItemFn, Type,
};

use crate::probe::literal::integer;

/// The type names that cannot have a `range`. A macro cannot resolve an alias, so any other name may be an integer.
const NOT_INTEGERS: &[&str] = &["f32", "f64", "bool", "char", "String"];

pub fn check(arguments: TokenStream, item: TokenStream) -> Result<()> {
    let is_block = syn::parse2::<ItemImpl>(item.clone()).is_ok();
    let signatures = signatures(item)?;
    let parser = syn::meta::parser(|argument| check_argument(&argument, is_block, &signatures));
    parser.parse2(arguments)
}

fn check_argument(
    argument: &ParseNestedMeta<'_>,
    is_block: bool,
    signatures: &[Signature],
) -> Result<()> {
    let name = argument.path.get_ident().map(ToString::to_string);
    let refuse = |message: &str| Err(argument.error(message));
    match name.as_deref() {
        Some("skip") => {}
        Some("range") => argument.parse_nested_meta(|entry| check_range(&entry, signatures))?,
        Some("types") => {
            argument.parse_nested_meta(|entry| entry.value()?.parse::<Type>().map(drop))?
        }
        Some("requires" | "ensures") => {
            argument.value()?.parse::<Expr>()?;
            if is_block {
                return refuse("a contract goes on a function, not on an `impl` block");
            }
        }
        Some("statechart" | "observer") => {
            argument.value()?.parse::<LitStr>()?;
            if !is_block {
                return refuse("a state chart goes on an `impl` block");
            }
        }
        Some("activity") => {
            argument.value()?.parse::<LitStr>()?;
            if is_block {
                return refuse("an activity diagram goes on a function, not on an `impl` block");
            }
        }
        _ => {
            return refuse(
                "expected `skip`, `range`, `types`, `requires`, `ensures`, `statechart`, \
                 `observer` or `activity`",
            );
        }
    }
    Ok(())
}

fn signatures(item: TokenStream) -> Result<Vec<Signature>> {
    if let Ok(function) = syn::parse2::<syn::ImplItemFn>(item.clone()) {
        return Ok(vec![function.sig]);
    }
    if let Ok(function) = syn::parse2::<TraitItemFn>(item.clone()) {
        return Ok(vec![function.sig]);
    }
    let block = syn::parse2::<ItemImpl>(item).map_err(|_| {
        Error::new(
            Span::call_site(),
            "`#[evotest]` goes on a function or an `impl` block",
        )
    })?;
    let functions = block.items.into_iter().filter_map(|item| match item {
        ImplItem::Fn(function) => Some(function.sig),
        _ => None,
    });
    Ok(functions.collect())
}

fn check_range(entry: &ParseNestedMeta<'_>, signatures: &[Signature]) -> Result<()> {
    let name = entry.path.require_ident()?;
    let Some(ty) = parameter_type(name, signatures) else {
        let message = format!("there is no parameter `{name}`");
        return Err(Error::new(name.span(), message));
    };
    if !may_be_integer(ty) {
        let message = format!("`{name}` is not an integer, so it cannot have a range");
        return Err(Error::new(name.span(), message));
    }
    let value: Expr = entry.value()?.parse()?;
    let Expr::Range(range) = &value else {
        return Err(Error::new_spanned(
            value,
            "expected a range, such as `1..=12`",
        ));
    };
    let low = range.start.as_deref().map(bound).transpose()?;
    let high = range.end.as_deref().map(bound).transpose()?;
    let is_empty = match (low, high, range.limits) {
        (Some(low), Some(high), RangeLimits::HalfOpen(_)) => low >= high,
        (Some(low), Some(high), RangeLimits::Closed(_)) => low > high,
        _ => false,
    };
    if is_empty {
        return Err(Error::new_spanned(range, "this range is empty"));
    }
    Ok(())
}

fn parameter_type<'a>(name: &syn::Ident, signatures: &'a [Signature]) -> Option<&'a Type> {
    let is_named = |pattern: &Pat| matches!(pattern, Pat::Ident(it) if it.ident == *name);
    let mut inputs = signatures.iter().flat_map(|signature| &signature.inputs);
    inputs.find_map(|input| match input {
        FnArg::Typed(typed) if is_named(&typed.pat) => Some(&*typed.ty),
        _ => None,
    })
}

fn may_be_integer(ty: &Type) -> bool {
    match ty {
        Type::Path(path) => !NOT_INTEGERS.iter().any(|name| path.path.is_ident(name)),
        Type::Group(_) => true,
        _ => false,
    }
}

fn bound(end: &Expr) -> Result<i128> {
    integer(end).ok_or_else(|| Error::new_spanned(end, "expected an integer literal"))
}
