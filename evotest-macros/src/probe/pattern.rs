//! Patterns: `match`, `matches!`, `if let`, `while let`, let chains and `let else`.
//!
//! A pattern's distance comes from a *shadow*: the same pattern with bindings in place of its
//! literals, in an arm whose guard reports those values and is always false.

use evotest_runtime::model::{Constant, End, Level, Outcome, Row, Shadow, Test};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, ToTokens};
use syn::parse::ParseStream;
use syn::visit_mut::{self, VisitMut};
use syn::{Arm, Expr, ExprLet, ExprMatch, Local, Macro, Pat, Token};

use super::condition::is_pure;
use super::graph::both;
use super::literal::{bare, of_literal, of_range};
use super::variables::is_binding;
use super::walk::Walker;
use super::{edge, excerpt, line_of, probe, reserve_points};

/// The most shapes of pattern in one `match` that get a shadow.
const SHADOW_LIMIT: usize = 12;

/// The code that the `let`s of one condition need around them.
#[derive(Default)]
pub struct Lets {
    pub before: TokenStream,
    pub on_success: Option<TokenStream>,
    pub on_failure: TokenStream,
}

pub fn expand_matches(call: &Macro) -> Option<ExprMatch> {
    let parser = |input: ParseStream<'_>| {
        let value: Expr = input.parse()?;
        input.parse::<Token![,]>()?;
        let pattern = Pat::parse_multi_with_leading_vert(input)?;
        let guard = input
            .parse::<Option<Token![if]>>()?
            .map(|_| input.parse::<Expr>())
            .transpose()?
            .into_iter();
        input.parse::<Option<Token![,]>>()?;
        syn::parse2(quote!(match (#value) { #pattern #(if #guard)* => true, _ => false }))
    };
    call.path
        .is_ident("matches")
        .then(|| call.parse_body_with(parser).ok())?
}

fn is_irrefutable(pattern: &Pat) -> bool {
    match pattern {
        Pat::Wild(_) | Pat::Rest(_) => true,
        Pat::Ident(name) => is_binding(name) && name.subpat.is_none(),
        Pat::Reference(reference) => is_irrefutable(&reference.pat),
        Pat::Tuple(tuple) => tuple.elems.iter().all(is_irrefutable),
        _ => false,
    }
}

/// The literals that `pattern` matches, if it is nothing else.
fn alternatives(pattern: &Pat) -> Option<Vec<Constant>> {
    match pattern {
        Pat::Lit(literal) => Some(vec![of_literal(&literal.lit)?]),
        Pat::Range(range) => Some(vec![of_range(range)?]),
        Pat::Paren(inner) => alternatives(&inner.pat),
        Pat::Or(or) => Some(
            or.cases
                .iter()
                .map(alternatives)
                .collect::<Option<Vec<_>>>()?
                .concat(),
        ),
        _ => None,
    }
}

/// Turns a pattern into its shadow, and collects the literals that it takes out.
#[derive(Default)]
struct Shadower(Vec<Vec<Constant>>);

fn leaf_name(index: usize) -> syn::Ident {
    format_ident!("leaf{index}", span = Span::mixed_site())
}

impl VisitMut for Shadower {
    fn visit_pat_mut(&mut self, pattern: &mut Pat) {
        if let Some(constants) = alternatives(pattern) {
            *pattern = Pat::Verbatim(leaf_name(self.0.len()).into_token_stream());
            return self.0.push(constants);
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
    /// The shadow arms for patterns, each of which leads to a point.
    fn shadows(&mut self, patterns: &[(u32, &Pat)]) -> Vec<TokenStream> {
        let mut shapes: Vec<(String, Pat, Vec<Row>)> = Vec::new();
        for &(point, pattern) in patterns {
            let cases = match pattern {
                Pat::Or(or) if alternatives(pattern).is_none() => or.cases.iter().collect(),
                _ => vec![pattern],
            };
            for mut shadow in cases.into_iter().cloned() {
                let mut literals = Shadower::default();
                literals.visit_pat_mut(&mut shadow);
                literals
                    .0
                    .iter()
                    .flatten()
                    .for_each(|constant| self.graph.constant(constant.clone()));
                let (key, row) = (
                    shadow.to_token_stream().to_string(),
                    Row {
                        point,
                        leaves: literals.0,
                    },
                );
                match shapes.iter_mut().find(|shape| shape.0 == key) {
                    Some(shape) => shape.2.push(row),
                    None if !row.leaves.is_empty() => shapes.push((key, shadow, vec![row])),
                    None => {}
                }
            }
        }
        shapes.truncate(if self.site.level <= Level::Distances {
            SHADOW_LIMIT
        } else {
            0
        });
        let arm = |(_, shadow, rows): (String, Pat, Vec<Row>)| {
            let point = reserve_points(1);
            let values = (0..rows[0].leaves.len())
                .map(leaf_name)
                .map(|name| quote!(&#name));
            let values = values.reduce(|earlier, value| quote!((#earlier, #value)));
            self.graph.body.shadows.push(Shadow { point, rows });
            let guard = probe("leaves", quote!(#point, &#values));
            quote!(#shadow if #guard => loop {},)
        };
        shapes.into_iter().map(arm).collect()
    }

    /// With `targets`, this is an expanded `matches!`, and its two arms lead to those blocks.
    pub fn walk_match(&mut self, it: &mut ExprMatch, targets: Option<[u32; 2]>) {
        let (subject, line, bookmark) = (
            excerpt(bare(&it.expr)),
            line_of(&it.expr),
            self.graph.bookmark(),
        );
        self.visit_expr_mut(&mut it.expr);
        let mut uses = self.graph.take_uses(bookmark);
        let after = self.graph.block();
        let mut patterns = Vec::new();
        let mut index = 0;
        let has_wildcard = it
            .arms
            .last()
            .is_some_and(|arm| matches!(arm.pat, Pat::Wild(_)) && arm.attrs.is_empty());
        // Control passes a guard only if its pattern matches, so each guard ends a decision.
        for run in it
            .arms
            .split_inclusive_mut(|arm| matches!(arm.pat, Pat::Guard(_)))
        {
            let rest = self.graph.block();
            let falls =
                matches!(&run[run.len() - 1].pat, Pat::Guard(last) if !is_irrefutable(&last.pat));
            let point = reserve_points(run.len() + usize::from(falls));
            let mut outcomes = Vec::new();
            for (offset, arm) in (0..).zip(run.iter()) {
                let pattern = if let Pat::Guard(guarded) = &arm.pat {
                    &guarded.pat
                } else {
                    &arm.pat
                };
                let line = if targets.is_some() {
                    line
                } else {
                    line_of(pattern)
                };
                let label = format!("`{subject}` matches `{}`", excerpt(pattern));
                outcomes.push(Outcome {
                    block: self.graph.block(),
                    line,
                    label,
                });
                if !arm
                    .attrs
                    .iter()
                    .any(|attribute| attribute.path().is_ident("cfg"))
                {
                    patterns.push((point + offset, pattern.clone()));
                }
            }
            let blocks: Vec<u32> = outcomes.iter().map(|outcome| outcome.block).collect();
            outcomes.extend(falls.then(|| Outcome {
                block: rest,
                line,
                label: format!("`{subject}` matches a later arm"),
            }));
            let mut decision = self.graph.decision(point, Test::Arms(falls), outcomes);
            decision.uses = std::mem::take(&mut uses);
            self.graph.add(decision);
            for ((arm, block), point) in run.iter_mut().zip(blocks).zip(point..) {
                self.graph.current = block;
                self.scoped(|walker| walker.walk_arm(arm, point, rest));
                if has_wildcard {
                    let end = std::mem::replace(&mut self.graph.current, block);
                    self.mutate_arm(arm);
                    self.graph.current = end;
                }
                self.graph
                    .end(End::Goto(targets.map_or(after, |targets| targets[index])));
                index += 1;
            }
            self.graph.current = rest;
        }
        self.graph.current = after;
        let patterns: Vec<(u32, &Pat)> = patterns
            .iter()
            .map(|(point, pattern)| (*point, pattern))
            .collect();
        let shadows = self
            .shadows(&patterns)
            .into_iter()
            .map(|arm| -> Arm { syn::parse_quote!(#arm) });
        it.arms.splice(0..0, shadows);
    }

    fn walk_arm(&mut self, arm: &mut Arm, point: u32, rest: u32) {
        let edge = edge(point);
        arm.comma = Some(Default::default());
        self.bind(&arm.pat);
        let Pat::Guard(guarded) = &mut arm.pat else {
            self.visit_expr_mut(&mut arm.body);
            let body = &arm.body;
            return *arm.body = Expr::Verbatim(quote!({ #edge; #body }));
        };
        let body = self.graph.block();
        let needs_parentheses =
            matches!(&*guarded.guard, Expr::Binary(or) if matches!(or.op, syn::BinOp::Or(_)));
        self.branch(&mut guarded.guard, body, rest, &mut None);
        let guard = &guarded.guard;
        *guarded.guard = Expr::Verbatim(if needs_parentheses {
            quote!(#edge && (#guard))
        } else {
            quote!(#edge && #guard)
        });
        self.graph.current = body;
        self.visit_expr_mut(&mut arm.body);
    }

    /// Walks the condition of an `if` or a `while`, and goes on in block `yes`.
    pub fn guard(&mut self, condition: &mut Expr, yes: u32, no: u32) -> Option<Lets> {
        let mut lets = Some(Lets::default());
        if let Expr::Let(it) = condition {
            let (point, peek) = self.walk_refutable(&it.pat, &mut it.expr, [yes, no], Test::Flag);
            let failure = edge(point + 1);
            return Some(Lets {
                before: quote!(),
                on_success: Some(edge(point)),
                on_failure: quote!(#peek #failure;),
            });
        }
        self.branch(condition, yes, no, &mut lets);
        self.graph.current = yes;
        lets.filter(|lets| !lets.before.is_empty())
    }

    /// Without `lets` this is in a match guard, which has no `else` to report a failure from.
    pub fn walk_chained_let(
        &mut self,
        it: &mut ExprLet,
        yes: u32,
        no: u32,
        lets: &mut Option<Lets>,
    ) -> TokenStream {
        let test = if lets.is_some() {
            Test::Flag
        } else {
            Test::Arms(true)
        };
        let (point, peek) = self.walk_refutable(&it.pat, &mut it.expr, [yes, no], test);
        let (success, failure) = (edge(point), point + 1);
        let Some(lets) = lets else {
            return quote!(#it && #success);
        };
        let note = syn::Ident::new("failing", Span::mixed_site());
        let settle = probe("settle", quote!(#note));
        lets.before = quote!(let mut #note = ::core::option::Option::None;);
        lets.on_failure = quote!(#settle;);
        let expect = probe(
            "pending",
            quote!(&mut #note, ::core::option::Option::Some(#failure)),
        );
        let clear = probe("pending", quote!(&mut #note, ::core::option::Option::None));
        quote!(({ #peek #expect }) && #it && #success && #clear)
    }

    pub fn walk_let_else(&mut self, local: &mut Local) -> TokenStream {
        let Some(syn::LocalInit {
            expr,
            diverge: Some((_, otherwise)),
            ..
        }) = &mut local.init
        else {
            return local.to_token_stream();
        };
        let blocks = [self.graph.block(), self.graph.block()];
        let pattern = if let Pat::Type(typed) = &local.pat {
            &typed.pat
        } else {
            &local.pat
        };
        let depth = self.scope.len();
        let (point, peek) = self.walk_refutable(pattern, expr, blocks, Test::Flag);
        let bound = self.scope.split_off(depth);
        self.graph.current = blocks[1];
        self.visit_expr_mut(otherwise);
        self.graph.current = blocks[0];
        self.scope.extend(bound);
        let (success, failure) = (edge(point), edge(point + 1));
        let (attributes, pattern) = (&local.attrs, &local.pat);
        quote!(#(#attributes)* let #pattern = (#expr) else { #peek #failure; #otherwise }; #success;)
    }

    /// Walks `let pattern = value`, and goes on in the first block. Gives the decision's point, and
    /// a statement that measures the distance if `value` is a place.
    fn walk_refutable(
        &mut self,
        pattern: &Pat,
        value: &mut Expr,
        blocks: [u32; 2],
        test: Test,
    ) -> (u32, TokenStream) {
        let (subject, line) = (
            format!("let {} = {}", excerpt(pattern), excerpt(value)),
            line_of(pattern),
        );
        let (pure, bookmark) = (is_pure(value), self.graph.bookmark());
        let temporary = matches!(
            bare(value),
            Expr::Call(_) | Expr::MethodCall(_) | Expr::Try(_) | Expr::Tuple(_)
        );
        self.visit_expr_mut(value);
        let point = reserve_points(2);
        let mut decision = self.graph.decision(
            point,
            test,
            both(&subject, line, blocks, ["matches", "does not match"]),
        );
        decision.uses = self.graph.take_uses(bookmark);
        self.graph.add(decision);
        self.graph.current = blocks[0];
        self.bind(pattern);

        let shadows = if pure || temporary {
            self.shadows(&[(point, pattern)])
        } else {
            Vec::new()
        };
        if shadows.is_empty() {
            return (point, quote!());
        }
        if pure {
            return (point, quote!(match #value { #(#shadows)* _ => {} }));
        }
        let whole = syn::Ident::new("whole", Span::mixed_site());
        *value = Expr::Verbatim(quote!((match (#value) { #(#shadows)* #whole => #whole })));
        (point, quote!())
    }
}
