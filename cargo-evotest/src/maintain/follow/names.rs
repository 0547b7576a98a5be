//! Resolves the paths and expression types in a stored test file against the crate as the lock file recorded it.

use std::collections::BTreeMap;

use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{Expr, Pat};

use super::anchor::Anchor;
use super::matching::{Match, Matching};
use crate::maintain::declaration::{Declaration, DeclarationKind};
use crate::maintain::type_text::inner;
use crate::util::identifier::words;

/// The methods of std whose result has the methods of their receiver.
const TRANSPARENT: [&str; 5] = ["as_mut", "as_ref", "borrow", "clone", "to_owned"];

#[derive(Clone)]
pub struct OldNames<'a> {
    pub matching: &'a Matching,
    pub anchor: &'a Anchor,
    /// The absolute path behind each name that is imported.
    pub imports: BTreeMap<String, String>,
    /// The modules that the file imports with a glob.
    pub globs: Vec<String>,
    /// The type of each local variable, in the lock file's notation.
    pub variables: BTreeMap<String, String>,
}

/// An item, and how many leading segments of a path name it.
pub type Named<'a> = (&'a Declaration, usize);

pub fn segments(path: &syn::Path) -> Vec<String> {
    let all = path.segments.iter();
    all.map(|it| it.ident.unraw().to_string()).collect()
}

impl<'a> OldNames<'a> {
    fn find(&self, names: &[String]) -> Option<&'a Declaration> {
        let old = &self.matching.old;
        let written = names.join("::");
        let found = match self.imports.get(&names[0]) {
            Some(start) => old.get(&format!("{start}{}", &written[names[0].len()..])),
            None => old.get(&self.anchor.absolute(&written)).or_else(|| {
                let mut globs = self.globs.iter();
                globs.find_map(|module| old.get(&format!("{module}::{written}")))
            }),
        };
        found.filter(|it| it.kind != DeclarationKind::Module)
    }

    /// The recorded items that a path's prefixes name, outermost first: `Shelf` and then `new` for `Shelf::new`.
    pub fn items(&self, path: &syn::Path) -> Vec<Named<'a>> {
        let names = segments(path);
        if names.len() == 1 && self.variables.contains_key(&names[0]) {
            return Vec::new();
        }
        let named = |length: usize| Some((self.find(&names[..length])?, length));
        (1..=names.len()).filter_map(named).collect()
    }

    /// The item that a whole path names.
    pub fn item(&self, path: &syn::Path) -> Option<&'a Declaration> {
        let (item, length) = self.items(path).pop()?;
        (length == path.segments.len()).then_some(item)
    }

    pub fn pair(&self, item: &Declaration) -> Option<&'a Match> {
        self.matching.pairs.get(&item.path)
    }

    /// The recorded type whose methods and fields `value` has, looking through references and smart pointers.
    pub fn owner(&self, value: &Expr) -> Option<&'a Declaration> {
        let ty = self.type_of(value)?;
        let name = words(&ty).find(|it| !["mut", "Box", "Rc", "Arc"].contains(it))?;
        let mut all = self.matching.old.values();
        let imported = self.imports.get(name);
        imported
            .and_then(|path| self.matching.old.get(path))
            .or_else(|| all.find(|it| it.kind == DeclarationKind::Type && it.name() == name))
    }

    /// The function or the method that an expression calls.
    pub fn callee(&self, call: &Expr) -> Option<&'a Declaration> {
        let call = match call {
            Expr::MethodCall(call) => call,
            Expr::Call(call) => match &*call.func {
                Expr::Path(callee) => return self.item(&callee.path),
                _ => return None,
            },
            _ => return None,
        };
        let old = &self.matching.old;
        let name = call.method.unraw().to_string();
        let owner = self.owner(&call.receiver);
        let own = owner.and_then(|it| old.get(&format!("{}::{name}", it.path)));
        own.or_else(|| {
            let is_of_trait = |it: &Declaration| {
                old.get(it.parent())
                    .is_some_and(|parent| parent.kind == DeclarationKind::Trait)
            };
            let mut methods = old.values().filter(|it| it.has_receiver());
            methods.find(|it| it.name() == name && is_of_trait(it))
        })
    }

    pub fn type_of(&self, value: &Expr) -> Option<String> {
        if let Some(output) = self.callee(value).and_then(Declaration::result) {
            return Some(output);
        }
        match value {
            Expr::Path(it) => {
                let variable = self.variables.get(&segments(&it.path).join("::"));
                variable.cloned().or_else(|| self.type_of_path(&it.path))
            }
            Expr::Struct(it) => self.type_of_path(&it.path),
            Expr::Call(it) => self.type_of(&it.func),
            Expr::Paren(it) => self.type_of(&it.expr),
            Expr::Reference(it) => self.type_of(&it.expr),
            Expr::Unary(it) => self.type_of(&it.expr),
            Expr::Binary(it) => self.type_of(&it.left),
            Expr::Index(it) => inner(&self.type_of(&it.expr)?),
            Expr::Field(it) => {
                let fields = &self.owner(&it.base)?.inputs;
                let field = match &it.member {
                    syn::Member::Named(name) => fields.iter().find(|it| name.unraw() == it.name),
                    syn::Member::Unnamed(position) => fields.get(position.index as usize),
                };
                Some(field?.ty.clone())
            }
            Expr::MethodCall(it) => self.type_of_std_call(it),
            _ => None,
        }
    }

    /// The type of a constant, of a variant, or of the result of a std trait's constructor such as `Type::default`.
    fn type_of_path(&self, path: &syn::Path) -> Option<String> {
        if let Some(output) = self.item(path).and_then(Declaration::result) {
            return Some(output);
        }
        let (owner, _) = *self.items(path).first()?;
        Some(match segments(path).last()?.as_str() {
            "from_str" | "try_from" => format!("Result<{}>", owner.name()),
            _ => owner.name().to_owned(),
        })
    }

    fn type_of_std_call(&self, call: &syn::ExprMethodCall) -> Option<String> {
        let receiver = || self.type_of(&call.receiver);
        let argument = || Some(call.turbofish.as_ref()?.args.to_token_stream().to_string());
        match call.method.to_string().as_str() {
            "unwrap" | "expect" => inner(&receiver()?),
            "unwrap_err" => Some(receiver()?.rsplit_once(", ")?.1.to_owned()),
            "parse" => Some(format!("Result<{}>", argument()?)),
            "collect" | "sum" => argument(),
            name if TRANSPARENT.contains(&name) => receiver(),
            _ => None,
        }
    }

    /// Records the types of the variables that `pattern` binds to `value`.
    pub fn bind(&mut self, pattern: &Pat, value: &Expr) {
        match (pattern, value) {
            (Pat::Ident(it), _) => {
                let ty = self.type_of(value).unwrap_or_default();
                self.variables.insert(it.ident.unraw().to_string(), ty);
            }
            (Pat::Type(it), _) => {
                let name = words(&it.pat.to_token_stream().to_string())
                    .last()
                    .map(str::to_owned);
                let ty = it.ty.to_token_stream().to_string();
                self.variables.extend(name.map(|name| (name, ty)));
            }
            (Pat::Tuple(patterns), Expr::Tuple(values)) => {
                for (pattern, value) in patterns.elems.iter().zip(&values.elems) {
                    self.bind(pattern, value);
                }
            }
            _ => {}
        }
    }
}
