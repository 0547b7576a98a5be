//! Writes a list or an object of serde_json's values with `json!`, and reads that back.
//!
//! In the tree they are calls: `Value::from` of a scalar or a vector, and `Value::from_iter` of pairs.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use super::document::{argument_of, entries_of, items_of, member};
use super::expr::{Expr, Head};
use super::parse::Parser;
use super::path::Item;
use super::print::Printer;

impl Printer<'_> {
    pub(super) fn document(&mut self, expr: &Expr) -> String {
        let name = self.0.name(&Item::imported("serde_json::json"));
        format!("{name}!({})", self.json(expr))
    }

    fn json(&mut self, expr: &Expr) -> String {
        if let Some(items) = items_of(expr, "from") {
            let items: Vec<String> = items.iter().map(|it| self.json(it)).collect();
            return format!("[{}]", items.join(", "));
        }
        if let Some(entries) = entries_of(expr) {
            let mut texts = Vec::new();
            for entry in entries {
                let key = self.expr(&entry.operands[0]);
                texts.push(format!("{key}: {}", self.json(&entry.operands[1])));
            }
            return format!("{{{}}}", texts.join(", "));
        }
        if *expr == member("Null").into() {
            return "null".to_owned();
        }
        // A variable that stands alone is a value already.
        let scalar = argument_of(expr, "from").filter(|it| !matches!(it.head, Head::Variable(_)));
        self.expr(scalar.unwrap_or(expr))
    }
}

/// The parts between one kind of punctuation.
fn split(tokens: TokenStream, at: char) -> Vec<TokenStream> {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let parts = tokens.split(|it| matches!(it, TokenTree::Punct(punct) if punct.as_char() == at));
    let parts = parts.filter(|part| !part.is_empty());
    parts.map(|part| part.iter().cloned().collect()).collect()
}

fn vector(items: Vec<Expr>) -> Expr {
    Expr::new(Head::Vec, [Expr::new(Head::Array, items)])
}

impl Parser<'_> {
    pub(super) fn document(&self, tokens: TokenStream) -> Option<Expr> {
        match &Vec::from_iter(tokens.clone())[..] {
            [TokenTree::Ident(word)] if word == "null" => Some(member("Null").into()),
            [TokenTree::Group(list)] if list.delimiter() == Delimiter::Bracket => {
                let items = split(list.stream(), ',')
                    .into_iter()
                    .map(|it| self.document(it));
                Some(member("from").call([vector(items.collect::<Option<_>>()?)]))
            }
            [TokenTree::Group(object)] if object.delimiter() == Delimiter::Brace => {
                let entries = split(object.stream(), ',')
                    .into_iter()
                    .map(|it| self.entry(it));
                Some(member("from_iter").call([vector(entries.collect::<Option<_>>()?)]))
            }
            _ => {
                let expr = self.expr(&syn::parse2(tokens).ok()?)?;
                let is_value = matches!(expr.head, Head::Variable(_) | Head::Call(_));
                Some(if is_value {
                    expr
                } else {
                    member("from").call([expr])
                })
            }
        }
    }

    fn entry(&self, tokens: TokenStream) -> Option<Expr> {
        let mut tokens = tokens.into_iter();
        let key = self.expr(&syn::parse2(tokens.next()?.into()).ok()?)?;
        let value = self.document(tokens.skip(1).collect())?;
        Some(Expr::new(Head::Tuple, [key, value]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_document_reads_back_as_it_is_printed() {
        let code = r#"json!({"a": [1, -2, null], "b": {"c": "x", "d": row}, "e": {}})"#;
        let parser = Parser {
            imports: &Default::default(),
            root: "demo",
            variables: &["row".to_owned()],
        };
        let expr = parser.expr(&syn::parse_str(code).unwrap()).unwrap();
        assert_eq!(expr.key(), "serde_json::Value::from_iter(_)");
        assert_eq!(expr.canonical(), format!("serde_json::{code}"));
    }
}
