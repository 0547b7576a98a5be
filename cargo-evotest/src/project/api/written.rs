//! Parses a type that the user wrote in `#[evotest(types(..))]`.

use syn::{GenericArgument, PathArguments, Type};

use super::ty::{Ty, TyHead};
use crate::project::source::mark::integer;

impl Ty {
    /// Parses Rust source as a type whose names are not resolved: each is only the last segment of its path.
    pub fn parse(text: &str) -> Option<Self> {
        unresolved(&syn::parse_str(text).ok()?)
    }
}

fn unresolved(ty: &Type) -> Option<Ty> {
    match ty {
        Type::Reference(reference) => Some(unresolved(&reference.elem)?.shared()),
        Type::Slice(slice) => Some(unresolved(&slice.elem)?.slice()),
        Type::Tuple(tuple) => {
            let items: Option<Vec<Ty>> = tuple.elems.iter().map(unresolved).collect();
            Some(Ty::new(TyHead::Tuple, items?))
        }
        Type::Path(path) => {
            let last = path.path.segments.last()?;
            let mut args = Vec::new();
            if let PathArguments::AngleBracketed(list) = &last.arguments {
                for argument in &list.args {
                    match argument {
                        GenericArgument::Type(ty) => args.push(unresolved(ty)?),
                        GenericArgument::Const(n) => args.push(Ty::named(&integer(n)?.to_string())),
                        _ => {}
                    }
                }
            }
            Some(Ty::generic(&last.ident.to_string(), args))
        }
        _ => None,
    }
}
