//! Conditions: splits them at `&&`, `||` and `!`, and taps the operands of each leaf.

use evotest_runtime::model::{Compound, Constant, Level, Relation, Term, Test};
use proc_macro2::TokenStream;
use quote::quote;
use syn::visit_mut::VisitMut;
use syn::{BinOp, Expr, ExprIf, ExprMethodCall, UnOp};

use super::graph::both;
use super::literal::{bare, is_wrapper, of_expr};
use super::pattern::{expand_matches, Lets};
use super::walk::Walker;
use super::{excerpt, line_of, prepend, probe, reserve_points};

/// Whether control divides inside this boolean expression.
pub fn is_compound(expr: &Expr) -> bool {
    match expr {
        Expr::Binary(binary) => matches!(binary.op, BinOp::And(_) | BinOp::Or(_)),
        Expr::Macro(call) => expand_matches(&call.mac).is_some(),
        _ => false,
    }
}

/// Whether evaluating `expr` once more changes nothing and runs none of the user's code but `Deref`.
pub fn is_pure(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Path(_) | Expr::Lit(_) => true,
        Expr::Field(field) => is_pure(&field.base),
        Expr::Reference(reference) => reference.mutability.is_none() && is_pure(&reference.expr),
        Expr::Unary(unary) => matches!(unary.op, UnOp::Deref(_)) && is_pure(&unary.expr),
        _ => false,
    }
}

fn has_terms(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Unary(not) => {
            matches!(not.op, UnOp::Not(_)) && has_terms(&not.expr) && is_compound(bare(&not.expr))
        }
        other => matches!(other, Expr::Binary(_)) && is_compound(other),
    }
}

fn operator_relation(operator: &BinOp) -> Option<Relation> {
    Some(match operator {
        BinOp::Eq(_) => Relation::Equal,
        BinOp::Ne(_) => Relation::NotEqual,
        BinOp::Lt(_) => Relation::Less,
        BinOp::Le(_) => Relation::LessOrEqual,
        BinOp::Gt(_) => Relation::Greater,
        BinOp::Ge(_) => Relation::GreaterOrEqual,
        _ => return None,
    })
}

/// What a method of std's name asks of its receiver, with the right operand if the name implies one.
fn method_relation(call: &ExprMethodCall) -> Option<(Relation, Option<Constant>)> {
    let class = |ranges: &[u8]| Some((Relation::InClass, Some(Constant::Text(ranges.to_vec()))));
    let relation = match (
        call.method.to_string().as_str(),
        call.args.first().map(bare),
        call.args.len(),
    ) {
        (_, Some(Expr::Closure(_)), _) => return None,
        ("starts_with" | "strip_prefix", _, 1) => Relation::StartsWith,
        ("ends_with" | "strip_suffix", _, 1) => Relation::EndsWith,
        ("contains" | "contains_key" | "find" | "rfind" | "split_once" | "rsplit_once", _, 1) => {
            Relation::Contains
        }
        ("get", Some(key), 1)
            if matches!(key, Expr::Reference(_))
                || matches!(of_expr(key), Some(Constant::Text(_))) =>
        {
            Relation::Contains
        }
        ("eq_ignore_ascii_case", _, 1) => Relation::EqualIgnoringCase,
        ("eq" | "cmp", _, 1) => Relation::Equal,
        ("is_empty", _, 0) => Relation::IsEmpty,
        ("parse", _, 0) => Relation::Parses,
        ("is_ascii_digit" | "is_numeric", _, 0) => return class(b"09"),
        ("is_ascii_hexdigit", _, 0) => return class(b"09afAF"),
        ("is_ascii_alphabetic" | "is_alphabetic", _, 0) => return class(b"azAZ"),
        ("is_ascii_alphanumeric" | "is_alphanumeric", _, 0) => return class(b"azAZ09"),
        ("is_ascii_lowercase" | "is_lowercase", _, 0) => return class(b"az"),
        ("is_ascii_uppercase" | "is_uppercase", _, 0) => return class(b"AZ"),
        ("is_ascii_whitespace" | "is_whitespace", _, 0) => return class(b"  \t\n"),
        ("is_ascii_punctuation", _, 0) => return class(b"!/:@[`{~"),
        ("is_ascii_control" | "is_control", _, 0) => return class(b"\0\x1f"),
        _ => return None,
    };
    Some((relation, None))
}

fn relation_of(expr: &Expr) -> Option<Relation> {
    match expr {
        Expr::Binary(binary) => operator_relation(&binary.op),
        Expr::MethodCall(call) => method_relation(call).map(|(relation, _)| relation),
        _ => None,
    }
}

/// Taps one side of a comparison, and leaves the deciding to the original operator.
fn tap_compared(point: u32, side: u32, operand: &mut Expr) {
    match operand {
        // Through a generic function, a constructor's argument would lose its coercion.
        Expr::Call(call) if is_wrapper(&call.func) => {
            for argument in call.args.iter_mut().filter(|argument| is_pure(argument)) {
                let note = probe("note_operand", quote!(#point, #side, &#argument));
                *argument = Expr::Verbatim(quote!({ #note; #argument }));
            }
        }
        _ => {
            let tapped = probe("operand", quote!(#point, #side, &(#operand)));
            *operand = Expr::Verbatim(quote!((*#tapped)));
        }
    }
}

/// Taps a receiver or an argument. A place must not be moved, so it gives a note to run beforehand.
fn tap_passed(point: u32, side: u32, operand: &mut Expr) -> Option<TokenStream> {
    if is_pure(operand) {
        return Some(probe("note_operand", quote!(#point, #side, &#operand)));
    }
    let tapped = match bare(operand) {
        Expr::Index(_) | Expr::Field(_) | Expr::Unary(_) => {
            let borrowed = probe("operand", quote!(#point, #side, &#operand));
            quote!((*#borrowed))
        }
        _ => probe("owned_operand", quote!(#point, #side, #operand)),
    };
    *operand = Expr::Verbatim(tapped);
    None
}

impl Walker {
    /// Gives the tokens that take the place of the `if`.
    pub fn walk_if(&mut self, it: &mut ExprIf) -> TokenStream {
        let [yes, no, after] = [(); 3].map(|()| self.graph.block());
        let mut lets = None;
        self.scoped(|walker| {
            lets = walker.guard(&mut it.cond, yes, no);
            walker.visit_block_mut(&mut it.then_branch);
        });
        self.graph.continue_in(after);
        self.graph.current = no;
        it.else_branch
            .iter_mut()
            .for_each(|(_, otherwise)| self.visit_expr_mut(otherwise));
        self.graph.continue_in(after);

        let Lets {
            before,
            on_success,
            on_failure,
        } = lets.unwrap_or_default();
        on_success
            .into_iter()
            .for_each(|call| prepend(&mut it.then_branch, call));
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
        let (label, line, holds, mut terms) = (
            excerpt(bare(expr)),
            line_of(expr),
            self.graph.passage(yes),
            Some(Vec::new()),
        );
        self.divide(expr, [holds, no], lets, &mut terms);
        self.graph
            .body
            .compounds
            .extend(terms.map(|terms| Compound {
                line,
                label,
                terms,
                holds,
            }));
    }

    /// `terms` collects the operands, if this is part of a compound condition.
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
                self.divide(
                    &mut binary.left,
                    if matches!(binary.op, BinOp::And(_)) {
                        [second, no]
                    } else {
                        [yes, second]
                    },
                    lets,
                    terms,
                );
                self.graph.current = second;
                self.divide(&mut binary.right, [yes, no], lets, terms);
            }
            _ => {
                let exits = [yes, no].map(|target| {
                    if terms.is_some() {
                        self.graph.passage(target)
                    } else {
                        target
                    }
                });
                if let Some(terms) = terms {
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
        } else if let Some(mut expanded) = if let Expr::Macro(call) = &*expr {
            expand_matches(&call.mac)
        } else {
            None
        } {
            self.walk_match(&mut expanded, Some([yes, no]));
            *expr = Expr::Verbatim(quote!((#expanded)));
        } else {
            self.leaf(expr, Some([yes, no]));
        }
    }

    /// A comparison that is only a value still guides the search.
    pub fn walk_value(&mut self, expr: &mut Expr) {
        if self.site.level <= Level::Distances && relation_of(expr).is_some() {
            self.leaf(expr, None);
        } else {
            self.walk_parts(expr);
        }
    }

    fn leaf(&mut self, expr: &mut Expr, targets: Option<[u32; 2]>) {
        let (subject, line, bookmark) = (excerpt(expr), line_of(expr), self.graph.bookmark());
        let relation = relation_of(expr).filter(|_| self.site.level <= Level::Distances);
        let point = reserve_points(2);
        let (mut left, mut right, mut attributes) = (None, None, Vec::new());
        let mut wrapper = "condition";
        match (&mut *expr, relation) {
            (Expr::Binary(binary), Some(_)) => {
                (left, right) = (of_expr(&binary.left), of_expr(&binary.right));
                for (side, operand, literal) in
                    [(0, &mut binary.left, &left), (1, &mut binary.right, &right)]
                {
                    self.visit_expr_mut(operand);
                    if literal.is_none() {
                        tap_compared(point, side, operand);
                    }
                }
            }
            (Expr::MethodCall(call), Some(_)) => {
                attributes = std::mem::take(&mut call.attrs);
                left = of_expr(&call.receiver);
                right = method_relation(call)
                    .and_then(|(_, implied)| implied)
                    .or(call.args.first().and_then(of_expr));
                let mut notes = Vec::new();
                let operands = std::iter::once(&mut *call.receiver).chain(&mut call.args);
                for (side, (operand, literal)) in (0..).zip(operands.zip([&left, &right])) {
                    let grouped = matches!(operand, Expr::Group(_));
                    self.visit_expr_mut(operand);
                    if literal.is_none() && !grouped {
                        notes.extend(tap_passed(point, side, operand));
                    }
                }
                *expr = Expr::Verbatim(quote!((({ #(#notes;)* }, #call).1)));
                wrapper = if targets.is_some() {
                    wrapper
                } else {
                    "verdict"
                };
            }
            _ => self.visit_expr_mut(expr),
        }
        if wrapper == "condition" {
            self.mutate_condition(point, relation, &subject, line);
        }
        let call = probe(wrapper, quote!(#point, #expr));
        *expr = Expr::Verbatim(quote!(#(#attributes)* #call));

        let outcomes = both(
            &subject,
            line,
            targets.unwrap_or([self.graph.current; 2]),
            ["is true", "is false"],
        );
        let mut decision =
            self.graph
                .decision(point, relation.map_or(Test::Flag, Test::Relation), outcomes);
        (decision.left, decision.right, decision.branches) = (left, right, targets.is_some());
        decision.boundary = relation
            .filter(|relation| relation.is_ordering())
            .map(|_| reserve_points(2));
        if decision.branches {
            decision.uses = self.graph.take_uses(bookmark);
        }
        self.graph.add(decision);
    }
}
