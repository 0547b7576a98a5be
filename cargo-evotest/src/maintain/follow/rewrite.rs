//! Walks a stored test file, and rewrites each name and argument list that has changed in the crate.
//!
//! Only those tokens are replaced, so comments stay where they are. In code that the user has edited, names are updated
//! and arguments are added, but nothing is removed.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Expr, Ident, Item, Member, Pat, Stmt, Token};

use super::anchor::Anchor;
use super::fill::Slot;
use super::matching::Match;
use super::names::{OldNames, segments};
use crate::maintain::comments;
use crate::maintain::declaration::{Declaration, DeclarationKind};
use crate::maintain::read::StoredSource;
use crate::maintain::splice::{Splice, spliced};
use crate::maintain::type_text::wraps;
use crate::util::identifier::identifier;
use crate::write::plan::ACTUAL;

/// What the rewrite changed in one top-level item of the test file.
#[derive(Default)]
pub struct Effect {
    /// The old paths of the items whose change was followed.
    pub followed: BTreeSet<String>,
    /// The new parameters and fields for which a value was inserted.
    pub filled: BTreeSet<Slot>,
    /// Whether an argument or a field was removed.
    pub has_dropped: bool,
    /// Whether the test names an item that is now in another module.
    pub has_moved: bool,
}

pub struct Rewriter<'a> {
    pub source: StoredSource<'a>,
    pub names: OldNames<'a>,
    /// The file's position relative to the crate as it is now.
    pub anchor: &'a Anchor,
    /// Whether the code at a byte offset is generated code that the user has not edited.
    pub is_ours: &'a dyn Fn(usize) -> bool,
    /// Returns the code to pass for a new parameter or field at a byte offset.
    pub fill: &'a mut dyn FnMut(&Slot, usize) -> Option<String>,
    pub splices: Vec<Splice>,
    /// What was changed in each top-level item, keyed by the item's byte offset.
    pub effects: BTreeMap<usize, Effect>,
    /// The byte ranges of the values that are asserted or discarded whole, and so need no `unwrap`.
    pub asserted: Vec<Range<usize>>,
}

/// Parses the arguments of `matches!`.
fn value_and_pattern(input: ParseStream<'_>) -> syn::Result<(Expr, Pat)> {
    let value = input.parse()?;
    input.parse::<Token![,]>()?;
    let pattern = Pat::parse_multi(input)?;
    input.parse::<proc_macro2::TokenStream>()?;
    Ok((value, pattern))
}

/// The first row of a table's array, looking through the `zip` that numbers the rows.
fn first_row(rows: &Expr) -> Option<&Expr> {
    match rows {
        Expr::Array(array) => array.elems.first(),
        Expr::MethodCall(zip) if zip.method == "zip" => first_row(zip.args.first()?),
        _ => None,
    }
}

impl Rewriter<'_> {
    pub fn rewrite(&mut self, file: &syn::File) {
        for item in &file.items {
            if let Item::Use(import) = item {
                self.declare(import);
            }
        }
        for item in &file.items {
            let start = self.source.bytes(item).start;
            self.effects.insert(start, Effect::default());
            let outer = self.names.clone();
            self.visit_item(item);
            self.names = outer;
        }
    }

    fn effect(&mut self) -> &mut Effect {
        let current = self.effects.last_entry();
        current.expect("an item is being visited").into_mut()
    }

    fn replace(&mut self, bytes: Range<usize>, code: String, cause: &Declaration) {
        if self.source.text[bytes.clone()] != code {
            let code = comments::carried(&self.source.text[bytes.clone()], &code);
            self.splices.push((bytes, code));
            self.effect().followed.insert(cause.path.clone());
        }
    }

    fn rename(&mut self, name: &Ident, new: &str, cause: &Declaration) {
        self.replace(self.source.bytes(name), identifier(new), cause);
    }

    /// Returns the code in a byte range with its pending edits applied, and removes those edits from the list.
    fn take(&mut self, bytes: &Range<usize>) -> String {
        let is_inside = |it: &mut Splice| bytes.start <= it.0.start && it.0.end <= bytes.end;
        let inside = self.splices.extract_if(.., is_inside).collect();
        spliced(self.source.text, bytes.clone(), inside)
    }

    fn filled(&mut self, pair: &Match, position: usize, offset: usize) -> Option<String> {
        let slot = (pair.new.path.clone(), position);
        let code = (self.fill)(&slot, offset)?;
        self.effect().filled.insert(slot);
        Some(code)
    }

    /// Rewrites the list in `brackets`. Each `new` element is the index of an `old` one, or `Err` with new code.
    fn relist(
        &mut self,
        old: &[Range<usize>],
        new: Vec<Result<usize, String>>,
        brackets: Range<usize>,
        cause: &Declaration,
    ) {
        let drops = new.iter().flatten().count() < old.len();
        let is_ours = (self.is_ours)(brackets.start);
        if drops && (!is_ours || comments::has_any(&self.source.text[brackets.clone()])) {
            return;
        }
        let codes: Vec<String> = old.iter().map(|it| self.take(it)).collect();
        let mut new = new.into_iter().map(|it| match it {
            Ok(position) => codes[position].clone(),
            Err(code) => code,
        });
        let mut end = None;
        for (bytes, code) in old.iter().zip(new.by_ref()) {
            self.splices.push((bytes.clone(), code));
            end = Some(bytes.end);
        }
        let added: Vec<String> = new.collect();
        self.splices.push(match (end, old.last()) {
            (Some(end), Some(last)) => {
                let code = added.iter().map(|it| format!(", {it}"));
                (end..last.end, code.collect())
            }
            (None, Some(_)) => (brackets.start + 1..brackets.end - 1, String::new()),
            _ => (brackets.start + 1..brackets.start + 1, added.join(", ")),
        });
        self.effect().has_dropped |= drops;
        self.effect().followed.insert(cause.path.clone());
    }

    /// Adapts a call's arguments to a new signature. `skipped` is 1 for a method call, to skip the receiver.
    fn rewrite_arguments(
        &mut self,
        pair: &Match,
        arguments: Vec<Range<usize>>,
        brackets: Range<usize>,
        skipped: usize,
        is_pattern: bool,
    ) -> Option<()> {
        let is_as_recorded = arguments.len() + skipped == pair.old.inputs.len();
        // Unless the list has grown, the user may already have put the arguments in their new order.
        let has_grown = pair.new.inputs.len() > pair.old.inputs.len();
        let may_change = has_grown || (self.is_ours)(brackets.start);
        let keeps_receiver = skipped == 0 || pair.new.has_receiver();
        if pair.has_same_inputs() || !is_as_recorded || !may_change || !keeps_receiver {
            return None;
        }
        let mut new = Vec::new();
        for (position, source) in pair.sources.iter().enumerate().skip(skipped) {
            new.push(match source {
                Some(source) => Ok(source.checked_sub(skipped)?),
                None if is_pattern => Err("_".to_owned()),
                None => Err(self.filled(pair, position, brackets.start)?),
            });
        }
        self.relist(&arguments, new, brackets, &pair.old);
        Some(())
    }

    fn rewrite_fields(
        &mut self,
        pair: &Match,
        fields: Vec<(&Member, bool, Range<usize>)>,
        brackets: Range<usize>,
        is_open: bool,
        is_pattern: bool,
    ) -> Option<()> {
        let mut names = Vec::new();
        for (member, is_shorthand, _) in &fields {
            let Member::Named(written) = member else {
                return None;
            };
            let old = written.unraw().to_string();
            let new = pair.new_name(&old).unwrap_or(&old).to_owned();
            if *is_shorthand && new != old {
                let code = format!("{}: {written}", identifier(&new));
                self.replace(self.source.bytes(written), code, &pair.old);
            } else {
                self.rename(written, &new, &pair.old);
            }
            names.push(new);
        }
        if pair.has_same_inputs() {
            return None;
        }
        let mut new = Vec::new();
        for (position, field) in pair.new.inputs.iter().enumerate() {
            let name = identifier(&field.name);
            new.push(match names.iter().position(|it| *it == field.name) {
                Some(written) => Ok(written),
                None if is_open => continue,
                None if is_pattern => Err(format!("{name}: _")),
                None => {
                    let value = self.filled(pair, position, brackets.start)?;
                    Err(format!("{name}: {value}"))
                }
            });
        }
        let is_unchanged = new.iter().cloned().eq((0..fields.len()).map(Ok));
        // Removing the last field of `Name { field, .. }` would remove the `..` too.
        let is_emptied = is_open && new.is_empty();
        if !is_unchanged && !is_emptied {
            let old: Vec<Range<usize>> = fields.into_iter().map(|(.., bytes)| bytes).collect();
            self.relist(&old, new, brackets, &pair.old);
        }
        Some(())
    }

    fn ranges<T: Spanned, P>(&self, list: &Punctuated<T, P>) -> Vec<Range<usize>> {
        list.iter().map(|it| self.source.bytes(it)).collect()
    }

    fn rewrite_call(&mut self, call: &Expr) -> Option<()> {
        let pair = self.names.pair(self.names.callee(call)?)?;
        let (arguments, brackets, skipped) = match call {
            Expr::Call(it) => (&it.args, &it.paren_token, 0),
            Expr::MethodCall(it) => {
                self.rename(&it.method, pair.new.name(), &pair.old);
                (&it.args, &it.paren_token, 1)
            }
            _ => return None,
        };
        let brackets = self.source.bytes(&brackets.span.join());
        self.rewrite_arguments(pair, self.ranges(arguments), brackets, skipped, false);

        let bytes = self.source.bytes(call);
        let old = self.names.matching.respelled(&pair.old.output);
        let is_used = !self.asserted.contains(&bytes) && (self.is_ours)(bytes.start);
        if is_used && wraps(&pair.new.output, &old) {
            self.replace(bytes.end..bytes.end, ".unwrap()".to_owned(), &pair.old);
        }
        Some(())
    }

    /// Removes the `unwrap` from a call that can no longer fail.
    fn rewrite_unwrap(&mut self, call: &syn::ExprMethodCall) -> Option<()> {
        let pair = self.names.pair(self.names.callee(&call.receiver)?)?;
        let old = self.names.matching.respelled(&pair.old.output);
        let bytes = self.source.bytes(&call.receiver).end..self.source.bytes(call).end;
        if call.method == "unwrap" && wraps(&old, &pair.new.output) && (self.is_ours)(bytes.start) {
            self.replace(bytes, String::new(), &pair.old);
        }
        Some(())
    }

    fn rewrite_field(&mut self, access: &syn::ExprField) -> Option<()> {
        let pair = self.names.pair(self.names.owner(&access.base)?)?;
        let Member::Named(name) = &access.member else {
            return None;
        };
        self.rename(name, pair.new_name(&name.unraw().to_string())?, &pair.old);
        Some(())
    }

    fn pair_of(&self, path: &syn::Path) -> Option<Match> {
        self.names.pair(self.names.item(path)?).cloned()
    }

    fn rewrite_path(&mut self, path: &syn::Path) {
        let names = segments(path);
        let mut is_spelled_anew = false;
        for (index, (item, length)) in self.names.items(path).into_iter().enumerate() {
            let Some(pair) = self.names.pair(item) else {
                continue;
            };
            let last = &path.segments[length - 1].ident;
            if index == 0 && length > 1 {
                let written = names[..length].join("::");
                let is_imported = self.names.imports.contains_key(&names[0]);
                let is_right = if is_imported {
                    pair.old.path == pair.new.path
                } else {
                    self.anchor.absolute(&written) == pair.new.path
                };
                if !is_right {
                    let start = self.source.bytes(&path.segments[0]).start;
                    let code = self.anchor.spelled(&pair.new.path, &written);
                    self.replace(start..self.source.bytes(last).end, code, item);
                }
                is_spelled_anew = true;
            } else if names[length - 1] == item.name() {
                self.rename(last, pair.new.name(), item);
                if pair.old.path != pair.new.path && index == 0 {
                    self.effect().followed.insert(item.path.clone());
                }
            }
        }
        let root = &self.names.anchor.root;
        if !is_spelled_anew && names.len() > 1 && names[0] == *root && *root != self.anchor.root {
            let bytes = self.source.bytes(&path.segments[0].ident);
            self.splices.push((bytes, self.anchor.root.clone()));
        }
    }

    /// Records the types of a table's columns. `before` is the statement before the loop, which may hold the rows.
    fn bind_columns(&mut self, each: &syn::ExprForLoop, before: Option<&Stmt>) -> Option<()> {
        let held = match before {
            Some(Stmt::Local(local)) => local.init.as_ref().map(|it| &*it.expr),
            _ => None,
        };
        let row = first_row(&each.expr).or_else(|| first_row(held?))?;
        let columns = match (&*each.expr, &*each.pat) {
            (Expr::MethodCall(_), Pat::Tuple(numbered)) => numbered.elems.last()?,
            (_, columns) => columns,
        };
        self.names.bind(columns, row);
        Some(())
    }
}

impl<'ast> Visit<'ast> for Rewriter<'_> {
    fn visit_attribute(&mut self, _: &'ast syn::Attribute) {}

    fn visit_item_use(&mut self, item: &'ast syn::ItemUse) {
        self.declare(item);
        self.rewrite_import(item);
    }

    fn visit_path(&mut self, path: &'ast syn::Path) {
        visit::visit_path(self, path);
        self.rewrite_path(path);
    }

    fn visit_item_impl(&mut self, block: &'ast syn::ItemImpl) {
        visit::visit_item_impl(self, block);
        let of_trait = block.trait_.as_ref().and_then(|it| self.names.item(&it.0));
        let Some(of_trait) = of_trait.filter(|it| it.kind == DeclarationKind::Trait) else {
            return;
        };
        for item in &block.items {
            if let syn::ImplItem::Fn(method) = item
                && let path = format!("{}::{}", of_trait.path, method.sig.ident.unraw())
                && let Some(pair) = self.names.matching.pairs.get(&path)
            {
                self.rename(&method.sig.ident, pair.new.name(), &pair.old);
            }
        }
    }

    fn visit_block(&mut self, block: &'ast syn::Block) {
        let mut before = None;
        for statement in &block.stmts {
            if let Stmt::Expr(Expr::ForLoop(each), _) = statement {
                self.bind_columns(each, before);
            }
            self.visit_stmt(statement);
            before = Some(statement);
        }
    }

    fn visit_local(&mut self, local: &'ast syn::Local) {
        let value = local.init.as_ref().map(|it| &*it.expr);
        let is_whole = matches!(&local.pat, Pat::Wild(_))
            || matches!(&local.pat, Pat::Ident(it) if it.ident == ACTUAL);
        if let Some(value) = value.filter(|_| is_whole) {
            self.asserted.push(self.source.bytes(value));
        }
        visit::visit_local(self, local);
        if let Some(value) = value {
            self.names.bind(&local.pat, value);
        }
    }

    fn visit_expr(&mut self, expr: &'ast Expr) {
        visit::visit_expr(self, expr);
        match expr {
            Expr::Call(_) => self.rewrite_call(expr),
            Expr::MethodCall(it) => self.rewrite_call(expr).or_else(|| self.rewrite_unwrap(it)),
            Expr::Field(it) => self.rewrite_field(it),
            Expr::Struct(it) => self.pair_of(&it.path).and_then(|pair| {
                let fields = it.fields.iter();
                let fields =
                    fields.map(|it| (&it.member, it.colon_token.is_none(), self.source.bytes(it)));
                let brackets = self.source.bytes(&it.brace_token.span.join());
                let is_open = it.dot2_token.is_some();
                self.rewrite_fields(&pair, fields.collect(), brackets, is_open, false)
            }),
            _ => None,
        };
    }

    fn visit_pat(&mut self, pattern: &'ast Pat) {
        visit::visit_pat(self, pattern);
        match pattern {
            Pat::TupleStruct(it) => self.pair_of(&it.path).and_then(|pair| {
                let brackets = self.source.bytes(&it.paren_token.span.join());
                let is_open = it.elems.iter().any(|it| matches!(it, Pat::Rest(_)));
                let fields = (!is_open).then(|| self.ranges(&it.elems))?;
                self.rewrite_arguments(&pair, fields, brackets, 0, true)
            }),
            Pat::Struct(it) => self.pair_of(&it.path).and_then(|pair| {
                let fields = it.fields.iter();
                let fields =
                    fields.map(|it| (&it.member, it.colon_token.is_none(), self.source.bytes(it)));
                let brackets = self.source.bytes(&it.brace_token.span.join());
                self.rewrite_fields(&pair, fields.collect(), brackets, it.rest.is_some(), true)
            }),
            _ => None,
        };
    }

    fn visit_macro(&mut self, call: &'ast syn::Macro) {
        let list = Punctuated::<Expr, Token![,]>::parse_terminated;
        let repeat = Punctuated::<Expr, Token![;]>::parse_terminated;
        if call.path.is_ident("matches")
            && let Ok((value, pattern)) = call.parse_body_with(value_and_pattern)
        {
            self.asserted.push(self.source.bytes(&value));
            self.visit_expr(&value);
            self.visit_pat(&pattern);
        } else if let Ok(arguments) = call.parse_body_with(list) {
            let actual = arguments.first().map(|it| self.source.bytes(it));
            self.asserted
                .extend(actual.filter(|_| call.path.is_ident("assert_eq")));
            for argument in &arguments {
                self.visit_expr(argument);
            }
        } else if let Ok(parts) = call.parse_body_with(repeat) {
            for part in &parts {
                self.visit_expr(part);
            }
        }
    }
}
