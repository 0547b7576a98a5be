//! Checks the arguments of `#[evotest]` against the item that it is on.

use proc_macro2::{Span, TokenStream};
use syn::meta::ParseNestedMeta;
use syn::parse::Parser;
use syn::{
    Error, Expr, FnArg, ImplItem, ItemImpl, LitStr, Pat, RangeLimits, Result, Signature,
    TraitItemFn, Type,
};

use crate::probe::literal::integer;

pub fn check(arguments: TokenStream, item: TokenStream) -> Result<()> {
    let (is_block, signatures) = (
        syn::parse2::<ItemImpl>(item.clone()).is_ok(),
        signatures(item)?,
    );
    let parser = syn::meta::parser(|argument| {
        if argument.path.is_ident("skip") {
            Ok(())
        } else if argument.path.is_ident("range") {
            argument.parse_nested_meta(|entry| check_range(&entry, &signatures))
        } else if argument.path.is_ident("types") {
            argument.parse_nested_meta(|entry| entry.value()?.parse::<Type>().map(drop))
        } else if argument.path.is_ident("requires") || argument.path.is_ident("ensures") {
            argument.value()?.parse::<Expr>()?;
            if is_block {
                Err(argument.error("a contract goes on a function, not on an `impl` block"))
            } else {
                Ok(())
            }
        } else if argument.path.is_ident("statechart") || argument.path.is_ident("observer") {
            argument.value()?.parse::<LitStr>()?;
            if is_block {
                Ok(())
            } else {
                Err(argument.error("a state chart goes on an `impl` block"))
            }
        } else if argument.path.is_ident("activity") {
            argument.value()?.parse::<LitStr>()?;
            if is_block {
                Err(argument
                    .error("an activity diagram goes on a function, not on an `impl` block"))
            } else {
                Ok(())
            }
        } else {
            Err(argument.error(
                "expected `skip`, `range`, `types`, `requires`, `ensures`, `statechart`, `observer` or `activity`",
            ))
        }
    });
    parser.parse2(arguments)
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
    let parameter = signatures.iter().flat_map(|signature| &signature.inputs).find_map(|input| match input {
        FnArg::Typed(typed) if matches!(&*typed.pat, Pat::Ident(pattern) if pattern.ident == *name) => Some(&typed.ty),
        _ => None,
    });
    let parameter = parameter
        .ok_or_else(|| Error::new(name.span(), format!("there is no parameter `{name}`")))?;
    let not_integers = ["f32", "f64", "bool", "char", "String"];
    let refused = match &**parameter {
        Type::Path(path) => not_integers.iter().any(|other| path.path.is_ident(other)),
        other => !matches!(other, Type::Group(_)),
    };
    if refused {
        return Err(Error::new(
            name.span(),
            format!("`{name}` is not an integer, so it cannot have a range"),
        ));
    }
    let value: Expr = entry.value()?.parse()?;
    let Expr::Range(range) = &value else {
        return Err(Error::new_spanned(
            value,
            "expected a range, such as `1..=12`",
        ));
    };
    let end = |end: &Option<Box<Expr>>| {
        let number = |end: &Expr| {
            integer(end).ok_or_else(|| Error::new_spanned(end, "expected an integer literal"))
        };
        end.as_deref().map(number).transpose()
    };
    match (end(&range.start)?, end(&range.end)?, &range.limits) {
        (Some(low), Some(high), limits)
            if low > high || low == high && matches!(limits, RangeLimits::HalfOpen(_)) =>
        {
            Err(Error::new_spanned(range, "this range is empty"))
        }
        _ => Ok(()),
    }
}
