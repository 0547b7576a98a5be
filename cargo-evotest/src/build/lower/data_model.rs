//! An enum that stands for any value of serde's data model, as input for a crate that implements a format.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::lowering::Lowering;
use crate::model::catalog::{Form, Typing};
use crate::model::syntax::Path;
use crate::project::api::{Ty, TyHead};

pub const NAME: &str = "Serde";

/// The name of each variant that holds a primitive, and the type of that primitive.
const PRIMITIVES: [(&str, &str); 14] = [
    ("I32", "i32"),
    ("Bool", "bool"),
    ("I8", "i8"),
    ("I16", "i16"),
    ("I64", "i64"),
    ("I128", "i128"),
    ("U8", "u8"),
    ("U16", "u16"),
    ("U32", "u32"),
    ("U64", "u64"),
    ("U128", "u128"),
    ("F32", "f32"),
    ("F64", "f64"),
    ("Char", "char"),
];

impl Lowering<'_> {
    pub(super) fn data_model_forms(&mut self, own: &Ty, path: &Path) -> Vec<Form> {
        let boxed = Ty::generic("std::boxed::Box", [own.clone()]);
        let pairs = |key: Ty| Ty::new(TyHead::Tuple, [key, own.clone()]).vec();
        let mut variants = vec![("Str", Some(Ty::text()))];
        variants.extend(PRIMITIVES.map(|(name, ty)| (name, Some(Ty::named(ty)))));
        variants.push(("Bytes", Some(Ty::bytes())));
        variants.extend(["None", "Unit", "UnitStruct", "UnitVariant"].map(|it| (it, None)));
        variants.extend(
            ["Some", "NewtypeStruct", "NewtypeVariant"].map(|it| (it, Some(boxed.clone()))),
        );
        variants.extend(
            ["Seq", "Tuple", "TupleStruct", "TupleVariant"].map(|it| (it, Some(own.clone().vec()))),
        );
        variants.extend(["Struct", "StructVariant"].map(|it| (it, Some(pairs(Ty::text())))));
        variants.push(("Map", Some(pairs(own.clone()))));
        let form = |(name, field): (&str, Option<Ty>)| Form {
            is_sealed: true,
            typing: Typing::Fixed,
            ..self.variant(path.member(name), name, field.as_ref())
        };
        variants.into_iter().map(form).collect()
    }
}

pub fn definition(visibility: &TokenStream) -> TokenStream {
    let variants = PRIMITIVES.map(|(name, _)| format_ident!("{name}"));
    let types = PRIMITIVES.map(|(_, ty)| format_ident!("{ty}"));
    let methods = PRIMITIVES.map(|(_, ty)| format_ident!("serialize_{ty}"));
    // The body of a match arm: it opens a compound value with `start`, and passes each of `items` to it.
    let compound = |start: TokenStream, (item, add): &(TokenStream, TokenStream)| {
        quote!({
            let mut state = out.#start?;
            items.iter().try_for_each(|#item| state.#add)?;
            state.end()
        })
    };
    let element = (quote!(it), quote!(serialize_element(it)));
    let field = (quote!(it), quote!(serialize_field(it)));
    let named = (quote!((key, it)), quote!(serialize_field(key, it)));
    let entry = (quote!((key, it)), quote!(serialize_entry(key, it)));
    let seq = compound(quote!(serialize_seq(Some(items.len()))), &element);
    let tuple = compound(quote!(serialize_tuple(items.len())), &element);
    let tuple_struct = compound(quote!(serialize_tuple_struct("Point", items.len())), &field);
    let tuple_variant = compound(
        quote!(serialize_tuple_variant("Shape", 2, "Line", items.len())),
        &field,
    );
    let fields = compound(quote!(serialize_struct("User", items.len())), &named);
    let struct_variant = compound(
        quote!(serialize_struct_variant("Shape", 3, "Square", items.len())),
        &named,
    );
    let map = compound(quote!(serialize_map(Some(items.len()))), &entry);
    quote! {
        #[derive(Debug)]
        #[allow(dead_code)]
        #visibility enum Serde {
            Str(&'static str),
            #(#variants(#types),)*
            Bytes(&'static [u8]),
            None,
            Unit,
            UnitStruct,
            UnitVariant,
            Some(Box<Serde>),
            NewtypeStruct(Box<Serde>),
            NewtypeVariant(Box<Serde>),
            Seq(Vec<Serde>),
            Tuple(Vec<Serde>),
            TupleStruct(Vec<Serde>),
            TupleVariant(Vec<Serde>),
            Struct(Vec<(&'static str, Serde)>),
            StructVariant(Vec<(&'static str, Serde)>),
            Map(Vec<(Serde, Serde)>),
        }

        impl serde::Serialize for Serde {
            fn serialize<S: serde::Serializer>(&self, out: S) -> std::result::Result<S::Ok, S::Error> {
                use serde::ser::*;
                match self {
                    Self::Str(it) => out.serialize_str(it),
                    #(Self::#variants(it) => out.#methods(*it),)*
                    Self::Bytes(it) => out.serialize_bytes(it),
                    Self::None => out.serialize_none(),
                    Self::Unit => out.serialize_unit(),
                    Self::UnitStruct => out.serialize_unit_struct("Marker"),
                    Self::UnitVariant => out.serialize_unit_variant("Shape", 0, "Dot"),
                    Self::Some(it) => out.serialize_some(it),
                    Self::NewtypeStruct(it) => out.serialize_newtype_struct("Id", it),
                    Self::NewtypeVariant(it) => out.serialize_newtype_variant("Shape", 1, "Circle", it),
                    Self::Seq(items) => #seq
                    Self::Tuple(items) => #tuple
                    Self::TupleStruct(items) => #tuple_struct
                    Self::TupleVariant(items) => #tuple_variant
                    Self::Struct(items) => #fields
                    Self::StructVariant(items) => #struct_variant
                    Self::Map(items) => #map
                }
            }
        }
    }
}
