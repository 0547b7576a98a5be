//! Resolves names to variables, and records where each is defined and used.

use evotest_runtime::model::{Access, Variable};
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Lit, Pat, PatIdent, UnOp};

use super::line_of;
use super::literal::{bare, of_literal};
use super::walk::Walker;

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

pub fn is_mutator(method: &syn::Ident) -> bool {
    MUTATORS.contains(&method.to_string().as_str())
}

/// Whether a lone name in a pattern binds a variable, and is not a constant or a unit variant.
pub fn is_binding(pattern: &PatIdent) -> bool {
    !pattern.ident.to_string().starts_with(char::is_uppercase)
}

pub fn bindings(pattern: &Pat) -> Vec<(String, u32)> {
    struct Names(Vec<(String, u32)>);

    impl VisitMut for Names {
        fn visit_pat_ident_mut(&mut self, pattern: &mut PatIdent) {
            let name = pattern.ident.to_string();
            if is_binding(pattern) && self.0.iter().all(|(other, _)| *other != name) {
                self.0.push((name, line_of(&pattern.ident)));
            }
            visit_mut::visit_pat_ident_mut(self, pattern);
        }

        fn visit_expr_mut(&mut self, _: &mut Expr) {}
    }

    let mut names = Names(Vec::new());
    names.visit_pat_mut(&mut pattern.clone());
    names.0
}

impl Walker {
    /// Brings a variable into scope. It has a value if `defined_on` gives a line.
    pub fn declare(&mut self, name: String, defined_on: Option<u32>) {
        let variable = self.graph.body.variables.len() as u32;
        self.graph.body.variables.push(Variable {
            name,
            is_field: false,
        });
        self.scope.push(variable);
        if let Some(line) = defined_on {
            self.graph.access(Access {
                variable,
                defines: true,
                line,
            });
        }
    }

    pub fn bind(&mut self, pattern: &Pat) {
        bindings(pattern)
            .into_iter()
            .for_each(|(name, line)| self.declare(name, Some(line)));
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
                let index = variables
                    .iter()
                    .position(|known| *known == wanted)
                    .unwrap_or_else(|| {
                        variables.push(wanted);
                        variables.len() - 1
                    });
                Some(index as u32)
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

    pub fn define(&mut self, variable: Option<u32>, line: u32) {
        if let Some(variable) = variable {
            self.graph.access(Access {
                variable,
                defines: true,
                line,
            });
        }
    }

    /// Takes the uses and constants from code that is not walked, such as a macro's arguments.
    pub fn scan(&mut self, tokens: TokenStream) {
        let mut after_dot = false;
        for token in tokens {
            let names = match &token {
                TokenTree::Group(group) => {
                    self.scan(group.stream());
                    Vec::new()
                }
                TokenTree::Ident(name) if !after_dot => vec![name.to_string()],
                TokenTree::Literal(literal) => {
                    let literal = Lit::new(literal.clone());
                    let names = if let Lit::Str(text) = &literal {
                        interpolated(&text.value())
                    } else {
                        Vec::new()
                    };
                    of_literal(&literal)
                        .into_iter()
                        .for_each(|constant| self.graph.constant(constant));
                    names
                }
                _ => Vec::new(),
            };
            for name in names {
                if let Some(variable) = self.lookup(&name) {
                    self.graph.access(Access {
                        variable,
                        defines: false,
                        line: line_of(&token),
                    });
                }
            }
            after_dot =
                matches!(&token, TokenTree::Punct(punct) if punct.as_char() == '.') && !after_dot;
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
