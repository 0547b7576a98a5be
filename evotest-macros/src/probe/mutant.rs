//! Mutants: small changes to a body, each of which the runtime can switch on.

use evotest_runtime::model::{Change, Level, Mutant, Relation};
use proc_macro2::{Delimiter, Group, Span, TokenStream};
use quote::{quote, ToTokens};
use syn::spanned::Spanned;
use syn::{
    Arm, BinOp, Expr, FnArg, GenericArgument, Lit, Pat, PathArguments, ReceiverKind, ReturnType,
    Signature, Type, UnOp,
};

use super::literal::{bare, of_expr};
use super::walk::Walker;
use super::{excerpt, line_of, probe, reserve_points};

const INTEGERS: &[&str] = &[
    "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32", "u64", "u128", "usize",
];

/// The right operand that leaves the left one as it is.
fn neutral(operator: &BinOp) -> Option<Change> {
    match operator.to_token_stream().to_string().as_str() {
        "+" | "-" | "|" | "^" | "<<" | ">>" | "+=" | "-=" | "|=" | "^=" | "<<=" | ">>=" => {
            Some(Change::Zero)
        }
        "*" | "/" | "*=" | "/=" => Some(Change::One),
        "%" | "%=" => Some(Change::Greatest),
        "&" | "&=" => Some(Change::Ones),
        _ => None,
    }
}

/// A call in its place would keep `&(A | B)` from living for ever.
fn is_constant(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Path(it) => it
            .path
            .segments
            .last()
            .is_some_and(|last| !last.ident.to_string().contains(char::is_lowercase)),
        Expr::Binary(it) => is_constant(&it.left) && is_constant(&it.right),
        Expr::Unary(it) => is_constant(&it.expr),
        Expr::Cast(it) => is_constant(&it.expr),
        other => matches!(other, Expr::Lit(_)),
    }
}

/// Values that a function of this type might return if it did no work, each as code and as shown.
fn trivial_values(ty: &Type) -> Vec<(TokenStream, String)> {
    let plain = |values: &[&str]| {
        values
            .iter()
            .filter_map(|value| Some((value.parse().ok()?, (*value).to_owned())))
            .collect()
    };
    let last = match ty {
        Type::Tuple(unit) if unit.elems.is_empty() => return plain(&["()"]),
        Type::Group(inner) => return trivial_values(&inner.elem),
        Type::Reference(it)
            if it.mutability.is_none() && it.elem.to_token_stream().to_string() == "str" =>
        {
            return plain(&["\"\""])
        }
        Type::Reference(it) if it.mutability.is_none() && matches!(*it.elem, Type::Slice(_)) => {
            return plain(&["&[]"])
        }
        Type::Path(it) if it.qself.is_none() && !it.path.segments.is_empty() => {
            &it.path.segments[it.path.segments.len() - 1]
        }
        _ => return Vec::new(),
    };
    let first = match &last.arguments {
        PathArguments::AngleBracketed(list) => list.args.iter().find_map(|it| {
            if let GenericArgument::Type(ty) = it {
                Some(ty)
            } else {
                None
            }
        }),
        _ => None,
    };
    let wrapped = |name: &str, values: Vec<(TokenStream, String)>| -> Vec<(TokenStream, String)> {
        let wrapper = syn::Ident::new(name, Span::call_site());
        values
            .into_iter()
            .map(|(value, shown)| (quote!(#wrapper(#value)), format!("{name}({shown})")))
            .collect()
    };
    match (last.ident.to_string().as_str(), first) {
        (name, None) if INTEGERS.contains(&name) => plain(&["0", "1"]),
        ("f32" | "f64", None) => plain(&["0.0", "1.0"]),
        ("bool", None) => plain(&["false", "true"]),
        ("String", None) | ("Vec", Some(_)) => {
            vec![(quote!(Default::default()), "an empty value".to_owned())]
        }
        ("Option", Some(inner)) => {
            [plain(&["None"]), wrapped("Some", trivial_values(inner))].concat()
        }
        ("Result", Some(inner)) => wrapped("Ok", trivial_values(inner)),
        ("Result", None) if ty.to_token_stream().to_string().contains("fmt") => plain(&["Ok(())"]),
        _ => Vec::new(),
    }
}

impl Walker {
    fn mutates(&self) -> bool {
        self.site.level == Level::Mutants
    }

    fn mutant(&mut self, change: Change, line: u32, label: String) -> u32 {
        let point = reserve_points(1);
        self.graph.body.mutants.push(Mutant {
            point,
            change,
            block: self.graph.current,
            line,
            label,
        });
        point
    }

    /// Lets the runtime change a number. The parentheses take `span`, so that a panic keeps its line.
    fn skew(&mut self, value: &mut Expr, change: Change, span: Span, label: String) {
        let point = self.mutant(change, line_of(&span), label);
        let mut call = Group::new(
            Delimiter::Parenthesis,
            probe("skewed", quote!(#point, #value)),
        );
        call.set_span(span);
        *value = Expr::Verbatim(call.into_token_stream());
    }

    /// What [`Self::mutate_operator`] needs to know of `expr` before probes are put in it.
    pub fn operator_label(&self, expr: &Expr) -> Option<String> {
        match expr {
            _ if !self.mutates() || is_constant(expr) => None,
            Expr::Binary(it) => neutral(&it.op)
                .map(|_| format!("`{} {}` has no effect", excerpt(&it.op), excerpt(&it.right))),
            Expr::Unary(it) if !matches!(it.op, UnOp::Deref(_)) => Some(format!(
                "the `{}` of `{}` is dropped",
                excerpt(&it.op),
                excerpt(it)
            )),
            _ => None,
        }
    }

    pub fn mutate_operator(&mut self, expr: &mut Expr, label: String) {
        match expr {
            Expr::Binary(it) => neutral(&it.op)
                .into_iter()
                .for_each(|change| self.skew(&mut it.right, change, it.op.span(), label.clone())),
            Expr::Unary(it) => {
                let change = if matches!(it.op, UnOp::Neg(_)) {
                    Change::Negate
                } else {
                    Change::Invert
                };
                self.skew(&mut it.expr, change, it.op.span(), label);
            }
            _ => {}
        }
    }

    /// For a value that is stored or passed on. Elsewhere, a call in place of a literal may change its type.
    pub fn mutate_constant(&mut self, value: &mut Expr) {
        if self.mutates()
            && matches!(value, Expr::Lit(it) if matches!(it.lit, Lit::Int(_) | Lit::Float(_)))
            && of_expr(value).is_some()
        {
            let (span, label) = (
                value.span(),
                format!("the constant `{}` is one more", excerpt(value)),
            );
            self.skew(value, Change::Increment, span, label);
        }
    }

    /// Between them, these stand for every other operator in place of the condition's.
    pub fn mutate_condition(
        &mut self,
        decision: u32,
        relation: Option<Relation>,
        subject: &str,
        line: u32,
    ) {
        if self.mutates() {
            self.mutant(
                Change::Always(decision, false),
                line,
                format!("`{subject}` is never true"),
            );
            self.mutant(
                Change::Always(decision, true),
                line,
                format!("`{subject}` is always true"),
            );
            if relation.is_some_and(Relation::is_ordering) {
                self.mutant(
                    Change::Edge(decision),
                    line,
                    format!("`{subject}` goes the other way for equal operands"),
                );
            }
        }
    }

    /// Gives an arm a guard that can make it miss. The match must have a wildcard.
    pub fn mutate_arm(&mut self, arm: &mut Arm) {
        if self.mutates() && !matches!(arm.pat, Pat::Guard(_) | Pat::Wild(_)) {
            let (pattern, line) = (&arm.pat, line_of(&arm.pat));
            let point = self.mutant(
                Change::Skip,
                line,
                format!("the arm `{}` is gone", excerpt(pattern)),
            );
            let skips = probe("skips", quote!(#point));
            arm.pat = Pat::Verbatim(quote!(#pattern if !#skips));
        }
    }

    /// Statements for the start of a function, each of which can return at once.
    pub fn mutate_result(&mut self, signature: &Signature) -> TokenStream {
        let is_plain = |input: &FnArg| match input {
            FnArg::Receiver(it) => matches!(it.kind, ReceiverKind::Reference(..)),
            FnArg::Typed(it) => {
                matches!(*it.ty, Type::Reference(_))
                    || INTEGERS.contains(&it.ty.to_token_stream().to_string().as_str())
            }
        };
        let values = match &signature.output {
            // A `const fn` cannot drop its arguments.
            _ if !self.mutates()
                || signature.constness.is_some() && !signature.inputs.iter().all(is_plain) =>
            {
                Vec::new()
            }
            ReturnType::Default => vec![(quote!(), String::new())],
            ReturnType::Type(_, ty) => trivial_values(ty),
        };
        let is_callable = |(_, shown): &(TokenStream, String)| {
            signature.constness.is_none() || !shown.contains("empty")
        };
        let early = values
            .into_iter()
            .filter(is_callable)
            .map(|(value, shown)| {
                let label = if shown.is_empty() {
                    "it does nothing".to_owned()
                } else {
                    format!("it returns {shown} at once")
                };
                let point = self.mutant(Change::Skip, self.graph.body.line, label);
                let skips = probe("skips", quote!(#point));
                quote!(if #skips { return #value; })
            });
        early.collect()
    }
}
