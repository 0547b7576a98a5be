//! Expressions as plain trees, so that a written test can be matched against the catalog's templates.
//!
//! Borrows, dereferences, casts and parentheses are left out, since types tell where they belong.
//! `&*` stays: it may call `Deref`.

use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::{Block, Expr, Lit, Macro, Pat, Stmt, Token, UnOp};

use crate::program::Value;

#[derive(Clone, Debug)]
pub struct Node {
    /// All of its own tokens, which for a name or a literal is the whole.
    pub head: String,
    pub children: Vec<Node>,
    /// Its tokens as they stand, but for what is left out at the top.
    pub text: String,
}

/// One statement of a test.
pub struct Step {
    pub variable: Option<String>,
    /// What it may be about, the largest first: `v.len()` may be a call under test, or a look at `v`.
    pub subjects: Vec<Node>,
}

fn words(tokens: &impl ToTokens) -> String {
    tokens
        .to_token_stream()
        .to_string()
        .split_whitespace()
        .collect()
}

fn arguments(call: &Macro) -> Vec<Expr> {
    let all = call
        .parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)
        .map(Vec::from_iter);
    // The second argument of `matches!` is a pattern.
    let first = |input: syn::parse::ParseStream<'_>| {
        Ok((
            input.parse::<Expr>()?,
            input.parse::<proc_macro2::TokenStream>()?,
        )
            .0)
    };
    all.or_else(|_| call.parse_body_with(first).map(|first| vec![first]))
        .unwrap_or_default()
}

impl Node {
    pub fn parse(code: &str) -> Option<Self> {
        syn::parse_str(code).ok().map(|expr| Self::of(&expr))
    }

    fn of(expr: &Expr) -> Self {
        let (head, children): (String, Vec<&Expr>) = match expr {
            Expr::Paren(it) => return Self::of(&it.expr),
            Expr::Reference(it) => match &*it.expr {
                Expr::Unary(inner) if matches!(inner.op, UnOp::Deref(_)) => {
                    (format!("&{}*", words(&it.mutability)), vec![&inner.expr])
                }
                inner => return Self::of(inner),
            },
            Expr::Cast(it) => return Self::of(&it.expr),
            Expr::Unary(it) if matches!(it.op, UnOp::Deref(_)) => return Self::of(&it.expr),
            Expr::Index(it)
                if words(&it.index) == ".."
                    && !matches!(*it.expr, Expr::Call(_) | Expr::MethodCall(_)) =>
            {
                return Self::of(&it.expr);
            }
            Expr::Block(it) => {
                return if let [Stmt::Expr(only, None)] = &it.block.stmts[..] {
                    Self::of(only)
                } else {
                    Self::leaf(expr)
                };
            }
            Expr::Macro(it) if it.mac.path.is_ident("vec") => {
                return Self::parse(&format!("[{}]", it.mac.tokens)).map_or_else(
                    || Self::leaf(expr),
                    |list| Self {
                        text: words(expr),
                        ..list
                    },
                );
            }
            Expr::Macro(it) => {
                return Self {
                    head: words(&it.mac.path) + "!",
                    children: arguments(&it.mac).iter().map(Self::of).collect(),
                    text: words(expr),
                };
            }
            Expr::Call(it) => (words(&it.func) + "()", it.args.iter().collect()),
            Expr::MethodCall(it) => (
                format!(".{}{}()", it.method, words(&it.turbofish)),
                [&*it.receiver].into_iter().chain(&it.args).collect(),
            ),
            Expr::Match(it) => (
                it.arms.first().map_or(String::new(), |arm| words(&arm.pat)),
                vec![&it.expr],
            ),
            Expr::Field(it) => (format!(".{}", words(&it.member)), vec![&it.base]),
            Expr::Struct(it) => (
                words(&it.path) + "{}",
                it.fields.iter().map(|field| &field.expr).collect(),
            ),
            Expr::Binary(it) => (words(&it.op), vec![&it.left, &it.right]),
            Expr::Assign(it) => ("=".to_owned(), vec![&it.left, &it.right]),
            Expr::Unary(it) => (words(&it.op), vec![&it.expr]),
            Expr::Index(it) => ("index".to_owned(), vec![&it.expr, &it.index]),
            Expr::Tuple(it) => ("()".to_owned(), it.elems.iter().collect()),
            Expr::Array(it) => ("[]".to_owned(), it.elems.iter().collect()),
            Expr::Repeat(it) => (
                "[]".to_owned(),
                vec![&it.expr; words(&it.len).parse().unwrap_or(0).min(4096)],
            ),
            Expr::Closure(it) => (format!("|{}|", words(&it.inputs)), vec![&it.body]),
            Expr::Range(it) => (
                format!("{}{}", it.start.is_some(), words(&it.limits)),
                it.start.iter().chain(&it.end).map(|end| &**end).collect(),
            ),
            _ => return Self::leaf(expr),
        };
        Self {
            head,
            children: children.into_iter().map(Self::of).collect(),
            text: words(expr).replace(',', ""),
        }
    }

    fn leaf(expr: &Expr) -> Self {
        let head = if let Expr::Lit(it) = expr {
            it.to_token_stream().to_string()
        } else {
            words(expr)
        };
        Self {
            head,
            children: Vec::new(),
            text: words(expr),
        }
    }

    /// The value of a literal, or of a constant such as `-5` or `u32::MAX - 1`.
    pub fn constant(&self) -> Option<Value> {
        let parts: Vec<Value> = self
            .children
            .iter()
            .map(Self::constant)
            .collect::<Option<_>>()?;
        Some(match (self.head.as_str(), &parts[..]) {
            ("-", [Value::Int(n)]) => Value::Int(n.wrapping_neg()),
            ("-", [Value::Float(x)]) => Value::Float(-x),
            ("-", [Value::Int(a), Value::Int(b)]) => Value::Int(a.wrapping_sub(*b)),
            ("+", [Value::Int(a), Value::Int(b)]) => Value::Int(a.wrapping_add(*b)),
            (head, []) => match syn::parse_str::<Lit>(head) {
                Ok(Lit::Int(n)) => Value::Int(n.base10_parse::<u128>().ok()? as i128),
                Ok(Lit::Float(x)) => Value::Float(x.base10_parse().ok()?),
                Ok(Lit::Bool(flag)) => Value::Int(flag.value.into()),
                Ok(Lit::Char(it)) => Value::Int(u32::from(it.value()).into()),
                Ok(Lit::Byte(it)) => Value::Int(it.value().into()),
                Ok(Lit::Str(text)) => Value::Text(text.value().into_bytes()),
                Ok(Lit::ByteStr(bytes)) => Value::Text(bytes.value()),
                _ => named_constant(head)?,
            },
            _ => return None,
        })
    }
}

fn named_constant(path: &str) -> Option<Value> {
    let (ty, name) = path.split_once("::")?;
    let bits: u32 = ty
        .get(1..)?
        .parse()
        .ok()
        .or(ty.ends_with("size").then_some(usize::BITS))
        .filter(|bits| (8..=128).contains(bits))?;
    let float =
        |single: f32, double: f64| Value::Float(if bits == 32 { single.into() } else { double });
    Some(match (ty.chars().next()?, name) {
        ('u', "MAX") => Value::Int((u128::MAX >> (128 - bits)) as i128),
        ('i', "MAX") => Value::Int(i128::MAX >> (128 - bits)),
        ('i', "MIN") => Value::Int(i128::MIN >> (128 - bits)),
        ('f', "MAX") => float(f32::MAX, f64::MAX),
        ('f', "MIN") => float(f32::MIN, f64::MIN),
        ('f', "MIN_POSITIVE") => float(f32::MIN_POSITIVE, f64::MIN_POSITIVE),
        ('f', "NAN") => Value::Float(f64::NAN),
        ('f', "INFINITY") => Value::Float(f64::INFINITY),
        ('f', "NEG_INFINITY") => Value::Float(f64::NEG_INFINITY),
        _ => return None,
    })
}

/// What an assertion is about, and then what is left as each wrapper of ours is taken off it.
fn asserted(call: &Macro) -> Vec<Node> {
    const WRAPPERS: &[&str] = &[
        "matches!",
        ".is_empty()",
        ".is_ok()",
        ".is_err()",
        ".is_some()",
        ".is_none()",
        ".is_nan()",
        ".len()",
    ];
    let Some(mut node) = arguments(call).first().map(Node::of) else {
        return Vec::new();
    };
    if call.path.is_ident("assert") && node.head == "!" {
        node = node.children.remove(0);
    }
    let inner = match node.children.first() {
        Some(size) if node.head == "<" && size.head == ".abs()" => {
            size.children[0].children.first().cloned()
        }
        Some(inner) if WRAPPERS.contains(&node.head.as_str()) => Some(inner.clone()),
        _ => (node.head == "!=").then(|| Node {
            head: "==".to_owned(),
            text: node.text.replace("!=", "=="),
            ..node.clone()
        }),
    };
    [node].into_iter().chain(inner).collect()
}

/// `None` if the body is not a plain list of statements.
pub fn steps(body: &Block) -> Option<Vec<Step>> {
    let step = |statement: &Stmt| {
        Some(match statement {
            Stmt::Local(local) => {
                let pattern = if let Pat::Type(typed) = &local.pat {
                    &typed.pat
                } else {
                    &local.pat
                };
                let variable = if let Pat::Ident(name) = pattern {
                    Some(name.ident.to_string())
                } else {
                    None
                };
                Step {
                    variable,
                    subjects: vec![Node::of(&local.init.as_ref()?.expr)],
                }
            }
            Stmt::Macro(it) => Step {
                variable: None,
                subjects: asserted(&it.mac),
            },
            Stmt::Expr(expr, _) => Step {
                variable: None,
                subjects: vec![Node::of(expr)],
            },
            Stmt::Item(_) => return None,
        })
    };
    let mut steps: Vec<Step> = body
        .stmts
        .iter()
        .filter(|it| !matches!(it, Stmt::Item(_)))
        .map(step)
        .collect::<Option<_>>()?;
    // The checker puts back the drops that are needed.
    steps.retain(|step| {
        step.subjects
            .first()
            .is_none_or(|subject| subject.head != "drop()")
    });
    Some(steps)
}
