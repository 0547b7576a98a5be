//! Conditions: splits them at `&&`, `||` and `!`, and makes a decision of each leaf.

use evotest_runtime::model::{Compound, ConditionTest, Level, Relation, Term};
use proc_macro2::TokenStream;
use quote::quote;
use syn::visit_mut::VisitMut;
use syn::{BinOp, Expr, ExprIf, UnOp};

use super::excerpt::excerpt;
use super::graph::{both, reserve_targets};
use super::literal::bare;
use super::operand::{relation_of, LiteralOperands};
use super::pattern::{expand_matches, Lets};
use super::state::Walker;
use super::tokens::{line_of, prepend, probe};

/// Whether control divides inside this boolean expression.
pub fn is_compound(expr: &Expr) -> bool {
    match expr {
        Expr::Binary(binary) => matches!(binary.op, BinOp::And(_) | BinOp::Or(_)),
        Expr::Macro(call) => expand_matches(&call.mac).is_some(),
        _ => false,
    }
}

/// Whether this is an `&&` or an `||`, or the negation of one.
fn has_terms(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Unary(not) => {
            matches!(not.op, UnOp::Not(_)) && has_terms(&not.expr) && is_compound(bare(&not.expr))
        }
        other => matches!(other, Expr::Binary(_)) && is_compound(other),
    }
}

impl Walker {
    /// Walks an `if`, and gives the tokens that take its place.
    pub fn walk_if(&mut self, it: &mut ExprIf) -> TokenStream {
        let yes = self.graph.block();
        let no = self.graph.block();
        let after = self.graph.block();
        let mut lets = None;
        self.scoped(|walker| {
            lets = walker.guard(&mut it.cond, yes, no);
            walker.visit_block_mut(&mut it.then_branch);
        });
        self.graph.continue_in(after);
        self.graph.current = no;
        if let Some((_, otherwise)) = &mut it.else_branch {
            self.visit_expr_mut(otherwise);
        }
        self.graph.continue_in(after);

        let Lets {
            before,
            on_success,
            on_failure,
        } = lets.unwrap_or_default();
        if let Some(call) = on_success {
            prepend(&mut it.then_branch, call);
        }
        let otherwise = it.else_branch.take().map(|(_, otherwise)| otherwise);
        let ExprIf {
            attrs,
            if_token,
            cond,
            then_branch,
            ..
        } = it;
        let whole = match otherwise {
            None if on_failure.is_empty() => quote!(#if_token #cond #then_branch),
            _ => quote!(#if_token #cond #then_branch else { #on_failure #otherwise }),
        };
        if before.is_empty() {
            quote!(#(#attrs)* #whole)
        } else {
            quote!(#(#attrs)* { #before #whole })
        }
    }

    /// Walks a condition that leads to block `yes` or `no`. `lets` collects what its `let`s need.
    pub fn branch(&mut self, expr: &mut Expr, yes: u32, no: u32, lets: &mut Option<Lets>) {
        if !has_terms(expr) {
            return self.divide(expr, [yes, no], lets, &mut None);
        }
        let label = excerpt(bare(expr));
        let line = line_of(expr);
        let holds = self.graph.passage(yes);
        let mut terms = Some(Vec::new());
        self.divide(expr, [holds, no], lets, &mut terms);
        self.graph.body.compounds.push(Compound {
            line,
            label,
            terms: terms.unwrap_or_default(),
            holds,
        });
    }

    /// Splits a condition at its operators. `terms` collects the operands, if it is part of a compound condition.
    fn divide(
        &mut self,
        expr: &mut Expr,
        [yes, no]: [u32; 2],
        lets: &mut Option<Lets>,
        terms: &mut Option<Vec<Term>>,
    ) {
        match expr {
            Expr::Paren(inner) => self.divide(&mut inner.expr, [yes, no], lets, terms),
            Expr::Group(inner) => {
                self.divide(&mut inner.expr, [yes, no], lets, terms);
                *expr = Expr::Verbatim(quote!((#inner)));
            }
            // `!` of anything else may be an overload, or apply to a `&bool`.
            Expr::Unary(not)
                if matches!(not.op, UnOp::Not(_))
                    && (is_compound(bare(&not.expr)) || relation_of(bare(&not.expr)).is_some()) =>
            {
                self.divide(&mut not.expr, [no, yes], lets, terms);
            }
            Expr::Binary(binary) if matches!(binary.op, BinOp::And(_) | BinOp::Or(_)) => {
                let second = self.graph.block();
                let targets = match binary.op {
                    BinOp::And(_) => [second, no],
                    _ => [yes, second],
                };
                self.divide(&mut binary.left, targets, lets, terms);
                self.graph.current = second;
                self.divide(&mut binary.right, [yes, no], lets, terms);
            }
            _ => {
                let mut exits = [yes, no];
                if let Some(terms) = terms {
                    exits = exits.map(|target| self.graph.passage(target));
                    terms.push(Term {
                        label: excerpt(expr),
                        start: self.graph.current,
                        exits: exits.into(),
                    });
                }
                self.term(expr, exits, lets);
            }
        }
    }

    fn term(&mut self, expr: &mut Expr, [yes, no]: [u32; 2], lets: &mut Option<Lets>) {
        if let Expr::Let(it) = expr {
            *expr = Expr::Verbatim(self.walk_chained_let(it, yes, no, lets));
            return;
        }
        if let Expr::Macro(call) = expr {
            if let Some(mut expanded) = expand_matches(&call.mac) {
                self.walk_match(&mut expanded, Some([yes, no]));
                *expr = Expr::Verbatim(quote!((#expanded)));
                return;
            }
        }
        self.leaf(expr, Some([yes, no]));
    }

    fn measured_relation(&self, expr: &Expr) -> Option<Relation> {
        relation_of(expr).filter(|_| self.site.level <= Level::Distances)
    }

    /// Walks an expression that is not a branch. A comparison such as `let small = n < 3` still guides the search.
    pub fn walk_value(&mut self, expr: &mut Expr) {
        if self.measured_relation(expr).is_some() {
            self.leaf(expr, None);
        } else {
            self.walk_parts(expr);
        }
    }

    /// Makes a decision of `expr`. It is a branch if `targets` gives the blocks for true and false, or else a value.
    fn leaf(&mut self, expr: &mut Expr, targets: Option<[u32; 2]>) {
        let subject = excerpt(expr);
        let line = line_of(expr);
        let bookmark = self.graph.bookmark();
        let relation = self.measured_relation(expr);
        let target = reserve_targets(2);
        let mut attributes = Vec::new();
        let mut is_bool = true;
        let literals = match (&mut *expr, relation) {
            (Expr::Binary(binary), Some(_)) => self.tap_comparison(target, binary),
            (Expr::MethodCall(call), Some(_)) => {
                attributes = std::mem::take(&mut call.attrs);
                // As a value, this may be an `Option`, as that of `find` is.
                is_bool = targets.is_some();
                let (literals, tapped) = self.tap_call(target, call);
                *expr = Expr::Verbatim(tapped);
                literals
            }
            _ => {
                self.visit_expr_mut(expr);
                LiteralOperands::default()
            }
        };
        let call = if is_bool {
            self.mutate_condition(target, relation, &subject, line);
            probe("condition", quote!(#target, #expr))
        } else {
            probe("verdict", quote!(#target, #expr))
        };
        *expr = Expr::Verbatim(quote!(#(#attributes)* #call));

        let blocks = targets.unwrap_or([self.graph.current; 2]);
        let outcomes = both(&subject, line, blocks, ["is true", "is false"]);
        let test = relation.map_or(ConditionTest::Flag, ConditionTest::Relation);
        let mut decision = self.graph.decision(target, test, outcomes);
        (decision.left, decision.right) = literals;
        decision.branches = targets.is_some();
        if relation.is_some_and(|relation| relation.is_ordering()) {
            decision.boundary = Some(reserve_targets(2));
        }
        if decision.branches {
            decision.uses = self.graph.take_uses(bookmark);
        }
        self.graph.add(decision);
    }
}
