//! Items that are defined beside the code that uses them.

use proc_macro2::TokenStream;

use super::{Expr, Type};

pub enum Definition {
    /// It names only std, by whole paths. The function takes the visibility.
    Fixed(fn(&TokenStream) -> TokenStream),
    /// A struct that stands in for traits.
    StandIn {
        name: String,
        fields: Vec<(String, Type)>,
        impls: Vec<Impl>,
    },
}

pub struct Impl {
    pub of_trait: Type,
    pub types: Vec<(String, Type)>,
    pub methods: Vec<Method>,
}

pub struct Method {
    pub name: String,
    pub receiver: Option<Type>,
    pub inputs: Vec<Type>,
    /// Its type, and the body that gives it.
    pub output: Option<(Type, Expr)>,
}
