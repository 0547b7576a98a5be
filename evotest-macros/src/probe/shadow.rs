//! Measures how far a value is from matching a pattern.
//!
//! The distance comes from a *shadow*: the same pattern with bindings in place of its literals, in
//! an arm whose guard reports those values and is always false.

use evotest_runtime::model::{Constant, Level, Row, Shadow};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, ToTokens};
use syn::visit_mut::{self, VisitMut};
use syn::Pat;

use super::graph::reserve_targets;
use super::literal::{of_literal, of_range};
use super::state::Walker;
use super::tokens::probe;
use super::variables::is_binding;

/// The most shapes of pattern in one `match` that get a shadow. Each is tried on every pass.
const SHADOW_LIMIT: usize = 12;

/// Patterns that differ only in their literals.
struct Shape {
    /// The shadow as it is printed, by which shapes are told apart.
    text: String,
    shadow: Pat,
    rows: Vec<Row>,
}

/// The literals that `pattern` matches, if it is nothing else.
fn alternatives(pattern: &Pat) -> Option<Vec<Constant>> {
    match pattern {
        Pat::Lit(literal) => Some(vec![of_literal(&literal.lit)?]),
        Pat::Range(range) => Some(vec![of_range(range)?]),
        Pat::Paren(inner) => alternatives(&inner.pat),
        Pat::Or(or) => {
            let cases: Option<Vec<_>> = or.cases.iter().map(alternatives).collect();
            Some(cases?.concat())
        }
        _ => None,
    }
}

/// Turns a pattern into its shadow, and collects the literals that it takes out.
#[derive(Default)]
struct Shadower {
    leaves: Vec<Vec<Constant>>,
}

fn leaf_name(index: usize) -> syn::Ident {
    format_ident!("leaf{index}", span = Span::mixed_site())
}

impl VisitMut for Shadower {
    fn visit_pat_mut(&mut self, pattern: &mut Pat) {
        if let Some(constants) = alternatives(pattern) {
            *pattern = Pat::Verbatim(leaf_name(self.leaves.len()).into_token_stream());
            self.leaves.push(constants);
            return;
        }
        match pattern {
            Pat::Ident(syn::PatIdent {
                subpat: Some((_, inner)),
                ..
            }) => {
                *pattern = (**inner).clone();
                self.visit_pat_mut(pattern);
            }
            Pat::Ident(name) if !is_binding(name) => {}
            Pat::Ident(_) | Pat::Or(_) | Pat::Macro(_) => *pattern = Pat::Verbatim(quote!(_)),
            _ => visit_mut::visit_pat_mut(self, pattern),
        }
    }

    fn visit_field_pat_mut(&mut self, field: &mut syn::FieldPat) {
        field.colon_token = Some(Default::default());
        self.visit_pat_mut(&mut field.pat);
    }
}

impl Walker {
    /// The shadow arms for `patterns`, each of which comes with the coverage target that it leads to.
    pub fn shadows(&mut self, patterns: &[(u32, Pat)]) -> Vec<TokenStream> {
        let mut shapes = Vec::new();
        for (target, pattern) in patterns {
            let cases = match pattern {
                Pat::Or(or) if alternatives(pattern).is_none() => or.cases.iter().collect(),
                _ => vec![pattern],
            };
            for case in cases {
                self.add_to_shapes(&mut shapes, *target, case.clone());
            }
        }
        // The constants of the patterns are wanted at any level.
        if self.site.level > Level::Distances {
            return Vec::new();
        }
        let shapes = shapes.into_iter().take(SHADOW_LIMIT);
        shapes.map(|shape| self.shadow_arm(shape)).collect()
    }

    fn add_to_shapes(&mut self, shapes: &mut Vec<Shape>, target: u32, mut shadow: Pat) {
        let mut shadower = Shadower::default();
        shadower.visit_pat_mut(&mut shadow);
        let leaves = shadower.leaves;
        for constant in leaves.iter().flatten() {
            self.graph.constant(constant.clone());
        }
        let text = shadow.to_token_stream().to_string();
        let row = Row { target, leaves };
        if let Some(shape) = shapes.iter_mut().find(|shape| shape.text == text) {
            shape.rows.push(row);
        } else if !row.leaves.is_empty() {
            let rows = vec![row];
            shapes.push(Shape { text, shadow, rows });
        }
    }

    fn shadow_arm(&mut self, Shape { shadow, rows, .. }: Shape) -> TokenStream {
        let target = reserve_targets(1);
        // Nested pairs let one impl of the runtime inspect any number of values.
        let values = (0..rows[0].leaves.len())
            .map(leaf_name)
            .map(|name| quote!(&#name))
            .reduce(|earlier, value| quote!((#earlier, #value)));
        self.graph.body.shadows.push(Shadow { target, rows });
        let guard = probe("leaves", quote!(#target, &#values));
        quote!(#shadow if #guard => loop {},)
    }
}
