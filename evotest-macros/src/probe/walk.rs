//! The walk over statements and expressions, in the order in which they run.

use evotest_runtime::model::{BodyKind, ConditionTest, End};
use proc_macro2::TokenStream;
use quote::{quote, ToTokens};
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, ExprForLoop, ExprWhile, Label, Lifetime, Macro, Pat, Stmt, Token};

use super::condition;
use super::excerpt::excerpt;
use super::graph::{both, reserve_targets};
use super::literal::of_literal;
use super::operand::is_compound_assignment;
use super::pattern::Lets;
use super::state::{Breakable, Walker};
use super::tokens::{block_of, last_name, line_of, prepend, probe};
use super::variables::{bindings, is_mutator};

/// Macros of std whose arguments are plain expressions, run once and in order.
const TRANSPARENT: &[&str] = &[
    "eprint", "eprintln", "format", "print", "println", "vec", "write", "writeln",
];
const DIVERGING: &[&str] = &["panic", "todo", "unimplemented", "unreachable"];

impl Walker {
    /// Walks a closure or an `async` block as a body of its own, and gives its entry probe.
    fn nested(&mut self, code: TokenStream, walk: impl FnOnce(&mut Self)) -> TokenStream {
        let name = self.graph.body.name.clone();
        let mut inner = Walker::new(self.site, BodyKind::Closure, name, line_of(&code));
        self.scan(code);
        let entry = inner.graph.body.entry;
        walk(&mut inner);
        self.closures.extend(inner.finish());
        probe("enter", quote!(#entry))
    }

    /// Calls `walk` at the head of a new loop, with the block that follows the loop.
    fn repeat(&mut self, label: &Option<Label>, walk: impl FnOnce(&mut Self, u32)) {
        let head = self.graph.block();
        let after = self.graph.block();
        self.graph.continue_in(head);
        self.breakables.push(Breakable {
            label: label.as_ref().map(|label| label.name.clone()),
            head: Some(head),
            after,
        });
        self.scoped(|walker| walk(walker, after));
        self.breakables.pop();
        self.graph.end(End::Goto(head));
        self.graph.current = after;
    }

    fn jump(&mut self, label: &Option<Lifetime>, target: fn(&Breakable) -> Option<u32>) {
        let named = |it: &&Breakable| {
            if label.is_some() {
                it.label == *label
            } else {
                it.head.is_some()
            }
        };
        // In a macro's expansion, the loop may be the caller's.
        let block = self.breakables.iter().rev().find(named).and_then(target);
        self.graph.end(block.map_or(End::Exit, End::Goto));
    }

    fn walk_while(&mut self, it: &mut ExprWhile) -> Option<TokenStream> {
        let mut lets = None;
        self.repeat(&it.label, |walker, after| {
            let body = walker.graph.block();
            lets = walker.guard(&mut it.cond, body, after);
            walker.visit_block_mut(&mut it.body);
        });
        // Only an `else` can see that a `let` failed.
        let lets = lets?;
        let ExprWhile {
            attrs,
            label,
            cond,
            body,
            while_token,
        } = it;
        if let Some(call) = lets.on_success {
            prepend(body, call);
        }
        let if_token = Token![if](while_token.span);
        let Lets {
            before, on_failure, ..
        } = lets;
        Some(quote! {
            #(#attrs)* #label loop { #before #if_token #cond #body else { #on_failure break; } }
        })
    }

    fn walk_for(&mut self, it: &mut ExprForLoop) {
        let subject = format!("for {} in {}", excerpt(&it.pat), excerpt(&it.expr));
        let line = line_of(&it.for_token);
        self.visit_expr_mut(&mut it.expr);
        let target = reserve_targets(2);
        let items = &it.expr;
        *it.expr = Expr::Verbatim(probe("rounds", quote!(#target, #items)));
        self.repeat(&it.label, |walker, after| {
            let body = walker.graph.block();
            let outcomes = both(&subject, line, [body, after], ["goes round", "ends"]);
            let decision = walker.graph.decision(target, ConditionTest::Flag, outcomes);
            walker.graph.add(decision);
            walker.graph.current = body;
            walker.bind(&it.pat);
            walker.visit_block_mut(&mut it.body);
        });
    }

    fn walk_try(&mut self, it: &mut syn::ExprTry) {
        let subject = excerpt(it);
        let line = line_of(&it.question_token);
        self.visit_expr_mut(&mut it.expr);
        let target = reserve_targets(2);
        let value = &it.expr;
        *it.expr = Expr::Verbatim(probe("verdict", quote!(#target, #value)));
        let onward = self.graph.block();
        let exit = self.graph.block();
        let outcomes = both(&subject, line, [onward, exit], ["goes on", "returns"]);
        let decision = self.graph.decision(target, ConditionTest::Flag, outcomes);
        self.graph.add(decision);
        self.graph.current = onward;
    }

    fn walk_macro(&mut self, call: &mut Macro) {
        let name = last_name(&call.path);
        match call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated) {
            Ok(mut arguments) if TRANSPARENT.contains(&name.as_str()) => {
                for argument in &mut arguments {
                    match argument {
                        Expr::Lit(_) | Expr::Macro(_) | Expr::Group(_) => {
                            self.scan(argument.to_token_stream())
                        }
                        Expr::Assign(named) => self.visit_expr_mut(&mut named.right),
                        _ => self.visit_expr_mut(argument),
                    }
                }
                call.tokens = arguments.into_token_stream();
            }
            _ => self.scan(call.tokens.clone()),
        }
        if DIVERGING.contains(&name.as_str()) {
            self.graph.end(End::Exit);
        }
    }

    fn walk_closure(&mut self, it: &mut syn::ExprClosure) {
        let enter = self.nested(it.body.to_token_stream(), |inner| {
            for pattern in &it.inputs {
                inner.bind(pattern);
            }
            inner.visit_expr_mut(&mut it.body);
        });
        let body = &it.body;
        *it.body = Expr::Block(syn::ExprBlock {
            attrs: Vec::new(),
            label: None,
            block: block_of(quote!(#enter; #body)),
        });
    }

    fn walk_assignment(&mut self, it: &mut syn::ExprAssign) {
        self.visit_expr_mut(&mut it.right);
        self.mutate_constant(&mut it.right);
        let root = self.root(&it.left);
        if self.variable(&it.left).is_none() {
            self.visit_expr_mut(&mut it.left);
        }
        if let Some(variable) = root {
            self.graph.define(variable, line_of(&it.eq_token));
        }
    }

    /// Walks a `let`. If it has an `else`, gives the tokens that take its place.
    fn walk_local(&mut self, local: &mut syn::Local) -> Option<TokenStream> {
        match &mut local.init {
            Some(init) if init.diverge.is_some() => return Some(self.walk_let_else(local)),
            Some(init) => {
                self.visit_expr_mut(&mut init.expr);
                self.mutate_constant(&mut init.expr);
                self.bind(&local.pat);
            }
            None => {
                for binding in bindings(&local.pat) {
                    self.declare(binding.to_string(), None);
                }
            }
        }
        None
    }

    /// Walks an expression whose value is not itself made a decision.
    pub fn walk_parts(&mut self, expr: &mut Expr) {
        let changed = changed_place(expr).and_then(|(place, line)| Some((self.root(place)?, line)));
        let operator = self.operator_label(expr);
        let watch = self.panic_site_in(expr);
        match self.variable(expr) {
            Some(variable) => self.graph.read(variable, line_of(expr)),
            None => visit_mut::visit_expr_mut(self, expr),
        }
        if let Some(label) = operator {
            self.mutate_operator(expr, label);
        }
        if let Expr::MethodCall(call) = expr {
            for argument in &mut call.args {
                self.mutate_constant(argument);
            }
        }
        if let Some(watch) = watch {
            self.watch_panic_site(expr, watch);
        }
        if let Some((variable, line)) = changed {
            self.graph.define(variable, line);
        }
    }
}

/// The place that `expr` may change, and the line on which it does.
fn changed_place(expr: &Expr) -> Option<(&Expr, u32)> {
    match expr {
        Expr::Binary(it) if is_compound_assignment(&it.op) => Some((&it.left, line_of(&it.op))),
        Expr::Reference(it) if it.mutability.is_some() => Some((&it.expr, line_of(&it.and_token))),
        Expr::MethodCall(it) if is_mutator(&it.method) => Some((&it.receiver, line_of(&it.method))),
        _ => None,
    }
}

/// Whether a call of `function` may take away the hook by which the worker learns of panics.
fn is_hook_setter(function: &Expr) -> bool {
    matches!(function, Expr::Path(it) if matches!(&*last_name(&it.path), "set_hook" | "take_hook"))
}

/// `if let Some(x) = None::<T>` never matches. Macros write it to give the compiler a type.
fn is_type_hint(condition: &Expr) -> bool {
    let Expr::Let(binding) = condition else {
        return false;
    };
    let Expr::Path(value) = &*binding.expr else {
        return false;
    };
    matches!(*binding.pat, Pat::TupleStruct(_))
        && value
            .path
            .segments
            .last()
            .is_some_and(|last| last.ident == "None" && !last.arguments.is_none())
}

impl VisitMut for Walker {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::If(it) if is_type_hint(&it.cond) => {}
            Expr::If(it) => *expr = Expr::Verbatim(self.walk_if(it)),
            Expr::While(it) => {
                if let Some(tokens) = self.walk_while(it) {
                    *expr = Expr::Verbatim(tokens);
                }
            }
            Expr::ForLoop(it) => self.walk_for(it),
            Expr::Match(it) => self.walk_match(it, None),
            Expr::Try(it) => self.walk_try(it),
            Expr::Loop(it) => {
                self.repeat(&it.label, |walker, _| walker.visit_block_mut(&mut it.body));
                prepend(&mut it.body, probe("round", quote!()));
            }
            Expr::Block(syn::ExprBlock {
                label: Some(label),
                block,
                ..
            }) => {
                let after = self.graph.block();
                self.breakables.push(Breakable {
                    label: Some(label.name.clone()),
                    head: None,
                    after,
                });
                self.visit_block_mut(block);
                self.breakables.pop();
                self.graph.continue_in(after);
            }
            Expr::Break(it) => {
                if let Some(value) = &mut it.expr {
                    self.visit_expr_mut(value);
                }
                self.jump(&it.label, |target| Some(target.after));
            }
            Expr::Continue(it) => self.jump(&it.label, |target| target.head),
            Expr::Return(it) => {
                if let Some(value) = &mut it.expr {
                    self.visit_expr_mut(value);
                }
                self.graph.end(End::Exit);
            }
            Expr::Assign(it) => self.walk_assignment(it),
            Expr::Closure(it) => self.walk_closure(it),
            Expr::Async(it) => {
                let enter = self.nested(it.block.to_token_stream(), |inner| {
                    inner.visit_block_mut(&mut it.block)
                });
                prepend(&mut it.block, enter);
            }
            Expr::Group(it) => {
                // rustc ignores the invisible group round a macro's `$e` when it comes from a proc-macro.
                self.visit_expr_mut(&mut it.expr);
                if !matches!(
                    *it.expr,
                    Expr::Lit(_) | Expr::Path(_) | Expr::Block(_) | Expr::Macro(_)
                ) {
                    let inner = &it.expr;
                    *expr = Expr::Verbatim(quote!((#inner)));
                }
            }
            Expr::Repeat(it) => self.visit_expr_mut(&mut it.expr),
            Expr::Const(_) => {}
            Expr::Lit(it) => {
                if let Some(constant) = of_literal(&it.lit) {
                    self.graph.constant(constant);
                }
            }
            _ if condition::is_compound(expr) => {
                let after = self.graph.block();
                self.scoped(|walker| walker.branch(expr, after, after, &mut None));
                self.graph.current = after;
            }
            Expr::Macro(it) => self.walk_macro(&mut it.mac),
            Expr::Call(it) if is_hook_setter(&it.func) => {
                self.walk_parts(expr);
                *expr = Expr::Verbatim(probe("after_hook", quote!(#expr)));
            }
            _ => self.walk_value(expr),
        }
    }

    fn visit_field_value_mut(&mut self, field: &mut syn::FieldValue) {
        self.visit_expr_mut(&mut field.expr);
    }

    fn visit_block_mut(&mut self, block: &mut Block) {
        self.scoped(|walker| {
            for statement in &mut block.stmts {
                walker.visit_stmt_mut(statement);
            }
        });
    }

    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        if let Some(branch) = expand_ensure(statement) {
            *statement = Stmt::Expr(branch, None);
        }
        match statement {
            Stmt::Local(local) => self.graph.statement(line_of(&local.let_token)),
            Stmt::Macro(it) => self.graph.statement(line_of(&it.mac.bang_token)),
            // These statements get their lines from their decisions, and finding the span of a long one is slow.
            Stmt::Expr(
                Expr::If(_) | Expr::Match(_) | Expr::While(_) | Expr::ForLoop(_) | Expr::Loop(_),
                _,
            )
            | Stmt::Item(_) => {}
            Stmt::Expr(expr, _) => self.graph.statement(line_of(expr)),
        }

        match statement {
            Stmt::Local(local) => {
                if let Some(tokens) = self.walk_local(local) {
                    *statement = Stmt::Expr(Expr::Verbatim(tokens), None);
                }
            }
            Stmt::Macro(it) if it.semi_token.is_none() && it.mac.path.is_ident("matches") => {
                let mut expr = Expr::Macro(syn::ExprMacro {
                    attrs: it.attrs.clone(),
                    mac: it.mac.clone(),
                });
                self.visit_expr_mut(&mut expr);
                *statement = Stmt::Expr(expr, None);
            }
            Stmt::Macro(it) => self.walk_macro(&mut it.mac),
            Stmt::Expr(expr, semicolon) => {
                // In parentheses, a block would need a semicolon after it.
                let inner = match expr {
                    Expr::Group(group) if semicolon.is_none() => &mut group.expr,
                    other => other,
                };
                self.visit_expr_mut(inner);
            }
            Stmt::Item(syn::Item::Const(item)) => self.scan(item.expr.to_token_stream()),
            Stmt::Item(_) => {}
        }
    }

    // Expressions in types, attributes and patterns are evaluated at compile time, and get no probes.
    fn visit_type_mut(&mut self, _: &mut syn::Type) {}
    fn visit_generic_argument_mut(&mut self, _: &mut syn::GenericArgument) {}
    fn visit_attribute_mut(&mut self, _: &mut syn::Attribute) {}
    fn visit_pat_mut(&mut self, _: &mut Pat) {}
}

/// The `if` that an `ensure!` stands for. One with no message quotes its condition, and so is left alone.
fn expand_ensure(statement: &Stmt) -> Option<Expr> {
    let Stmt::Macro(it) = statement else {
        return None;
    };
    if last_name(&it.mac.path) != "ensure" || !it.attrs.is_empty() {
        return None;
    }
    let parser = |input: syn::parse::ParseStream<'_>| {
        let condition: Expr = input.parse()?;
        input.parse::<Token![,]>()?;
        Ok((condition, input.parse::<TokenStream>()?))
    };
    let (condition, message) = it.mac.parse_body_with(parser).ok()?;
    let mut failure = it.mac.clone();
    failure.tokens = quote!(false, #message);
    let mut branch: syn::ExprIf = syn::parse_quote!(if true {
    } else {
    });
    *branch.cond = condition;
    branch.if_token.span = it.mac.bang_token.span;
    let (_, otherwise) = branch.else_branch.as_mut()?;
    **otherwise = Expr::Verbatim(quote!({ #failure; }));
    (!message.is_empty()).then_some(Expr::If(branch))
}
