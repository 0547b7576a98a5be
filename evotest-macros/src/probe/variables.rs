//! Resolves names to variables, and records where each is defined and used.

use evotest_runtime::model::Variable;
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Ident, Lit, Pat, PatIdent, UnOp};

use super::literal::{bare, of_literal};
use super::state::Walker;
use super::tokens::line_of;

/// Methods of std that change their receiver. A macro cannot see signatures, so it goes by name.
const MUTATORS: &[&str] = &[
    "append",
    "clear",
    "dedup",
    "drain",
    "extend",
    "extend_from_slice",
    "fill",
    "insert",
    "next",
    "next_back",
    "pop",
    "pop_back",
    "pop_front",
    "push",
    "push_back",
    "push_front",
    "push_str",
    "remove",
    "resize",
    "retain",
    "reverse",
    "sort",
    "sort_by",
    "sort_by_key",
    "sort_unstable",
    "swap",
    "swap_remove",
    "truncate",
];

pub fn is_mutator(method: &Ident) -> bool {
    MUTATORS.contains(&method.to_string().as_str())
}

/// Whether a lone name in a pattern binds a variable, and is not a constant or a unit variant.
pub fn is_binding(pattern: &PatIdent) -> bool {
    !pattern.ident.to_string().starts_with(char::is_uppercase)
}

/// The variables that a pattern binds, each once.
pub fn bindings(pattern: &Pat) -> Vec<Ident> {
    struct Collector(Vec<Ident>);

    impl VisitMut for Collector {
        fn visit_pat_ident_mut(&mut self, pattern: &mut PatIdent) {
            if is_binding(pattern) && !self.0.contains(&pattern.ident) {
                self.0.push(pattern.ident.clone());
            }
            visit_mut::visit_pat_ident_mut(self, pattern);
        }

        fn visit_expr_mut(&mut self, _: &mut Expr) {}
    }

    let mut collector = Collector(Vec::new());
    collector.visit_pat_mut(&mut pattern.clone());
    collector.0
}

impl Walker {
    /// Brings a variable into scope. `defined_on` is the line on which it gets a value, if it has one yet.
    pub fn declare(&mut self, name: String, defined_on: Option<u32>) {
        let variable = self.graph.body.variables.len() as u32;
        self.graph.body.variables.push(Variable {
            name,
            is_field: false,
        });
        self.scope.push(variable);
        if let Some(line) = defined_on {
            self.graph.define(variable, line);
        }
    }

    pub fn bind(&mut self, pattern: &Pat) {
        for binding in bindings(pattern) {
            self.declare(binding.to_string(), Some(line_of(&binding)));
        }
    }

    fn lookup(&self, name: &str) -> Option<u32> {
        self.scope
            .iter()
            .rev()
            .copied()
            .find(|&variable| self.graph.body.variables[variable as usize].name == name)
    }

    /// The variable that `expr` names: a local one, or a field of a borrowed `self`.
    pub fn variable(&mut self, expr: &Expr) -> Option<u32> {
        match bare(expr) {
            Expr::Path(path) => self.lookup(&path.path.get_ident()?.to_string()),
            Expr::Field(field)
                if self.tracks_fields
                    && matches!(&*field.base, Expr::Path(p) if p.path.is_ident("self")) =>
            {
                let wanted = Variable {
                    name: format!("self.{}", field.member.to_token_stream()),
                    is_field: true,
                };
                let variables = &mut self.graph.body.variables;
                if let Some(index) = variables.iter().position(|known| *known == wanted) {
                    return Some(index as u32);
                }
                variables.push(wanted);
                Some(variables.len() as u32 - 1)
            }
            _ => None,
        }
    }

    /// The variable that a place is, or is a part of.
    pub fn root(&mut self, place: &Expr) -> Option<u32> {
        self.variable(place).or_else(|| match bare(place) {
            Expr::Field(field) => self.root(&field.base),
            Expr::Index(index) => self.root(&index.expr),
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => self.root(&unary.expr),
            _ => None,
        })
    }

    /// Takes the uses and constants from code that is not walked, such as a macro's arguments.
    pub fn scan(&mut self, tokens: TokenStream) {
        let mut after_dot = false;
        for token in tokens {
            match &token {
                TokenTree::Group(group) => self.scan(group.stream()),
                TokenTree::Ident(name) if !after_dot => self.read_name(&name.to_string(), &token),
                TokenTree::Literal(literal) => {
                    let literal = Lit::new(literal.clone());
                    if let Some(constant) = of_literal(&literal) {
                        self.graph.constant(constant);
                    }
                    if let Lit::Str(text) = &literal {
                        for name in interpolated(&text.value()) {
                            self.read_name(&name, &token);
                        }
                    }
                }
                _ => {}
            }
            // One dot leads to a field or a method, but two to the end of a range.
            let is_dot = matches!(&token, TokenTree::Punct(punct) if punct.as_char() == '.');
            after_dot = is_dot && !after_dot;
        }
    }

    fn read_name(&mut self, name: &str, token: &TokenTree) {
        if let Some(variable) = self.lookup(name) {
            self.graph.read(variable, line_of(token));
        }
    }
}

/// The names in a format string, as `n` is in `"{n:>4}"`.
fn interpolated(format: &str) -> Vec<String> {
    let name = |rest: &str| Some(rest[..rest.find(['}', ':'])?].to_owned());
    format
        .replace("{{", "")
        .split('{')
        .skip(1)
        .filter_map(name)
        .collect()
}
